//! Gives a loop over a slice's iterator an index, in place of the pointer that `core` steps until it meets the end.
//!
//! A pointer has 64 bits, and tells nothing of how far `enumerate` counts. An index is what the other passes bound and narrow.

use super::shape::{Counter, Shape};
use crate::analysis::{Flow, Loop};
use crate::llvm::Opcode::*;
use crate::llvm::{Builder, Ir, Predicate, Space, Value};
use crate::passes::audit::Audit;
use crate::passes::context::PassContext;
use crate::support::error::Result;

pub fn count_slices(cx: &PassContext) -> Result<()> {
    for function in cx.ir.defined_functions() {
        let flow = cx.analyses.flow(function);
        let has_pointer = |which: &Loop| flow.blocks[which.header].value.phis().into_iter().any(Value::is_pointer);
        if !flow.loops().iter().any(has_pointer) || function.instructions().len() > super::MAX_INSTRUCTIONS {
            continue;
        }
        cx.run_on(function, c"loop-simplify");
        let flow = cx.analyses.flow(function);
        if flow.loops().iter().filter_map(|which| count(cx.ir, &flow, which)).count() > 0 {
            cx.run_on(function, c"instcombine<no-verify-fixpoint>,adce,loop(indvars),adce");
        }
    }
    Ok(())
}

fn count<'c>(ir: &Ir<'c>, flow: &Flow<'c>, which: &Loop) -> Option<()> {
    (flow.blocks[which.header].predecessors.len() == 2).then_some(())?;
    let shape = Shape::of(flow, which)?;
    let pointers = shape.phis().into_iter().filter(|it| it.points_into(Space::Generic));
    let counters = Vec::from_iter(pointers.filter_map(|phi| shape.counter(phi)));
    (counters.into_iter().filter_map(|counter| index(ir, shape, counter)).count() > 0).then_some(())
}

fn index<'c>(ir: &Ir<'c>, shape: Shape<'_, 'c>, Counter { phi, start, next, step }: Counter<'c>) -> Option<()> {
    let step = step.integer().filter(|_| next.stays_in_bounds())?;
    let size =
        step.checked_mul(ir.size_and_alignment(next.element_type()?).0).filter(|size| (1..1 << 16).contains(size))?;
    let is_test = |it: &Value<'c>| {
        matches!(it.predicate(), Some(Predicate::LLVMIntEQ | Predicate::LLVMIntNE))
            && it.operands().any(|it| it == phi || it == next)
    };
    let [test] = Vec::from_iter(shape.blocks().into_iter().flat_map(Value::body).filter(is_test))[..] else {
        return None;
    };
    let side = test.operands().position(|it| shape.is_invariant(it))?;
    let (end, before) = (test.operand(side), Builder::before(shape.preheader.end()));
    let place = |pointer| place(ir, &before, pointer, size);
    let len = match place(end)? {
        (base, len) if base == start => len,
        (base, last) => before.binary(LLVMSub, last, place(start).filter(|it| it.0 == base)?.1),
    };
    (!len.is_constant()).then_some(())?;

    let mut audit = Audit::of(ir, "count-slices");
    let index = Builder::before(phi).empty_phi_like(len);
    let at = Builder::after(phi);
    let following = at.binary(LLVMAdd, index, at.u64(1));
    following.promise_not_to_wrap(true);
    index.add_incoming(at.u64(0), shape.preheader);
    index.add_incoming(following, shape.latch);
    let tested = if test.operand(1 - side) == next { following } else { index };
    let same = Builder::before(test).compare(test.predicate()?, tested, len);
    audit.replace_uses(test, same, "an index meets a slice's length where a pointer meets its end");
    audit.replace_uses(phi, at.element(start, size as u32, index), "an iterator's pointer is the address of its index");
    Some(())
}

/// A pointer as another one, and a number of elements of this size in the same object.
fn place<'c>(ir: &Ir<'c>, at: &Builder<'c>, pointer: Value<'c>, size: u64) -> Option<(Value<'c>, Value<'c>)> {
    let ty = pointer.element_type().filter(|_| pointer.operand_count() == 2 && pointer.stays_in_bounds())?;
    let (mut number, mut unit) = (pointer.operand(1), ir.size_and_alignment(ty).0);
    (number.bits() == Some(64)).then_some(())?;
    if let Some(constant) = number.integer() {
        (number, unit) = (at.u64(1), unit.checked_mul(constant)?);
    } else if unit % size != 0 && number.never_wraps_signed() && (number.is(LLVMShl) || number.is(LLVMMul)) {
        let constant = number.operand(1).integer()?;
        let factor = if number.is(LLVMShl) { 1_u64.checked_shl(constant.try_into().ok()?)? } else { constant };
        (number, unit) = (number.operand(0), unit.checked_mul(factor)?);
    }
    (unit % size == 0 && unit < 1 << 32).then(|| (pointer.operand(0), at.binary(LLVMMul, number, at.u64(unit / size))))
}
