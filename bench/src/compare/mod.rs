//! Compares Warpsmith's code with nvcc's: by counts without a GPU, and by time on one.

pub mod baseline;
mod chart;
pub mod counts;
pub mod details;
pub(crate) mod goals;
mod machine;
pub mod measure;
pub mod peak;
pub mod plan;
pub mod publish;
pub mod report;
pub(crate) mod table;
pub mod timing;
pub mod verdicts;
pub(crate) mod weights;

pub use crate::twins::Result;
