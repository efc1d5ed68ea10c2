//! `exp` and `exp2`: a polynomial for the fraction of the power, whose integer part is added to the exponent.

use core::f64::consts::LN_2;

use super::{LN_2_HIGH, LN_2_LOW, ROUNDER, fma, power_of_two, rare, words};
use crate::math::polynomial;

/// log2 e to 21 bits, which is enough to choose the power of two.
pub const LOG2_E_HIGH: f64 = 1.442_694_664_001_464_8;

/// e^x is normal up to this magnitude of x.
const LIMIT: f64 = 708.0;

#[inline]
pub fn exp(x: f64) -> f64 {
    let rounded = fma(x, LOG2_E_HIGH, ROUNDER);
    let n = rounded - ROUNDER;
    let r = fma(n, -LN_2_LOW, fma(n, -LN_2_HIGH, x));
    scale(fma(fma(exp_tail(r), r, 1.0), r, 1.0), rounded, x, LIMIT)
}

/// e^(high + low), for a `low` below 2^-16. It rounds less often than `exp`, which leaves room for the sum's own error.
#[inline(always)]
pub fn exp_of_sum(high: f64, low: f64) -> f64 {
    let rounded = fma(high, LOG2_E_HIGH, ROUNDER);
    let n = rounded - ROUNDER;
    let (r_high, r_low) = (fma(n, -LN_2_HIGH, high), fma(n, -LN_2_LOW, low));
    let (r, linear) = (r_high + r_low, 1.0 + r_high);
    let lost = (1.0 - linear) + r_high + r_low;
    scale(linear + fma(r * r, exp_tail(r), lost), rounded, high, LIMIT)
}

/// p(r), where e^r = 1 + r + r² p(r) for |r| up to 0.3475, with a relative error of 2^-57.6.
#[inline(always)]
fn exp_tail(r: f64) -> f64 {
    polynomial!(r;
        0.500_000_000_000_000_7, 0.166_666_666_666_664_13, 0.041_666_666_666_557_79, 0.008_333_333_333_501_966,
        0.001_388_888_893_751_122_2, 0.000_198_412_694_795_066_1, 2.480_149_851_180_613e-5, 2.755_761_670_414_358_4e-6,
        2.762_858_457_572_292_5e-7, 2.498_924_800_420_354_6e-8
    )
}

#[inline]
pub fn exp2(x: f64) -> f64 {
    let rounded = x + ROUNDER;
    let f = x - (rounded - ROUNDER);
    scale(fma(exp2_slope(f), f, 1.0), rounded, x, 1021.0)
}

/// p(f), where 2^f = 1 + f p(f) for |f| up to ½, with a relative error of 2^-57.4.
#[inline(always)]
pub fn exp2_slope(f: f64) -> f64 {
    polynomial!(f;
        LN_2, 0.240_226_506_959_101_2, 0.055_504_108_664_821_28, 0.009_618_129_107_596_725,
        0.001_333_355_814_667_794_2, 0.000_154_035_304_554_429_1, 1.525_273_351_418_001_8e-5,
        1.321_543_560_936_175_3e-6, 1.017_820_068_227_592_9e-7, 7.073_786_889_577_605e-9, 4.434_592_693_058_903e-10
    )
}

/// `fraction` · 2^(`rounded` - `ROUNDER`), as a power of the argument `x`, which is normal while |x| is below `limit`.
#[inline(always)]
fn scale(fraction: f64, rounded: f64, x: f64, limit: f64) -> f64 {
    let n = words::low(rounded) as i32;
    let scaled = |n: i32| f64::from_bits(fraction.to_bits().wrapping_add((n as u64) << 52));
    if x.abs() < limit {
        return scaled(n);
    }
    rare();
    if x.abs() < 1.5 * limit {
        // The multiplication rounds to a subnormal, or overflows.
        scaled(n >> 1) * power_of_two(n.wrapping_sub(n >> 1))
    } else if x < 0.0 {
        0.0
    } else {
        x + f64::INFINITY
    }
}
