//! How much stack to ask the driver for.
//!
//! `ptxas` adds up the frames of direct calls, but not across recursion or a call through a pointer, which all
//! formatting makes. Such a kernel gets 1 KiB, and faults when that runs out.

use std::collections::HashSet;

use crate::analysis::Reach;
use crate::llvm::{Ir, Value};

/// For the registers that a function saves and spills, which only `ptxas` knows.
const FRAME_OVERHEAD: u64 = 128;
/// Leaves room for some recursion.
const LEAST: u64 = 4 * 1024;
/// The driver reserves the stack for every thread that the GPU can hold: about 270,000 on an H100.
const MOST: u64 = 16 * 1024;

/// A line for the runtime to read, if any kernel needs one. It allows for one frame of each function that it reaches.
pub fn comment(ir: &Ir) -> Option<String> {
    let need = |kernel| {
        let mut functions = Reach::from(kernel).globals().to_vec();
        functions.retain(|global| global.is_function() && global.is_defined());
        let frames = || functions.iter().map(|&function| frame(ir, function)).sum::<u64>();
        (functions.iter().any(|&function| calls_through_pointer(function)) || recurses(&functions)).then(frames)
    };
    let bytes = ir.kernels().into_iter().filter_map(need).max()?;
    Some(format!("// warpsmith: stack {}\n", bytes.next_multiple_of(1024).clamp(LEAST, MOST)))
}

fn frame(ir: &Ir, function: Value) -> u64 {
    let locals = function.instructions().into_iter().filter_map(Value::allocated_type);
    FRAME_OVERHEAD + locals.map(|ty| ir.size_and_alignment(ty).0).sum::<u64>()
}

fn calls_through_pointer(function: Value) -> bool {
    function.instructions().into_iter().any(|it| it.is_call() && it.callee().is_none() && it.assembly().is_none())
}

/// Takes away functions that call none of the others, until none is left or only cycles are.
fn recurses(functions: &[Value]) -> bool {
    let callees =
        |function: Value<'_>| function.instructions().into_iter().filter_map(Value::callee).map(Value::name).collect();
    let mut left: Vec<(String, Vec<String>)> = functions.iter().map(|&it| (it.name(), callees(it))).collect();
    loop {
        let names: HashSet<String> = left.iter().map(|(name, _)| name.clone()).collect();
        left.retain(|(_, callees)| callees.iter().any(|callee| names.contains(callee)));
        if left.len() == names.len() {
            return !left.is_empty();
        }
    }
}
