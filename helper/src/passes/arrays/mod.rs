//! Unrolls the loops that keep a small array on the stack.
//!
//! An array lives in registers only if every index is a constant. The stack is as slow as global memory, so that is
//! worth more code than LLVM would otherwise allow, up to a budget.

mod rolled;
mod select;
mod size;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

pub use rolled::{keep_rolled, let_unroll};
pub use select::select_elements;
use size::{Nest, exit_test};

use super::context::PassContext;
use crate::analysis::{Flow, Loop};
use crate::llvm::{Opcode, Value};
use crate::support::error::Result;

/// A thread has at most 255 registers.
const MAX_BYTES: u64 = 1024;
/// A larger function is left as it is, for the sake of the build's time.
const MAX_INSTRUCTIONS: usize = 8000;
/// The instructions that unrolling may add to a function, before the indices and their checks fold away.
const MAX_GROWTH: usize = 12_000;
/// Unrolling one loop can make constants of another's bounds.
const MAX_ATTEMPTS: usize = 3;

pub fn unroll(cx: &PassContext) -> Result<()> {
    for function in cx.ir.defined_functions() {
        let mut limit = None;
        for _ in 0..MAX_ATTEMPTS {
            if !request_unrolling(cx, function, &mut limit) {
                break;
            }
            let passes = c"loop(loop-rotate,indvars,loop-unroll-full),sroa<modify-cfg>,early-cse<memssa>,\
                instcombine<no-verify-fixpoint>,simplifycfg,sroa<modify-cfg>,instcombine<no-verify-fixpoint>";
            cx.run_on(function, passes);
        }
    }
    Ok(())
}

/// `limit` is the size that the function may reach. The first call sets it.
fn request_unrolling<'c>(cx: &PassContext<'_, 'c>, function: Value<'c>, limit: &mut Option<usize>) -> bool {
    let ir = cx.ir;
    let is_small = |local: &Value| local.allocated_type().is_some_and(|ty| ir.size_and_alignment(ty).0 <= MAX_BYTES);
    let arrays = Vec::from_iter(function.blocks()[0].body().filter(is_small));
    let size = if arrays.is_empty() { return false } else { function.instructions().len() };
    if size > MAX_INSTRUCTIONS {
        return false;
    }
    let limit = *limit.get_or_insert(size + MAX_GROWTH);
    let flow = cx.analyses.flow(function);
    let loops = flow.loops();
    let (nest, mut unrolled) = (Nest::new(ir, &flow, loops), BTreeSet::new());
    for phis in arrays.into_iter().filter_map(|array| counters(variable_parts(array)?, true)) {
        // A single loop that is not unrolled keeps the array on the stack, so all of its loops are unrolled, or none.
        let Some(wanted) = loops_of(&flow, loops, phis) else { continue };
        if !wanted.is_subset(&unrolled) && nest.fits(&(&unrolled | &wanted), limit) {
            unrolled.extend(wanted);
        }
    }
    unrolled.retain(|&index| !flow.blocks[loops[index].latches[0]].value.has_loop_request());
    unrolled.iter().for_each(|&index| flow.unroll(&loops[index], None));
    !unrolled.is_empty()
}

/// The loops of some counters, and those whose counters bound them, or `None` if a loop's exit test depends on run-time
/// values. LLVM would unroll such a loop too, as far as a bounds check lets it go.
fn loops_of<'c>(flow: &Flow<'c>, loops: &[Loop], mut phis: Vec<Value<'c>>) -> Option<BTreeSet<usize>> {
    let by_header: FxHashMap<_, _> = loops.iter().map(|it| it.header).zip(0..).collect();
    let mut found = BTreeSet::new();
    while let Some(phi) = phis.pop() {
        if let Some(&index) = flow.block_of(phi).and_then(|block| by_header.get(&block))
            && found.insert(index)
        {
            phis.extend(counters(vec![exit_test(flow, &loops[index])?.0], false)?);
        }
    }
    Some(found)
}

/// What varies in the addresses that are made from an array, unless one of them escapes.
fn variable_parts(array: Value) -> Option<Vec<Value>> {
    let (mut pending, mut seen, mut parts) = (vec![array], FxHashSet::default(), Vec::new());
    while let Some(pointer) = pending.pop() {
        for user in pointer.users().into_iter().filter(|&user| seen.insert(user)) {
            match user.opcode()? {
                Opcode::LLVMGetElementPtr => parts.extend(user.operands().skip(1)),
                Opcode::LLVMPHI | Opcode::LLVMSelect => parts.push(user),
                Opcode::LLVMCall if !user.callee()?.is_intrinsic() => return None,
                _ => continue,
            }
            pending.push(user);
        }
    }
    Some(parts)
}

/// The phis that these values come from, unless they also depend on what is known only at run time. What is read from
/// a local or constant table may count as known.
fn counters(mut pending: Vec<Value>, with_tables: bool) -> Option<Vec<Value>> {
    let (mut seen, mut phis) = (FxHashSet::default(), Vec::new());
    while let Some(value) = pending.pop() {
        if value.is_constant() || !seen.insert(value) {
            continue;
        }
        match value.opcode()? {
            Opcode::LLVMPHI => phis.push(value),
            Opcode::LLVMLoad if !with_tables => return None,
            Opcode::LLVMCall if value.arguments().is_empty() || !value.callee()?.is_intrinsic() => return None,
            _ => {}
        }
        pending.extend(value.operands());
    }
    Some(phis)
}
