//! Kernels that fault or panic, and what is left afterwards.

use warpsmith::{Device, Error, Grid, KernelPanic, Module};

use crate::fixture::{self, KERNELS, LOCATIONS, PTX};
use crate::on_each_device;
use crate::support::refused;

fn start_panic(module: &Module, site: u32) {
    module.launch(fixture::panic, Grid::new((5, 6, 7), (4, 3, 2)), (site,)).unwrap();
}

#[track_caller]
fn panic_of(error: Error) -> KernelPanic {
    match error {
        Error::Panic(panic) => *panic,
        other => panic!("not a panic: {other}"),
    }
}

#[test]
fn a_fault_comes_after_the_launch_and_sticks() {
    on_each_device(|device| {
        let module = device.load(&KERNELS).unwrap();
        let (mut words, empty) = (device.zeros::<u32>(1).unwrap(), device.zeros::<u32>(0).unwrap());
        // SAFETY: the write to address 0 faults before it can do harm.
        unsafe { module.launch_unsafe(fixture::store, Grid::new(1, 1), (0, 1)) }.unwrap();

        let fault = refused(empty.download(), &["a kernel failed", "context is lost", "new process"]);
        assert!(matches!(fault, Error::Fault { .. }));
        for later in [
            device.synchronize(),
            words.download().map(drop),
            words.copy_from_slice(&[1]),
            device.zeros::<u8>(1).map(drop),
            device.upload::<u8>(&[]).map(drop),
            device.load(&KERNELS).map(drop),
            device.load_ptx(PTX).map(drop),
            module.launch(fixture::nothing, Grid::cover(1), ()),
            module.launch(fixture::nothing, Grid::cover(0), ()),
        ] {
            assert_eq!(later, Err(fault.clone()));
        }
    });
}

#[test]
fn a_trap_without_a_record_is_no_panic() {
    on_each_device(|device| {
        let module = device.load(&KERNELS).unwrap();
        let (short, mut y) = (device.zeros(1).unwrap(), device.zeros(2).unwrap());
        module.launch(fixture::saxpy, Grid::cover(2), (1.0, &short, &mut y)).unwrap();
        assert!(matches!(y.download(), Err(Error::Fault { .. })));
    });
}

#[test]
fn a_panic_says_where_and_who() {
    on_each_device(|device| {
        let (_before, module, _after) = [(); 3].map(|()| device.load(&KERNELS).unwrap()).into();
        let words = device.zeros::<u32>(1).unwrap();
        start_panic(&module, 1 << 20 | 2);

        let said = "a kernel of `fixture` panicked at src/tile.rs:40:9, in block (4, 5, 6), thread (3, 2, 1): index out of bounds";
        let error = refused(words.download(), &[said, "context is lost"]);
        assert_eq!(device.synchronize(), Err(error.clone()));
        let panic = panic_of(error);
        assert_eq!((panic.location, panic.message), (LOCATIONS[1], Some("index out of bounds")));
        assert_eq!((panic.block, panic.thread), ((4, 5, 6).into(), (3, 2, 1).into()));
    });
}

#[test]
fn a_panic_outlives_its_module() {
    on_each_device(|device| {
        start_panic(&device.load(&KERNELS).unwrap(), 1);
        let panic = panic_of(device.synchronize().unwrap_err());
        assert_eq!((panic.location, panic.message), (LOCATIONS[0], None));
    });
}

#[test]
fn a_record_that_names_no_site_is_a_plain_fault() {
    on_each_device(|device| {
        start_panic(&device.load(&KERNELS).unwrap(), 3);
        assert!(matches!(device.synchronize(), Err(Error::Fault { .. })));
    });
}

#[test]
fn only_the_emulator_can_start_again() {
    on_each_device(|device| {
        start_panic(&device.load(&KERNELS).unwrap(), 1);
        let panic = device.synchronize().unwrap_err();
        let reopen = || Device::auto()?.upload(&[1])?.download();
        let expected = if device.is_emulator() { Ok(vec![1]) } else { Err(panic) };
        assert_eq!(reopen(), expected);
        drop(device);
        assert_eq!(reopen(), expected);
    });
}
