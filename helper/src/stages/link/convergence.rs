//! Keeps LLVM from copying a barrier or a warp operation into the arms of a branch.
//!
//! LLVM knows that its own intrinsics must stay where they are, but rustc says nothing about the functions and the
//! inline assembly that hold them. So every function and opaque call is marked `convergent`, and LLVM removes the mark
//! where it can prove that safe.

use crate::analysis::WHOLE_MARKERS;
use crate::analysis::symbols::HELD_ATTRIBUTE;
use crate::llvm::Ir;

pub fn mark(ir: &Ir) {
    // A copy of one of these in each arm of a branch would be answered as if the threads never joined again.
    WHOLE_MARKERS.into_iter().filter_map(|name| ir.function(name)).for_each(|it| it.add("convergent"));
    for function in ir.defined_functions().filter(|function| function.text(HELD_ATTRIBUTE).is_none()) {
        function.add("convergent");
        for instruction in function.instructions() {
            if instruction.is_call() && instruction.callee().is_none() {
                instruction.add("convergent");
            }
        }
    }
}
