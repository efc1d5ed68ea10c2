//! Rust's operations for which the GPU has a shorter way than the back end knows.

mod casts;
mod integers;

use crate::error::Result;
use crate::llvm::{Ir, Machine, Opcode};

/// Up to so many ways, comparisons are cheaper than a jump through a table.
const FEW_CASES: usize = 8;

pub fn shorten(ir: &Ir, machine: &Machine) -> Result<()> {
    compare_in_short_matches(ir, machine);
    casts::shorten(ir);
    integers::count_trailing_zeros(ir);
    integers::shorten(ir);
    Ok(())
}

fn compare_in_short_matches(ir: &Ir, machine: &Machine) {
    for function in ir.defined_functions() {
        let switches = function.blocks().into_iter().filter(|block| block.end().is(Opcode::LLVMSwitch));
        // Unlike the back end, this spends nothing on the case that a `match` cannot have.
        if switches.map(|block| block.successors().len()).max().is_some_and(|ways| ways <= FEW_CASES) {
            machine.run_on(function, c"lower-switch");
        }
    }
}
