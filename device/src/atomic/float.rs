//! Atomic floats, which `core` lacks.

use core::fmt;

use super::Ordering::{self, Relaxed};
use super::{AtomicU32, AtomicU64, Scope};
use crate::cache::global_address;
use crate::float::{Bf16x2, F16x2};
use crate::{ptx, sys};

macro_rules! atomic_floats {
    ($($(#[$doc:meta])* $name:ident($bits:ty): $float:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Default)]
        #[repr(transparent)]
        pub struct $name($bits);

        impl fmt::Debug for $name {
            #[inline]
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.load(Relaxed).fmt(f)
            }
        }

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

            /// Writes `new` if the value has the bits of `current`. Returns the previous value, as `Ok` if it did.
            #[inline(always)]
            pub fn compare_exchange(
                &self,
                current: $float,
                new: $float,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$float, $float> {
                let result = self.0.compare_exchange(current.to_bits(), new.to_bits(), success, failure);
                result.map(<$float>::from_bits).map_err(<$float>::from_bits)
            }

            /// Adds to the value and returns the previous one.
            #[inline(always)]
            pub fn fetch_add(&self, value: $float, order: Ordering) -> $float {
                Scope::System.ordered(order, || {
                    self.add_in_hardware(value).unwrap_or_else(|| self.update(Relaxed, |old| old + value))
                })
            }

            /// Subtracts from the value and returns the previous one.
            #[inline(always)]
            pub fn fetch_sub(&self, value: $float, order: Ordering) -> $float {
                self.fetch_add(-value, order)
            }

            /// Keeps the smaller value and returns the previous one. Of a number and NaN it keeps the number.
            #[inline(always)]
            pub fn fetch_min(&self, value: $float, order: Ordering) -> $float {
                self.update(order, |old| old.min(value))
            }

            /// Keeps the larger value and returns the previous one. Of a number and NaN it keeps the number.
            #[inline(always)]
            pub fn fetch_max(&self, value: $float, order: Ordering) -> $float {
                self.update(order, |old| old.max(value))
            }

            #[inline(always)]
            fn update(&self, order: Ordering, change: impl Fn($float) -> $float) -> $float {
                let change = |bits| change(<$float>::from_bits(bits)).to_bits();
                <$float>::from_bits(Scope::System.ordered(order, || {
                    let mut old = self.0.load(Relaxed);
                    loop {
                        match self.0.compare_exchange_weak(old, change(old), Relaxed, Relaxed) {
                            Ok(replaced) => break replaced,
                            Err(found) => old = found,
                        }
                    }
                }))
            }
        }
    )*};
}

atomic_floats! {
    /// An `f32` that threads can share. In global memory, the hardware's addition flushes subnormal values to zero.
    AtomicF32(AtomicU32): f32;
    /// An `f64` that threads can share.
    AtomicF64(AtomicU64): f64;
    /// An [`F16x2`] that threads can share. An addition is atomic for each half, not for the two together.
    AtomicF16x2(AtomicU32): F16x2;
    /// A [`Bf16x2`] that threads can share. An addition is atomic for each half, not for the two together.
    AtomicBf16x2(AtomicU32): Bf16x2;
}

macro_rules! additions {
    ($($name:ident: $float:ty, $marker:ident;)*) => {$(
        impl $name {
            #[inline(always)]
            fn add_in_hardware(&self, value: $float) -> Option<$float> {
                // SAFETY: the pointer is valid and aligned, and every other access to it is atomic too.
                if sys::ON_DEVICE { Some(unsafe { sys::$marker(self.0.as_ptr().cast(), value) }) } else { None }
            }
        }
    )*};
    ($($name:ident: $float:ty, from $sm:literal $instruction:literal;)*) => {$(
        impl $name {
            #[inline(always)]
            fn add_in_hardware(&self, value: $float) -> Option<$float> {
                if sys::since($sm) && let Some(address) = global_address(self) {
                    let previous;
                    // SAFETY: the address is valid and aligned, and every other access to it is atomic too.
                    unsafe {
                        ptx!($instruction, out(reg32) previous, in(reg64) address, in(reg32) value.to_bits(),
                            options(nostack));
                    }
                    return Some(<$float>::from_bits(previous));
                }
                None
            }
        }
    )*};
}

additions! {
    AtomicF32: f32, atomic_add_f32;
    AtomicF64: f64, atomic_add_f64;
}
additions! {
    AtomicF16x2: F16x2, from 60 "atom.global.add.noftz.f16x2 {}, [{}], {};";
    AtomicBf16x2: Bf16x2, from 90 "atom.global.add.noftz.bf16x2 {}, [{}], {};";
}
