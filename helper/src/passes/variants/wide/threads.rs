//! Finds how an element-wise kernel numbers its threads, and which of them have work.

use rustc_hash::FxHashSet;
use warpsmith_abi::variant::Operation::{Add, Min};

use super::Refusal;
use crate::analysis::SpecialRegister::{self, Ctaid, LaneId, Nctaid, Ntid, Tid, WarpSize};
use crate::analysis::symbols::{DIMENSIONS_ATTRIBUTE, PANIC_MARKER};
use crate::analysis::{Assembly, Flow, GpuOp};
use crate::llvm::{Opcode, Value};
use crate::passes::audit;
use crate::passes::variants::plan::Plan;
use crate::passes::variants::ranges::{Context, Range, Ranges};

pub struct Threads<'c> {
    /// The values that are the thread's position in the grid.
    pub indices: Vec<Value<'c>>,
    /// So many threads come to the body, and the others return without doing anything.
    pub count: Range,
    /// The first block after the tests that say so.
    pub body: usize,
    /// The instructions that are left for each copy.
    pub body_size: usize,
    /// Whether it reads `tid.x` or `ctaid.x` apart, in a block of unknown size.
    pub reads_own_indices: bool,
}

const TOGETHER: Refusal = "its threads work together, or read their lane";

impl<'c> Threads<'c> {
    /// Adds the tests at the kernel's start to those that the plan has decided.
    pub fn find(flow: &Flow<'c>, ranges: &mut Ranges<'_, 'c>, plan: &mut Plan<'c>) -> Result<Self, Refusal> {
        let instructions = Vec::from_iter(flow.instructions().into_iter().map(|(instruction, _)| instruction));
        let kernel = instructions[0].function();
        instructions.iter().try_for_each(|&it| check_independence(it))?;
        let indices = Vec::from_iter(instructions.iter().copied().filter(|&it| is_position(it)));
        if indices.is_empty() || kernel.text(DIMENSIONS_ATTRIBUTE).as_deref() != Some("1") {
            return Err("it does not have a thread for each element of a one-dimensional grid");
        }
        let (count, body) = skip_tests(flow, ranges, plan, &indices).ok_or("its buffers may be too large")?;
        let live = live(flow, plan, &indices);
        // An audit build reads the lane just to test its limit.
        let is_audit = instructions.iter().any(|&it| audit::is_test(it));
        if instructions
            .iter()
            .any(|it| SpecialRegister::read_by(*it) == Some(LaneId) && (!is_audit || live.contains(it)))
        {
            return Err(TOGETHER);
        }
        let reads_parts = |it: &Value| matches!(SpecialRegister::read_by(*it), Some(Tid(0) | Ctaid(0)));
        let reads_own_indices = kernel.block_shape().is_none() && live.iter().any(reads_parts);
        let is_work =
            |it: &&Value<'c>| !ranges.is_uniform(**it) && !it.is(Opcode::LLVMGetElementPtr) && !it.is(Opcode::LLVMPHI);
        Ok(Self { body_size: live.iter().filter(is_work).count(), indices, count, body, reads_own_indices })
    }
}

fn is_remark(instruction: Value) -> bool {
    audit::is_remark(instruction)
        || instruction.callee().is_some_and(|it| it.with_name(|name| name.starts_with("llvm.lifetime")))
}

pub fn is_panic(instruction: Value) -> bool {
    instruction.callee().is_some_and(|callee| callee.with_name(|name| name == PANIC_MARKER))
}

/// Whether it is `memcpy`, `memmove` or `memset`, and not volatile.
pub fn is_copy(call: Value) -> bool {
    call.callee().is_some_and(|it| it.with_name(|name| name.starts_with("llvm.mem")))
        && call.operand(3).integer() == Some(0)
}

fn check_independence(instruction: Value) -> Result<(), Refusal> {
    if instruction.address().is_some() && !instruction.is_plain_access() || instruction.is(Opcode::LLVMFence) {
        return Err("it uses atomics or shared memory");
    }
    if !instruction.is_call() || is_remark(instruction) || is_panic(instruction) || is_copy(instruction) {
        return Ok(());
    }
    let is_arithmetic = match (GpuOp::of(instruction), Assembly::of(instruction)) {
        (Some(GpuOp::Read(Tid(_) | Ntid(_) | Ctaid(_) | Nctaid(_) | LaneId | WarpSize)), _) => return Ok(()),
        (Some(_), _) => return Err(TOGETHER),
        (None, Some(assembly)) => {
            instruction.is_pure_call() && assembly.instructions().is_some_and(|it| it.iter().all(is_lone))
        }
        (None, None) => instruction.callee().is_some_and(Value::is_intrinsic) && instruction.is_pure_call(),
    };
    if is_arithmetic { Ok(()) } else { Err("it calls a function that was not inlined, or has assembly with effects") }
}

/// Whether an instruction of pure assembly gives the same in any thread that has the same operands.
fn is_lone(instruction: &warpsmith_ptx::syntax::Instruction) -> bool {
    let mut names_register = false;
    instruction.operands.iter().for_each(|it| it.for_each_name(&mut |name| names_register |= name.starts_with('%')));
    !names_register && !instruction.has("sync") && !matches!(instruction.mnemonic, "activemask" | "vote" | "shfl")
}

/// Whether a value is `ctaid.x * ntid.x + tid.x`.
fn is_position(value: Value) -> bool {
    fn plain(value: Value) -> Value {
        if value.is_instruction() && value.is(Opcode::LLVMZExt) { value.operand(0) } else { value }
    }
    let reads = |value: Value, register| SpecialRegister::read_by(plain(value)) == Some(register);
    let block = value.function().block_shape().map(|shape| u64::from(shape[0]));
    let is_first = |product: Value| match product.opcode().filter(|_| product.is_instruction()) {
        Some(Opcode::LLVMMul) => [(0, 1), (1, 0)].into_iter().any(|(a, b)| {
            let (index, size) = (product.operand(a), product.operand(b));
            reads(index, Ctaid(0)) && (reads(size, Ntid(0)) || block.is_some() && size.integer() == block)
        }),
        Some(Opcode::LLVMShl) => {
            let size = product.operand(1).integer().and_then(|shift| 1_u64.checked_shl(shift as u32));
            reads(product.operand(0), Ctaid(0)) && block.is_some() && size == block
        }
        _ => false,
    };
    let is_sum = matches!(value.bits(), Some(32 | 64)) && (value.is(Opcode::LLVMAdd) || value.is_disjoint_or());
    is_sum
        && [(0, 1), (1, 0)]
            .into_iter()
            .any(|(a, b)| reads(value.operand(a), Tid(0)) && is_first(plain(value.operand(b))))
}

/// Follows the tests, such as `i < out.len()`, that the first threads pass and that send the others to the end.
fn skip_tests<'c>(
    flow: &Flow<'c>,
    ranges: &mut Ranges<'_, 'c>,
    plan: &mut Plan<'c>,
    indices: &[Value<'c>],
) -> Option<(Range, usize)> {
    let count_in = |ranges: &mut Ranges<'_, 'c>, block: usize| {
        let all =
            indices.iter().map(|&index| ranges.bounded(index, ranges.context(block))).collect::<Option<Vec<_>>>()?;
        let last = all[1..].iter().try_fold(all[0], |least, &it| ranges.intervals.apply(Min, least, it))?;
        let last = ranges.intervals.end(last, last.high);
        ranges.intervals.apply_constant(Add, last, 1)
    };
    let is_idle = |block: usize| flow.blocks[block].value.body().all(|it| !it.is(Opcode::LLVMStore) && !is_copy(it));
    let only_returns = |block: usize| flow.blocks[block].value.body().all(|it| it.is(Opcode::LLVMRet) || is_remark(it));
    let (mut block, mut tests) = (0, Vec::new());
    let mut best = (count_in(ranges, 0)?, 0, Vec::new(), Vec::new());
    while is_idle(block) {
        let next = match (&flow.blocks[block].successors[..], plan.decided.get(&block)) {
            (&[next], _) => next,
            (&[yes, no], Some(&outcome)) => {
                if outcome {
                    yes
                } else {
                    no
                }
            }
            (&[yes, no], None) if only_returns(yes) != only_returns(no) => {
                tests.push((block, flow.blocks[block].value.condition()?, only_returns(no)));
                if only_returns(no) { yes } else { no }
            }
            _ => break,
        };
        if flow.blocks[next].predecessors.len() > 1 {
            break;
        }
        block = next;
        let count = count_in(ranges, block)?;
        let working = ranges.intervals.up_to(count, 1)?;
        let context =
            indices.iter().try_fold(Context::START, |context, &index| ranges.confine(index, working, context))?;
        let demands = tests.iter().map(|&(_, condition, outcome)| ranges.demand(condition, outcome, context));
        let Some(demands) = demands.collect::<Option<Vec<_>>>() else { break };
        best = (count, block, tests.clone(), demands.concat());
    }
    let (count, body, tests, demands) = best;
    plan.decided.extend(tests.into_iter().map(|(block, _, outcome)| (block, outcome)));
    plan.ranges.extend(demands);
    Some((count, body))
}

/// The instructions that the body's effects and branches need, other than for the thread's position.
fn live<'c>(flow: &Flow<'c>, plan: &Plan<'c>, indices: &[Value<'c>]) -> FxHashSet<Value<'c>> {
    let is_root = |&(it, block): &(Value<'c>, usize)| {
        let forks = flow.blocks[block].successors.len() > 1 && !plan.decided.contains_key(&block);
        it.is(Opcode::LLVMStore) || is_copy(it) || forks && it == flow.blocks[block].value.end()
    };
    let mut pending = Vec::from_iter(flow.instructions().into_iter().filter(is_root).map(|(it, _)| it));
    let mut live = FxHashSet::from_iter(pending.iter().copied());
    while let Some(instruction) = pending.pop() {
        pending.extend(
            instruction.operands().filter(|it| it.is_instruction() && !indices.contains(it) && live.insert(*it)),
        );
    }
    live
}
