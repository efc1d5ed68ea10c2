//! Atomics for kernels: those of `core`, and floats.
//!
//! A kernel takes them as a slice, such as `&[AtomicU32]`, and the host passes `&mut Buffer<u32>`.
//!
//! Their own methods are atomic for the whole GPU, and their orderings fence for the whole system. [`WithScope`] makes
//! both narrower or wider.

mod float;
mod scoped;

pub use core::sync::atomic::{
    AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicIsize, AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize,
    Ordering, fence,
};

pub use float::{AtomicBf16x2, AtomicF16x2, AtomicF32, AtomicF64};
pub use scoped::{Scope, Scoped, WithScope};

use crate::DeviceCopy;

/// The types in this module that a kernel can borrow a buffer as. No other crate can add one.
pub trait Atomic: sealed::Sealed + Sync + 'static {
    /// The element type of the host's buffer, which has the same size, alignment and valid values.
    type Value: DeviceCopy;
}

mod sealed {
    pub trait Sealed {}
}

/// Calls `$apply! { Atomic: value, .. }` with every [`Atomic`] type.
macro_rules! for_each_atomic {
    ($apply:ident) => {
        $apply! {
            AtomicU8: u8, AtomicU16: u16, AtomicU32: u32, AtomicU64: u64, AtomicUsize: usize,
            AtomicI8: i8, AtomicI16: i16, AtomicI32: i32, AtomicI64: i64, AtomicIsize: isize,
            AtomicF32: f32, AtomicF64: f64, AtomicF16x2: $crate::float::F16x2, AtomicBf16x2: $crate::float::Bf16x2
        }
    };
}
pub(crate) use for_each_atomic;

macro_rules! impl_atomic {
    ($($atomic:ident: $value:ty),*) => {$(
        impl sealed::Sealed for $atomic {}

        impl Atomic for $atomic {
            type Value = $value;
        }
    )*};
}
for_each_atomic!(impl_atomic);
