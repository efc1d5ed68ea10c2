//! Atomics for kernels: those of `core`, and floats.
//!
//! A kernel takes them as a slice, such as `&[AtomicU32]`, and the host passes `&mut Buffer<u32>`.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Release, SeqCst};
pub use core::sync::atomic::{
    AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicIsize, AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize,
    Ordering, fence,
};

use crate::{DeviceCopy, sys};

/// An atomic type that a kernel can borrow a buffer as.
///
/// # Safety
/// The type has the size, alignment and valid values of `Value`, and all access through `&Self` is atomic.
pub unsafe trait Atomic: Sync + 'static {
    /// The element type of the host's buffer.
    type Value: DeviceCopy;
}

/// Calls `$apply! { Atomic: value, .. }` with every [`Atomic`] type.
macro_rules! for_each_atomic {
    ($apply:ident) => {
        $apply! {
            AtomicU8: u8, AtomicU16: u16, AtomicU32: u32, AtomicU64: u64, AtomicUsize: usize,
            AtomicI8: i8, AtomicI16: i16, AtomicI32: i32, AtomicI64: i64, AtomicIsize: isize,
            AtomicF32: f32, AtomicF64: f64
        }
    };
}
pub(crate) use for_each_atomic;

macro_rules! impl_atomic {
    ($($atomic:ident: $value:ty),*) => {$(
        // SAFETY: on the device each of these is laid out as its value, and its methods are all atomic.
        unsafe impl Atomic for $atomic {
            type Value = $value;
        }
    )*};
}
for_each_atomic!(impl_atomic);

/// Gives a relaxed read-modify-write operation the strength of `order`.
#[inline(always)]
fn ordered<T>(order: Ordering, operation: impl FnOnce() -> T) -> T {
    if matches!(order, Release | AcqRel | SeqCst) {
        fence(order);
    }
    let previous = operation();
    if matches!(order, Acquire | AcqRel | SeqCst) {
        fence(Acquire);
    }
    previous
}

macro_rules! atomic_float {
    ($(#[$doc:meta])* $name:ident($bits:ty): $float:ty, $add:ident) => {
        $(#[$doc])*
        #[derive(Default)]
        #[repr(transparent)]
        pub struct $name($bits);

        impl $name {
            /// An atomic that holds `value`.
            pub const fn new(value: $float) -> Self {
                Self(<$bits>::new(value.to_bits()))
            }

            /// Reads the value.
            #[inline(always)]
            pub fn load(&self, order: Ordering) -> $float {
                <$float>::from_bits(self.0.load(order))
            }

            /// Writes the value.
            #[inline(always)]
            pub fn store(&self, value: $float, order: Ordering) {
                self.0.store(value.to_bits(), order);
            }

            /// Writes the value and returns the previous one.
            #[inline(always)]
            pub fn swap(&self, value: $float, order: Ordering) -> $float {
                <$float>::from_bits(self.0.swap(value.to_bits(), order))
            }

            /// Adds to the value and returns the previous one.
            #[inline(always)]
            pub fn fetch_add(&self, value: $float, order: Ordering) -> $float {
                // SAFETY: the pointer is valid and aligned, and every other access to it is atomic too.
                ordered(order, || unsafe { sys::$add(self.0.as_ptr().cast(), value) })
            }
        }
    };
}

atomic_float! {
    /// An `f32` that threads can share. In global memory, the hardware's addition flushes subnormal values to zero.
    AtomicF32(AtomicU32): f32, atomic_add_f32
}
atomic_float! {
    /// An `f64` that threads can share.
    AtomicF64(AtomicU64): f64, atomic_add_f64
}
