//! The built-in types, and which kernels serve each.

use warpsmith_device::float::{Bf16, F16};

use self::sealed::Kind;
use super::histogram::Ranged;
use crate::kernels::Element;
use crate::kernels::built_in::Primitive;
use crate::kernels::built_in::sort::Bits;

/// What `sort` takes: every integer, `f32`, `f64`, `F16` and `Bf16`. Floats are in the order of `total_cmp`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a key that the prebuilt kernels can sort",
    note = "keys are integers and floats; `sort_by_key` takes any value, and an operation that gives its key"
)]
pub trait Key: Element + sealed::Key {}

/// What the other built-in calls take: the integers of up to 64 bits, `f32` and `f64`.
#[diagnostic::on_unimplemented(
    message = "the prebuilt kernels cannot compute with `{Self}`",
    note = "they take integers of up to 64 bits, `f32` and `f64`; for other types see `warpsmith_algorithms::kernels`"
)]
pub trait Number: Key + sealed::Number {}

pub(super) mod sealed {
    use super::{Bits, Primitive, Ranged};

    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Kind {
        Unsigned,
        Signed,
        Float,
    }

    pub trait Key {
        const KIND: Kind;
        type Bits: Bits;
    }

    pub trait Number {
        /// The type itself, unless that is `usize` or `isize`.
        type Exact: Primitive;
        /// The same without a sign, if it is an integer.
        type Unsigned: Ranged;
        /// The sign's bit, if it is a signed integer.
        const SIGN: Self::Unsigned;
    }
}

macro_rules! keys {
    ($($kind:ident: $($type:ty as $bits:ty),*;)*) => {$($(
        impl Key for $type {}

        impl sealed::Key for $type {
            const KIND: Kind = Kind::$kind;
            type Bits = $bits;
        }
    )*)*};
}

macro_rules! numbers {
    ($($type:ty as $exact:ty, $unsigned:ty, $sign:expr;)*) => {$(
        impl Number for $type {}

        impl sealed::Number for $type {
            type Exact = $exact;
            type Unsigned = $unsigned;
            const SIGN: $unsigned = $sign;
        }
    )*};
}

keys! {
    Unsigned: u8 as u8, u16 as u16, u32 as u32, u64 as u64, u128 as u128;
    Signed: i8 as u8, i16 as u16, i32 as u32, i64 as u64, i128 as u128;
    Float: F16 as u16, Bf16 as u16, f32 as u32, f64 as u64;
}

numbers! {
    u8 as u8, u8, 0;
    u16 as u16, u16, 0;
    u32 as u32, u32, 0;
    u64 as u64, u64, 0;
    i8 as i8, u8, 1 << 7;
    i16 as i16, u16, 1 << 15;
    i32 as i32, u32, 1 << 31;
    i64 as i64, u64, 1 << 63;
    f32 as f32, f32, 0.0;
    f64 as f64, f64, 0.0;
}

#[cfg(feature = "half")]
keys!(Float: half::f16 as u16, half::bf16 as u16;);

#[cfg(target_pointer_width = "64")]
keys!(Unsigned: usize as u64; Signed: isize as u64;);

#[cfg(target_pointer_width = "64")]
numbers! {
    usize as u64, u64, 0;
    isize as i64, u64, 1 << 63;
}

/// Evaluates `$body` with `$word` as the widest word that divides `$bytes`, which has the bits of some sizes and
/// addresses.
macro_rules! with_word {
    ($bytes:expr, $word:ident => $body:expr) => {
        with_word!(@among $bytes, $word, $body, 0: u8, 1: u16, 2: u32, 3: u64, _: warpsmith_device::vector::U32x4)
    };
    (@among $bytes:expr, $word:ident, $body:expr, $($zeros:tt: $type:ty),*) => {
        match u64::trailing_zeros($bytes) {
            $($zeros => {
                type $word = $type;
                $body
            })*
        }
    };
}
pub(super) use with_word;
