//! Gives a loop over `a..=b` an ordinary counter.
//!
//! `core` steps it only while it is below `b`, so that it cannot wrap. LLVM cannot count such a loop, and no range is known for its
//! index. But the loop goes round only if the step was taken.

use crate::analysis::{Flow, Loop, holding, junction};
use crate::llvm::Opcode::*;
use crate::llvm::{Builder, Value};
use crate::passes::context::PassContext;
use crate::support::error::Result;

pub fn count_inclusive(cx: &PassContext) -> Result<()> {
    for function in cx.ir.defined_functions() {
        let flow = cx.analyses.flow(function);
        if flow.loops().iter().filter_map(|which| step_always(&flow, which)).count() > 0 {
            cx.run_on(function, c"instcombine<no-verify-fixpoint>,simplifycfg,loop(indvars),adce");
        }
    }
    Ok(())
}

/// The loop must end in `is_below && next <= b`, and `next` have no other use than that and its phi.
fn step_always<'c>(flow: &Flow<'c>, which: &Loop) -> Option<()> {
    let [latch] = which.latches[..] else { return None };
    let (test, outcome) = flow.edge(latch, which.header)?;
    let (first, second, _) = junction(test).filter(|it| it.2 == outcome && test.has_one_use())?;
    let (header, latch) = (flow.blocks[which.header].value, flow.blocks[latch].value);
    let candidates = [(first, second), (second, first)].into_iter();
    let (guard, rest, next, taken) = candidates.filter(|it| it.1.has_one_use()).find_map(|(guard, rest)| {
        let is_counter = |next: &Value<'c>| {
            let is_back_edge = |phi: Value<'c>| {
                let is_own = phi.is(LLVMPHI) && phi.block() == header && phi.incoming_from(latch) == Some(*next);
                is_own && phi.operands().filter(|it| it == next).count() == 1
            };
            next.is_instruction() && next.users().into_iter().all(|user| user == rest || is_back_edge(user))
        };
        let next = rest.predicate().and(rest.operands().find(is_counter))?;
        matches!(next.opcode()?, LLVMAdd | LLVMSub | LLVMSelect).then_some(())?;
        let choices = if next.is(LLVMSelect) { vec![next] } else { Vec::from_iter(next.operands()) };
        let is_choice =
            |it: &Value| it.is_instruction() && matches!(it.opcode(), Some(LLVMSelect | LLVMZExt | LLVMSExt));
        let known = |choice: Value<'c>| Some((choice, follows(choice.operand(0), guard, outcome)?));
        Some((guard, rest, next, choices.into_iter().filter(is_choice).find_map(known)?))
    })?;

    let (choice, holds) = taken;
    let at = Builder::before(test);
    let value = match choice.opcode()? {
        LLVMSelect => choice.operand(2 - usize::from(holds)),
        extension => at.resize(extension, at.boolean(holds), choice.bits()?),
    };
    match next.operands().position(|it| it == choice) {
        Some(side) => next.set_operand(side, value),
        None => next.replace_uses(value),
    }
    // In the last iteration `next` may now be poison, which a `select` does not pass on.
    let (yes, no) = if outcome { (rest, at.boolean(false)) } else { (at.boolean(true), rest) };
    test.replace_uses(at.select(guard, yes, no));
    Some(())
}

/// What a condition is where another has this outcome.
fn follows<'c>(condition: Value<'c>, other: Value<'c>, outcome: bool) -> Option<bool> {
    if condition == other {
        return Some(outcome);
    }
    if condition.is_instruction() && condition.is(LLVMXor) {
        return (condition.operand(0) == other && condition.operand(1).integer() == Some(1)).then_some(!outcome);
    }
    let known = holding(other, outcome)?;
    [true, false]
        .into_iter()
        .find(|&it| holding(condition, it) == Some(known) && condition.operands().eq(other.operands()))
}
