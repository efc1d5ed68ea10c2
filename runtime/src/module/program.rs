//! Runs a variant's steps on the numbers of a launch.

use warpsmith_abi::variant::{MAX_STEPS, Operation, Step, WIDEST_ACCESS};

use crate::freeze::copy_frozen;

/// The blocks and the threads of a block, along each axis.
pub(super) type Extents = [[u32; 3]; 2];

/// The steps by their kind, each with its index. Only operations depend on others, so they go last.
#[derive(Default)]
pub(super) struct Program {
    /// One for each step. It is 0 for those that are no constants.
    constants: Vec<i32>,
    pub inputs: Vec<Input>,
    /// With their places in [`Extents`].
    extents: Vec<(u8, [u8; 2])>,
    operations: Vec<(u8, Operation, [u8; 2])>,
}

/// What a step takes from a parameter.
pub(super) struct Input {
    place: [usize; 3],
    /// The step cannot tell apart two values that agree in these bits, or that are both at least `max`.
    mask: u64,
    max: u64,
    index: u8,
    step: Step,
}

impl Program {
    pub fn push(&mut self, step: Step) {
        let short = |index: usize| u8::try_from(index).expect("a variant has at most 256 steps");
        let index = short(self.constants.len());
        self.constants.push(if let Step::Constant(number) = step { number } else { 0 });
        let (parameter, offset, bytes, mask, max) = match step {
            Step::Read(parameter, offset, bytes) => (parameter, offset, bytes, u64::MAX, u64::MAX),
            Step::IsZero(parameter, offset, bytes) => (parameter, offset, bytes, u64::MAX, 1),
            Step::Misalignment(parameter) => (parameter, 0, 8, WIDEST_ACCESS - 1, u64::MAX),
            Step::Constant(_) => return,
            Step::Blocks(axis) => return self.extents.push((index, [0, axis])),
            Step::Threads(axis) => return self.extents.push((index, [1, axis])),
            Step::Apply(it, a, b) => return self.operations.push((index, it, [a, b].map(usize::from).map(short))),
        };
        self.inputs.push(Input { place: [parameter.into(), offset.into(), bytes.into()], mask, max, index, step });
    }

    /// Fills in a number for each step, unless one fails. `values` are what the inputs have read.
    #[inline]
    pub fn run(&self, extents: Extents, values: &[u64], numbers: &mut [i32; MAX_STEPS]) -> Option<()> {
        numbers[..self.constants.len()].copy_from_slice(&self.constants);
        for (input, &value) in self.inputs.iter().zip(values) {
            numbers[usize::from(input.index)] = match input.step {
                Step::Read(.., 8) => value.cast_signed().try_into().ok()?,
                Step::IsZero(..) => (value == 0).into(),
                _ => value as i32,
            };
        }
        for &(index, [kind, axis]) in &self.extents {
            numbers[usize::from(index)] = extents[usize::from(kind)][usize::from(axis)].try_into().ok()?;
        }
        for &(index, operation, [a, b]) in &self.operations {
            numbers[usize::from(index)] = operation.apply(numbers[usize::from(a)], numbers[usize::from(b)])?;
        }
        Some(())
    }
}

impl Input {
    /// # Safety
    ///
    /// `parameters` point to the kernel's PTX parameters.
    #[inline]
    pub unsafe fn read(&self, parameters: &[*const u8]) -> u64 {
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

#[test]
fn a_number_that_does_not_fit_rules_the_variant_out() {
    let mut program = Program::default();
    [Step::Read(0, 0, 8), Step::Threads(0), Step::Apply(Operation::Mul, 0, 1)]
        .into_iter()
        .for_each(|it| program.push(it));
    let product = |value: i64| {
        let mut numbers = [0; MAX_STEPS];
        program.run([[1; 3], [2; 3]], &[value.cast_unsigned()], &mut numbers).map(|()| numbers[2])
    };
    assert_eq!([-3, (1 << 30) - 1, 1 << 30, 1 << 32].map(product), [Some(-6), Some(i32::MAX - 1), None, None]);
}
