//! The builds of the kernels, and the devices to run them on.

use std::sync::LazyLock;

use warpsmith::{Bundle, Device, Module, include_kernels};
use warpsmith_test_support::on_real_gpu;
pub use warpsmith_test_support::words;

static OPTIMIZED: Bundle = include_kernels!(intrinsics);
pub static UNOPTIMIZED: Bundle = include_kernels!(intrinsics_unoptimized);
static AUDITED: Bundle = include_kernels!(intrinsics_audited);

/// The targets of the optimized build.
pub const GENERATIONS: [u32; 5] = [52, 61, 75, 80, 90];

/// The optimized code of one generation, which a new GPU runs too.
pub fn built_for(sm: u32) -> Bundle {
    OPTIMIZED.only(&format!("sm_{sm}")).expect("it is one of the targets")
}

/// The optimized builds come first.
static MODULES: LazyLock<Vec<Module>> = LazyLock::new(|| {
    let optimized = GENERATIONS.map(|sm| (built_for(sm), sm));
    // Only a thorough build has the first image.
    let unoptimized = [(UNOPTIMIZED, 52), (UNOPTIMIZED, 90)].into_iter().skip(2 - UNOPTIMIZED.images().len());
    let builds = optimized.into_iter().chain(unoptimized).chain([(AUDITED, 90)]);
    let load = |(bundle, sm): (Bundle, u32)| {
        let device =
            if on_real_gpu() { Device::auto() } else { Device::emulator(format!("sm_{sm}").as_str()) }.unwrap();
        (device.compute_capability().sm() >= sm).then(|| device.load(&bundle).unwrap())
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
