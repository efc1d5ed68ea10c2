//! Keeps an array of a few elements in registers although its index is not a constant, by selecting among them.

use rustc_hash::FxHashMap;

use crate::analysis::Flow;
use crate::llvm::{Builder, Ir, Opcode, Value};
use crate::passes::audit::Audit;
use crate::passes::context::PassContext;
use crate::support::error::Result;

/// The elements that a load may choose among. A store, or a load in a loop, costs more and may choose among half as many.
const MAX_CHOICES: u64 = 8;
/// The accesses of one array that have an index.
const MAX_ACCESSES: usize = 8;

/// A load or a store at `offset + index * stride`.
#[derive(Clone, Copy)]
struct Access<'c> {
    instruction: Value<'c>,
    index: Value<'c>,
    stride: u64,
    offset: u64,
    /// How many indices keep it inside the array.
    choices: u64,
}

pub fn select_elements(cx: &PassContext) -> Result<()> {
    for function in cx.ir.defined_functions() {
        let arrays = Vec::from_iter(function.blocks()[0].body().filter(|it| it.is(Opcode::LLVMAlloca)));
        let plans =
            arrays.into_iter().filter_map(|it| Some((it, indexed_accesses(cx.ir, &cx.analyses.flow(function), it)?)));
        let plans = Vec::from_iter(plans);
        // One access may load the index of another.
        let mut chosen = FxHashMap::default();
        for (array, accesses) in &plans {
            for &access in accesses {
                let index = chosen.get(&access.index).copied().unwrap_or(access.index);
                chosen.extend(spread(cx.ir, *array, Access { index, ..access }).map(|it| (access.instruction, it)));
            }
        }
        if !plans.is_empty() {
            cx.run_on(function, c"dce,sroa<preserve-cfg>,instcombine<no-verify-fixpoint>");
        }
    }
    Ok(())
}

/// `None` unless all other accesses have constant offsets, so that the array then leaves the stack.
fn indexed_accesses<'c>(ir: &Ir<'c>, flow: &Flow<'c>, array: Value<'c>) -> Option<Vec<Access<'c>>> {
    let size = ir.size_and_alignment(array.allocated_type()?).0;
    let (mut pending, mut accesses) = (vec![(array, None, 0)], Vec::new());
    while let Some((pointer, index, offset)) = pending.pop() {
        for user in pointer.users() {
            if user.is(Opcode::LLVMGetElementPtr) && user.operand_count() == 2 {
                let unit = Some(ir.size_and_alignment(user.element_type()?).0).filter(|&unit| unit > 0)?;
                pending.push(match user.operand(1).integer() {
                    Some(number) => (user, index, number.checked_mul(unit)?.checked_add(offset)?),
                    None => (user, Some(scaled(user.operand(1), unit)).filter(|_| index.is_none()).map(Some)?, offset),
                });
            } else if user.is(Opcode::LLVMAddrSpaceCast) {
                pending.push((user, index, offset));
            } else if user.is_plain_access() && (user.is(Opcode::LLVMLoad) || user.operand(0) != pointer) {
                let Some((index, stride)) = index else { continue };
                let is_load = user.is(Opcode::LLVMLoad);
                let moved = ir.stored_size(if is_load { user.ty() } else { user.operand(0).ty() });
                let choices = size.checked_sub(offset.checked_add(moved)?)? / stride + 1;
                let is_in_loop =
                    flow.block_of(user).is_some_and(|at| flow.loops().iter().any(|it| it.blocks.contains(&at)));
                // With an offset of a whole element or more, the index could be negative.
                (offset < stride && choices <= if is_load && !is_in_loop { MAX_CHOICES } else { MAX_CHOICES / 2 })
                    .then_some(())?;
                accesses.push(Access { instruction: user, index, stride, offset, choices });
            } else {
                let is_fixed = |name: &str| name.starts_with("llvm.lifetime") || name.starts_with("llvm.mem");
                let has_no_length = user.operands().all(|it| it.bits().is_none() || it.is_constant());
                (index.is_none() && user.callee()?.with_name(is_fixed) && has_no_length).then_some(())?;
            }
        }
    }
    (1..=MAX_ACCESSES).contains(&accesses.len()).then_some(accesses)
}

/// An index and its stride. LLVM may have put part of the stride into the index.
fn scaled(index: Value, unit: u64) -> (Value, u64) {
    let shift = (index.is(Opcode::LLVMShl) && index.never_wraps()).then(|| index.operand(1).integer()).flatten();
    shift.filter(|&shift| shift < 8).map_or((index, unit), |shift| (index.operand(0), unit << shift))
}

/// Returns what takes the place of a load, which is left for dead code elimination.
fn spread<'c>(ir: &Ir<'c>, array: Value<'c>, access: Access<'c>) -> Option<Value<'c>> {
    let Access { instruction, index, stride, offset, choices } = access;
    let (at, is_load) = (Builder::before(instruction), instruction.is(Opcode::LLVMLoad));
    let ty = if is_load { instruction.ty() } else { instruction.operand(0).ty() };
    let place = |choice: u64| (at.offset(array, at.u64(offset + choice * stride)), 1);
    Audit::of(ir, "select-elements")
        .test(&at, "an index is inside its array", || at.below(index, index.constant(choices)));
    let is = |choice| at.equal(index, index.constant(choice));
    if is_load {
        let chosen =
            (1..choices).fold(at.load(ty, place(0)), |rest, it| at.select(is(it), at.load(ty, place(it)), rest));
        instruction.replace_uses(chosen);
        return Some(chosen);
    }
    (0..choices).for_each(|it| at.store(at.select(is(it), instruction.operand(0), at.load(ty, place(it))), place(it)));
    instruction.erase();
    None
}
