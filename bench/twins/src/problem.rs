//! A case at one size on one device, and the comparison with the CPU.

use std::cell::LazyCell;

use warpsmith::{Buffer, Device, DeviceCopy, Pod};
use warpsmith_device::float::{Bf16, F16, F16x2};
use warpsmith_device::vector::{Packed, Vector};

use crate::case::Prepared;
use crate::side::Loaded;
use crate::{Result, Side};

/// The inputs and the output of a [`Case`](crate::Case), on a device. Both sides use the same buffers.
pub trait Problem {
    /// Starts one side's kernel and copies nothing, so it can be timed. The side is on the problem's device.
    fn launch(&mut self, side: &Side) -> Result<()>;

    /// Puts the output back as it was before any launch.
    fn reset(&mut self) -> Result<()>;

    /// Compares the output with what one launch should make of it. The first call computes that, on the CPU in `f64`.
    fn check(&self) -> Result<()>;
}

/// An element of an output.
pub(crate) trait Element: DeviceCopy {
    /// Fills an output that the kernel must overwrite.
    const UNWRITTEN: Self;

    fn numbers(self) -> impl Iterator<Item = f64>;
}

macro_rules! scalars {
    ($($type:ty: $unwritten:expr, $widen:expr;)*) => {$(
        impl Element for $type {
            const UNWRITTEN: Self = $unwritten;

            fn numbers(self) -> impl Iterator<Item = f64> {
                std::iter::once(f64::from($widen(self)))
            }
        }
    )*};
}

scalars! {
    u32: u32::MAX, u32::from;
    f32: f32::NAN, f32::from;
    f64: f64::NAN, f64::from;
    F16: F16::from_f32_const(f32::NAN), F16::to_f32;
    Bf16: Bf16::from_f32_const(f32::NAN), Bf16::to_f32;
}

impl Element for F16x2 {
    const UNWRITTEN: Self = Self::splat(F16::UNWRITTEN);

    fn numbers(self) -> impl Iterator<Item = f64> {
        self.to_f32().into_iter().map(f64::from)
    }
}

impl<T: Element + Pod, const N: usize> Element for Vector<T, N>
where
    [T; N]: Packed,
{
    const UNWRITTEN: Self = Self::splat(T::UNWRITTEN);

    fn numbers(self) -> impl Iterator<Item = f64> {
        (*self).into_iter().flat_map(T::numbers)
    }
}

pub(crate) fn numbers<T: Element>(elements: &[T]) -> Vec<f64> {
    elements.iter().flat_map(|element| element.numbers()).collect()
}

pub(crate) fn unwritten<T: Element>(len: u32) -> Vec<T> {
    vec![T::UNWRITTEN; len as usize]
}

/// A result may be off by the sum of both parts.
#[derive(Clone, Copy)]
pub(crate) struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
}

impl Tolerance {
    pub const EXACT: Self = Self { absolute: 0.0, relative: 0.0 };

    /// For a sum in `f32` of so many terms from -1 to 1, in any order. A missing term is far outside it.
    pub fn of_sum(terms: u32) -> Self {
        Self { absolute: 1e-6 + 4e-7 * f64::from(terms), relative: 1e-6 }
    }
}

/// `initial` is the output before a launch, and `expected` gives its numbers after one. `launch` owns the inputs.
pub(crate) fn problem<T: Element>(
    device: &Device,
    initial: Vec<T>,
    tolerance: Tolerance,
    launch: impl Fn(&Loaded, &mut Buffer<T>) -> warpsmith::Result<()> + 'static,
    expected: impl FnOnce() -> Vec<f64> + 'static,
) -> Prepared {
    let output = device.upload(&initial)?;
    Ok(Box::new(OnDevice { output, initial, tolerance, launch, expected: LazyCell::new(expected) }))
}

struct OnDevice<T: Element, L, E> {
    output: Buffer<T>,
    initial: Vec<T>,
    tolerance: Tolerance,
    launch: L,
    expected: LazyCell<Vec<f64>, E>,
}

impl<T, L, E> Problem for OnDevice<T, L, E>
where
    T: Element,
    L: Fn(&Loaded, &mut Buffer<T>) -> warpsmith::Result<()>,
    E: FnOnce() -> Vec<f64>,
{
    fn launch(&mut self, side: &Side) -> Result<()> {
        if matches!(&side.0, Loaded::Nvcc(module) if module.0.device() != self.output.device()) {
            return Err("the side is loaded on another device; load it on the problem's".into());
        }
        Ok((self.launch)(&side.0, &mut self.output)?)
    }

    fn reset(&mut self) -> Result<()> {
        Ok(self.output.copy_from_slice(&self.initial)?)
    }

    fn check(&self) -> Result<()> {
        let (found, expected) = (numbers(&self.output.download()?), &*self.expected);
        assert_eq!(found.len(), expected.len(), "a case expects a number for each of its output's");
        let Tolerance { absolute, relative } = self.tolerance;
        let is_close = |i: usize| (found[i] - expected[i]).abs() <= absolute + relative * expected[i].abs();
        let mut wrong = (0..found.len()).filter(|&i| !is_close(i));
        let Some(first) = wrong.next() else { return Ok(()) };
        let (count, len, found, expected) = (1 + wrong.count(), found.len(), found[first], expected[first]);
        Err(format!("{count} of {len} numbers are wrong; number {first} is {found}, and should be {expected}").into())
    }
}
