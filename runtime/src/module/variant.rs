//! Decides whether a launch can use its kernel's variant.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use warpsmith_abi::variant::{Argument, Item, MAX_ARGUMENTS, MAX_STEPS, Step, WIDEST_ACCESS, evaluate};

use crate::freeze::copy_frozen;
use crate::grid::Shape;
use crate::{Image, RawModule, Result, lock};

pub(super) struct LoadedVariant {
    pub entry: usize,
    steps: Vec<Step>,
    arguments: Vec<Argument>,
    blocks: Option<u16>,
    /// With more registers than the plain entry, it allows smaller blocks.
    block_threads: u32,
    /// Most launches of a kernel have the numbers of the one before, and so need not run its steps.
    last: Mutex<Decision>,
}

#[derive(Default)]
struct Decision {
    /// The blocks and the threads of a block, of which no launch has none.
    grid: [[u32; 3]; 2],
    inputs: Vec<Input>,
    /// The variant's blocks along x, if it suits the launch.
    blocks: Option<u32>,
    arguments: [u64; MAX_ARGUMENTS],
}

/// What a step takes from a parameter.
struct Input {
    place: [usize; 3],
    /// The step cannot tell apart two values that agree in these bits, or that are both at least `max`.
    mask: u64,
    max: u64,
    value: u64,
}

impl Input {
    fn of(step: &Step) -> Option<Self> {
        let (parameter, offset, bytes, mask, max) = match *step {
            Step::Read(parameter, offset, bytes) => (parameter, offset, bytes, u64::MAX, u64::MAX),
            Step::IsZero(parameter, offset, bytes) => (parameter, offset, bytes, u64::MAX, 1),
            Step::Misalignment(parameter) => (parameter, 0, 8, WIDEST_ACCESS - 1, u64::MAX),
            Step::Constant(_) | Step::Blocks(_) | Step::Threads(_) | Step::Apply(..) => return None,
        };
        Some(Self { place: [parameter.into(), offset.into(), bytes.into()], mask, max, value: 0 })
    }
}

impl LoadedVariant {
    pub fn find(image: &Image, code: &RawModule, kernel: &str) -> Result<Option<Self>> {
        let variant = image.variants.iter().find(|variant| variant.kernel == kernel);
        let Some((variant, entry)) = variant.and_then(|it| Some((it, code.find(it.entry)?))) else { return Ok(None) };
        let (mut steps, mut arguments, mut blocks) = (Vec::new(), Vec::new(), None);
        for item in variant.items() {
            match item.expect("a bundle's variants are as `warpsmith-build` wrote them") {
                Item::Step(step) => steps.push(step),
                Item::Argument(argument) => arguments.push(argument),
                Item::Blocks(step) => blocks = Some(step),
            }
        }
        let last = Decision { inputs: steps.iter().filter_map(Input::of).collect(), ..Decision::default() };
        Ok(Some(Self {
            entry,
            steps,
            arguments,
            blocks,
            block_threads: code.limits(entry)?.block_threads,
            last: last.into(),
        }))
    }

    /// If the variant suits the launch, this fits the shape to it and returns its further arguments. The device is
    /// little-endian, as the host must be, so an argument of 32 bits is the start of its `u64`.
    ///
    /// # Safety
    ///
    /// `parameters` point to the kernel's PTX parameters.
    #[inline]
    pub unsafe fn prepare<'a>(
        &self,
        parameters: &[*const u8],
        shape: &mut Shape,
        arguments: &'a mut MaybeUninit<[u64; MAX_ARGUMENTS]>,
    ) -> Option<&'a [u64]> {
        let read = |parameter: usize, offset, len| {
            let (mut bytes, place) = ([0; 8], parameters[parameter].wrapping_add(offset));
            // SAFETY: a bundle's steps read within the parameters. They may meet padding, as in another case of an enum.
            let copy = |to: &mut [u8]| unsafe { copy_frozen(place, to) };
            // Most are lengths and addresses, for which a constant size spares two calls of `memcpy`.
            if len == 8 {
                copy(&mut bytes)
            } else {
                copy(&mut bytes[..len])
            }
            u64::from_le_bytes(bytes)
        };
        let (mut last, grid) = (lock(&self.last), [shape.blocks.into(), shape.block.into()]);
        let mut is_new = std::mem::replace(&mut last.grid, grid) != grid;
        for Input { place: [parameter, offset, len], mask, max, value } in &mut last.inputs {
            let now = (read(*parameter, *offset, *len) & *mask).min(*max);
            is_new |= std::mem::replace(value, now) != now;
        }
        if is_new {
            last.blocks = self.decide(&mut last);
        }
        shape.blocks.x = last.blocks?;
        Some(&arguments.write(last.arguments)[..self.arguments.len()])
    }

    /// Fills in the arguments, and returns the blocks.
    #[inline(never)]
    fn decide(&self, Decision { grid, inputs, arguments, .. }: &mut Decision) -> Option<u32> {
        let ([blocks, threads], mut numbers) = (*grid, [0; MAX_STEPS]);
        (threads.iter().product::<u32>() <= self.block_threads).then_some(())?;
        evaluate(&self.steps, *grid, inputs.iter().map(|input| input.value), &mut numbers)?;
        arguments.iter_mut().zip(&self.arguments).for_each(|(slot, argument)| *slot = argument.value(&numbers));
        Some(self.blocks.map_or(blocks[0], |step| numbers[usize::from(step)].cast_unsigned()))
    }
}
