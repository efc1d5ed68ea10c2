//! Compiles the kernel for the oldest GPU that CUDA 13 supports, which runs on all later ones.

fn main() {
    warpsmith_build::Kernels::new("launch-kernel").targets(["sm_75"]).compile();
}
