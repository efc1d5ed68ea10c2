//! Decides what a kernel's variant may take for granted. It changes nothing.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use warpsmith_abi::variant::{Argument, MAX_ARGUMENTS, MAX_STEPS, Operation, Step};

use super::alignment::{self, Word};
use super::casts;
use super::division::{Dividend, Division};
use super::parameters::Parameter;
use super::program::needed_steps;
use super::ranges::{Context, Range, Ranges};
use super::steps::Number;
use crate::analysis::symbols::DIMENSIONS_ATTRIBUTE;
use crate::analysis::{Flow, GpuOp, SpecialRegister};
use crate::llvm::{Ir, Opcode, Value};
use crate::passes::checks::is_assumed;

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
    /// The accesses that are aligned to their size, with that.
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
        for (parameter, align) in alignment::wanted(ir, instructions[0].0.function(), parameters) {
            planner.plan_alignment(parameter, align);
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

    /// An argument such as `len - 1` is not negative if the host tests that for some other reason.
    fn note_signs(&mut self) {
        let steps = &self.ranges.intervals.steps;
        let tested = |number| match steps.step(number) {
            Step::Apply(Operation::AtLeast, tested, least) if steps.limits(Number(least))[0] >= 0 => Some(tested),
            _ => None,
        };
        let natural =
            Vec::from_iter(needed_steps(&self.ranges.intervals, &self.plan, None).into_iter().filter_map(tested));
        for known in self.plan.values.values_mut() {
            if let Some(Argument::Value(step)) = known.argument.map(|index| self.plan.arguments[index])
                && natural.contains(&step)
            {
                known.fits = Some(true);
            }
        }
    }

    fn plan_alignment(&mut self, parameter: usize, align: u64) -> Option<()> {
        let misalignment = self.ranges.misalignment(parameter as u8, align)?;
        self.plan.ranges.push(self.ranges.demand_zero(misalignment)?);
        self.plan.aligned.insert(parameter, align);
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

    /// Asking for a value's range makes the variant depend on it. So only what leads to an address, a comparison or a
    /// conversion is asked for, and not such as a seed that happens to be added to the thread's index.
    fn visit_user(&mut self, user: Value<'c>, block: usize, checks: &[Option<bool>]) {
        let context = self.ranges.context(block);
        let integers = Vec::from_iter(user.operands().filter(|it| matches!(it.bits(), Some(32 | 64))));
        let is_wanted = match user.opcode() {
            Some(Opcode::LLVMGetElementPtr) => true,
            Some(Opcode::LLVMICmp) if !is_assumed(user, 0) => {
                let branches = user.users().into_iter().filter(|it| it.is_branch());
                let blocks = Vec::from_iter(branches.filter_map(|it| self.flow.block_of(it)));
                if user.has_one_use() && blocks.iter().any(|it| self.plan.decided.contains_key(it)) {
                    return;
                }
                let is_check = blocks.iter().any(|&it| checks[it].is_some());
                let is_size = |it: &Value<'c>| self.ranges.is_size(*it);
                let varies = integers.iter().any(|&it| !self.ranges.is_uniform(it));
                is_check && varies
                    || integers.iter().any(is_size)
                    || varies && integers.iter().all(|&it| self.ranges.bounded(it, context).is_some())
            }
            Some(Opcode::LLVMUIToFP | Opcode::LLVMSIToFP) => {
                integers.iter().all(|&it| it.bits() == Some(64) && self.ranges.bounded(it, context).is_some())
            }
            _ => false,
        };
        for value in integers.into_iter().filter(|it| is_wanted && !it.is_constant()) {
            self.visit(value);
            if self.plan.values.get(&value).is_some_and(|known| known.fits.is_some()) {
                self.plan.indices.push((value, user));
            } else if user.element_type().is_some()
                && user.operand_count() == 2
                && value.bits() == Some(64)
                && !value.is(Opcode::LLVMZExt)
            {
                let range = self.ranges.bounded(value, context).filter(|&it| self.ranges.intervals.is_not_negative(it));
                self.plan.checked.extend(range.map(|_| user));
                self.plan.ranges.extend(range);
            }
        }
    }

    fn visit(&mut self, value: Value<'c>) {
        let (mut pending, mut seen) = (vec![value], FxHashSet::default());
        while let Some(value) = pending.pop() {
            let is_new = matches!(value.bits(), Some(32 | 64)) && !value.is_constant() && seen.insert(value);
            let Some(block) = self.flow.block_of(value).filter(|_| is_new && !self.plan.values.contains_key(&value))
            else {
                continue;
            };
            let known = self.examine(value, self.ranges.context(block));
            self.plan.values.insert(value, known);
            if known.argument.is_none() && value.is_instruction() && self.passes_on(value, known) {
                pending.extend(value.operands());
            } else if known.fits.is_some() && value.intrinsic().is_some_and(|name| name == "umin") {
                pending.extend(value.operands().filter(|&it| self.ranges.is_uniform(it)));
            }
        }
    }

    fn examine(&mut self, value: Value<'c>, context: Context) -> Known {
        let Some(range) = self.ranges.bounded(value, context) else { return Known::default() };
        self.plan.ranges.push(range);
        let fits = Some(self.ranges.intervals.is_not_negative(range));
        if self.ranges.is_uniform(value) && range.is_exact() && !is_at_hand(value) && self.plan.has_room(1) {
            return Known { argument: Some(self.plan.argument(Argument::Value, range)), fits, is_exact: None };
        }
        Known { argument: None, fits, is_exact: self.exactness(value, context) }
    }

    fn exactness(&mut self, value: Value<'c>, context: Context) -> Option<bool> {
        use Opcode::*;
        let opcode = value.opcode().filter(|_| value.is_instruction())?;
        let is_call =
            value.intrinsic().is_some_and(|name| name.ends_with("min") || name.ends_with("max") || name == "usub.sat");
        let is_division = matches!(opcode, LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem | LLVMLShr | LLVMAShr);
        (is_call || is_division || matches!(opcode, LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMOr)).then_some(())?;
        // The range of a remainder does not rest on that of its dividend.
        let is_remainder = matches!(opcode, LLVMURem | LLVMSRem);
        (!is_remainder || value.bits() == Some(64)).then_some(())?;
        let mut operand = |index| match is_division {
            true => {
                self.ranges.bounded(value.operand(index), context).and_then(|it| self.ranges.intervals.unsigned(it))
            }
            false => self.ranges.bounded(value.operand(index), context),
        };
        let all = [operand(0)?, operand(1)?, self.ranges.of_operation(value, context)?];
        self.plan.ranges.extend(all);
        Some(all.into_iter().all(|range| self.ranges.intervals.is_not_negative(range)))
    }

    /// Whether an instruction's operands are parts of an index if its result is.
    fn passes_on(&self, instruction: Value<'c>, known: Known) -> bool {
        use Opcode::*;
        match instruction.opcode() {
            Some(LLVMAdd | LLVMSub | LLVMZExt | LLVMSExt | LLVMFreeze) => true,
            Some(LLVMMul | LLVMShl) => !self.ranges.is_hash(instruction),
            Some(LLVMPHI | LLVMSelect | LLVMTrunc | LLVMXor) => known.fits.is_some(),
            Some(LLVMAnd) => known.fits.is_some() && instruction.operand(1).integer().is_some_and(|it| it >> 30 != 0),
            _ => known.is_exact.is_some() || instruction.is_disjoint_or(),
        }
    }

    fn plan_division(&mut self, instruction: Value<'c>, block: usize) -> Option<()> {
        use Opcode::*;
        let opcode = instruction.opcode().filter(|it| matches!(it, LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem))?;
        let (dividend, divisor, context) = (instruction.operand(0), instruction.operand(1), self.ranges.context(block));
        let is_wide = instruction.bits().filter(|bits| matches!(bits, 32 | 64))? == 64;
        if self.ranges.is_uniform(instruction) {
            return self.ranges.exact(instruction).filter(|_| is_wide).map(|_| self.visit(instruction));
        }
        let range = self.ranges.bounded(dividend, context).filter(|&range| is_wide || self.costs_nothing(range));
        if range.is_some() && is_wide {
            self.visit(instruction);
        }
        let divisor = self.ranges.exact(divisor).filter(|_| !divisor.is_constant() && self.plan.has_room(3))?;
        let divisor = self.ranges.intervals.unsigned(divisor)?;
        let is_signed = matches!(opcode, LLVMSDiv | LLVMSRem);
        let not_negative = range.and_then(|range| self.ranges.intervals.unsigned(range));
        let extension = if is_signed { LLVMSExt } else { LLVMZExt };
        let is_word = !is_wide || dividend.is(extension) && dividend.operand(0).bits() <= Some(32);
        let words = (!is_signed && !is_word && not_negative.is_none()).then(|| self.as_word(dividend, 0)).flatten();
        let is_word = is_word || words.is_some();
        self.plan.ranges.extend(words.into_iter().flatten());
        let kind = match not_negative {
            Some(_) => Dividend::Small,
            None if is_signed && (is_word || range.is_some()) => Dividend::SignedWord,
            None if is_signed => Dividend::SignedLong,
            None if is_word => Dividend::Word,
            None => Dividend::Long,
        };
        let is_long = matches!(kind, Dividend::Long | Dividend::SignedLong);
        let multiplier = if is_long { Argument::WideMultiplier } else { Argument::Multiplier };
        let [divisor, multiplier, shift] =
            [Argument::Value, multiplier, Argument::Shift].map(|it| self.plan.argument(it, divisor));
        self.plan.divisions.insert(instruction, Division { kind, divisor, multiplier, shift });
        if let Some(range) = not_negative.or(range.filter(|_| is_signed && !is_word)) {
            self.plan.ranges.push(range);
            self.visit(dividend);
        }
        Some(())
    }

    /// The ranges on which it rests that a value is below 2^32, as is a hash's high half, or the next slot after that of a hash.
    fn as_word(&mut self, value: Value<'c>, depth: usize) -> Option<Vec<Range>> {
        let constant = || value.operand(1).integer();
        let is_word = match value.opcode().filter(|_| value.is_instruction()) {
            Some(Opcode::LLVMZExt) => value.operand(0).bits() <= Some(32),
            Some(Opcode::LLVMLShr) => constant().is_some_and(|shift| shift >= 32),
            Some(Opcode::LLVMAnd) => constant().is_some_and(|mask| mask >> 32 == 0),
            Some(Opcode::LLVMPHI) if depth == 0 => {
                return value
                    .operands()
                    .map(|it| self.as_word(it, 1))
                    .collect::<Option<Vec<_>>>()
                    .map(|it| it.concat());
            }
            _ => false,
        };
        if is_word {
            return Some(Vec::new());
        }
        let range = self.ranges.bounded(value, self.ranges.context(self.flow.block_of(value).unwrap_or(0)))?;
        self.ranges.intervals.is_not_negative(range).then(|| vec![range])
    }

    /// Whether a range rests on no parameter that the variant does not need to be small anyway.
    fn costs_nothing(&self, range: Range) -> bool {
        let intervals = &self.ranges.intervals;
        let parameters = |ranges: &[Range]| {
            let needed = intervals.steps.needed_by(intervals.sources(ranges.iter().copied()).ends);
            FxHashSet::from_iter(needed.into_iter().filter(|&it| matches!(intervals.steps.step(it), Step::Read(..))))
        };
        parameters(&[range]).is_subset(&parameters(&self.plan.ranges))
    }
}

/// Whether a kernel has a uniform value in 32 bits without computing anything.
fn is_at_hand(value: Value) -> bool {
    match value.opcode() {
        Some(Opcode::LLVMZExt | Opcode::LLVMSExt) => true,
        // An address takes the constant for free.
        Some(Opcode::LLVMMul | Opcode::LLVMShl) => value.operand(0).is_argument() && value.operand(1).is_constant(),
        None | Some(Opcode::LLVMLoad) => value.bits() == Some(32),
        _ => SpecialRegister::read_by(value).is_some(),
    }
}
