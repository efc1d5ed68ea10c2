//! Compiles Rust kernel crates to NVIDIA PTX from a build script.
//!
//! ```no_run
//! // build.rs
//! warpsmith_build::Kernels::new("example-kernel").targets(["sm_75", "sm_80", "sm_90", "sm_120"]).compile();
//! ```
//!
//! The host crate then embeds the result with `warpsmith::include_kernels!(example_kernel)`.
//!
//! It needs a stable toolchain with its `rust-src` component, and no LLVM install, CUDA toolkit or GPU.

// The stages; `pipeline` runs them in order.
mod discover;
mod embed;
mod emit;
mod frontend;
mod link;
mod lower;
mod optimize;
mod reflect;
mod simplify;
mod split;
mod sysroot;
mod tune;
mod validate;

mod builder;
mod cache;
mod diagnostic;
mod env;
mod error;
mod extend;
mod fan_out;
mod files;
mod flow;
mod jobs;
mod line_tables;
mod llvm;
mod llvm_options;
mod lock;
mod native;
mod pipeline;
mod prebuilt;
mod ptxas;
mod report;
mod reuse;
mod settings;
mod skip;
mod stack;
mod target;
mod toolchain;
mod toolkit;
mod tuning;
mod versions;
mod watch;
mod worker;

pub use builder::Kernels;
pub use diagnostic::{Diagnostic, Location};
pub use embed::Output;
pub use error::Error;
pub use extend::{
    DeviceCode, Division, ExtensionPoint, ModulePass, Nvptx, Pass, PassResult, Plugin, Polly, SquareRoot,
};
/// The version of `inkwell` whose modules a [`ModulePass`] is given.
pub use inkwell;
pub use ptxas::{Limit, Occupancy};
pub use report::{KernelReport, MachineCode, Report};
pub use target::Target;
