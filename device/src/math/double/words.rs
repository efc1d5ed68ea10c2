//! An `f64` as the two 32-bit registers that hold it.

/// The sign, the exponent and the first 20 bits of the fraction.
#[inline(always)]
pub const fn high(x: f64) -> u32 {
    (x.to_bits() >> 32) as u32
}

#[inline(always)]
pub const fn low(x: f64) -> u32 {
    x.to_bits() as u32
}

#[inline(always)]
pub const fn join(high: u32, low: u32) -> f64 {
    f64::from_bits((high as u64) << 32 | low as u64)
}

/// `-x` if bit 31 of `sign` is set, else `x`.
#[inline(always)]
pub const fn flip_sign(x: f64, sign: u32) -> f64 {
    f64::from_bits(x.to_bits() ^ ((sign & 1 << 31) as u64) << 32)
}
