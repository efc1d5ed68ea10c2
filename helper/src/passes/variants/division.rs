//! Divides by a number that is fixed for the launch, with a multiplier that the host has prepared.

use crate::llvm::Opcode::*;
use crate::llvm::{Builder, Ir, Predicate, Value};

/// What a dividend may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dividend {
    /// From 0 to 2^31.
    Small,
    Word,
    SignedWord,
    Long,
    SignedLong,
}

/// The numbers are places among the variant's further arguments.
#[derive(Clone, Copy)]
pub struct Division {
    pub kind: Dividend,
    pub divisor: usize,
    pub multiplier: usize,
    pub shift: usize,
}

impl Division {
    pub fn is_long(self) -> bool {
        matches!(self.kind, Dividend::Long | Dividend::SignedLong)
    }

    pub fn is_signed(self) -> bool {
        matches!(self.kind, Dividend::SignedWord | Dividend::SignedLong)
    }

    /// The dividend has 64 bits if the division [is long](Self::is_long), and else 32. So has the result.
    pub fn quotient<'c>(
        self,
        ir: &Ir<'c>,
        at: &Builder<'c>,
        dividend: Value<'c>,
        arguments: &[Value<'c>],
    ) -> Value<'c> {
        let (multiplier, shift) = (arguments[self.multiplier], arguments[self.shift]);
        let widen = |value, bits| at.resize(LLVMZExt, value, bits);
        if self.is_signed() {
            let zero = dividend.constant(0);
            let is_negative = at.compare(Predicate::LLVMIntSLT, dividend, zero);
            let with_sign = |value| at.select(is_negative, at.binary(LLVMSub, zero, value), value);
            let kind = if self.is_long() { Dividend::Long } else { Dividend::Small };
            return with_sign(Self { kind, ..self }.quotient(ir, at, with_sign(dividend), arguments));
        }
        let bits = if self.is_long() { 64 } else { 32 };
        let product = at.binary(LLVMMul, widen(dividend, 2 * bits), widen(multiplier, 2 * bits));
        let high = at.resize(LLVMTrunc, at.binary(LLVMLShr, product, product.constant(bits.into())), bits);
        if self.kind == Dividend::Small {
            // The high half is below the dividend, so their sum fits.
            return at.binary(LLVMLShr, at.binary(LLVMAdd, high, dividend), shift);
        }
        if !self.is_long() {
            let sum = at.binary(LLVMAdd, widen(high, 64), widen(dividend, 64));
            return at.resize(LLVMTrunc, at.binary(LLVMLShr, sum, widen(shift, 64)), 32);
        }
        // Half of that sum fits in any case. A shift of 0 is for a divisor of 1, where the high half is 0.
        let first = at.intrinsic(ir, "llvm.umin", &[shift, at.u32(1)]);
        let [first, rest] = [first, at.binary(LLVMSub, shift, first)].map(|it| widen(it, bits));
        let half = at.binary(LLVMAdd, at.binary(LLVMLShr, at.binary(LLVMSub, dividend, high), first), high);
        at.binary(LLVMLShr, half, rest)
    }

    /// It has 32 bits, since the divisor has.
    pub fn remainder<'c>(
        self,
        ir: &Ir<'c>,
        at: &Builder<'c>,
        dividend: Value<'c>,
        arguments: &[Value<'c>],
    ) -> Value<'c> {
        let [dividend, quotient] =
            [dividend, self.quotient(ir, at, dividend, arguments)].map(|it| at.resize(LLVMTrunc, it, 32));
        at.binary(LLVMSub, dividend, at.binary(LLVMMul, quotient, arguments[self.divisor]))
    }
}
