//! Selections and partitions.

use warpsmith::args::Argument;
use warpsmith::{Buffer, Grid, Module, NoUninit, TensorViewMut, ViewMut};
use warpsmith_device::{Closure, Function};

use super::types::with_word;
use super::{Error, ONE, OnStream, Result, scratch, tiles};
use crate::MAX_LEN;
use crate::kernels::built_in::select::select_flagged;
use crate::kernels::compact::SelectionArgs;
use crate::kernels::{self, Element};

/// A flag of a selection: a `bool`, or a `u8` that is set unless it is 0.
#[diagnostic::on_unimplemented(
    message = "flags are `bool`s or `u8`s, and not `{Self}`",
    note = "`select_if` takes a condition"
)]
pub trait Flag: warpsmith::DeviceCopy + NoUninit + sealed::Flag {}

mod sealed {
    pub trait Flag {}
}

impl Flag for bool {}
impl sealed::Flag for bool {}
impl Flag for u8 {}
impl sealed::Flag for u8 {}

type SelectionOf<'a, 'b, T> = SelectionArgs<
    &'a Buffer<T>,
    TensorViewMut<'a, T>,
    Option<TensorViewMut<'a, T>>,
    TensorViewMut<'a, u32>,
    u32,
    &'a mut ViewMut<'b, u64>,
>;

struct Outputs<'a, T: Element> {
    selected: ViewMut<'a, T>,
    rejected: Option<ViewMut<'a, T>>,
    count: ViewMut<'a, u32>,
}

/// # Selections
///
/// Each keeps the order of the values. An output is as long as `values`, and its elements past the count stay as they
/// were.
impl OnStream<'_> {
    /// Copies the values whose flag is set to the start of `selected`, and returns their number. The values may be of
    /// any size.
    pub fn select<'b, T: Element, F: Flag>(
        &self,
        values: impl AsRef<Buffer<T>>,
        flags: impl AsRef<Buffer<F>>,
        selected: impl Into<ViewMut<'b, T>>,
    ) -> Result<usize> {
        let mut selected = selected.into();
        self.counted(|count| self.select_into(values, flags, &mut selected, count))
    }

    /// As [`select`](Self::select), with the number in one element.
    pub fn select_into<'b, T: Element, F: Flag>(
        &self,
        values: impl AsRef<Buffer<T>>,
        flags: impl AsRef<Buffer<F>>,
        selected: impl Into<ViewMut<'b, T>>,
        count: impl Into<ViewMut<'b, u32>>,
    ) -> Result<()> {
        let (values, flags) = (values.as_ref(), flags.as_ref());
        self.by_flags(
            values,
            &*flags.cast()?,
            Outputs { selected: selected.into(), rejected: None, count: count.into() },
        )
    }

    /// As [`select`](Self::select), and copies the other values to the start of `rejected`.
    pub fn partition<'b, T: Element, F: Flag>(
        &self,
        values: impl AsRef<Buffer<T>>,
        flags: impl AsRef<Buffer<F>>,
        selected: impl Into<ViewMut<'b, T>>,
        rejected: impl Into<ViewMut<'b, T>>,
    ) -> Result<usize> {
        let (mut selected, mut rejected) = (selected.into(), rejected.into());
        self.counted(|count| self.partition_into(values, flags, &mut selected, &mut rejected, count))
    }

    /// As [`partition`](Self::partition), with the number of the selected in one element.
    pub fn partition_into<'b, T: Element, F: Flag>(
        &self,
        values: impl AsRef<Buffer<T>>,
        flags: impl AsRef<Buffer<F>>,
        selected: impl Into<ViewMut<'b, T>>,
        rejected: impl Into<ViewMut<'b, T>>,
        count: impl Into<ViewMut<'b, u32>>,
    ) -> Result<()> {
        let (values, flags) = (values.as_ref(), flags.as_ref());
        let outputs = Outputs { selected: selected.into(), rejected: Some(rejected.into()), count: count.into() };
        self.by_flags(values, &*flags.cast()?, outputs)
    }

    /// As [`select`](Self::select), for the values that an operation wants, by [`kernels::select_if`].
    pub fn select_if<'b, T: Element, F: Function<T, Output = bool>, K>(
        &self,
        module: &Module,
        values: impl AsRef<Buffer<T>>,
        is_wanted: impl Argument<Closure<'static, F>, K>,
        selected: impl Into<ViewMut<'b, T>>,
    ) -> Result<usize> {
        let mut selected = selected.into();
        self.counted(|count| self.select_if_into(module, values, is_wanted, &mut selected, count))
    }

    /// As [`select_if`](Self::select_if), with the number in one element.
    pub fn select_if_into<'b, T: Element, F: Function<T, Output = bool>, K>(
        &self,
        module: &Module,
        values: impl AsRef<Buffer<T>>,
        is_wanted: impl Argument<Closure<'static, F>, K>,
        selected: impl Into<ViewMut<'b, T>>,
        count: impl Into<ViewMut<'b, u32>>,
    ) -> Result<()> {
        let values = values.as_ref();
        self.by_operation(
            module,
            values,
            is_wanted,
            Outputs { selected: selected.into(), rejected: None, count: count.into() },
        )
    }

    /// As [`select_if`](Self::select_if), and copies the other values to the start of `rejected`.
    pub fn partition_if<'b, T: Element, F: Function<T, Output = bool>, K>(
        &self,
        module: &Module,
        values: impl AsRef<Buffer<T>>,
        is_wanted: impl Argument<Closure<'static, F>, K>,
        selected: impl Into<ViewMut<'b, T>>,
        rejected: impl Into<ViewMut<'b, T>>,
    ) -> Result<usize> {
        let (mut selected, mut rejected) = (selected.into(), rejected.into());
        self.counted(|count| self.partition_if_into(module, values, is_wanted, &mut selected, &mut rejected, count))
    }

    /// As [`partition_if`](Self::partition_if), with the number of the selected in one element.
    pub fn partition_if_into<'b, T: Element, F: Function<T, Output = bool>, K>(
        &self,
        module: &Module,
        values: impl AsRef<Buffer<T>>,
        is_wanted: impl Argument<Closure<'static, F>, K>,
        selected: impl Into<ViewMut<'b, T>>,
        rejected: impl Into<ViewMut<'b, T>>,
        count: impl Into<ViewMut<'b, u32>>,
    ) -> Result<()> {
        let values = values.as_ref();
        let outputs = Outputs { selected: selected.into(), rejected: Some(rejected.into()), count: count.into() };
        self.by_operation(module, values, is_wanted, outputs)
    }

    /// Runs `work`, and downloads its count.
    pub(super) fn counted(&self, work: impl FnOnce(ViewMut<u32>) -> Result<()>) -> Result<usize> {
        self.with_results::<u8, _>(|_, mut count| {
            work((&mut count).into())?;
            Ok(count.download()?[0] as usize)
        })
    }

    fn check_outputs<T: Element>(&self, values: &Buffer<T>, outputs: &Outputs<T>) -> Result<usize> {
        let len = self.checked_len("values", values)?;
        self.require_len("selected", &outputs.selected, (len, "as `values` has"))?;
        outputs
            .rejected
            .iter()
            .try_for_each(|rejected| self.require_len("rejected", rejected, (len, "as `values` has")))?;
        self.require_len("count", &outputs.count, ONE)?;
        Ok(len)
    }

    fn by_flags<T: Element>(&self, values: &Buffer<T>, flags: &Buffer<u8>, mut outputs: Outputs<T>) -> Result<()> {
        const { assert!(size_of::<T>() != 0, "a value has at least one byte") };
        let len = self.check_outputs(values, &outputs)?;
        self.require_len("flags", flags, (len, "as `values` has"))?;
        let addresses =
            values.address() | outputs.selected.address() | outputs.rejected.as_ref().map_or(0, |it| it.address());
        with_word!(addresses | size_of::<T>() as u64, Word => {
            let width = size_of::<T>() / size_of::<Word>();
            if len > MAX_LEN / width {
                return Err(Error::TooLong { argument: "values", len, limit: MAX_LEN / width });
            }
            let words = Outputs::<Word> {
                selected: outputs.selected.cast_mut()?,
                rejected: outputs.rejected.as_mut().map(ViewMut::cast_mut).transpose()?,
                count: (&mut outputs.count).into(),
            };
            self.compact(&*values.cast()?, width, words, |grid, selection| {
                self.module().launch_on(self.stream(), select_flagged::<Word>, grid, (selection, flags))
            })
        })
    }

    fn by_operation<T: Element, F: Function<T, Output = bool>, K>(
        &self,
        module: &Module,
        values: &Buffer<T>,
        is_wanted: impl Argument<Closure<'static, F>, K>,
        outputs: Outputs<T>,
    ) -> Result<()> {
        self.require_own("module", module.device())?;
        self.check_outputs(values, &outputs)?;
        self.compact(values, 1, outputs, |grid, selection| {
            module.launch_on(self.stream(), kernels::select_if::<T, F>, grid, (selection, is_wanted))
        })
    }

    fn compact<T: Element>(
        &self,
        values: &Buffer<T>,
        width: usize,
        Outputs { mut selected, mut rejected, mut count }: Outputs<T>,
        launch: impl FnOnce(Grid, SelectionOf<T>) -> warpsmith::Result<()>,
    ) -> Result<()> {
        let len = values.len();
        if len == 0 {
            return Ok(self.stream().zero(count)?);
        }
        self.with_progress::<u32>(scratch::select::<T>(len), tiles::<T>(len), |grid, mut progress| {
            let selection = SelectionArgs {
                values,
                selected: selected.tensor_mut([len])?,
                rejected: rejected.as_mut().map(|rejected| rejected.tensor_mut([len])).transpose()?,
                count: count.tensor_mut([1])?,
                width: width as u32,
                progress: &mut progress,
            };
            launch(grid, selection)
        })
    }
}
