//! Replaces the device crate's marker calls with what Rust cannot express.

use crate::error::{Error, Result};
use crate::llvm::Ir;

const FLOAT_ATOMICS: &str = r"
define linkonce_odr float @__warpsmith_atomic_add_f32(ptr %place, float %value) alwaysinline nounwind {
  %previous = atomicrmw fadd ptr %place, float %value monotonic
  ret float %previous
}

define linkonce_odr double @__warpsmith_atomic_add_f64(ptr %place, double %value) alwaysinline nounwind {
  %previous = atomicrmw fadd ptr %place, double %value monotonic
  ret double %previous
}
";

/// Runs before any inlining: each call of the shared memory marker is one variable.
pub fn resolve(ir: &Ir) -> Result<()> {
    for call in ir.calls("__warpsmith_shared") {
        let constant = |index| call.operand(index).integer().map(|number| number.try_into().unwrap_or(u32::MAX));
        let (size, align) = constant(0).zip(constant(1)).ok_or_else(|| {
            Error::Llvm(format!("the size of shared memory is not a constant in `{}`", call.function().path()))
        })?;
        call.function().force_inlining();
        // PTX has no empty variables.
        call.replace(ir.add_shared(size.max(1), align));
    }

    let calls = ir.calls("__warpsmith_dynamic_shared");
    if let Some(align) = calls.iter().map(|call| call.operand(0).integer().unwrap_or(1)).max() {
        // Every call gives the same memory, aligned for them all and for the widest access.
        let memory = ir.add_dynamic_shared(align.max(16) as u32);
        calls.into_iter().for_each(|call| call.replace(memory));
    }
    ir.link_text(FLOAT_ATOMICS)
}
