//! The plain pairs, each with its inputs and its right answer.

mod cases;

use warpsmith::Bundle;

use crate::twins::{Side, Suite};

static OURS: Bundle = warpsmith::include_kernels!(pair_kernels);
static STOCK: Bundle = warpsmith::include_kernels!(pairs_stock);

/// The kernels of `bench/pairs/kernels` and of `bench/cuda/pairs`.
pub fn suite() -> Suite {
    Suite {
        cases: cases::cases,
        ours: &OURS,
        stock: &STOCK,
        nvcc: warpsmith_nvcc::PAIRS,
        load_rust: Side::rust_pairs,
        load_nvcc: Side::nvcc_pairs,
    }
}
