//! Cuts each panic down to a call of the marker `__warpsmith_panic(location, message, length)`.
//!
//! Once all that lies between a check and the panic handler is inlined, the message's arguments are dead, and with them
//! the stack frame and the formatting code. `lower::panic_sites` later turns the marker into a report.

use crate::analysis::symbols::PANIC_MARKER;
use crate::analysis::{CallGraph, GpuOp, Reach};
use crate::llvm::{Ir, Opcode, Value};
use crate::support::error::Result;

/// Stand-ins for those panics of `core` whose message is formatted, but worth having.
const MESSAGES: &str = include_str!("panic_messages.ll");
/// Stand-ins for the functions that call the handler, for a crate that has no useful one.
const HANDLER: &str = include_str!("panic_handler.ll");
/// A function that does not return is inlined by force if it has at most so many instructions, with those that it calls.
/// Such a function can be the user's whole main loop, and a chain of them that each call the next twice doubles each time.
const MAX_INLINED: usize = 2000;

pub fn shorten(ir: &Ir) -> Result<()> {
    let handler =
        ir.functions().into_iter().find(|function| function.with_name(|it| it.ends_with("rust_begin_unwind")));
    let Some(handler) = handler else { return Ok(()) };
    let is_ours = ir.calls(PANIC_MARKER).iter().any(|call| call.function() == handler);
    let is_useless = !is_ours && (!handler.is_defined() || only_stops(handler));
    if is_useless {
        substitute(ir, HANDLER)?;
    }
    if is_ours || is_useless {
        substitute(ir, MESSAGES)?;
    }
    let graph = CallGraph::among(ir.functions().into_iter().filter(|&function| never_returns(function)).collect());
    for (&function, size) in graph.functions().iter().zip(graph.inlined_sizes(MAX_INLINED)) {
        // A handler of the user's own may be large, so there LLVM decides.
        let is_forced = (is_ours || is_useless) && size <= MAX_INLINED;
        if is_forced { function.force_inlining() } else { function.allow_inlining() }
    }
    Ok(())
}

fn never_returns(function: Value) -> bool {
    function.is_defined() && function.has("noreturn") && !function.is_kernel()
}

/// Whether a function does no more than loop or trap. Such a handler hangs the GPU, or stops it without a word, and
/// is there only because rustc demands one.
fn only_stops(function: Value) -> bool {
    let is_idle = |instruction: Value| match instruction.callee() {
        _ if instruction.is_assumption() || GpuOp::of(instruction) == Some(GpuOp::Trap) => true,
        Some(callee) => callee.is_defined() || callee.with_name(|name| name.starts_with("llvm.lifetime")),
        None if instruction.is_call() => false,
        None => instruction.address().is_none_or(|(_, address)| address.base().is(Opcode::LLVMAlloca)),
    };
    let graph = CallGraph::of(&Reach::from(function));
    let mut called = graph.postorder([0]).into_iter().filter_map(|node| graph.functions().get(node));
    called.all(|function| function.instructions().into_iter().all(is_idle))
}

/// Replaces each function with the one in `text` that is named after its path. One whose signature has changed with
/// the Rust version is left alone, which costs only its message.
fn substitute(ir: &Ir, text: &str) -> Result<()> {
    let stand_ins = ir.session().parse(text)?;
    for function in ir.functions().into_iter().filter(|function| function.has("noreturn")) {
        let path = function.path();
        if stand_ins.function(&path).is_some_and(|it| it.is_defined() && it.value_type() == function.value_type()) {
            let stand_in = ir.declare(&path, function.value_type().into_function_type());
            if stand_in != function {
                function.replace_uses(stand_in);
            }
        }
    }
    ir.link_text(text)
}
