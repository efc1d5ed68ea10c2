//! Computes indices in 32 bits where they provably fit.
//!
//! A GPU's registers have 32 bits, so each sum or comparison of `usize`s takes two instructions and two registers.
//! The low half of a sum or product depends only on the low halves of its operands. So a proof is needed only where a
//! value is compared or becomes an address, and all that leads there can be done in 32 bits.

use std::collections::{HashMap, HashSet};

use super::prover::{Place, Prover};
use crate::error::Result;
use crate::flow::Flow;
use crate::llvm::{Builder, Ir, Machine, Opcode, Predicate, Value};

const NARROW: u64 = u32::MAX as u64;

/// A use of 64-bit values for which their low halves are enough.
#[derive(Clone, Copy)]
enum Use<'c> {
    Comparison(Value<'c>),
    Truncation(Value<'c>),
    /// This operand of an address or a conversion.
    Operand(Value<'c>, usize),
    /// The index of an address and that of its base, which LLVM has made of one sum.
    Sum(Value<'c>),
}

#[derive(Default)]
struct Plan<'c> {
    uses: Vec<Use<'c>>,
    /// The instructions whose low half can be computed from those of their operands, and is not there anyway.
    narrowed: HashSet<Value<'c>>,
    /// Those of them that something needs in 64 bits, and that fit in 32.
    extended: Vec<Value<'c>>,
}

pub fn narrow(ir: &Ir, _: &Machine) -> Result<()> {
    for function in super::defined(ir) {
        let flow = Flow::of(function);
        // Unreachable code can define a value in terms of itself. It is gone unless passes have been turned off.
        if flow.blocks.len() == function.blocks().len() {
            let instructions = flow.instructions();
            let plan = Plan::new(&instructions, &mut Prover::new(&flow));
            // The contract has served, and would keep 64-bit arithmetic alive.
            let instructions = instructions.into_iter().map(|(instruction, _)| instruction);
            let (assumptions, others): (Vec<_>, Vec<_>) = instructions.partition(|&it| is_assumption(it));
            assumptions.into_iter().for_each(Value::erase);
            plan.apply(ir, &others);
        }
    }
    Ok(())
}

fn is_assumption(instruction: Value) -> bool {
    // One with an operand bundle has more operands, and tells of an alignment.
    instruction.callee().is_some_and(|it| it.name() == "llvm.assume") && instruction.operands().count() == 2
}

fn is_wide(value: Value) -> bool {
    value.bits() == Some(64)
}

fn wide_operands(instruction: Value) -> impl Iterator<Item = Value> {
    instruction.operands().filter(|&operand| is_wide(operand) && operand.is_instruction())
}

/// `llvm.umin` and the like, without the type.
fn unsigned_intrinsic(instruction: Value) -> Option<String> {
    let name = instruction.callee()?.name().strip_suffix(".i64")?.to_owned();
    matches!(name.as_str(), "llvm.umin" | "llvm.umax" | "llvm.usub.sat").then_some(name)
}

/// The base of an address, if that is one in the same units and block with no other use, and the two indices.
fn split_sum(element: Value) -> Option<(Value, [Value; 2])> {
    let base = Some(element.operand(0)).filter(|base| base.is_instruction() && base.block() == element.block())?;
    let index = |it: Value<'_>| it.operands().count() == 2 && is_wide(it.operand(1)) && !it.operand(1).is_constant();
    (base.element_type()? == element.element_type()? && index(base) && index(element) && base.users().len() == 1)
        .then(|| (base, [base.operand(1), element.operand(1)]))
}

impl<'c> Plan<'c> {
    fn new(instructions: &[(Value<'c>, usize)], prover: &mut Prover<'_, 'c>) -> Self {
        use Opcode::*;
        let mut plan = Self::default();
        let (mut needed_wide, mut blocks) = (Vec::new(), HashMap::new());
        let live = live(instructions);
        let mut summed = HashSet::new();
        for &(instruction, block) in instructions.iter().rev().filter(|(instruction, _)| live.contains(instruction)) {
            let Some(opcode) = instruction.opcode() else { continue };
            let mut fit = |values: &[Value<'c>], place: Option<Place<'c>>| {
                place.is_some_and(|place| values.iter().all(|&value| prover.is_at_most(&[value], NARROW, place)))
            };
            let (here, pair) = (Some(Place::block(block)), || [instruction.operand(0), instruction.operand(1)]);
            if is_wide(instruction) {
                let is_short_shift = || instruction.operand(1).integer().is_some_and(|shift| shift < 32);
                let can_narrow = match opcode {
                    LLVMAdd | LLVMSub | LLVMMul | LLVMAnd | LLVMOr | LLVMXor | LLVMSelect | LLVMPHI => true,
                    LLVMZExt | LLVMSExt => instruction.operand(0).bits().is_some_and(|bits| bits <= 32),
                    LLVMShl => is_short_shift(),
                    LLVMLShr => is_short_shift() && fit(&pair(), here),
                    LLVMUDiv | LLVMURem => fit(&pair(), here),
                    _ => unsigned_intrinsic(instruction).is_some() && fit(&pair(), here),
                };
                if can_narrow {
                    plan.narrowed.insert(instruction);
                    blocks.insert(instruction, block);
                    continue;
                }
            }
            match opcode {
                LLVMICmp if is_wide(pair()[0]) => {
                    let place = prover.where_used(instruction);
                    if place.is_some_and(|place| pair().iter().all(|&side| prover.is_at_most(&[side], NARROW, place))) {
                        plan.uses.push(Use::Comparison(instruction));
                        continue;
                    }
                }
                LLVMTrunc if is_wide(instruction.operand(0)) && instruction.bits().is_some_and(|bits| bits <= 32) => {
                    plan.uses.push(Use::Truncation(instruction));
                    continue;
                }
                LLVMGetElementPtr if summed.contains(&instruction) => continue,
                LLVMGetElementPtr | LLVMUIToFP => {
                    if instruction.is(LLVMGetElementPtr)
                        && let Some((base, indices)) = split_sum(instruction)
                        && prover.where_used(instruction).is_some_and(|it| prover.is_at_most(&indices, NARROW, it))
                    {
                        summed.insert(base);
                        plan.uses.push(Use::Sum(instruction));
                        continue;
                    }
                    for (index, operand) in instruction.operands().enumerate() {
                        if !is_wide(operand) || operand.is_constant() {
                            continue;
                        }
                        if prover
                            .where_used(instruction)
                            .is_some_and(|place| prover.is_at_most(&[operand], NARROW, place))
                        {
                            plan.uses.push(Use::Operand(instruction, index));
                        } else {
                            needed_wide.push(operand);
                        }
                    }
                    continue;
                }
                _ => {}
            }
            needed_wide.extend(wide_operands(instruction));
        }

        while let Some(value) = needed_wide.pop() {
            let Some(block) = blocks.remove(&value) else { continue };
            if value.is(LLVMZExt) || value.is(LLVMSExt) {
                continue;
            }
            if prover.is_at_most(&[value], NARROW, Place::block(block)) {
                plan.extended.push(value);
            } else {
                plan.narrowed.remove(&value);
                needed_wide.extend(wide_operands(value));
            }
        }
        plan
    }

    /// Leaves what is replaced for dead code elimination.
    fn apply(&self, ir: &Ir<'c>, instructions: &[Value<'c>]) {
        let mut halves = Halves { ir, low: HashMap::new() };
        let narrowed = || instructions.iter().copied().filter(|instruction| self.narrowed.contains(instruction));
        for instruction in narrowed() {
            let low = halves.compute(instruction);
            halves.low.insert(instruction, low);
        }
        for phi in narrowed().filter(|instruction| instruction.is(Opcode::LLVMPHI)) {
            for (value, from) in phi.incoming() {
                halves.of(phi).add_incoming(halves.of(value), from);
            }
        }

        let mut replacements = Vec::new();
        for &usage in &self.uses {
            let (Use::Comparison(user) | Use::Truncation(user) | Use::Operand(user, _) | Use::Sum(user)) = usage;
            let mut low = |index| halves.of(user.operand(index));
            match usage {
                Use::Comparison(_) => {
                    let (predicate, a, b) = (user.predicate().map(unsigned).expect("it compares"), low(0), low(1));
                    replacements.push((user, Builder::before(user).compare(predicate, a, b)));
                }
                Use::Truncation(_) => {
                    let (low, bits) = (low(0), user.bits().expect("it is an integer"));
                    replacements.push((user, Builder::before(user).resize(Opcode::LLVMTrunc, low, bits)));
                }
                Use::Sum(_) => {
                    let (base, own) = (user.operand(0), low(1));
                    let (builder, other) = (Builder::before(user), halves.of(base.operand(1)));
                    let sum = builder.binary(Opcode::LLVMAdd, other, own);
                    user.set_operand(0, base.operand(0));
                    user.set_operand(1, builder.resize(Opcode::LLVMZExt, sum, 64));
                    user.clear_promises();
                }
                Use::Operand(_, index) if user.is(Opcode::LLVMUIToFP) => {
                    user.set_operand(index, low(index));
                    user.clear_promises();
                }
                Use::Operand(_, index) => {
                    let low = low(index);
                    user.set_operand(index, Builder::before(user).resize(Opcode::LLVMZExt, low, 64));
                }
            }
        }
        for &value in &self.extended {
            let low = halves.of(value);
            replacements.push((value, Builder::after(value).resize(Opcode::LLVMZExt, low, 64)));
        }
        // One replacement may be what another replaces, so the later ones go first.
        let order: HashMap<_, _> = instructions.iter().copied().zip(0_usize..).collect();
        replacements.sort_by_key(|(old, _)| std::cmp::Reverse(order[old]));
        replacements.into_iter().for_each(|(old, new)| old.replace_uses(new));
    }
}

/// The instructions that something other than an assumption depends on.
fn live<'c>(instructions: &[(Value<'c>, usize)]) -> HashSet<Value<'c>> {
    let is_root = |it: &Value| {
        it.bits().is_none() && !is_assumption(*it) || it.is_call() && it.bits().is_some() || it.address().is_some()
    };
    let mut pending: Vec<_> = instructions.iter().map(|&(instruction, _)| instruction).filter(is_root).collect();
    let mut live: HashSet<_> = pending.iter().copied().collect();
    while let Some(instruction) = pending.pop() {
        pending
            .extend(instruction.operands().filter(|&it| it.bits().is_some() && it.is_instruction() && live.insert(it)));
    }
    live
}

/// Values below 2^32 are not negative in 64 bits.
fn unsigned(predicate: Predicate) -> Predicate {
    match predicate {
        Predicate::LLVMIntSLT => Predicate::LLVMIntULT,
        Predicate::LLVMIntSLE => Predicate::LLVMIntULE,
        Predicate::LLVMIntSGT => Predicate::LLVMIntUGT,
        Predicate::LLVMIntSGE => Predicate::LLVMIntUGE,
        other => other,
    }
}

/// The low halves of 64-bit values.
struct Halves<'a, 'c> {
    ir: &'a Ir<'c>,
    low: HashMap<Value<'c>, Value<'c>>,
}

impl<'c> Halves<'_, 'c> {
    fn of(&mut self, value: Value<'c>) -> Value<'c> {
        if value.is_constant() {
            return self.ir.low_half(value);
        }
        *self.low.entry(value).or_insert_with(|| Builder::after(value).resize(Opcode::LLVMTrunc, value, 32))
    }

    fn compute(&mut self, instruction: Value<'c>) -> Value<'c> {
        let opcode = instruction.opcode().expect("it is an instruction");
        let operands: Vec<_> = match opcode {
            Opcode::LLVMPHI => return Builder::before(instruction).empty_phi(),
            _ => instruction.operands().map(|it| if is_wide(it) { self.of(it) } else { it }).collect(),
        };
        let builder = Builder::before(instruction);
        match opcode {
            Opcode::LLVMZExt | Opcode::LLVMSExt => builder.resize(opcode, operands[0], 32),
            Opcode::LLVMSelect => builder.select(operands[0], operands[1], operands[2]),
            Opcode::LLVMCall => builder.word_intrinsic(
                self.ir,
                &unsigned_intrinsic(instruction).expect("no other is narrowed"),
                &operands[..2],
            ),
            Opcode::LLVMOr if instruction.is_disjoint_or() => builder.binary(Opcode::LLVMAdd, operands[0], operands[1]),
            _ => builder.binary(opcode, operands[0], operands[1]),
        }
    }
}
