//! Histograms of numbers, in bins of one width or between given edges.

use warpsmith_device::bits::MulHigh;
use warpsmith_device::{DeviceCopy, kernel};

use super::Primitive;
use crate::kernels::counts::Histogram;

const OUTSIDE: u32 = u32::MAX;

/// The bins for each unit of an integer's range: `whole + fraction / 2^128`, rounded up.
///
/// The error stays below one part in the range's width, so every sample gets its exact bin. For samples of 32 bits that
/// holds with the high half of the fraction alone, if the host rounds that up.
#[derive(Clone, Copy, Debug, DeviceCopy)]
#[repr(C)]
pub struct Ratio {
    pub whole: u64,
    pub fraction_high: u64,
    pub fraction_low: u64,
}

/// A number that can be put in bins of one width.
pub trait Sample: Primitive {
    type Scale: DeviceCopy;

    /// Its bin of `bins`, or a number past them unless it lies from `low` to `last`. An integer's range may wrap
    /// around.
    fn bin(self, low: Self, last: Self, scale: Self::Scale, bins: u32) -> u32;
}

macro_rules! samples {
    ($($type:ty),* => $scale_type:ty, |$sample:ident, $low:ident, $last:ident, $scale:ident, $bins:pat_param| $bin:block) => {$(
        impl Sample for $type {
            type Scale = $scale_type;

            #[inline(always)]
            fn bin(self, $low: Self, $last: Self, $scale: Self::Scale, $bins: u32) -> u32 {
                let $sample = self;
                $bin
            }
        }
    )*};
}

samples!(u8, u16, u32 => Ratio, |sample, low, last, ratio, _| {
    #[allow(clippy::useless_conversion, reason = "one of the types is `u32`")]
    let [distance, span] = [sample, last].map(|end| u32::from(end.wrapping_sub(low)));
    let carry = distance.mul_high(ratio.fraction_high as u32);
    let part = (u64::from(distance) * (ratio.fraction_high >> 32) + u64::from(carry)) >> 32;
    let bin = distance.wrapping_mul(ratio.whole as u32).wrapping_add(part as u32);
    if distance <= span { bin } else { OUTSIDE }
});

samples!(u64 => Ratio, |sample, low, last, ratio, _| {
    let distance = sample.wrapping_sub(low);
    let carry = distance.mul_high(ratio.fraction_low);
    let part = (u128::from(distance) * u128::from(ratio.fraction_high) + u128::from(carry)) >> 64;
    let bin = (distance as u32).wrapping_mul(ratio.whole as u32).wrapping_add(part as u32);
    if distance <= last.wrapping_sub(low) { bin } else { OUTSIDE }
});

samples!(f32, f64 => Self, |sample, low, last, scale, bins| {
    let bin = (((sample - low) * scale) as u32).min(bins - 1);
    if (sample >= low) & (sample <= last) { bin } else { OUTSIDE }
});

#[kernel(block = 256, min_blocks = 4, dims = 1, group = "even_{T}", instances(T = [u8, u16, u32, u64, f32, f64]))]
pub fn count_evenly<T: Sample>(histogram: Histogram<T>, low: T, last: T, scale: T::Scale) {
    histogram.run::<true>(|sample| sample.bin(low, last, scale, histogram.bins.len() as u32));
}

#[kernel(block = 256, dims = 1, group = "edges_{T}", instances(T = [u8, u16, u32, u64, i8, i16, i32, i64, f32, f64]))]
pub fn count_between<T: Primitive>(histogram: Histogram<T>, edges: &[T]) {
    histogram.run::<false>(|sample| (edges.partition_point(|&edge| edge <= sample) as u32).wrapping_sub(1));
}
