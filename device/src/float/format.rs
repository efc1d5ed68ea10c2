//! Rounding in software, for the host and for GPUs that lack the instruction.

use crate::sys;

const F32_FRACTION: u32 = 23;
const F32_BIAS: u32 = 127;

/// A binary format with a narrower exponent than `f32`.
#[derive(Clone, Copy)]
pub struct Format {
    pub exponent: u32,
    pub fraction: u32,
    /// The encoding that numbers too large become: infinity, or the largest number.
    pub ceiling: u32,
}

impl Format {
    /// Rounds to nearest, ties to even.
    #[inline(always)]
    pub const fn encode(self, value: f32) -> u32 {
        let sign_bit = 1 << (self.exponent + self.fraction);
        if value.is_nan() {
            return sign_bit - 1;
        }
        let (magnitude, bias) = (value.abs().to_bits(), (1 << (self.exponent - 1)) - 1);
        let (dropped, least_normal) = (F32_FRACTION - self.fraction, F32_BIAS + 1 - bias);
        let rounded = if magnitude >> F32_FRACTION < least_normal {
            // Beside a number whose last place is worth the smallest subnormal, addition does the rounding.
            let anchor = (least_normal + dropped) << F32_FRACTION;
            (value.abs() + f32::from_bits(anchor)).to_bits() - anchor
        } else {
            shift_rounding(magnitude - ((F32_BIAS - bias) << F32_FRACTION), dropped)
        };
        let sign = if value.is_sign_negative() { sign_bit } else { 0 };
        sign | if rounded < self.ceiling { rounded } else { self.ceiling }
    }
}

/// Drops the low bits, rounding to nearest, ties to even.
#[inline(always)]
pub const fn shift_rounding(bits: u32, dropped: u32) -> u32 {
    (bits + (1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped
}

/// The value of an IEEE 754 half-precision encoding.
pub fn decode_f16(bits: u16) -> f32 {
    let magnitude = u32::from(bits & 0x7fff) << 13;
    let value = match bits & 0x7c00 {
        0x7c00 => f32::from_bits(0x7f80_0000 | magnitude),
        // The scale makes up for the difference between the biases, for subnormals too.
        _ => f32::from_bits(magnitude) * f32::from_bits((2 * F32_BIAS - 15) << F32_FRACTION),
    };
    if bits & 0x8000 == 0 { value } else { -value }
}

/// `a * b + c`, rounded to the neighbour with an odd encoding if it is not exact. Rounding that to a shorter format
/// gives what rounding once would.
#[inline(always)]
pub fn fma_to_odd(a: f32, b: f32, c: f32) -> f32 {
    if sys::ON_DEVICE {
        // SAFETY: it is plain arithmetic.
        let (down, up) = unsafe { (sys::fma_rounded_down(a, b, c), sys::fma_rounded_up(a, b, c)) };
        return if down.to_bits() & 1 == 1 { down } else { up };
    }
    // The product is exact, and `lost` is exactly what the sum misses.
    let (product, c) = (f64::from(a) * f64::from(b), f64::from(c));
    let sum = product + c;
    let lost = (product - (sum - (sum - product))) + (c - (sum - product));
    let nearest = sum as f32;
    match sum - f64::from(nearest) + lost {
        _ if nearest.to_bits() & 1 == 1 || !nearest.is_finite() => nearest,
        excess if excess > 0.0 => nearest.next_up(),
        excess if excess < 0.0 => nearest.next_down(),
        _ => nearest,
    }
}

/// The smaller value, where -0 is below +0 and a number wins over NaN.
pub fn min(a: f32, b: f32) -> f32 {
    if a.is_nan() || b < a || b == a && b.is_sign_negative() { b } else { a }
}

/// The larger value, by the same rules.
pub fn max(a: f32, b: f32) -> f32 {
    -min(-a, -b)
}
