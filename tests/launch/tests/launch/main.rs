//! Launches compiled Rust kernels: on the emulator as several GPUs, or with `WARPSMITH_DEVICE=cuda` on a real one.

mod barriers;
mod contracts;
mod generics;
mod names;
mod panics;
mod params;
mod partitions;
mod plain;
mod printing;
mod settings;
mod statics;

use warpsmith::{Bundle, Device, Module, include_kernels};
use warpsmith_test_support::{devices, on_real_gpu, ptx, refused, toolkit};

static OPTIMIZED: Bundle = include_kernels!(optimized);
/// Opt-level 0, without contraction.
static UNOPTIMIZED: Bundle = include_kernels!(unoptimized);
/// For sm_75 alone, with the features `wide` and `printing`, flush-to-zero, and no contraction.
static UNUSUAL: Bundle = include_kernels!(unusual);

/// Runs a test at both opt-levels on each device, one from before independent thread scheduling among them.
fn everywhere(test: impl Fn(&Device, &mut Module)) {
    let old = (!on_real_gpu()).then(|| Device::emulator("sm_61").unwrap());
    for device in devices().into_iter().chain(old) {
        for bundle in [&OPTIMIZED, &UNOPTIMIZED] {
            test(&device, &mut device.load(bundle).unwrap());
        }
    }
}

/// The PTX of one entry, in the newest image.
fn entry(bundle: &Bundle, name: &str) -> &'static str {
    ptx::entry(bundle.images().last().unwrap().ptx(), name)
}

#[test]
fn toolkit_accepts_every_image() {
    [&OPTIMIZED, &UNOPTIMIZED, &UNUSUAL, &plain::PLAIN].into_iter().for_each(toolkit::assert_accepted);
}
