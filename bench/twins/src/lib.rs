//! The reference kernels in CUDA C++ and their Rust twins, each pair with its inputs and its right answer.
//!
//! ```no_run
//! use warpsmith::Device;
//! use warpsmith_twins::{Side, TWINS, cases};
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
mod problem;
mod random;
mod side;

pub use case::Case;
pub use cases::cases;
pub use problem::Problem;
pub use side::{NVCC_IMAGES, NvccImage, Side, TWINS};

/// A failure of the device, a size that a case does not have, or a wrong result.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
