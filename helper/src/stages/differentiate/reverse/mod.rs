//! Replaces a region with one that runs its own code forwards, and then the linear code backwards.
//!
//! Enzyme writes that. It reverses the control flow, and decides which values to compute again and which to keep on a tape.

mod enzyme;
mod idle;
mod outline;
pub mod repeats;
mod shape;
mod tape;

use rustc_hash::FxHashSet;
use warpsmith_abi::marker;

use self::outline::Outline;
use super::linear::Linear;
use super::region::{Region, is_begin, is_call_of};
use crate::analysis::reachable;
use crate::job::{Compilation, Enzyme};
use crate::llvm::{Builder, Opcode, Value};
use crate::passes::context::PassContext;
use crate::support::error::Result;

const DEFAULT_TAPE_BYTES: u64 = 4096;

/// What a call of `ad::tape` asks for.
pub fn tape_bytes(call: Value) -> Option<u64> {
    is_call_of(call, marker::TAPE).then(|| call.operand(0).integer())?
}

/// A call of `ad::tape` that is in no closure counts for each derivative of its function that has none.
pub fn usual_tape_bytes<'c>(cx: &PassContext<'_, 'c>, function: Value<'c>) -> u64 {
    let all = function.instructions();
    let regions = all.iter().filter(|&&it| is_begin(it)).filter_map(|&begin| Region::around(cx, begin).ok()?);
    let inside = FxHashSet::from_iter(regions.flat_map(|region| region.instructions()));
    all.into_iter().filter(|it| !inside.contains(it)).filter_map(tape_bytes).max().unwrap_or(DEFAULT_TAPE_BYTES)
}

pub fn reverse<'c>(
    cx: &PassContext<'_, 'c>,
    job: &Compilation,
    enzyme: &Enzyme,
    region: &Region<'c>,
    steady_loads: &FxHashSet<Value<'c>>,
    linear: &Linear<'c>,
    usual_bytes: u64,
) -> Result<()> {
    let bytes = region.instructions().into_iter().filter_map(tape_bytes).max().unwrap_or(usual_bytes);
    forget_times(region);
    pass_results_in_memory(region);
    let outline = Outline::of(cx.ir, region, steady_loads, &repeats::pin_counts(region), linear)?;
    let derivative = enzyme::run(cx, job, enzyme, region, &outline)?;
    tape::trim(&derivative)?;

    let (function, jump) = (region.begin.function(), region.begin.block().end());
    let entry = outline.link(cx.ir, derivative)?;
    Builder::after(region.begin).call(entry, &outline.arguments);
    jump.set_operand(0, region.end.block());
    cx.run("always-inline")?;
    outline.restore(cx.ir);
    tape::place(cx.ir, region.begin, bytes)?;
    cx.run_on(function, c"unreachableblockelim");
    Ok(())
}

/// The reverse pass reads memory again after the times at which these say that it is dead or has no aliases.
fn forget_times(region: &Region) {
    let is_lifetime =
        |it: &Value| it.callee().is_some_and(|callee| callee.with_name(|name| name.starts_with("llvm.lifetime")));
    region.begin.function().instructions().into_iter().filter(is_lifetime).for_each(Value::erase);
    let all = region.blocks.iter().chain(&region.dead_ends).flat_map(|&block| region.flow.blocks[block].value.body());
    for instruction in Vec::from_iter(all) {
        if instruction.is_scope_start() || tape_bytes(instruction).is_some() {
            instruction.erase()
        } else {
            instruction.forget_scopes()
        }
    }
}

/// Each value of the region that later code uses goes through a stack slot.
fn pass_results_in_memory(region: &Region) {
    let flow = &region.flow;
    let [before, after] = [region.begin, region.end].map(|it| flow.block_of(it).expect("it is reachable"));
    let next = |block: usize| if block == before { vec![after] } else { flow.blocks[block].successors.clone() };
    let stays = reachable(flow.blocks.len(), [0], next);
    let (last, start) = (flow.blocks[flow.blocks[after].predecessors[0]].value.end(), region.function_start());
    for value in region.instructions() {
        let mut loaded = None;
        for user in value.users() {
            let blocks = match user.is(Opcode::LLVMPHI) {
                true => Vec::from_iter(user.incoming().into_iter().map(|edge| edge.1)),
                false => vec![user.block(); user.operand_count()],
            };
            let is_later = |&(index, block): &(usize, Value)| {
                user.operand(index) == value && flow.number(block).is_some_and(|it| stays[it])
            };
            for (index, _) in Vec::from_iter(blocks.into_iter().enumerate().filter(is_later)) {
                let load = loaded.get_or_insert_with(|| {
                    let slot = Builder::before(start).slot_for(value, "");
                    Builder::before(last).store(value, (slot, 1));
                    Builder::before(region.end).load(value.ty(), (slot, 1))
                });
                user.set_operand(index, *load);
            }
        }
    }
}
