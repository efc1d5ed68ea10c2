//! The logarithms for `f32`. The hardware's `lg2` has only an absolute error bound near 1, so these are polynomials.

use core::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::hardware::{fma, keeps_subnormals, lg2};
use super::{polynomial, power_of_two};

/// An argument as `mantissa * 2^exponent`, with the mantissa from √½ to √2.
pub struct Split {
    pub mantissa: f32,
    pub exponent: f32,
    /// The argument, scaled so that it is not subnormal.
    normal: f32,
}

impl Split {
    #[inline(always)]
    pub fn of(x: f32) -> Self {
        let is_tiny = keeps_subnormals() && x < f32::MIN_POSITIVE;
        let normal = if is_tiny { x * power_of_two(24) } else { x };
        let exponent_field = normal.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) & 0xff80_0000;
        Self {
            mantissa: f32::from_bits(normal.to_bits().wrapping_sub(exponent_field)),
            exponent: fma(exponent_field as i32 as f32, power_of_two(-23), if is_tiny { -24.0 } else { 0.0 }),
            normal,
        }
    }

    /// `logarithm` for a positive, finite argument. For the others, all bases agree with the hardware: ±∞ or NaN.
    #[inline(always)]
    pub fn or_special(&self, logarithm: f32) -> f32 {
        const LEAST: u32 = f32::MIN_POSITIVE.to_bits();
        let is_ordinary = self.normal.to_bits().wrapping_sub(LEAST) < f32::INFINITY.to_bits() - LEAST;
        if is_ordinary { logarithm } else { lg2(self.normal) }
    }
}

#[inline]
pub fn ln(x: f32) -> f32 {
    let split = Split::of(x);
    let f = split.mantissa - 1.0;
    // ln(1 + f) = f + f² p(f) for f from √½ - 1 to √2 - 1, with a relative error of 2^-25.0.
    let p = polynomial!(f;
        -0.499_999_9, 0.333_339_45, -0.250_017_76, 0.199_622_4, -0.165_703_15, 0.149_163_56, -0.143_077_08, 0.087_387_76
    );
    split.or_special(fma(split.exponent, LN_2, fma(f * p, f, f)))
}

#[inline]
pub fn log2(x: f32) -> f32 {
    let split = Split::of(x);
    let f = split.mantissa - 1.0;
    // log2(1 + f) = f (LOG2_E + p(f)) for f from √½ - 1 to √2 - 1, with a relative error of 2^-25.2.
    let p = polynomial!(f;
        -1.798_298_6e-8, -0.721_347_33, 0.480_910_57, -0.360_704_36, 0.287_919, -0.238_935_75, 0.215_683_31,
        -0.207_305_07, 0.125_952_47
    );
    split.or_special(split.exponent + fma(f, LOG2_E, f * p))
}

#[inline]
pub fn log10(x: f32) -> f32 {
    /// log10 2 as a sum. The first part has 16 bits, so that its product with an exponent is exact.
    const LOG10_2: [f32; 2] = [0.301_033_02, -3.024_355_5e-6];
    /// A little less than log10 e, which keeps `whole - high` exact.
    const SLOPE: f32 = 27.0 / 64.0;

    let split = Split::of(x);
    let f = split.mantissa - 1.0;
    // log10(1 + f) = f (SLOPE + p(f)) for f from √½ - 1 to √2 - 1, with a relative error of 2^-27.8.
    let p = polynomial!(f;
        0.012_419_482, -0.217_147_19, 0.144_764_84, -0.108_580_925, 0.086_865_015, -0.072_119_065, 0.061_630_826,
        -0.057_672_19, 0.055_846_31, -0.032_448_255
    );
    let whole = split.exponent * LOG10_2[0];
    let high = fma(f, SLOPE, whole);
    let lost = fma(f, SLOPE, whole - high);
    split.or_special(high + fma(f, p, fma(split.exponent, LOG10_2[1], lost)))
}

#[inline]
pub fn ln_1p(x: f32) -> f32 {
    /// ln 2 as a sum, for each unit of the exponent field. The first part has 16 bits, so that its product is exact.
    const STEP: [f32; 2] = [0.693_145_75 * power_of_two(-23), 1.428_606_8e-6 * power_of_two(-23)];

    // 1 + x = 2^e (1 + f), with f from -¼ to ½. Only e comes from the rounded sum: f = 2^-e x + (2^-e - 1) is exact
    // wherever that matters. 2^-e is made four times too large, since it may be subnormal.
    let sum = 1.0 + x;
    let exponent_field = sum.to_bits().wrapping_sub(0.75_f32.to_bits()) & 0xff80_0000;
    let scaled = |value: f32| f32::from_bits(value.to_bits().wrapping_sub(exponent_field));
    let f = scaled(x) + fma(scaled(4.0), 0.25, -1.0);
    // ln(1 + f) = f + f² p(f), with a relative error of 2^-27.6.
    let p = polynomial!(f;
        -0.5, 0.333_334_5, -0.250_001_1, 0.199_908_48, -0.166_468_77, 0.144_776_24, -0.131_639_5, 0.104_726_33,
        -0.045_153_137
    );
    let steps = exponent_field as i32 as f32;
    let high = fma(steps, STEP[0], f);
    let lost = fma(steps, STEP[0], -high) + f;
    let logarithm = (high + fma(f * f, p, fma(steps, STEP[1], lost))).copysign(x);
    if (sum > 0.0) & (sum < f32::INFINITY) { logarithm } else { lg2(sum) }
}
