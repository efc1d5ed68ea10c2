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

use warpsmith_build::Kernels;

/// The kernel crate with one feature, in place of all those that the host has.
fn with_feature(feature: &str) -> Kernels {
    Kernels::new("execution-kernels").inherit_features(false).features([feature])
}

fn main() {
    std::thread::scope(|scope| {
        // It takes as long as the others together.
        if cfg!(feature = "differential") {
            scope.spawn(differential::compile);
        }
        let others: [(bool, fn()); 9] = [
            (cfg!(feature = "algorithms"), algorithms::compile),
            (cfg!(feature = "checks"), checks::compile),
            (cfg!(feature = "gradients"), gradients::compile),
            (cfg!(feature = "guide"), guide::compile),
            (cfg!(feature = "heap"), heap::compile),
            (cfg!(feature = "hopper"), hopper::compile),
            (cfg!(feature = "intrinsics"), intrinsics::compile),
            (cfg!(feature = "loading"), loading::compile),
            (cfg!(feature = "math"), math::compile),
        ];
        others.into_iter().filter(|&(is_on, _)| is_on).for_each(|(_, compile)| compile());
    });
}
