//! The reference kernels in CUDA C++ and their Rust twins, each pair with its inputs and its right answer.
//!
//! ```no_run
//! use warpsmith::Device;
//! use warpsmith_bench::twins::{Side, TWINS, cases};
//!
//! let device = Device::auto()?;
//! let sides = [Side::rust(&device, &TWINS)?, Side::nvcc(&device)?];
//! for case in cases().iter().filter(|case| case.runs_on(&device)) {
//!     let mut problem = case.prepare(&device, &case.test_sizes[0])?;
//!     for side in &sides {
//!         problem.reset()?;
//!         problem.launch(side)?;
//!         problem.check()?;
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod case;
mod cases;
mod expected;
pub(crate) mod launch;
mod problem;
mod random;
mod side;
mod suite;

pub use case::{Case, Prepared};
pub use cases::{cases, count, cover, product, row, strided_grid};
pub use expected::Expected;
pub use problem::{Element, Problem, Tolerance, problem, unwritten};
pub use random::Random;
pub use side::{Loaded, Reference, Side, TWINS};
pub use suite::{Build, Suite};
pub use warpsmith_nvcc::{NvccImage, REFERENCE as NVCC_IMAGES};

/// The reference kernels and their twins.
pub fn suite() -> Suite {
    let (ours, stock) = (&TWINS, &side::STOCK);
    Suite { cases, ours, stock, nvcc: NVCC_IMAGES, load_rust: Side::rust, load_nvcc: Side::nvcc }
}

/// A failure of the device, a size that a case does not have, or a wrong result.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
