//! Compares Warpsmith's code with nvcc's: by counts without a GPU, and by time on one.

pub mod baseline;
mod chart;
pub mod counts;
pub mod details;
mod goals;
mod peak;
pub mod plan;
pub mod publish;
pub mod report;
mod table;
pub mod timing;

// These are the helper's, which cannot be a dependency: it links LLVM, and this program runs where there is none.
#[path = "../../../helper/src/assemble/ptxas/occupancy.rs"]
mod occupancy;
#[path = "../../../helper/src/assemble/ptxas/usage.rs"]
mod usage;

pub use warpsmith_twins::Result;
