//! Compiles the kernels of each suite whose feature is on. All suites share `OUT_DIR`, so their output names differ.

mod algorithms;
mod blocks;
mod checks;
mod differential;
#[path = "../../compiler/inputs/enzyme.rs"]
mod enzyme;
mod gradients;
mod guide;
mod heap;
mod hopper;
mod intrinsics;
mod loading;
mod math;

use std::sync::Mutex;
use std::thread;

use warpsmith_build::Kernels;

/// The kernel crate with one feature, in place of all those that the host has.
fn with_feature(feature: &str) -> Kernels {
    Kernels::new("execution-kernels").inherit_features(false).features([feature])
}

/// Whether `WARPSMITH_THOROUGH=1` asks for the builds that mostly repeat others.
fn is_thorough() -> bool {
    println!("cargo::rerun-if-env-changed=WARPSMITH_THOROUGH");
    std::env::var_os("WARPSMITH_THOROUGH").is_some_and(|value| value == "1")
}

fn main() {
    // The slowest come first.
    let suites: [(bool, fn()); 10] = [
        (cfg!(feature = "intrinsics"), intrinsics::compile),
        (cfg!(feature = "differential"), differential::compile),
        (cfg!(feature = "gradients"), gradients::compile),
        (cfg!(feature = "math"), math::compile),
        (cfg!(feature = "algorithms"), algorithms::compile),
        (cfg!(feature = "hopper"), hopper::compile),
        (cfg!(feature = "heap"), heap::compile),
        (cfg!(feature = "guide"), guide::compile),
        (cfg!(feature = "checks"), checks::compile),
        (cfg!(feature = "loading"), loading::compile),
    ];
    // A bundle for one target keeps only one core busy, and this script is the last of the workspace to end.
    let queue = Mutex::new(suites.into_iter().filter_map(|(is_on, compile)| is_on.then_some(compile)));
    let next = || queue.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| std::iter::from_fn(next).for_each(|compile| compile()));
        }
    });
}
