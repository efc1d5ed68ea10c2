//! Keeps barriers defined in images for targets before sm_70.
//!
//! There PTX demands that all threads of a block that have not exited execute the same barrier instruction. The barriers
//! for which that cannot be proved become branches to a single one, from which each thread returns to its own code. So
//! different calls pair up, as they do from sm_70.

use super::meetings::Meetings;
use super::{FOLD, refusal, votes};
use crate::analysis::{BarrierKind, GpuOp, Scope, reachable};
use crate::llvm::{Builder, Value};
use crate::passes::context::PassContext;
use crate::support::error::Result;

/// Each value that outlives a barrier gets a phi with an entry for every barrier, so this limits their product with the
/// kernel's instructions.
const BUDGET: usize = 20_000_000;
const PLAIN: &str = "llvm.nvvm.barrier.cta.sync.aligned.all";
const COUNTING: &str = "__warpsmith_counting_barrier";
/// It is assembly because LLVM 21 lacks the intrinsic.
const COUNTING_BODY: &str = r#"
define linkonce_odr i32 @__warpsmith_counting_barrier(i32 %vote) alwaysinline nounwind convergent {
  %yes = icmp ne i32 %vote, 0
  %count = call i32 asm sideeffect "bar.red.popc.u32 $0, 1, $1;", "=r,b,~{memory}"(i1 %yes) nounwind convergent
  ret i32 %count
}"#;

/// The kind of a barrier that the device library emits. Named and partial barriers are unsafe code's, and stay as they are.
fn kind(call: Value) -> Option<BarrierKind> {
    let GpuOp::Barrier { kind, is_aligned: true } = GpuOp::of(call)? else { return None };
    (call.operand(0).integer()? == u64::from(kind != BarrierKind::Plain)).then_some(kind)
}

pub fn is_barrier(call: Value) -> bool {
    kind(call).is_some()
}

/// The barriers of a kernel at which its threads may be while others are at another.
pub fn unproven<'c>(cx: &PassContext<'_, 'c>, kernel: Value<'c>) -> Vec<Value<'c>> {
    let meetings = Meetings::find(cx, kernel, Scope::Block, is_barrier);
    let (flow, count) = (&meetings.flow, meetings.flow.blocks.len());
    // Once threads have met in different calls, every later barrier may pair different calls too.
    let first = meetings.divergent_blocks();
    let is_unproven = reachable(count, first, |block| flow.blocks[block].successors.clone());
    (0..count).filter(|&block| is_unproven[block]).flat_map(|block| meetings.operations[block].clone()).collect()
}

/// Replaces these barriers, which are in the order of their blocks' instructions, with one.
pub fn merge<'c>(cx: &PassContext<'_, 'c>, barriers: &[Value<'c>]) -> Result<()> {
    let ir = cx.ir;
    let [first, _, ..] = *barriers else { return Ok(()) };
    let kernel = first.function();
    if barriers.len() * kernel.instructions().len() > BUDGET {
        let rule =
            format!("a kernel this large cannot have {} barriers that its threads may differ on", barriers.len());
        return Err(refusal(cx, first, &rule, "move them out of the branches that depend on the thread"));
    }

    // With its values in stack slots, the kernel has no phi to update and no definition that must dominate a use.
    cx.run_on(kernel, c"reg2mem");
    let sites = Vec::from_iter(barriers.iter().rev().map(|&barrier| SplitBarrier::split_before(barrier)));
    cx.run_on(kernel, c"reg2mem");

    let (meeting, context) = (Builder::in_new_block(kernel), ir.context());
    let (number, vote, word) = (meeting.empty_phi(), meeting.empty_phi(), context.i32_type());
    let count = if sites.iter().all(|site| site.kind == BarrierKind::Plain) {
        meeting.call(ir.declare(PLAIN, context.void_type().fn_type(&[word.into()], false)), &[meeting.u32(0)])
    } else {
        meeting.call(ir.declare(COUNTING, word.fn_type(&[word.into()], false)), &[vote])
    };
    let mut dispatch = Builder::in_new_block(kernel);
    meeting.branch_to(&dispatch);
    for (site, index) in sites.into_iter().zip(0..) {
        let from = Builder::before(site.branch).branch_to(&meeting).block();
        site.branch.erase();
        number.add_incoming(meeting.u32(index), from);
        vote.add_incoming(site.vote, from);

        let (after, others) = (Builder::before(site.barrier), Builder::in_new_block(kernel));
        dispatch.branch(dispatch.equal(number, meeting.u32(index)), &after, &others);
        dispatch = others;
        match site.kind {
            BarrierKind::Plain => site.barrier.erase(),
            kind => site.barrier.replace(votes::outcome(&after, kind, count)),
        }
    }
    dispatch.unreachable();
    cx.run_on(kernel, FOLD);
    Ok(())
}

/// Inlines what [`merge`] has called.
pub fn finish(cx: &PassContext) -> Result<()> {
    if cx.ir.function(COUNTING).is_none() {
        return Ok(());
    }
    cx.ir.link_text(COUNTING_BODY)?;
    cx.run("always-inline")
}

/// A barrier that starts a block of its own.
struct SplitBarrier<'c> {
    barrier: Value<'c>,
    kind: BarrierKind,
    /// The only branch to that block.
    branch: Value<'c>,
    /// What the thread adds to the count.
    vote: Value<'c>,
}

impl<'c> SplitBarrier<'c> {
    fn split_before(barrier: Value<'c>) -> Self {
        let kind = kind(barrier).expect("only barriers are merged");
        let (head, tail) = (Builder::before(barrier), Builder::in_new_block(barrier.function()));
        let vote = match kind {
            BarrierKind::Plain => head.u32(0),
            _ => head.select(votes::is_counted(&head, kind, barrier), head.u32(1), head.u32(0)),
        };
        let (branch, placeholder) = (head.branch_to(&tail), tail.branch_to(&tail));
        let rest = Vec::from_iter(std::iter::successors(Some(barrier), |previous| previous.next()));
        rest.into_iter().for_each(|instruction| instruction.move_before(placeholder));
        placeholder.erase();
        Self { barrier, kind, branch, vote }
    }
}
