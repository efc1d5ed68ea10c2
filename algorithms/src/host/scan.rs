//! Scans, in place or into another buffer.

use warpsmith::args::Argument;
use warpsmith::{Buffer, Grid, Module, ViewMut};
use warpsmith_device::{Closure, Function};

use super::{Number, OnStream, Result, link_to, scratch, tiles};
use crate::kernels::built_in::scan_sum;
use crate::kernels::prefixes::ScanArgs;
use crate::kernels::{self, Element};

type ScanOf<'a, 'b, 'c, T> = ScanArgs<Option<&'a Buffer<T>>, &'a mut ViewMut<'b, T>, &'a mut ViewMut<'c, u64>, bool>;

macro_rules! scans {
    ($($is_exclusive:literal, $which:literal: $sum:ident, $sum_into:ident, $scan:ident, $scan_into:ident;)*) => {$(
        #[doc = concat!("Replaces each value by the sum of ", $which, ".")]
        /// Integers wrap, and floats repeat as in [`sum`](Self::sum).
        pub fn $sum<'b, T: Number>(&self, values: impl Into<ViewMut<'b, T>>) -> Result<()> {
            self.add_up::<T>(None, values.into().cast_mut()?, $is_exclusive)
        }

        #[doc = concat!("As ", link_to!($sum), ", into an output of the same length.")]
        pub fn $sum_into<'b, T: Number>(&self, values: impl AsRef<Buffer<T>>, output: impl Into<ViewMut<'b, T>>) -> Result<()> {
            let values = values.as_ref();
            self.add_up::<T>(Some(&*values.cast()?), output.into().cast_mut()?, $is_exclusive)
        }

        #[doc = concat!("Replaces each value by ", $which, ", combined as in [`reduce`](Self::reduce), by [`kernels::scan`].")]
        pub fn $scan<'b, T: Element, F: Function<(T, T), Output = T>, K>(
            &self,
            module: &Module,
            values: impl Into<ViewMut<'b, T>>,
            identity: T,
            operation: impl Argument<Closure<'static, F>, K>,
        ) -> Result<()> {
            self.combine_up(module, None, values.into(), $is_exclusive, identity, operation)
        }

        #[doc = concat!("As ", link_to!($scan), ", into an output of the same length.")]
        pub fn $scan_into<'b, T: Element, F: Function<(T, T), Output = T>, K>(
            &self,
            module: &Module,
            values: impl AsRef<Buffer<T>>,
            identity: T,
            operation: impl Argument<Closure<'static, F>, K>,
            output: impl Into<ViewMut<'b, T>>,
        ) -> Result<()> {
            let values = values.as_ref();
            self.combine_up(module, Some(values), output.into(), $is_exclusive, identity, operation)
        }
    )*};
}

/// # Scans
impl OnStream<'_> {
    scans! {
        false, "those up to and including it": inclusive_sum, inclusive_sum_into, inclusive_scan, inclusive_scan_into;
        true, "those before it": exclusive_sum, exclusive_sum_into, exclusive_scan, exclusive_scan_into;
    }

    fn add_up<T: Number>(
        &self,
        input: Option<&Buffer<T::Unsigned>>,
        output: ViewMut<T::Unsigned>,
        is_exclusive: bool,
    ) -> Result<()> {
        self.by_tiles(input, output, is_exclusive, |grid, scan| {
            self.module().launch_on(self.stream(), scan_sum::<T::Unsigned>, grid, (scan,))
        })
    }

    fn combine_up<T: Element, F: Function<(T, T), Output = T>, K>(
        &self,
        module: &Module,
        input: Option<&Buffer<T>>,
        output: ViewMut<T>,
        is_exclusive: bool,
        identity: T,
        operation: impl Argument<Closure<'static, F>, K>,
    ) -> Result<()> {
        self.require_own("module", module.device())?;
        self.by_tiles(input, output, is_exclusive, |grid, scan| {
            module.launch_on(self.stream(), kernels::scan::<T, F>, grid, (scan, identity, operation))
        })
    }

    fn by_tiles<T: Element>(
        &self,
        input: Option<&Buffer<T>>,
        mut output: ViewMut<T>,
        is_exclusive: bool,
        launch: impl FnOnce(Grid, ScanOf<T>) -> warpsmith::Result<()>,
    ) -> Result<()> {
        let len = self.checked_len("values", input.unwrap_or(&output))?;
        self.require_len("output", &output, (len, "as `values` has"))?;
        if len == 0 {
            return Ok(());
        }
        self.with_progress::<T>(scratch::scan::<T>(len), tiles::<T>(len), |grid, mut progress| {
            launch(grid, ScanArgs { input, output: &mut output, progress: &mut progress, is_exclusive })
        })
    }
}
