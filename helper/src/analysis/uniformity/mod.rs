//! Which values and branches of a kernel are uniform: the same in all threads of a warp, or of a larger [`Scope`].
//!
//! What it cannot prove uniform counts as divergent, such as the result of a call or anything read from memory that
//! other threads can write.

mod lane_bits;
mod memory;
mod strays;

use rustc_hash::FxHashMap;

use self::memory::Locals;
pub use self::memory::is_immutable;
use self::strays::Strays;
use super::SpecialRegister::{Ctaid, DynamicSharedSize, InCluster, Nctaid, Ntid, OfCluster, Tid};
use super::symbols::{HELD_ATTRIBUTE, PURE_MARKERS, is_build_constant};
use super::{BarrierKind, Flow, GpuOp, PostDominators, WarpOp};
use crate::llvm::{Opcode, Space, Value};

const WARP_SIZE: u64 = 32;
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
    /// Four warps, of which the first has a number that is a multiple of four.
    Warpgroup,
    Block,
    Cluster,
}

impl Scope {
    /// How many neighbours in a block it is, if it is a part of one.
    fn threads(self) -> Option<u64> {
        match self {
            Self::Warp | Self::WarpAlongX => Some(WARP_SIZE),
            Self::Warpgroup => Some(4 * WARP_SIZE),
            Self::Block | Self::Cluster => None,
        }
    }
}

/// Where the threads of a scope may be apart in a kernel.
pub struct Uniformity<'c> {
    divergent_blocks: Vec<bool>,
    /// The branch that has made a block divergent.
    branches: FxHashMap<usize, Value<'c>>,
    causes: Causes<'c>,
    strays: Strays<'c>,
}

/// Each divergent instruction, with the one that it has that from: an operand, a store or a branch. Those at which
/// divergence starts have none.
type Causes<'c> = FxHashMap<Value<'c>, Option<Value<'c>>>;

impl<'c> Uniformity<'c> {
    /// If the divergent branches nest too deeply for the budget, every block but the entry counts as divergent.
    pub(super) fn of(kernel: Value<'c>, flow: &Flow<'c>, joins: &PostDominators, scope: Scope) -> Self {
        let blocks = &flow.blocks;
        let mut values =
            Values { scope, shape: kernel.block_shape(), divergent: Causes::default(), locals: Locals::default() };
        let (mut branches, mut strays) = (FxHashMap::default(), Strays::in_callees(flow));
        let (mut is_divergent, mut is_done) = (vec![false; blocks.len()], vec![false; blocks.len()]);
        let (mut changed, mut passes, mut budget) = (true, 0, STEPS_PER_INSTRUCTION * flow.instructions().len());
        while std::mem::take(&mut changed) {
            passes += 1;
            for (number, block) in blocks.iter().enumerate() {
                for instruction in block.value.body() {
                    if values.is_divergent(instruction) {
                        continue;
                    }
                    // Threads leave a divergent loop in different iterations, so nothing computed in it stays uniform.
                    let is_given_up = is_divergent[number] || passes > MAX_PASSES;
                    let cause = match is_given_up {
                        true => Some(branches.get(&number).copied()),
                        false => strays.before(instruction, number).map(|_| None).or_else(|| values.cause(instruction)),
                    };
                    if let Some(cause) = cause {
                        values.divergent.insert(instruction, cause);
                        changed = true;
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
                    let divergent_blocks = (0..blocks.len()).map(|block| block != 0).collect();
                    return Self { divergent_blocks, branches, causes: values.divergent, strays };
                };
                budget = rest;
                for &arm in &arms {
                    is_divergent[arm] = true;
                    branches.entry(arm).or_insert(block.value.end());
                }
                let Some(join) = joins.join(number) else { continue };
                // A phi there diverges if the paths from this branch bring it different values.
                let is_on_path = |from: usize| from == number || arms.binary_search(&from).is_ok();
                for phi in blocks[join].value.body().take_while(|it| it.is(Opcode::LLVMPHI)) {
                    let mut incoming = phi.incoming();
                    budget = budget.saturating_sub(incoming.len());
                    incoming.retain(|&(_, from)| flow.number(from).is_some_and(is_on_path));
                    if incoming.iter().any(|&(value, _)| value != incoming[0].0) {
                        values.divergent.entry(phi).or_insert(Some(block.value.end()));
                    }
                }
            }
            changed |= strays.update(flow, &is_divergent, |mask| values.is_divergent(mask));
        }
        Self { divergent_blocks: is_divergent, branches, causes: values.divergent, strays }
    }

    /// Whether some threads of the scope may run a block while others are elsewhere.
    pub fn is_divergent(&self, block: usize) -> bool {
        self.divergent_blocks[block]
    }

    /// Whether threads of the scope that compute a value together may get different ones.
    pub fn differs(&self, value: Value<'c>) -> bool {
        self.causes.contains_key(&value)
    }

    /// The branch at which threads may part on their way to a divergent block. There is none beyond the budget.
    pub fn parting(&self, block: usize) -> Option<Value<'c>> {
        self.branches.get(&block).copied()
    }

    /// The instruction at which the divergence of this one starts, such as a load or the read of a thread's index.
    pub fn source(&self, instruction: Value<'c>) -> Value<'c> {
        // A cause was divergent before its effect, so the chain ends.
        std::iter::successors(Some(instruction), |it| *self.causes.get(it)?).last().unwrap_or(instruction)
    }

    /// For a vote or its kin in a block, an earlier one that some threads may miss, so that it can meet the wrong call.
    pub fn stray_before(&self, instruction: Value<'c>, block: usize) -> Option<Value<'c>> {
        self.strays.before(instruction, block)
    }
}

/// Whether an operand is the address of a shared variable, which holds the block's rank.
pub fn names_shared_memory(instruction: Value) -> bool {
    let constants = instruction.operands().filter(|it| it.is_constant());
    constants.flat_map(Value::globals).any(|it| it.points_into(Space::Shared))
}

struct Values<'c> {
    scope: Scope,
    /// The block's extents, where the kernel declares them.
    shape: Option<[u32; 3]>,
    divergent: Causes<'c>,
    locals: Locals<'c>,
}

impl<'c> Values<'c> {
    fn is_divergent(&self, value: Value<'c>) -> bool {
        self.divergent.contains_key(&value)
    }

    /// The entry for [`Causes`], if an instruction may give different results in threads that execute it together.
    fn cause(&self, instruction: Value<'c>) -> Option<Option<Value<'c>>> {
        if self.scope == Scope::Cluster && names_shared_memory(instruction) {
            return Some(None);
        }
        let operand = instruction.operands().find(|&operand| self.is_divergent(operand));
        match instruction.opcode() {
            Some(Opcode::LLVMCall) => self.call_diverges(instruction, operand.is_some()).then_some(operand),
            Some(Opcode::LLVMLoad) if operand.is_none() => self.cause_in_memory(instruction),
            Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg | Opcode::LLVMVAArg) => Some(None),
            // That includes a stack slot: each thread has its own, and all have it at one address.
            _ => (operand.is_some() && !self.ignores_lane(instruction)).then_some(operand),
        }
    }

    fn call_diverges(&self, call: Value<'c>, has_divergent_operand: bool) -> bool {
        let (threads, is_cluster) = (self.scope.threads(), self.scope == Scope::Cluster);
        let is_warp = threads == Some(WARP_SIZE);
        let is_single = |axis: usize| self.shape.is_some_and(|shape| shape[axis] == 1);
        let has_whole_planes = |axis: usize| {
            axis == 2 && self.shape.zip(threads).is_some_and(|([x, y, _], it)| u64::from(x * y).is_multiple_of(it))
        };
        match GpuOp::to_read(call) {
            Some(GpuOp::Read(Ctaid(_) | InCluster)) => is_cluster,
            Some(GpuOp::Read(OfCluster | Nctaid(_) | Ntid(_) | DynamicSharedSize)) => false,
            Some(GpuOp::Read(Tid(0))) => !is_single(0),
            Some(GpuOp::Read(Tid(axis))) => !(is_single(axis) || self.has_warps_along_x() || has_whole_planes(axis)),
            Some(GpuOp::Barrier { kind, .. }) => kind == BarrierKind::Plain || is_cluster,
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
            // Whichever lane a thread reads, that has the same value.
            Some(GpuOp::Warp(WarpOp::IndexedShuffle)) if self.scope == Scope::Warpgroup => {
                has_divergent_operand || call.operand(0).integer() != Some(u32::MAX.into())
            }
            Some(_) => true,
            None if call.callee().is_some_and(|callee| callee.with_name(is_build_constant)) => has_divergent_operand,
            None => {
                // LLVM's own intrinsics are arithmetic, but for those that read a counter or the stack pointer.
                let is_generic = |name: &str| name.starts_with("llvm.") && !name.starts_with("llvm.nvvm.");
                let is_arithmetic = call.callee().is_some_and(|it| {
                    it.with_name(|name| is_generic(name) || PURE_MARKERS.contains(&name))
                        || it.text(HELD_ATTRIBUTE).is_some()
                });
                !is_arithmetic || has_divergent_operand || call.arguments().is_empty()
            }
        }
    }

    /// Whether warps are compared, and each is 32 neighbours along x that start at a multiple of 32.
    fn has_warps_along_x(&self) -> bool {
        let is_declared = self.shape.is_some_and(|[x, ..]| u64::from(x).is_multiple_of(WARP_SIZE));
        self.scope == Scope::WarpAlongX || self.scope == Scope::Warp && is_declared
    }
}
