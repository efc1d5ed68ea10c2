//! The only module that touches LLVM's raw pointers.
//!
//! `inkwell` owns contexts, modules, types and target machines. Its values are split by type and cannot describe
//! everything that rustc emits, so passes walk the IR through the one [`Value`] type here.
//!
//! A `Value` is a plain pointer that lives as long as the context, unless it is erased or a pass deletes it. Nothing
//! checks that: callers collect values, change them, and collect afresh after running passes.
//!
//! A function that edits the IR must say so to [`revision`], on which cached analyses rely.

mod access;
#[cfg(any(llvm = "older", llvm = "newer"))]
mod adapters;
mod apart;
mod arithmetic;
mod attribute;
mod build;
mod constant;
mod control;
mod copy;
mod debug;
mod exchange;
pub mod extract;
mod floats;
mod installed;
mod library;
mod lines;
#[cfg(test)]
mod locate;
mod loops;
mod machine;
mod module;
mod order;
pub mod pipeline;
mod revision;
mod stand_ins;
mod tracked;
mod uses;
mod value;

pub use arithmetic::Predicate;
pub use build::Builder;
pub use constant::Memory;
pub use copy::Copies;
pub use debug::{DebugScope, Frame, NodeId, Subprogram};
pub use floats::FloatPredicate;
pub use inkwell::llvm_sys::{LLVMAtomicOrdering as Ordering, LLVMLinkage as Linkage, LLVMOpcode as Opcode};
pub use installed::find_program;
pub use library::{available, loaded_version};
pub use lines::Run;
pub use machine::{Machine, set_options};
pub use module::{Ir, Session};
pub use revision::Revision;
pub use value::Value;

/// An NVPTX address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic = 0,
    Global = 1,
    Shared = 3,
    Constant = 4,
    Local = 5,
}

fn non_null<T>(pointer: *mut T) -> Option<*mut T> {
    (!pointer.is_null()).then_some(pointer)
}

/// Copies a string that LLVM owns.
///
/// # Safety
/// `start` is null, or points to `len` bytes.
unsafe fn copy_text(start: *const std::ffi::c_char, len: usize) -> String {
    if start.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), len) }).into_owned()
}
