//! Compiles the example's kernels for the targets that the benchmark compares.

fn main() {
    warpsmith_build::Kernels::new("example-kernel").targets(["sm_80", "sm_90", "sm_120"]).compile();
}
