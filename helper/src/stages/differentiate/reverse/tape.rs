//! Moves the tape, on which a loop keeps its values for the reverse pass, from the heap to the stack.

use rustc_hash::FxHashSet;
use warpsmith_abi::marker::PANIC;

use super::outline::ENTRY;
use crate::analysis::Flow;
use crate::llvm::{Builder, Ir, Opcode, Space, Value};
use crate::support::error::Result;

const ALLOCATOR: &str = include_str!("tape.ll");
/// The names of Enzyme's `malloc` and `realloc`, while the kernel's own may be beside them.
const REQUESTS: [(&str, &str); 2] =
    [("malloc", warpsmith_abi::symbol!("tape.new")), ("realloc", warpsmith_abi::symbol!("tape.grow"))];
/// A tape of a known size up to this has a slot of its own.
const MAX_SLOT: u64 = 64 << 10;
const TIDY: &str = "function(sroa,early-cse,instsimplify,adce),globaldce";

/// Removes the tapes that nothing reads, and gives those of a known size a slot.
pub fn trim(derivative: &Ir) -> Result<()> {
    derivative.calls("free").into_iter().for_each(Value::erase);
    for call in derivative.calls("malloc") {
        call.set_operand(0, saturated(derivative, call.operand(0)));
    }
    derivative.run_without_target(TIDY)?;
    let requests = || REQUESTS.into_iter().flat_map(|(name, _)| derivative.calls(name));
    while let Some(unread) = requests().find_map(unread) {
        let nowhere = Value::of(derivative.pointer_type(Space::Generic).get_poison());
        unread.iter().filter(|it| it.is_pointer()).for_each(|it| it.replace_uses(nowhere));
        unread.into_iter().for_each(Value::erase);
        derivative.run_without_target(TIDY)?;
    }

    let flow = Flow::of(derivative.function(ENTRY).expect("it has been checked"));
    for call in derivative.calls("malloc") {
        let is_repeated =
            flow.block_of(call).is_none_or(|block| flow.loops().iter().any(|it| it.blocks.contains(&block)));
        if let Some(bytes @ ..=MAX_SLOT) = call.operand(0).integer().filter(|_| !is_repeated) {
            call.replace(
                Builder::before(flow.blocks[0].value.body().next().expect("a block has an end")).slot(bytes as u32, 16),
            );
        }
    }
    REQUESTS.into_iter().for_each(|(name, own)| derivative.function(name).into_iter().for_each(|it| it.rename(own)));
    Ok(())
}

/// A loop that a bounds check will end can claim any count, so the size may be beyond 64 bits.
fn saturated<'c>(ir: &Ir<'c>, size: Value<'c>) -> Value<'c> {
    let name = match size.opcode().filter(|_| size.never_wraps() && size.bits() == Some(64)) {
        Some(Opcode::LLVMAdd) => "llvm.uadd.sat.i64",
        Some(Opcode::LLVMMul) => "llvm.umul.fix.sat.i64",
        _ => return size,
    };
    let ([a, b], at, long) =
        ([0, 1].map(|it| saturated(ir, size.operand(it))), Builder::before(size), ir.integer_type(64));
    let (params, arguments) = match size.is(Opcode::LLVMAdd) {
        true => (vec![long.into(); 2], vec![a, b]),
        false => (vec![long.into(), long.into(), ir.integer_type(32).into()], vec![a, b, at.u32(0)]),
    };
    at.call(ir.declare(name, long.fn_type(&params, false)), &arguments)
}

/// All instructions that make or use a tape, if they only write it.
fn unread(request: Value) -> Option<Vec<Value>> {
    let is_request =
        |it: Value| it.callee().is_some_and(|callee| REQUESTS.iter().any(|(name, _)| callee.name() == *name));
    let (mut all, mut pending) = (FxHashSet::default(), vec![request]);
    while let Some(pointer) = pending.pop() {
        if !all.insert(pointer) {
            continue;
        }
        if is_request(pointer) || pointer.is(Opcode::LLVMPHI) {
            // What a tape has grown from is the same tape.
            pending.extend(pointer.operands().filter(|it| it.is_instruction() && it.is_pointer()));
        } else if !pointer.is(Opcode::LLVMGetElementPtr) {
            return None;
        }
        for user in pointer.users() {
            match user.is(Opcode::LLVMStore) {
                true if user.operand(0) == pointer => return None,
                true => _ = all.insert(user),
                false => pending.push(user),
            }
        }
    }
    Some(all.into_iter().collect())
}

/// Serves the other tapes, once they are in the function of `begin`, from one slot of so many bytes.
pub fn place<'c>(ir: &Ir<'c>, begin: Value<'c>, bytes: u64) -> Result<()> {
    let calls = Vec::from_iter(REQUESTS.into_iter().flat_map(|(_, name)| ir.calls(name)));
    if calls.is_empty() {
        return Ok(());
    }
    let start = Builder::before(begin.function().blocks()[0].body().next().expect("a block has an end"));
    let bytes = bytes.next_multiple_of(16);
    let (memory, marks) = (start.slot(bytes as u32, 16), start.slot(16, 8));
    let nowhere = Value::of(ir.pointer_type(Space::Generic).const_null());
    let at = Builder::before(begin);
    [0, 8].into_iter().for_each(|offset| at.store(at.u64(0), (at.offset(marks, at.u64(offset)), 8)));
    for call in calls {
        let (at, arguments) = (Builder::before(call), call.arguments());
        let old = if arguments.len() == 2 { arguments[0] } else { nowhere };
        let arguments = [old, arguments[arguments.len() - 1], memory, at.u64(bytes), marks, begin.operand(1)];
        let params = [0, 1, 0, 1, 0, 0]
            .map(|it| if it == 0 { ir.pointer_type(Space::Generic).into() } else { ir.integer_type(64).into() });
        call.replace(
            at.call(
                ir.declare("__warpsmith_tape", ir.pointer_type(Space::Generic).fn_type(&params, false)),
                &arguments,
            ),
        );
    }
    ir.link_text(&ALLOCATOR.replace("PANIC", PANIC))
}
