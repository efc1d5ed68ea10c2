//! The machine that builds: its environment, files, job slots and programs.

pub mod env;
pub mod files;
pub mod jobs;
pub mod lock;
pub mod toolchain;
pub mod toolkit;
pub mod watch;
