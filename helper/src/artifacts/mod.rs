//! What one stage hands to another.

mod finding;
mod fragment;
mod image;
mod kernel_crate;
mod output;
mod program;
pub mod report;
mod sysroot;

pub use finding::{Finding, Problem, diagnose};
pub use fragment::{Fragment, Item, ItemKind, Mode, PANIC_SYMBOL, PanicSite, Relocation};
pub use image::{Assemblies, Assembly, Group, Image, PanicTables, label};
pub use kernel_crate::{KernelCrate, folder_of};
pub use output::Output;
pub use program::{Fingerprinted, Key, MAX_COPIED_BYTES, Piece, Program, Symbols};
pub use report::Report;
pub use sysroot::Sysroot;
