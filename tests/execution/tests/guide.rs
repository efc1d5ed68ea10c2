//! Runs the examples of `docs/writing-kernels.md`. Each test is named after its line there. The fragments and files
//! of the pages that `build/guide.rs` lists are only compiled.

use guide_kernels::*;
use warpsmith::{Bundle, Device, Grid, Module, Result, include_kernels};
use warpsmith_test_support::{devices, toolkit};

static KERNELS: Bundle = include_kernels!(guide_kernels);

/// The imports that fragments leave out.
mod given {
    pub(crate) use std::sync::Arc;

    pub(crate) use guide_kernels::saxpy;
    pub(crate) use warpsmith::cudarc::driver::{CudaSlice, CudaStream};
    pub(crate) use warpsmith::{Buffer, Device, Grid, Module, Result, Stream};
    pub(crate) use warpsmith_device::op::{Max, Sum};
    pub(crate) use warpsmith_device::warp::{self, Lanes};
    pub(crate) use {crate::KERNELS, guide_kernels as example_kernel};
}

fn run(example: impl Fn(&Device, &mut Module) -> Result<()>) {
    run_in(&KERNELS, example);
}

fn run_in(bundle: &Bundle, example: impl Fn(&Device, &mut Module) -> Result<()>) {
    for device in devices() {
        example(&device, &mut device.load(bundle).unwrap()).unwrap();
    }
}

include!(concat!(env!("OUT_DIR"), "/examples.rs"));

#[test]
fn toolkit_accepts_every_image() {
    toolkit::assert_accepted(&KERNELS);
}
