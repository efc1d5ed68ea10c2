//! `tanh` and `erf`.

use core::f64::consts::LN_2;

use super::exponential::{LOG2_E_HIGH, exp2_slope};
use super::{ROUNDER, fma, power_of_two, reciprocal, words};
use crate::math::polynomial;

/// tanh a = g / (g + 2), where g = e^2a - 1.
#[inline]
pub fn tanh(x: f64) -> f64 {
    /// ln 2 - `LN_2`.
    const LN_2_ERROR: f64 = 2.319_046_813_846_299_6e-17;

    // From 20 on, it rounds to 1. Unlike `min`, this lets a NaN through.
    let twice = if x.abs() > 20.0 { 40.0 } else { 2.0 * x.abs() };
    let rounded = fma(twice, LOG2_E_HIGH, ROUNDER);
    let n = rounded - ROUNDER;
    let r = fma(n, -LN_2, twice);
    // e^r - 1 = r + r² p(r) for |r| up to 0.3466, with a relative error of 2^-55.4.
    let p = polynomial!(r;
        0.500_000_000_000_000_7, 0.166_666_666_666_667, 0.041_666_666_666_559_396, 0.008_333_333_333_290_279,
        0.001_388_888_893_720_089, 0.000_198_412_699_955_860_41, 2.480_149_851_180_613e-5, 2.755_710_738_711_059e-6,
        2.762_872_099_992_819e-7, 2.516_487_995_762_872_7e-8
    );
    let power = power_of_two(words::low(rounded) as i32);
    let g = fma(power, fma(r * r, p, n * -LN_2_ERROR), fma(power, r, power - 1.0));

    let inverse = reciprocal(g + 2.0);
    let quotient = g * inverse;
    fma(fma(-quotient, g, fma(-2.0, quotient, g)), inverse, quotient).copysign(x)
}

/// An odd polynomial below ¾, and the distance from 1 by an exponential above. Both are long enough to deserve a branch.
#[inline]
pub fn erf(x: f64) -> f64 {
    if x.abs() >= 0.75 { far_erf(x.abs()).copysign(x) } else { near_erf(x) }
}

#[inline(always)]
fn near_erf(x: f64) -> f64 {
    let s = x * x;
    // erf x = x + x p(x²) for |x| up to ¾, with a relative error of 2^-56.3.
    let p = polynomial!(s;
        0.128_379_167_095_512_6, -0.376_126_389_031_838_7, 0.112_837_916_709_556_3, -0.026_866_170_644_636_055,
        0.005_223_977_615_892_133, -0.000_854_832_617_967_650_9, 0.000_120_552_887_790_617_9,
        -1.492_417_504_778_131_8e-5, 1.643_036_739_551_462_2e-6, -1.593_745_082_573_150_3e-7, 1.146_330_674_828_277_6e-8
    );
    fma(p, x, x)
}

#[inline(always)]
fn far_erf(a: f64) -> f64 {
    const AT_ONE: f64 = -2.668_416_696_781_599_7;

    // erf a = 1 - 2^(AT_ONE + d q(d)) for d = a - 1 from -¼ to 5, with an absolute error of 2^-56.7.
    // From there on, it rounds to 1.
    let d = a.min(6.0) - 1.0;
    let q = polynomial!(d;
        -3.807_225_345_853_607, -1.216_346_657_685_867_5, -0.059_959_990_045_809_41,
        0.014_475_750_194_262_648, -0.002_853_510_871_511_349_7, 0.000_342_387_184_136_867, 3.789_999_280_250_102e-5,
        -3.915_605_556_251_085e-5, 1.381_761_470_523_689_6e-5, -2.915_231_290_266_886e-6, 1.543_182_032_920_619e-7,
        1.757_845_211_614_039_7e-7, -9.245_081_855_624_449e-8, 2.772_856_078_081_531_5e-8, -5.689_809_512_432_475_5e-9,
        7.902_212_217_913_984e-10, -6.716_222_022_973_284e-11, 2.635_074_450_307_861_6e-12
    );
    // The exponent's fraction comes from a second multiply-add, and so is rounded where it is small.
    let rounded = fma(d, q, AT_ONE) + ROUNDER;
    let f = fma(d, q, AT_ONE - (rounded - ROUNDER));
    let power = power_of_two(words::low(rounded) as i32);
    fma(-power * f, exp2_slope(f), 1.0 - power)
}
