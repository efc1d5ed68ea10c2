//! Bounds a kernel's integers by numbers that the host can compute from a launch.
//!
//! This is interval arithmetic whose ends are [steps](super::steps). Where the prover must show that `y * width + x` is small
//! in every launch, this finds that it is at most `(height - 1) * width + width - 1`, and leaves the rest to the host. Every
//! step fails if its number does not fit in an `i32`. So a value that has a range fits too, and nothing wrapped on the way.
//!
//! What makes a range right is apart from what makes it useful. A range that is not *tight*, or the made-up launch that
//! [`Steps`](super::steps::Steps) tries, only decide whether to rely on a range. A wrong guess there makes launches fall back
//! to the plain entry.

mod conditions;
mod facts;
mod inputs;
mod interval;
mod loops;
mod searches;
mod sums;
mod values;

use rustc_hash::{FxHashMap, FxHashSet};

pub use facts::Context;
use facts::Fact;
pub use interval::{Intervals, Range};
pub use values::checked_factors;

use super::parameters::Parameter;
use super::steps::Number;
use crate::analysis::{Flow, PostDominators};
use crate::llvm::{Ir, Value};

/// The values that may be evaluated, for each of the kernel's instructions. The rest stay unknown.
const FUEL_PER_INSTRUCTION: usize = 24;
/// A longer chain of arithmetic is unlikely to be an index, and is not followed.
const MAX_DEPTH: usize = 40;

pub struct Ranges<'a, 'c> {
    pub intervals: Intervals,
    ir: &'a Ir<'c>,
    kernel: Value<'c>,
    parameters: &'a [Parameter],
    flow: &'a Flow<'c>,
    /// Without the edges to panics.
    joins: &'a PostDominators,
    /// Each with the context that it adds to.
    facts: Vec<(Context, Fact<'c>)>,
    /// What holds at the start and at the end of each block, as far as they have been entered.
    contexts: Vec<[Context; 2]>,
    known: FxHashMap<(Value<'c>, Context), Option<Range>>,
    phis: FxHashMap<Value<'c>, Option<Range>>,
    /// See [`Self::roots`].
    roots: FxHashMap<Value<'c>, u64>,
    /// Each instruction's place in the kernel, by which the terms of a sum are ordered.
    order: FxHashMap<Value<'c>, usize>,
    /// The blocks whose branch is a check.
    checks: &'a [Option<bool>],
    /// The lengths that the contract ties to other numbers.
    tied: FxHashSet<Number>,
    fuel: usize,
    depth: usize,
}

impl<'a, 'c> Ranges<'a, 'c> {
    /// `checks` has for each block the outcome with which its branch does not panic, if the other one does.
    pub fn new(
        ir: &'a Ir<'c>,
        parameters: &'a [Parameter],
        (flow, joins): (&'a Flow<'c>, &'a PostDominators),
        checks: &'a [Option<bool>],
    ) -> Self {
        let instructions = flow.instructions();
        let mut ranges = Self {
            intervals: Intervals::default(),
            ir,
            kernel: instructions[0].0.function(),
            parameters,
            flow,
            joins,
            facts: Vec::new(),
            contexts: Vec::new(),
            known: FxHashMap::default(),
            phis: FxHashMap::default(),
            roots: FxHashMap::default(),
            order: instructions.iter().map(|&(instruction, _)| instruction).zip(0..).collect(),
            checks,
            tied: FxHashSet::default(),
            fuel: FUEL_PER_INSTRUCTION * instructions.len(),
            depth: 0,
        };
        ranges.find_roots(&instructions);
        ranges.follow_contract();
        ranges
    }

    /// The range of an integer of 32 or 64 bits, wherever the context holds.
    pub fn of(&mut self, value: Value<'c>, context: Context) -> Option<Range> {
        let bits = value.bits().filter(|bits| matches!(bits, 32 | 64))?;
        let context = if self.is_uniform(value) { Context::START } else { context };
        if let Some(&known) = self.known.get(&(value, context)) {
            return known;
        }
        if self.depth == MAX_DEPTH || self.fuel == 0 {
            return None;
        }
        (self.depth, self.fuel) = (self.depth + 1, self.fuel - 1);
        let range = match self.is_uniform(value) {
            true => self.of_operation(value, context),
            false => self.of_sum(&self.sum(value), context),
        };
        self.depth -= 1;
        let range = range.or_else(|| self.of_type(bits));
        self.known.insert((value, context), range);
        range
    }

    /// As [`Self::of`], but `None` where nothing is known beyond the type.
    pub fn bounded(&mut self, value: Value<'c>, context: Context) -> Option<Range> {
        let range = self.of(value, context)?;
        let is_extreme = |end| self.intervals.steps.as_constant(end).is_some_and(|it| it.abs() >= i32::MAX.into());
        (!is_extreme(range.low) && !is_extreme(range.high)).then_some(range)
    }

    /// The one number that a value has in a launch.
    pub fn exact(&mut self, value: Value<'c>) -> Option<Range> {
        self.is_uniform(value).then(|| self.of(value, Context::START))?.filter(|range| range.is_exact())
    }

    /// The range of a value that is read as unsigned.
    pub fn unsigned(&mut self, value: Value<'c>, context: Context) -> Option<Range> {
        self.of(value, context).and_then(|range| self.intervals.unsigned(range))
    }

    /// What holds at the start of a block.
    pub fn context(&self, block: usize) -> Context {
        self.contexts[block][0]
    }

    fn of_type(&mut self, bits: u32) -> Option<Range> {
        (bits == 32).then(|| self.intervals.between(i32::MIN.into(), i32::MAX.into()))?
    }
}
