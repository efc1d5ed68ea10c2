//! Arguments and handles, in typed and raw launches.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::thread;

use warpsmith::__private::{ImageBuilder, bundle, entry};
use warpsmith::{Error, Grid, Handle};
use warpsmith_device::Disjoint;

use crate::fixture::{self, KERNELS, PTX, Pair, handles, info};
use crate::on_each_device;
use crate::support::refused;

#[test]
fn saxpy_runs() {
    on_each_device(|device| {
        let module = device.load(&KERNELS).unwrap();
        let xs: Vec<f32> = (0..1000_u16).map(f32::from).collect();
        let (mut x, mut y) = (device.upload(&xs).unwrap(), device.upload(&[1.0; 1000]).unwrap());
        module.launch(fixture::saxpy, Grid::cover(1000), (20.0, &x, &mut y)).unwrap();
        module.launch(fixture::saxpy, Grid::cover(1000), (2.0, &mut x, &mut y)).unwrap();
        module.launch(fixture::nothing, Grid::cover(1), ()).unwrap();
        assert_eq!(y.download().unwrap(), xs.iter().map(|x| 22.0 * x + 1.0).collect::<Vec<_>>());
    });
}

#[test]
fn each_kind_of_argument_arrives() {
    on_each_device(|device| {
        let (module, mut out) = (device.load(&KERNELS).unwrap(), device.zeros(5).unwrap());
        for len in [3, 0] {
            let pairs = device.upload(&vec![Pair(0, 0); len]).unwrap();
            module.launch(fixture::echo, Grid::new(1, 1), (7, (), Pair(8, u64::MAX), &pairs, &mut out)).unwrap();
            assert_eq!(out.download().unwrap(), [7, 8, u64::MAX, pairs.address(), len as u64]);
        }
    });
}

#[test]
fn the_longest_list_of_arguments_arrives() {
    type S = &'static [u8];
    type Slices = (S, S, S, S, S, S, S, S, S, S, S, S, S, S, S, S, S, S, S, S, S, S, S, Disjoint<'static, u64>);
    handles! {
        longest: Handle<Slices> = info("longest", 1);
    }
    let parameters: Vec<_> = (0..48).map(|index| format!(".param .u64 p{index}")).collect();
    let ptx = format!(
        ".version 7.0\n.target sm_50\n.address_size 64\n.visible .entry longest({}) {{
            .reg .u64 %out, %len;
            ld.param.u64 %out, [p46];
            ld.param.u64 %len, [p47];
            st.global.u64 [%out], %len;
        }}",
        parameters.join(", ")
    );
    let image = ImageBuilder::new("sm_50", (7, 0), ptx.leak()).entries(const { &[entry("longest", 1)] }).finish();
    // SAFETY: the entry takes 24 slices, and the test gives it one thread and room for what that writes.
    let bundle = unsafe { bundle("fixture", &[], vec![image].leak()) };
    on_each_device(|device| {
        let (s, mut out) = (&device.zeros(1).unwrap(), device.zeros(3).unwrap());
        let arguments = (s, s, s, s, s, s, s, s, s, s, s, s, s, s, s, s, s, s, s, s, s, s, s, &mut out);
        device.load(&bundle).unwrap().launch(longest, Grid::new(1, 1), arguments).unwrap();
        assert_eq!(out.download().unwrap(), [3, 0, 0]);
    });
}

#[test]
fn a_pointer_takes_a_buffer_or_an_address() {
    on_each_device(|device| {
        let (module, mut words) = (device.load(&KERNELS).unwrap(), device.zeros(2).unwrap());
        // SAFETY: one thread writes one word of the buffer.
        unsafe {
            module.launch_unsafe(fixture::store, Grid::new(1, 1), (&mut words, 5)).unwrap();
            module.launch_unsafe(fixture::store, Grid::new(1, 1), (words.address() + 4, 6)).unwrap();
        }
        assert_eq!(words.download().unwrap(), [5, 6]);
    });
}

#[test]
fn a_handle_must_match_the_image() {
    handles! {
        foreign: Handle<()> = info("nothing", 22), crate_name = "other_crate";
        missing: Handle<()> = info("gated", 20);
        changed: Handle<()> = info("nothing", 21);
        forged: Handle<(u8,)> = info("panic", 30);
    }
    on_each_device(|device| {
        let (module, grid) = (device.load(&KERNELS).unwrap(), Grid::new(1, 1));
        // The second time round, the right kernel is known under the same fingerprint.
        for _ in 0..2 {
            let error = refused(module.launch(foreign, grid, ()), &["`fixture`", "include_kernels!(other_crate)"]);
            assert!(matches!(error, Error::ForeignKernel { .. }));
            let error = refused(module.launch(missing, grid, ()), &["`gated`", "sm_50", "saxpy, count", ".features("]);
            assert!(matches!(error, Error::MissingKernel { .. }));
            let error = refused(module.launch(changed, grid, ()), &["`nothing`", "differently", "same features"]);
            assert!(matches!(error, Error::FingerprintMismatch { host: 21, device: 20, .. }));
            assert!(matches!(module.launch(forged, grid, (1,)), Err(Error::Arguments { .. })));
            module.launch(fixture::nothing, grid, ()).unwrap();
        }
    });
}

#[cfg(feature = "emulator")]
#[test]
fn a_buffer_of_another_device_is_refused() {
    on_each_device(|device| {
        let module = device.load(&KERNELS).unwrap();
        let mut foreign = warpsmith::Device::emulator(None).unwrap().zeros(1).unwrap();
        let launch = module.launch(fixture::saxpy, Grid::cover(1), (1.0, &device.zeros(1).unwrap(), &mut foreign));
        assert!(matches!(refused(launch, &["`saxpy`", "another device"]), Error::ForeignBuffer { argument: 3, .. }));
    });
}

#[test]
fn a_raw_launch_is_checked_against_the_entry() {
    on_each_device(|device| {
        let (module, grid) = (device.load_ptx(PTX).unwrap(), Grid::cover(2));
        let (x, y) = (device.upload(&[1.0_f32, 2.0]).unwrap(), device.zeros::<f32>(2).unwrap());
        let (x_at, y_at) = (x.address(), y.address());
        // SAFETY: both buffers have two elements, and the launches with other arguments are refused.
        unsafe {
            module.launch_raw("saxpy", grid, &[&2.0_f32, &x_at, &x.len(), &(), &y_at, &y.len()]).unwrap();
            let bundled = device.load(&KERNELS).unwrap();
            bundled.launch_raw("saxpy", grid, &[&1.0_f32, &x_at, &x.len(), &y_at, &y.len()]).unwrap();

            refused(module.launch_raw("saxpy", grid, &[&2.0_f32, &x_at, &y_at]), &["takes 5 parameters", "given 3"]);
            refused(module.launch_raw("nothing", grid, &[&1]), &["takes 0 parameters", "given 1"]);
            let launch = module.launch_raw("saxpy", grid, &[&2.0, &x_at, &x.len(), &y_at, &y.len()]);
            refused(launch, &["parameter 1 of entry `saxpy` has 4 bytes", "has 8", "2.0f32"]);
            let error = refused(module.launch_raw("report_shape", grid, &[]), &["count, echo, nothing, panic, saxpy"]);
            assert!(matches!(error, Error::UnknownEntry { .. }));
        }
        assert_eq!(y.download().unwrap(), [3.0, 6.0]);
    });
}

#[test]
fn any_thread_may_use_and_drop_everything() {
    on_each_device(|device| {
        let (module, x) = (device.load(&KERNELS).unwrap(), device.upload(&[1.0; 100]).unwrap());
        let work = |a: u8| {
            let mut y = device.zeros(100).unwrap();
            for _ in 0..20 {
                module.launch(fixture::saxpy, Grid::cover(100), (f32::from(a), &x, &mut y)).unwrap();
            }
            y
        };
        let results =
            thread::scope(|scope| [1, 2, 3, 4].map(|a| scope.spawn(move || work(a))).map(|y| y.join().unwrap()));
        thread::spawn(move || drop((module, x))).join().unwrap();
        for (y, expected) in results.into_iter().zip([20.0, 40.0, 60.0, 80.0]) {
            assert_eq!(thread::spawn(move || y.download().unwrap()).join().unwrap(), [expected; 100]);
        }
    });
}

struct CountingAllocator;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

// SAFETY: it leaves the work to the system's allocator.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(start, layout) }
    }
}

#[test]
fn only_the_first_typed_launch_on_cuda_allocates() {
    on_each_device(|device| {
        let module = device.load(&KERNELS).unwrap();
        let (x, mut y) = (device.zeros(1).unwrap(), device.zeros(1).unwrap());
        let allocations = [(); 2].map(|()| {
            let before = ALLOCATIONS.get();
            module.launch(fixture::saxpy, Grid::cover(1), (1.0, &x, &mut y)).unwrap();
            ALLOCATIONS.get() - before
        });
        assert!(allocations[0] > 0 && (allocations[1] == 0 || device.is_emulator()), "{allocations:?}");

        let (streams, before) = ([(); 4].map(|()| device.new_stream().unwrap()), ALLOCATIONS.get());
        for stream in streams.iter().cycle().take(12) {
            module.launch_on(stream, fixture::saxpy, Grid::cover(1), (1.0, &x.slice(..).unwrap(), &mut y)).unwrap();
        }
        assert!(ALLOCATIONS.get() == before || device.is_emulator());
    });
}
