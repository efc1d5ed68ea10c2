//! Operations on integers that are one or two instructions of the GPU's.

use crate::llvm::{Builder, Ir, Opcode, Predicate, Value};

/// The back end would add a branch for an input of zero, which `brev` and `clz` handle by themselves.
pub fn count_trailing_zeros<'c>(ir: &Ir<'c>, mut replace: impl FnMut(Value<'c>, Value<'c>)) {
    for bits in [32, 64] {
        for call in ir.calls(&format!("llvm.cttz.i{bits}")) {
            let builder = Builder::before(call);
            let reversed = builder.ptx(&format!("brev.b{bits}"), bits, &[call.operand(0)]);
            let count = builder.ptx(&format!("clz.b{bits}"), 32, &[reversed]);
            replace(call, builder.resize(Opcode::LLVMZExt, count, bits));
        }
    }
}

pub fn shorten<'c>(ir: &Ir<'c>, mut replace: impl FnMut(Value<'c>, Value<'c>)) {
    for instruction in ir.instructions() {
        let shorter = match instruction.opcode() {
            Some(Opcode::LLVMZExt) => short_distance(instruction),
            Some(Opcode::LLVMShl | Opcode::LLVMLShr) => wrapping_shift(instruction),
            Some(Opcode::LLVMICmp) => test_of_ordering(instruction).or_else(|| vote_on_bit(instruction)),
            Some(Opcode::LLVMOr) => joined_halves(instruction),
            Some(Opcode::LLVMExtractElement) => pair_of_vector(instruction),
            _ => None,
        };
        shorter.into_iter().for_each(|shorter| replace(instruction, shorter));
    }
}

/// `a.abs_diff(b)` of `u8`s or `u16`s, widened. The GPU has no arithmetic below 32 bits, so each step would need a mask.
fn short_distance<'c>(extension: Value<'c>) -> Option<Value<'c>> {
    let choice = Some(extension.operand(0)).filter(|it| it.is(Opcode::LLVMSelect) && it.bits() <= Some(16))?;
    let [test, yes, no] = [0, 1, 2].map(|index| choice.operand(index));
    let [low, high] = match test.predicate()? {
        Predicate::LLVMIntULT | Predicate::LLVMIntULE => [test.operand(0), test.operand(1)],
        Predicate::LLVMIntUGT | Predicate::LLVMIntUGE => [test.operand(1), test.operand(0)],
        _ => return None,
    };
    let subtracts = |value: Value<'c>, pair: [Value<'c>; 2]| value.is(Opcode::LLVMSub) && value.operands().eq(pair);
    let bits =
        extension.bits().filter(|&bits| bits >= 32 && subtracts(yes, [high, low]) && subtracts(no, [low, high]))?;
    let builder = Builder::before(extension);
    let [low, high] = [low, high].map(|value| builder.resize(Opcode::LLVMZExt, value, 32));
    let distance = builder.ptx("sad.u32", 32, &[low, high, builder.u32(0)]);
    Some(builder.resize(Opcode::LLVMZExt, distance, bits))
}

/// A test of what `a.cmp(&b)` gave, as one comparison of `a` and `b`.
fn test_of_ordering(test: Value) -> Option<Value> {
    use Predicate::*;
    let (ordering, other) = (test.operand(0), test.operand(1).signed_integer()?);
    let is_signed = ordering.callee()?.with_name(|it| {
        it.starts_with("llvm.scmp.").then_some(true).or(it.starts_with("llvm.ucmp.").then_some(false))
    })?;
    let holds = |order: i64| match test.predicate() {
        Some(LLVMIntEQ) => Some(order == other),
        Some(LLVMIntNE) => Some(order != other),
        Some(LLVMIntSLT) => Some(order < other),
        Some(LLVMIntSGT) => Some(order > other),
        _ => None,
    };
    let predicates = match [holds(-1)?, holds(0)?, holds(1)?] {
        [true, false, false] => [LLVMIntULT, LLVMIntSLT],
        [true, true, false] => [LLVMIntULE, LLVMIntSLE],
        [false, true, true] => [LLVMIntUGE, LLVMIntSGE],
        [false, false, true] => [LLVMIntUGT, LLVMIntSGT],
        [false, true, false] => [LLVMIntEQ; 2],
        [true, false, true] => [LLVMIntNE; 2],
        _ => return None,
    };
    Some(Builder::before(test).compare(predicates[usize::from(is_signed)], ordering.operand(0), ordering.operand(1)))
}

/// A test of one bit that a vote takes. The back end would shift the bit down first, and `ptxas` could then not test
/// several at once.
fn vote_on_bit(test: Value) -> Option<Value> {
    let masked = Some(test.operand(0)).filter(|it| it.is(Opcode::LLVMAnd) && it.bits() == Some(32))?;
    let is_bit = masked.operand(1).integer().is_some_and(|mask| mask > 1 && mask.is_power_of_two());
    let is_set = test.predicate() == Some(Predicate::LLVMIntNE) && test.operand(1).integer() == Some(0);
    let is_vote =
        |user: &Value| user.callee().is_some_and(|it| it.with_name(|name| name.starts_with("llvm.nvvm.vote.")));
    (is_bit && is_set && test.users().iter().all(is_vote)).then(|| {
        let builder = Builder::before(test);
        let opaque = builder.ptx("and.b32", 32, &[masked.operand(0), masked.operand(1)]);
        builder.compare(Predicate::LLVMIntNE, opaque, test.operand(1))
    })
}

/// `high << 32 | low`, which is how rustc passes a pair of words. A `mov` of the pair costs no machine instruction.
fn joined_halves(or: Value) -> Option<Value> {
    let word = |value: Value<'_>| value.is(Opcode::LLVMZExt) && value.operand(0).bits() == Some(32);
    let (a, b) = (or.operand(0), or.operand(1));
    [[a, b], [b, a]].into_iter().filter(|_| or.bits() == Some(64)).find_map(|[high, low]| {
        (high.is(Opcode::LLVMShl) && high.operand(1).integer() == Some(32) && word(high.operand(0)) && word(low))
            .then(|| Builder::before(or).join(low.operand(0), high.operand(0).operand(0)))
    })
}

/// An element of 64 bits in a vector of words, as from a wide load. The back end would join its halves by shifting.
fn pair_of_vector(extraction: Value) -> Option<Value> {
    let cast = Some(extraction.operand(0)).filter(|it| it.is(Opcode::LLVMBitCast))?;
    let index = extraction.operand(1).integer().filter(|_| extraction.bits() == Some(64))?;
    let builder = Builder::before(extraction);
    let &[low, high] = builder.elements(cast.operand(0)).as_chunks().0.get(index as usize)?;
    (low.bits() == Some(32)).then(|| builder.ptx_text("mov.b64 $0, {$1, $2};", 64, &[low, high]))
}

/// Rust takes a shift's amount modulo 32. So does the funnel shift, where `shl` and `shr` need a mask.
fn wrapping_shift(shift: Value) -> Option<Value> {
    let masked = Some(shift.operand(1)).filter(|it| it.is(Opcode::LLVMAnd) && it.bits() == Some(32))?;
    (masked.operand(1).integer() == Some(31) && masked.has_one_use()).then(|| {
        let (builder, value, amount) = (Builder::before(shift), shift.operand(0), masked.operand(0));
        match shift.is(Opcode::LLVMShl) {
            true => builder.ptx("shf.l.wrap.b32", 32, &[builder.u32(0), value, amount]),
            false => builder.ptx("shf.r.wrap.b32", 32, &[value, builder.u32(0), amount]),
        }
    })
}
