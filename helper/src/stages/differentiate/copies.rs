//! Turns the copies and fills of memory that has a derivative into loads and stores, which the analysis follows.

use super::activity::Activity;
use super::region::Region;
use crate::llvm::{Builder, Ir, Opcode, Value};
use crate::passes::context::PassContext;
use crate::support::error::Result;

/// Up to so many words are copied without a loop, so that each keeps the types of its own bytes.
const MAX_WORDS: u64 = 64;

/// Whether a call is `memcpy`, `memmove` or `memset`.
pub fn is_copy(call: Value) -> bool {
    let is_it = |name: &str| ["llvm.memcpy", "llvm.memmove", "llvm.memset"].iter().any(|it| name.starts_with(it));
    call.callee().is_some_and(|callee| callee.with_name(is_it))
}

/// Returns whether there were any. The memory that they lead to may then have a derivative too.
pub fn spell_out<'c>(cx: &PassContext<'_, 'c>, region: &Region<'c>, activity: &Activity<'_, 'c>) -> Result<bool> {
    let is_active = |it: Value<'c>| activity.varies(it) || it.is_pointer() && activity.may_hold_floats(it);
    let mut calls = region.instructions();
    calls.retain(|&call| is_copy(call) && call.arguments()[..2].iter().any(|&it| is_active(it)));
    for &call in &calls {
        let (to, from, bytes, is_fill) =
            (call.operand(0), call.operand(1), call.operand(2), !call.operand(1).is_pointer());
        let aligned = (0..if is_fill { 1 } else { 2 }).map(|index| call.argument_alignment(index));
        let word = aligned.chain([activity.step_of(bytes), 8]).min().expect("there are some");
        match bytes.integer().map(|bytes| bytes / word) {
            Some(count @ ..=MAX_WORDS) => copy_words(cx.ir, call, count, word),
            _ => {
                let at = Builder::before(call);
                let bytes = at.resize(Opcode::LLVMZExt, bytes, 64);
                let [to, from] = [to, from]
                    .map(|it| if it.is_pointer() { at.cast_space(cx.ir, it, crate::llvm::Space::Generic) } else { it });
                let (name, text) =
                    copy_loop(word, is_fill, call.callee().is_some_and(|it| it.name().contains("memmove")));
                super::linear::operations::call(cx.ir, &at, &name, None, &[to, from, bytes]);
                cx.ir.link_text(&text)?;
            }
        }
        call.erase();
    }
    if !calls.is_empty() {
        cx.run("always-inline")?;
        cx.run_on(region.begin.function(), c"loop-simplify,lcssa");
    }
    Ok(!calls.is_empty())
}

/// All loads come first, in case the two sides overlap.
fn copy_words<'c>(ir: &Ir<'c>, call: Value<'c>, count: u64, word: u64) {
    let (at, from, bits) = (Builder::before(call), call.operand(1), 8 * word as u32);
    let place = |base, index| (at.offset(base, at.u64(index * word)), word as u32);
    let read = |index| match from.is_pointer() {
        true => at.load(ir.integer_type(bits), place(from, index)),
        false => {
            let byte = at.resize(Opcode::LLVMZExt, from, bits);
            at.binary(Opcode::LLVMMul, byte, byte.constant(u64::MAX / 255))
        }
    };
    for (index, value) in (0..).zip(Vec::from_iter((0..count).map(read))) {
        at.store(value, place(call.operand(0), index));
    }
}

/// A function's name and its text. A move to a higher address goes from the end.
fn copy_loop(word: u64, is_fill: bool, may_overlap: bool) -> (String, String) {
    let (name, ty) = (format!("__warpsmith_copy.{word}.{is_fill}.{may_overlap}"), format!("i{}", 8 * word));
    let (source, read) = match is_fill {
        true => (
            "i8",
            format!(
                "%wide = zext i8 %from to i128 \n %all = mul i128 %wide, {} \n %value = trunc i128 %all to {ty}",
                u64::MAX / 255
            ),
        ),
        false => (
            "ptr",
            format!(
                "%source = getelementptr inbounds nuw {ty}, ptr %from, i64 %index \n %value = load {ty}, ptr %source, align {word}"
            ),
        ),
    };
    let goes_down = if may_overlap { "icmp ugt ptr %to, %from" } else { "or i1 false, false" };
    let text = format!(
        "define linkonce_odr void @{name}(ptr %to, {source} %from, i64 %bytes) alwaysinline nounwind {{
        start:
          %count = udiv i64 %bytes, {word}
          %goes_down = {goes_down}
          %is_empty = icmp eq i64 %count, 0
          br i1 %is_empty, label %done, label %copy
        copy:
          %step = phi i64 [0, %start], [%next, %copy]
          %next = add nuw i64 %step, 1
          %left = sub i64 %count, %next
          %index = select i1 %goes_down, i64 %left, i64 %step
          {read}
          %target = getelementptr inbounds nuw {ty}, ptr %to, i64 %index
          store {ty} %value, ptr %target, align {word}
          %is_last = icmp eq i64 %next, %count
          br i1 %is_last, label %done, label %copy
        done:
          ret void
        }}"
    );
    (name, text)
}
