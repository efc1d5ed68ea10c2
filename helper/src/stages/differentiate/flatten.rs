//! Makes each region one piece of code: inside its kernel, without calls, and with its values in registers.

use rustc_hash::FxHashSet;
use warpsmith_abi::marker::BEGIN_DERIVATIVE;

use super::refusal;
use super::region::{self, Region};
use crate::analysis::CallGraph;
use crate::analysis::symbols::HELD_ATTRIBUTE;
use crate::llvm::Value;
use crate::passes::collectives::{fix_block_size, holders, inline_into_kernels};
use crate::passes::context::PassContext;
use crate::passes::threading::CLEAN;
use crate::support::error::Result;

/// The most instructions of a function with all that it differentiates.
const MAX_INSTRUCTIONS: usize = 200_000;

pub fn flatten(cx: &PassContext) -> Result<()> {
    let begins = || cx.ir.calls(BEGIN_DERIVATIVE);
    inline_into_kernels(cx, begins, |_| true)?;
    let functions = holders(cx.ir, &begins());
    functions.iter().for_each(|&function| fix_block_size(function));
    // Simplifying can show what a call through a pointer calls.
    let mut untidy = functions.clone();
    inline_calls(cx, &untidy)?;
    while !untidy.is_empty() {
        untidy.iter().for_each(|&function| simplify(cx, function));
        untidy = inline_calls(cx, &untidy)?;
    }
    functions.into_iter().for_each(|function| cx.run_on(function, c"lower-switch,fix-irreducible,loop-simplify,lcssa"));
    Ok(())
}

/// Returns the functions that have changed.
fn inline_calls<'c>(cx: &PassContext<'_, 'c>, functions: &[Value<'c>]) -> Result<Vec<Value<'c>>> {
    let (mut open, mut changed) = (functions.to_vec(), FxHashSet::default());
    while !open.is_empty() {
        let calls = open.iter().map(|&function| calls_to_inline(cx, function)).collect::<Result<Vec<_>>>()?;
        open = open.into_iter().zip(&calls).filter(|(_, calls)| !calls.is_empty()).map(|it| it.0).collect();
        calls.into_iter().flatten().for_each(Value::force_inlining);
        cx.run("always-inline")?;
        changed.extend(open.iter().copied());
    }
    Ok(functions.iter().copied().filter(|it| changed.contains(it)).collect())
}

fn calls_to_inline<'c>(cx: &PassContext<'_, 'c>, function: Value<'c>) -> Result<Vec<Value<'c>>> {
    let graph = CallGraph::among(cx.analyses.call_graph(function).functions().to_vec());
    let cycles = graph.components(0).into_iter().filter(|component| graph.is_recursive(component));
    let recursive = FxHashSet::from_iter(cycles.flatten().filter_map(|node| graph.functions().get(node).copied()));
    // LLVM leaves a call that it cannot inline, such as that of a variadic function, with its mark.
    let can_inline = |call: &Value<'c>| {
        call.callee().is_some_and(|it| it.is_defined() && it.text(HELD_ATTRIBUTE).is_none() && !recursive.contains(&it))
            && !call.has("alwaysinline")
    };
    let (before, mut size, mut calls) = (function.instructions(), 0, Vec::new());
    for &begin in before.iter().filter(|&&it| region::is_begin(it)) {
        for call in Region::around(cx, begin)?.iter().flat_map(Region::instructions).filter(can_inline) {
            size += call.callee().map_or(0, |callee| callee.instructions().len());
            if before.len() + size > MAX_INSTRUCTIONS {
                return Err(refusal::too_large(cx, begin, MAX_INSTRUCTIONS));
            }
            calls.push(call);
        }
    }
    Ok(calls)
}

/// No step here turns a branch into a selection, whose unused arm would cost a guard in the derivative.
fn simplify<'c>(cx: &PassContext<'_, 'c>, function: Value<'c>) {
    const COMBINE: &str = "instcombine<no-verify-fixpoint>";
    let threading = format!("{CLEAN},jump-threading,{CLEAN},jump-threading,{COMBINE},jump-threading");
    // An array leaves memory only once the loops over it are unrolled, and that can fix the count of another loop.
    for _ in 0..2 {
        function.run_without_target(&threading);
        cx.run_on(
            function,
            c"loop-mssa(licm<no-allowspeculation>,loop-rotate),sroa<modify-cfg>,loop(indvars,loop-unroll-full)",
        );
    }
    function.run_without_target(&format!("{threading},memcpyopt,{CLEAN},{COMBINE},adce"));
}
