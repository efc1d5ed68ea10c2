//! Finds the checks and the loads of a loop that several iterations can do together, before any of them does the rest.
//!
//! They come in *levels*. The checks of level 0 depend on the counters alone. The loads of level 1 need no more than those checks,
//! the checks of level 1 test what these loads gave, and so on.
//!
//! A load thus moves above the checks of earlier iterations that have a higher level, or that only some of them make. It cannot
//! rely on them: they compare data with a limit that the loop does not change, and so say nothing of the counters.

use std::iter::successors;

use rustc_hash::{FxHashMap, FxHashSet};

use super::shape::Shape;
use crate::analysis::{holding, is_immutable};
use crate::llvm::{Opcode, Predicate, Value};
use crate::passes::audit;

#[derive(Clone, Copy)]
pub struct Check<'c> {
    pub block: Value<'c>,
    pub condition: Value<'c>,
    /// With which the loop goes on.
    pub outcome: bool,
    pub level: usize,
}

#[derive(Default)]
pub struct Schedule<'c> {
    /// All that every iteration makes.
    pub checks: Vec<Check<'c>>,
    /// Whether some iterations make others.
    pub has_more_checks: bool,
    /// Loads, and what they and the checks need. Each has its level, and comes after its operands.
    pub early: Vec<(Value<'c>, usize)>,
}

impl<'c> Check<'c> {
    /// `a` and `b` if it passes where `a < b`.
    pub fn as_bound(self) -> Option<[Value<'c>; 2]> {
        let (predicate, condition) = (holding(self.condition, self.outcome)?, self.condition);
        match predicate {
            Predicate::LLVMIntULT => Some([condition.operand(0), condition.operand(1)]),
            Predicate::LLVMIntUGT => Some([condition.operand(1), condition.operand(0)]),
            _ => None,
        }
    }
}

impl<'c> Schedule<'c> {
    /// `None` unless the loop has such a load, and ends only at its latch or in a panic. `goes_on` marks the blocks that do not
    /// lead to one.
    pub fn of(shape: Shape<'_, 'c>, goes_on: &[bool]) -> Option<Self> {
        let Shape { flow, which, .. } = shape;
        let instructions = Vec::from_iter(shape.blocks().into_iter().flat_map(Value::body));
        let is_harmless = |it: &Value| audit::is_remark(*it) || it.is_pure_call() && !it.is_convergent();
        instructions.iter().filter(|it| it.is_call()).all(is_harmless).then_some(())?;
        let is_effect = |it: &Value| {
            it.is(Opcode::LLVMFence) || it.address().is_some() && !(it.is(Opcode::LLVMLoad) && it.is_plain_access())
        };
        let has_effects = instructions.iter().any(is_effect);
        let spine = successors(Some(which.latches[0]), |&it| (it != which.header).then(|| flow.blocks[it].dominator));
        let spine = FxHashSet::from_iter(spine);

        // Of each value that can be had early.
        let mut levels =
            FxHashMap::from_iter(shape.phis().into_iter().filter_map(|it| Some((shape.counter(it)?.phi, 0))));
        let (mut schedule, mut loads, mut passed) = (Self::default(), Vec::new(), Some(1));
        let mut forks_on_data = true;
        for &number in &which.blocks {
            let block = flow.blocks[number].value;
            for instruction in block.body().filter(|_| spine.contains(&number)) {
                let mut operands = instruction.operands().filter(|&it| !shape.is_invariant(it));
                let Some(level) = operands.try_fold(0, |all, it| Some(all.max(*levels.get(&it)?))) else { continue };
                if instruction.is(Opcode::LLVMLoad) && instruction.is_plain_access() {
                    let base = shape.base(instruction.operand(0));
                    let is_unchanged = !base.is(Opcode::LLVMAlloca) && (!has_effects || is_immutable(base));
                    if let Some(passed) = passed.filter(|_| is_unchanged) {
                        levels.insert(instruction, level.max(passed));
                        loads.push(instruction);
                    }
                } else if instruction.is_speculatable() {
                    levels.insert(instruction, level);
                }
            }
            let exits = Vec::from_iter(flow.blocks[number].successors.iter().filter(|to| !which.blocks.contains(to)));
            if exits.is_empty() || block == shape.latch {
                let forks = block != shape.latch && block.successors().len() > 1;
                forks_on_data &= !forks || block.condition().is_some_and(|it| is_of_data(shape, it));
                continue;
            }
            exits.iter().all(|&&exit| !goes_on[exit]).then_some(())?;
            let condition = block.condition()?;
            if !spine.contains(&number) {
                // The branches that lead to it are part of what it says.
                (forks_on_data && is_limit_on_data(shape, condition)).then_some(())?;
                (passed, schedule.has_more_checks) = (None, true);
                continue;
            }
            let level = if shape.is_invariant(condition) { 0 } else { *levels.get(&condition)? };
            let check = Check { block, condition, outcome: shape.contains(block.successors()[0]), level };
            (level == 0 || is_limit_on_data(shape, condition)).then_some(())?;
            passed = passed.map(|passed| passed.max(level + 1));
            schedule.checks.push(check);
        }

        let mut pending = Vec::from_iter(loads.iter().copied().chain(schedule.checks.iter().map(|it| it.condition)));
        let mut needed = FxHashSet::default();
        while let Some(value) = pending.pop() {
            if !shape.is_invariant(value) && !value.is(Opcode::LLVMPHI) && needed.insert(value) {
                pending.extend(value.operands());
            }
        }
        // The next copy's counters are made from this one's.
        let steps = FxHashSet::from_iter(shape.phis().into_iter().filter_map(|it| Some(shape.counter(it)?.next)));
        let level =
            |it: Value<'c>| if steps.contains(&it) { Some(0) } else { needed.contains(&it).then(|| levels[&it]) };
        schedule.early = instructions.iter().filter_map(|&it| Some((it, level(it)?))).collect();
        (!loads.is_empty()).then_some(schedule)
    }
}

fn is_limit_on_data<'c>(shape: Shape<'_, 'c>, condition: Value<'c>) -> bool {
    use Predicate::*;
    matches!(condition.predicate(), Some(LLVMIntULT | LLVMIntULE | LLVMIntUGT | LLVMIntUGE))
        && is_of_data(shape, condition)
}

/// Whether it depends on what the loop carries round only through loads.
fn is_of_data<'c>(shape: Shape<'_, 'c>, value: Value<'c>) -> bool {
    let (mut pending, mut seen) = (vec![value], FxHashSet::default());
    while let Some(value) = pending.pop() {
        if !shape.is_invariant(value) && !value.is(Opcode::LLVMLoad) && seen.insert(value) {
            if value.is(Opcode::LLVMPHI) {
                return false;
            }
            pending.extend(value.operands());
        }
    }
    true
}
