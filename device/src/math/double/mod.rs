//! The `f64` functions that are written for the GPU.
//!
//! Each has one straight path for ordinary arguments, and a branch to whatever the others need.
//!
//! A machine instruction can hold an `f64` constant whose low word is zero. From sm_90, any other constant costs two
//! more instructions. So the highest coefficients of a polynomial, as many as its error allows, were rounded to 21 bits
//! before the rest were fitted.

mod angle;
pub mod arctangent;
pub mod exponential;
pub mod logarithm;
pub mod power;
pub mod sigmoid;
pub mod trigonometric;
mod words;

use super::hardware::{fma_f64 as fma, rcp_f64};

/// Adding this rounds a value below 2^51 to an integer, and leaves that in the low bits of the sum.
const ROUNDER: f64 = 1.5 * power_of_two(52);

/// ln 2 to 21 bits, so that its product with an exponent is exact.
const LN_2_HIGH: f64 = 0.693_147_182_464_599_6;
/// ln 2 - `LN_2_HIGH`.
const LN_2_LOW: f64 = -1.904_654_299_957_768e-9;

/// 2^n, for n from -1022 to 1023.
#[inline(always)]
const fn power_of_two(n: i32) -> f64 {
    words::join((n.wrapping_add(1023) as u32) << 20, 0)
}

/// 1 / x to about an ulp, where both are normal.
///
/// The step cubes the error of the hardware's estimate. That has about 20 bits, and the callers' bounds need 17.
#[inline(always)]
fn reciprocal(x: f64) -> f64 {
    let estimate = rcp_f64(x);
    let error = fma(-x, estimate, 1.0);
    fma(fma(error, error, error), estimate, estimate)
}

/// Marks a path as rare, so that the compiler branches to it and does not compute it for every argument.
#[cold]
#[inline(always)]
fn rare() {}
