//! Compiles the kernels to PTX for four generations of GPUs.

fn main() {
    warpsmith_build::Kernels::new("example-kernel").targets(["sm_75", "sm_80", "sm_90", "sm_120"]).compile();
}
