//! Runs of equal values.

use warpsmith::args::Argument;
use warpsmith::{Buffer, Grid, Module, TensorViewMut, ViewMut};
use warpsmith_device::{Closure, Function};

use super::{Number, ONE, OnStream, Result, scratch, tiles};
use crate::kernels::built_in::select::equal_runs;
use crate::kernels::compact::RunsArgs;
use crate::kernels::{self, Element};

type RunsOf<'a, 'b, T> = RunsArgs<
    &'a Buffer<T>,
    TensorViewMut<'a, T>,
    Option<TensorViewMut<'a, u32>>,
    TensorViewMut<'a, u32>,
    &'a mut ViewMut<'b, u64>,
>;

struct Outputs<'a, T: Element> {
    firsts: ViewMut<'a, T>,
    lengths: Option<ViewMut<'a, u32>>,
    count: ViewMut<'a, u32>,
}

/// # Runs
///
/// An output is as long as `values`, and its elements past the count stay as they were.
impl OnStream<'_> {
    /// Copies the first of each run of equal neighbours to the start of `firsts`, and returns their number. As in
    /// `Vec::dedup`,
    /// -0 equals 0, and NaN equals nothing.
    pub fn unique<'b, T: Number>(
        &self,
        values: impl AsRef<Buffer<T>>,
        firsts: impl Into<ViewMut<'b, T>>,
    ) -> Result<usize> {
        let mut firsts = firsts.into();
        self.counted(|count| self.unique_into(values, &mut firsts, count))
    }

    /// As [`unique`](Self::unique), with the number in one element.
    pub fn unique_into<'b, T: Number>(
        &self,
        values: impl AsRef<Buffer<T>>,
        firsts: impl Into<ViewMut<'b, T>>,
        count: impl Into<ViewMut<'b, u32>>,
    ) -> Result<()> {
        let values = values.as_ref();
        self.by_equality(values, firsts.into(), None, count.into())
    }

    /// As [`unique`](Self::unique), and writes the length of each run.
    pub fn run_lengths<'b, T: Number>(
        &self,
        values: impl AsRef<Buffer<T>>,
        firsts: impl Into<ViewMut<'b, T>>,
        lengths: impl Into<ViewMut<'b, u32>>,
    ) -> Result<usize> {
        let (mut firsts, mut lengths) = (firsts.into(), lengths.into());
        self.counted(|count| self.run_lengths_into(values, &mut firsts, &mut lengths, count))
    }

    /// As [`run_lengths`](Self::run_lengths), with the number in one element.
    pub fn run_lengths_into<'b, T: Number>(
        &self,
        values: impl AsRef<Buffer<T>>,
        firsts: impl Into<ViewMut<'b, T>>,
        lengths: impl Into<ViewMut<'b, u32>>,
        count: impl Into<ViewMut<'b, u32>>,
    ) -> Result<()> {
        let values = values.as_ref();
        self.by_equality(values, firsts.into(), Some(lengths.into()), count.into())
    }

    /// As [`unique`](Self::unique), by [`kernels::unique_by`]. The operation gets a value and the next one, as in
    /// `chunk_by`.
    pub fn unique_by<'b, T: Element, F: Function<(T, T), Output = bool>, K>(
        &self,
        module: &Module,
        values: impl AsRef<Buffer<T>>,
        is_same: impl Argument<Closure<'static, F>, K>,
        firsts: impl Into<ViewMut<'b, T>>,
    ) -> Result<usize> {
        let mut firsts = firsts.into();
        self.counted(|count| self.unique_by_into(module, values, is_same, &mut firsts, count))
    }

    /// As [`unique_by`](Self::unique_by), with the number in one element.
    pub fn unique_by_into<'b, T: Element, F: Function<(T, T), Output = bool>, K>(
        &self,
        module: &Module,
        values: impl AsRef<Buffer<T>>,
        is_same: impl Argument<Closure<'static, F>, K>,
        firsts: impl Into<ViewMut<'b, T>>,
        count: impl Into<ViewMut<'b, u32>>,
    ) -> Result<()> {
        let values = values.as_ref();
        self.by_relation(module, values, is_same, Outputs { firsts: firsts.into(), lengths: None, count: count.into() })
    }

    /// As [`unique_by`](Self::unique_by), and writes the length of each run.
    pub fn run_lengths_by<'b, T: Element, F: Function<(T, T), Output = bool>, K>(
        &self,
        module: &Module,
        values: impl AsRef<Buffer<T>>,
        is_same: impl Argument<Closure<'static, F>, K>,
        firsts: impl Into<ViewMut<'b, T>>,
        lengths: impl Into<ViewMut<'b, u32>>,
    ) -> Result<usize> {
        let (mut firsts, mut lengths) = (firsts.into(), lengths.into());
        self.counted(|count| self.run_lengths_by_into(module, values, is_same, &mut firsts, &mut lengths, count))
    }

    /// As [`run_lengths_by`](Self::run_lengths_by), with the number in one element.
    pub fn run_lengths_by_into<'b, T: Element, F: Function<(T, T), Output = bool>, K>(
        &self,
        module: &Module,
        values: impl AsRef<Buffer<T>>,
        is_same: impl Argument<Closure<'static, F>, K>,
        firsts: impl Into<ViewMut<'b, T>>,
        lengths: impl Into<ViewMut<'b, u32>>,
        count: impl Into<ViewMut<'b, u32>>,
    ) -> Result<()> {
        let values = values.as_ref();
        let outputs = Outputs { firsts: firsts.into(), lengths: Some(lengths.into()), count: count.into() };
        self.by_relation(module, values, is_same, outputs)
    }

    fn by_equality<T: Number>(
        &self,
        values: &Buffer<T>,
        mut firsts: ViewMut<T>,
        lengths: Option<ViewMut<u32>>,
        count: ViewMut<u32>,
    ) -> Result<()> {
        self.find_runs(&*values.cast()?, Outputs { firsts: firsts.cast_mut()?, lengths, count }, |grid, runs| {
            self.module().launch_on(self.stream(), equal_runs::<T::Unsigned>, grid, (runs,))
        })
    }

    fn by_relation<T: Element, F: Function<(T, T), Output = bool>, K>(
        &self,
        module: &Module,
        values: &Buffer<T>,
        is_same: impl Argument<Closure<'static, F>, K>,
        outputs: Outputs<T>,
    ) -> Result<()> {
        self.require_own("module", module.device())?;
        self.find_runs(values, outputs, |grid, runs| {
            module.launch_on(self.stream(), kernels::unique_by::<T, F>, grid, (runs, is_same))
        })
    }

    fn find_runs<T: Element>(
        &self,
        values: &Buffer<T>,
        Outputs { mut firsts, mut lengths, mut count }: Outputs<T>,
        launch: impl FnOnce(Grid, RunsOf<T>) -> warpsmith::Result<()>,
    ) -> Result<()> {
        let len = self.checked_len("values", values)?;
        self.require_len("firsts", &firsts, (len, "as `values` has"))?;
        lengths.iter().try_for_each(|lengths| self.require_len("lengths", lengths, (len, "as `values` has")))?;
        self.require_len("count", &count, ONE)?;
        if len == 0 {
            return Ok(self.stream().zero(count)?);
        }
        self.with_progress::<[u32; 2]>(scratch::select::<T>(len), tiles::<T>(len), |grid, mut progress| {
            let runs = RunsArgs {
                values,
                firsts: firsts.tensor_mut([len])?,
                lengths: lengths.as_mut().map(|lengths| lengths.tensor_mut([len])).transpose()?,
                count: count.tensor_mut([1])?,
                progress: &mut progress,
            };
            launch(grid, runs)
        })
    }
}
