//! Reductions, of a whole input or by segments.

use warpsmith::args::Argument;
use warpsmith::{Buffer, Grid, Module, ViewMut};
use warpsmith_device::op::{Max, Min, Sum};
use warpsmith_device::{Closure, Function};

use super::memory::parts;
use super::types::sealed::Kind;
use super::{Division, Error, Number, ONE, OnStream, Result, grid, link_to, scratch};
use crate::kernels::built_in::Primitive;
use crate::kernels::built_in::reduce::{Fold, NO_INDEX, find, find_in_segments, fold, fold_segments};
use crate::kernels::shares::{SegmentsArgs, SharesArgs, WARPS};
use crate::kernels::{self, Element};

const LEAST_SHARE: usize = 1 << 14;
/// Several times what any GPU holds at once, so that few run alone at the end.
const MOST_BLOCKS: usize = 4096;
/// From this mean length on, a segment gets a block and not a warp.
const LONG_SEGMENT: usize = 2048;

/// The most results of the first launch, for inputs up to this length.
pub(super) const fn most_results(len: usize) -> usize {
    if len / LEAST_SHARE < MOST_BLOCKS { len.div_ceil(LEAST_SHARE) } else { MOST_BLOCKS }
}

type SharesOf<'a, 'b, T> = SharesArgs<&'a Buffer<T>, u32, &'a mut ViewMut<'b, T>>;
type SegmentsOf<'a, 'b, T> = SegmentsArgs<&'a Buffer<T>, &'a Buffer<u32>, bool, &'a mut ViewMut<'b, T>>;

/// The indices that go with one launch's values and results.
struct Indices<'a, 'b> {
    earlier: Option<&'a Buffer<u32>>,
    /// `None` in the last launch.
    partial: Option<&'a mut ViewMut<'b, u32>>,
}

macro_rules! extremes {
    ($(
        $least:literal: $fold:ident, $value:ident, $value_into:ident, $arg:ident, $arg_into:ident,
        $segmented:ident, $segmented_arg:ident, $empty:literal;
    )*) => {$(
        #[doc = concat!("The ", $least, " value, or `None` if there is none.")]
        /// It is NaN only if all are, and -0 is less than 0.
        pub fn $value<T: Number>(&self, values: impl AsRef<Buffer<T>>) -> Result<Option<T>> {
            let values = values.as_ref();
            self.with_results(|mut result, _| {
                self.$value_into(values, &mut result)?;
                Ok(Some(result.download()?[0]).filter(|_| !values.is_empty()))
            })
        }

        #[doc = concat!("As ", link_to!($value), ", into one element. Of no values it is `", $empty, "`, or NaN.")]
        pub fn $value_into<'b, T: Number>(&self, values: impl AsRef<Buffer<T>>, result: impl Into<ViewMut<'b, T>>) -> Result<()> {
            let values = values.as_ref();
            self.fold::<T::Exact, $fold>(&*values.cast()?, result.into().cast_mut()?)
        }

        #[doc = concat!("The first index of the ", $least, " value, and that value.")]
        /// It is NaN only if all are, and -0 equals 0.
        pub fn $arg<T: Number>(&self, values: impl AsRef<Buffer<T>>) -> Result<Option<(usize, T)>> {
            self.with_results(|mut result, mut index| {
                self.$arg_into(values, &mut result, &mut index)?;
                let (index, result) = (index.download()?[0], result.download()?[0]);
                Ok((index != NO_INDEX).then_some((index as usize, result)))
            })
        }

        #[doc = concat!("As ", link_to!($arg), ", into one element each. Of no values the index is `u32::MAX`.")]
        pub fn $arg_into<'b, T: Number>(
            &self,
            values: impl AsRef<Buffer<T>>,
            result: impl Into<ViewMut<'b, T>>,
            index: impl Into<ViewMut<'b, u32>>,
        ) -> Result<()> {
            let values = values.as_ref();
            self.find(&*values.cast()?, flip::<T, $fold>(), result.into().cast_mut()?, index.into())
        }

        #[doc = concat!("As ", link_to!($value_into), ", for each [segment](Self::segmented_sum).")]
        pub fn $segmented<'b, T: Number>(
            &self,
            values: impl AsRef<Buffer<T>>,
            offsets: impl AsRef<Buffer<u32>>,
            results: impl Into<ViewMut<'b, T>>,
        ) -> Result<()> {
            let (values, offsets) = (values.as_ref(), offsets.as_ref());
            self.fold_segments::<T::Exact, $fold>(&*values.cast()?, offsets, results.into().cast_mut()?)
        }

        #[doc = concat!("As ", link_to!($arg_into), ", for each [segment](Self::segmented_sum).")]
        /// An index counts from its segment's start.
        pub fn $segmented_arg<'b, T: Number>(
            &self,
            values: impl AsRef<Buffer<T>>,
            offsets: impl AsRef<Buffer<u32>>,
            results: impl Into<ViewMut<'b, T>>,
            indices: impl Into<ViewMut<'b, u32>>,
        ) -> Result<()> {
            let (values, offsets) = (values.as_ref(), offsets.as_ref());
            self.find_in_segments(&*values.cast()?, offsets, flip::<T, $fold>(), results.into().cast_mut()?, indices.into())
        }
    )*};
}

/// The bits to invert, so that the value which `F` would keep is the least of the unsigned type.
fn flip<T: Number, F: Fold>() -> T::Unsigned {
    let is_maximum = F::combine(0_u8, 1) == 1;
    match T::KIND {
        _ if !is_maximum => T::SIGN,
        Kind::Float => {
            let mut sign: T::Unsigned = bytemuck::Zeroable::zeroed();
            bytemuck::bytes_of_mut(&mut sign)[size_of::<T>() - 1] = 0x80;
            sign
        }
        _ => T::SIGN.flip(T::Unsigned::ABOVE_ALL),
    }
}

/// # Reductions
impl OnStream<'_> {
    /// The sum, which is 0 for no values. Integers wrap.
    ///
    /// The order in which floats are added depends only on their number. So the result has the same bits in every run,
    /// on every GPU.
    pub fn sum<T: Number>(&self, values: impl AsRef<Buffer<T>>) -> Result<T> {
        self.with_results(|mut result, _| {
            self.sum_into(values, &mut result)?;
            Ok(result.download()?[0])
        })
    }

    /// As [`sum`](Self::sum), into one element.
    pub fn sum_into<'b, T: Number>(
        &self,
        values: impl AsRef<Buffer<T>>,
        result: impl Into<ViewMut<'b, T>>,
    ) -> Result<()> {
        let values = values.as_ref();
        self.fold::<T::Unsigned, Sum>(&*values.cast()?, result.into().cast_mut()?)
    }

    /// The sum of each segment. Segment `i` is `values[offsets[i]..offsets[i + 1]]`, so there is one more offset than
    /// results.
    ///
    /// The host does not see the offsets. If they decrease or pass the end, the kernel panics, which ends the device.
    pub fn segmented_sum<'b, T: Number>(
        &self,
        values: impl AsRef<Buffer<T>>,
        offsets: impl AsRef<Buffer<u32>>,
        results: impl Into<ViewMut<'b, T>>,
    ) -> Result<()> {
        let (values, offsets) = (values.as_ref(), offsets.as_ref());
        self.fold_segments::<T::Unsigned, Sum>(&*values.cast()?, offsets, results.into().cast_mut()?)
    }

    extremes! {
        "least": Min, min, min_into, arg_min, arg_min_into, segmented_min, segmented_arg_min, "T::MAX";
        "greatest": Max, max, max_into, arg_max, arg_max_into, segmented_max, segmented_arg_max, "T::MIN";
    }

    /// Combines the values in their order, by [`kernels::reduce`]. The operation is associative, and need not be
    /// commutative. It leaves any value as it is when the other is `identity`.
    pub fn reduce<T: Element, F: Function<(T, T), Output = T>, K>(
        &self,
        module: &Module,
        values: impl AsRef<Buffer<T>>,
        identity: T,
        operation: impl Argument<Closure<'static, F>, K> + Copy,
    ) -> Result<T> {
        self.with_results(|mut result, _| {
            self.reduce_into(module, values, identity, operation, &mut result)?;
            Ok(result.download()?[0])
        })
    }

    /// As [`reduce`](Self::reduce), into one element.
    pub fn reduce_into<'b, T: Element, F: Function<(T, T), Output = T>, K>(
        &self,
        module: &Module,
        values: impl AsRef<Buffer<T>>,
        identity: T,
        operation: impl Argument<Closure<'static, F>, K> + Copy,
        result: impl Into<ViewMut<'b, T>>,
    ) -> Result<()> {
        let values = values.as_ref();
        self.require_own("module", module.device())?;
        self.by_shares(values, result.into(), |grid, shares, _| {
            module.launch_on(self.stream(), kernels::reduce::<T, F>, grid, (shares, identity, operation))
        })
    }

    /// As [`reduce`](Self::reduce), for each [segment](Self::segmented_sum), by [`kernels::segmented_reduce`].
    pub fn segmented_reduce<'b, T: Element, F: Function<(T, T), Output = T>, K>(
        &self,
        module: &Module,
        values: impl AsRef<Buffer<T>>,
        offsets: impl AsRef<Buffer<u32>>,
        identity: T,
        operation: impl Argument<Closure<'static, F>, K>,
        results: impl Into<ViewMut<'b, T>>,
    ) -> Result<()> {
        let (values, offsets) = (values.as_ref(), offsets.as_ref());
        self.require_own("module", module.device())?;
        self.by_segments(values, offsets, results.into(), |grid, segments| {
            module.launch_on(self.stream(), kernels::segmented_reduce::<T, F>, grid, (segments, identity, operation))
        })
    }

    fn fold<T: Primitive, F: Fold>(&self, values: &Buffer<T>, result: ViewMut<T>) -> Result<()> {
        self.by_shares(values, result, |grid, shares, _| {
            self.module().launch_on(self.stream(), fold::<T, F>, grid, (shares,))
        })
    }

    fn find<T: Primitive>(
        &self,
        values: &Buffer<T>,
        flip: T,
        result: ViewMut<T>,
        mut index: ViewMut<u32>,
    ) -> Result<()> {
        self.require_len("index", &index, ONE)?;
        self.by_shares(values, result, |grid, shares, Indices { earlier, partial }| {
            let indices = partial.map_or_else(|| ViewMut::from(&mut index), ViewMut::from);
            self.module().launch_on(self.stream(), find::<T>, grid, (shares, flip, earlier, &mut { indices }))
        })
    }

    fn fold_segments<T: Primitive, F: Fold>(
        &self,
        values: &Buffer<T>,
        offsets: &Buffer<u32>,
        results: ViewMut<T>,
    ) -> Result<()> {
        self.by_segments(values, offsets, results, |grid, segments| {
            self.module().launch_on(self.stream(), fold_segments::<T, F>, grid, (segments,))
        })
    }

    fn find_in_segments<T: Primitive>(
        &self,
        values: &Buffer<T>,
        offsets: &Buffer<u32>,
        flip: T,
        results: ViewMut<T>,
        mut indices: ViewMut<u32>,
    ) -> Result<()> {
        self.require_len("indices", &indices, (results.len(), "as `results` has"))?;
        self.by_segments(values, offsets, results, |grid, segments| {
            self.module().launch_on(self.stream(), find_in_segments::<T>, grid, (segments, flip, &mut indices))
        })
    }

    /// Calls `launch` on the values, and then on its results unless there is only one.
    fn by_shares<T: Element>(
        &self,
        values: &Buffer<T>,
        mut result: ViewMut<T>,
        mut launch: impl FnMut(Grid, SharesOf<T>, Indices) -> warpsmith::Result<()>,
    ) -> Result<()> {
        let len = self.checked_len("values", values)?;
        self.require_len("result", &result, ONE)?;
        let Division { share, blocks } = Division::new(len, LEAST_SHARE, MOST_BLOCKS);
        self.scratch.with(self, scratch::reduce::<T>(len), |mut memory| {
            let share = share as u32;
            if blocks == 1 {
                let shares = SharesArgs { values, share, results: &mut result };
                return Ok(launch(grid(1), shares, Indices { earlier: None, partial: None })?);
            }
            parts!(memory => partial: T = blocks, indices: u32 = blocks);
            let shares = SharesArgs { values, share, results: &mut partial };
            launch(grid(blocks), shares, Indices { earlier: None, partial: Some(&mut indices) })?;
            let shares = SharesArgs { values: &*partial, share, results: &mut result };
            Ok(launch(grid(1), shares, Indices { earlier: Some(&indices), partial: None })?)
        })
    }

    fn by_segments<T: Element>(
        &self,
        values: &Buffer<T>,
        offsets: &Buffer<u32>,
        mut results: ViewMut<T>,
        launch: impl FnOnce(Grid, SegmentsOf<T>) -> warpsmith::Result<()>,
    ) -> Result<()> {
        let (len, segments) = (self.checked_len("values", values)?, self.checked_len("results", &results)?);
        if segments == 0 && self.checked_len("offsets", offsets)? <= 1 {
            return Ok(());
        }
        self.require_len("offsets", offsets, (segments + 1, "one more than `results` has"))?;
        let is_by_blocks = len / segments >= LONG_SEGMENT;
        let blocks = if is_by_blocks { segments } else { segments.div_ceil(WARPS as usize) };
        launch(grid(blocks), SegmentsArgs { values, offsets, is_by_blocks, results: &mut results }).map_err(Error::from)
    }
}
