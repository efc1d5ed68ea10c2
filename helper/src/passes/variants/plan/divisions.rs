//! Chooses the divisions that become multiplications, and how wide each must be.

use rustc_hash::FxHashSet;
use warpsmith_abi::variant::{Argument, Step};

use super::Planner;
use crate::llvm::{Opcode, Value};
use crate::passes::variants::division::{Dividend, Division};
use crate::passes::variants::ranges::Range;

impl<'c> Planner<'_, '_, 'c> {
    pub(super) fn plan_division(&mut self, instruction: Value<'c>, block: usize) -> Option<()> {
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
