//! Unrolls the loops of loads that LLVM does not: those with a check, a stride, or an inclusive end.
//!
//! A new loop does groups of iterations, each with its loads in flight together and one branch for each
//! [level](super::schedule) of checks. The old loop stays behind it for the iterations that are left over. A group that fails a
//! check has had no effect yet, and is left to the old loop too. So a thread panics where it always did.

use super::each_innermost;
use super::schedule::{Check, Schedule};
use super::shape::{Counter, Shape};
use crate::analysis::holding;
use crate::llvm::Opcode::*;
use crate::llvm::{Builder, Copies, Ir, Predicate, Value};
use crate::passes::audit::{self, Audit};
use crate::passes::context::PassContext;
use crate::passes::prover::{ProgramPoint, Prover};
use crate::support::error::Result;

/// The iterations of a group, each with the most instructions that the body may then have.
const FACTORS: [(u64, usize); 2] = [(4, 40), (2, 80)];
/// The registers that a group's loads may fill. With more, a kernel is likely to lose occupancy.
const MAX_WORDS: u64 = 12;
/// A block's stride is below this. With the whole grid's, most loops have one iteration.
const MAX_STEP: i64 = 1 << 16;
/// With a counter below this, those of a whole group fit in 32 bits.
const SMALL: u64 = (1 << 32) - (1 << 20);
const TIDY: &std::ffi::CStr = c"simplifycfg,instcombine<no-verify-fixpoint>,early-cse,adce";

pub fn unroll_loads(cx: &PassContext) -> Result<()> {
    for function in cx.ir.defined_functions() {
        let mut plans = Vec::new();
        each_innermost(cx, function, |flow, which| {
            plans.push((which.header, Plan::new(cx.ir, Shape::of(flow, which)?)?));
            Some(())
        });
        if !plans.is_empty() {
            let flow = cx.analyses.flow(function);
            let loops =
                flow.loops().iter().filter_map(|it| Some((it, &plans.iter().find(|plan| plan.0 == it.header)?.1)));
            let shapes = Vec::from_iter(loops.filter_map(|(which, plan)| Some((Shape::of(&flow, which)?, plan))));
            shapes.into_iter().for_each(|(shape, plan)| plan.apply(cx.ir, shape));
            cx.run_on(function, TIDY);
        }
    }
    Ok(())
}

struct Plan<'c> {
    schedule: Schedule<'c>,
    factor: u64,
    counter: Counter<'c>,
    /// The loop goes on while the counter's next value is so related to the limit.
    predicate: Predicate,
    limit: Value<'c>,
    /// Whether it tests the present value instead, as for `a..=b`.
    is_inclusive: bool,
    /// The counter's step, in bytes for a pointer.
    step: Value<'c>,
    /// Whether the counter has 64 bits, and stays below [`SMALL`]. The prover could not tell that from the new loops.
    is_small: bool,
}

impl<'c> Plan<'c> {
    fn new(ir: &Ir<'c>, shape: Shape<'_, 'c>) -> Option<Self> {
        use Predicate::*;
        let Shape { flow, latch, header, .. } = shape;
        let is_work =
            |it: &Value| !it.is(LLVMPHI) && !it.is(LLVMGetElementPtr) && !it.is_assumption() && !it.is(LLVMZExt);
        let body = Vec::from_iter(shape.blocks().into_iter().flat_map(Value::body).filter(is_work));
        // An audit build is to test the same changes as any other.
        let size = if body.iter().any(|&it| audit::is_test(it)) { body.len() / 4 } else { body.len() };
        (size <= FACTORS[1].1 && !latch.has_loop_request()).then_some(())?;
        let goes_on = flow.leads_to(|block| flow.blocks[block].value.end().is(LLVMRet));
        let schedule = Schedule::of(shape, &goes_on)?;
        let loads = schedule.early.iter().filter(|(it, _)| it.is(LLVMLoad));
        let words = loads.map(|(load, _)| ir.stored_size(load.ty()).div_ceil(4)).sum::<u64>();
        let (factor, _) = FACTORS.into_iter().find(|&(factor, most)| size <= most && factor * words <= MAX_WORDS)?;

        let test = latch.condition().filter(|_| latch.successors().iter().any(|&to| !shape.contains(to)))?;
        let predicate = holding(test, latch.successors()[0] == header)?;
        let side = test.operands().position(|it| shape.is_invariant(it))?;
        let (tested, limit) = (test.operand(1 - side), test.operand(side));
        let mut counters = shape.phis().into_iter().filter_map(|phi| shape.counter(phi));
        let counter = counters.find(|it| it.next == tested || it.phi == tested && predicate != LLVMIntNE)?;
        let (next, is_inclusive) = (counter.next, counter.phi == tested);
        let predicate = match (predicate, side) {
            (LLVMIntULT, 1) | (LLVMIntUGT, 0) => LLVMIntULT,
            (LLVMIntSLT, 1) | (LLVMIntSGT, 0) => LLVMIntSLT,
            (LLVMIntNE, _) => LLVMIntNE,
            _ => return None,
        };
        let (mut prover, inside) = (Prover::new(flow), ProgramPoint::block(shape.which.header));
        let unit = next.element_type().map_or(1, |ty| ir.size_and_alignment(ty).0);
        (matches!(counter.step.bits(), Some(32 | 64)) && (predicate == LLVMIntNE || !next.is_pointer()))
            .then_some(())?;
        let step = match counter.step.signed_integer() {
            Some(step @ 1..=MAX_STEP) if (1..0x1000).contains(&unit) => {
                counter.step.constant(step.cast_unsigned() * unit)
            }
            None if predicate == LLVMIntULT && prover.is_at_most(&[counter.step], MAX_STEP as u64, inside) => {
                counter.step
            }
            _ => return None,
        };
        let is_strided = step.integer().is_none_or(|step| step > 1 && predicate != LLVMIntNE && !limit.is_constant());
        (!schedule.checks.is_empty() || schedule.has_more_checks || is_strided || is_inclusive).then_some(())?;
        let is_small = counter.phi.bits() == Some(64) && prover.is_at_most(&[counter.phi], SMALL - 1, inside);
        Some(Self { schedule, factor, counter, predicate, limit, is_inclusive, step, is_small })
    }

    fn apply(&self, ir: &Ir<'c>, shape: Shape<'_, 'c>) {
        let (function, phis, audit) = (shape.header.end().function(), shape.phis(), Audit::of(ir, "unroll-loads"));
        let outcome = shape.latch.successors()[0] == shape.header;
        let exit = shape.latch.successors()[usize::from(outcome)];
        let entry = shape.preheader.end();
        let before = Builder::before(entry);
        let (end, folded) = self.end(ir, shape, &before);
        let has_group = |at: &Builder<'c>, counter| at.compare(self.predicate, counter, end);
        let (old, mut at) = (Builder::before(phis[0]), Builder::in_new_block(function));
        let state = Vec::from_iter(phis.iter().map(|&phi| at.empty_phi_like(phi)));
        let top = Builder::in_block(state[0].block());
        before.branch(has_group(&before, self.counter.start), &top, &old);
        entry.erase();
        let enter = |targets: &[Value<'c>], values: &[Value<'c>], from| {
            targets.iter().zip(values).for_each(|(phi, &it)| phi.add_incoming(it, from))
        };
        let incoming = |from| Vec::from_iter(phis.iter().filter_map(|phi| phi.incoming_from(from)));
        enter(&state, &incoming(shape.preheader), shape.preheader);

        let copies = Vec::from_iter((0..self.factor).map(|_| copy_body(shape, function, &self.schedule.checks)));
        let after = |copy: &Copies<'c>| Vec::from_iter(incoming(shape.latch).into_iter().map(|it| copy.of(it)));
        let levels = self.schedule.early.iter().map(|it| it.1).max().unwrap_or(0);
        for level in 0..=levels {
            let place = at.unreachable();
            for copy in &copies {
                self.schedule.early.iter().filter(|it| it.1 == level).for_each(|it| copy.of(it.0).move_before(place));
            }
            let checks = self.schedule.checks.iter().filter(|it| it.level == level && !folded.contains(&it.block));
            let (here, next) = (Builder::before(place), Builder::in_new_block(function));
            match checks
                .map(|&check| all_pass(ir, &here, shape, check, &copies))
                .reduce(|a, b| here.binary(LLVMAnd, a, b))
            {
                Some(passes) => {
                    here.branch(passes, &next, &old);
                    enter(&phis, &state, place.block());
                }
                None => _ = here.branch_to(&next),
            }
            place.erase();
            at = next;
        }

        let mut latch_test = None;
        for copy in &copies {
            if let Some(test) = latch_test {
                audit.test(&at, "a loop has the iterations of a whole group left", || {
                    at.equal(test, at.boolean(outcome))
                });
            }
            at.branch_to(&Builder::in_block(copy.of(shape.header)));
            for check in &self.schedule.checks {
                let (branch, condition) = (copy.of(check.block).end(), copy.of(check.condition));
                let (here, next) = (Builder::before(branch), branch.block().successors()[usize::from(!check.outcome)]);
                audit.test(&here, "a group's checks are those of its iterations", || {
                    here.equal(condition, here.boolean(check.outcome))
                });
                here.branch_to(&Builder::in_block(next));
                branch.erase();
            }
            let latch = copy.of(shape.latch);
            latch_test = latch.condition();
            latch.end().erase();
            at = Builder::in_block(latch);
        }
        let (last, rest) = (copies.last().expect("a group has iterations"), Builder::in_new_block(function));
        let (test, out) = (latch_test.expect("the latch has a test"), Builder::in_block(exit));
        let mut repeats = has_group(&at, last.of(self.counter.next));
        if self.is_inclusive {
            // After the last iteration the counter may wrap.
            repeats = at.select(at.equal(test, at.boolean(outcome)), repeats, at.boolean(false));
        }
        at.branch(repeats, &top, &rest);
        enter(&state, &after(last), last.of(shape.latch));
        let rest = if outcome { rest.branch(test, &old, &out) } else { rest.branch(test, &out, &old) }.block();
        enter(&phis, &after(last), rest);
        for phi in exit.phis() {
            phi.incoming_from(shape.latch).into_iter().for_each(|value| phi.add_incoming(last.of(value), rest));
        }

        // A copy's phi may stand for one of the copy before it, so the later ones go first.
        for (index, copy) in copies.iter().enumerate().rev() {
            let values = index.checked_sub(1).map_or_else(|| state.clone(), |earlier| after(&copies[earlier]));
            phis.iter().zip(values).for_each(|(&phi, value)| copy.of(phi).replace_uses(value));
        }
        copies.iter().for_each(|copy| phis.iter().for_each(|&phi| copy.of(phi).erase()));
        for (_, &counter) in phis
            .iter()
            .zip(&state)
            .chain(phis.iter().zip(&phis))
            .filter(|it| self.is_small && *it.0 == self.counter.phi)
        {
            let at = Builder::after(counter);
            audit.assume(&at, at.below(counter, at.u64(SMALL)), "a counter fits in 32 bits");
        }
        // `ptxas` would unroll the group again, for twice the registers.
        Value::request_of_loop(&[last.of(shape.latch)], "llvm.loop.unroll.disable", None);
        shape.flow.unroll(shape.which, Some(1));
    }

    /// The limit of the counter at the start of a group, and the blocks of the checks that this settles.
    fn end(&self, ir: &Ir<'c>, shape: Shape<'_, 'c>, at: &Builder<'c>) -> (Value<'c>, Vec<Value<'c>>) {
        let times = |number: u64| at.binary(LLVMMul, self.step, self.step.constant(number));
        let Counter { phi, start, .. } = self.counter;
        if self.predicate == Predicate::LLVMIntNE {
            let [from, to] = [start, at.freeze(self.limit)]
                .map(|it| if it.is_pointer() { at.resize(LLVMPtrToInt, it, 64) } else { it });
            let distance = at.binary(LLVMSub, to, from);
            let group = at.resize(LLVMZExt, times(self.factor), distance.bits().expect("it is an integer"));
            let whole = at.binary(LLVMSub, distance, at.binary(LLVMURem, distance, group));
            return (
                if start.is_pointer() { at.offset(start, whole) } else { at.binary(LLVMAdd, start, whole) },
                Vec::new(),
            );
        }
        let is_signed = self.predicate == Predicate::LLVMIntSLT;
        let (mut limit, mut folded) = (at.freeze(self.limit), Vec::new());
        if self.is_inclusive {
            limit = at.intrinsic(ir, if is_signed { "llvm.sadd.sat" } else { "llvm.uadd.sat" }, &[limit, self.step]);
        }
        if is_signed {
            return (at.intrinsic(ir, "llvm.ssub.sat", &[limit, times(self.factor - 1)]), folded);
        }
        for check in &self.schedule.checks {
            // LLVM turns `i < len` into `i != len` where `i` starts below that.
            let is_unequal = holding(check.condition, check.outcome) == Some(Predicate::LLVMIntNE);
            let sides =
                check.as_bound().or_else(|| is_unequal.then(|| [0, 1].map(|side| check.condition.operand(side))));
            let Some([index, len]) = sides.filter(|sides| shape.is_invariant(sides[1])) else { continue };
            let is_sum = index.is_instruction() && index.is(LLVMAdd) && index.operands().any(|it| it == phi);
            let len = match index.operands().find(|&it| is_sum && shape.is_invariant(it)) {
                Some(offset) => at.intrinsic(ir, "llvm.usub.sat", &[at.freeze(len), at.freeze(offset)]),
                None if index == phi => at.freeze(len),
                None => continue,
            };
            limit = at.intrinsic(ir, "llvm.umin", &[limit, len]);
            folded.push(check.block);
        }
        (at.intrinsic(ir, "llvm.usub.sat", &[limit, times(self.factor - 1)]), folded)
    }
}

/// A copy of the loop's blocks. The panics that it keeps get their entries for it.
fn copy_body<'c>(shape: Shape<'_, 'c>, function: Value<'c>, checks: &[Check<'c>]) -> Copies<'c> {
    let mut copy = Copies::default();
    copy.add_blocks(&shape.blocks(), function);
    // What does not alias within an iteration may do so across two, so the copies must not share those scopes.
    let instructions = Vec::from_iter(shape.blocks().into_iter().flat_map(Value::body));
    if instructions.iter().any(|it| it.is_scope_start()) {
        instructions
            .iter()
            .for_each(|&it| if it.is_scope_start() { copy.of(it).erase() } else { copy.of(it).forget_scopes() });
    }
    for block in
        shape.blocks().into_iter().filter(|&it| it != shape.latch && checks.iter().all(|check| check.block != it))
    {
        for phi in block.successors().into_iter().filter(|&to| !shape.contains(to)).flat_map(Value::phis) {
            phi.incoming_from(block).into_iter().for_each(|value| phi.add_incoming(copy.of(value), copy.of(block)));
        }
    }
    copy
}

/// Whether each copy of a check passes. One may be poison if another fails.
fn all_pass<'c>(
    ir: &Ir<'c>,
    at: &Builder<'c>,
    shape: Shape<'_, 'c>,
    check: Check<'c>,
    copies: &[Copies<'c>],
) -> Value<'c> {
    let bound = check.as_bound().filter(|&[index, len]| index.bits() == Some(32) && shape.is_invariant(len));
    if let Some([index, len]) = bound {
        let indices = copies.iter().map(|copy| at.freeze(copy.of(index)));
        let largest = indices.reduce(|a, b| at.intrinsic(ir, "llvm.umax", &[a, b])).expect("a group has iterations");
        return at.below(largest, at.freeze(len));
    }
    let each = copies.iter().map(|copy| at.equal(at.freeze(copy.of(check.condition)), at.boolean(check.outcome)));
    each.reduce(|a, b| at.binary(LLVMAnd, a, b)).expect("a group has iterations")
}
