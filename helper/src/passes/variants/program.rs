//! Writes down the steps and the arguments of a variant, as a bundle has them.

use std::collections::BTreeMap;

use warpsmith_abi::variant::{Argument, MAX_ARGUMENTS, MAX_STEPS, Operation, Step};

use super::plan::Plan;
use super::ranges::{Intervals, Range};
use super::steps::{Number, Steps};

/// `blocks` is how many the variant is launched with, if not as many as the plain entry.
pub fn spell(intervals: &Intervals, plan: &Plan, blocks: Option<Range>) -> Result<String, &'static str> {
    let (steps, needed) = (&intervals.steps, needed_steps(intervals, plan, blocks));
    if needed.len() > MAX_STEPS || plan.arguments.len() > MAX_ARGUMENTS {
        return Err("its conditions would take too long to test at each launch");
    }
    let place = |old: u16| needed.binary_search(&Number(old)).expect("a needed step's operands are needed") as u16;
    let program = needed.iter().map(|&number| match steps.step(number) {
        Step::Apply(operation, a, b) => Step::Apply(operation, place(a), place(b)),
        input => input,
    });
    let arguments = plan.arguments.iter().map(|&argument| match argument {
        Argument::Value(step) => Argument::Value(place(step)),
        Argument::Shift(step) => Argument::Shift(place(step)),
        Argument::Multiplier(step) => Argument::Multiplier(place(step)),
        Argument::WideMultiplier(step) => Argument::WideMultiplier(place(step)),
    });
    let blocks = blocks.map(|it| format!(" blocks {}", place(it.low.0))).unwrap_or_default();
    Ok(format!("{:?} {:?}{blocks}", Vec::from_iter(program), Vec::from_iter(arguments)))
}

/// What the host must evaluate, in order.
pub fn needed_steps(intervals: &Intervals, plan: &Plan, blocks: Option<Range>) -> Vec<Number> {
    let steps = &intervals.steps;
    let step_of = |argument: &Argument| {
        let (Argument::Value(step)
        | Argument::Shift(step)
        | Argument::Multiplier(step)
        | Argument::WideMultiplier(step)) = *argument;
        Number(step)
    };
    let ends = intervals.sources(plan.ranges.iter().copied().chain(blocks)).ends;
    // A step that cannot fail itself may have an operand that can.
    let guards = steps.needed_by(ends).into_iter().filter(|&number| steps.can_fail(number));
    let mut strictest = BTreeMap::new();
    for (guard, (kind, strictness)) in guards.map(|guard| (guard, kind_of(steps, guard))) {
        let known = strictest.entry(kind).or_insert((strictness, guard));
        *known = (strictness, guard).max(*known);
    }
    let guards = strictest.into_values().map(|(_, guard)| guard);
    steps.needed_by(guards.chain(plan.arguments.iter().map(step_of)).chain(blocks.map(|it| it.low)))
}

/// Of the guards of one kind, all succeed if the strictest does.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// This number and a constant fit in an `i32`. With `true` the constant is negative.
    Sum(Number, bool),
    /// The first number exceeds a constant, unless the second is 0.
    Exceeds(Number, Number),
    Other(Number),
}

fn kind_of(steps: &Steps, guard: Number) -> (Kind, i64) {
    if let Step::Apply(Operation::AtLeast, holds, is_reached) = steps.step(guard)
        && let Step::Apply(Operation::Less, limit, sum) = steps.step(Number(holds))
        && let Some(limit) = steps.as_constant(Number(limit))
    {
        let (number, added) = steps.split(Number(sum));
        return (Kind::Exceeds(number, Number(is_reached)), limit - added);
    }
    match steps.split(guard) {
        (_, 0) => (Kind::Other(guard), 0),
        (number, added) => (Kind::Sum(number, added < 0), added.abs()),
    }
}
