//! A case at one size on one device, and the comparison with the CPU.

use std::cell::OnceCell;

use warpsmith::{Buffer, Device, DeviceCopy, Pod};
use warpsmith_device::float::{Bf16, F16, F16x2};
use warpsmith_device::vector::{Packed, Vector};

use crate::twins::case::Prepared;
use crate::twins::expected::Answers;
use crate::twins::{Expected, Loaded, Result, Side};

/// The inputs and the output of a [`Case`](crate::twins::Case), on a device. Both sides use the same buffers.
pub trait Problem {
    /// Starts one side's kernel and copies nothing, so it can be timed. The side is on the problem's device.
    fn launch(&mut self, side: &Side) -> Result<()>;

    /// Puts the output back as it was before any launch, by a copy within the device that it does not wait for.
    fn reset(&mut self) -> Result<()>;

    /// Compares the output with what one launch should make of it. The first call computes that, on the CPU in `f64`.
    fn check(&self) -> Result<()>;

    /// Like `check`, for about a thousand elements or rows. It is for sizes that the CPU cannot follow.
    fn check_sample(&self) -> Result<()>;
}

/// An element of an output.
pub trait Element: DeviceCopy {
    /// Fills an output that the kernel must overwrite.
    const UNWRITTEN: Self;

    /// The one or more numbers that it holds.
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
    u8: 0x55, u8::from;
    i8: i8::MIN, i8::from;
    u16: 0x5555, u16::from;
    i32: i32::MAX, i32::from;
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

impl<T: Element, const N: usize> Element for [T; N] {
    const UNWRITTEN: Self = [T::UNWRITTEN; N];

    fn numbers(self) -> impl Iterator<Item = f64> {
        self.into_iter().flat_map(T::numbers)
    }
}

pub(crate) fn numbers<T: Element>(elements: &[T]) -> Vec<f64> {
    elements.iter().flat_map(|element| element.numbers()).collect()
}

/// An output that the kernel must overwrite.
pub fn unwritten<T: Element>(len: u32) -> Vec<T> {
    vec![T::UNWRITTEN; len as usize]
}

/// A result may be off by the sum of both parts.
#[derive(Clone, Copy)]
pub struct Tolerance {
    /// The same for every number.
    pub absolute: f64,
    /// A share of the right number.
    pub relative: f64,
}

impl Tolerance {
    /// No error at all.
    pub const EXACT: Self = Self { absolute: 0.0, relative: 0.0 };

    /// For a sum in `f32` of so many terms from -1 to 1, in any order. A missing term is far outside it.
    pub fn of_sum(terms: u32) -> Self {
        Self { absolute: 1e-6 + 4e-7 * f64::from(terms), relative: 1e-6 }
    }
}

/// `initial` is the output before a launch, and `expected` its numbers after one. `launch` owns the inputs.
pub fn problem<T: Element>(
    device: &Device,
    initial: Vec<T>,
    tolerance: Tolerance,
    launch: impl Fn(&Loaded, &mut Buffer<T>) -> warpsmith::Result<()> + 'static,
    expected: Expected,
) -> Prepared {
    let (output, initial) = (device.upload(&initial)?, device.upload(&initial)?);
    let (all, sample) = Default::default();
    Ok(Box::new(OnDevice { output, initial, tolerance, launch: Box::new(launch), expected, all, sample }))
}

type Launch<T> = Box<dyn Fn(&Loaded, &mut Buffer<T>) -> warpsmith::Result<()>>;

struct OnDevice<T: Element> {
    output: Buffer<T>,
    initial: Buffer<T>,
    tolerance: Tolerance,
    launch: Launch<T>,
    expected: Expected,
    all: OnceCell<Answers>,
    sample: OnceCell<Answers>,
}

impl<T: Element> OnDevice<T> {
    /// It downloads only the elements that it has answers for.
    fn compare(&self, answers: &Answers) -> Result<()> {
        let width = T::UNWRITTEN.numbers().count();
        let end = answers.last().map(|(start, run)| start + run.len());
        assert_eq!(end, Some(self.output.len() * width), "a case expects a number for each of its output's");
        let Tolerance { absolute, relative } = self.tolerance;
        let is_close = |found: f64, right: f64| (found - right).abs() <= absolute + relative * right.abs();
        let mut wrong = Vec::new();
        for (start, run) in answers {
            let elements = self.output.slice(start / width..(start + run.len()).div_ceil(width))?.download()?;
            let found = elements.into_iter().flat_map(T::numbers).skip(start % width);
            wrong.extend((*start..).zip(found.zip(run)).filter(|&(_, (found, &right))| !is_close(found, right)));
        }
        let Some((first, (found, right))) = wrong.first() else { return Ok(()) };
        let (count, len) = (wrong.len(), answers.iter().map(|(_, run)| run.len()).sum::<usize>());
        Err(format!("{count} of {len} numbers are wrong; number {first} is {found}, and should be {right}").into())
    }
}

impl<T: Element> Problem for OnDevice<T> {
    fn launch(&mut self, side: &Side) -> Result<()> {
        if matches!(&side.0, Loaded::Nvcc(module) if module.0.device() != self.output.device()) {
            return Err("the side is loaded on another device; load it on the problem's".into());
        }
        Ok((self.launch)(&side.0, &mut self.output)?)
    }

    fn reset(&mut self) -> Result<()> {
        Ok(self.initial.device().default_stream().copy(&self.initial, &mut self.output)?)
    }

    fn check(&self) -> Result<()> {
        self.compare(self.all.get_or_init(|| self.expected.all()))
    }

    fn check_sample(&self) -> Result<()> {
        self.compare(self.sample.get_or_init(|| self.expected.sample()))
    }
}
