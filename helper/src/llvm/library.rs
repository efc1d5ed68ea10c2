//! The shared library that the helper's build script has linked, if it found one.

use inkwell::llvm_sys::core::LLVMGetVersion;

use crate::support::error::{Error, Result};
use crate::support::versions::Version;

/// Why there is none, and the cure.
const PROBLEM: &str = include_str!(concat!(env!("OUT_DIR"), "/problem.txt"));

/// Fails where the helper was built without LLVM. Nothing else in this module may then be called.
pub fn available() -> Result<()> {
    if cfg!(llvm = "absent") { Err(Error::UnusableLlvm(PROBLEM.to_owned())) } else { Ok(()) }
}

/// The version of the LLVM library in this process.
pub fn loaded_version() -> Version {
    let [mut major, mut minor, mut patch] = [0; 3];
    // SAFETY: it writes one number through each pointer.
    unsafe { LLVMGetVersion(&mut major, &mut minor, &mut patch) };
    Version([major, minor, patch])
}

/// A handle by which to look up the library's own symbols.
#[cfg(llvm = "newer")]
pub(super) fn open() -> Option<libloading::Library> {
    // SAFETY: the process has loaded it already, so none of its code runs.
    unsafe { libloading::Library::new(option_env!("WARPSMITH_LINKED_PATH")?) }.ok()
}
