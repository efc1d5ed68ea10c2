//! The derivatives of LLVM's operations on floats. Those of the math functions are in the device library's `ad/rules.rs`.

use std::f64::consts::{LN_2, LOG2_E};

use warpsmith_abi::marker;

use super::graph::{Factor, Writer};
use crate::analysis::Assembly;
use crate::analysis::symbols::{HAS_RULE, HELD_ATTRIBUTE};
use crate::llvm::{FloatPredicate, Opcode, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    /// The result changes only in steps.
    Flat,
    Same,
    Negation,
    Sum,
    Difference,
    Product,
    Quotient,
    Fused,
    Magnitude,
    CopySign,
    /// The result is one of two operands.
    Extreme,
    Follow,
    Sqrt,
    Rsqrt,
    Reciprocal,
    Exp2,
    Log2,
    Sin,
    Cos,
    Tanh,
}

/// Each is the start of an intrinsic's name, after `llvm.`.
const INTRINSICS: [(Rule, &[&str]); 13] = [
    (Rule::Flat, &["floor.", "ceil.", "trunc.", "rint.", "nearbyint.", "round", "fptosi.", "fptoui.", "is.fpclass."]),
    (Rule::Same, &["canonicalize."]),
    (Rule::Fused, &["fma.", "fmuladd.", "nvvm.fma.rm.f", "nvvm.fma.rp.f"]),
    (Rule::Magnitude, &["fabs."]),
    (Rule::CopySign, &["copysign."]),
    (Rule::Extreme, &["minnum.", "maxnum.", "minimum", "maximum"]),
    (Rule::Sqrt, &["sqrt.", "nvvm.sqrt."]),
    (Rule::Rsqrt, &["nvvm.rsqrt."]),
    (Rule::Reciprocal, &["nvvm.rcp."]),
    (Rule::Exp2, &["nvvm.ex2."]),
    (Rule::Log2, &["nvvm.lg2."]),
    (Rule::Sin, &["nvvm.sin."]),
    (Rule::Cos, &["nvvm.cos."]),
];

/// The result's tangent is the sum of the terms, times the last factor.
pub struct Slopes<'c> {
    pub terms: Vec<(Value<'c>, Factor<'c>)>,
    pub then: Factor<'c>,
}

impl Rule {
    pub fn of(instruction: Value) -> Option<Self> {
        use Opcode::*;
        Some(match instruction.opcode()? {
            LLVMFCmp | LLVMICmp | LLVMFPToSI | LLVMFPToUI => Self::Flat,
            LLVMFPExt | LLVMFPTrunc => Self::Same,
            LLVMFNeg => Self::Negation,
            LLVMFAdd => Self::Sum,
            LLVMFSub => Self::Difference,
            LLVMFMul => Self::Product,
            LLVMFDiv => Self::Quotient,
            LLVMCall => return Self::of_call(instruction),
            _ => return None,
        })
    }

    fn of_call(call: Value) -> Option<Self> {
        let Some(callee) = call.callee() else {
            // LLVM has no intrinsic for `fast::tanh`.
            let assembly = Assembly::of(call)?;
            let is_tanh = matches!(&assembly.instructions()?[..], [only] if only.mnemonic == "tanh" && only.guard.is_none()
                && only.modifiers == ["approx", "f32"] && only.operands == ["$0", "$1"].map(warpsmith_ptx::syntax::Operand::Name));
            return is_tanh.then_some(Self::Tanh);
        };
        match callee.name().as_str() {
            marker::CONSTANT_F32 | marker::CONSTANT_F64 => Some(Self::Flat),
            marker::FOLLOW_F32 | marker::FOLLOW_F64 => Some(Self::Follow),
            _ if callee.text(HELD_ATTRIBUTE).is_some_and(|it| it == HAS_RULE) => Some(Self::Flat),
            name => {
                let name = name.strip_prefix("llvm.")?;
                INTRINSICS.iter().find(|(_, starts)| starts.iter().any(|it| name.starts_with(it))).map(|row| row.0)
            }
        }
    }

    /// Those whose derivatives count.
    pub fn operands(self, instruction: Value) -> Vec<Value> {
        let count = match self {
            Self::Flat => 0,
            Self::Sum | Self::Difference | Self::Product | Self::Quotient | Self::Extreme | Self::Follow => 2,
            Self::Fused => 3,
            _ => 1,
        };
        instruction.operands().take(count).collect()
    }

    /// `number` gives a float, or the wanted element of a vector, in the type of its tangent.
    pub fn slopes<'c>(
        self,
        result: Value<'c>,
        write: &Writer<'_, 'c>,
        number: impl Fn(Value<'c>) -> Value<'c>,
    ) -> Slopes<'c> {
        use Factor::*;
        let (at, operand) = (&write.at, |index| result.operand(index));
        let (x, y, a) = (|index| number(operand(index)), || number(result), operand(0));
        let scaled = |value: Value<'c>, by| write.times(value, value.float_constant(by));
        let like = |name: &str, arguments: &[Value<'c>]| {
            let ty = arguments[0].ty().into_float_type();
            let name = if name.contains("nvvm") { name.to_owned() } else { format!("{name}.f{}", ty.get_bit_width()) };
            at.call(write.ir.declare(&name, ty.fn_type(&vec![ty.into(); arguments.len()], false)), arguments)
        };
        let sign = |value: Value<'c>| like("llvm.copysign", &[value.float_constant(1.0), value]);
        let sibling = |own, other| like(&result.callee().expect("it is a call").name().replace(own, other), &[x(0)]);
        let (terms, then) = match self {
            Self::Flat => (vec![], One),
            Self::Same => (vec![(a, One)], One),
            Self::Negation => (vec![(a, Minus)], One),
            Self::Sum => (vec![(a, One), (operand(1), One)], One),
            Self::Difference => (vec![(a, One), (operand(1), Minus)], One),
            // In reverse, the squares of a sum then share their doubled weight.
            Self::Product if a == operand(1) => (vec![(a, Times(x(0)))], Times(y().float_constant(2.0))),
            Self::Product => (vec![(a, Times(x(1))), (operand(1), Times(x(0)))], One),
            // A power of the result can leave the range where the derivative does not, so its factors come one by one.
            Self::Quotient => match x(0).float().filter(|it| (1e-30..1e30).contains(&it.abs())) {
                Some(dividend) => (vec![(operand(1), Steep(y()))], Steep(scaled(y(), -1.0 / dividend))),
                None => (vec![(a, One), (operand(1), Times(at.negate(y())))], Over(x(1))),
            },
            Self::Fused => (vec![(a, Times(x(1))), (operand(1), Times(x(0))), (operand(2), One)], One),
            Self::Magnitude => (vec![(a, Times(sign(x(0))))], One),
            Self::CopySign => (vec![(a, Times(write.times(sign(x(0)), sign(x(1)))))], One),
            Self::Extreme => {
                let is_first = at.compare_floats(FloatPredicate::LLVMRealOEQ, y(), x(0));
                (vec![(a, When(is_first, true)), (operand(1), When(is_first, false))], One)
            }
            Self::Follow => (vec![(a, One), (operand(1), Steep(x(2)))], One),
            Self::Sqrt => (vec![(a, Over(scaled(y(), 2.0)))], One),
            Self::Rsqrt => (vec![(a, Steep(write.times(y(), y())))], Steep(scaled(y(), -0.5))),
            Self::Reciprocal => (vec![(a, Steep(y()))], Steep(at.negate(y()))),
            Self::Exp2 => (vec![(a, Steep(scaled(y(), LN_2)))], One),
            Self::Log2 => (vec![(a, Steep(scaled(like("llvm.nvvm.rcp.approx.ftz.f", &[x(0)]), LOG2_E)))], One),
            Self::Sin => (vec![(a, Times(sibling("sin", "cos")))], One),
            Self::Cos => (vec![(a, Times(at.negate(sibling("cos", "sin"))))], One),
            Self::Tanh => {
                (vec![(a, Times(write.binary(Opcode::LLVMFSub, y().float_constant(1.0), write.times(y(), y()))))], One)
            }
        };
        Slopes { terms, then }
    }
}
