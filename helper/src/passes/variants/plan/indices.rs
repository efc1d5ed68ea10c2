//! Chooses the values that a variant computes in 32 bits, or gets from the host.

use rustc_hash::FxHashSet;
use warpsmith_abi::variant::{Argument, Operation, Step};

use super::{Known, Planner};
use crate::analysis::SpecialRegister;
use crate::llvm::{Opcode, Value};
use crate::passes::checks::is_assumed;
use crate::passes::variants::program::needed_steps;
use crate::passes::variants::ranges::Context;
use crate::passes::variants::steps::Number;

impl<'c> Planner<'_, '_, 'c> {
    /// Asking for a value's range makes the variant depend on it. So only what leads to an address, a comparison or a
    /// conversion is asked for, and not such as a seed that happens to be added to the thread's index.
    pub(super) fn visit_user(&mut self, user: Value<'c>, block: usize, checks: &[Option<bool>]) {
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

    pub(super) fn visit(&mut self, value: Value<'c>) {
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

    /// An argument such as `len - 1` is not negative if the host tests that for some other reason.
    pub(super) fn note_signs(&mut self) {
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
