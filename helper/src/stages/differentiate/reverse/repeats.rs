//! Which instructions the reverse pass may run again, in place of keeping their results.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::super::activity::{Activity, Object, Storage};
use super::super::copies::is_copy;
use super::super::region::Region;
use super::shape::is_equality;
use crate::analysis::reachable;
use crate::llvm::{Builder, Opcode, Value};

/// The loads that give the same value at any later time in the region.
pub fn steady_loads<'c>(region: &Region<'c>, activity: &Activity<'_, 'c>) -> FxHashSet<Value<'c>> {
    let (all, flow) = (region.instructions(), &region.flow);
    let address = |it: Value<'c>| if is_copy(it) { Some(it.operand(0)) } else { it.address().map(|it| it.1) };
    let writes = all.iter().enumerate().filter(|(_, it)| !it.is(Opcode::LLVMLoad));
    let writes =
        Vec::from_iter(writes.filter_map(|(at, &it)| Some((at, it.block(), activity.targets(address(it)?).objects))));
    let next = |block: usize| {
        flow.blocks[block].successors.iter().copied().filter(|it| region.blocks.binary_search(it).is_ok())
    };
    let is_steady = |&(at, load): &(usize, Value<'c>)| {
        let later =
            LazyCell::new(|| reachable(flow.blocks.len(), flow.block_of(load).into_iter().flat_map(next), next));
        let may_change = |object: Object<'c>| {
            let mut own = writes.iter().filter(|write| write.2.iter().any(|it| it.0 == object));
            activity.is_exposed(object)
                || own.any(|&(then, block, _)| {
                    block == load.block() && then > at || flow.number(block).is_some_and(|it| later[it])
                })
        };
        let targets = activity.targets(load.operand(0));
        !targets.is_outside && targets.objects.iter().all(|it| it.0.storage == Storage::Slice || !may_change(it.0))
    };
    let loads = all.iter().copied().enumerate().filter(|(_, it)| it.is(Opcode::LLVMLoad) && it.is_plain_access());
    loads.filter(is_steady).map(|it| it.1).collect()
}

/// Returns the instructions that must stay in their place because a loop's count is made from them.
///
/// To size a tape, Enzyme computes the count of an inner loop ahead of the outer one. A load would then come before its bounds
/// check, and on a phi it can crash. So it is shown only plain arithmetic there.
pub fn pin_counts<'c>(region: &Region<'c>) -> FxHashSet<Value<'c>> {
    let (flow, mut pending, mut seen, mut pinned) =
        (&region.flow, Vec::new(), FxHashSet::default(), FxHashSet::default());
    let loops = Vec::from_iter(flow.loops().iter().filter(|it| region.has_block(flow.blocks[it.header].value)));
    for which in &loops {
        let leaves = |next: &usize| !which.blocks.contains(next) && region.blocks.binary_search(next).is_ok();
        let exits = which.blocks.iter().map(|&block| &flow.blocks[block]).filter(|it| it.successors.iter().any(leaves));
        pending.extend(exits.filter_map(|block| block.value.condition()));
    }
    pending.retain(|&test| is_equality(test));
    while let Some(value) = pending.pop() {
        if !region.has(value) || !seen.insert(value) || value.is(Opcode::LLVMFCmp) {
            continue;
        }
        let is_counter =
            value.is(Opcode::LLVMPHI) && loops.iter().any(|it| flow.blocks[it.header].value == value.block());
        if is_counter || value.is_speculatable() && !value.is_call() && !value.is(Opcode::LLVMBitCast) {
            pending.extend(value.operands());
        } else if value.is(Opcode::LLVMPHI) {
            let frozen = Builder::after(value).freeze(value);
            value.replace_uses(frozen);
            frozen.set_operand(0, value);
        } else {
            pinned.insert(value);
        }
    }
    pinned
}
