//! Integer instructions that Rust has no name for. They give the same results on every target and on the host.
//!
//! `count_ones`, `leading_zeros`, `reverse_bits`, `rotate_left` and `abs_diff` already become single instructions.

use crate::{ptx, sys};

/// A register of packed integers: signed ones in an `i32`, unsigned ones in a `u32`.
pub trait Word: Copy + sealed::Word {}
impl Word for u32 {}
impl Word for i32 {}

mod sealed {
    pub trait MulHigh {}

    pub trait Word: bytemuck::Pod {
        const SIGNED: bool;

        /// Field number `index` of those that are `width` bits wide, extended to a word.
        #[inline(always)]
        fn field(self, index: u32, width: u32) -> u32 {
            let on_top = bytemuck::cast::<Self, u32>(self) << (32 - width * (index + 1));
            if Self::SIGNED { (on_top as i32 >> (32 - width)) as u32 } else { on_top >> (32 - width) }
        }
    }

    impl Word for u32 {
        const SIGNED: bool = false;
    }

    impl Word for i32 {
        const SIGNED: bool = true;
    }
}

/// `sum` plus the products of the four bytes of `a` with those of `b`, wrapping: CUDA's `__dp4a`.
///
/// ```
/// use warpsmith_device::bits::dp4a;
///
/// let signed = i32::from_le_bytes([1, 2, 3, -4_i8 as u8]);
/// assert_eq!(dp4a(signed, u32::from_le_bytes([10, 10, 10, 200]), 5), -735);
/// ```
#[inline(always)]
#[must_use]
pub fn dp4a<A: Word, B: Word, S: Word>(a: A, b: B, sum: S) -> S {
    let [x, y, sum]: [u32; 3] = [bytemuck::cast(a), bytemuck::cast(b), bytemuck::cast(sum)];
    bytemuck::cast(if sys::since(61) {
        // SAFETY: it is plain arithmetic.
        unsafe {
            match (A::SIGNED, B::SIGNED) {
                (true, true) => sys::dp4a_ss(x, y, sum),
                (true, false) => sys::dp4a_su(x, y, sum),
                (false, true) => sys::dp4a_us(x, y, sum),
                (false, false) => sys::dp4a_uu(x, y, sum),
            }
        }
    } else {
        (0..4).fold(sum, |sum, i| sum.wrapping_add(a.field(i, 8).wrapping_mul(b.field(i, 8))))
    })
}

macro_rules! dp2a {
    ($($(#[$doc:meta])* $name:ident, $high:literal, $first:literal;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        #[must_use]
        pub fn $name<A: Word, B: Word, S: Word>(a: A, b: B, sum: S) -> S {
            let [x, y, sum]: [u32; 3] = [bytemuck::cast(a), bytemuck::cast(b), bytemuck::cast(sum)];
            bytemuck::cast(if sys::since(61) {
                // SAFETY: it is plain arithmetic.
                unsafe {
                    match (A::SIGNED, B::SIGNED) {
                        (true, true) => sys::dp2a_ss(x, y, $high, sum),
                        (true, false) => sys::dp2a_su(x, y, $high, sum),
                        (false, true) => sys::dp2a_us(x, y, $high, sum),
                        (false, false) => sys::dp2a_uu(x, y, $high, sum),
                    }
                }
            } else {
                (0..2).fold(sum, |sum, i| sum.wrapping_add(a.field(i, 16).wrapping_mul(b.field($first + i, 8))))
            })
        }
    )*};
}

dp2a! {
    /// `sum` plus the products of the two halves of `a` with the two low bytes of `b`, wrapping.
    dp2a_low, false, 0;
    /// `sum` plus the products of the two halves of `a` with the two high bytes of `b`, wrapping.
    dp2a_high, true, 2;
}

/// Picks four of the eight bytes of `high:low`: PTX's `prmt`.
///
/// Each of the four low hexadecimal digits of `selector` gives one byte of the result: 0 to 7 name a byte, and 8 to
/// 15 fill it with the sign of byte `digit - 8`.
#[inline(always)]
#[must_use]
pub fn permute(low: u32, high: u32, selector: u32) -> u32 {
    if sys::ON_DEVICE {
        // SAFETY: it is plain arithmetic.
        return unsafe { sys::permute(low, high, selector) };
    }
    let bytes = (u64::from(high) << 32 | u64::from(low)).to_le_bytes();
    u32::from_le_bytes([0, 4, 8, 12].map(|place| {
        let byte = bytes[(selector >> place & 7) as usize];
        if selector >> place & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
    }))
}

/// The high word of `high:low` shifted left by `shift % 32`: CUDA's `__funnelshift_l`.
#[inline(always)]
#[must_use]
pub fn funnel_shift_left(low: u32, high: u32, shift: u32) -> u32 {
    if sys::ON_DEVICE {
        // SAFETY: it is plain arithmetic.
        return unsafe { sys::funnel_left(high, low, shift) };
    }
    ((u64::from(high) << 32 | u64::from(low)) << (shift % 32) >> 32) as u32
}

/// The low word of `high:low` shifted right by `shift % 32`: CUDA's `__funnelshift_r`.
#[inline(always)]
#[must_use]
pub fn funnel_shift_right(low: u32, high: u32, shift: u32) -> u32 {
    if sys::ON_DEVICE {
        // SAFETY: it is plain arithmetic.
        return unsafe { sys::funnel_right(high, low, shift) };
    }
    ((u64::from(high) << 32 | u64::from(low)) >> (shift % 32)) as u32
}

/// Any bitwise function of three words, in one instruction. `TABLE` is that function of `0xf0`, `0xcc` and `0xaa`.
///
/// ```
/// use warpsmith_device::bits::lop3;
///
/// assert_eq!(lop3::<{ 0xf0 & 0xcc | 0xaa }>(0x1234, 0x0f0f, 0x6000), 0x6204);
/// ```
#[inline(always)]
#[must_use]
pub fn lop3<const TABLE: u8>(a: u32, b: u32, c: u32) -> u32 {
    if sys::ON_DEVICE {
        let result;
        // SAFETY: it is plain arithmetic.
        unsafe {
            ptx!("lop3.b32 {}, {}, {}, {}, {};", out(reg32) result, in(reg32) a, in(reg32) b, in(reg32) c, const TABLE,
                options(pure, nomem, nostack));
        }
        return result;
    }
    let term = |row: u8, bit: u8, word: u32| if row & bit == 0 { !word } else { word };
    let rows = (0..8).filter(|row| TABLE >> row & 1 != 0);
    rows.fold(0, |result, row| result | term(row, 4, a) & term(row, 2, b) & term(row, 1, c))
}

/// The `len` bits of `word` from bit `start` up. Bits past the top are zero.
#[inline(always)]
#[must_use]
pub fn extract(word: u32, start: u32, len: u32) -> u32 {
    word.unbounded_shr(start) & !u32::MAX.unbounded_shl(len)
}

/// `word` with its `len` bits from bit `start` up replaced by the low bits of `field`. Bits past the top are lost.
#[inline(always)]
#[must_use]
pub fn insert(word: u32, field: u32, start: u32, len: u32) -> u32 {
    let mask = (!u32::MAX.unbounded_shl(len)).unbounded_shl(start);
    word & !mask | field.unbounded_shl(start) & mask
}

/// The upper half of a product: CUDA's `__mulhi` and its kin.
pub trait MulHigh: sealed::MulHigh {
    /// The bits of `self * other` that `wrapping_mul` drops.
    #[must_use]
    fn mul_high(self, other: Self) -> Self;
}

macro_rules! mul_high {
    ($($type:ty: $wide:ty),*) => {$(
        impl sealed::MulHigh for $type {}

        impl MulHigh for $type {
            #[inline(always)]
            fn mul_high(self, other: Self) -> Self {
                (<$wide>::from(self).wrapping_mul(other.into()) >> Self::BITS) as Self
            }
        }
    )*};
}
mul_high!(u32: u64, i32: i64, u64: u128, i64: i128);
