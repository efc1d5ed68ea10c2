//! Proves inequalities between a function's unsigned integers, products included.
//!
//! LLVM reasons about sums, so `y < height` and `x < width` tell it nothing about `y * width + x`. Here each integer is
//! a [`Polynomial`] in unknowns (`values`), and each branch, assumption and loop gives facts of the form "this
//! polynomial is not negative" (`facts`, `induction`). A goal is proved by subtracting multiples of facts from it until
//! what is left cannot be negative (`search`). Every step is exact, so a limit on effort can lose a proof, but
//! cannot make a wrong one.
//!
//! An instruction that promises not to wrap is poison where it does, and LLVM moves it above the check that kept the
//! promise. So the prover derives no fact from the promise alone. It uses the polynomial only in a question about the
//! value itself, where any answer is valid for poison, and in a fact from a branch or an assumption, where poison would
//! be undefined behaviour.
//!
//! A prover does not follow edits to the function, so a pass asks all its questions before it changes anything.

mod derived;
mod facts;
mod induction;
mod polynomial;
mod scopes;
mod search;
#[cfg(test)]
mod tests;
mod values;

use rustc_hash::FxHashMap;

use polynomial::{Monomial, Polynomial, Unknown};
use scopes::Scopes;

use crate::analysis::{Flow, SpecialRegister, junction};
use crate::llvm::{Opcode, Value};

pub struct Prover<'f, 'c> {
    flow: &'f Flow<'c>,
    /// By number. The first is a placeholder, and there are none until the first question.
    unknowns: Vec<UnknownInfo<'c>>,
    numbers: FxHashMap<Meaning<'c>, Unknown>,
    values: FxHashMap<Value<'c>, Polynomial>,
    /// The parameters that the contract equates with an expression.
    aliases: FxHashMap<Value<'c>, Value<'c>>,
    /// What holds at the [`ProgramPoint`] of the question, beyond what holds in its block.
    supposed: Vec<Polynomial>,
}

/// What an unknown stands for.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Meaning<'c> {
    Value(Value<'c>),
    /// Such as `tid.x`, which is the same at every read.
    Register(SpecialRegister),
    /// A polynomial divided by a constant, and rounded down.
    Quotient(Polynomial, i128),
    /// The same for a divisor that is no constant, and is not zero.
    Ratio(Polynomial, Polynomial),
}

struct UnknownInfo<'c> {
    meaning: Meaning<'c>,
    max: i128,
    /// Not negative wherever the unknown has a value.
    definition: Vec<Polynomial>,
    /// Each is not negative in the blocks that its own dominates, and bounds this unknown.
    facts: Scopes<Polynomial>,
}

/// Where a value matters: in a block, and perhaps only if a condition has this outcome.
#[derive(Clone, Copy)]
pub struct ProgramPoint<'c> {
    block: usize,
    given: Option<(Value<'c>, bool)>,
}

impl ProgramPoint<'_> {
    pub fn block(block: usize) -> Self {
        Self { block, given: None }
    }
}

impl<'f, 'c> Prover<'f, 'c> {
    pub fn new(flow: &'f Flow<'c>) -> Self {
        let (numbers, values, aliases) = Default::default();
        Self { flow, unknowns: Vec::new(), numbers, values, aliases, supposed: Vec::new() }
    }

    /// The point that covers every use of a comparison or an address, which may have been hoisted above its guard.
    pub fn where_used(&self, instruction: Value<'c>) -> Option<ProgramPoint<'c>> {
        let users = instruction.users();
        if let [user] = users[..]
            && let Some((first, second, both_are)) = junction(user)
            && second == instruction
        {
            return Some(ProgramPoint { block: self.flow.block_of(user)?, given: Some((first, both_are)) });
        }
        let block = |user: Value<'c>| self.flow.block_of(if user.is(Opcode::LLVMPHI) { instruction } else { user });
        users.into_iter().filter_map(block).reduce(|a, b| self.flow.common_dominator(a, b)).map(ProgramPoint::block)
    }

    /// Whether the sum of some integers is at most `max`.
    pub fn is_at_most(&mut self, values: &[Value<'c>], max: u64, point: ProgramPoint<'c>) -> bool {
        self.learn();
        let goal =
            values.iter().try_fold(Polynomial::constant(max.into()), |rest, &value| rest.minus(&self.exact(value)?));
        self.at(point, |prover| prover.proves(goal, point.block))
    }

    /// The outcome of a comparison, if it can have only one.
    pub fn decide(&mut self, comparison: Value<'c>, point: ProgramPoint<'c>) -> Option<bool> {
        self.learn();
        self.at(point, |prover| {
            [true, false].into_iter().find(|&outcome| match prover.relation(comparison, outcome, point.block) {
                Some(facts::Relation::NotNegative(goal)) => prover.proves(Some(goal), point.block),
                Some(facts::Relation::Zero(goal)) => {
                    prover.proves(goal.scaled(-1), point.block) && prover.proves(Some(goal), point.block)
                }
                Some(facts::Relation::NotZero(goal)) => prover.away_from_zero(&goal, -1, point.block).is_some(),
                None => false,
            })
        })
    }

    /// For `y * width + x` and a `length` of `width * height`, where `x` is below `width`: `y` and the parameter `height`.
    /// The index is then below the length exactly if `y` is below `height`.
    pub fn as_rows(&mut self, index: Value<'c>, length: Value<'c>, point: ProgramPoint<'c>) -> Option<[Value<'c>; 2]> {
        self.learn();
        let both_ways = |value: Value<'c>, opcode| {
            let pair = (value.is_instruction() && value.is(opcode)).then(|| [value.operand(0), value.operand(1)]);
            pair.into_iter().flat_map(|[a, b]| [[a, b], [b, a]])
        };
        let sums = both_ways(index, Opcode::LLVMAdd);
        let mut readings =
            sums.flat_map(|[product, x]| both_ways(product, Opcode::LLVMMul).map(move |[y, width]| [y, width, x]));
        readings.find_map(|[row, width, x]| {
            let [y, width, x] = [self.exact(row)?, self.exact(width)?, self.exact(x)?];
            let (height, rest) = self.exact(length)?.divide(1, Monomial::of(width.as_unknown()?));
            let Meaning::Value(height) = self.unknowns[usize::from(height.as_unknown()?)].meaning else { return None };
            let is_exact = rest.terms().is_empty() && self.exact(index)? == y.times(&width)?.plus(&x)?;
            let is_in_row =
                |prover: &mut Self| prover.proves(width.minus(&x).and_then(|it| it.plus_constant(-1)), point.block);
            (is_exact && height.is_argument() && height.bits() <= row.bits() && self.at(point, is_in_row))
                .then_some([row, height])
        })
    }

    fn at<T>(&mut self, point: ProgramPoint<'c>, ask: impl FnOnce(&mut Self) -> T) -> T {
        if let Some((condition, outcome)) = point.given {
            let mut given = Vec::new();
            self.consequences(condition, outcome, point.block, &mut given);
            self.supposed = given;
        }
        let answer = ask(self);
        self.supposed.clear();
        answer
    }

    fn max(&self, polynomial: &Polynomial) -> i128 {
        polynomial.bound(1, &|unknown| self.unknowns[usize::from(unknown)].max)
    }
}
