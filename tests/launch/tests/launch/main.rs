//! Launches compiled Rust kernels: on the emulator as several GPUs, or with `WARPSMITH_DEVICE=cuda` on a real one.

mod audit;
mod barriers;
mod checks;
mod composites;
mod constants;
mod contracts;
mod features;
mod fingerprints;
mod generics;
mod indices;
mod instances;
mod names;
mod panics;
mod params;
mod partitions;
mod plain;
mod printing;
mod settings;
mod statics;
mod tensors;
mod variants;

use std::sync::LazyLock;

use warpsmith::{Bundle, Device, Module, include_kernels};
use warpsmith_test_support::{devices, line_of, on_real_gpu, ptx, refused, toolkit};

static OPTIMIZED: Bundle = include_kernels!(optimized);
/// For sm_75 alone, as an audit build.
static AUDITED: Bundle = include_kernels!(audited);
/// For sm_90a alone, at opt-level 1.
static HOPPER: Bundle = include_kernels!(hopper);
/// Opt-level 0, without contraction.
static UNOPTIMIZED: Bundle = include_kernels!(unoptimized);
/// For sm_75 alone, with the features `wide` and `printing`, flush-to-zero, and no contraction.
static UNUSUAL: Bundle = include_kernels!(unusual);

/// Both opt-levels on each device, one from before independent thread scheduling among them, and the audit build.
fn load_everywhere() -> Vec<Module> {
    let old = (!on_real_gpu()).then(|| Device::emulator("sm_61").unwrap());
    let load = |device: Device| [&OPTIMIZED, &UNOPTIMIZED].map(|bundle| device.load(bundle).unwrap());
    let audited = devices().remove(0).load(&AUDITED).unwrap();
    devices().into_iter().chain(old).flat_map(load).chain([audited]).collect()
}

/// Runs a test on each of those. The tests share them, since loading takes longer than most tests do.
fn everywhere(test: impl Fn(&Device, &Module)) {
    static MODULES: LazyLock<Vec<Module>> = LazyLock::new(load_everywhere);
    MODULES.iter().for_each(|module| test(module.device(), module));
}

/// The same on modules of the test's own, whose statics it may change.
fn everywhere_alone(test: impl Fn(&Device, &mut Module)) {
    load_everywhere().iter_mut().for_each(|module| test(&module.device().clone(), module));
}

/// The PTX of one entry, in the newest image.
fn entry(bundle: &Bundle, name: &str) -> &'static str {
    ptx::entry(bundle.images().last().unwrap().ptx(), name)
}

#[test]
fn toolkit_accepts_every_image() {
    [&OPTIMIZED, &HOPPER, &UNUSUAL, &plain::PLAIN].into_iter().for_each(toolkit::assert_accepted);
    [&AUDITED, &UNOPTIMIZED].into_iter().for_each(toolkit::assert_valid);
}
