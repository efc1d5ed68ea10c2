//! Makes a barrier an aligned one where the whole block comes to it together, and gathers a warp that a check has parted.
//!
//! Where `ptxas` does not know that the lanes are together, it emits the barriers and shuffles that follow twice.

use warpsmith_ptx::Feature;

use super::masks::is_warp_operation;
use crate::analysis::{Assembly, GpuOp, Scope, WarpOp, reachable};
use crate::llvm::{Builder, Value};
use crate::passes::context::PassContext;
use crate::support::error::Result;

pub fn align(cx: &PassContext) -> Result<()> {
    let mut proven = Vec::new();
    for kernel in cx.ir.kernels().into_iter().filter(|it| it.instructions().into_iter().any(is_barrier)) {
        // The analysis sees one function, and only the barriers for the whole block.
        let is_unseen = |it: Value| may_be_barrier(it) && (it.function() != kernel || !is_barrier(it));
        if !cx
            .analyses
            .reach(kernel)
            .globals()
            .iter()
            .filter(|it| it.is_function())
            .flat_map(|it| it.instructions())
            .any(is_unseen)
        {
            proven.extend(uniform_barriers(cx, kernel));
        }
    }
    if cx.target().has(Feature::IndependentScheduling) {
        cx.ir.kernels().into_iter().for_each(|kernel| gather_warps(cx, kernel));
    }
    for barrier in proven {
        let Some(callee) = barrier.callee() else { continue };
        let Some(stem) = callee.name().strip_suffix(".all").filter(|it| !it.ends_with(".aligned")).map(String::from)
        else {
            continue;
        };
        let aligned = cx.ir.declare(&format!("{stem}.aligned.all"), callee.value_type().into_function_type());
        barrier.replace(Builder::before(barrier).call(aligned, &barrier.arguments()));
    }
    Ok(())
}

fn is_barrier(call: Value) -> bool {
    matches!(GpuOp::of(call), Some(GpuOp::Barrier { .. }))
}

fn may_be_barrier(call: Value) -> bool {
    let is_bar =
        |it: &warpsmith_ptx::syntax::Instruction| matches!(it.mnemonic, "bar" | "barrier" | "call") && !it.has("warp");
    match Assembly::of(call) {
        Some(assembly) => assembly.instructions().is_none_or(|instructions| instructions.iter().any(is_bar)),
        None => call.callee().is_some_and(|callee| callee.with_name(|name| name.starts_with("llvm.nvvm.barrier"))),
    }
}

/// Each instruction at which the lanes of a mask wait for each other has `sync` in its name.
fn may_meet_lanes(call: Value) -> bool {
    let meets = |it: &warpsmith_ptx::syntax::Instruction| it.has("sync") || it.mnemonic == "call";
    match Assembly::of(call) {
        Some(assembly) => assembly.instructions().is_none_or(|instructions| instructions.iter().any(meets)),
        None => !is_barrier(call) && call.callee().is_some_and(|callee| callee.name().contains(".sync")),
    }
}

/// A thread that returns early is missing, and one that panics is not, since it ends the launch.
fn uniform_barriers<'c>(cx: &PassContext<'_, 'c>, kernel: Value<'c>) -> Vec<Value<'c>> {
    let (flow, exits) = (cx.analyses.flow(kernel), cx.analyses.exiting_blocks(kernel));
    let barriers =
        Vec::from_iter(flow.blocks.iter().map(|it| Vec::from_iter(it.value.body().filter(|&it| is_barrier(it)))));
    let goes_on = flow.leads_to(|block| exits[block] || !barriers[block].is_empty());
    let (uniformity, count) = (cx.analyses.uniformity(kernel, Scope::Block, &goes_on), barriers.len());
    // Once threads have met in different calls, every later barrier may pair different calls too.
    let divergent = (0..count).filter(|&block| !barriers[block].is_empty() && uniformity.is_divergent(block));
    let is_unproven = reachable(count, divergent, |block| flow.blocks[block].successors.clone());
    barriers.into_iter().zip(is_unproven).filter(|(_, is_unproven)| !is_unproven).flat_map(|(calls, _)| calls).collect()
}

/// To `ptxas`, lanes that branch apart do not join again if one way may end in a trap. So the warp waits once, before the first
/// operation that all of it comes to afterwards.
fn gather_warps<'c>(cx: &PassContext<'_, 'c>, kernel: Value<'c>) {
    let is_for_all = |it: &Value| is_warp_operation(*it) && it.operand(0).integer() == Some(u32::MAX.into());
    let others = |it: &&Value| it.is_function() && **it != kernel;
    // Lanes that meet from different calls would no longer find each other, and the analysis sees one function.
    if !kernel.instructions().iter().any(is_for_all)
        || cx
            .analyses
            .reach(kernel)
            .globals()
            .iter()
            .filter(others)
            .flat_map(|it| it.instructions())
            .any(may_meet_lanes)
    {
        return;
    }
    let (flow, exits) = (cx.analyses.flow(kernel), cx.analyses.exiting_blocks(kernel));
    let meetings =
        Vec::from_iter(flow.blocks.iter().map(|it| it.value.body().find(|it| is_barrier(*it) || is_for_all(it))));
    let goes_on = flow.leads_to(|block| exits[block] || meetings[block].is_some());
    let uniformity = cx.analyses.uniformity(kernel, Scope::Warp, &goes_on);
    let mut blocks = flow.blocks.iter().enumerate();
    if blocks.any(|(number, block)| uniformity.is_divergent(number) && block.value.body().any(may_meet_lanes)) {
        return;
    }
    let successors = |block: usize| flow.blocks[block].successors.clone();
    let may_panic = |&block: &usize| {
        goes_on[block] && uniformity.is_divergent(block) && successors(block).iter().any(|&to| !goes_on[to])
    };
    let gathers = |block: usize| meetings[block].filter(|_| !uniformity.is_divergent(block));
    let onwards = |block| if gathers(block).is_some() { Vec::new() } else { successors(block) };
    let is_apart = reachable(meetings.len(), (0..meetings.len()).filter(may_panic), onwards);
    let operations = (0..meetings.len()).filter(|&block| is_apart[block]).filter_map(gathers);
    for operation in operations.filter(|&it| matches!(GpuOp::of(it), Some(GpuOp::Warp(kind)) if kind != WarpOp::Sync)) {
        let signature = cx.ir.context().void_type().fn_type(&[cx.ir.integer_type(32).into()], false);
        Builder::before(operation).call(cx.ir.declare("llvm.nvvm.bar.warp.sync", signature), &[operation.operand(0)]);
    }
}
