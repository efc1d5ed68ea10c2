//! Turns the pointers into a large parameter that a loop steps or a branch chooses into offsets.
//!
//! The back end reads a parameter in place only if each address is an offset of the parameter itself. For any other, such as an
//! iterator's, it copies the whole parameter to every thread's stack.

use rustc_hash::{FxHashMap, FxHashSet};

use super::context::PassContext;
use crate::llvm::Opcode::*;
use crate::llvm::{Builder, Ir, Value};
use crate::support::error::Result;

pub fn read_in_place(cx: &PassContext) -> Result<()> {
    for kernel in cx.ir.kernels() {
        let slots = Vec::from_iter(kernel.blocks()[0].body().filter(|it| it.is(LLVMAlloca)));
        slots.into_iter().for_each(|slot| _ = forward_copy(cx.ir, slot));
        let mut has_changed = false;
        for parameter in kernel.params().into_iter().filter(|it| it.param_has("byval")) {
            if let Some(pointers) = derived(parameter, |_| false) {
                let order = cx.analyses.flow(kernel).instructions().into_iter().map(|(it, _)| it);
                let order = Vec::from_iter(order.filter(|it| pointers.contains(it)));
                // The others are unreachable.
                if order.len() + 1 == pointers.len() {
                    to_offsets(cx.ir, parameter, &order);
                    has_changed = true;
                }
            }
        }
        if has_changed {
            cx.run_on(kernel, c"adce");
        }
    }
    Ok(())
}

/// Reads a parameter in place of the kernel's own copy of it. LLVM does that unless a loop steps a pointer through the copy.
fn forward_copy<'c>(ir: &Ir<'c>, slot: Value<'c>) -> Option<()> {
    let starts_with =
        |call: Value<'c>, start: &str| call.callee().is_some_and(|it| it.with_name(|name| name.starts_with(start)));
    let copy = slot.users().into_iter().find(|&it| starts_with(it, "llvm.memcpy") && it.operand(0) == slot)?;
    let (source, size) = (copy.operand(1), ir.size_and_alignment(slot.allocated_type()?).0);
    let is_fixed = source.is_argument()
        || source.is(LLVMGetElementPtr)
            && source.operand(0).is_argument()
            && source.operands().skip(1).all(Value::is_constant);
    let is_unchanged = source.base().param_has("byval") && source.base().param_has("readonly");
    (is_fixed
        && is_unchanged
        && copy.operand(2).integer() == Some(size)
        && copy.argument_alignment(1) >= slot.alignment())
    .then_some(())?;
    let is_bookkeeping = |user| user == copy || starts_with(user, "llvm.lifetime");
    derived(slot, is_bookkeeping)?;
    slot.users().into_iter().filter(|&it| is_bookkeeping(it)).for_each(Value::erase);
    if source.is_instruction() {
        source.move_before(slot);
    }
    slot.replace(source);
    Some(())
}

/// A pointer and those derived from it, if some are no plain offsets of it, and all are only read and compared.
fn derived<'c>(parameter: Value<'c>, is_ignored: impl Fn(Value<'c>) -> bool) -> Option<FxHashSet<Value<'c>>> {
    let (mut pending, mut pointers, mut others) = (vec![parameter], FxHashSet::from_iter([parameter]), Vec::new());
    while let Some(pointer) = pending.pop() {
        for user in pointer.users().into_iter().filter(|&it| !is_ignored(it)) {
            match user.opcode()? {
                LLVMGetElementPtr if user.operand_count() > 2 || !user.is_pointer() => return None,
                LLVMGetElementPtr | LLVMPHI | LLVMSelect => pending.extend(pointers.insert(user).then_some(user)),
                LLVMLoad => {}
                LLVMICmp | LLVMPtrToInt => others.push(user),
                _ => return None,
            }
        }
    }
    let joins = Vec::from_iter(pointers.iter().copied().filter(|it| it.is(LLVMPHI) || it.is(LLVMSelect)));
    let is_own = |it: Value<'_>| it.operands().all(|operand| !operand.is_pointer() || pointers.contains(&operand));
    // The distance between two addresses is that between their offsets.
    let is_distance = |it: Value<'_>| it.is(LLVMSub) && it.operands().all(|side| others.contains(&side));
    let is_relative =
        |&it: &Value<'_>| if it.is(LLVMICmp) { is_own(it) } else { it.users().into_iter().all(is_distance) };
    (joins.len() + others.len() > 0 && joins.iter().all(|&it| is_own(it)) && others.iter().all(is_relative))
        .then(|| pointers.clone())
}

/// `pointers` are in an order in which each but a phi comes after its operands.
fn to_offsets<'c>(ir: &Ir<'c>, parameter: Value<'c>, pointers: &[Value<'c>]) {
    let zero = Builder::after(parameter).u64(0);
    let mut offsets = FxHashMap::from_iter([(parameter, zero)]);
    for &pointer in pointers {
        let (at, operand) = (Builder::before(pointer), |index| offsets[&pointer.operand(index)]);
        let offset = match pointer.element_type() {
            Some(ty) => {
                let index = at.resize(LLVMSExt, pointer.operand(1), 64);
                at.binary(LLVMAdd, operand(0), at.binary(LLVMMul, index, at.u64(ir.size_and_alignment(ty).0)))
            }
            None if pointer.is(LLVMSelect) => at.select(pointer.operand(0), operand(1), operand(2)),
            None => at.empty_phi_like(zero),
        };
        offsets.insert(pointer, offset);
    }
    for &pointer in std::iter::once(&parameter).chain(pointers) {
        if pointer.is(LLVMPHI) {
            pointer
                .incoming()
                .into_iter()
                .for_each(|(value, from)| offsets[&pointer].add_incoming(offsets[&value], from));
        }
        for user in pointer.users() {
            let at = Builder::before(user);
            match (user.opcode(), user.predicate()) {
                (Some(LLVMLoad), _) => user.set_operand(0, at.offset(parameter, offsets[&pointer])),
                (Some(LLVMPtrToInt), _) => {
                    user.replace_uses(at.resize(LLVMTrunc, offsets[&pointer], user.bits().unwrap_or(64)))
                }
                (_, Some(predicate)) => {
                    // An address before the parameter has a negative offset.
                    let [a, b] = [0, 1].map(|side| at.binary(LLVMAdd, offsets[&user.operand(side)], at.u64(1 << 32)));
                    user.replace_uses(at.compare(predicate, a, b));
                }
                _ => {}
            }
        }
    }
}
