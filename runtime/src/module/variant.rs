//! Decides whether a launch can use its kernel's variant.

use std::mem::MaybeUninit;

use warpsmith_abi::variant::{Argument, Item, MAX_ARGUMENTS, MAX_STEPS, Step, WIDEST_ACCESS, evaluate};

use super::list::{self, List};
use super::memo::Memo;
use crate::freeze::copy_frozen;
use crate::grid::Shape;
use crate::{Image, RawModule, Result};

const AXES: usize = 3;

/// Room for the variant's blocks along x, and then its further arguments.
pub(super) type Decision = [MaybeUninit<u64>; 1 + MAX_ARGUMENTS];

pub(super) struct LoadedVariant {
    pub entry: usize,
    steps: Vec<Step>,
    inputs: Vec<Input>,
    arguments: Vec<Argument>,
    blocks: Option<u16>,
    /// With more registers than the plain entry, it allows smaller blocks.
    block_threads: u32,
    /// Most launches of a kernel have the numbers of the one before, and so need not run its steps.
    last: Memo,
}

/// What a step takes from a parameter.
struct Input {
    place: [usize; 3],
    /// The step cannot tell apart two values that agree in these bits, or that are both at least `max`.
    mask: u64,
    max: u64,
}

impl Input {
    fn of(step: &Step) -> Option<Self> {
        let (parameter, offset, bytes, mask, max) = match *step {
            Step::Read(parameter, offset, bytes) => (parameter, offset, bytes, u64::MAX, u64::MAX),
            Step::IsZero(parameter, offset, bytes) => (parameter, offset, bytes, u64::MAX, 1),
            Step::Misalignment(parameter) => (parameter, 0, 8, WIDEST_ACCESS - 1, u64::MAX),
            Step::Constant(_) | Step::Blocks(_) | Step::Threads(_) | Step::Apply(..) => return None,
        };
        Some(Self { place: [parameter.into(), offset.into(), bytes.into()], mask, max })
    }

    /// # Safety
    ///
    /// `parameters` point to the kernel's PTX parameters.
    #[inline]
    unsafe fn read(&self, parameters: &[*const u8]) -> u64 {
        let [parameter, offset, len] = self.place;
        let read = |len| {
            let mut bytes = [0; 8];
            // SAFETY: a bundle's steps read within the parameters. They may meet padding, as in another case of an enum.
            unsafe { copy_frozen(parameters[parameter].wrapping_add(offset), &mut bytes[..len]) };
            u64::from_le_bytes(bytes)
        };
        // A constant size spares two calls of `memcpy`.
        let value = match len {
            8 => read(8),
            4 => read(4),
            _ => read(len),
        };
        (value & self.mask).min(self.max)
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
        let inputs = Vec::from_iter(steps.iter().filter_map(Input::of));
        let (block_threads, last) =
            (code.limits(entry)?.block_threads, Memo::new(AXES + inputs.len(), 1 + arguments.len()));
        Ok(Some(Self { entry, steps, inputs, arguments, blocks, block_threads, last }))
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
        room: &'a mut Decision,
    ) -> Option<&'a [u64]> {
        // SAFETY: as the caller promises.
        let inputs = self.inputs.iter().map(|input| unsafe { input.read(parameters) });
        let (grid, mut decision) = ([shape.blocks.into(), shape.block.into()], List::new(room));
        let is_known = self.last.recall(axes(grid), inputs.clone(), &mut decision);
        let decision = decision.into_slice();
        if !is_known {
            self.decide(grid, inputs, decision);
        }
        let (&blocks, arguments) = decision.split_first().filter(|(blocks, _)| **blocks > 0)?;
        shape.blocks.x = blocks as u32;
        Some(arguments)
    }

    #[inline(never)]
    fn decide(&self, grid: [[u32; AXES]; 2], inputs: impl ExactSizeIterator<Item = u64>, decision: &mut [u64]) {
        let mut question = list::room::<_, { AXES + MAX_STEPS }>();
        let mut question = List::new(&mut question);
        question.extend(axes(grid).into_iter());
        // Each is read once, since padding may give another number every time.
        question.extend(inputs);
        decision[0] = self.run(grid, &question.as_slice()[AXES..], &mut decision[1..]).unwrap_or(0).into();
        self.last.keep(question.as_slice(), decision);
    }

    /// Fills in the arguments, and returns the blocks.
    fn run(&self, grid @ [blocks, threads]: [[u32; AXES]; 2], inputs: &[u64], arguments: &mut [u64]) -> Option<u32> {
        (threads.iter().product::<u32>() <= self.block_threads).then_some(())?;
        let mut numbers = [0; MAX_STEPS];
        evaluate(&self.steps, grid, inputs.iter().copied(), &mut numbers)?;
        arguments.iter_mut().zip(&self.arguments).for_each(|(slot, argument)| *slot = argument.value(&numbers));
        Some(self.blocks.map_or(blocks[0], |step| numbers[usize::from(step)].cast_unsigned()))
    }
}

/// The blocks and the threads along each axis. No launch has the zeros that a memo starts with.
#[inline]
fn axes([blocks, threads]: [[u32; AXES]; 2]) -> [u64; AXES] {
    std::array::from_fn(|axis| u64::from(blocks[axis]) << 32 | u64::from(threads[axis]))
}
