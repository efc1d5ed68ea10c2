//! Turns each `unroll!` into a request on the loop around it.

use std::collections::HashSet;

use crate::analysis::Flow;
use crate::analysis::symbols::UNROLL_MARKER;
use crate::llvm::{Ir, Machine, Value};
use crate::support::error::Result;

/// The calls that may lie between a loop and its body, as with a closure that `for_each` is given.
const MAX_DEPTH: usize = 16;
/// A larger function is not inlined to find the loop around its marker, since each level of calls can multiply the code.
/// The request is then dropped, which changes no result.
const MAX_INLINED: usize = 10_000;

/// A marker that is in no loop stays, for validation to report.
pub fn resolve(ir: &Ir, machine: &Machine) -> Result<()> {
    for _ in 0..MAX_DEPTH {
        let mut outside = Vec::new();
        let marked: HashSet<_> = ir.calls(UNROLL_MARKER).into_iter().map(Value::function).collect();
        // In the module's order, since that of a set changes from run to run, and could show in the PTX.
        for function in ir.defined_functions().filter(|function| marked.contains(function)) {
            // A request is metadata on the back edge. Until the loop is rotated, that can be in an empty block, which
            // LLVM deletes.
            machine.run_on(function, c"sroa,loop(loop-rotate)");
            let flow = Flow::of(function);
            let (loops, instructions) = (flow.loops(), flow.instructions());
            let is_too_large = instructions.len() > MAX_INLINED;
            for (marker, block) in instructions {
                if marker.callee().is_none_or(|callee| callee.with_name(|name| name != UNROLL_MARKER)) {
                    continue;
                }
                match loops.iter().rfind(|it| it.blocks.contains(&block)).zip(marker.operand(0).integer()) {
                    Some((innermost, times)) => {
                        flow.unroll(innermost, (times != 0).then_some(times as u32));
                        marker.erase();
                    }
                    None if function.is_kernel() => {}
                    None if is_too_large => marker.erase(),
                    None => outside.push(function),
                }
            }
        }
        if outside.is_empty() {
            break;
        }
        outside.into_iter().for_each(Value::force_inlining);
        machine.run(ir, "always-inline,globaldce")?;
    }
    Ok(())
}
