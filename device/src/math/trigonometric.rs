//! `sin`, `cos` and `tan` for `f32`. The hardware's have only an absolute error bound, so these are polynomials.

use core::f32::consts::{FRAC_2_PI, FRAC_PI_2};

use super::hardware::{fma, rcp};
use super::{ROUNDER, polynomial};

/// π/2 as a sum, good to 2^-71. Each part is rounded down, since with all three positive -0 stays -0.
const HALF_PI: [f32; 3] = [FRAC_PI_2.next_down(), 7.549_789_4e-8, 5.390_302_5e-15];

/// From this magnitude on, `HALF_PI` is too short.
const HUGE: f32 = 65536.0;

/// The bits of 2/π, from 32 places before the binary point.
static TWO_OVER_PI: [u32; 8] =
    [0, 0xa2f9_836e, 0x4e44_1529, 0xfc27_57d1, 0xf534_ddc0, 0xdb62_9599, 0x3c43_9041, 0xfe51_63ab];

#[inline]
pub fn sin(x: f32) -> f32 {
    let (quarters, rest) = reduce(x);
    sine(quarters, rest)
}

#[inline]
pub fn cos(x: f32) -> f32 {
    let (quarters, rest) = reduce(x);
    sine(quarters.wrapping_add(1), rest)
}

#[inline]
pub fn sin_cos(x: f32) -> (f32, f32) {
    let (quarters, rest) = reduce(x);
    (sine(quarters, rest), sine(quarters.wrapping_add(1), rest))
}

#[inline]
pub fn tan(x: f32) -> f32 {
    let (quarters, r, excess) = reduce_long(x);
    let s = r * r;
    // tan r = r + r³ p(r²) for |r| up to 0.79, with a relative error of 2^-29.3.
    let p = polynomial!(s;
        0.333_333_52, 0.133_325_76, 0.054_070_182, 0.021_227_71, 0.010_980_496, -9.793_662e-5, 0.004_470_609
    );
    // The tail reaches a fifth of the result, so the cube keeps its rounding error. The derivative is about 1 + r² + r⁴.
    let cube = r * s;
    let cube_excess = fma(r, fma(-r, r, s), fma(-r, s, cube));
    let tail = fma(cube, p, -fma(cube_excess, p, excess * polynomial!(s; 1.0, 1.0, 1.0)));
    let high = r + tail;
    // In odd quarters it is -1 / (high + low), by a step of Newton's method.
    let (low, estimate) = ((r - high) + tail, rcp(-high));
    let cotangent = fma(fma(estimate, low, fma(estimate, high, 1.0)), estimate, estimate);
    if quarters & 1 == 0 { high } else { cotangent }
}

/// sin(quarters · π/2 + r).
#[inline(always)]
fn sine(quarters: u32, r: f32) -> f32 {
    let s = r * r;
    // For |r| up to 0.79, with relative errors of 2^-27.8 and 2^-32.9. Adding the zero keeps the sign of r = -0.
    let sin = fma(polynomial!(s; 0.0, -0.166_666_54, 0.008_332_106, -0.000_195_078_83), r, r);
    let cos = polynomial!(s; 1.0, -0.5, 0.041_666_646, -0.001_388_730_4, 2.443_120_1e-5);
    let value = if quarters & 1 == 0 { sin } else { cos };
    if quarters & 2 == 0 { value } else { -value }
}

/// The nearest number of quarter turns, of which only the low two bits count, and the angle that is left.
#[inline(always)]
fn reduce(x: f32) -> (u32, f32) {
    if x.abs() >= HUGE {
        let (quarters, rest) = reduce_huge(x);
        // An infinite `x` makes it NaN.
        return (quarters, fma(x, 0.0, rest as f32));
    }
    // Cody and Waite's method. The first step is exact.
    let rounded = fma(x, FRAC_2_PI, ROUNDER);
    let n = rounded - ROUNDER;
    (rounded.to_bits(), fma(n, -HALF_PI[2], fma(n, -HALF_PI[1], fma(n, -HALF_PI[0], x))))
}

/// Like [`reduce`], and by how much the angle that is left is too large.
#[inline(always)]
fn reduce_long(x: f32) -> (u32, f32, f32) {
    if x.abs() >= HUGE {
        let (quarters, rest) = reduce_huge(x);
        return (quarters, fma(x, 0.0, rest as f32), (f64::from(rest as f32) - rest) as f32);
    }
    // The second step rounds its product first, which makes `rest - first` exact however much cancels.
    let rounded = fma(x, FRAC_2_PI, ROUNDER);
    let n = rounded - ROUNDER;
    let first = fma(n, -HALF_PI[0], x);
    let rest = first - n * HALF_PI[1];
    (rounded.to_bits(), rest, fma(n, HALF_PI[2], fma(n, HALF_PI[1], rest - first)))
}

/// Payne and Hanek's method: multiplies by only the 96 bits of 2/π that matter at this exponent, so it needs no array
/// of partial products and no stack.
#[inline(always)]
fn reduce_huge(x: f32) -> (u32, f64) {
    const RADIANS_PER_UNIT: f64 = core::f64::consts::FRAC_PI_2 / (1_u128 << 64) as f64;

    let mantissa = u64::from(x.to_bits() & 0x7f_ffff | 0x80_0000);
    // The bits before this one contribute whole turns. `min` changes nothing, but spares the bounds checks.
    let first_bit = (x.to_bits() >> 23 & 0xff).wrapping_sub(120);
    let (word, shift) = ((first_bit / 32).min(4) as usize, first_bit % 32);
    let window = |i: usize| {
        let pair = u64::from(TWO_OVER_PI[word + i]) << 32 | u64::from(TWO_OVER_PI[word + i + 1]);
        pair << shift >> 32
    };
    // |x| in units of 2^-64 turns. No `f32` is so near a multiple of π/2 that fewer than 30 bits are left.
    let turns = ((mantissa * window(0)) << 32).wrapping_add(mantissa * window(1) + ((mantissa * window(2)) >> 32));
    let turns = if x.is_sign_negative() { turns.wrapping_neg() } else { turns };

    let quarters = (turns.wrapping_add(1 << 61) >> 62) as u32;
    (quarters, (turns << 2) as i64 as f64 * RADIANS_PER_UNIT)
}
