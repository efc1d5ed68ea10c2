//! `sin` and `cos`.
//!
//! Which of two polynomials applies differs between the threads of a warp. Loading the coefficients from a table is
//! shorter than computing both, and cannot diverge.

use super::angle::Angle;
use super::{fma, words};
use crate::math::polynomial;

/// Aligned, so that one load brings two.
#[repr(align(16))]
struct Coefficients([f64; 8]);

/// sin r = r + r p(r²), with a relative error of 2^-61.7. Adding the zero keeps the sign of r = -0.
#[rustfmt::skip]
const SINE: Coefficients = Coefficients([
    0.0, -0.166_666_666_666_666_66, 0.008_333_333_333_333_224, -0.000_198_412_698_412_138_07,
    2.755_731_920_303_850_5e-6, -2.505_210_261_460_888_4e-8, 1.605_808_819_249_432_4e-10, -7.565_536_738_751_71e-13
]);

/// cos r = p(r²), with a relative error of 2^-63.7.
#[rustfmt::skip]
const COSINE: Coefficients = Coefficients([
    1.0, -0.5, 0.041_666_666_666_666_59, -0.001_388_888_888_887_252_4, 2.480_158_728_859_924_4e-5,
    -2.755_731_411_477_403e-7, 2.087_569_228_592_656e-9, -1.135_808_114_227_643_3e-11
]);

static BY_PARITY: [Coefficients; 2] = [SINE, COSINE];

#[inline]
pub fn sin(x: f64) -> f64 {
    sine(Angle::of(x))
}

#[inline]
pub fn cos(x: f64) -> f64 {
    let angle = Angle::of(x);
    sine(Angle { quarters: angle.quarters.wrapping_add(1), ..angle })
}

#[inline]
pub fn sin_cos(x: f64) -> (f64, f64) {
    let angle = Angle::of(x);
    let (sin, cos) = (finish_sine(angle, evaluate(&SINE, angle)), evaluate(&COSINE, angle));
    let (sin, cos) = if angle.quarters & 1 == 0 { (sin, cos) } else { (cos, sin) };
    (words::flip_sign(sin, angle.quarters << 30), words::flip_sign(cos, angle.quarters.wrapping_add(1) << 30))
}

#[inline(always)]
fn sine(angle: Angle) -> f64 {
    let parity = angle.quarters & 1;
    let p = evaluate(&BY_PARITY[parity as usize], angle);
    words::flip_sign(if parity == 0 { finish_sine(angle, p) } else { p }, angle.quarters << 30)
}

/// p(r²), where r is `rest` - `excess`.
#[inline(always)]
fn evaluate(&Coefficients(c): &Coefficients, Angle { rest, excess, .. }: Angle) -> f64 {
    let s = fma(rest, rest, -2.0 * rest * excess);
    polynomial!(s; c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7])
}

/// r + r p.
#[inline(always)]
fn finish_sine(Angle { rest, excess, .. }: Angle, p: f64) -> f64 {
    rest + fma(rest, p, -excess)
}
