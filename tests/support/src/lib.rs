//! What the whole-product tests and the benchmarks share.

pub mod ptx;
pub mod toolkit;

use std::fmt::{Debug, Display};

use warpsmith::Device;
pub use warpsmith_stand_in_driver::{StandIn, in_child, on_real_gpu, printed_in_child};

/// The error, whose message must hold all of `words`.
///
/// # Panics
/// If there is no error, or it lacks one of them.
#[track_caller]
pub fn refused<T: Debug, E: Display>(result: Result<T, E>, words: &[&str]) -> E {
    let error = result.expect_err("this should have been refused");
    for word in words {
        assert!(error.to_string().contains(word), "`{word}` is not in: {error}");
    }
    error
}

/// Whether `WARPSMITH_THOROUGH=1` asks for the checks that take long and seldom find more.
pub fn is_thorough() -> bool {
    std::env::var_os("WARPSMITH_THOROUGH").is_some_and(|value| value == "1")
}

/// The number of the line that ends with `// comment`.
///
/// # Panics
/// If there is none.
#[track_caller]
pub fn line_of(source: &str, comment: &str) -> u32 {
    source.lines().position(|line| line.ends_with(&format!("// {comment}"))).expect("a line has the comment") as u32 + 1
}

/// Random words, the same for the same seed.
pub fn words(seed: u64, count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.u32(..)).collect()
}

/// The devices to test on: the GPU if `WARPSMITH_DEVICE` names one, or else the emulator as sm_75 and as sm_90.
///
/// # Panics
/// If a device does not start.
pub fn devices() -> Vec<Device> {
    if on_real_gpu() {
        return vec![Device::auto().unwrap()];
    }
    ["sm_75", "sm_90"].map(|gpu| Device::emulator(gpu).unwrap()).into()
}

/// Runs `body` on each device, for a test that leaves it unusable. A GPU then needs a process of its own, so call this
/// once in a test. Without a GPU, that process runs the CUDA back end on the stand-in driver.
///
/// # Panics
/// If `body` does.
pub fn on_disposable_devices(body: impl Fn(&Device)) {
    let on_cuda = || body(&Device::cuda(0).unwrap());
    if on_real_gpu() {
        in_child("gpu", |command| command, on_cuda);
    } else {
        in_child("stand-in", |command| StandIn::new().apply(command), on_cuda);
        devices().iter().for_each(body);
    }
}
