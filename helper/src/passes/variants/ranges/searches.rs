//! The ranges of what a loop carries without counting: the ends of a binary search, what is left of a slice, the best index so far,
//! the slot of a ring.

use warpsmith_abi::variant::Operation::{Add, AtLeast};

use super::loops::{Counter, Test};
use super::{Range, Ranges};
use crate::llvm::{Opcode, Predicate, Value};

/// The values that an iteration may choose among.
const MAX_CHOICES: usize = 16;

impl<'c> Ranges<'_, 'c> {
    /// By induction, a phi has its start, or a value that an iteration chooses, or something between 0 and those.
    pub(super) fn of_choices(&mut self, counter: &Counter<'c>, start: Range) -> Option<Range> {
        if let Some(range) = self.of_ring(counter, start) {
            return Some(range);
        }
        let tests = self.tests(counter, true);
        let (mut pending, mut seen, mut all, mut shrinks) = (vec![counter.next], vec![counter.phi], start, false);
        while let Some(value) = pending.pop() {
            if seen.contains(&value) {
                continue;
            }
            (seen.len() <= MAX_CHOICES).then(|| seen.push(value))?;
            if is_at_most(value, counter.phi, &tests) {
                shrinks = true;
            } else if let Some(range) = self.of_choice_in_loop(value, counter, &tests) {
                all = self.intervals.either(all, range)?;
            } else {
                pending.extend(self.alternatives(value, counter)?);
            }
        }
        if shrinks {
            all = self.intervals.unsigned(all).and_then(|all| self.intervals.up_to(all, 0))?;
        }
        // Data decides how far it gets.
        Some(all.tight_if(false))
    }

    /// `if i + 1 == len { 0 } else { i + 1 }`, which is also what LLVM makes of `(i + 1) % len`, from a start below `len`.
    fn of_ring(&mut self, &Counter { phi, next, .. }: &Counter<'c>, start: Range) -> Option<Range> {
        let [test, zero, sum] = next.is(Opcode::LLVMSelect).then(|| [0, 1, 2].map(|index| next.operand(index)))?;
        let is_step = sum.is(Opcode::LLVMAdd) && sum.operands().eq([phi, phi.constant(1)]);
        (is_step && zero.integer() == Some(0) && test.predicate() == Some(Predicate::LLVMIntEQ)).then_some(())?;
        let len = test.operand(1 - test.operands().position(|it| it == sum)?);
        let len = self.exact(len).and_then(|len| self.intervals.unsigned(len))?;
        let slots = self.intervals.up_to(len, 1)?;
        let is_inside = start.high == slots.high || self.intervals.steps.as_constant(start.high) == Some(0);
        (is_inside && self.intervals.is_not_negative(start)).then_some(())?;
        let is_not_empty = self.intervals.apply_constant(AtLeast, len, 1)?;
        Some(self.intervals.given(slots, &[start, is_not_empty]))
    }

    fn of_choice_in_loop(&mut self, value: Value<'c>, counter: &Counter<'c>, tests: &[Test<'c>]) -> Option<Range> {
        self.bounded(value, counter.context).or_else(|| self.below_limit(value, counter, tests)).or_else(|| {
            let number = (value.is_instruction() && value.is(Opcode::LLVMAdd)).then(|| value.operand(1))?;
            let range = self.below_limit(value.operand(0), counter, tests)?;
            self.intervals.apply_constant(Add, range, number.signed_integer()?)
        })
    }

    /// The range of a value, however that is computed, if the loop goes round only while it is below some limit.
    pub(super) fn below_limit(&mut self, value: Value<'c>, counter: &Counter<'c>, tests: &[Test<'c>]) -> Option<Range> {
        let is_value = |it| it == value || value.is(Opcode::LLVMZExt) && value.operand(0) == it;
        let is_limit = |&&(tested, predicate, limit): &&Test<'c>| {
            is_value(tested) && predicate == Predicate::LLVMIntULT && self.is_before(limit, counter)
        };
        let &(.., limit) = tests.iter().find(is_limit)?;
        let limit = self.unsigned(limit, counter.context)?;
        self.intervals.up_to(limit, 1)
    }

    /// What a `select` or the end of an `if` chooses among. A phi at the head of a loop has values of earlier iterations, of
    /// which the tests say nothing.
    fn alternatives(&self, value: Value<'c>, counter: &Counter<'c>) -> Option<Vec<Value<'c>>> {
        let block = self.flow.block_of(value).filter(|_| value.is_instruction() && !self.is_before(value, counter))?;
        match value.opcode()? {
            Opcode::LLVMSelect => Some(vec![value.operand(1), value.operand(2)]),
            Opcode::LLVMPHI if self.flow.blocks[block].predecessors.iter().all(|&from| from < block) => {
                Some(value.operands().collect())
            }
            _ => None,
        }
    }
}

/// Whether a value is no more than a phi, both read as unsigned, whenever the loop goes round.
fn is_at_most<'c>(value: Value<'c>, phi: Value<'c>, tests: &[Test<'c>]) -> bool {
    use Opcode::*;
    let is_part = |it: Value<'c>| {
        it.is_instruction() && matches!(it.opcode(), Some(LLVMLShr | LLVMUDiv | LLVMAnd)) && it.operand(0) == phi
    };
    // A difference that breaks its promise is poison, on which no test can have branched.
    let is_exact = || value.never_wraps() && tests.iter().any(|test| test.0 == value);
    let is_difference = value.is_instruction() && value.is(LLVMSub) && value.operand(0) == phi;
    is_part(value) || is_difference && (is_part(value.operand(1)) || is_exact())
}
