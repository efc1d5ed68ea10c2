//! `atan2`, with one division for both the slope and its reduction.

use core::f64::consts::FRAC_PI_4;

use super::angle::HALF_PI;
use super::{fma, power_of_two, rare, reciprocal};
use crate::math::polynomial;

#[inline]
pub fn atan2(y: f64, x: f64) -> f64 {
    let is_steep = y.abs() > x.abs();
    let (small, large) = if is_steep { (x, y) } else { (y, x) };
    let (small, large) = into_range(small.abs(), large.abs());

    // Above ½, atan q = π/4 + atan((q - 1) / (q + 1)). The difference is exact, and the sum's error is kept.
    let eighths = if small + small > large { 1.0 } else { 0.0 };
    let (numerator, denominator) = (fma(-eighths, large, small), fma(eighths, small, large));
    let denominator_low = fma(eighths, small, large - denominator);
    let inverse = reciprocal(denominator);
    let t = numerator * inverse;
    let t_low = fma(-t, denominator_low, fma(-t, denominator, numerator)) * inverse;

    let s = t * t;
    // atan t = t + t³ p(t²) for |t| up to ½, with a relative error of 2^-57.7.
    let p = polynomial!(s;
        -0.333_333_333_333_329_9, 0.199_999_999_999_034_8, -0.142_857_142_763_797_35, 0.111_111_106_586_801_2,
        -0.090_908_962_143_814_78, 0.076_920_734_053_792_28, -0.066_638_053_646_416_23, 0.058_582_633_733_749_39,
        -0.051_218_479_871_749_88, 0.041_860_610_246_658_325, -0.027_427_807_450_294_495, 0.010_111_823_678_016_663
    );
    // The derivative 1 / (1 + t²) is needed to only a few bits.
    let tail = fma(t * s, p, t_low * fma(s, -0.8125, 1.0));

    // The result is eighths · π/4 ± (t + tail), by the octant.
    let sign = if is_steep == x.is_sign_negative() { 1.0 } else { -1.0 };
    let axis = if x.is_sign_negative() { 4.0 } else { 0.0 };
    let (eighths, t) = (fma(sign, eighths, if is_steep { 2.0 } else { axis }), sign * t);
    let high = fma(eighths, FRAC_PI_4, t);
    let lost = fma(eighths, FRAC_PI_4, -high) + t;
    (high + fma(sign, tail, fma(eighths, 0.5 * HALF_PI[1], lost))).copysign(y)
}

/// Two magnitudes with the same quotient, for which neither the reciprocal nor the remainder underflows.
#[inline(always)]
fn into_range(small: f64, large: f64) -> (f64, f64) {
    if (small >= power_of_two(-900)) & (large <= power_of_two(900)) {
        return (small, large);
    }
    rare();
    if small == large {
        // For 0 / 0 the angle is along the axis, and for ∞ / ∞ along the diagonal.
        (if small == 0.0 { 0.0 } else { 1.0 }, 1.0)
    } else if large == f64::INFINITY {
        (small * 0.0, 1.0)
    } else {
        let scale = if large > power_of_two(900) { power_of_two(-120) } else { power_of_two(120) };
        (small * scale, large * scale)
    }
}
