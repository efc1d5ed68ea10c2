//! Answers the device library's question whether all threads of the warp, or of the block, reach a call together.
//!
//! Where they do, a reduction, a scan or a shuffle need not find out at run time which threads have returned. `false` is
//! always a correct answer, but makes the library vote at run time.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::{FOLD, holders, inline_into_kernels};
use crate::analysis::{Analyses, GpuOp, Scope, WHOLE_MARKERS};
use crate::llvm::{Builder, Opcode, Value};
use crate::passes::context::PassContext;
use crate::support::error::Result;

pub fn answer(cx: &PassContext, opt_level: u8) -> Result<()> {
    let questions = || WHOLE_MARKERS.map(|marker| cx.ir.calls(marker)).concat();
    inline_into_kernels(cx, questions, |function| opt_level > 0 && !function.has("noinline"))?;

    let questions = questions();
    let functions = holders(cx.ir, &questions);
    let proven: FxHashSet<_> =
        functions.iter().filter(|it| it.is_kernel()).flat_map(|&it| proven(&cx.analyses, it)).collect();
    for call in questions {
        let at = Builder::before(call);
        call.replace(match proven.contains(&call) {
            true if call.function().block_shape().is_none() && GpuOp::of(call) == Some(GpuOp::IsWhole(Scope::Warp)) => {
                let threads = at.call(cx.ir.special_register("ntid.x"), &[]);
                at.equal(at.binary(Opcode::LLVMAnd, threads, at.u32(31)), at.u32(0))
            }
            is_proven => at.boolean(is_proven),
        });
    }
    functions.into_iter().for_each(|function| cx.run_on(function, FOLD));
    Ok(())
}

/// The questions in a kernel whose answer is `true`. If it declares no block, that for a warp is so where the launch has a
/// multiple of 32 threads along x.
fn proven<'c>(analyses: &Analyses<'c>, kernel: Value<'c>) -> Vec<Value<'c>> {
    let flow = analyses.flow(kernel);
    let question = |(call, block): (Value<'c>, usize)| match call.callee()?.with_name(GpuOp::of_function)? {
        GpuOp::IsWhole(scope) => Some((call, block, scope)),
        _ => None,
    };
    let mut questions = Vec::from_iter(flow.instructions().into_iter().filter_map(question));

    // A panic ends the whole launch, so a branch to one leaves no thread missing.
    let asks: FxHashSet<_> = questions.iter().map(|&(_, block, _)| block).collect();
    let exits = analyses.exiting_blocks(kernel);
    let goes_on = flow.leads_to(|block| exits[block] || asks.contains(&block));

    let shape = kernel.block_shape();
    let has_whole_warps = shape.is_none_or(|extents| extents.iter().product::<u32>().is_multiple_of(32));
    for scope in [Scope::Warp, Scope::Block] {
        let is_possible = scope == Scope::Block || has_whole_warps;
        let compared = if scope == Scope::Warp && shape.is_none() { Scope::WarpAlongX } else { scope };
        let uniformity = LazyCell::new(|| analyses.uniformity(kernel, compared, &goes_on));
        questions.retain(|&(_, block, asked)| asked != scope || is_possible && !uniformity.is_divergent(block));
    }
    questions.into_iter().map(|(call, ..)| call).collect()
}

#[cfg(test)]
mod tests {
    use crate::llvm::Session;

    /// Whether the warp and the block are whole at `%ask` in a kernel of 64 threads, which `entry` starts.
    fn answers(entry: &str) -> [bool; 2] {
        let (session, block) = (Session::new(), crate::analysis::symbols::BLOCK_ATTRIBUTE);
        let text = format!(
            r#"declare i1 @__warpsmith_is_whole_warp()
            declare i1 @__warpsmith_is_whole_block()
            define ptx_kernel void @kernel(i32 %n, ptr noalias readonly %input, ptr %output) "{block}"="64,1,1" {{
            start:
              %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
              {entry}
            ask:
              %warp = call i1 @__warpsmith_is_whole_warp()
              %block = call i1 @__warpsmith_is_whole_block()
              br label %end
            end:
              ret void
            }}"#
        );
        let ir = session.parse(&text).unwrap();
        let proven =
            Vec::from_iter(super::proven(&Default::default(), ir.kernels()[0]).into_iter().map(|call| call.name()));
        ["warp", "block"].map(|name| proven.iter().any(|it| it == name))
    }

    #[test]
    fn a_return_counts_by_who_may_differ_on_it() {
        let guarded = |steps: &str| answers(&format!("{steps} \n br i1 %stays, label %ask, label %end"));
        assert_eq!(guarded("%stays = icmp ult i32 %n, 5"), [true, true]);
        assert_eq!(guarded("%stays = icmp ult i32 %t, 32"), [true, false]);
        assert_eq!(guarded("%w = lshr i32 %t, 5 \n %stays = icmp ult i32 %w, %n"), [true, false]);
        assert_eq!(guarded("%w = lshr i32 %t, 4 \n %stays = icmp ult i32 %w, %n"), [false, false]);
        assert_eq!(guarded("%u = add i32 %t, %n \n %stays = icmp ult i32 %u, 32"), [false, false]);
        assert_eq!(guarded("%stays = icmp ult i32 %t, 20"), [false, false]);
        assert_eq!(guarded("%stays = load i1, ptr %input"), [true, true]);
        assert_eq!(guarded("%stays = load i1, ptr %output"), [false, false]);
    }

    #[test]
    fn threads_that_part_may_join_again_or_panic() {
        let parting = |arm: &str| {
            answers(&format!("%low = icmp ult i32 %t, %n \n br i1 %low, label %ask, label %arm \n arm: {arm}"))
        };
        assert_eq!(parting("br label %ask"), [true, true]);
        assert_eq!(parting("unreachable"), [true, true]);
        assert_eq!(parting("call void asm sideeffect \"exit;\", \"\"() \n unreachable"), [false, false]);
    }

    #[test]
    fn a_value_that_a_divergent_loop_leaves_is_divergent() {
        let counting_to = |limit: &str| {
            answers(&format!(
                "br label %loop
                loop: %i = phi i32 [0, %start], [%next, %loop]
                  %next = add i32 %i, 1
                  %more = icmp ult i32 %next, {limit}
                  br i1 %more, label %loop, label %after
                after: %stays = icmp ult i32 %next, 9
                  br i1 %stays, label %ask, label %end"
            ))
        };
        assert_eq!([counting_to("%n"), counting_to("%t")], [[true, true], [false, false]]);
    }
}
