//! Rewrites the control flow that Enzyme reverses wrongly. The generator's nests of loops find such shapes.

use std::collections::BTreeSet;

use inkwell::types::BasicTypeEnum;
use rustc_hash::FxHashSet;

use super::outline::{OPAQUE, type_of};
use crate::analysis::{Flow, Loop};
use crate::llvm::{Builder, Ir, Opcode, Value};

/// An identity for each type, which Enzyme cannot repeat.
const KEPT: &str = warpsmith_abi::symbol!("kept.");

/// The module must declare the [`identities`].
pub fn simplify<'c>(module: &Ir<'c>, function: Value<'c>) {
    loop {
        function.run_without_target("loop-simplify,lcssa");
        let flow = Flow::of(function);
        // Enzyme ignores the blocks that only lead to a panic.
        let can_return = flow.leads_to(|block| flow.blocks[block].value.end().is(Opcode::LLVMRet));
        if let Some((edge, outer)) = far_exit(&flow, &can_return) {
            leave_one_by_one(&flow, edge, outer);
        } else if !join_in_pairs(&flow, &can_return) {
            return keep_phis(module, function);
        }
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
            let unused = Value::of(BasicTypeEnum::try_from(phi.ty()).expect("it is a value").const_zero());
            let passed = fork.empty_phi_like(phi);
            passed.add_incoming(phi.operand(edge), from);
            passed.add_incoming(unused, ways[1 - index].0);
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
/// the ways join first. Returns whether there was such a block.
fn join_in_pairs(flow: &Flow, can_return: &[bool]) -> bool {
    let mut found = false;
    for (block, _) in flow.blocks.iter().zip(can_return).filter(|it| *it.1) {
        let [other, first, second] = Vec::from_iter(BTreeSet::from_iter(block.predecessors.iter().copied()))[..] else {
            continue;
        };
        let (to, join) = (block.value, Builder::in_new_block(block.value.end().function()));
        let pair = [first, second].map(|from| flow.blocks[from].value);
        let phis = Vec::from_iter(to.phis().into_iter().map(|phi| (phi, join.empty_phi_like(phi))));
        let join = join.branch_to(&Builder::in_block(to)).block();
        for (phi, inner) in phis {
            let outer = Builder::before(phi).empty_phi_like(phi);
            for (value, from) in phi.incoming() {
                if from == flow.blocks[other].value { outer } else { inner }.add_incoming(value, from);
            }
            outer.add_incoming(inner, join);
            phi.replace(outer);
        }
        pair.into_iter().for_each(|from| redirect(from, to, join));
        found = true;
    }
    found
}

fn redirect<'c>(from: Value<'c>, old: Value<'c>, new: Value<'c>) {
    let jump = from.end();
    (0..jump.operand_count())
        .filter(|&index| jump.operand(index) == old)
        .for_each(|index| jump.set_operand(index, new));
}

/// Has the reverse pass keep the value of each phi that it needs. Enzyme would compute one again by copying the branches and loops
/// that lead to it, and may then read values of another round, or of a path that was not taken.
fn keep_phis<'c>(module: &Ir<'c>, function: Value<'c>) {
    let (mut tangents, mut pending) = (FxHashSet::default(), vec![function.params()[0]]);
    while let Some(value) = pending.pop() {
        pending.extend(value.users().into_iter().filter(|&it| tangents.insert(it)));
    }
    let flow = Flow::of(function);
    let joins = (0..flow.blocks.len()).filter(|&block| flow.latches(block).is_empty());
    for phi in joins.flat_map(|block| flow.blocks[block].value.phis()).filter(|it| !tangents.contains(it)) {
        let identity = module.function(&format!("{KEPT}{}", type_of(phi))).expect("it has been declared");
        let kept = Builder::after(phi).call(identity, &[phi]);
        phi.replace_uses(kept);
        kept.set_operand(0, phi);
    }
}

/// Their declarations.
pub fn identities(instructions: &[Value]) -> String {
    let types = instructions.iter().filter(|it| !it.ty().is_void_type()).map(|&it| type_of(it));
    let declare = |ty| format!("declare {ty} @\"{KEPT}{ty}\"({ty}) {OPAQUE}\n");
    BTreeSet::from_iter(types.chain(["i1".into()])).into_iter().map(declare).collect()
}

pub fn remove_identities(derivative: &Ir) {
    for identity in derivative.functions().into_iter().filter(|it| it.name().starts_with(KEPT)) {
        identity.calls().into_iter().for_each(|call| call.replace(call.operand(0)));
        identity.erase();
    }
}
