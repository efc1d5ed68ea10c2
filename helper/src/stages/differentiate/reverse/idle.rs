//! Hides the loops without a tangent from Enzyme, which would keep a tape only to find its way back through them.
//!
//! It is shown the last round alone: the values that a round starts with come from calls, and the edge to the next round leads
//! out of the loop. Afterwards that edge is put back.

use super::shape::{opaque_call, redirect, zero_like};
use crate::analysis::{Flow, Loop};
use crate::llvm::{Builder, Ir, Value};
use crate::support::error::Result;

/// These two end in the loop's number.
const ROUND: &str = warpsmith_abi::symbol!("round.");
const AGAIN: &str = warpsmith_abi::symbol!("again.");
/// These end in the numbers of the loop and of a phi.
const PUT: &str = warpsmith_abi::symbol!("put.");
const GET: &str = warpsmith_abi::symbol!("get.");

/// The loop is in LLVM's simplified form, and its values leave it through phis.
pub fn cut<'c>(module: &Ir<'c>, flow: &Flow<'c>, which: &Loop, exit: usize, number: usize) {
    let [header, latch, exit] = [which.header, which.latches[0], exit].map(|block| flow.blocks[block].value);
    let phis = header.phis();
    let start = Builder::before(header.body().nth(phis.len()).expect("a block has an end"));
    opaque_call(module, &start, &format!("{ROUND}{number}"), None, &[]);
    let get = |(index, phi): (usize, &Value<'c>)| {
        opaque_call(module, &start, &format!("{GET}{number}.{index}"), Some(phi.ty()), &[])
    };
    let gets = Vec::from_iter(phis.iter().enumerate().map(get));
    for (index, (phi, get)) in phis.into_iter().zip(gets).enumerate() {
        for (value, from) in phi.incoming() {
            opaque_call(module, &Builder::before(from.end()), &format!("{PUT}{number}.{index}"), None, &[value]);
        }
        phi.replace(get);
    }
    let again = Builder::in_new_block(header.end().function());
    opaque_call(module, &again, &format!("{AGAIN}{number}"), None, &[]);
    let again = again.branch_to(&Builder::in_block(exit)).block();
    redirect(latch, header, again);
    for phi in exit.phis() {
        phi.add_incoming(zero_like(phi), again);
    }
}

/// Whether Enzyme has left the marks of so many loops as they were.
pub fn are_intact(derivative: &Ir, count: usize) -> bool {
    (0..count).all(|number| [ROUND, AGAIN].iter().all(|mark| derivative.calls(&format!("{mark}{number}")).len() == 1))
}

pub fn close(derivative: &Ir, count: usize) -> Result<()> {
    for number in 0..count {
        let [round, again] = [ROUND, AGAIN].map(|mark| derivative.calls(&format!("{mark}{number}"))[0]);
        round.split_block();
        again.split_block().set_operand(0, round.block());
        [round, again].into_iter().for_each(Value::erase);
    }
    for put in derivative.functions().into_iter().filter(|it| it.name().starts_with(PUT)) {
        let (puts, gets) = (put.calls(), derivative.calls(&put.name().replace(PUT, GET)));
        let Some(first) = puts.first() else { continue };
        let start = first.function().blocks()[0].body().next().expect("a block has an end");
        let slot = Builder::before(start).slot_for(first.operand(0), "");
        gets.into_iter().for_each(|get| get.replace(Builder::before(get).load(get.ty(), (slot, 1))));
        for call in puts {
            Builder::before(call).store(call.operand(0), (slot, 1));
            call.erase();
        }
    }
    derivative.run_without_target("function(unreachableblockelim)")
}
