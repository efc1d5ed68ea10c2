//! Gives all threads one instruction for a counting barrier that they may reach in different places.
//!
//! From sm_90, the lanes of a warp that wait at different copies of it all execute one copy. `ptxas` 13.0 gives the copies
//! different registers for the result, so some lanes get no count.

use crate::analysis::symbols::COUNT_VOTES;
use crate::analysis::{BarrierKind, GpuOp};
use crate::llvm::{Builder, Value};
use crate::passes::context::PassContext;
use crate::support::error::Result;

/// It is assembly because LLVM 21 lacks the intrinsic.
const BODY: &str = r#"
define linkonce_odr i32 @__warpsmith_count_votes(i1 %vote) noinline nounwind convergent {
  %count = call i32 asm sideeffect "barrier.red.popc.u32 $0, 1, $1;", "=r,b,~{memory}"(i1 %vote) nounwind convergent
  ret i32 %count
}"#;

pub fn lower(cx: &PassContext) -> Result<()> {
    // Barriers with other numbers are unsafe code's.
    let is_count = |call: &Value| {
        matches!(GpuOp::to_read(*call), Some(GpuOp::Barrier { kind: BarrierKind::Count, is_aligned: false }))
            && call.operand(0).integer() == Some(1)
    };
    let counts = Vec::from_iter(cx.ir.functions().into_iter().flat_map(Value::instructions).filter(is_count));
    if counts.is_empty() {
        return Ok(());
    }
    let context = cx.ir.context();
    let function = cx.ir.declare(COUNT_VOTES, context.i32_type().fn_type(&[context.bool_type().into()], false));
    counts.into_iter().for_each(|call| call.replace(Builder::before(call).call(function, &[call.operand(1)])));
    cx.ir.link_text(BODY)
}
