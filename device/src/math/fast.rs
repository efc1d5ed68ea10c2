//! The hardware's approximations for `f32`: one to three instructions each, for a looser error bound.
//!
//! They treat subnormal arguments and results as zero, whatever `.ftz()` says, and may differ between generations of
//! GPUs. On the host they follow the same formulas with accurate parts, so they come close to a GPU's results without
//! equalling them.

use core::f32::consts::{LN_2, LOG2_E};

use super::{hardware, sigmoid};

/// 2^x, by `ex2.approx`.
#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    hardware::ex2(x)
}

/// e^x, as `exp2(x * LOG2_E)`. The error grows with |x|.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    exp2(x * LOG2_E)
}

/// The logarithm to base 2, by `lg2.approx`. Near 1 only the absolute error is small.
#[inline(always)]
pub fn log2(x: f32) -> f32 {
    hardware::lg2(x)
}

/// The natural logarithm, as `log2(x) * LN_2`. Near 1 only the absolute error is small.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    log2(x) * LN_2
}

/// The sine, by `sin.approx`. The error is absolute, and grows with |x| beyond π.
#[inline(always)]
pub fn sin(x: f32) -> f32 {
    hardware::sin(x)
}

/// The cosine, by `cos.approx`. The error is absolute, and grows with |x| beyond π.
#[inline(always)]
pub fn cos(x: f32) -> f32 {
    hardware::cos(x)
}

/// The hyperbolic tangent to about 11 bits, by `tanh.approx`, which keeps subnormals. Before sm_75 it comes from
/// [`exp2`] and [`recip`], within the same bound.
#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    match hardware::tanh(x) {
        Some(result) => result,
        // Here tanh x is x to 13 bits.
        None if x.abs() < 1.0 / 64.0 => x,
        None => sigmoid::tanh_by_exponential(x.abs()).copysign(x),
    }
}

/// 1 / √x, by `rsqrt.approx`.
#[inline(always)]
pub fn rsqrt(x: f32) -> f32 {
    hardware::rsqrt(x)
}

/// √x, by `sqrt.approx`.
#[inline(always)]
pub fn sqrt(x: f32) -> f32 {
    hardware::sqrt_approx(x)
}

/// 1 / x, by `rcp.approx`.
#[inline(always)]
pub fn recip(x: f32) -> f32 {
    hardware::rcp(x)
}

/// x / y, as `x * recip(y)`. A divisor beyond 2^126 counts as infinite. The product keeps subnormals.
#[inline(always)]
pub fn div(x: f32, y: f32) -> f32 {
    x * recip(y)
}

/// x^y, as `exp2(y * log2(x))`. The error grows with |y| and with the result's exponent. A negative `x` or any NaN
/// gives NaN, and so do 0^0, ∞^0 and 1^∞.
#[inline(always)]
pub fn powf(x: f32, y: f32) -> f32 {
    exp2(y * log2(x))
}
