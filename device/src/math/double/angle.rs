//! Takes whole quarter turns out of an angle.

use core::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use super::{ROUNDER, fma, power_of_two, rare, words};

/// π/2 as a sum, good to 2^-163.
pub const HALF_PI: [f64; 3] = [FRAC_PI_2, 6.123_233_995_736_766e-17, -1.497_384_904_859_169_8e-33];

/// The bits of 2/π, from 64 places before the binary point.
#[rustfmt::skip]
static TWO_OVER_PI: [u64; 20] = [
    0x0000_0000_0000_0000, 0xa2f9_836e_4e44_1529, 0xfc27_57d1_f534_ddc0, 0xdb62_9599_3c43_9041, 0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0, 0x0649_2eea_09d1_921c, 0xfe1d_eb1c_b129_a73e, 0xe882_35f5_2ebb_4484, 0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4, 0x9c84_5f8b_bdf9_283b, 0x1ff8_97ff_de05_980f, 0xef2f_118b_5a0a_6d1f, 0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d, 0x7527_bac7_ebe5_f17b, 0x3d07_39f7_8a52_92ea, 0x6bfb_5fb1_1f8d_5d08, 0x5603_3046_fc7b_6bab,
];

/// `quarters` · π/2 + `rest` - `excess`.
#[derive(Clone, Copy)]
pub struct Angle {
    /// Only the low two bits count.
    pub quarters: u32,
    /// At most 0.7865 in magnitude.
    pub rest: f64,
    /// The rounding error of `rest`. It is subtracted, since adding its +0 would lose the sign of an angle of -0.
    pub excess: f64,
}

impl Angle {
    #[inline(always)]
    pub fn of(x: f64) -> Self {
        if x.abs() >= power_of_two(30) {
            rare();
            return Self::of_huge(x);
        }
        // Cody and Waite's method. The first step is exact. The second rounds its product first, which makes
        // `rest - first` exact however much cancels.
        let rounded = fma(x, FRAC_2_PI, ROUNDER);
        let n = rounded - ROUNDER;
        let first = fma(n, -HALF_PI[0], x);
        let rest = first - n * HALF_PI[1];
        Self { quarters: words::low(rounded), rest, excess: fma(n, HALF_PI[2], fma(n, HALF_PI[1], rest - first)) }
    }

    /// Payne and Hanek's method: multiplies by only the 192 bits of 2/π that matter at this exponent, so it needs no
    /// array of partial products and no stack.
    #[inline(always)]
    fn of_huge(x: f64) -> Self {
        /// π/4 in units of 2^-64.
        const QUARTER_PI: u128 = 0xc90f_daa2_2168_c235;

        let mantissa = u128::from(x.to_bits() & ((1 << 52) - 1) | 1 << 52);
        // The bits before this one contribute whole turns. `min` changes nothing, but spares the bounds checks.
        let first_bit = (words::high(x) >> 20 & 0x7ff).wrapping_sub(1013);
        let (word, shift) = ((first_bit / 64).min(16) as usize, first_bit % 64);
        let product = |i: usize| {
            mantissa * u128::from(TWO_OVER_PI[word + i] << shift | TWO_OVER_PI[word + i + 1] >> 1 >> (63 - shift))
        };
        // |x| in units of 2^-128 turns. No `f64` is so near a multiple of π/2 that fewer than 64 bits are left.
        let turns = (product(0) << 64).wrapping_add(product(1) + (product(2) >> 64));
        let quarters = (turns.wrapping_add(1 << 125) >> 126) as u32;

        // The rest's leading 64 bits, in radians. Complementing for a negation is one unit off, which is too few to show.
        let fraction = (turns << 2) as i128;
        let magnitude = (fraction ^ fraction >> 127) as u128;
        let (upper, lower) = ((magnitude >> 64) as u64, magnitude as u64);
        let zeros = (upper | 1).leading_zeros();
        let radians = ((u128::from(upper << zeros | lower >> 1 >> (63 - zeros)) * QUARTER_PI) >> 64) as u64;
        let unit = words::flip_sign(power_of_two(-63 - zeros as i32), words::high(x) ^ (fraction >> 96) as u32);
        // An infinite `x` makes it NaN.
        let (high, low) = (fma(x, 0.0, (radians & !0x7ff) as f64 * unit), f64::from(radians as u32 & 0x7ff) * unit);
        let rest = high + low;
        let quarters = if x.is_sign_negative() { quarters.wrapping_neg() } else { quarters };
        Self { quarters, rest, excess: (rest - high) - low }
    }
}
