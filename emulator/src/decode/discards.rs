//! Finds the loads whose value some lanes may discard, and the places where the others use it.
//!
//! Compilers load ahead of a test, and let spare lanes load what only the others store. Such a read races with nothing.
//! A value is followed through straight and branching code. One that is still needed when its thread synchronizes, calls
//! a function or enters or repeats a loop counts as used from the start.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::doomed_blocks;
use crate::exec::Reg;
use crate::flow::{Rule, Strength, Use, Users};
use crate::program::{Block, Control, DecodedInstruction, Function};

/// A value that is still needed after so many instructions counts as used. This bounds the time to load a module.
const MAX_DISTANCE: usize = 1024;

/// A block and one of its steps. One past the steps is the instruction that ends the block.
type Position = (usize, usize);

struct Analysis<'a> {
    function: &'a Function,
    doomed: Vec<bool>,
    is_in_loop: Vec<bool>,
    loop_heads: FxHashSet<usize>,
    /// Where each register is read first and last.
    reads: FxHashMap<Reg, [Position; 2]>,
}

pub(super) fn find(function: &mut Function) {
    let analysis = Analysis::new(function);
    let mut found = Vec::new();
    for (index, block) in function.blocks.iter().enumerate().filter(|&(index, _)| !analysis.doomed[index]) {
        for (at, step) in block.steps.iter().enumerate() {
            let Some(site) = step.flow.site else { continue };
            let traits = &function.sites[site as usize];
            let may_race = traits.loaded_bytes.is_some() && (traits.may_be_shared || traits.may_be_global);
            if may_race && !analysis.synchronizes(step) {
                found.extend(analysis.uses((index, at)).map(|uses| (site, uses)));
            }
        }
    }
    for (site, uses) in found {
        function.sites[site as usize].may_be_discarded = true;
        for ((block, at), lanes) in uses {
            let Block { steps, uses, .. } = &mut function.blocks[block];
            steps.get_mut(at).map_or(uses, |step| &mut step.flow.uses).push(Use { site, lanes });
        }
    }
}

impl<'a> Analysis<'a> {
    fn new(function: &'a Function) -> Self {
        let (blocks, doomed) = (&function.blocks, doomed_blocks(&function.blocks));
        let mut reads = FxHashMap::default();
        let mut read = |reg, position| reads.entry(reg).or_insert([position; 2])[1] = position;
        for (index, block) in blocks.iter().enumerate().filter(|&(index, _)| !doomed[index]) {
            for (at, step) in block.steps.iter().enumerate() {
                let others = step.flow.addresses.iter().copied().chain(step.guard.map(|guard| guard.predicate));
                step.flow.source_registers().chain(others).for_each(|reg| read(reg, (index, at)));
            }
            let operands = block.operands().into_iter().chain(block.guard.map(|guard| guard.predicate));
            operands.for_each(|reg| read(reg, (index, block.steps.len())));
        }
        function.results.iter().filter_map(|place| place.register()).for_each(|reg| read(reg, (blocks.len(), 0)));

        let (mut is_in_loop, mut loop_heads, mut head) = (vec![false; blocks.len()], FxHashSet::default(), usize::MAX);
        for (index, block) in blocks.iter().enumerate().rev() {
            if let Control::Repeat = block.control {
                head = head.min(block.next as usize);
                loop_heads.insert(block.next as usize);
            }
            is_in_loop[index] = index >= head;
        }
        Self { function, doomed, is_in_loop, loop_heads, reads }
    }

    /// Whether a step may order its thread with others. Relaxed accesses to shared memory do so only with a fence.
    fn synchronizes(&self, step: &DecodedInstruction) -> bool {
        let site = step.flow.site.map(|index| &self.function.sites[index as usize]);
        step.flow.is_fence
            || site.is_some_and(|site| match site.semantics.strength {
                Strength::Weak => false,
                Strength::Volatile => site.may_be_global,
                Strength::Atomic => true,
            })
    }

    /// Where the value of the load at `start` is used, unless all lanes use it or it cannot be followed to its end.
    fn uses(&self, start: Position) -> Option<Vec<(Position, Users)>> {
        let blocks = &self.function.blocks;
        let (mut dependent, mut end) = (FxHashSet::default(), start);
        let mut add = |dependent: &mut FxHashSet<Reg>, step: &DecodedInstruction, position: Position| {
            for &reg in step.flow.results.iter().flatten() {
                let Some(&[first, last]) = self.reads.get(&reg).filter(|_| dependent.insert(reg)) else { continue };
                // In a loop, an earlier instruction reads this value in the next trip.
                if first <= position && self.is_in_loop[position.0] {
                    return None;
                }
                end = end.max(last);
            }
            Some(end)
        };
        let mut end = add(&mut dependent, &blocks[start.0].steps[start.1], start)?;
        let address = self.function.sites[blocks[start.0].steps[start.1].flow.site? as usize].address;
        let overwrites = |site: u32| {
            let other = &self.function.sites[site as usize];
            other.writes && other.address == address
        };
        let (mut uses, mut is_overwritten) = (Vec::new(), false);
        // The last block that some lanes may have branched to, or left the function for.
        let (mut furthest, mut position) = (start.0, (start.0, start.1 + 1));
        for _ in 0..MAX_DISTANCE {
            if position > end {
                return Some(uses);
            }
            if position.1 == 0 && self.loop_heads.contains(&position.0) {
                return None;
            }
            let (block, is_for_all) = (blocks.get(position.0)?, furthest <= position.0 && !is_overwritten);
            let Some(step) = block.steps.get(position.1).filter(|_| !self.doomed[position.0]) else {
                if !self.doomed[position.0] {
                    match block.control {
                        Control::Continue | Control::Branch(_) | Control::Trap => {}
                        Control::Return | Control::Exit => furthest = usize::MAX,
                        _ => return None,
                    }
                    if block.guard.is_some_and(|guard| dependent.contains(&guard.predicate)) {
                        uses.push((position, Some(Users::All).filter(|_| !is_for_all)?));
                    }
                    let successors = block.successors().map(|next| next as usize);
                    furthest = successors.filter(|&next| !self.doomed[next]).fold(furthest, usize::max);
                }
                position = (position.0 + 1, 0);
                continue;
            };
            if self.synchronizes(step) {
                return None;
            }
            let flow = &step.flow;
            let has = |source: &(u8, Option<Reg>)| source.1.is_some_and(|reg| dependent.contains(&reg));
            let is_operand = flow.sources.iter().any(has) || flow.addresses.iter().any(|reg| dependent.contains(reg));
            let users = match flow.sources[..] {
                _ if step.guard.is_some_and(|guard| dependent.contains(&guard.predicate)) => Some(Users::All),
                // Entered after this store, the read would pass for one of the lane's own value.
                _ if flow.site.is_some_and(overwrites) && !is_operand => Some(Users::Admitted),
                _ if !is_operand => {
                    let is_result = |reg: &Reg| flow.results.contains(&Some(*reg));
                    let is_dead = |reg: &Reg| self.reads[reg][1] < position;
                    let is_gone = flow.results.iter().flatten().any(|reg| dependent.contains(reg))
                        && dependent.iter().all(|reg| is_result(reg) || !self.reads.contains_key(reg) || is_dead(reg));
                    is_overwritten |= is_gone;
                    is_gone.then_some(Users::None)
                }
                _ if flow.site.is_some() || flow.results.is_empty() => {
                    Some(if step.guard.is_some() { Users::Admitted } else { Users::All })
                }
                [a, b, condition @ (_, Some(reg))]
                    if flow.rule == Rule::Select && has(&a) != has(&b) && !has(&condition) =>
                {
                    Some(Users::Selecting(reg, has(&a)))
                }
                _ => {
                    end = add(&mut dependent, step, position)?;
                    None
                }
            };
            if is_for_all && matches!(users, Some(Users::All)) {
                return None;
            }
            uses.extend(users.map(|users| (position, users)));
            position.1 += 1;
        }
        None
    }
}
