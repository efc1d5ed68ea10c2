//! `tanh` and `erf` for `f32`: an odd polynomial below 1, and the distance from 1 by an exponential above.
//!
//! Both sides are computed and one is selected, which is shorter than a branch and cannot diverge.

use core::f32::consts::LOG2_E;

use super::hardware::{ex2, fma, rcp};
use super::polynomial;

#[inline]
pub fn tanh(x: f32) -> f32 {
    let (a, s) = (x.abs(), x * x);
    // tanh a = a + a³ p(a²) for a up to 1, with a relative error of 2^-27.7.
    let p = polynomial!(s;
        -0.333_332_96, 0.133_323_46, -0.053_879_846, 0.021_486_675, -0.007_946_009, 0.002_301_219_6, -0.000_358_392_78
    );
    let (near, far) = (fma(s * p, a, a), tanh_by_exponential(a));
    if a < 1.0 { near } else { far }.copysign(x)
}

/// 1 - 2 / (e^2a + 1), which loses relative accuracy as `a` nears zero.
#[inline(always)]
pub fn tanh_by_exponential(a: f32) -> f32 {
    fma(rcp(ex2(a * (2.0 * LOG2_E)) + 1.0), -2.0, 1.0)
}

#[inline]
pub fn erf(x: f32) -> f32 {
    let (a, s) = (x.abs(), x * x);
    // erf x = x + x p(x²) for |x| up to 1, with a relative error of 2^-29.4.
    let p = polynomial!(s;
        0.128_379_17, -0.376_126_26, 0.112_835_79, -0.026_853_347, 0.005_187_162, -0.000_799_785_3, 7.806_904e-5
    );
    // erf a = 1 - 2^q(a - 1) for a from 1 to 4, with an absolute error of 2^-25.9. From 4 on, it rounds to 1.
    let d = a.min(4.0) - 1.0;
    let q = polynomial!(d; -2.668_416_7, -3.807_215, -1.216_503_1, -0.059_225_075, 0.013_055_772, -0.001_670_112_7);
    let (near, far) = (fma(p, x, x), (1.0 - ex2(q)).copysign(x));
    if a >= 1.0 { far } else { near }
}
