//! Tests several checks with one branch, so that the loads between them are in flight together.
//!
//! A thread that fails goes through the same checks one by one, and so reports the same panic. What it would have stored in the
//! meantime is lost with the launch anyway, unless it is atomic or volatile.

use rustc_hash::FxHashSet;

use super::audit;
use super::context::PassContext;
use crate::analysis::Flow;
use crate::analysis::symbols::PANIC_MARKER;
use crate::llvm::{Builder, Opcode, Space, Value};
use crate::support::error::Result;

/// The checks of one branch. Each keeps a predicate alive, of which a thread has seven.
const MAX_CHECKS: usize = 6;
/// The instructions that are moved up for one check.
const MAX_MOVED: usize = 16;

#[derive(Clone, Copy)]
struct Check<'c> {
    block: Value<'c>,
    condition: Value<'c>,
    /// With which the thread goes on.
    outcome: bool,
    next: Value<'c>,
    panic: Value<'c>,
}

pub fn merge(cx: &PassContext) -> Result<()> {
    for function in cx.ir.defined_functions() {
        let flow = cx.analyses.flow(function);
        let goes_on = flow.leads_to(|block| flow.blocks[block].value.end().is(Opcode::LLVMRet));
        let mut panics = (0..flow.blocks.len()).filter(|&block| !goes_on[block]).map(|block| flow.blocks[block].value);
        if !panics.all(|block| block.body().all(is_report)) || flow.loops().iter().any(|it| !goes_on[it.header]) {
            continue;
        }
        let (mut taken, mut runs) = (FxHashSet::default(), Vec::new());
        for first in (0..flow.blocks.len()).filter_map(|block| check_of(&flow, &goes_on, block)) {
            if taken.insert(first.block) {
                let (checks, moved) = run_from(&flow, &goes_on, first);
                taken.extend(checks.iter().map(|check| check.block));
                runs.extend((checks.len() > 1).then_some((checks, moved)));
            }
        }
        runs.iter().for_each(|(checks, moved)| join(checks, moved));
    }
    Ok(())
}

fn check_of<'c>(flow: &Flow<'c>, goes_on: &[bool], number: usize) -> Option<Check<'c>> {
    let block = &flow.blocks[number];
    let &[yes, no] = &block.successors[..] else { return None };
    let (condition, outcome) = (block.value.condition().filter(|_| goes_on[yes] != goes_on[no])?, goes_on[yes]);
    let [next, panic] = if outcome { [yes, no] } else { [no, yes] }.map(|to| flow.blocks[to].value);
    Some(Check { block: block.value, condition, outcome, next, panic })
}

/// The checks that can be tested with the first, and the instructions that they need for it.
fn run_from<'c>(flow: &Flow<'c>, goes_on: &[bool], first: Check<'c>) -> (Vec<Check<'c>>, Vec<Value<'c>>) {
    let (mut checks, mut moved, mut crossed) = (vec![first], Vec::new(), Vec::new());
    let mut useful = (1, 0);
    while checks.len() < MAX_CHECKS {
        let number = flow.number(checks[checks.len() - 1].next).filter(|&it| flow.blocks[it].predecessors.len() == 1);
        let Some(check) = number.and_then(|block| check_of(flow, goes_on, block)) else { break };
        crossed.extend(check.block.body());
        let (mut pending, mut needed) = (vec![check.condition], FxHashSet::default());
        while let Some(value) = pending.pop().filter(|_| needed.len() <= MAX_MOVED) {
            if crossed.contains(&value) && !moved.contains(&value) && needed.insert(value) {
                pending.extend(value.operands());
            }
        }
        let is_in_panic = |user: &Value<'c>| flow.block_of(*user).is_none_or(|block| !goes_on[block]);
        let may_cross = |it: Value<'c>| match needed.contains(&it) {
            true => it.is_speculatable(),
            false => may_be_skipped(it) && !it.users().iter().any(is_in_panic),
        };
        if needed.len() > MAX_MOVED
            || !needed.iter().all(|it| it.is_speculatable())
            || !check.block.body().all(may_cross)
        {
            break;
        }
        moved.extend(crossed.iter().filter(|it| needed.contains(it)));
        checks.push(check);
        let has_load = |block: Value| block.body().any(|it| it.is(Opcode::LLVMLoad));
        if has_load(check.next) && crossed.iter().any(|it| it.is(Opcode::LLVMLoad)) {
            useful = (checks.len(), moved.len());
        }
    }
    checks.truncate(useful.0);
    moved.truncate(useful.1);
    (checks, moved)
}

/// Other code on the way to a panic could see what was stored, or tell another thread to look.
fn is_report(instruction: Value) -> bool {
    if !instruction.is_call() {
        return instruction.address().is_none() || instruction.is(Opcode::LLVMStore) && instruction.is_plain_access();
    }
    let is_own = |callee: Value| callee.name() == PANIC_MARKER || callee.is_intrinsic() && !instruction.is_convergent();
    audit::is_remark(instruction) || instruction.callee().is_some_and(is_own)
}

fn may_be_skipped(instruction: Value) -> bool {
    match instruction.address() {
        Some((_, address)) => instruction.is_plain_access() || address.points_into(Space::Shared),
        None => !instruction.is_call() || instruction.is_pure_call() || audit::is_remark(instruction),
    }
}

fn join<'c>(checks: &[Check<'c>], moved: &[Value<'c>]) {
    let branch = checks[0].block.end();
    moved.iter().for_each(|instruction| instruction.move_before(branch));
    let at = Builder::before(branch);
    // A later condition may be poison if an earlier one fails.
    let conditions = Vec::from_iter(checks.iter().map(|check| at.freeze(check.condition)));
    let passes = checks
        .iter()
        .zip(&conditions)
        .map(|(check, &it)| if check.outcome { it } else { at.binary(Opcode::LLVMXor, it, at.boolean(true)) });
    let all = passes.reduce(|a, b| at.binary(Opcode::LLVMAnd, a, b)).expect("there are checks");
    let mut cold = Builder::in_new_block(branch.function());
    at.branch(all, &Builder::in_block(checks[0].next), &cold);
    branch.erase();
    for (index, (check, &condition)) in checks.iter().zip(&conditions).enumerate() {
        let panic = Builder::in_block(check.panic);
        let end = if index + 1 == checks.len() {
            cold.branch_to(&panic)
        } else {
            let rest = Builder::in_new_block(check.block.end().function());
            let end = if check.outcome {
                cold.branch(condition, &rest, &panic)
            } else {
                cold.branch(condition, &panic, &rest)
            };
            cold = rest;
            end
        };
        check.panic.replace_predecessor(check.block, end.block());
        if index > 0 {
            let old = check.block.end();
            Builder::before(old).branch_to(&Builder::in_block(check.next));
            old.erase();
        }
    }
}
