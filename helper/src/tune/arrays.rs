//! Unrolls the loops that keep a small array on the stack.
//!
//! An array lives in registers only if every index is a constant. The stack is as slow as global memory, so that is
//! worth more code than LLVM would otherwise allow.

use std::collections::HashSet;

use crate::analysis::{Flow, Loop};
use crate::error::Result;
use crate::llvm::{Ir, Machine, Opcode, Value};

/// A thread has at most 255 registers.
const MAX_BYTES: u64 = 1024;
/// A larger function is left as it is, for the sake of the build's time.
const MAX_INSTRUCTIONS: usize = 8000;
/// Unrolling one loop can make constants of another's bounds.
const MAX_ROUNDS: usize = 3;

pub fn unroll(ir: &Ir, machine: &Machine) -> Result<()> {
    for function in ir.defined_functions() {
        for _ in 0..MAX_ROUNDS {
            if !request_unrolling(ir, function) {
                break;
            }
            let passes = c"loop(loop-rotate,indvars,loop-unroll-full),sroa<modify-cfg>,early-cse<memssa>,\
                instcombine<no-verify-fixpoint>,simplifycfg,sroa<modify-cfg>,instcombine<no-verify-fixpoint>";
            machine.run_on(function, passes);
        }
    }
    Ok(())
}

fn request_unrolling(ir: &Ir, function: Value) -> bool {
    let is_small = |local: &Value| local.allocated_type().is_some_and(|ty| ir.size_and_alignment(ty).0 <= MAX_BYTES);
    let arrays = function.blocks()[0].body().filter(is_small);
    let mut counters = Vec::from_iter(arrays.filter_map(|array| counters(variable_parts(array)?, true)));
    counters.retain(|phis| !phis.is_empty());
    if counters.is_empty() || function.instructions().len() > MAX_INSTRUCTIONS {
        return false;
    }
    let flow = Flow::of(function);
    let (loops, mut is_requested) = (flow.loops(), false);
    for phis in counters {
        let headers = Vec::from_iter(phis.iter().filter_map(|&phi| flow.place(phi)));
        let wanted = || loops.iter().filter(|it| headers.contains(&it.header));
        // One loop that stays keeps the array where it is.
        if wanted().all(|it| is_counted(&flow, it)) {
            for which in wanted().filter(|it| !flow.blocks[it.latches[0]].value.has_loop_request()) {
                flow.unroll(which, None);
                is_requested = true;
            }
        }
    }
    is_requested
}

/// Whether a loop's own test is about constants. LLVM would also unroll as far as a bounds check lets a loop go.
fn is_counted(flow: &Flow, which: &Loop) -> bool {
    let test = flow.blocks[which.latches[0]].value.condition().or_else(|| flow.blocks[which.header].value.condition());
    test.is_some_and(|test| counters(vec![test], false).is_some())
}

/// What varies in the addresses that are made from an array, unless one of them escapes.
fn variable_parts(array: Value) -> Option<Vec<Value>> {
    let (mut pending, mut seen, mut parts) = (vec![array], HashSet::new(), Vec::new());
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
    let (mut seen, mut phis) = (HashSet::new(), Vec::new());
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
