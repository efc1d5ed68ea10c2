//! Decides what a kernel's variant may take for granted. It changes nothing.

mod divisions;
mod indices;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use warpsmith_abi::variant::{Argument, MAX_ARGUMENTS, MAX_STEPS, Operation, Step};

use super::alignment::{self, Wanted, Word};
use super::casts;
use super::division::Division;
use super::parameters::Parameter;
use super::program::needed_steps;
use super::ranges::{Context, Range, Ranges};
use crate::analysis::symbols::DIMENSIONS_ATTRIBUTE;
use crate::analysis::{Flow, GpuOp};
use crate::llvm::{Ir, Opcode, Value};

/// The arguments that are kept free for a wide variant's own.
const RESERVED_ARGUMENTS: usize = 4;
/// With so many steps on the host, no more checks are decided, and then no more indices narrowed. The rest are for divisions.
const STEPS_FOR_CHECKS: usize = MAX_STEPS - 64;
const STEPS_FOR_INDICES: usize = MAX_STEPS - 32;

/// What is known of a value that leads to an index.
#[derive(Clone, Copy, Default)]
pub struct Known {
    /// The argument that the host computes it in.
    pub argument: Option<usize>,
    /// It fits in an `i32`, and with `true` is not negative either.
    pub fits: Option<bool>,
    /// Its operation gives the true result in 32 bits, and with `true` also if the operands are read as unsigned.
    pub is_exact: Option<bool>,
}

#[derive(Clone, Default)]
pub struct Plan<'c> {
    /// The blocks whose branch goes one way in the whole launch, with its outcome.
    pub decided: FxHashMap<usize, bool>,
    /// The blocks whose check comes down to a row being below an argument, with the outcome for that.
    pub rows: FxHashMap<usize, (Value<'c>, usize, bool)>,
    /// The slices that start at a multiple of so many bytes, by their parameters.
    pub aligned: BTreeMap<usize, u64>,
    /// The accesses that have more alignment than they say, with that.
    pub words: Vec<(Value<'c>, u64)>,
    /// The threads of a block modulo the size of a warp.
    pub zeros: Vec<Value<'c>>,
    /// The addresses whose index fits in 32 bits only because a check has passed.
    pub checked: Vec<Value<'c>>,
    /// The casts from floats for which 32 bits do.
    pub casts: Vec<Value<'c>>,
    pub values: FxHashMap<Value<'c>, Known>,
    pub divisions: FxHashMap<Value<'c>, Division>,
    /// The indices and compared values that fit, each with its user.
    pub indices: Vec<(Value<'c>, Value<'c>)>,
    /// Their steps are still numbered among all that were tried.
    pub arguments: Vec<Argument>,
    /// What the host must be able to evaluate.
    pub ranges: Vec<Range>,
}

impl<'c> Plan<'c> {
    pub fn new(
        ir: &Ir<'c>,
        parameters: &[Parameter],
        flow: &Flow<'c>,
        checks: &[Option<bool>],
        ranges: &mut Ranges<'_, 'c>,
    ) -> Self {
        let mut planner = Planner { plan: Self::default(), flow, ranges, counted: (0, 0) };
        for (number, block) in flow.blocks.iter().enumerate() {
            let context = planner.ranges.enter(number, |from| planner.plan.decided.contains_key(&from));
            if let Some((condition, outcome)) = block.value.condition().zip(checks[number])
                && planner.is_within(STEPS_FOR_CHECKS)
            {
                planner.plan_check(number, condition, outcome, context);
            }
        }
        let instructions = flow.instructions();
        for (parameter, wanted) in alignment::wanted(ir, instructions[0].0.function(), parameters) {
            planner.plan_alignment(parameter, wanted);
        }
        for &(access, _) in &instructions {
            let word = alignment::word(ir, access, |factor| planner.ranges.is_uniform(factor));
            if let Some(word) = word.filter(|it| matches!(parameters[it.parameter], Parameter::Slice(_))) {
                planner.plan_word(access, word);
            }
        }
        if instructions.iter().any(|(it, _)| matches!(GpuOp::of(*it), Some(GpuOp::Warp(_)))) {
            instructions.iter().for_each(|&(instruction, _)| _ = planner.plan_whole_warps(instruction));
        }
        for &(instruction, block) in &instructions {
            if planner.is_within(STEPS_FOR_INDICES) {
                planner.visit_user(instruction, block, checks);
            }
        }
        for &(instruction, block) in &instructions {
            planner.plan_division(instruction, block);
            if planner.is_within(STEPS_FOR_INDICES)
                && let Some(demands) = casts::can_shorten(instruction, flow, planner.ranges)
            {
                planner.plan.ranges.extend(demands);
                planner.plan.casts.push(instruction);
            }
        }
        planner.note_signs();
        planner.plan
    }

    /// The place of an argument among the variant's further ones.
    pub fn argument(&mut self, kind: fn(u16) -> Argument, exact: Range) -> usize {
        let argument = kind(exact.low.0);
        self.ranges.push(exact);
        self.arguments.iter().position(|&it| it == argument).unwrap_or_else(|| {
            self.arguments.push(argument);
            self.arguments.len() - 1
        })
    }

    fn has_room(&self, arguments: usize) -> bool {
        self.arguments.len() + arguments + RESERVED_ARGUMENTS <= MAX_ARGUMENTS
    }
}

struct Planner<'a, 'r, 'c> {
    plan: Plan<'c>,
    flow: &'a Flow<'c>,
    ranges: &'a mut Ranges<'r, 'c>,
    /// How many ranges the plan had when its steps were last counted, and those steps.
    counted: (usize, usize),
}

impl<'c> Planner<'_, '_, 'c> {
    fn is_within(&mut self, steps: usize) -> bool {
        let intervals = &self.ranges.intervals;
        if intervals.steps.count() > steps && self.counted.0 != self.plan.ranges.len() && self.counted.1 <= steps {
            self.counted = (self.plan.ranges.len(), needed_steps(intervals, &self.plan, None).len());
        }
        self.counted.1 <= steps
    }

    fn plan_check(&mut self, block: usize, condition: Value<'c>, outcome: bool, context: Context) {
        if let Some(demands) = self.ranges.demand(condition, outcome, context) {
            self.plan.ranges.extend(demands);
            self.plan.decided.insert(block, outcome);
        } else if let Some((row, rows)) =
            self.ranges.as_rows(condition, outcome, context).filter(|_| self.plan.has_room(1))
        {
            let rows = self.plan.argument(Argument::Value, rows);
            self.plan.rows.insert(block, (row, rows, outcome));
        }
    }

    fn plan_alignment(&mut self, parameter: usize, Wanted { align, accesses }: Wanted<'c>) -> Option<()> {
        let misalignment = self.ranges.misalignment(parameter as u8, align)?;
        self.plan.ranges.push(self.ranges.demand_zero(misalignment)?);
        self.plan.aligned.insert(parameter, align);
        self.plan.words.extend(accesses);
        Some(())
    }

    fn plan_word(&mut self, access: Value<'c>, word: Word<'c>) -> Option<()> {
        let mut rests = vec![self.ranges.misalignment(word.parameter as u8, word.size)?];
        for (stride, bits) in word.strides {
            let stride = self.ranges.exact(stride)?;
            rests.push(self.ranges.intervals.apply_constant(Operation::And, stride, (1 << bits) - 1)?);
        }
        let demands: Option<Vec<_>> = rests.into_iter().map(|rest| self.ranges.demand_zero(rest)).collect();
        self.plan.ranges.extend(demands?);
        self.plan.words.push((access, word.size));
        Some(())
    }

    /// The device library has other code for a block that ends in part of a warp, which few launches have.
    fn plan_whole_warps(&mut self, mask: Value<'c>) -> Option<()> {
        (mask.is(Opcode::LLVMAnd) && mask.operand(1).integer() == Some(31) && self.ranges.is_uniform(mask))
            .then_some(())?;
        let threads = self.ranges.exact(mask.operand(0))?;
        let steps = &self.ranges.intervals.steps;
        let is_size = |it| matches!(steps.step(it), Step::Threads(_) | Step::Apply(Operation::Mul, ..));
        // The rows of a block of two dimensions are often shorter than a warp.
        let is_row = steps.step(threads.low) == Step::Threads(0)
            && mask.function().text(DIMENSIONS_ATTRIBUTE).as_deref() == Some("2");
        (steps.needed_by([threads.low]).into_iter().all(is_size) && !is_row).then_some(())?;
        let rest = self.ranges.intervals.apply_constant(Operation::And, threads, 31)?;
        self.plan.ranges.push(self.ranges.demand_zero(rest)?);
        self.plan.zeros.push(mask);
        self.plan.values.insert(mask, Known::default());
        Some(())
    }
}
