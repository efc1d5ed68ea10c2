//! Finds the reads of shared memory that may be waiting for a flag.
//!
//! Volatile accesses to shared memory carry both flags and plain data, and only the data can race. The value of a flag
//! is tested, and either a fence follows its read, or a loop reads it again and again. Whatever cannot be ruled out
//! counts as a flag.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::doomed_blocks;
use crate::exec::Reg;
use crate::flow::{Awaits, MemorySite, Rule, Strength};
use crate::program::{Block, Call, Callee, Control, DecodedInstruction, Function};

pub(super) fn find(functions: &mut [Function]) {
    let is_fence = |step: &DecodedInstruction| step.flow.is_fence;
    let may_await = |site: &MemorySite| site.may_be_shared && site.semantics.strength != Strength::Weak;
    if !functions.iter().flat_map(|function| &function.sites).any(may_await)
        || !functions.iter().flat_map(|function| &function.blocks).flat_map(|block| &block.steps).any(is_fence)
    {
        return;
    }
    let before_fences = blocks_before_fences(functions);
    for (function, before_fence) in functions.iter_mut().zip(before_fences) {
        let may_wait = function.sites.iter().any(may_await);
        let (tested, polled) =
            if may_wait { (tested_registers(function), polled_addresses(function)) } else { Default::default() };
        let mut found = Vec::new();
        for (block, mut precedes_fence) in function.blocks.iter().zip(before_fence) {
            found.extend(block.call_site.filter(|_| precedes_fence).map(|index| (index, Awaits::Yes)));
            for DecodedInstruction { flow, .. } in block.steps.iter().rev() {
                precedes_fence |= flow.is_fence;
                let Some(index) = flow.site else { continue };
                let site = &function.sites[index as usize];
                let is_tested = flow.results.iter().flatten().any(|reg| tested.contains(reg));
                if !is_tested || !may_await(site) {
                    continue;
                } else if site.address.is_some_and(|address| polled.contains(&address)) {
                    found.push((index, Awaits::Yes));
                } else if precedes_fence {
                    found.push((index, Awaits::IfCallerDoes));
                }
            }
        }
        found.into_iter().for_each(|(index, awaits)| function.sites[index as usize].semantics.awaits = awaits);
    }
}

/// What is known of a function, or of one of its blocks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Fact {
    /// A fence may follow the steps of this block, before a barrier does.
    Precedes(usize, usize),
    /// A call of the function may run a fence.
    Fences(usize),
    /// A fence may follow the function's return.
    ReturnsToFence(usize),
}

/// For each block of each function, whether a fence may follow its steps before a barrier does. The fence of a panic
/// does not count.
fn blocks_before_fences(functions: &[Function]) -> Vec<Vec<bool>> {
    let (mut consequences, mut open) = (FxHashMap::<Fact, Vec<Fact>>::default(), Vec::new());
    let mut implies = |cause, effect| consequences.entry(cause).or_default().push(effect);
    for (id, function) in functions.iter().enumerate() {
        let doomed = doomed_blocks(&function.blocks);
        let fences = |block: &Block| block.steps.iter().any(|step| step.flow.is_fence);
        for (index, block) in function.blocks.iter().enumerate().filter(|&(index, _)| !doomed[index]) {
            let own = Fact::Precedes(id, index);
            open.extend(fences(block).then_some(Fact::Fences(id)));
            match block.control {
                Control::Barrier(_) if block.guard.is_none() => continue,
                Control::Return => implies(Fact::ReturnsToFence(id), own),
                Control::Call(Call { callee: Callee::Indirect(_), .. }) => open.extend([own, Fact::Fences(id)]),
                Control::Call(Call { callee: Callee::Direct(callee), .. }) => {
                    implies(Fact::Fences(callee as usize), own);
                    implies(Fact::Fences(callee as usize), Fact::Fences(id));
                    let (next, returns) = (block.next as usize, Fact::ReturnsToFence(callee as usize));
                    open.extend((!doomed[next] && fences(&function.blocks[next])).then_some(returns));
                    implies(Fact::Precedes(id, next), returns);
                }
                _ => {}
            }
            for next in block.successors().map(|next| next as usize).filter(|&next| !doomed[next]) {
                open.extend(fences(&function.blocks[next]).then_some(own));
                implies(Fact::Precedes(id, next), own);
            }
        }
        open.extend(function.address_taken.then_some(Fact::ReturnsToFence(id)));
    }
    let mut found: Vec<_> = functions.iter().map(|function| vec![false; function.blocks.len()]).collect();
    while let Some(fact) = open.pop() {
        if let Fact::Precedes(id, index) = fact {
            found[id][index] = true;
        }
        open.extend(consequences.remove(&fact).unwrap_or_default());
    }
    found
}

/// The registers on which a condition or an address may depend, or whose value goes where it is not followed.
fn tested_registers(function: &Function) -> FxHashSet<Reg> {
    let mut open: Vec<_> = function.results.iter().filter_map(|place| place.register()).collect();
    let mut definitions = FxHashMap::<Reg, Vec<&DecodedInstruction>>::default();
    for block in &function.blocks {
        open.extend(block.operands().into_iter().chain(block.guard.map(|guard| guard.predicate)));
        for step in &block.steps {
            open.extend(step.flow.addresses.iter().copied().chain(step.guard.map(|guard| guard.predicate)));
            // A flag may be passed on through the stack, or to the block's other threads through shared memory.
            let is_output =
                |index: u32| !function.sites[index as usize].may_be_shared && function.sites[index as usize].writes;
            if step.flow.rule == Rule::Store && !step.flow.site.is_some_and(is_output) {
                open.extend(step.flow.source_registers());
            }
            step.flow.results.iter().flatten().for_each(|&reg| definitions.entry(reg).or_default().push(step));
        }
    }
    let mut tested = FxHashSet::default();
    while let Some(reg) = open.pop() {
        tested.insert(reg);
        open.extend(definitions.remove(&reg).into_iter().flatten().flat_map(|step| step.flow.source_registers()));
    }
    tested
}

/// The addresses that a loop reads without changing them, and without a barrier.
fn polled_addresses(Function { blocks, sites, .. }: &Function) -> FxHashSet<(Option<Reg>, i64)> {
    let mut polled = FxHashSet::default();
    let ends = blocks.iter().enumerate().filter(|(_, block)| matches!(block.control, Control::Repeat));
    let bodies = ends.map(|(end, last)| &blocks[last.next as usize..end]);
    for body in bodies.filter(|body| !body.iter().any(|block| matches!(block.control, Control::Barrier(_)))) {
        let flows = || body.iter().flat_map(|block| &block.steps).map(|step| &step.flow);
        let assigned: FxHashSet<_> = flows().flat_map(|flow| flow.results.iter().flatten()).collect();
        let loads = flows().filter(|flow| flow.rule == Rule::Load);
        let addresses = loads.filter_map(|flow| sites[flow.site? as usize].address);
        polled.extend(addresses.filter(|(base, _)| base.is_none_or(|reg| !assigned.contains(&reg))));
    }
    polled
}
