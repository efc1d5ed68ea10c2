//! `cbrt` and `hypot` for `f32`: the hardware's estimate, and a step of Newton's method that squares its error.

use super::hardware::{ex2, fma, lg2, rsqrt};
use super::power_of_two;

#[inline]
pub fn cbrt(x: f32) -> f32 {
    // The remainder of a tiny argument would underflow.
    let is_tiny = x.abs() < power_of_two(-64);
    let scaled = if is_tiny { x * power_of_two(72) } else { x };
    let inverse_square = ex2(lg2(scaled.abs()) * (-2.0 / 3.0));
    let estimate = scaled * inverse_square;
    let root = fma(fma(-estimate * estimate, estimate, scaled), inverse_square * (1.0 / 3.0), estimate);
    let root = if is_tiny { root * power_of_two(-24) } else { root };
    // Zeros and infinities are their own doubles, and their own roots.
    if x + x == x { x + x } else { root }
}

#[inline]
pub fn hypot(x: f32, y: f32) -> f32 {
    const INFINITY: u32 = f32::INFINITY.to_bits();

    // As integers, the magnitudes keep their order, with NaN last.
    let (x, y) = (x.abs().to_bits(), y.abs().to_bits());
    let (small, large) = (x.min(y), x.max(y));
    // Without the exponent's last two bits, both the scale and its reciprocal are normal.
    let exponent = large & 0x7e00_0000;
    let (down, up) = (f32::from_bits(0x7e80_0000 - exponent), f32::from_bits(exponent + 0x0080_0000));
    let (a, b) = (f32::from_bits(large) * down, f32::from_bits(small) * down);

    let square = fma(a, a, b * b);
    let inverse = rsqrt(square.max(power_of_two(-100)));
    let estimate = square * inverse;
    let root = fma(fma(-estimate, estimate, square), 0.5 * inverse, estimate);
    if (small == INFINITY) | (large == INFINITY) { f32::INFINITY } else { root * up }
}
