//! Moves the tape, on which a loop keeps its values for the reverse pass, from the heap to the stack.

use rustc_hash::FxHashSet;
use warpsmith_abi::marker::PANIC;

use super::super::linear::operations;
use super::outline::ENTRY;
use crate::analysis::Flow;
use crate::llvm::{Builder, Ir, Opcode, Space, Value};
use crate::support::error::Result;

const ALLOCATOR: &str = include_str!("tape.ll");
/// The names of Enzyme's `malloc` and `realloc`, while the kernel's own may be beside them.
const REQUESTS: [(&str, &str); 2] =
    [("malloc", warpsmith_abi::symbol!("tape.new")), ("realloc", warpsmith_abi::symbol!("tape.grow"))];
/// Stands before each load and store of a tape that is not in a slot of its own.
const ACCESS: &str = warpsmith_abi::symbol!("tape.access");
/// A tape of a known size up to this has a slot of its own.
const MAX_SLOT: u64 = 64 << 10;
const TIDY: &str = "function(sroa,early-cse,instsimplify,adce),globaldce";

/// Removes the tapes that nothing reads, and gives those of a known size a slot.
pub fn trim(derivative: &Ir) -> Result<()> {
    derivative.calls("free").into_iter().for_each(Value::erase);
    derivative.run_without_target(TIDY)?;
    let requests = || REQUESTS.into_iter().flat_map(|(name, _)| derivative.calls(name));
    for (call, last) in
        requests().map(|call| (call, call.arguments().len() - 1)).filter(|it| !it.0.operand(it.1).is_constant())
    {
        // Enzyme promises that a size does not overflow, which it may for a loop that never runs to its end.
        call.set_operand(last, Builder::before(call).freeze(call.operand(last)));
    }
    while let Some(unread) = requests().find_map(unread) {
        let nowhere = Value::of(derivative.pointer_type(Space::Generic).get_poison());
        unread.iter().filter(|it| it.is_pointer()).for_each(|it| it.replace_uses(nowhere));
        unread.into_iter().for_each(Value::erase);
        derivative.run_without_target(TIDY)?;
    }

    let flow = Flow::of(derivative.function(ENTRY).expect("it has been checked"));
    for call in derivative.calls("malloc").into_iter().filter(|&call| stays_in_registers(call)) {
        let is_repeated =
            flow.block_of(call).is_none_or(|block| flow.loops().iter().any(|it| it.blocks.contains(&block)));
        if let Some(bytes @ ..=MAX_SLOT) = call.operand(0).integer().filter(|_| !is_repeated) {
            call.replace(
                Builder::before(flow.blocks[0].value.body().next().expect("a block has an end")).slot(bytes as u32, 16),
            );
        }
    }
    for access in derivative.instructions() {
        if let Some((_, place)) = access.address().filter(|it| !it.1.base().is(Opcode::LLVMAlloca)) {
            // The address may be out of bounds until it has been checked.
            let steps =
                std::iter::successors(Some(place), |it| it.is(Opcode::LLVMGetElementPtr).then(|| it.operand(0)));
            steps.filter(|it| it.is_instruction() && it.is(Opcode::LLVMGetElementPtr)).for_each(Value::clear_promises);
            operations::call(derivative, &Builder::before(access), ACCESS, None, &[place]);
        }
    }
    REQUESTS.into_iter().for_each(|(name, own)| derivative.function(name).into_iter().for_each(|it| it.rename(own)));
    Ok(())
}

/// Whether each access to a tape can be told by its address. Those to any other are checked against the common slot.
fn stays_in_registers(pointer: Value) -> bool {
    let is_plain = |user: Value| match user.address() {
        Some((index, _)) => user.operands().enumerate().all(|(at, it)| (it == pointer) == (at == index)),
        None => user.is(Opcode::LLVMGetElementPtr) && stays_in_registers(user),
    };
    pointer.users().into_iter().all(is_plain)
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
    for call in calls.into_iter().chain(ir.calls(ACCESS)) {
        let (at, own) = (Builder::before(call), call.arguments());
        let state = [memory, at.u64(bytes), begin.operand(1)];
        match own[..] {
            [place] if place.is_pointer() => {
                operations::call(ir, &at, "__warpsmith_tape.check", None, &[&[place], &state[..]].concat());
                call.erase();
            }
            _ => {
                let old = if own.len() == 2 { own[0] } else { nowhere };
                let arguments = [&[old, own[own.len() - 1], marks], &state[..2]].concat();
                call.replace(operations::call(ir, &at, "__warpsmith_tape.take", Some(memory.ty()), &arguments));
            }
        }
    }
    ir.link_text(&ALLOCATOR.replace("PANIC", PANIC))
}
