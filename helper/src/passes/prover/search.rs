//! Looks for a proof that a polynomial is not negative.

use super::Prover;
use super::polynomial::{Monomial, Polynomial, Unknown};

/// The most facts in a proof.
const MAX_DEPTH: usize = 8;
/// The most goals that one question tries to reduce.
const MAX_STEPS: usize = 32;
/// Of an unknown's facts, only so many of the nearest are tried.
const MAX_FACTS: usize = 6;

/// A fact and what it is multiplied by, or `None` for an unknown's limit.
type Reduction<'p> = Option<(&'p Polynomial, Monomial)>;

struct Search<'p, 'f, 'c> {
    prover: &'p Prover<'f, 'c>,
    /// That of the block in a preorder of the dominator tree.
    position: usize,
    steps: usize,
    path: Vec<Reduction<'p>>,
}

impl Prover<'_, '_> {
    pub(super) fn proves(&self, goal: Option<Polynomial>, block: usize) -> bool {
        let position = self.flow.blocks[block].dominated.start;
        goal.is_some_and(|goal| Search { prover: self, position, steps: 0, path: Vec::new() }.proves(&goal))
    }

    /// The nearest facts that bound an unknown in a block.
    pub(super) fn facts_of(&self, unknown: Unknown, block: usize) -> Vec<&Polynomial> {
        let (known, mut facts) = (&self.unknowns[usize::from(unknown)].facts, Vec::new());
        known.append_innermost(self.flow.blocks[block].dominated.start, MAX_FACTS, &mut facts);
        facts
    }

    /// `difference` or its negation, whichever stays not negative with `margin` added.
    pub(super) fn away_from_zero(&self, difference: &Polynomial, margin: i128, block: usize) -> Option<Polynomial> {
        let signed = [1, -1].into_iter().filter_map(|sign| difference.scaled(sign));
        signed.into_iter().find(|it| self.proves(it.plus_constant(margin), block))
    }
}

impl<'p> Search<'p, '_, '_> {
    fn proves(&mut self, goal: &Polynomial) -> bool {
        let unknowns = &self.prover.unknowns;
        let limit = |unknown: Unknown| unknowns[usize::from(unknown)].max;
        if goal.bound(-1, &limit) <= 0 {
            return true;
        }
        if self.path.len() == MAX_DEPTH || self.steps >= MAX_STEPS || goal.bound(1, &limit) < 0 {
            return false;
        }
        self.steps += 1;
        // The step that leaves the fewest negative terms is tried first.
        let mut steps = self.steps_from(goal);
        steps.sort_by_cached_key(|(_, rest)| rest.terms().iter().filter(|term| term.1 < 0).count());
        steps.into_iter().any(|(step, rest)| {
            self.path.push(step);
            let is_proved = self.proves(&rest);
            self.path.pop();
            is_proved
        })
    }

    /// Each way to cancel the first negative term, with the goal that is left. A proof must cancel all negative terms,
    /// so other orders are not tried.
    fn steps_from(&self, goal: &Polynomial) -> Vec<(Reduction<'p>, Polynomial)> {
        let mut steps = Vec::new();
        let Some(&(monomial, coefficient)) = goal.terms().iter().find(|term| term.1 < 0) else { return steps };
        // The constant is the last term. If it is negative, only a lower bound on another term can cancel it.
        let is_constant = monomial == Monomial::ONE;
        let targets = if is_constant { goal.terms() } else { &[(monomial, coefficient)] };
        let definitions = self.definitions(goal);
        for &(target, amount) in targets.iter().filter(|(target, _)| *target != Monomial::ONE) {
            for fact in self.facts_about(target, &definitions) {
                if is_constant && fact.terms().last().is_some_and(|&(last, number)| last == Monomial::ONE && number > 0)
                {
                    continue;
                }
                for &(term, factor) in fact.terms() {
                    if term != Monomial::ONE
                        && (factor < 0) == (amount < 0)
                        && let Some(multiplier) = target.over(term)
                        && !self.path.contains(&Some((fact, multiplier)))
                    {
                        steps.extend(
                            cancel(goal, amount, fact, factor, multiplier).map(|it| (Some((fact, multiplier)), it)),
                        );
                    }
                }
            }
        }
        // An unknown's own limit is a fact too. That of a whole word is too loose to help.
        for unknown in monomial.unknowns() {
            let max = self.prover.unknowns[usize::from(unknown)].max;
            if max < u32::MAX.into()
                && let Some(fact) = Polynomial::constant(max).minus(&Polynomial::unknown(unknown))
                && let Some(multiplier) = monomial.over(Monomial::of(unknown))
            {
                steps.extend(cancel(goal, coefficient, &fact, -1, multiplier).map(|rest| (None, rest)));
            }
        }
        steps
    }

    /// The facts that may bound a monomial here, the nearest first, and then the `definitions`.
    fn facts_about(&self, monomial: Monomial, definitions: &[&'p Polynomial]) -> Vec<&'p Polynomial> {
        let prover = self.prover;
        let mut facts = Vec::from_iter(&prover.supposed);
        for unknown in monomial.unknowns() {
            let known = &prover.unknowns[usize::from(unknown)].facts;
            known.append_innermost(self.position, MAX_FACTS, &mut facts);
        }
        facts.extend_from_slice(definitions);
        facts
    }

    /// The facts that define the unknowns of a goal.
    fn definitions(&self, goal: &Polynomial) -> Vec<&'p Polynomial> {
        let (mut facts, mut seen) = (Vec::new(), Vec::new());
        for (monomial, _) in goal.terms() {
            for unknown in monomial.unknowns() {
                let definition = &self.prover.unknowns[usize::from(unknown)].definition;
                if !definition.is_empty() && !seen.contains(&unknown) {
                    seen.push(unknown);
                    facts.extend(definition);
                }
            }
        }
        facts
    }
}

/// A polynomial without one term of `goal`, such that if it and `fact` are not negative, neither is `goal`.
///
/// That term has the coefficient `amount`, and is `multiplier` times a term of `fact` with `factor`, of the same sign.
fn cancel(
    goal: &Polynomial,
    amount: i128,
    fact: &Polynomial,
    factor: i128,
    multiplier: Monomial,
) -> Option<Polynomial> {
    let (mut divisor, mut rest) = (amount.checked_abs()?, factor.checked_abs()?);
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    let (scale, times) = (factor.abs() / divisor, amount.abs() / divisor);
    if scale == 1 {
        return goal.add_multiple(-times, multiplier, fact);
    }
    // An integer is not negative if it is above -1.
    goal.scaled(scale)?.plus_constant(scale - 1)?.add_multiple(-times, multiplier, fact)
}
