//! Keeps a loop rolled that writes a large array, for a number of rounds that is known only at run time.
//!
//! LLVM takes the array's bounds check for the loop's count, and unrolls it wholly. Each round then has a way out, at which the
//! whole array is moved between registers.

use super::counters;
use crate::analysis::{Flow, Loop};
use crate::llvm::{Ir, Opcode, Value};
use crate::passes::context::PassContext;
use crate::support::error::Result;

/// For an array of up to so many bytes, the moves cost less than the stack.
const SMALL: u64 = 64;

pub fn keep_rolled(cx: &PassContext) -> Result<()> {
    each_loop(cx, |flow, which, latches| {
        if !latches.iter().any(|it| it.has_loop_request()) && would_unroll_badly(cx.ir, flow, which) {
            Value::hold_loop(latches);
        }
    });
    Ok(())
}

/// By now a count may have become a constant, and a variant may have no check left.
pub fn let_unroll(cx: &PassContext) -> Result<()> {
    each_loop(cx, |flow, which, latches| {
        if latches.iter().any(|it| it.is_loop_held()) && !would_unroll_badly(cx.ir, flow, which) {
            latches.iter().for_each(|it| it.clear_loop_requests());
        }
    });
    Ok(())
}

fn each_loop<'c>(cx: &PassContext<'_, 'c>, visit: impl Fn(&Flow<'c>, &Loop, &[Value<'c>])) {
    for function in cx.ir.defined_functions() {
        let flow = cx.analyses.flow(function);
        for which in flow.loops() {
            visit(&flow, which, &Vec::from_iter(which.latches.iter().map(|&latch| flow.blocks[latch].value)));
        }
    }
}

fn would_unroll_badly<'c>(ir: &Ir<'c>, flow: &Flow<'c>, which: &Loop) -> bool {
    let writes_array = |store: Value<'c>| {
        let is_large = |ty| ir.size_and_alignment(ty).0 > SMALL;
        store.is(Opcode::LLVMStore) && store.operand(1).base().allocated_type().is_some_and(is_large)
    };
    if !which.blocks.iter().any(|&block| flow.blocks[block].value.body().any(writes_array)) {
        return false;
    }
    // For each way out: whether it is a panic, and whether the loop's counters alone decide for it.
    let exit = |&block: &usize| {
        let &to = flow.blocks[block].successors.iter().find(|to| !which.blocks.contains(to))?;
        let is_counted = counters(vec![flow.blocks[block].value.condition()?], false).is_some();
        Some((flow.blocks[to].value.end().is(Opcode::LLVMUnreachable), is_counted))
    };
    let exits = Vec::from_iter(which.blocks.iter().filter_map(exit));
    exits.contains(&(true, true)) && !exits.contains(&(false, true))
}
