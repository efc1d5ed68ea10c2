//! Derivatives in both directions, against finite differences.

mod example;
mod functions;
mod reverse;
mod together;

use std::io::Write;
use std::sync::{LazyLock, Once};

use execution_kernels::gradients as kernels;
use warpsmith::{Bundle, Device, Module};

static BUNDLES: [Bundle; 2] =
    [warpsmith::include_kernels!(gradients_optimized), warpsmith::include_kernels!(gradients_unoptimized)];

/// The optimized and the unoptimized build.
static MODULES: LazyLock<[Module; 2]> = LazyLock::new(|| {
    let device =
        if warpsmith_test_support::on_real_gpu() { Device::auto() } else { Device::emulator("sm_90") }.unwrap();
    BUNDLES.each_ref().map(|bundle| device.load(bundle).unwrap())
});

/// Whether there are kernels that go in reverse. It says once, past the capture of output, if Enzyme has not made them.
fn has_reverse() -> bool {
    static TOLD: Once = Once::new();
    let note = match env!("GRADIENTS_BY") {
        "enzyme" => return true,
        "toy" => "the tests of real Enzyme; a toy stands in for it",
        _ => "the tests of gradients in reverse; even the toy needs llvm-22-dev",
    };
    #[allow(clippy::explicit_write, reason = "the test harness would capture `eprintln!`")]
    TOLD.call_once(|| writeln!(std::io::stderr(), "SKIPPED without WARPSMITH_ENZYME: {note}").unwrap());
    env!("GRADIENTS_BY") == "toy"
}

/// From 0.2 to 1.2.
fn numbers(seed: u64) -> impl Iterator<Item = f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    std::iter::repeat_with(move || 0.2 + random.f64())
}
