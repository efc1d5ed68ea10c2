//! The error bounds that docs/math.md promises.

use std::f64::consts::PI;

use execution_kernels::math::Function::{self, *};
use execution_kernels::math::Measure;

use super::reference;

/// A promise about an `f32` function.
#[derive(Clone, Copy, Debug)]
pub struct Bound {
    /// What is measured, and where.
    pub measure: Measure,
    /// The greatest error allowed, in the measure's unit.
    pub limit: f64,
}

/// Whether it must equal the method of `std` bit for bit.
pub fn is_exact(function: Function) -> bool {
    reference::exact_double(function, [0.0; 3]).is_some()
}

/// The bounds in `f32`.
pub fn single(function: Function) -> Vec<Bound> {
    const ANY: [f64; 2] = [0.0, f64::INFINITY];
    const NORMAL: [f64; 2] = [f32::MIN_POSITIVE as f64, f64::INFINITY];
    let two_to = |n| 2.0_f64.powi(n);
    let ulps = |limit, x, y| Bound { measure: Measure { magnitudes: [x, y], unit: 0.0 }, limit };
    let absolute =
        |exponent, x| Bound { measure: Measure { magnitudes: [x, ANY], unit: two_to(exponent) }, limit: 1.0 };
    let everywhere = |limit| vec![ulps(limit, ANY, ANY)];
    match function {
        _ if is_exact(function) => everywhere(0.0),
        Exp | Exp2 => everywhere(2.2),
        Ln | Log2 | Sin | Cos | PairedSin | PairedCos | Tanh | Erf | Rsqrt => everywhere(2.0),
        Powf | Log => everywhere(4.0),
        Cbrt | Tan | Asin | Acos | Atan | ExpM1 | Log10 | Ln1p => everywhere(1.0),
        Hypot | Atan2 | Cosh | Asinh | Atanh => everywhere(2.0),
        Sinh | Acosh => everywhere(3.0),

        FastExp2 => vec![ulps(3.0, [0.0, 126.0], ANY)],
        FastExp => vec![ulps(4.0, [0.0, 1.0], ANY), ulps(70.0, [1.0, 87.0], ANY)],
        FastLog2 | FastLn => {
            vec![ulps(4.0, [NORMAL[0], 0.5], ANY), absolute(-21, [0.5, 2.0]), ulps(4.0, [2.0, ANY[1]], ANY)]
        }
        FastSin | FastCos => vec![absolute(-20, [0.0, PI]), absolute(-14, [PI, 100.0 * PI])],
        FastTanh => everywhere(8192.0),
        FastRsqrt | FastSqrt => vec![ulps(2.0, NORMAL, ANY)],
        FastRecip => vec![ulps(1.0, [two_to(-126), two_to(126)], ANY)],
        FastDiv => vec![ulps(2.5, ANY, [two_to(-126), two_to(126)])],
        FastPowf => vec![ulps(64.0, [1.0 / 16.0, 16.0], [0.0, 4.0])],
        _ => unreachable!("{function:?} is exact"),
    }
}

/// How many `f64` values a result may lie from the reference.
pub fn double(function: Function) -> f64 {
    match function {
        _ if is_exact(function) => 0.0,
        Sinh | Tanh | Asinh | Acosh | Atanh => 2.0,
        Log => 4.0,
        _ => 1.0,
    }
}
