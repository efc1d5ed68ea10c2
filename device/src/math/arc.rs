//! `asin`, `acos`, `atan` and `atan2` for `f32`.
//!
//! Each reduces its argument to a small `t` and adds an odd polynomial to a multiple of π/2. Where `t` comes from one of
//! the hardware's approximations, its remainder supplies what that misses.

use core::f32::consts::FRAC_PI_2;

use super::hardware::{fma, rcp, rsqrt};
use super::{polynomial, power_of_two};

/// π/2 - `FRAC_PI_2`.
const HALF_PI_LOW: f32 = -4.371_139e-8;

/// Above ½, asin a = π/2 - 2 asin(c/2), where c is the [`Chord`].
#[inline]
pub fn asin(x: f32) -> f32 {
    let (a, chord) = (x.abs(), Chord::of(x));
    // `t` is whatever the rounded sum has taken of -c, so the sum itself has no error.
    let high = fma(-chord.square, chord.inverse, FRAC_PI_2);
    let t = high - FRAC_PI_2;
    let low = fma(fma(-t, t, chord.square) * chord.inverse, -0.5, HALF_PI_LOW);
    let (high, low, t, s) = if a > 0.5 { (high, low, t, 0.25 * chord.square) } else { (a, 0.0, a, a * a) };
    (high + fma(t * s, asin_tail(s), low)).copysign(x)
}

/// π/2 - asin x up to ½. Beyond, 2 asin(c/2) or π minus that, where c is the [`Chord`].
#[inline]
pub fn acos(x: f32) -> f32 {
    let chord = Chord::of(x);
    let inverse = chord.inverse.copysign(x);
    let t = chord.square * inverse;
    let far = (if x < 0.0 { 2.0 } else { 0.0 }, t, fma(-t, t, chord.square) * inverse, 0.25 * chord.square);
    let (quarters, t, twice_t_low, s) = if x.abs() > 0.5 { far } else { (1.0, -x, 0.0, x * x) };
    let high = fma(quarters, FRAC_PI_2, t);
    let lost = fma(quarters, FRAC_PI_2, -high) + t;
    high + fma(t * s, asin_tail(s), fma(twice_t_low, 0.5, fma(quarters, HALF_PI_LOW, lost)))
}

/// c = √(2 - 2|x|), the chord of the angle whose cosine is |x|.
struct Chord {
    /// Exact for |x| from ½.
    square: f32,
    /// About 1 / c. It is finite for |x| = 1, and NaN beyond.
    inverse: f32,
}

impl Chord {
    #[inline(always)]
    fn of(x: f32) -> Self {
        let square = fma(x.abs(), -2.0, 2.0);
        Self { square, inverse: rsqrt(square + power_of_two(-100)) }
    }
}

/// p(t²), where asin t = t + t³ p(t²) for |t| up to ½, with a relative error of 2^-27.6.
#[inline(always)]
fn asin_tail(s: f32) -> f32 {
    polynomial!(s; 0.166_667_52, 0.074_953_094, 0.045_469_15, 0.024_184_78, 0.042_158_3)
}

/// Above 1, atan a = π/2 - atan(1/a).
#[inline]
pub fn atan(x: f32) -> f32 {
    // From 2^30 on, it rounds to π/2.
    let (a, bounded) = (x.abs(), x.abs().min(power_of_two(30)));
    let inverse = rcp(bounded);
    // `t` is whatever the rounded sum has taken of -1/a, so the sum itself has no error.
    let high = FRAC_PI_2 - inverse;
    let (high, t) = if a > 1.0 { (high, high - FRAC_PI_2) } else { (a, a) };
    let s = t * t;
    // The remainder is divided by a and by 1 + t², for which a few bits are enough.
    let low = if a > 1.0 { fma(fma(bounded, t, 1.0), fma(s, 0.5, -inverse), HALF_PI_LOW) } else { 0.0 };
    // The tail reaches a quarter of the result, so the cube keeps its rounding error.
    let (cube, p) = (t * s, atan_tail(s));
    (high + fma(cube, p, fma(fma(t, s, -cube), p, low))).copysign(x)
}

#[inline]
pub fn atan2(y: f32, x: f32) -> f32 {
    /// Their product is π/2 to 43 bits, all of which a multiply-add uses. They are the best pair of a search.
    const FACTORS: [f32; 2] = [1.110_095, 1.415_010_7];

    let is_steep = y.abs() > x.abs();
    let (small, large) = if is_steep { (x.abs(), y.abs()) } else { (y.abs(), x.abs()) };
    // For 0 / 0 the angle is along the axis, and for ∞ / ∞ along the diagonal.
    let t = if small == large { f32::from(small != 0.0) } else { small / large };
    let s = t * t;
    let angle = fma(t * s, atan_tail(s), t);

    let signed = if is_steep == x.is_sign_negative() { angle } else { -angle };
    let axis = if x.is_sign_negative() { 2.0 * FACTORS[0] } else { 0.0 };
    fma(if is_steep { FACTORS[0] } else { axis }, FACTORS[1], signed).copysign(y)
}

/// p(t²), where atan t = t + t³ p(t²) for |t| up to 1, with a relative error of 2^-27.4.
///
/// The last digits were then searched for the least error after rounding, with atan 1 = `FRAC_PI_4`.
#[inline(always)]
fn atan_tail(s: f32) -> f32 {
    polynomial!(s;
        -0.333_333, 0.199_985_3, -0.142_640_17, 0.109_508_97, -0.083_993_91, 0.057_883_292, -0.031_099_148,
        0.010_869_897, -0.001_783_069_2
    )
}
