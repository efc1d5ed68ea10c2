use core::cell::Cell;

use warpsmith_device::{DeviceCopy, constant, kernel, shared};

#[derive(Clone, Copy, DeviceCopy)]
struct NoRepr(u8, u32);

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
struct HoldsReference(&'static f32);

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
struct HoldsFunction(fn());

#[kernel]
fn text(_: &str) {}

#[kernel]
fn cells(_: &[Cell<u32>]) {}

#[constant]
static WRITABLE: core::sync::atomic::AtomicU32 = core::sync::atomic::AtomicU32::new(0);

fn not_every_bit_pattern_is_valid(device: &warpsmith::Device) {
    shared!(bool);
    _ = device.zeros::<launch_kernels::params::Mode>(1);
}

fn main() {}
