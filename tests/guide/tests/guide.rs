//! Runs the examples of `docs/writing-kernels.md`. Each test is named after its line there.

use guide_kernels::*;
use warpsmith::{Bundle, Device, Grid, Module, Result, include_kernels};
use warpsmith_test_support::{devices, toolkit};

static KERNELS: Bundle = include_kernels!(guide_kernels);

fn run(example: impl Fn(&Device, &mut Module) -> Result<()>) {
    for device in devices() {
        example(&device, &mut device.load(&KERNELS).unwrap()).unwrap();
    }
}

include!(concat!(env!("OUT_DIR"), "/examples.rs"));

#[test]
fn toolkit_accepts_every_image() {
    toolkit::assert_accepted(&KERNELS);
}
