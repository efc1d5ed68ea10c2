//! Writes down the steps and the arguments of a variant, as a bundle has them.

use warpsmith_abi::variant::{Argument, MAX_ARGUMENTS, MAX_STEPS, Step};

use super::plan::Plan;
use super::ranges::{Intervals, Range};
use super::steps::Number;

/// `blocks` is how many the variant is launched with, if not as many as the plain entry.
pub fn spell(intervals: &Intervals, plan: &Plan, blocks: Option<Range>) -> Result<String, &'static str> {
    let steps = &intervals.steps;
    let step_of = |argument: &Argument| {
        let (Argument::Value(step)
        | Argument::Shift(step)
        | Argument::Multiplier(step)
        | Argument::WideMultiplier(step)) = *argument;
        Number(step)
    };
    let guards = intervals.sources(plan.ranges.iter().copied().chain(blocks)).ends;
    // A step that cannot fail itself may have an operand that can.
    let guards = steps.needed_by(guards).into_iter().filter(|&number| steps.can_fail(number));
    let needed = steps.needed_by(guards.chain(plan.arguments.iter().map(step_of)).chain(blocks.map(|it| it.low)));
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
