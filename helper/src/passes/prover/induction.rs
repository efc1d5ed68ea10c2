//! Bounds the counters of loops. A bound is guessed from the loop's test, and proved by induction.

use rustc_hash::FxHashSet;

use super::polynomial::Polynomial;
use super::{ProgramPoint, Prover};
use crate::analysis::{holding, junction};
use crate::llvm::{Opcode, Predicate, Value};

/// A start or a limit that comes from more arithmetic than this gives no bound.
const MAX_OPERATIONS: usize = 256;

/// That a phi at the head of a loop stays on one side of a value from before the loop.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Guess<'c> {
    phi: Value<'c>,
    limit: Value<'c>,
    /// `Some(n)` for `phi <= limit + n`, and `None` for `phi >= limit`.
    slack: Option<i128>,
}

/// The edges into a loop's header: those from outside, or the back edges.
#[derive(Clone, Copy, PartialEq)]
pub enum Edges {
    Entering,
    Returning,
}

impl<'c> Prover<'_, 'c> {
    /// Adds as facts, and returns, the guesses that hold on entering the loop that this block heads.
    pub(super) fn guess_about_loop(&mut self, header: usize, refuted: &FxHashSet<Guess<'c>>) -> Vec<Guess<'c>> {
        let flow = self.flow;
        let Some(&latch) = flow.latches(header).first() else { return Vec::new() };
        let mut guesses = Vec::new();
        for phi in flow.blocks[header].value.body().take_while(|it| it.is(Opcode::LLVMPHI)) {
            if phi.bits().is_some() {
                guesses.extend(self.guesses(phi, latch, header));
            }
        }
        guesses.retain(|guess| {
            let is_earlier = |block| block != header && flow.dominates(block, header);
            flow.block_of(guess.limit).is_some_and(is_earlier)
                && !refuted.contains(guess)
                && self.holds_on_edges(guess, Edges::Entering)
        });
        for guess in &guesses {
            if let Some(fact) = self.margin(guess, guess.phi) {
                // With a constant limit as well, most questions about the counter need no search.
                let limit = self.exact(guess.phi).and_then(|phi| Some((fact.plus(&phi)?, phi)));
                if let Some((limit, phi)) = limit.filter(|_| guess.slack.is_some()) {
                    Polynomial::constant(self.max(&limit)).minus(&phi).into_iter().for_each(|it| self.add(it, header));
                }
                self.add(fact, header);
            }
        }
        guesses
    }

    fn guesses(&self, phi: Value<'c>, latch: usize, header: usize) -> Vec<Guess<'c>> {
        use Predicate::*;
        let incoming = phi.incoming();
        let by_latch =
            |is_wanted| incoming.iter().find(|(_, from)| (*from == self.flow.blocks[latch].value) == is_wanted);
        let Some((&(next, _), &(start, _))) = by_latch(true).zip(by_latch(false)) else { return Vec::new() };
        let is_update = next.is_instruction() && next.operands().any(|operand| operand == phi);
        let step = (is_update && next.is(Opcode::LLVMAdd)).then(|| next.operand(1).integer()).flatten();
        let falls = step.is_some_and(|step| step >> (phi.bits().unwrap_or(64).min(64) - 1) != 0);

        let mut guesses = Vec::new();
        if falls || is_update && next.is(Opcode::LLVMLShr) {
            guesses.push(Guess { phi, limit: start, slack: Some(0) });
        }
        let Some((test, outcome)) = self.flow.edge(latch, header) else { return guesses };
        let mut tests = vec![test];
        if let Some((first, second, _)) = junction(test).filter(|junction| junction.2 == outcome) {
            tests = vec![first, second];
        }
        for (test, predicate) in tests.into_iter().filter_map(|test| Some((test, holding(test, outcome)?))) {
            let [a, b] = [test.operand(0), test.operand(1)];
            let (counter, limit, slack) = match predicate {
                LLVMIntNE if falls => {
                    guesses.extend((a == next).then_some(Guess { phi, limit: phi.constant(1), slack: None }));
                    continue;
                }
                LLVMIntNE if b == next || b == phi => (b, a, -1),
                LLVMIntULT | LLVMIntSLT | LLVMIntNE => (a, b, -1),
                LLVMIntUGT | LLVMIntSGT => (b, a, -1),
                LLVMIntULE | LLVMIntSLE => (a, b, 0),
                LLVMIntUGE | LLVMIntSGE => (b, a, 0),
                LLVMIntEQ => continue,
            };
            if counter == next || next.is(Opcode::LLVMZExt) && next.operand(0) == counter {
                guesses.push(Guess { phi, limit, slack: Some(slack) });
            } else if let Some(step) = step.filter(|_| counter == phi && !falls) {
                guesses.push(Guess { phi, limit, slack: Some(slack + i128::from(step)) });
            }
        }
        if step.is_some() && !falls && next.never_wraps() && start.integer().is_some_and(|start| start > 0) {
            guesses.push(Guess { phi, limit: start, slack: None });
        }
        guesses
    }

    pub(super) fn holds_on_edges(&mut self, guess: &Guess<'c>, edges: Edges) -> bool {
        let flow = self.flow;
        let Some(header) = flow.block_of(guess.phi) else { return false };
        guess.phi.incoming().into_iter().all(|(value, from)| {
            let is_wanted = |&block: &usize| flow.dominates(header, block) == (edges == Edges::Returning);
            let Some(block) = flow.number(from).filter(is_wanted) else { return true };
            // An edge from a later block that is not a latch enters an irreducible cycle, about which nothing is known
            // yet.
            if edges == Edges::Entering && block > header {
                return false;
            }
            let mut goals = vec![self.margin(guess, value)];
            if edges == Edges::Entering {
                goals.extend(self.promised_differences([value, guess.limit]));
            }
            let point = ProgramPoint { block, given: flow.edge(block, header) };
            self.at(point, |prover| goals.into_iter().all(|goal| prover.proves(goal, block)))
        })
    }

    /// The subtractions behind some values that only promise not to go below zero.
    ///
    /// A loop can be entered with a start or a limit that is poison, as long as nothing branches on that. A fact such as
    /// `counter <= a - b` would then say that `a >= b`, which may be the very check that is still to come.
    fn promised_differences(&mut self, values: [Value<'c>; 2]) -> Vec<Option<Polynomial>> {
        let (mut pending, mut seen, mut differences) = (Vec::from(values), FxHashSet::default(), Vec::new());
        while let Some(value) = pending.pop() {
            if seen.len() > MAX_OPERATIONS {
                // `None` is a goal that is never proved, so the guess is dropped.
                return vec![None];
            }
            // The walk stops at a phi, which is an unknown of its own.
            if value.is_instruction() && value.bits().is_some() && !value.is(Opcode::LLVMPHI) && seen.insert(value) {
                if value.is(Opcode::LLVMSub) && value.never_wraps() {
                    differences.push(self.exact(value));
                }
                pending.extend(value.operands());
            }
        }
        differences
    }

    /// Not negative if the guess holds with this value for the phi.
    fn margin(&mut self, guess: &Guess<'c>, value: Value<'c>) -> Option<Polynomial> {
        let (value, limit) = (self.exact(value)?, self.exact(guess.limit)?);
        match guess.slack {
            Some(slack) => limit.plus_constant(slack)?.minus(&value),
            None => value.minus(&limit),
        }
    }
}
