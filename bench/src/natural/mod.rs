//! The natural pairs, each with its inputs and its right answer, in a module for each of the kernel crate's.

mod graphs;
mod hashing;
mod imaging;
mod inputs;
mod learning;
mod simulation;
mod unseen;

use warpsmith::Bundle;

use crate::twins::{Case, Side, Suite};

static OURS: Bundle = warpsmith::include_kernels!(natural_kernels);
static STOCK: Bundle = warpsmith::include_kernels!(natural_stock);

/// All kernels of `bench/natural/kernels` and of `bench/cuda/natural`.
pub fn suite() -> Suite {
    Suite {
        cases: || seen_cases().into_iter().chain(unseen::cases()).collect(),
        ours: &OURS,
        stock: &STOCK,
        nvcc: warpsmith_nvcc::NATURAL,
        load_rust: Side::rust_pairs,
        load_nvcc: Side::nvcc_natural,
    }
}

/// Those that work on the compiler may look at.
pub fn seen_suite() -> Suite {
    Suite { cases: seen_cases, ..suite() }
}

/// Those that are held back from it.
pub fn unseen_suite() -> Suite {
    Suite { cases: unseen::cases, ..suite() }
}

fn seen_cases() -> Vec<Case> {
    let fields = [learning::cases, imaging::cases, simulation::cases, graphs::cases, hashing::cases];
    fields.into_iter().flat_map(|cases| cases()).collect()
}
