//! Builds each part of the kernel crate at opt-levels 0 and 3.

use warpsmith_build::Kernels;

fn part(feature: &str, name: &str) -> Kernels {
    let kernels = Kernels::at("kernels").inherit_features(false).features([feature]);
    kernels.output_name(name).targets(["sm_75", "sm_90"]).fma(false)
}

fn main() {
    for feature in ["integers", "floats", "calls", "memory", "text", "atomics", "libraries"] {
        for level in [0, 3] {
            let kernels = part(feature, &format!("{feature}_o{level}")).opt_level(level);
            // Before sm_70, PTX has no orderings, and the helper expresses them in another way.
            if feature == "atomics" { kernels.targets(["sm_60", "sm_75", "sm_90"]) } else { kernels }.compile();
        }
    }
    part("floats", "floats_fused").targets(["sm_75"]).fma(true).compile();
}
