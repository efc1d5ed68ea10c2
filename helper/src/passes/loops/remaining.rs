//! Tests the end of a loop over `slice.iter().step_by(n)` by an address. `core` counts the elements that are left, in each round.

use super::shape::Shape;
use crate::analysis::holding;
use crate::llvm::Opcode::*;
use crate::llvm::{Builder, Ir, Predicate, Value};
use crate::passes::audit::Audit;

/// Replaces `skipped < (end - next) / size` by `next < end - skipped * size`, whose right side is the same in each round.
pub fn compare_addresses<'c>(ir: &Ir<'c>, shape: Shape<'_, 'c>) -> Option<()> {
    let mut audit = Audit::of(ir, "step-addresses");
    let tests = Vec::from_iter(shape.blocks().into_iter().flat_map(Value::body).filter(|it| it.predicate().is_some()));
    (tests.into_iter().filter_map(|test| rewrite(ir, &mut audit, shape, test)).count() > 0).then_some(())
}

fn rewrite<'c>(ir: &Ir<'c>, audit: &mut Audit<'_, 'c>, shape: Shape<'_, 'c>, test: Value<'c>) -> Option<()> {
    let side = test.operands().position(|it| shape.is_invariant(it))?;
    let (skipped, left) = (test.operand(side), test.operand(1 - side));
    let wanted = [Predicate::LLVMIntULT, Predicate::LLVMIntUGT][side];
    let outcome = [true, false].into_iter().find(|&it| holding(test, it) == Some(wanted))?;
    let varies_as = |value: Value<'c>, opcode| !shape.is_invariant(value) && value.is(opcode);
    let (bytes, size) = match left.opcode().filter(|_| left.is_exact()) {
        Some(LLVMLShr) => (left.operand(0), 1 << left.operand(1).integer().filter(|&shift| shift < 32)?),
        Some(_) => (left.operand(0), left.operand(1).integer()?),
        None => (left, 1),
    };
    (varies_as(bytes, LLVMSub) && bytes.never_wraps() && bytes.bits() == Some(64) && size > 0).then_some(())?;
    let (end, address) = (bytes.operand(0), bytes.operand(1));
    (shape.is_invariant(end) && varies_as(address, LLVMPtrToInt)).then_some(())?;

    // Where these saturate, no address is below the limit.
    let before = Builder::before(shape.preheader.end());
    let fewer = before.intrinsic(ir, "llvm.umin", &[skipped, before.u64(u64::MAX / size)]);
    let gap = before.binary(LLVMMul, fewer, before.u64(size));
    let gap = before.select(before.equal(fewer, skipped), gap, before.u64(u64::MAX));
    let mut limit = before.intrinsic(ir, "llvm.usub.sat", &[end, gap]);
    let (at, mut pointer) = (Builder::before(test), address.operand(0));
    if let Some(offset) = constant_offset(ir, pointer).filter(|_| !shape.is_invariant(pointer)) {
        (limit, pointer) = (before.intrinsic(ir, "llvm.usub.sat", &[limit, before.u64(offset)]), pointer.operand(0));
    }
    let is_below = at.below(at.resize(LLVMPtrToInt, pointer, 64), limit);
    audit.replace_uses(test, at.equal(is_below, at.boolean(outcome)), "an address tells what is left of a slice");
    Some(())
}

/// The bytes by which a pointer is after its base, in the same object.
fn constant_offset<'c>(ir: &Ir<'c>, pointer: Value<'c>) -> Option<u64> {
    let ty = pointer.element_type().filter(|_| pointer.operand_count() == 2 && pointer.stays_in_bounds())?;
    pointer
        .operand(1)
        .signed_integer()
        .filter(|it| (0..1 << 16).contains(it))?
        .cast_unsigned()
        .checked_mul(ir.size_and_alignment(ty).0)
}
