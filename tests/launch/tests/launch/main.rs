//! Launches compiled Rust kernels: on the emulator as several GPUs, or with `WARPSMITH_DEVICE=cuda` on a real one.

mod barriers;
mod contracts;
mod generics;
mod panics;
mod params;
mod partitions;
mod plain;
mod printing;
mod settings;
mod statics;

use std::fmt::Debug;

use warpsmith::{Bundle, Device, Error, Module, include_kernels};
use warpsmith_test_support::{devices, on_real_gpu, toolkit};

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

/// The error, whose message must hold all of `words`.
#[track_caller]
fn refused<T: Debug>(result: Result<T, Error>, words: &[&str]) -> Error {
    let error = result.expect_err("this should have been refused");
    for word in words {
        assert!(error.to_string().contains(word), "`{word}` is not in: {error}");
    }
    error
}

/// The PTX of one entry, in the newest image.
fn entry(bundle: &Bundle, name: &str) -> &'static str {
    let ptx = bundle.images().last().unwrap().ptx();
    ptx.split_once(&format!(".entry {name}(")).unwrap().1.split("\n}\n").next().unwrap()
}

#[test]
fn toolkit_accepts_every_image() {
    [&OPTIMIZED, &UNOPTIMIZED, &UNUSUAL, &plain::PLAIN].into_iter().for_each(toolkit::assert_accepted);
}
