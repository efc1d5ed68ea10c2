//! Which values and branches of a kernel are uniform: the same in all threads of a warp, or of a block.
//!
//! What it cannot prove uniform counts as divergent, such as the result of a call or anything read from memory that
//! threads can write.

use rustc_hash::FxHashSet;

use super::SpecialRegister::{self, Ctaid, DynamicSharedSize, Nctaid, Ntid, Tid};
use super::{BarrierKind, Flow, GpuOp, PostDominators, WarpOp};
use crate::llvm::{Opcode, Predicate, Space, Value};

const WARP_SIZE: u64 = 32;
/// How far an index is followed back to `threadIdx.x`.
const MAX_DEPTH: usize = 6;
/// Each pass over the kernel carries divergence once around its loops. After this many, every instruction counts as
/// divergent.
const MAX_PASSES: usize = 12;
/// The blocks and phi entries that may be visited behind divergent branches, for each of the kernel's instructions.
const STEPS_PER_INSTRUCTION: usize = 32;

/// The threads that are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Warp,
    /// A warp, in the launches whose blocks have a multiple of 32 threads along x.
    WarpAlongX,
    Block,
}

/// Where the threads of a scope may be apart in a kernel.
pub struct Uniformity {
    divergent_blocks: Vec<bool>,
}

impl Uniformity {
    /// If the divergent branches nest too deeply for the budget, every block but the entry counts as divergent.
    pub(super) fn of<'c>(kernel: Value<'c>, flow: &Flow<'c>, joins: &PostDominators, scope: Scope) -> Self {
        let blocks = &flow.blocks;
        let mut values = Values { scope, shape: kernel.block_shape(), divergent: FxHashSet::default() };
        let (mut is_divergent, mut is_done) = (vec![false; blocks.len()], vec![false; blocks.len()]);
        let (mut changed, mut passes, mut budget) = (true, 0, STEPS_PER_INSTRUCTION * flow.instructions().len());
        while std::mem::take(&mut changed) {
            passes += 1;
            for (number, block) in blocks.iter().enumerate() {
                for instruction in block.value.body() {
                    // Threads leave a divergent loop in different iterations, so nothing computed in it stays uniform.
                    let is_given_up = is_divergent[number] || passes > MAX_PASSES;
                    if !values.is_divergent(instruction) && (is_given_up || values.diverges(instruction)) {
                        changed |= values.divergent.insert(instruction);
                    }
                }
                // The arms of a branch inside divergent arms are among those already.
                let is_new = joins.forks(number) && !is_divergent[number] && !is_done[number];
                if !is_new || !values.is_divergent(block.value.end()) {
                    continue;
                }
                (is_done[number], changed) = (true, true);
                let arms = joins.arms(number);
                let Some(rest) = budget.checked_sub(arms.len()) else {
                    return Self { divergent_blocks: (0..blocks.len()).map(|block| block != 0).collect() };
                };
                budget = rest;
                arms.iter().for_each(|&arm| is_divergent[arm] = true);
                let Some(join) = joins.join(number) else { continue };
                // A phi there diverges if the paths from this branch bring it different values.
                let is_on_path = |from: usize| from == number || arms.binary_search(&from).is_ok();
                for phi in blocks[join].value.body().take_while(|it| it.is(Opcode::LLVMPHI)) {
                    let mut incoming = phi.incoming();
                    budget = budget.saturating_sub(incoming.len());
                    incoming.retain(|&(_, from)| flow.number(from).is_some_and(is_on_path));
                    if incoming.iter().any(|&(value, _)| value != incoming[0].0) {
                        values.divergent.insert(phi);
                    }
                }
            }
        }
        Self { divergent_blocks: is_divergent }
    }

    /// Whether some threads of the scope may run a block while others are elsewhere.
    pub fn is_divergent(&self, block: usize) -> bool {
        self.divergent_blocks[block]
    }
}

struct Values<'c> {
    scope: Scope,
    /// The block's extents, where the kernel declares them.
    shape: Option<[u32; 3]>,
    divergent: FxHashSet<Value<'c>>,
}

/// Whether nothing writes there during a launch.
pub fn is_immutable(pointer: Value) -> bool {
    let base = pointer.base();
    base.is_read_only() || base.points_into(Space::Constant) || base.param_has("readonly") && base.param_has("noalias")
}

impl<'c> Values<'c> {
    fn is_divergent(&self, value: Value<'c>) -> bool {
        self.divergent.contains(&value)
    }

    /// Whether an instruction may give different results in threads that execute it together.
    fn diverges(&self, instruction: Value<'c>) -> bool {
        let has_divergent_operand = instruction.operands().any(|operand| self.is_divergent(operand));
        match instruction.opcode() {
            Some(Opcode::LLVMCall) => self.call_diverges(instruction, has_divergent_operand),
            Some(Opcode::LLVMLoad) => has_divergent_operand || !is_immutable(instruction.operand(0)),
            Some(Opcode::LLVMAlloca | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg | Opcode::LLVMVAArg) => true,
            _ => has_divergent_operand && !self.ignores_lane(instruction),
        }
    }

    fn call_diverges(&self, call: Value<'c>, has_divergent_operand: bool) -> bool {
        let is_warp = self.scope != Scope::Block;
        let is_single = |axis: usize| self.shape.is_some_and(|shape| shape[axis] == 1);
        match GpuOp::of(call) {
            Some(GpuOp::Read(Ctaid(_) | Nctaid(_) | Ntid(_) | DynamicSharedSize)) => false,
            Some(GpuOp::Read(Tid(0))) => !is_single(0),
            Some(GpuOp::Read(Tid(axis))) => !is_single(axis) && !self.has_warps_along_x(),
            Some(GpuOp::Barrier { kind, .. }) => kind == BarrierKind::Plain,
            // The call will become a constant.
            Some(GpuOp::IsWhole(_)) => false,
            // Lanes that pass the same mask get the same answer.
            Some(GpuOp::Warp(WarpOp::Vote)) if is_warp => self.is_divergent(call.operand(0)),
            Some(GpuOp::Warp(WarpOp::Reduce)) if is_warp => self.is_divergent(call.operand(1)),
            // All lanes read the same lane of the whole warp.
            Some(GpuOp::Warp(WarpOp::IndexedShuffle))
                if is_warp && call.operand(3).integer() == Some(WARP_SIZE - 1) =>
            {
                self.is_divergent(call.operand(0)) || self.is_divergent(call.operand(2))
            }
            Some(_) => true,
            None => {
                // LLVM's own intrinsics are arithmetic, but for those that read a counter or the stack pointer.
                let is_generic = |name: &str| name.starts_with("llvm.") && !name.starts_with("llvm.nvvm.");
                let is_arithmetic = call.callee().is_some_and(|it| it.with_name(is_generic));
                !is_arithmetic || has_divergent_operand || call.arguments().is_empty()
            }
        }
    }

    /// Whether warps are compared, and each is 32 neighbours along x that start at a multiple of 32.
    fn has_warps_along_x(&self) -> bool {
        let is_declared = self.shape.is_some_and(|[x, ..]| u64::from(x).is_multiple_of(WARP_SIZE));
        self.scope == Scope::WarpAlongX || self.scope == Scope::Warp && is_declared
    }

    /// Whether it uses of a thread's index only the bits above the lane's, as `index / 32` and `index < 64` do.
    fn ignores_lane(&self, instruction: Value<'c>) -> bool {
        use Predicate::*;
        if !self.has_warps_along_x() || instruction.operand_count() != 2 {
            return false;
        }
        let (index, other) = (instruction.operand(0), instruction.operand(1));
        let ignores_low_bits = match (instruction.opcode(), instruction.predicate()) {
            (Some(Opcode::LLVMLShr), _) => other.integer().is_some_and(|shift| shift >= WARP_SIZE.ilog2().into()),
            (Some(Opcode::LLVMUDiv | Opcode::LLVMAnd), _) | (_, Some(LLVMIntULT | LLVMIntUGE)) => {
                self.is_multiple_of_32(other, MAX_DEPTH)
            }
            (_, Some(LLVMIntUGT | LLVMIntULE)) => other.integer().is_some_and(|it| it % WARP_SIZE == WARP_SIZE - 1),
            _ => false,
        };
        ignores_low_bits && !self.is_divergent(other) && self.differs_only_by_lane(index, MAX_DEPTH)
    }

    /// Whether the lanes of a warp agree in all bits but the lowest five.
    fn differs_only_by_lane(&self, value: Value<'c>, depth: usize) -> bool {
        if !self.is_divergent(value) || SpecialRegister::read_by(value) == Some(Tid(0)) {
            return true;
        }
        let Some(depth) = depth.checked_sub(1) else { return false };
        match value.opcode() {
            Some(Opcode::LLVMZExt | Opcode::LLVMTrunc) => self.differs_only_by_lane(value.operand(0), depth),
            Some(Opcode::LLVMAdd | Opcode::LLVMOr) => [(0, 1), (1, 0)].into_iter().any(|(index, offset)| {
                let (index, offset) = (value.operand(index), value.operand(offset));
                !self.is_divergent(offset)
                    && self.is_multiple_of_32(offset, depth)
                    && self.differs_only_by_lane(index, depth)
            }),
            _ => false,
        }
    }

    fn is_multiple_of_32(&self, value: Value<'c>, depth: usize) -> bool {
        if let Some(number) = value.integer() {
            return number.is_multiple_of(WARP_SIZE);
        }
        let Some(depth) = depth.checked_sub(1) else { return false };
        let is_multiple = |operand: Value<'c>| self.is_multiple_of_32(operand, depth);
        match value.opcode() {
            Some(Opcode::LLVMCall) => SpecialRegister::read_by(value) == Some(Ntid(0)),
            Some(Opcode::LLVMShl) => value.operand(1).integer().is_some_and(|shift| shift >= WARP_SIZE.ilog2().into()),
            Some(Opcode::LLVMMul | Opcode::LLVMZExt | Opcode::LLVMTrunc) => value.operands().any(is_multiple),
            Some(Opcode::LLVMAdd | Opcode::LLVMOr) => value.operands().all(is_multiple),
            _ => false,
        }
    }
}
