//! Carries out a plan on a kernel's copy.

use rustc_hash::FxHashMap;

use super::division::{Dividend, Division};
use super::plan::{Known, Plan};
use super::ranges::checked_factors;
use super::{NAME, casts};
use crate::analysis::Flow;
use crate::llvm::Opcode::*;
use crate::llvm::{Builder, Copies, Ir, Value};
use crate::passes::audit::Audit;

const FITS: &str = "a value is the same in 32 bits";
const DIVIDES: &str = "a multiplication gives what the division does";

/// Leaves what is replaced for dead code elimination. `arguments` are the copy's further parameters.
pub fn apply<'c>(ir: &Ir<'c>, flow: &Flow<'c>, plan: &Plan<'c>, copies: &Copies<'c>, arguments: &[Value<'c>]) {
    let mut narrower = Narrower { ir, audit: Audit::of(ir, NAME), arguments, low: FxHashMap::default() };
    let kernel = flow.blocks[0].value.end().function();
    let originals = kernel.params().into_iter().chain(flow.instructions().into_iter().map(|(it, _)| it));
    let (mut replacements, mut phis) = (Vec::new(), Vec::new());
    plan.casts.iter().for_each(|&cast| casts::shorten(ir, &mut narrower.audit, copies.of(cast)));
    for original in originals {
        let (value, known) = (copies.of(original), plan.values.get(&original).copied());
        if let Some(&division) = plan.divisions.get(&original) {
            replacements.push((value, narrower.divide(value, division), DIVIDES));
        } else if let Some(low) = known.and_then(|known| narrower.narrow(value, known)) {
            phis.extend((low.is_instruction() && low.is(LLVMPHI) && value.is(LLVMPHI)).then_some((value, low)));
            narrower.low.insert(value, low);
            if let Some(is_not_negative) = known.and_then(|known| known.fits) {
                replacements.push((value, narrower.extend(value, low, is_not_negative), FITS));
            }
        }
    }
    for (phi, low) in phis {
        phi.incoming().into_iter().for_each(|(value, from)| low.add_incoming(narrower.low(value), from));
    }
    for &element in &plan.checked {
        narrower.narrow_index(copies.of(element));
    }
    for (number, block) in flow.blocks.iter().enumerate() {
        let block = copies.of(block.value);
        let (Some(condition), at) = (block.condition(), Builder::before(block.end())) else { continue };
        let (simpler, fact) = match (plan.decided.get(&number), plan.rows.get(&number)) {
            (Some(&outcome), _) => (at.boolean(outcome), "the launch has decided a check"),
            (_, Some(&(row, rows, outcome))) => {
                let is_inside = at.below(narrower.low(copies.of(row)), arguments[rows]);
                (at.equal(is_inside, at.boolean(outcome)), "an index is in bounds exactly if its row is")
            }
            _ => continue,
        };
        narrower.audit.test(&at, fact, || at.equal(condition, simpler));
        block
            .end()
            .set_operand(block.end().operands().position(|it| it == condition).expect("it is an operand"), simpler);
    }
    for (&parameter, &align) in &plan.aligned {
        narrower.align(copies.of(kernel.params()[parameter]), parameter, align);
    }
    plan.words.iter().for_each(|&(access, size)| copies.of(access).set_access_alignment(size));
    replacements.extend(plan.zeros.iter().map(|&it| (copies.of(it), it.constant(0), "a block has whole warps")));
    // One replacement may be what another replaces, so the later ones go first.
    replacements.into_iter().rev().for_each(|(old, new, fact)| narrower.audit.replace_uses(old, new, fact));
}

struct Narrower<'a, 'c> {
    ir: &'a Ir<'c>,
    audit: Audit<'a, 'c>,
    arguments: &'a [Value<'c>],
    /// The low halves of 64-bit values.
    low: FxHashMap<Value<'c>, Value<'c>>,
}

impl<'c> Narrower<'_, 'c> {
    fn low(&mut self, value: Value<'c>) -> Value<'c> {
        match value.bits() {
            Some(64) if value.is_constant() => self.ir.low_half(value),
            Some(64) => *self.low.entry(value).or_insert_with(|| Builder::after(value).resize(LLVMTrunc, value, 32)),
            _ => value,
        }
    }

    /// What takes the place of a value that has this low half.
    fn extend(&self, value: Value<'c>, low: Value<'c>, is_not_negative: bool) -> Value<'c> {
        let bits = value.bits().expect("it is an integer");
        let extended = Builder::after(value).resize(if is_not_negative { LLVMZExt } else { LLVMSExt }, low, bits);
        if extended != low && !self.audit.is_on() {
            extended.promise_not_negative();
        }
        extended
    }

    /// A new value for the low half, if there is a way to it that needs no 64 bits.
    fn narrow(&mut self, value: Value<'c>, known: Known) -> Option<Value<'c>> {
        if let Some(argument) = known.argument.map(|index| self.arguments[index]) {
            if known.fits == Some(true) && !self.audit.is_on() {
                let at = Builder::after(argument);
                at.call(self.ir.assume(), &[at.below(argument, at.u32(1 << 31))]);
            }
            return Some(argument);
        }
        let opcode = value.opcode().filter(|_| value.is_instruction())?;
        if value.bits() == Some(32) {
            known.is_exact.into_iter().for_each(|is_unsigned| self.promise(value, is_unsigned));
            return None;
        }
        let at = Builder::before(value);
        let is_short_shift = || value.operand(1).integer().is_some_and(|shift| shift < 32);
        let low = match opcode {
            LLVMPHI => return Some(at.empty_phi()),
            LLVMZExt | LLVMSExt if value.operand(0).bits() > Some(32) => {
                return Some(at.resize(LLVMTrunc, value.operand(0), 32));
            }
            LLVMZExt | LLVMSExt => return Some(at.resize(opcode, value.operand(0), 32)),
            LLVMExtractValue => {
                let [a, b] = checked_factors(value)?.map(|factor| self.low(factor));
                at.binary(LLVMMul, a, b)
            }
            LLVMFreeze => return Some(at.freeze(self.low(value.operand(0)))),
            LLVMSelect => at.select(value.operand(0), self.low(value.operand(1)), self.low(value.operand(2))),
            LLVMCall if known.is_exact.is_some() => {
                let operands = [0, 1].map(|index| self.low(value.operand(index)));
                at.intrinsic(self.ir, &format!("llvm.{}", value.intrinsic()?), &operands)
            }
            LLVMShl | LLVMLShr | LLVMAShr if !is_short_shift() => return None,
            LLVMLShr | LLVMAShr | LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem if known.is_exact.is_none() => return None,
            LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMAnd | LLVMOr | LLVMXor | LLVMLShr | LLVMAShr | LLVMUDiv
            | LLVMSDiv | LLVMURem | LLVMSRem => {
                let [a, b] = [0, 1].map(|index| self.low(value.operand(index)));
                at.binary(if value.is_disjoint_or() { LLVMAdd } else { opcode }, a, b)
            }
            _ => return None,
        };
        known.is_exact.into_iter().for_each(|is_unsigned| self.promise(low, is_unsigned));
        Some(low)
    }

    /// Says that an operation on 32 bits does not wrap, which lets LLVM count a loop's iterations and move constants into the
    /// offsets of accesses.
    fn promise(&self, value: Value<'c>, is_unsigned: bool) {
        let Some(opcode @ (LLVMAdd | LLVMSub | LLVMMul | LLVMShl)) = value.opcode().filter(|_| value.is_instruction())
        else {
            return;
        };
        if !self.audit.is_on() {
            return value.promise_not_to_wrap(is_unsigned);
        }
        let at = Builder::before(value);
        for extension in [LLVMSExt, LLVMZExt].into_iter().take(1 + usize::from(is_unsigned)) {
            self.audit.test(&at, "32-bit arithmetic does not wrap", || {
                let [a, b] = [0, 1].map(|index| at.freeze(value.operand(index)));
                let whole = at.binary(opcode, at.resize(extension, a, 64), at.resize(extension, b, 64));
                at.equal(whole, at.resize(extension, at.binary(opcode, a, b), 64))
            });
        }
    }

    fn narrow_index(&mut self, element: Value<'c>) {
        let index = element.operand(1);
        let narrow = Builder::before(element).resize(LLVMZExt, self.low(index), 64);
        self.audit.claim(element, &[index], FITS, |at| at.equal(index, narrow));
        element.set_operand(1, narrow);
    }

    fn align(&self, slice: Value<'c>, parameter: usize, align: u64) {
        let at = Builder::before(slice.function().blocks()[0].end());
        // The move hides the attribute from LLVM.
        let low_bits =
            || at.binary(LLVMAnd, at.ptx("mov.b64", 64, &[at.resize(LLVMPtrToInt, slice, 64)]), at.u64(align - 1));
        self.audit.test(&at, "a slice is aligned for wider accesses", || at.equal(low_bits(), at.u64(0)));
        slice.function().add_to_param(parameter, "align", align);
    }

    fn divide(&mut self, value: Value<'c>, division: Division) -> Value<'c> {
        let dividend = if division.is_long() { value.operand(0) } else { self.low(value.operand(0)) };
        let at = Builder::before(value);
        let is_remainder = value.is(LLVMURem) || value.is(LLVMSRem);
        let result = if is_remainder { Division::remainder } else { Division::quotient }(
            division,
            self.ir,
            &at,
            dividend,
            self.arguments,
        );
        if result.bits() == Some(64) {
            return result;
        }
        self.low.insert(value, result);
        match division.kind {
            Dividend::Word if !is_remainder => at.resize(LLVMZExt, result, value.bits().expect("it is an integer")),
            _ => self.extend(value, result, !division.is_signed()),
        }
    }
}
