//! The range of one instruction's result, from those of its operands.

use warpsmith_abi::variant::Operation::{Add, And, Max, Min, Rem};

use super::sums::{as_remainder, as_rounded};
use super::{Context, Range, Ranges};
use crate::analysis::SpecialRegister;
use crate::llvm::{Opcode, Value};

/// The factors of a `checked_mul` of `usize`s, for the product or the flag of its result.
pub fn checked_factors(part: Value) -> Option<[Value; 2]> {
    let call = (part.is_instruction() && part.is(Opcode::LLVMExtractValue)).then(|| part.operand(0))?;
    let is_product = call.callee()?.with_name(|name| name == "llvm.umul.with.overflow.i64");
    is_product.then(|| [call.operand(0), call.operand(1)])
}

impl<'c> Ranges<'_, 'c> {
    /// Unlike [`Self::of`], this uses no fact about the value itself. So where it knows a sum or a product, that does not wrap.
    pub fn of_operation(&mut self, value: Value<'c>, context: Context) -> Option<Range> {
        use Opcode::*;
        if !value.is_instruction() {
            return if value.is_constant() {
                self.intervals.constant(value.signed_integer()?)
            } else {
                self.read(value)
            };
        }
        let opcode = value.opcode()?;
        let operand = |index| value.operand(index);
        if let Some([_, divisor]) = as_remainder(value).filter(|_| !self.is_uniform(value)) {
            return self.unsigned(divisor, context).and_then(|divisor| self.intervals.up_to(divisor, 1));
        }
        if let Some(range) = as_rounded(value).and_then(|operands| self.of_rounded(operands, context)) {
            return Some(range);
        }
        match opcode {
            LLVMAdd | LLVMSub | LLVMMul | LLVMOr => {
                (opcode != LLVMOr || value.is_disjoint_or()).then_some(())?;
                (opcode != LLVMMul || !self.is_hash(value)).then_some(())?;
                let (a, b) = (self.of(operand(0), context)?, self.of(operand(1), context)?);
                match opcode {
                    LLVMSub => self.intervals.minus(a, b),
                    LLVMMul => self.intervals.times(a, b),
                    _ => self.intervals.apply(Add, a, b),
                }
            }
            LLVMShl if !self.is_hash(value) => {
                let (a, shift) = (self.of(operand(0), context)?, operand(1).integer().filter(|&shift| shift < 31)?);
                self.intervals.scaled(a, 1 << shift)
            }
            LLVMXor if operand(1).signed_integer() == Some(-1) => {
                let (ones, a) = (self.intervals.constant(-1)?, self.of(operand(0), context)?);
                self.intervals.minus(ones, a)
            }
            LLVMZExt | LLVMSExt => self.of_extension(value, context),
            LLVMTrunc | LLVMFreeze => self.of(operand(0), context),
            LLVMAnd => self.of_mask(value, context),
            LLVMLShr | LLVMAShr | LLVMUDiv | LLVMSDiv => self.of_quotient(value, context),
            LLVMURem | LLVMSRem => self.of_remainder(value, context),
            LLVMSelect => self.of_choice(value, context),
            LLVMPHI => self.of_phi(value),
            LLVMExtractValue if value.bits() == Some(64) => self.of_checked_product(value, context),
            LLVMLoad => self.read(value),
            LLVMCall => self.of_call(value, context),
            _ => None,
        }
    }

    /// The range of the product that a part of `checked_mul`'s result belongs to. If it has one, it does not overflow.
    pub(super) fn of_checked_product(&mut self, part: Value<'c>, context: Context) -> Option<Range> {
        let [a, b] = checked_factors(part)?.map(|factor| self.unsigned(factor, context));
        self.intervals.times(a?, b?)
    }

    fn of_extension(&mut self, extension: Value<'c>, context: Context) -> Option<Range> {
        let (inner, is_signed) = (extension.operand(0), extension.is(Opcode::LLVMSExt));
        match inner.bits()? {
            32 if is_signed => self.bounded(inner, context),
            32 => self.unsigned(inner, context),
            bits @ ..=16 if is_signed => self.intervals.between(-1 << (bits - 1), (1 << (bits - 1)) - 1),
            1 => self.truth(inner).or_else(|| self.intervals.between(0, 1)),
            // A byte that is mixed with another, as for a CRC or an S-box, takes each value.
            8 if inner.is(Opcode::LLVMXor) => self.intervals.between(0, 255).map(|range| range.tight_if(true)),
            bits @ ..=16 => self.read(inner).or_else(|| self.intervals.between(0, (1 << bits) - 1)),
            _ => None,
        }
    }

    fn of_mask(&mut self, and: Value<'c>, context: Context) -> Option<Range> {
        let (value, mask) = (and.operand(0), and.operand(1));
        // From a length in bytes LLVM makes `(n + mask) & mask`, with a mask of some 62 ones, for `n - 1`.
        let is_long = mask.integer().is_some_and(|ones| ones >> 32 != 0 && ones & ones.wrapping_add(1) == 0);
        if is_long && value.is_instruction() && value.is(Opcode::LLVMAdd) && value.operand(1) == mask {
            let less = self.of(value.operand(0), context).and_then(|it| self.intervals.apply_constant(Add, it, -1))?;
            return self.intervals.unsigned(less);
        }
        // A mask whose ones reach from some bit to the top of an `i32` rounds down.
        let unit = mask.signed_integer().map(|bits| (bits, bits & bits.wrapping_neg()));
        if let Some((_, unit)) =
            unit.filter(|&(bits, unit)| unit > 0 && (bits | (unit - 1)) as i32 & i32::MAX == i32::MAX)
        {
            let range = self.unsigned(value, context)?;
            return self.intervals.apply_constant(And, range, -unit);
        }
        if let (Some(a), Some(b)) = (self.exact(value), self.exact(mask)) {
            return self.intervals.apply(And, a, b);
        }
        let mask = [mask, value].into_iter().find(|&it| self.is_uniform(it))?;
        // A parameter that is used as it is may well be a set of flags.
        (mask.is_constant() || mask.is_instruction() && mask.is(Opcode::LLVMAdd)).then_some(())?;
        self.unsigned(mask, context).and_then(|mask| self.intervals.up_to(mask, 0))
    }

    fn of_quotient(&mut self, quotient: Value<'c>, context: Context) -> Option<Range> {
        let is_unsigned = quotient.is(Opcode::LLVMLShr) || quotient.is(Opcode::LLVMUDiv);
        let divisor = match quotient.opcode()? {
            Opcode::LLVMUDiv | Opcode::LLVMSDiv => self.unsigned(quotient.operand(1), context)?,
            _ => self.intervals.constant(1 << quotient.operand(1).integer().filter(|&shift| shift < 31)?)?,
        };
        if let Some(dividend) = self.unsigned(quotient.operand(0), context) {
            return self.intervals.over(dividend, divisor);
        }
        let least = self.intervals.steps.as_constant(divisor.low).filter(|&least| least > 1)?;
        (is_unsigned && quotient.bits() == Some(32)).then_some(())?;
        self.intervals.between(0, i64::from(u32::MAX) / least).map(|range| self.intervals.given(range, &[divisor]))
    }

    fn of_rounded(&mut self, [value, unit]: [Value<'c>; 2], context: Context) -> Option<Range> {
        let unit = self.exact(unit).and_then(|it| self.intervals.unsigned(it))?;
        let units = self.unsigned(value, context).and_then(|it| self.intervals.over(it, unit))?;
        self.intervals.times(units, unit)
    }

    /// It does not ask for the range of a dividend that varies, which may be a hash.
    fn of_remainder(&mut self, remainder: Value<'c>, context: Context) -> Option<Range> {
        let (dividend, divisor) = (remainder.operand(0), self.unsigned(remainder.operand(1), context)?);
        if divisor.is_exact()
            && let Some(dividend) = self.exact(dividend).and_then(|it| self.intervals.unsigned(it))
        {
            return self.intervals.apply(Rem, dividend, divisor);
        }
        let range = self.intervals.up_to(divisor, 1)?;
        if remainder.is(Opcode::LLVMURem) {
            return Some(range);
        }
        match self.of(dividend, context).filter(|&it| self.intervals.is_not_negative(it)) {
            Some(dividend) => Some(self.intervals.given(range, &[dividend])),
            None => {
                let negative = self.intervals.scaled(range, -1)?;
                let mut both = self.intervals.either(negative, range)?;
                both.falls = false;
                Some(both)
            }
        }
    }

    fn of_choice(&mut self, select: Value<'c>, context: Context) -> Option<Range> {
        let condition = select.operand(0);
        let [yes, no] = [(1, true), (2, false)].map(|(index, outcome)| {
            let context = self.suppose(condition, outcome, context);
            self.of(select.operand(index), context)
        });
        if let Some(truth) = self.truth(condition) {
            return self.intervals.choose(truth, yes?, no?);
        }
        let range = self.intervals.either(yes?, no?)?;
        Some(range.tight_if(range.is_tight && !self.is_uniform(condition)))
    }

    fn of_call(&mut self, call: Value<'c>, context: Context) -> Option<Range> {
        if let Some(register) = SpecialRegister::read_by(call) {
            return self.register(register);
        }
        let name = call.intrinsic()?;
        let (a, b) = matches!(&*name, "umin" | "umax" | "smin" | "smax" | "usub.sat" | "abs")
            .then(|| (call.operand(0), call.operand(1)))?;
        let is_clamp = self.is_uniform(a) || self.is_uniform(b);
        let range = match &*name {
            "umin" => match [a, b].map(|it| self.unsigned(it, context)) {
                [Some(a), Some(b)] => self.intervals.apply(Min, a, b)?,
                [a, b] => self.intervals.up_to(a.or(b)?, 0)?,
            },
            "smin" | "smax" => {
                let (a, b) = (self.of(a, context)?, self.of(b, context)?);
                self.intervals.apply(if name == "smin" { Min } else { Max }, a, b)?
            }
            "abs" => {
                let range = self.of(a, context)?;
                let negated = self.intervals.scaled(range, -1)?;
                let both = self.intervals.either(range, negated)?;
                if range.is_exact() { self.intervals.end(both, both.high) } else { self.intervals.up_to(both, 0)? }
            }
            _ => {
                let (a, b) = (self.unsigned(a, context)?, self.unsigned(b, context)?);
                match &*name {
                    "umax" => self.intervals.apply(Max, a, b)?,
                    _ => self.intervals.minus(a, b).and_then(|it| self.intervals.apply_constant(Max, it, 0))?,
                }
            }
        };
        // Whatever is clamped to a limit is meant to reach it.
        Some(range.tight_if(range.is_tight || is_clamp && name.ends_with("min")))
    }
}
