//! Machine instructions beside nvcc's, for the same one-line kernels.

use std::path::Path;

use warpsmith_test_support::toolkit::{self, MachineCode};

use super::{ONE_LINERS, ONE_LINERS_FLUSHING};

/// One function on one target.
pub struct Count {
    /// Such as `exp_f32`.
    pub function: String,
    /// Such as `sm_90`.
    pub target: &'static str,
    /// The Rust kernel.
    pub ours: MachineCode,
    /// The CUDA C++ kernel.
    pub nvcc: MachineCode,
}

impl Count {
    /// Our instructions for each of nvcc's.
    pub fn ratio(&self) -> f64 {
        self.ours.instructions.len() as f64 / self.nvcc.instructions.len() as f64
    }
}

/// Every function on every target, with subnormals flushed or kept on both sides.
pub fn measure(ftz: bool) -> Vec<Count> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/math/one_liners.cu");
    let mut counts = Vec::new();
    for image in if ftz { &ONE_LINERS_FLUSHING } else { &ONE_LINERS }.images() {
        let (target, ours) = (image.target(), toolkit::assemble(image.ptx()).kernels());
        for (name, nvcc) in toolkit::assemble(&toolkit::nvcc(&source, target, &[&format!("-ftz={ftz}")])).kernels() {
            counts.push(Count { ours: ours[&name].clone(), function: name, target, nvcc });
        }
    }
    counts
}
