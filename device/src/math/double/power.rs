//! `powf`, as e^(y ln |x|) with the logarithm and the product in two floats each.

use super::exponential::exp_of_sum;
use super::logarithm::long_ln;
use super::{fma, rare};
use crate::math::hardware::trunc_f64 as trunc;

#[inline]
pub fn powf(x: f64, y: f64) -> f64 {
    let (high, low) = long_ln(x.abs());
    let product = y * high;
    let magnitude = exp_of_sum(product, fma(y, low, fma(y, high, -product)));
    if x.is_sign_positive() & !product.is_nan() {
        return magnitude;
    }
    rare();
    // 0 · ∞ and 0 · NaN, in either order.
    let is_one = (y == 0.0) | (x == 1.0) | ((x == -1.0) & (y.abs() == f64::INFINITY));
    let is_odd = fma(trunc(0.5 * y), -2.0, y).abs() == 1.0;
    let is_complex = (x < 0.0) & (x != f64::NEG_INFINITY) & (trunc(y) != y);
    let signed = if is_odd { magnitude.copysign(x) } else { magnitude };
    let real = if is_complex { f64::NAN } else { signed };
    if is_one { 1.0 } else { real }
}
