//! The ranges of phis: of choices, and of the counters of loops.

use warpsmith_abi::variant::Operation::Add;

use super::facts::{Fact, mirrored, parts};
use super::{Context, Range, Ranges};
use crate::analysis::holding;
use crate::llvm::{Opcode, Predicate, Value};

/// A phi at the head of a loop with one way in and one way round.
pub(super) struct Counter<'c> {
    pub phi: Value<'c>,
    start: Value<'c>,
    pub next: Value<'c>,
    header: usize,
    latch: usize,
    /// What holds on the way in.
    pub context: Context,
}

/// A comparison that holds.
pub(super) type Test<'c> = (Value<'c>, Predicate, Value<'c>);

impl<'c> Ranges<'_, 'c> {
    pub(super) fn of_phi(&mut self, phi: Value<'c>) -> Option<Range> {
        if let Some(&known) = self.phis.get(&phi) {
            return known;
        }
        let block = self.flow.block_of(phi).filter(|&block| block < self.contexts.len())?;
        // While its range is sought, it is unknown to the values that come round the loop.
        self.phis.insert(phi, None);
        let incoming = phi.incoming().into_iter().filter_map(|(value, from)| Some((value, self.flow.number(from)?)));
        let (earlier, later): (Vec<_>, Vec<_>) = incoming.partition(|&(_, from)| from < block);
        let range = match (&earlier[..], &later[..]) {
            (_, []) => self.of_join(&earlier, block),
            (&[(start, _)], &[(next, latch)]) if self.flow.dominates(block, latch) => {
                // A context of its own keeps what is found meanwhile from later questions.
                let context = self.with(self.contexts[block][0], Fact::Condition(u64::MAX, Vec::new()));
                self.of_counter(&Counter { phi, start, next, header: block, latch, context })
            }
            _ => None,
        };
        self.phis.insert(phi, range);
        range
    }

    fn of_join(&mut self, incoming: &[(Value<'c>, usize)], block: usize) -> Option<Range> {
        let mut all: Option<Range> = None;
        for &(value, from) in incoming {
            let context = self.on_edge(from, block);
            let range = self.bounded(value, context)?;
            all = Some(all.map_or(Some(range), |all| self.intervals.either(all, range))?);
        }
        // A launch that takes one arm has no thread in the other.
        let fork = self.flow.blocks[self.flow.blocks[block].dominator].value.end();
        all.map(|all| all.tight_if(all.is_tight && (incoming.len() == 1 || !self.is_uniform(fork))))
    }

    fn of_counter(&mut self, counter: &Counter<'c>) -> Option<Range> {
        let start = self.bounded(counter.start, counter.context)?;
        self.of_steps(counter, start).or_else(|| self.of_choices(counter, start))
    }

    fn of_steps(&mut self, counter: &Counter<'c>, start: Range) -> Option<Range> {
        let &Counter { phi, next, context, .. } = counter;
        let tests = self.tests(counter, false);
        let mut step = self.sum(next);
        let Some(own) = step.varying.iter().position(|&term| term == (phi, 1)) else {
            if next.is_instruction() && next.is(Opcode::LLVMLShr) && next.operand(0) == phi {
                return self.intervals.unsigned(start).and_then(|start| self.intervals.up_to(start, 0));
            }
            let next = self.bounded(next, context).or_else(|| self.below_limit(next, counter, &tests))?;
            return self.intervals.either(start, next);
        };
        step.varying.remove(own);
        let step = self.of_sum(&step, context)?;
        let falls = self.intervals.steps.limits(step.high)[1] < 0;
        let step = if falls { step } else { self.intervals.unsigned(step)? };
        let last = tests.into_iter().find_map(|test| self.last_value(counter, test, step, falls))?;
        let both = self.intervals.either(start, last)?;
        let ends = if falls { [both.low, start.high] } else { [start.low, both.high] };
        let range = self.intervals.new_range(ends, &[start, last]);
        // By induction the counter stays in this range, if one more step from there does not wrap.
        let beyond = self.intervals.apply(Add, range, step)?;
        Some(self.intervals.given(range, &[beyond]).tight_if(start.is_tight && last.is_tight && !last.falls))
    }

    pub(super) fn is_before(&self, value: Value<'c>, Counter { header, .. }: &Counter<'c>) -> bool {
        self.flow.block_of(value).is_some_and(|block| block != *header && self.flow.dominates(block, *header))
    }

    /// The comparisons that hold whenever a loop goes round, the last first, each both ways. Those of checks and
    /// assumptions do not say how far a loop is meant to go, and count only on request.
    pub(super) fn tests(&self, counter: &Counter<'c>, with_checks: bool) -> Vec<Test<'c>> {
        let (mut edges, mut block, mut assumed) = (vec![(counter.latch, counter.header)], counter.latch, Vec::new());
        loop {
            let assumptions = self.flow.blocks[block].value.body().filter(|it| with_checks && it.is_assumption());
            assumed.extend(assumptions.map(|it| (it.operand(0), true)));
            if block == counter.header {
                break;
            }
            if let [from] = self.flow.blocks[block].predecessors[..] {
                edges.push((from, block));
            }
            block = self.flow.blocks[block].dominator;
        }
        let conditions = edges.into_iter().filter(|&(from, _)| with_checks || self.checks[from].is_none());
        let conditions = conditions.filter_map(|(from, to)| self.flow.edge(from, to)).chain(assumed);
        let tests = conditions.flat_map(|(all, outcome)| parts(all, outcome).into_iter().map(move |it| (it, outcome)));
        let tests = tests.filter_map(|(it, outcome)| Some((it, holding(it, outcome)?)));
        tests
            .flat_map(|(it, holds)| {
                [(it.operand(0), holds, it.operand(1)), (it.operand(1), mirrored(holds), it.operand(0))]
            })
            .collect()
    }

    /// A range whose far end the next value of the counter does not pass, if this test holds.
    fn last_value(
        &mut self,
        counter: &Counter<'c>,
        (tested, predicate, limit): Test<'c>,
        step: Range,
        falls: bool,
    ) -> Option<Range> {
        use Predicate::*;
        let &Counter { phi, start, next, context, .. } = counter;
        (self.is_before(limit, counter) && (tested == next || tested == phi)).then_some(())?;
        let margin = match predicate {
            LLVMIntULT | LLVMIntSLT if !falls => -1,
            LLVMIntULE | LLVMIntSLE if !falls => 0,
            LLVMIntSGT if falls => 1,
            LLVMIntSGE if falls => 0,
            LLVMIntNE if step.is_exact() => -self.intervals.steps.as_constant(step.low).filter(|it| it.abs() == 1)?,
            _ => return None,
        };
        let mut range = self.bounded(limit, context)?;
        if matches!(predicate, LLVMIntULT | LLVMIntULE) {
            range = self.intervals.unsigned(range)?;
        } else if predicate == LLVMIntNE {
            // The counter must meet the limit, and so not start beyond it.
            let gap = self.of_sum(&self.sum_of(vec![(limit, -margin), (start, margin)]), context)?;
            let spare = self.intervals.apply_constant(Add, gap, -i64::from(tested == next))?;
            let (distance, start) = (self.intervals.scaled(gap, -margin)?, self.bounded(start, context)?);
            let given = [self.intervals.unsigned(spare)?, self.intervals.apply(Add, start, distance)?];
            range = self.intervals.given(range, &given);
        }
        let last = self.intervals.apply_constant(Add, range, margin)?;
        if tested == next {
            Some(last)
        } else {
            self.intervals.apply(Add, last, step).map(|it| it.tight_if(last.is_tight))
        }
    }
}
