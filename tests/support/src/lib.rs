//! What the whole-product tests and the benchmarks share.

pub mod toolkit;

use warpsmith::Device;
pub use warpsmith_stand_in_driver::{StandIn, in_child, on_real_gpu};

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
