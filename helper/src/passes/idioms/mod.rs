//! Rust's operations for which the GPU has shorter code than the back end selects.

mod bytes;
mod casts;
mod integers;

use super::audit::Audit;
use super::context::PassContext;
use crate::llvm::Opcode;
use crate::support::error::Result;

/// Up to so many cases, comparisons are cheaper than a branch through a table.
const FEW_CASES: usize = 8;

pub fn shorten(cx: &PassContext) -> Result<()> {
    let ir = cx.ir;
    compare_in_short_matches(cx);
    let mut audit = Audit::of(ir, "shorten-idioms");
    // The next step deletes what is replaced.
    let mut replace = |old, new| audit.replace_uses(old, new, "the shorter instructions give the same");
    casts::shorten(ir, &mut replace);
    integers::count_trailing_zeros(ir, &mut replace);
    integers::shorten(ir, &mut replace);
    bytes::promote(ir, &mut replace);
    Ok(())
}

fn compare_in_short_matches(cx: &PassContext) {
    for function in cx.ir.defined_functions() {
        let switches = function.blocks().into_iter().filter(|block| block.end().is(Opcode::LLVMSwitch));
        // Unlike the back end, `lower-switch` emits no test for the unreachable default of a `match`.
        if switches.map(|block| block.successors().len()).max().is_some_and(|cases| cases <= FEW_CASES) {
            cx.run_on(function, c"lower-switch");
        }
    }
}
