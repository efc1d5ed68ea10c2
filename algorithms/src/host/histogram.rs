//! Histograms.

use std::ops::{Bound, RangeBounds};

use warpsmith::args::Argument;
use warpsmith::{Buffer, Grid, Module, ViewMut};
use warpsmith_device::{Closure, Function};

use super::{Division, Error, Number, OnStream, Result, grid};
use crate::kernels::built_in::histogram::{Ratio, Sample, count_between, count_evenly};
use crate::kernels::counts::HistogramArgs;
use crate::kernels::{self, Element};

/// With one more cell they fill the 48 KiB of shared memory that every GPU gives a block.
const MOST_SHARED_BINS: usize = 12 * 1024 - 1;
const MOST_BLOCKS: usize = 2048;
/// A block takes at least so many samples for each bin that it has to clear and to add to the result.
const SAMPLES_PER_BIN: usize = 16;
const LEAST_SHARE: usize = 1 << 14;

type HistogramOf<'a, 'b, T> = HistogramArgs<&'a Buffer<T>, u32, &'a mut ViewMut<'b, u32>>;

/// A sample whose range the host can divide.
pub trait Ranged: Sample {
    /// The least and the greatest value in a range, and the scale of so many bins, or else what is wrong with the
    /// range. A signed integer comes as its bits, with `sign`.
    fn divide(ends: [Bound<Self>; 2], sign: Self, bins: u32) -> Result<(Self, Self, Self::Scale), &'static str>;
}

const EMPTY: &str = "is empty; put its low end first";

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Ranged for $type {
            fn divide(ends: [Bound<Self>; 2], sign: Self, bins: u32) -> Result<(Self, Self, Ratio), &'static str> {
                let [low, high] = ends.map(|end| end.map(|end| end ^ sign));
                let low = match low {
                    Bound::Included(low) => low,
                    Bound::Excluded(low) => low.checked_add(1).ok_or(EMPTY)?,
                    Bound::Unbounded => 0,
                };
                let last = match high {
                    Bound::Included(high) => high,
                    Bound::Excluded(high) => high.checked_sub(1).ok_or(EMPTY)?,
                    Bound::Unbounded => Self::MAX,
                };
                let (width, bins) = (u128::from(last.checked_sub(low).ok_or(EMPTY)?) + 1, u128::from(bins));
                let rest = (bins % width) << 64;
                let (high, fraction_low) = match Self::BITS {
                    64 => (rest / width, ((rest % width) << 64).div_ceil(width) as u64),
                    _ => (rest.div_ceil(width), 0),
                };
                Ok((low ^ sign, last ^ sign, Ratio { whole: (bins / width) as u64, fraction_high: high as u64, fraction_low }))
            }
        }
    )*};
}
integers!(u8, u16, u32, u64);

macro_rules! floats {
    ($($type:ty),*) => {$(
        impl Ranged for $type {
            fn divide(ends: [Bound<Self>; 2], _: Self, bins: u32) -> Result<(Self, Self, Self), &'static str> {
                let [Bound::Included(low) | Bound::Excluded(low), Bound::Included(high) | Bound::Excluded(high)] = ends else {
                    return Err("of floats lacks an end; give both");
                };
                let low = if let Bound::Excluded(_) = ends[0] { low.next_up() } else { low };
                let last = if let Bound::Excluded(_) = ends[1] { high.next_down() } else { high };
                let (width, bins) = (high - low, bins as Self);
                if !width.is_finite() {
                    return Err("has no finite width; narrow it, or use `histogram_edges`");
                } else if width <= 0.0 {
                    return Err("of floats has no width; give a high end above the low one");
                }
                // Rounded up, so that a sample on an edge is in the bin above.
                let scale = bins / width;
                let scale = if scale.mul_add(width, -bins) < 0.0 { scale.next_up() } else { scale };
                if scale.is_finite() { Ok((low, last, scale)) } else { Err("is too narrow for so many bins; scale the samples, or use `histogram_edges`") }
            }
        }
    )*};
}
floats!(f32, f64);

/// # Histograms
///
/// Each overwrites `bins` with the counts, and leaves out the samples that are in no bin.
impl OnStream<'_> {
    /// Counts in bins of one width, which together are `range`, such as `0.0..1.0`, `1..=6`, or `..` for all values of
    /// an integer.
    ///
    /// An integer's bin is exactly `(x - low) * bins / width`, where the width is the number of values in the range. A
    /// float's is computed in its own type, so one within a rounding error of an edge can be on its other side. The end
    /// of a `..=` is in the last bin.
    pub fn histogram_even<'b, T: Number>(
        &self,
        samples: impl AsRef<Buffer<T>>,
        range: impl RangeBounds<T>,
        bins: impl Into<ViewMut<'b, u32>>,
    ) -> Result<()> {
        let samples = samples.as_ref();
        let (ends, bins) =
            ([range.start_bound(), range.end_bound()].map(|end| end.map(|&end| bytemuck::cast(end))), bins.into());
        let count = self.checked_len("bins", &bins)? as u32;
        let (low, last, scale) = Ranged::divide(ends, T::SIGN, count).map_err(|problem| Error::Range { problem })?;
        self.module().preload(count_evenly::<T::Unsigned>)?;
        self.count(&*samples.cast()?, bins, |grid, histogram| {
            self.module().launch_on(self.stream(), count_evenly::<T::Unsigned>, grid, (histogram, low, last, scale))
        })
    }

    /// Counts in the bins `edges[i]..edges[i + 1]`, so there is one more edge than bins. The edges must not decrease,
    /// which is not checked.
    pub fn histogram_edges<'b, T: Number>(
        &self,
        samples: impl AsRef<Buffer<T>>,
        edges: impl AsRef<Buffer<T>>,
        bins: impl Into<ViewMut<'b, u32>>,
    ) -> Result<()> {
        let (samples, edges) = (samples.as_ref(), edges.as_ref());
        let (bins, edges) = (bins.into(), edges.cast()?);
        self.require_len("edges", &edges, (bins.len() + 1, "one more than `bins` has"))?;
        self.module().preload(count_between::<T::Exact>)?;
        self.count(&*samples.cast()?, bins, |grid, histogram| {
            self.module().launch_on(self.stream(), count_between::<T::Exact>, grid, (histogram, &*edges))
        })
    }

    /// Counts in the bins that an operation gives, by [`kernels::histogram_by`].
    pub fn histogram_by<'b, T: Element, F: Function<T, Output = u32>, K>(
        &self,
        module: &Module,
        samples: impl AsRef<Buffer<T>>,
        bin_of: impl Argument<Closure<'static, F>, K> + Copy,
        bins: impl Into<ViewMut<'b, u32>>,
    ) -> Result<()> {
        let samples = samples.as_ref();
        self.require_own("module", module.device())?;
        let launch = |grid, histogram: HistogramOf<T>| {
            module.launch_on(self.stream(), kernels::histogram_by::<T, F>, grid, (histogram, bin_of))
        };
        // Only a launch checks the captures, so one without work comes before the bins are cleared.
        let mut bins = bins.into();
        self.checked_len("samples", samples).and(self.checked_len("bins", &bins))?;
        launch(grid(1), HistogramArgs { samples, share: 0, bins: &mut bins })?;
        self.count(samples, bins, launch)
    }

    /// The kernel is already loaded, so that the bins are not cleared for nothing.
    fn count<T: Element>(
        &self,
        samples: &Buffer<T>,
        mut bins: ViewMut<u32>,
        launch: impl FnOnce(Grid, HistogramOf<T>) -> warpsmith::Result<()>,
    ) -> Result<()> {
        let (len, count) = (self.checked_len("samples", samples)?, self.checked_len("bins", &bins)?);
        self.stream().zero(&mut bins)?;
        if len == 0 || count == 0 {
            return Ok(());
        }
        let cells = if size_of::<T>() > 1 && count <= MOST_SHARED_BINS { count + 1 } else { 0 };
        let Division { share, blocks } = Division::new(len, LEAST_SHARE.max(SAMPLES_PER_BIN * cells), MOST_BLOCKS);
        let histogram = HistogramArgs { samples, share: share as u32, bins: &mut bins };
        Ok(launch(grid(blocks).shared_bytes(4 * cells), histogram)?)
    }
}
