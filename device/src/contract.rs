//! What a launch contract expands to: the host checks it, and the device assumes it.
//!
//! Terms are exact, unsigned 64-bit numbers, and `None` where they are not.

#[cfg(target_arch = "nvptx64")]
mod assumed;
#[cfg(not(target_arch = "nvptx64"))]
mod checked;
pub mod constant;

#[cfg(target_arch = "nvptx64")]
pub use assumed::*;
#[cfg(not(target_arch = "nvptx64"))]
pub use checked::*;

use warpsmith_abi::param::ParamKind;

use crate::launch::Finding;
use crate::param::{Buffer, Param};

/// Checks a launch. It gets a pointer for each parameter of the kernel: to the value, or to a buffer's length as a
/// `u64`, which is 0 for `None`. That of a raw pointer parameter is not read.
pub type Contract = unsafe fn(&[*const u8], &Shape) -> Result<(), Breach>;

/// The geometry of a launch.
#[derive(Debug)]
pub struct Shape {
    /// The blocks along x, y and z.
    pub grid: [u32; 3],
    /// A block's threads along x, y and z.
    pub block: [u32; 3],
    /// A block's bytes of dynamic shared memory.
    pub shared_bytes: u32,
    /// Whether the grid is from `Grid::cover`, and so must give every element of a matrix an owner.
    pub must_cover: bool,
}

/// Why a launch is refused.
#[derive(Debug)]
pub enum Breach {
    /// It breaks a part of the contract.
    Condition {
        /// The condition as it is written.
        condition: &'static str,
        /// What it came to.
        finding: Finding,
    },
    /// Its grid must cover a matrix, and does not.
    Uncovered {
        /// The matrix's name.
        parameter: &'static str,
        /// The fewest blocks along x and y that would.
        needed: [u64; 2],
    },
}

/// A type whose values a contract can name.
///
/// # Safety
/// `term` gives the same for the same bytes, on the host and in every thread of the device.
#[diagnostic::on_unimplemented(
    message = "a contract cannot compute with `{Self}`",
    note = "it is about integers: parameters, their fields, constants, and the `.len()` of buffers"
)]
pub unsafe trait Integer: Copy {
    /// The value, unless it is negative.
    fn term(self) -> Option<u64>;
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        // SAFETY: it is plain arithmetic.
        unsafe impl Integer for $type {
            #[inline(always)]
            fn term(self) -> Option<u64> {
                self.try_into().ok()
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 i128 isize);

/// The length that the host's launch passes for a buffer parameter.
///
/// # Safety
/// `argument` points to a `u64`.
#[inline]
pub unsafe fn length<P: Buffer>(argument: *const u8) -> Option<u64> {
    // SAFETY: the caller's promise.
    Some(unsafe { *argument.cast() })
}

/// As [`length`], and 0 for a parameter that is no buffer.
///
/// # Safety
/// For a buffer, `argument` points to a `u64`.
#[inline]
pub unsafe fn length_or_zero<P: Param>(argument: *const u8) -> Option<u64> {
    // SAFETY: the caller's promise.
    Some(if P::DESCRIPTOR.kind == ParamKind::Slice { unsafe { *argument.cast() } } else { 0 })
}

/// The length that the device gets for a buffer parameter.
#[inline(always)]
pub fn length_on_device<P: Buffer>(abi: &P::Abi<'_>) -> u64 {
    P::len(abi) as u64
}
