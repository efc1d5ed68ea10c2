//! Works out how large a function becomes if some of its loops are unrolled, by running their counters.
//!
//! LLVM's C API does not give a loop's trip count, and LLVM obeys a request to unroll whatever that costs.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::analysis::{Flow, Loop};
use crate::llvm::{Ir, Opcode, Predicate, Value};

/// A longer chain of arithmetic is unlikely to be a counter, and is not followed.
const MAX_DEPTH: usize = 24;
/// Stands for the address of any array. A loop over one compares only addresses within it.
const ADDRESS: u64 = 1 << 30;

/// A function's loops, as a tree.
pub struct Nest<'a, 'c> {
    ir: &'a Ir<'c>,
    flow: &'a Flow<'c>,
    loops: &'a [Loop],
    /// For each loop, and last for the function: the instructions that are in no inner loop, and those loops.
    parts: Vec<(usize, Vec<usize>)>,
}

/// The values in one iteration, or `None` for those that are not constants.
type Values<'c> = FxHashMap<Value<'c>, Option<u64>>;

/// The test that ends a loop, at its latch or else at its header, and the outcome with which the loop goes on.
pub fn exit_test<'c>(flow: &Flow<'c>, which: &Loop) -> Option<(Value<'c>, bool)> {
    [which.latches[0], which.header].into_iter().find_map(|block| {
        let stays = |index: usize| which.blocks.contains(&flow.blocks[block].successors[index]);
        flow.blocks[block].value.condition().filter(|_| stays(0) != stays(1)).map(|test| (test, stays(0)))
    })
}

impl<'a, 'c> Nest<'a, 'c> {
    pub fn new(ir: &'a Ir<'c>, flow: &'a Flow<'c>, loops: &'a [Loop]) -> Self {
        let mut parts = vec![(0, Vec::new()); loops.len() + 1];
        let mut innermost = vec![loops.len(); flow.blocks.len()];
        for (index, which) in loops.iter().enumerate() {
            parts[innermost[which.header]].1.push(index);
            which.blocks.iter().for_each(|&block| innermost[block] = index);
        }
        flow.blocks.iter().zip(innermost).for_each(|(block, owner)| parts[owner].0 += block.value.body().count());
        Self { ir, flow, loops, parts }
    }

    /// Whether each of these loops has a constant trip count, and the function then has at most `limit` instructions.
    pub fn fits(&self, unrolled: &BTreeSet<usize>, mut limit: usize) -> bool {
        self.spend_on_body(self.loops.len(), unrolled, &Values::default(), &mut limit).is_some()
    }

    /// Takes one iteration's instructions from `left`. Since each takes some, `left` also limits the time spent here.
    fn spend_on_body(
        &self,
        part: usize,
        unrolled: &BTreeSet<usize>,
        phis: &Values<'c>,
        left: &mut usize,
    ) -> Option<()> {
        let (own, inner) = &self.parts[part];
        *left = left.checked_sub(*own)?;
        inner.iter().try_for_each(|&index| match unrolled.contains(&index) {
            true => self.spend_on_loop(index, unrolled, phis.clone(), left),
            false => self.spend_on_body(index, unrolled, phis, left),
        })
    }

    fn spend_on_loop(
        &self,
        index: usize,
        unrolled: &BTreeSet<usize>,
        mut phis: Values<'c>,
        left: &mut usize,
    ) -> Option<()> {
        let which = &self.loops[index];
        let (test, goes_on) = exit_test(self.flow, which)?;
        let header = &self.flow.blocks[which.header];
        let mut from = *header.predecessors.iter().find(|from| !which.blocks.contains(from))?;
        let mut values = phis.clone();
        loop {
            for phi in header.value.body().take_while(|it| it.is(Opcode::LLVMPHI)) {
                let (value, _) = phi.incoming().into_iter().find(|it| it.1 == self.flow.blocks[from].value)?;
                phis.insert(phi, self.evaluate(value, &mut values, 0));
            }
            values = phis.clone();
            self.spend_on_body(index, unrolled, &phis, left)?;
            if self.evaluate(test, &mut values, 0)? != u64::from(goes_on) {
                return Some(());
            }
            from = which.latches[0];
        }
    }

    fn evaluate(&self, value: Value<'c>, values: &mut Values<'c>, depth: usize) -> Option<u64> {
        if let Some(known) = value.integer().map(Some).or_else(|| values.get(&value).copied()) {
            return known;
        }
        let bits = width(value).filter(|_| depth < MAX_DEPTH);
        let result = bits.and_then(|bits| Some(self.compute(value, values, depth + 1)? & u64::MAX >> (64 - bits)));
        values.insert(value, result);
        result
    }

    fn compute(&self, value: Value<'c>, values: &mut Values<'c>, depth: usize) -> Option<u64> {
        use Opcode::*;
        if value.is_variable() || value.is(LLVMAlloca) {
            return Some(ADDRESS);
        }
        let opcode = value.opcode().filter(|&opcode| opcode != LLVMLoad && value.operands().next().is_some())?;
        let mut operand = |index| self.evaluate(value.operand(index), values, depth);
        let signed = |index: usize, number: u64| {
            let unused = 64 - width(value.operand(index)).unwrap_or(64);
            (number << unused).cast_signed() >> unused
        };
        let a = operand(0)?;
        let b = match opcode {
            LLVMZExt | LLVMTrunc | LLVMFreeze | LLVMPtrToInt | LLVMAddrSpaceCast => return Some(a),
            LLVMSExt => return Some(signed(0, a).cast_unsigned()),
            LLVMSelect => return operand(if a == 0 { 2 } else { 1 }),
            LLVMPHI => return (value.operand_count() == 1).then_some(a),
            _ => value.operands().nth(1).and_then(|_| operand(1))?,
        };
        let [signed_a, signed_b] = [signed(0, a), signed(1, b)];
        Some(match opcode {
            LLVMAdd => a.wrapping_add(b),
            LLVMSub => a.wrapping_sub(b),
            LLVMMul => a.wrapping_mul(b),
            LLVMUDiv => a.checked_div(b)?,
            LLVMURem => a.checked_rem(b)?,
            LLVMSDiv => signed_a.checked_div(signed_b)?.cast_unsigned(),
            LLVMSRem => signed_a.checked_rem(signed_b)?.cast_unsigned(),
            LLVMShl => a.checked_shl(b.try_into().ok()?)?,
            LLVMLShr => a.checked_shr(b.try_into().ok()?)?,
            LLVMAShr => signed_a.checked_shr(b.try_into().ok()?)?.cast_unsigned(),
            LLVMAnd => a & b,
            LLVMOr => a | b,
            LLVMXor => a ^ b,
            LLVMGetElementPtr if value.operand_count() == 2 => a.wrapping_add(
                self.ir.size_and_alignment(value.element_type()?).0.wrapping_mul(signed_b.cast_unsigned()),
            ),
            LLVMICmp => u64::from(match value.predicate()? {
                Predicate::LLVMIntEQ => a == b,
                Predicate::LLVMIntNE => a != b,
                Predicate::LLVMIntULT => a < b,
                Predicate::LLVMIntULE => a <= b,
                Predicate::LLVMIntUGT => a > b,
                Predicate::LLVMIntUGE => a >= b,
                Predicate::LLVMIntSLT => signed_a < signed_b,
                Predicate::LLVMIntSLE => signed_a <= signed_b,
                Predicate::LLVMIntSGT => signed_a > signed_b,
                Predicate::LLVMIntSGE => signed_a >= signed_b,
            }),
            LLVMCall => match &*value.intrinsic()? {
                "umin" => a.min(b),
                "umax" => a.max(b),
                "smin" => signed_a.min(signed_b).cast_unsigned(),
                "smax" => signed_a.max(signed_b).cast_unsigned(),
                "usub.sat" => a.saturating_sub(b),
                "uadd.sat" => a.saturating_add(b).min(u64::MAX >> (64 - width(value)?)),
                _ => return None,
            },
            _ => return None,
        })
    }
}

/// The bits of a pointer, or of an integer of up to 64.
fn width(value: Value) -> Option<u32> {
    match value.bits() {
        Some(bits) => (bits <= 64).then_some(bits),
        None => value.ty().is_pointer_type().then_some(64),
    }
}
