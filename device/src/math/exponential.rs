//! `exp` and `exp2` for `f32`, on the hardware's `ex2`, and `exp_m1`, for which that is too coarse.

use core::f32::consts::{LN_2, LOG2_E};
use core::hint::select_unpredictable;

use super::hardware::{ex2, fma, keeps_subnormals, maximum};
use super::{ROUNDER, polynomial, power_of_two};

/// ln 2 - `LN_2`.
const LN_2_LOW: f32 = -1.904_654_2e-9;

/// An H100's `ex2` is more often too low than too high. Raising each result by this share gives `exp` its least error there, 2.17 ulp.
const BIAS: f32 = 0.2 * power_of_two(-23);

#[inline]
pub fn exp(x: f32) -> f32 {
    /// Adding this rounds to a multiple of 2^-12.
    const TO_GRID: f32 = 1.5 * power_of_two(11);

    // At -∞, `rest` would be infinite and the power zero. Unlike `max`, this lets a NaN through.
    let x = if crate::sys::since(80) {
        maximum(x, -110.0)
    } else if x < -110.0 {
        -110.0
    } else {
        x
    };
    // e^x = 2^t e^rest. `ex2` reads all of so short a `t`, and `rest` is so small that e^rest is 1 + rest. With `t`
    // below 128 the power is finite, and the last step decides whether the result overflows.
    let t = (fma(x, LOG2_E, TO_GRID) - TO_GRID).min(128.0 - power_of_two(-12));
    let rest = fma(t, -LN_2_LOW, fma(t, -LN_2, x)) + BIAS;
    with_subnormals(t, |power| fma(power, rest, power))
}

#[inline]
pub fn exp2(x: f32) -> f32 {
    with_subnormals(x, |power| power)
}

/// `linear(2^t)`. A power that `ex2` would flush is computed 2^24 times larger, and rounded to a subnormal last.
#[inline(always)]
fn with_subnormals(t: f32, linear: impl FnOnce(f32) -> f32) -> f32 {
    let is_tiny = keeps_subnormals() & (t < -126.0);
    let result = linear(ex2(select_unpredictable(is_tiny, t + 24.0, t)));
    select_unpredictable(is_tiny, result * power_of_two(-24), result)
}

/// e^x - 1 = 2^n (e^r - 2^-n), where x = n ln 2 + r.
#[inline]
pub fn exp_m1(x: f32) -> f32 {
    /// The greatest argument with a finite result.
    const GREATEST: f32 = 88.722_83;

    // From there down, it rounds to -1.
    let bounded = x.max(-17.5);
    let rounded = fma(bounded, LOG2_E, ROUNDER);
    let n = rounded - ROUNDER;
    let r = fma(n, -LN_2, bounded);
    // e^r - 1 = r + r² p(r) for |r| up to 0.3466, with a relative error of 2^-31.1.
    let p = polynomial!(r; 0.5, 0.166_666_66, 0.041_666_493, 0.008_333_547, 0.001_393_233_2, 0.000_197_604);

    let exponent = (rounded.to_bits() << 23) as i32;
    let unit = f32::from_bits(1.0_f32.to_bits().wrapping_sub(exponent.min(64 << 23) as u32));
    let constant = 1.0 - unit;
    let high = constant + r;
    // Beyond 2^24, `constant` has lost the unit.
    let lost = (constant - high) + r;
    let lost = if n > 24.0 { lost - unit } else { lost };
    // What `LN_2` leaves in `r` counts e^r times.
    let low = fma(n * -LN_2_LOW, polynomial!(r; 1.0, 1.0, 0.5), lost);
    let result = f32::from_bits((high + fma(r * r, p, low)).to_bits().wrapping_add(exponent as u32));
    select_unpredictable(x <= GREATEST, result.copysign(x), x + f32::INFINITY)
}
