//! Steps a pointer through a loop, in place of an index such as `row * width + i` that each iteration would compute.
//!
//! LLVM's strength reduction is off, since it also does that for a bare `x[i]`, where one instruction makes the address.

use super::each_innermost;
use super::remaining::compare_addresses;
use super::shape::Shape;
use crate::llvm::Opcode::*;
use crate::llvm::{Builder, Ir, Opcode, Space, Value};
use crate::passes::audit::{self, Audit};
use crate::passes::checks::is_assumed;
use crate::passes::context::PassContext;
use crate::support::error::Result;

/// Each takes two registers.
const MAX_POINTERS: usize = 4;
/// A longer loop gains little, and has no registers to spare.
const MAX_BODY: usize = 64;
/// How far an index is followed back to the counter.
const MAX_DEPTH: usize = 6;

pub fn step_addresses(cx: &PassContext) -> Result<()> {
    for function in cx.ir.defined_functions() {
        let change = |flow: &_, which: &_| {
            let shape = Shape::of(flow, which)?;
            compare_addresses(cx.ir, shape).or(step_loop(cx.ir, shape))
        };
        if each_innermost(cx, function, change) {
            cx.run_on(function, c"instcombine<no-verify-fixpoint>,adce");
        }
    }
    Ok(())
}

fn step_loop<'c>(ir: &Ir<'c>, shape: Shape<'_, 'c>) -> Option<()> {
    let instructions = Vec::from_iter(shape.blocks().into_iter().flat_map(Value::body));
    (instructions.iter().filter(|&&it| !audit::is_remark(it)).count() <= MAX_BODY).then_some(())?;
    let elements = Vec::from_iter(instructions.into_iter().filter(|&it| is_worth_stepping(shape, it)));
    (1..=MAX_POINTERS).contains(&elements.len()).then_some(())?;
    let top = *shape.phis().first()?;
    let (mut audit, before) = (Audit::of(ir, "step-addresses"), Builder::before(shape.preheader.end()));
    for element in elements {
        let size = before.u64(ir.size_and_alignment(element.element_type()?).0);
        let [first, step] =
            expand(shape, &before, element.operand(1), LLVMSExt).map(|it| before.binary(LLVMMul, it, size));
        let pointer = Builder::before(top).empty_phi_like(element);
        pointer.add_incoming(before.offset(element.operand(0), first), shape.preheader);
        pointer.add_incoming(Builder::before(shape.latch.end()).offset(pointer, step), shape.latch);
        audit.replace_uses(element, pointer, "a stepped pointer is the address of its index");
    }
    Some(())
}

/// Whether it is an address in global memory whose index is linear in a counter, and takes arithmetic that nothing else needs.
fn is_worth_stepping<'c>(shape: Shape<'_, 'c>, element: Value<'c>) -> bool {
    if !element.is(LLVMGetElementPtr) || element.operand_count() != 2 || !element.points_into(Space::Generic) {
        return false;
    }
    let (base, index) = (element.base(), element.operand(1));
    let is_global = base.is_argument() && base.function().is_kernel() && !base.param_has("byval");
    let inner = if index.is(LLVMZExt) || index.is(LLVMSExt) { index.operand(0) } else { index };
    let is_free = |value: Value<'c>, user: Value<'c>| {
        let is_idle =
            |it: Value<'c>| it == user || it.is(LLVMGetElementPtr) || is_assumed(it, 0) || it.users().is_empty();
        value.users().into_iter().all(is_idle)
    };
    let is_bare = |value: Value<'c>| {
        shape.counter(value).is_some()
            || value.operand_count() == 2 && value.operand(1).is_constant() && shape.counter(value.operand(0)).is_some()
    };
    is_global
        && index.bits() == Some(64)
        && shape.is_invariant(element.operand(0))
        && !shape.is_invariant(index)
        && is_linear(shape, index, LLVMSExt, 0)
        && !is_bare(inner)
        && is_free(index, element)
        && is_free(inner, index)
}

/// The extension by which the operand of this one is to be read.
fn extension_of<'c>(shape: Shape<'_, 'c>, value: Value<'c>) -> Opcode {
    let is_signed = value.is(LLVMSExt) || value.is_not_negative() && !is_linear(shape, value.operand(0), LLVMZExt, 1);
    if is_signed { LLVMSExt } else { LLVMZExt }
}

/// Whether a value, with this extension to 64 bits, grows by the same in each iteration.
fn is_linear<'c>(shape: Shape<'_, 'c>, value: Value<'c>, extension: Opcode, depth: usize) -> bool {
    if shape.is_invariant(value) {
        return true;
    }
    let is_exact = |it: Value<'c>| match (it.bits(), extension) {
        (Some(64), _) => true,
        (_, LLVMZExt) => it.never_wraps() || it.is_disjoint_or(),
        _ => it.never_wraps_signed() || it.is_disjoint_or(),
    };
    let operand = |index| is_linear(shape, value.operand(index), extension, depth + 1);
    match value.opcode().filter(|_| depth < MAX_DEPTH) {
        Some(LLVMPHI) => shape.counter(value).is_some_and(|counter| is_exact(counter.next)),
        Some(LLVMZExt | LLVMSExt) => {
            value.bits() == Some(64) && is_linear(shape, value.operand(0), extension_of(shape, value), depth + 1)
        }
        Some(LLVMAdd | LLVMSub) => is_exact(value) && operand(0) && operand(1),
        Some(LLVMOr) => value.is_disjoint_or() && operand(0) && operand(1),
        Some(LLVMMul) => {
            is_exact(value) && value.operands().any(|it| shape.is_invariant(it)) && operand(0) && operand(1)
        }
        Some(LLVMShl) => is_exact(value) && value.operand(1).integer().is_some_and(|shift| shift < 31) && operand(0),
        _ => false,
    }
}

/// The first value of something [linear](is_linear), and its step, in 64 bits.
fn expand<'c>(shape: Shape<'_, 'c>, at: &Builder<'c>, value: Value<'c>, extension: Opcode) -> [Value<'c>; 2] {
    let widen = |value| at.resize(extension, value, 64);
    if shape.is_invariant(value) {
        return [widen(value), at.u64(0)];
    } else if let Some(counter) = shape.counter(value) {
        return [counter.start, counter.step].map(widen);
    }
    let operand = |index| expand(shape, at, value.operand(index), extension);
    match value.opcode().expect("it is an instruction") {
        LLVMZExt | LLVMSExt => expand(shape, at, value.operand(0), extension_of(shape, value)),
        LLVMShl => operand(0).map(|it| at.binary(LLVMShl, it, at.resize(LLVMZExt, value.operand(1), 64))),
        LLVMMul => {
            let factor = usize::from(shape.is_invariant(value.operand(1)));
            operand(1 - factor).map(|it| at.binary(LLVMMul, it, widen(value.operand(factor))))
        }
        opcode => {
            let (a, b) = (operand(0), operand(1));
            [0, 1].map(|part| at.binary(if opcode == LLVMSub { LLVMSub } else { LLVMAdd }, a[part], b[part]))
        }
    }
}
