//! The derivative as a graph of linear steps, before it becomes code.

use inkwell::types::FloatType;

use super::operations::Operation;
use crate::llvm::{Builder, FloatPredicate, Ir, Opcode, Value};

pub type Id = usize;

/// The tangent of one float.
pub struct Node<'c> {
    pub ty: FloatType<'c>,
    /// Its code goes before this instruction.
    pub at: Value<'c>,
    /// It is after that of each node that it is made from, unless it is a phi.
    pub order: (usize, Rank),
    pub step: Step<'c>,
}

/// The order among the nodes of one instruction.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Part,
    Whole,
    /// The sum over the formats that it may have.
    Joined,
}

pub enum Step<'c> {
    /// Each term is scaled in its own type, and then converted.
    Sum(Vec<Term<'c>>),
    /// With the block that each comes from. `None` is zero.
    Phi(Vec<(Option<Id>, Value<'c>)>),
    Effect(Operation, Option<Id>, Vec<Value<'c>>),
}

pub type Term<'c> = (Id, Factor<'c>);

/// A linear function of one number. So it is the same forwards and in reverse.
#[derive(Clone, Copy)]
pub enum Factor<'c> {
    One,
    Minus,
    Times(Value<'c>),
    /// A factor that can be infinite where the function's value is not.
    Steep(Value<'c>),
    Over(Value<'c>),
    /// A steep factor that a loop has built up. Where it is zero the tangent may never have been used, so the term is zero.
    Carried(Value<'c>),
    /// One if the condition has this outcome, and else zero.
    When(Value<'c>, bool),
}

impl Factor<'_> {
    /// Whether it can make a term zero, whatever that is.
    pub fn can_drop(self) -> bool {
        matches!(self, Self::When(..) | Self::Carried(_))
    }
}

#[derive(Default)]
pub struct Graph<'c> {
    pub nodes: Vec<Node<'c>>,
    /// The effects that are wanted for their own sake.
    pub roots: Vec<Id>,
    /// How many of the first of those are results.
    pub results: usize,
}

impl<'c> Node<'c> {
    pub fn inputs(&self) -> Vec<Id> {
        match &self.step {
            Step::Sum(terms) => terms.iter().map(|term| term.0).collect(),
            Step::Phi(incoming) => incoming.iter().filter_map(|edge| edge.0).collect(),
            Step::Effect(_, input, _) => input.iter().copied().collect(),
        }
    }

    pub fn block(&self) -> Value<'c> {
        self.at.block()
    }

    pub fn is_phi(&self) -> bool {
        matches!(self.step, Step::Phi(_))
    }
}

impl Graph<'_> {
    /// The nodes that these are made from, and these, in order. `through` says which to look behind.
    pub fn behind(&self, starts: &[Id], through: impl Fn(Id) -> bool) -> Vec<Id> {
        let (mut seen, mut pending) = (rustc_hash::FxHashSet::default(), starts.to_vec());
        while let Some(id) = pending.pop() {
            if seen.insert(id) && through(id) {
                pending.extend(self.nodes[id].inputs());
            }
        }
        let mut found = Vec::from_iter(seen);
        found.sort_by_key(|&id| (self.nodes[id].order, id));
        found
    }
}

/// Writes the arithmetic of derivatives.
pub struct Writer<'a, 'c> {
    pub ir: &'a Ir<'c>,
    pub at: Builder<'c>,
    pub may_fuse: bool,
}

impl<'c> Writer<'_, 'c> {
    pub fn binary(&self, opcode: Opcode, a: Value<'c>, b: Value<'c>) -> Value<'c> {
        let result = self.at.binary(opcode, a, b);
        if self.may_fuse && result.is_instruction() && opcode != Opcode::LLVMFDiv {
            result.allow_contraction();
        }
        result
    }

    pub fn times(&self, a: Value<'c>, b: Value<'c>) -> Value<'c> {
        self.binary(Opcode::LLVMFMul, a, b)
    }

    pub fn sum(&self, terms: impl IntoIterator<Item = Value<'c>>) -> Option<Value<'c>> {
        terms.into_iter().reduce(|a, b| self.binary(Opcode::LLVMFAdd, a, b))
    }

    /// If it is guarded, zero stays zero even for an infinite factor or a NaN. The result is then a call.
    pub fn apply(&self, factor: Factor<'c>, value: Value<'c>, is_guarded: bool) -> Value<'c> {
        let zero = value.float_constant(0.0);
        let guarded = |operation: Operation, by: Value<'c>| {
            let bits = self.at.resize(Opcode::LLVMBitCast, by, by.ty().into_float_type().get_bit_width());
            operation.call(self.ir, &self.at, value, &[bits])
        };
        let can_spoil = |by: Value| is_guarded && !by.float().is_some_and(f64::is_normal);
        match factor {
            Factor::One => value,
            Factor::Minus => self.at.negate(value),
            Factor::Times(by) | Factor::Steep(by) if can_spoil(by) => guarded(Operation::Times, by),
            Factor::Over(by) if can_spoil(by) => guarded(Operation::Over, by),
            Factor::Times(by) | Factor::Steep(by) => self.times(value, by),
            Factor::Over(by) => self.binary(Opcode::LLVMFDiv, value, by),
            Factor::Carried(by) => {
                let is_zero = self.at.compare_floats(FloatPredicate::LLVMRealOEQ, by, by.float_constant(0.0));
                self.apply(Factor::Steep(by), self.at.select(is_zero, zero, value), is_guarded)
            }
            Factor::When(condition, true) => self.at.select(condition, value, zero),
            Factor::When(condition, false) => self.at.select(condition, zero, value),
        }
    }
}
