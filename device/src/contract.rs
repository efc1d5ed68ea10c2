//! What a launch contract expands to. One expansion serves both sides: the host checks it, and the device assumes it.
//!
//! Terms are exact, unsigned 64-bit numbers, and `None` where they are not. Each `unsafe fn` here has the same
//! condition: on the device, the host has made the same call and got `Some` or `Ok`.
#![allow(clippy::missing_safety_doc, reason = "it is the same for all, and stands above")]

use crate::disjoint::MAX_WIDTH;
use crate::launch::{Breach, Finding, KernelInfo};
use crate::param::Buffer;

const ON_DEVICE: bool = cfg!(target_arch = "nvptx64");

/// A type whose values a contract can name.
#[diagnostic::on_unimplemented(
    message = "a contract cannot compute with `{Self}`",
    note = "it is about integers: parameters, their fields, constants, and the `.len()` of buffers"
)]
pub trait Integer: Copy {
    /// The value, unless it is negative.
    fn term(self) -> Option<u64>;
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Integer for $type {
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
#[inline(always)]
pub unsafe fn length<P: Buffer>(argument: *const u8) -> Option<u64> {
    // SAFETY: the caller's promise.
    Some(unsafe { *argument.cast() })
}

macro_rules! operations {
    ($($name:ident $checked:ident $unchecked:ident;)*) => {$(
        /// One step of a term.
        #[inline(always)]
        pub unsafe fn $name(a: u64, b: u64) -> Option<u64> {
            // SAFETY: the host found that it does not overflow.
            if ON_DEVICE { Some(unsafe { a.$unchecked(b) }) } else { a.$checked(b) }
        }
    )*};
}
operations! {
    add checked_add unchecked_add;
    sub checked_sub unchecked_sub;
    mul checked_mul unchecked_mul;
}

/// Takes the outcome of one condition, which is `None` if a term was out of range.
#[inline(always)]
pub unsafe fn require(condition: &'static str, outcome: Option<(bool, Finding)>) -> Result<(), Breach> {
    if ON_DEVICE {
        // SAFETY: the host found that it holds.
        unsafe { core::hint::assert_unchecked(outcome.unwrap_unchecked().0) };
        return Ok(());
    }
    match outcome {
        Some((true, _)) => Ok(()),
        Some((false, finding)) => Err(Breach { condition, finding }),
        None => Err(Breach { condition, finding: Finding::OutOfRange }),
    }
}

/// Takes the term of a `#[width(..)]`.
#[inline(always)]
pub unsafe fn width(condition: &'static str, term: Option<u64>) -> Result<u32, Breach> {
    // SAFETY: the caller's promise.
    unsafe { require(condition, term.map(|width| (width <= MAX_WIDTH, Finding::Sides(width, MAX_WIDTH))))? };
    Ok(term.unwrap_or_default() as u32)
}

/// The fewest dimensions that the declaration or any parameter allows.
pub const fn dimensions(mut limits: &[Option<u32>]) -> Option<u32> {
    let mut fewest = None;
    while let [limit, rest @ ..] = limits {
        fewest = match (fewest, *limit) {
            (Some(a), Some(b)) if a < b => Some(a),
            (_, Some(b)) => Some(b),
            (a, None) => a,
        };
        limits = rest;
    }
    fewest
}

/// A declared block size. An extent that is too large stays so.
pub const fn block([x, y, z]: [u64; 3]) -> [u32; 3] {
    const fn extent(declared: u64) -> u32 {
        if declared > 1024 { 1025 } else { declared as u32 }
    }
    [extent(x), extent(y), extent(z)]
}

/// Why no launch could have the kernel's block size. The macro makes a compile error of it.
pub const fn block_problem(info: &KernelInfo) -> Option<&'static str> {
    let Some([x, y, z]) = info.block else { return None };
    let dimensions = if let Some(dimensions) = info.dimensions { dimensions } else { 3 };
    if x * y * z == 0 || x * y * z > 1024 || z > 64 {
        Some("a block has from 1 to 1024 threads, and at most 64 along z")
    } else if (dimensions < 2 && y > 1) || (dimensions < 3 && z > 1) {
        Some("the block has more dimensions than `dims`, or the partition of a `Disjoint` parameter, allows")
    } else {
        None
    }
}
