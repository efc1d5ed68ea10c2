//! Conditions that the host can decide for the whole launch.

use warpsmith_abi::variant::Operation::{Add, AtLeast, Equal, Less, Max, Min};
use warpsmith_abi::variant::Step;

use super::facts::{Fact, mirrored, parts};
use super::{Context, Range, Ranges, checked_factors};
use crate::analysis::{holding, junction};
use crate::llvm::{Opcode, Predicate, Value};

impl<'c> Ranges<'_, 'c> {
    /// The outcome of a condition that is the same throughout a launch, as an exact range of 0 or 1.
    pub(super) fn truth(&mut self, condition: Value<'c>) -> Option<Range> {
        (self.is_uniform(condition) && condition.bits() == Some(1) && self.fuel > 0).then_some(())?;
        self.fuel -= 1;
        if let Some(number) = condition.integer() {
            return self.intervals.constant(number as i64);
        }
        if let Some((first, second, both)) = junction(condition) {
            let (first, second) = (self.truth(first)?, self.truth(second)?);
            return self.intervals.apply(if both { Min } else { Max }, first, second);
        }
        let (truth, is_negated) = match condition.predicate() {
            Some(predicate) => self.comparison(predicate, condition.operand(0), condition.operand(1))?,
            None if condition.is(Opcode::LLVMTrunc) => {
                let byte = self.read(condition.operand(0))?;
                (self.intervals.apply_constant(warpsmith_abi::variant::Operation::And, byte, 1)?, false)
            }
            None => return None,
        };
        if is_negated { self.intervals.apply_constant(Equal, truth, 0) } else { Some(truth) }
    }

    /// The outcome of a comparison, and whether that is still to be negated.
    fn comparison(&mut self, predicate: Predicate, a: Value<'c>, b: Value<'c>) -> Option<(Range, bool)> {
        use Predicate::*;
        if matches!(predicate, LLVMIntEQ | LLVMIntNE) {
            let is_equal = match self.place(a).filter(|_| b.integer() == Some(0)) {
                Some((index, offset, bytes)) => self.input(Step::IsZero(index, offset, bytes), [0, 1], 0)?,
                None => {
                    let (a, b) = (self.exact(a)?, self.exact(b)?);
                    self.intervals.apply(Equal, a, b)?
                }
            };
            return Some((is_equal, predicate == LLVMIntNE));
        }
        let (mut a, mut b) = (self.exact(a)?, self.exact(b)?);
        if matches!(predicate, LLVMIntULT | LLVMIntULE | LLVMIntUGT | LLVMIntUGE) {
            (a, b) = (self.intervals.unsigned(a)?, self.intervals.unsigned(b)?);
        }
        let (a, b) =
            if matches!(predicate, LLVMIntUGT | LLVMIntSGT | LLVMIntULE | LLVMIntSLE) { (b, a) } else { (a, b) };
        Some((
            self.intervals.apply(Less, a, b)?,
            matches!(predicate, LLVMIntULE | LLVMIntSLE | LLVMIntUGE | LLVMIntSGE),
        ))
    }

    /// Ranges that the host can evaluate only if a condition has this outcome wherever the context holds. `None` unless that
    /// is likely of every launch in which the condition does.
    pub fn demand(&mut self, condition: Value<'c>, outcome: bool, context: Context) -> Option<Vec<Range>> {
        let mut is_reached = self.intervals.constant(1)?;
        let premises =
            self.facts(context).filter_map(|it| if let Fact::Premise(range) = it { Some(*range) } else { None });
        for premise in Vec::from_iter(premises) {
            is_reached = self.intervals.apply(Min, is_reached, premise)?;
        }
        let demand = |part: Value<'c>| {
            if !outcome && checked_factors(part).is_some() {
                return self.of_checked_product(part, context);
            }
            let holds = match self.truth(part) {
                Some(truth) => self.intervals.apply_constant(Equal, truth, outcome.into())?,
                None => self.holds(holding(part, outcome)?, part.operand(0), part.operand(1), context)?,
            };
            let roots = self.roots_of_limits(part, 0);
            (self.intervals.steps.as_constant(holds.low) != Some(0) && self.is_likely(holds, roots, context))
                .then(|| self.intervals.apply(AtLeast, holds, is_reached))?
        };
        parts(condition, outcome).into_iter().map(demand).collect()
    }

    /// An exact range that is 1 only if a comparison holds in every thread.
    fn holds(&mut self, predicate: Predicate, a: Value<'c>, b: Value<'c>, context: Context) -> Option<Range> {
        use Predicate::*;
        let (smaller, margin) = match predicate {
            LLVMIntULT | LLVMIntULE => (self.unsigned(a, context)?, predicate == LLVMIntULT),
            LLVMIntSLT | LLVMIntSLE => (self.bounded(a, context)?, predicate == LLVMIntSLT),
            LLVMIntNE if b.integer() == Some(0) => return self.holds(LLVMIntULT, b, a, context),
            // What LLVM makes of an array's check, for a counter that would have to meet the end to pass it.
            LLVMIntNE if b.is_constant() && a.is_instruction() && a.is(Opcode::LLVMPHI) => {
                return self.holds(LLVMIntULT, a, b, context);
            }
            LLVMIntNE | LLVMIntEQ => return None,
            _ => return self.holds(mirrored(predicate), b, a, context),
        };
        // Terms that both sides have cancel, as in the check that `start <= start + len`.
        let gap = self.of_sum(&self.sum_of(vec![(b, 1), (a, -1)]), context).filter(|gap| gap.is_tight)?;
        // If the larger side does not fit in 32 bits, it may have wrapped.
        let larger = if self.is_uniform(b) { self.exact(b)? } else { self.intervals.apply(Add, smaller, gap)? };
        let gap = self.intervals.given(gap, &[smaller, larger]);
        let (least, limit) = (self.intervals.end(gap, gap.low), self.intervals.constant(i64::from(margin) - 1)?);
        self.intervals.apply(Less, limit, least)
    }

    /// For the check `row * width + column < len`, where the row is data of up to 32 bits: the row, and an exact range that it is
    /// below if and only if the check passes.
    pub fn as_rows(&mut self, condition: Value<'c>, outcome: bool, context: Context) -> Option<(Value<'c>, Range)> {
        let [index, len] = match holding(condition, outcome)? {
            Predicate::LLVMIntULT => [0, 1],
            Predicate::LLVMIntUGT => [1, 0],
            _ => return None,
        }
        .map(|side| condition.operand(side));
        let mut column = self.sum(index);
        let is_word = |it: Value<'c>| {
            it.is_instruction() && it.is(Opcode::LLVMZExt) && it.operand(0).bits() <= Some(32) && it.bits() == Some(64)
        };
        let place = (0..column.varying.len()).find(|&it| self.bounded(column.varying[it].0, context).is_none())?;
        let (term, factor) = column.varying.remove(place);
        let (row, width) = match term.is_instruction() && term.is(Opcode::LLVMMul) {
            true => {
                let side = term.operands().position(|it| self.is_uniform(it))?;
                (
                    term.operand(1 - side),
                    self.exact(term.operand(side)).and_then(|it| self.intervals.scaled(it, factor))?,
                )
            }
            false => (term, self.intervals.constant(Some(factor).filter(|&it| it > 1)?)?),
        };
        let (len, column) =
            (self.exact(len)?, self.of_sum(&column, context).and_then(|it| self.intervals.unsigned(it))?);
        let intervals = &mut self.intervals;
        (is_word(row) && column.is_tight && intervals.steps.trial(column.high) < intervals.steps.trial(width.low))
            .then_some(())?;
        // The rows that have this column, which must be as many for each column.
        let width = intervals.apply_constant(AtLeast, width, 1)?;
        let rest = intervals
            .unsigned(len)
            .and_then(|len| intervals.apply(Add, len, width))
            .and_then(|it| intervals.minus(it, column))?;
        let rest = intervals.apply_constant(Add, rest, -1).and_then(|it| intervals.apply_constant(Max, it, 0))?;
        let rows = intervals.over(rest, width)?;
        let [least, most] = [rows.low, rows.high].map(|end| intervals.end(rows, end));
        Some((row, intervals.apply(AtLeast, least, most)?))
    }

    /// An exact range that the host can evaluate only if a value is 0.
    pub fn demand_zero(&mut self, range: Range) -> Option<Range> {
        let is_zero = self.intervals.apply_constant(Equal, range, 0)?;
        self.intervals.apply_constant(AtLeast, is_zero, 1)
    }

    /// The roots that a value's limits vary with. What wraps at a size or is clamped to one is meant to reach it, whichever threads
    /// come there.
    fn roots_of_limits(&self, value: Value<'c>, depth: usize) -> u64 {
        use Opcode::*;
        let is_size = |it: &Value<'c>| self.is_uniform(*it) && !it.is_constant();
        match value.opcode().filter(|_| value.is_instruction() && depth < 6) {
            Some(LLVMURem) if !value.operand(1).is_constant() => 0,
            Some(LLVMCall)
                if value.intrinsic().is_some_and(|it| it.ends_with("min")) && value.arguments().iter().any(is_size) =>
            {
                0
            }
            Some(LLVMSelect) if value.operand(1).integer() == Some(0) => {
                self.roots_of_limits(value.operand(2), depth + 1)
            }
            Some(LLVMICmp | LLVMAdd | LLVMMul | LLVMZExt | LLVMFreeze) => {
                value.operands().fold(0, |roots, it| roots | self.roots_of_limits(it, depth + 1))
            }
            _ => self.roots(value),
        }
    }

    /// Whether `holds` is likely to be 1 in the launches that do not fail the check, which has these roots.
    ///
    /// It is not if the check is under a condition that the ranges do not reflect, as `x[i + 1]` is under `i % 2 == 0`. But
    /// where the contract gives all lengths, the made-up launch can tell.
    fn is_likely(&self, holds: Range, roots: u64, context: Context) -> bool {
        let sources = self.intervals.sources([holds]);
        let is_missed = |fact: &Fact| match fact {
            Fact::Condition(own, made) => own & !roots == 0 && !made.iter().any(|&range| sources.has(range)),
            _ => false,
        };
        let steps = &self.intervals.steps;
        let lengths = Vec::from_iter(steps.needed_by([holds.low]).into_iter().filter(|&it| self.is_length(it)));
        let is_informed = !lengths.is_empty() && lengths.iter().all(|it| self.tied.contains(it));
        !self.facts(context).any(is_missed) || is_informed && steps.trial(holds.low) == 1
    }
}
