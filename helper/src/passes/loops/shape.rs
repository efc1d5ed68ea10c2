//! The counters of a loop that has one way in and one way round.

use crate::analysis::{Flow, Loop};
use crate::llvm::{Opcode, Value};

/// A loop, with the blocks at its edges.
#[derive(Clone, Copy)]
pub struct Shape<'a, 'c> {
    pub flow: &'a Flow<'c>,
    pub which: &'a Loop,
    pub preheader: Value<'c>,
    pub header: Value<'c>,
    pub latch: Value<'c>,
}

/// A phi to which each iteration adds the same. For a pointer that is a number of elements.
#[derive(Clone, Copy)]
pub struct Counter<'c> {
    pub phi: Value<'c>,
    pub start: Value<'c>,
    pub next: Value<'c>,
    pub step: Value<'c>,
}

impl<'a, 'c> Shape<'a, 'c> {
    pub fn of(flow: &'a Flow<'c>, which: &'a Loop) -> Option<Self> {
        let before = *flow.blocks[which.header].predecessors.iter().find(|from| !which.blocks.contains(from))?;
        let [preheader, header, latch] = [before, which.header, which.latches[0]].map(|block| flow.blocks[block].value);
        (preheader.successors().len() == 1).then_some(Self { flow, which, preheader, header, latch })
    }

    pub fn blocks(&self) -> Vec<Value<'c>> {
        self.which.blocks.iter().map(|&block| self.flow.blocks[block].value).collect()
    }

    pub fn contains(&self, block: Value<'c>) -> bool {
        self.flow.number(block).is_some_and(|block| self.which.blocks.contains(&block))
    }

    pub fn is_invariant(&self, value: Value<'c>) -> bool {
        !value.is_instruction() || !self.contains(value.block())
    }

    pub fn phis(&self) -> Vec<Value<'c>> {
        self.header.phis()
    }

    pub fn counter(&self, phi: Value<'c>) -> Option<Counter<'c>> {
        (phi.is_instruction() && phi.is(Opcode::LLVMPHI) && phi.block() == self.header).then_some(())?;
        let (start, next) = (phi.incoming_from(self.preheader)?, phi.incoming_from(self.latch)?);
        let is_step = next.is_instruction() && next.operand_count() == 2;
        (is_step && (next.is(Opcode::LLVMAdd) || next.is(Opcode::LLVMGetElementPtr))).then_some(())?;
        let step = next.operand(1 - next.operands().position(|it| it == phi)?);
        (self.is_invariant(step) && !step.is_pointer()).then_some(Counter { phi, start, next, step })
    }

    /// What a pointer is derived from, also where the loop steps it.
    pub fn base(&self, pointer: Value<'c>) -> Value<'c> {
        self.counter(pointer.base()).map_or(pointer.base(), |counter| counter.start.base())
    }
}
