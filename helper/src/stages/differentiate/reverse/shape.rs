//! Rewrites the control flow that Enzyme reverses wrongly. The generator's nests of loops find such shapes.

use std::collections::BTreeSet;

use inkwell::types::{AnyTypeEnum, BasicTypeEnum};
use rustc_hash::FxHashSet;

use super::super::linear::operations;
use super::idle;
use super::outline::{OPAQUE, type_of};
use crate::analysis::{Flow, Loop};
use crate::llvm::{Builder, Ir, Opcode, Predicate, Value};

/// An identity for each type, which Enzyme cannot repeat or see through.
const KEPT: &str = warpsmith_abi::symbol!("kept.");

/// Returns how many loops have been [cut](idle::cut).
pub fn simplify<'c>(module: &Ir<'c>, function: Value<'c>) -> usize {
    let mut cuts = 0;
    loop {
        function.run_without_target("loop-simplify,lcssa");
        let (flow, tangents) = (Flow::of(function), tangents(function));
        // Enzyme ignores the blocks that only lead to a panic.
        let can_return = flow.leads_to(|block| flow.blocks[block].value.end().is(Opcode::LLVMRet));
        let loops = Vec::from_iter(flow.loops().iter().filter(|it| can_return[it.header]));
        let is_idle = |which: &&&Loop| {
            which.blocks.iter().all(|&block| flow.blocks[block].value.body().all(|it| !tangents.contains(&it)))
        };
        if let Some(which) = loops.iter().rev().find(is_idle) {
            let depth = |block: &usize| loops.iter().filter(|it| it.blocks.contains(block)).count();
            let nearest = exits(&flow, which, &can_return).into_iter().map(|edge| edge.1).max_by_key(depth);
            idle::cut(module, &flow, which, nearest.expect("it can return"), cuts);
            cuts += 1;
        } else if let Some((edge, outer)) = far_exit(&flow, &can_return) {
            leave_one_by_one(&flow, edge, outer);
        } else if !join_in_pairs(&flow, &can_return) {
            for which in loops {
                hide_exits(module, &flow, which, &can_return);
                hide_carried(&flow, which, &tangents);
            }
            keep_phis(module, &flow, &tangents);
            return cuts;
        }
    }
}

fn tangents(function: Value) -> FxHashSet<Value> {
    let (mut tangents, mut pending) = (FxHashSet::default(), vec![function.params()[0]]);
    while let Some(value) = pending.pop() {
        pending.extend(value.users().into_iter().filter(|&it| tangents.insert(it)));
    }
    tangents
}

/// The edges that leave a loop, other than for a panic.
fn exits(flow: &Flow, which: &Loop, can_return: &[bool]) -> Vec<(usize, usize)> {
    let edges = which.blocks.iter().flat_map(|&from| flow.blocks[from].successors.iter().map(move |&to| (from, to)));
    edges.filter(|(_, to)| can_return[*to] && !which.blocks.contains(to)).collect()
}

/// Enzyme works out a loop's count on the belief that nothing wraps, that a step divides the distance, and that `<` means `!=`. So
/// it is shown only a test for which all that holds. It counts the rounds of any other loop as they run.
fn hide_exits<'c>(module: &Ir<'c>, flow: &Flow<'c>, which: &Loop, can_return: &[bool]) {
    let exits = exits(flow, which, can_return);
    if !matches!(exits[..], [(only, _)] if counts_exactly(flow, which, only)) {
        for jump in exits.into_iter().map(|(from, _)| flow.blocks[from].value.end()) {
            jump.set_operand(0, keep(module, &Builder::before(jump), jump.operand(0)));
        }
    }
}

/// Whether in each round this block compares a fixed value for equality with a counter of single steps or of elements.
fn counts_exactly(flow: &Flow, which: &Loop, block: usize) -> bool {
    let (test, latch) = (flow.blocks[block].value.end().operand(0), flow.blocks[which.latches[0]].value);
    let is_counter = |value: Value| {
        flow.blocks[which.header].value.phis().into_iter().any(|phi| {
            let next = phi.incoming_from(latch).expect("it has that edge");
            let is_step = next.is(Opcode::LLVMAdd) && matches!(next.operand(1).signed_integer(), Some(1 | -1))
                || next.is(Opcode::LLVMGetElementPtr)
                    && next.stays_in_bounds()
                    && next.operands().skip(1).all(Value::is_constant);
            is_step && next.operand(0) == phi && [phi, next].contains(&value)
        })
    };
    let is_fixed =
        |value: Value| !value.is_instruction() || flow.block_of(value).is_some_and(|it| !which.blocks.contains(&it));
    is_equality(test)
        && flow.dominates(block, which.latches[0])
        && [0, 1].into_iter().any(|side| is_counter(test.operand(side)) && is_fixed(test.operand(1 - side)))
}

pub fn is_equality(test: Value) -> bool {
    matches!(test.predicate(), Some(Predicate::LLVMIntEQ | Predicate::LLVMIntNE))
}

/// Enzyme has shortcuts for a tangent that a loop only divides or selects, which overlook the other uses of that result.
fn hide_carried<'c>(flow: &Flow<'c>, which: &Loop, tangents: &FxHashSet<Value<'c>>) {
    let latch = flow.blocks[which.latches[0]].value;
    for phi in flow.blocks[which.header].value.phis().into_iter().filter(|it| tangents.contains(it)) {
        let edge = phi.incoming().iter().position(|it| it.1 == latch).expect("it has that edge");
        let same = Builder::before(latch.end()).binary(Opcode::LLVMFMul, phi.operand(edge), phi.float_constant(1.0));
        phi.set_operand(edge, same);
    }
}

/// An edge that leaves a loop and the one around it, with that one.
fn far_exit<'a>(flow: &'a Flow, can_return: &[bool]) -> Option<((usize, usize), &'a Loop)> {
    (0..flow.blocks.len()).find_map(|from| {
        let outer = flow.loops().iter().rev().filter(|it| it.blocks.contains(&from)).nth(1)?;
        let to = flow.blocks[from].successors.iter().find(|&&to| can_return[to] && !outer.blocks.contains(&to))?;
        Some(((from, *to), outer))
    })
}

/// Enzyme records an inner loop's count at its exit, in the place for the outer loop's round. Outside of that loop it takes a wrong
/// place. So the exit and the outer loop's next round get one block, which tells them apart.
fn leave_one_by_one(flow: &Flow, exit: (usize, usize), outer: &Loop) {
    let ways =
        [exit, (outer.latches[0], outer.header)].map(|(from, to)| (flow.blocks[from].value, flow.blocks[to].value));
    let fork = Builder::in_new_block(ways[0].0.end().function());
    let leaves = fork.empty_phi_like(fork.boolean(true));
    for (index, (from, to)) in ways.into_iter().enumerate() {
        leaves.add_incoming(fork.boolean(index == 0), from);
        for phi in to.phis() {
            let edge = phi.incoming().iter().position(|it| it.1 == from).expect("it has that edge");
            let passed = fork.empty_phi_like(phi);
            passed.add_incoming(phi.operand(edge), from);
            passed.add_incoming(zero_like(phi), ways[1 - index].0);
            phi.set_operand(edge, passed);
        }
    }
    let fork = fork.branch(leaves, &Builder::in_block(ways[0].1), &Builder::in_block(ways[1].1)).block();
    for (from, to) in ways {
        to.replace_predecessor(from, fork);
        redirect(from, to, fork);
    }
}

/// To tell three ways into a block apart, Enzyme computes two conditions, although the second may never have been reached. So two of
/// the ways join first. It takes more ways for three, if some bring only zeros. Returns whether there was such a block.
fn join_in_pairs(flow: &Flow, can_return: &[bool]) -> bool {
    let mut found = false;
    for (block, _) in flow.blocks.iter().zip(can_return).filter(|it| *it.1) {
        let [_, .., first, second] = Vec::from_iter(BTreeSet::from_iter(block.predecessors.iter().copied()))[..] else {
            continue;
        };
        let (to, join) = (block.value, Builder::in_new_block(block.value.end().function()));
        let pair = [first, second].map(|from| flow.blocks[from].value);
        let phis = Vec::from_iter(to.phis().into_iter().map(|phi| (phi, join.empty_phi_like(phi))));
        let join = join.branch_to(&Builder::in_block(to)).block();
        for (phi, inner) in phis {
            let outer = Builder::before(phi).empty_phi_like(phi);
            for (value, from) in phi.incoming() {
                if pair.contains(&from) { inner } else { outer }.add_incoming(value, from);
            }
            outer.add_incoming(inner, join);
            phi.replace(outer);
        }
        pair.into_iter().for_each(|from| redirect(from, to, join));
        found = true;
    }
    found
}

/// What a phi gets on an edge whose value nothing uses.
pub fn zero_like(phi: Value) -> Value {
    Value::of(BasicTypeEnum::try_from(phi.ty()).expect("it is a value").const_zero())
}

pub fn redirect<'c>(from: Value<'c>, old: Value<'c>, new: Value<'c>) {
    let jump = from.end();
    (0..jump.operand_count())
        .filter(|&index| jump.operand(index) == old)
        .for_each(|index| jump.set_operand(index, new));
}

/// Has the reverse pass keep the value of each phi that it needs. Enzyme would compute one again by copying the branches and loops
/// that lead to it, and may then read values of another round, or of a path that was not taken.
fn keep_phis<'c>(module: &Ir<'c>, flow: &Flow<'c>, tangents: &FxHashSet<Value<'c>>) {
    let joins = (0..flow.blocks.len()).filter(|&block| flow.latches(block).is_empty());
    for phi in joins.flat_map(|block| flow.blocks[block].value.phis()).filter(|it| !tangents.contains(it)) {
        let kept = keep(module, &Builder::after(phi), phi);
        phi.replace_uses(kept);
        kept.set_operand(0, phi);
    }
}

fn keep<'c>(module: &Ir<'c>, at: &Builder<'c>, value: Value<'c>) -> Value<'c> {
    opaque_call(module, at, &format!("{KEPT}{}", type_of(value)), Some(value.ty()), &[value])
}

/// A call that Enzyme runs once, in its place.
pub fn opaque_call<'c>(
    module: &Ir<'c>,
    at: &Builder<'c>,
    name: &str,
    result: Option<AnyTypeEnum<'c>>,
    arguments: &[Value<'c>],
) -> Value<'c> {
    let call = operations::call(module, at, name, result, arguments);
    let callee = call.callee().expect("it is a direct call");
    callee.add("nofree");
    OPAQUE.into_iter().for_each(|key| callee.set_text(key, Some("")));
    call
}

pub fn remove_identities(derivative: &Ir) {
    for identity in derivative.functions().into_iter().filter(|it| it.name().starts_with(KEPT)) {
        identity.calls().into_iter().for_each(|call| call.replace(call.operand(0)));
        identity.erase();
    }
}
