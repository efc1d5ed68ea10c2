//! The shuffles and barriers through which a derivative passes between threads.
//!
//! Each gets a second call. That meets the other threads' only if they all take the same path, so the build must prove it.

use std::rc::Rc;

use super::super::activity::{self, Activity, Storage};
use super::super::refusal;
use super::super::region::Region;
use super::operations::Operation;
use crate::analysis::{GpuOp, Scope, Uniformity, WarpOp};
use crate::llvm::{Builder, Value};
use crate::passes::context::PassContext;
use crate::support::error::Result;

pub struct Meetings<'a, 'c> {
    cx: &'a PassContext<'a, 'c>,
    region: &'a Region<'c>,
    /// For a warp and for a block, once they have been asked for.
    uniformities: [Option<Rc<Uniformity<'c>>>; 2],
    /// One access to shared memory that has a derivative, if there is any.
    pub shared_access: Option<Value<'c>>,
}

impl<'a, 'c> Meetings<'a, 'c> {
    pub fn new(cx: &'a PassContext<'a, 'c>, region: &'a Region<'c>) -> Self {
        Self { cx, region, uniformities: [None, None], shared_access: None }
    }

    /// The arguments of [`Operation::Shuffle`].
    pub fn shuffle(&mut self, shuffle: Value<'c>) -> Result<Vec<Value<'c>>> {
        let (uniformity, at) = (self.prove(shuffle, shuffle, Scope::Warp)?, Builder::before(shuffle));
        let name = shuffle.callee().map(Value::name).unwrap_or_default();
        let mode =
            [".idx.", ".up.", ".down.", ".bfly."].iter().position(|it| name.contains(it)).expect("it has a mode");
        let [mask, operand, clamp] = [0, 2, 3].map(|index| shuffle.operand(index));
        let is_uniform = !uniformity.differs(operand) && !uniformity.differs(clamp);
        Ok(vec![mask, at.u32(mode as u32), operand, clamp, at.boolean(is_uniform)])
    }

    /// A thread may hand a varying value to one that takes another path, and so its own result may not need the exchange.
    pub fn prove_senders(&mut self, activity: &Activity<'_, 'c>, all: &[Value<'c>]) -> Result<()> {
        let is_published = |&store: &Value<'c>| {
            let targets = store.address().map(|(_, to)| activity.targets(to));
            activity::stored(store).is_some_and(|it| activity.varies(it))
                && targets
                    .is_some_and(|to| to.is_outside || to.objects.iter().any(|it| it.0.storage == Storage::Shared))
        };
        let publishes = all.iter().any(is_published);
        for &call in all.iter().filter(|it| it.is_call()) {
            let sends =
                matches!(GpuOp::to_read(call), Some(GpuOp::Warp(_))) && call.operands().any(|it| activity.varies(it));
            if let Some(scope) = barrier_scope(call).filter(|_| publishes).or(sends.then_some(Scope::Warp)) {
                self.prove(call, call, scope)?;
            }
        }
        Ok(())
    }

    /// Each barrier among the instructions, with the operation for it and that one's arguments.
    pub fn barriers(
        &mut self,
        access: Value<'c>,
        all: &[Value<'c>],
    ) -> Result<Vec<(Value<'c>, Operation, Vec<Value<'c>>)>> {
        // The whole block clears the shadow.
        self.prove(self.region.begin, access, Scope::Block)?;
        let mut barriers = Vec::new();
        for &call in all.iter().filter(|it| it.is_call()) {
            let Some(scope) = barrier_scope(call) else { continue };
            self.prove(call, call, scope)?;
            barriers.push(match scope {
                Scope::Warp => (call, Operation::WarpBarrier, vec![call.operand(0)]),
                _ => (call, Operation::Barrier, vec![]),
            });
        }
        Ok(barriers)
    }

    /// Threads that return without another meeting take no part, and so do not count.
    fn prove(&mut self, instruction: Value<'c>, culprit: Value<'c>, scope: Scope) -> Result<Rc<Uniformity<'c>>> {
        let (kernel, flow, is_block) = (instruction.function(), &self.region.flow, scope == Scope::Block);
        let compute = || {
            let meets = |block: usize| flow.blocks[block].value.body().any(|it| it.is_call() && it.is_convergent());
            let is_dead_end = |block: usize| flow.blocks[block].value.end().is(crate::llvm::Opcode::LLVMUnreachable);
            self.cx.analyses.uniformity(kernel, scope, &flow.leads_to(|block| meets(block) && !is_dead_end(block)))
        };
        let uniformity =
            kernel.is_kernel().then(|| Rc::clone(self.uniformities[usize::from(is_block)].get_or_insert_with(compute)));
        let uniformity =
            uniformity.filter(|it| flow.block_of(instruction).is_some_and(|block| !it.is_divergent(block)));
        uniformity
            .ok_or_else(|| refusal::divergent(self.cx, self.region, culprit, if is_block { "block" } else { "warp" }))
    }
}

fn barrier_scope(call: Value) -> Option<Scope> {
    match GpuOp::to_read(call)? {
        GpuOp::Barrier { .. } => Some(Scope::Block),
        GpuOp::Warp(WarpOp::Sync) => Some(Scope::Warp),
        _ => None,
    }
}
