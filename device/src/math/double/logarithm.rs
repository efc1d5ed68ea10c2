//! `ln` and `log2`, by ln m = 2 atanh(u / 2) = u + u³/12 + u⁵/80 + …, where u = 2 (m - 1) / (m + 1).

use core::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use super::{LN_2_HIGH, LN_2_LOW, fma, power_of_two, rare, reciprocal, words};
use crate::math::polynomial;

/// An argument as m · 2^`exponent`, with m from √½ to √2, so that |u| is at most 0.3432.
struct Split {
    exponent: f64,
    u: f64,
    /// Half of what `u` lacks, plus `special`.
    correction: f64,
    /// Zero, or the logarithm of an argument that is not positive and finite: ±∞ or NaN. The other fields are finite
    /// even then, so this takes over any sum that it is in.
    special: f64,
}

impl Split {
    #[inline(always)]
    fn of(x: f64) -> Self {
        const LEAST: u32 = words::high(f64::MIN_POSITIVE);
        const START: u32 = words::high(FRAC_1_SQRT_2);

        let (mut high, mut low, mut special) = (words::high(x), words::low(x), 0.0);
        if high.wrapping_sub(LEAST) >= words::high(f64::INFINITY) - LEAST {
            rare();
            // A subnormal gets a whole mantissa, and an exponent field that is zero or negative.
            let normal = x * power_of_two(54);
            (high, low) = (words::high(normal).wrapping_sub(54 << 20), words::low(normal));
            special = match x {
                0.0 => f64::NEG_INFINITY,
                0.0..1.0 => 0.0,
                f64::INFINITY => f64::INFINITY,
                _ => f64::NAN,
            };
        }
        let offset = high.wrapping_sub(START);
        let m = words::join((offset & 0xf_ffff) + START, low);

        let (f, inverse) = (m - 1.0, reciprocal(m + 1.0));
        let quotient = f * inverse;
        let u = 2.0 * quotient;
        // The remainder comes from 2 + f, which is m + 1 without its rounding.
        let correction = fma(fma(-quotient, f, f - u), inverse, special);
        Self { exponent: f64::from(offset as i32 >> 20), u, correction, special }
    }

    /// `exponent` · `LN_2_HIGH` + `u`, and its rounding error.
    #[inline(always)]
    fn leading_terms(&self) -> (f64, f64) {
        let sum = fma(self.exponent, LN_2_HIGH, self.u);
        (sum, fma(self.exponent, LN_2_HIGH, -sum) + self.u)
    }
}

#[inline]
pub fn ln(x: f64) -> f64 {
    let split @ Split { exponent, u, correction, .. } = Split::of(x);
    let s = u * u;
    // ln m = u + u³ p(u²), with a relative error of 2^-59.3.
    let p = polynomial!(s;
        0.083_333_333_333_334_27, 0.012_499_999_999_799_605, 0.002_232_142_871_568_233_7, 0.000_434_027_286_246_418_95,
        8.878_734_661_266_208e-5, 1.869_112_020_358_443_3e-5, 4.522_713_425_103_575e-6
    );
    let (high, lost) = split.leading_terms();
    high + fma(u * s, p, fma(exponent, LN_2_LOW, fma(correction, 2.0, lost)))
}

#[inline]
pub fn log2(x: f64) -> f64 {
    let Split { exponent, u, correction, .. } = Split::of(x);
    let s = u * u;
    // log2 m = u (LOG2_E + p(u²)), with a relative error of 2^-59.2.
    let p = polynomial!(s;
        2.032_032_285_343_848_8e-17, 0.120_224_586_740_747_53, 0.018_033_688_010_932_147, 0.003_220_301_445_883_857_2,
        0.000_626_169_145_107_269_3, 0.000_128_091_429_360_210_9, 2.697_572_926_990_688e-5, 6.500_056_770_164_519_5e-6
    );
    let high = fma(u, LOG2_E, exponent);
    let lost = fma(u, LOG2_E, exponent - high);
    high + fma(u, p, fma(correction, 2.0 * LOG2_E, lost))
}

/// The natural logarithm as a sum of two floats, good to about 64 bits: a power multiplies its error by up to 745.
#[inline(always)]
pub fn long_ln(x: f64) -> (f64, f64) {
    const TWELFTH: f64 = 1.0 / 12.0;
    /// 1/12 - `TWELFTH`.
    const TWELFTH_LOW: f64 = 4.625_929_269_271_485e-18;

    let split @ Split { exponent, u, correction, special } = Split::of(x);
    let s = u * u;
    // ln m = u + u³ (1/12 + u² p(u²)), with a relative error of 2^-72.5.
    let p = polynomial!(s;
        0.012_499_999_999_999_992, 0.002_232_142_857_144_240_5, 0.000_434_027_777_681_576_7, 8.877_841_259_381_684e-5,
        1.877_997_419_796_884e-5, 4.069_945_134_688_169e-6, 8.905_940_376_280_341e-7, 2.289_334_588_567_726_3e-7
    );
    // Both factors of the second term keep their rounding errors.
    let (cube, factor) = (u * s, fma(s, p, TWELFTH));
    let cube_low = fma(u, fma(u, u, -s), fma(u, s, -cube));
    let factor_low = fma(s, p, TWELFTH - factor) + TWELFTH_LOW;

    let (first, lost) = split.leading_terms();
    let high = fma(cube, factor, first);
    let lost = lost + fma(cube, factor, first - high);
    // The series' derivative is 1 / (1 - u²/4).
    let low = fma(correction, polynomial!(s; 2.0, 0.5, 0.125), lost);
    (high + special, fma(exponent, LN_2_LOW, fma(cube, factor_low, fma(cube_low, factor, low))))
}
