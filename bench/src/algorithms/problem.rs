//! One case's buffers on a device, and each side's call on them.

use warpsmith::{Buffer, Device};
use warpsmith_algorithms::Algorithms;

use super::Side;
use super::cases::{Case, Shape};
use super::cub::{Call, Cub};
use super::expected::Results;
use super::inputs::Inputs;
use crate::compare::Result;

/// Where one side's results go. An algorithm that works in place also has its input here.
pub struct Outputs {
    pub first: Buffer<u8>,
    pub second: Buffer<u8>,
    /// How many elements were selected.
    pub count: Buffer<u32>,
}

impl Outputs {
    fn new(shape: Shape, inputs: &Inputs) -> Result<Self> {
        let (device, all) = (inputs.values.device(), inputs.values.len());
        let one = all / inputs.len;
        let [first, second] = match shape {
            Shape::Reduce => [one, 0],
            Shape::ReduceWithIndex => [one, size_of::<u32>()],
            Shape::Segmented => [one * (inputs.offsets.len() - 1), 0],
            Shape::Scan | Shape::Select => [all, 0],
            Shape::Sort => [all, inputs.payloads.len()],
            Shape::Partition => [all, all],
            Shape::RunLengths => [all, size_of::<u32>() * inputs.len],
            Shape::Histogram { bins } => [size_of::<u32>() * bins, 0],
        };
        Ok(Self { first: device.zeros(first)?, second: device.zeros(second)?, count: device.zeros(1)? })
    }
}

pub struct Problem {
    case: &'static Case,
    pub inputs: Inputs,
    outputs: [Outputs; 2],
    /// The other halves of the double buffers of CUB's sort.
    spares: [Buffer<u8>; 2],
    /// Whether CUB's last result is in those.
    is_swapped: bool,
    /// CUB's. Ours belongs to [`Algorithms`].
    scratch: Buffer<u8>,
}

impl Problem {
    pub fn new(case: &'static Case, device: &Device, len: usize) -> Result<Self> {
        let inputs = (case.inputs)(device, len)?;
        let outputs = [Outputs::new(case.shape, &inputs)?, Outputs::new(case.shape, &inputs)?];
        let spare = |like: &Buffer<u8>| device.zeros(if case.shape == Shape::Sort { like.len() } else { 0 });
        let spares = [spare(&inputs.values)?, spare(&inputs.payloads)?];
        Ok(Self { case, inputs, outputs, spares, is_swapped: false, scratch: device.zeros(0)? })
    }

    /// Starts to restore the input of an algorithm that works in place.
    pub fn reset(&mut self, side: Side) -> Result<()> {
        if matches!(self.case.shape, Shape::Scan | Shape::Sort) {
            let (stream, outputs) = (self.inputs.values.device().default_stream(), &mut self.outputs[side as usize]);
            stream.copy(&self.inputs.values, &mut outputs.first)?;
            stream.copy(&self.inputs.payloads, &mut outputs.second)?;
        }
        Ok(())
    }

    pub fn start_ours(&mut self, algorithms: &Algorithms) -> Result<()> {
        Ok((self.case.ours)(algorithms, &self.inputs, &mut self.outputs[Side::Ours as usize])?)
    }

    /// The first call also allocates the scratch memory.
    pub fn start_cub(&mut self, cub: &Cub) -> Result<()> {
        let (inputs, outputs) = (&self.inputs, &self.outputs[Side::Cub as usize]);
        let (second_input, parts) = match self.case.shape {
            Shape::Segmented => (inputs.offsets.address(), inputs.offsets.len() - 1),
            Shape::Histogram { bins } => (0, bins),
            _ => (inputs.flags.address(), 0),
        };
        let mut call = Call {
            inputs: [inputs.values.address(), second_input],
            outputs: [outputs.first.address(), outputs.second.address()],
            spares: self.spares.each_ref().map(Buffer::address),
            count: outputs.count.address(),
            len: inputs.len.try_into()?,
            parts: parts.try_into()?,
            ..Call::default()
        };
        if self.scratch.is_empty() {
            // SAFETY: without scratch memory, the call uses no array.
            unsafe { cub.call(self.case.name, &mut call, &mut self.scratch)? };
            self.scratch = inputs.values.device().zeros(call.scratch_bytes.max(1))?;
        }
        (call.scratch, call.scratch_bytes) = (self.scratch.address(), self.scratch.len());
        // SAFETY: `new` sized each array for the case's shape and type, and no other stream is in use.
        unsafe { cub.call(self.case.name, &mut call, &mut self.scratch)? };
        self.is_swapped = call.is_swapped;
        Ok(())
    }

    /// What a side's last call gave, in the form that ours has.
    pub fn results(&self, side: Side) -> Result<Results> {
        let Outputs { first, second, count } = &self.outputs[side as usize];
        let (all, kept) = (first.len(), count.download()?[0] as usize * size_of::<u32>());
        let start = |of: &Buffer<u8>, bytes: usize| of.slice(..bytes)?.download();
        Ok(match (self.case.shape, side) {
            (Shape::Sort, Side::Cub) if self.is_swapped => [self.spares[0].download()?, self.spares[1].download()?],
            (Shape::Select, _) => [start(first, kept)?, Vec::new()],
            (Shape::RunLengths, _) => [start(first, kept)?, start(second, kept)?],
            (Shape::Partition, Side::Ours) => [start(first, kept)?, start(second, all.saturating_sub(kept))?],
            // CUB puts the rejected values at the end of its one output, the last first.
            (Shape::Partition, Side::Cub) => {
                let mut rejected = first.slice(kept..)?.download()?;
                rejected.as_chunks_mut::<{ size_of::<u32>() }>().0.reverse();
                [start(first, kept)?, rejected]
            }
            _ => [first.download()?, second.download()?],
        })
    }
}

/// Fails unless `found` is what `source` gave, bit for bit.
pub fn compare(found: &Results, expected: &Results, source: &str) -> Result<()> {
    let mut pairs = ["first", "second"].into_iter().zip(found.iter().zip(expected));
    let Some((which, (found, expected))) = pairs.find(|(_, (found, expected))| found != expected) else {
        return Ok(());
    };
    Err(match found.iter().zip(expected).position(|(a, b)| a != b) {
        Some(byte) => format!("its {which} result differs from {source}'s at byte {byte}"),
        None => format!("its {which} result has {} bytes, and {source}'s has {}", found.len(), expected.len()),
    }
    .into())
}

#[test]
fn a_wrong_byte_and_a_wrong_length_are_both_errors() {
    let error = |found| compare(&[vec![1], found], &[vec![1], vec![2, 3]], "CUB").err().map(|it| it.to_string());
    assert_eq!(error(vec![2, 3]), None);
    assert_eq!(error(vec![2, 4]).unwrap(), "its second result differs from CUB's at byte 1");
    assert_eq!(error(vec![2]).unwrap(), "its second result has 1 bytes, and CUB's has 2");
}
