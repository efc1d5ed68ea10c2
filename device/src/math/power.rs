//! `powf` and `rsqrt`.

use core::f32::consts::{LN_2, LOG2_E};

use super::hardware::{self, ex2, fma, keeps_subnormals, rcp, trunc};
use super::logarithm::Split;
use super::{ROUNDER, polynomial, power_of_two};

/// log2 e - `LOG2_E`.
const LOG2_E_LOW: f32 = 1.925_963e-8;

#[inline]
pub fn rsqrt(x: f32) -> f32 {
    if keeps_subnormals() { hardware::rsqrt_with_subnormals(x) } else { hardware::rsqrt(x) }
}

#[inline]
pub fn powf(x: f32, y: f32) -> f32 {
    let split = Split::of(x.abs());
    let (high, low) = long_log2(&split);
    let rough = y * split.or_special(high);
    let in_range = exp2_of_product(y, high, low);
    // Out of range, which includes every special argument, the hardware gives the 0, ∞ or NaN.
    let magnitude = if rough.abs() < 200.0 { in_range } else { ex2(rough) };

    let is_odd = fma(trunc(0.5 * y), -2.0, y).abs() == 1.0;
    let signed = if is_odd { magnitude.copysign(x) } else { magnitude };
    let is_complex = (x < 0.0) & (x != f32::NEG_INFINITY) & (trunc(y) != y);
    let real = if is_complex { f32::NAN } else { signed };
    let is_one = (y == 0.0) | (x == 1.0) | ((x == -1.0) & (y.abs() == f32::INFINITY));
    if is_one { 1.0 } else { real }
}

/// The logarithm as a sum of two floats, good to about 30 bits: a power multiplies its error by up to 150.
#[inline(always)]
fn long_log2(split: &Split) -> (f32, f32) {
    const SLOPE: f32 = 2.0 * LOG2_E;

    // log2 m = 2 log2 e · atanh q, where q = (m - 1) / (m + 1). What the quotient misses comes from its remainder.
    let (f, inverse) = (split.mantissa - 1.0, rcp(split.mantissa + 1.0));
    let q = f * inverse;
    let q_low = fma(-q, f, fma(-2.0, q, f)) * inverse;
    let s = q * q;
    // 2 log2 e · atanh q = q (SLOPE + tail(q²)) for |q| up to 0.1716, with a relative error of 2^-36.4.
    let tail = polynomial!(s; 2.0 * LOG2_E_LOW, 0.961_796_7, 0.577_078_8, 0.411_927_28, 0.336_489_7);

    // Each sum's rounding error is recovered by a second multiply-add.
    let first = fma(q, SLOPE, split.exponent);
    let high = fma(q, tail, first);
    let lost = fma(q, SLOPE, split.exponent - first) + fma(q, tail, first - high);
    (high, fma(q_low, fma(s, SLOPE, SLOPE), lost))
}

/// 2^(y (high + low)), for an exponent within ±200.
///
/// `ex2` would be shorter, but with a polynomial small powers of small integers come out exact.
#[inline(always)]
fn exp2_of_product(y: f32, high: f32, low: f32) -> f32 {
    let rounded = fma(y, high, ROUNDER);
    let f = fma(y, low, fma(y, high, ROUNDER - rounded));
    // 2^f for f from -½ to ½, with a relative error of 2^-28.3.
    let power = polynomial!(f; 1.0, LN_2, 0.240_226_48, 0.055_503_6, 0.009_618_506, 0.001_339_080_6, 0.000_153_264_69);
    // In two steps, since 2^n itself may be out of range.
    let n = rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
    power * power_of_two(n >> 1) * power_of_two(n.wrapping_sub(n >> 1))
}

#[inline]
pub fn rsqrt_f64(x: f64) -> f64 {
    1.0 / hardware::sqrt_f64(x)
}
