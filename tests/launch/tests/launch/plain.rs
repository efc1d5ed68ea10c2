//! A crate written for rustc's own target builds unchanged, and launches by name.

use warpsmith::{Bundle, DeviceCopy, Grid, include_kernels};
use warpsmith_test_support::{devices, on_disposable_devices};

use crate::refused;

pub static PLAIN: Bundle = include_kernels!(plain_kernels);

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
struct Line {
    slope: u8,
    offset: f64,
}

#[test]
fn its_kernels_take_structs_pointers_and_slices() {
    for device in devices() {
        let module = device.load(&PLAIN).unwrap();
        let (line, out) = (Line { slope: 3, offset: 0.5 }, device.zeros::<f64>(3).unwrap());
        // SAFETY: `out` has three elements.
        unsafe { module.launch_raw("line", Grid::new(2, 2), &[&line, &out.address(), &out.len()]) }.unwrap();
        assert_eq!(out.download().unwrap(), [0.5, 3.5, 6.5]);

        let (from, out) = (device.upload(&[5_u32, 6]).unwrap(), device.zeros::<u32>(2).unwrap());
        // SAFETY: rustc's kernel ABI passes a slice as one parameter of two words, and `out` has two elements.
        unsafe { module.launch_raw("gather", Grid::new(1, 2), &[&[from.address(), 2], &out.address()]) }.unwrap();
        assert_eq!(out.download().unwrap(), [5, 6]);
    }
}

#[test]
fn its_looping_panic_handler_does_not_hang_the_gpu() {
    on_disposable_devices(|device| {
        let module = device.load(&PLAIN).unwrap();
        let (from, out) = (device.zeros::<u32>(63).unwrap(), device.zeros::<u32>(64).unwrap());
        // SAFETY: the slice has 63 elements, and `out` one for each thread.
        unsafe { module.launch_raw("gather", Grid::new(1, 64), &[&[from.address(), 63], &out.address()]) }.unwrap();
        refused(device.synchronize(), &["plain/src/lib.rs:37:21", "thread (63, 0, 0)", "index out of bounds"]);
    });
}
