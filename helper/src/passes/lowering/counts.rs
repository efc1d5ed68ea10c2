//! Gives all threads one instruction for the barriers that vote, if they may reach them in different places.
//!
//! From sm_90, the lanes of a warp that wait at different copies of such a barrier all execute one copy. `ptxas` 13.0 gives the copies
//! different registers for the result, so some lanes get none.

use crate::analysis::symbols::COUNT_VOTES;
use crate::analysis::{BarrierKind, GpuOp};
use crate::llvm::Builder;
use crate::passes::collectives::votes;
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
    let vote = |call| match GpuOp::to_read(call)? {
        GpuOp::Barrier { kind, is_aligned: false } if kind != BarrierKind::Plain => {
            (call.operand(0).integer() == Some(1)).then_some((call, kind))
        }
        _ => None,
    };
    let counts = Vec::from_iter(cx.ir.instructions().into_iter().filter_map(vote));
    if counts.is_empty() {
        return Ok(());
    }
    let context = cx.ir.context();
    let function = cx.ir.declare(COUNT_VOTES, context.i32_type().fn_type(&[context.bool_type().into()], false));
    for (call, kind) in counts {
        let at = Builder::before(call);
        let count = at.call(function, &[votes::is_counted(&at, kind, call)]);
        call.replace(votes::outcome(&at, kind, count));
    }
    cx.ir.link_text(BODY)
}
