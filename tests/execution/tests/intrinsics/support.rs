//! The builds of the kernels, and the devices to run them on.

use std::sync::LazyLock;

use warpsmith::{Bundle, Device, Module, include_kernels};
use warpsmith_test_support::on_real_gpu;
pub use warpsmith_test_support::words;

pub static SM_52: Bundle = include_kernels!(intrinsics_sm_52);
pub static SM_61: Bundle = include_kernels!(intrinsics_sm_61);
pub static SM_75: Bundle = include_kernels!(intrinsics_sm_75);
pub static SM_80: Bundle = include_kernels!(intrinsics_sm_80);
pub static SM_90: Bundle = include_kernels!(intrinsics_sm_90);
pub static UNOPTIMIZED: Bundle = include_kernels!(intrinsics_unoptimized);
static AUDITED: Bundle = include_kernels!(intrinsics_audited);

/// The optimized builds come first.
static MODULES: LazyLock<Vec<Module>> = LazyLock::new(|| {
    let optimized = [(&SM_52, 52), (&SM_61, 61), (&SM_75, 75), (&SM_80, 80), (&SM_90, 90)];
    // Only a thorough build has the first image.
    let unoptimized = [(&UNOPTIMIZED, 52), (&UNOPTIMIZED, 90)].into_iter().skip(2 - UNOPTIMIZED.images().len());
    let builds = optimized.into_iter().chain(unoptimized).chain([(&AUDITED, 90)]);
    let load = |(bundle, sm): (&Bundle, u32)| {
        let device =
            if on_real_gpu() { Device::auto() } else { Device::emulator(format!("sm_{sm}").as_str()) }.unwrap();
        (device.compute_capability().sm() >= sm).then(|| device.load(bundle).unwrap())
    };
    builds.filter_map(load).collect()
});

/// Runs `body` with every build, on the emulator as that GPU or on the real one.
pub fn each_build(mut body: impl FnMut(&Device, &Module)) {
    for (index, module) in MODULES.iter().enumerate() {
        println!("build {index}, for {}", module.target());
        body(module.device(), module);
    }
}

/// Names the first element that differs, where `assert_eq!` would print them all.
#[track_caller]
pub fn assert_same<T: PartialEq + std::fmt::Debug>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert_eq!(found, expected, "element {index}");
    }
}
