//! Makes a minimum and a maximum of an integer's `clamp`.
//!
//! LLVM leaves a comparison and a selection in place of the maximum, unless both limits are constants. That is the same only where
//! the limits are in order, which `clamp` asserts. So this runs before LLVM moves the assertion.

use std::iter::successors;

use super::audit::Audit;
use super::context::PassContext;
use crate::analysis::{Flow, holding};
use crate::llvm::Opcode::*;
use crate::llvm::Predicate::*;
use crate::llvm::{Builder, Ir, Value};
use crate::support::error::Result;

/// So many blocks before a clamp are searched for its assertion.
const MAX_BLOCKS: usize = 32;
/// LLVM may have moved an extension and a product into the selection.
const MAX_DEPTH: usize = 3;

pub fn shorten(cx: &PassContext) -> Result<()> {
    let mut audit = Audit::of(cx.ir, "shorten-clamps");
    for function in cx.ir.defined_functions() {
        let flow = cx.analyses.flow(function);
        for (select, block) in flow.instructions().into_iter().filter(|it| it.0.is(LLVMSelect)) {
            if let Some(shorter) = as_clamp(cx.ir, &flow, select, block) {
                audit.replace_uses(select, shorter, "a clamp's limits are in order");
            }
        }
    }
    Ok(())
}

/// For `if x < low { low } else { x.min(high) }`, and with a `low` of 0 also for a multiple of that minimum.
fn as_clamp<'c>(ir: &Ir<'c>, flow: &Flow<'c>, select: Value<'c>, block: usize) -> Option<Value<'c>> {
    let [test, floor, rest] = [0, 1, 2].map(|index| select.operand(index));
    let (sign, in_order, reversed) = match test.predicate()? {
        LLVMIntSLT => ('s', LLVMIntSLE, LLVMIntSGE),
        LLVMIntULT => ('u', LLVMIntULE, LLVMIntUGE),
        _ => return None,
    };
    let (x, low) = (test.operand(0), test.operand(1));
    let is_zero = floor.integer() == Some(0) && low.integer() == Some(0);
    let inner = |&it: &Value<'c>| match it.opcode().filter(|_| is_zero && it.is_instruction())? {
        LLVMZExt | LLVMSExt => Some(it.operand(0)),
        LLVMMul => it
            .operands()
            .position(|it| it.integer().is_some() || it.is_argument() && it.param_has("noundef"))
            .map(|side| it.operand(1 - side)),
        _ => None,
    };
    let mut chain = Vec::from_iter(successors(Some(rest), inner).take(MAX_DEPTH));
    let least = chain.pop().filter(|it| it.intrinsic() == Some(format!("{sign}min")) && (is_zero || floor == low))?;
    let high = least.operand(1 - least.operands().take(2).position(|it| it == x)?);

    let is_assertion = |&to: &usize| {
        let [from] = flow.blocks[to].predecessors[..] else { return false };
        let Some((test, outcome)) = flow.edge(from, to) else { return false };
        let Some(predicate) = holding(test, outcome) else { return false };
        let sides = [test.operand(0), test.operand(1)];
        let is_next = |it: Value| {
            it.signed_integer().and_then(|it| it.checked_add(1)).is_some_and(|it| Some(it) == low.signed_integer())
        };
        predicate == in_order && sides == [low, high]
            || predicate == reversed && sides == [high, low]
            || sign == 's' && predicate == LLVMIntSGT && sides[0] == high && is_next(sides[1])
    };
    let dominators = successors(Some(block), |&it| (it != 0).then(|| flow.blocks[it].dominator));
    dominators.take(MAX_BLOCKS).find(is_assertion)?;

    let at = Builder::before(select);
    let clamped = at.intrinsic(ir, &format!("llvm.{sign}max"), &[least, low]);
    let again = |(old, new), user: Value<'c>| {
        (user, at.copy(user, &Vec::from_iter(user.operands().map(|it| if it == old { new } else { it }))))
    };
    Some(chain.into_iter().rev().fold((least, clamped), again).1)
}
