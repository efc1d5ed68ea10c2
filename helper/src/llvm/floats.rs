//! Floats, and the vectors and structs that hold them.

pub use inkwell::llvm_sys::LLVMRealPredicate as FloatPredicate;
use inkwell::llvm_sys::core::*;
use inkwell::types::{AsTypeRef, FloatType};

use super::build::UNNAMED;
use super::{Builder, Opcode, Value};

impl<'c> Value<'c> {
    /// A constant of this float's type.
    pub fn float_constant(self, number: f64) -> Self {
        Self::of(self.ty().into_float_type().const_float(number))
    }

    /// For each lane of a `shufflevector`, the lane of its two operands that it takes, if any.
    pub fn shuffled_lanes(self) -> Vec<Option<usize>> {
        assert!(self.is_instruction() && self.is(Opcode::LLVMShuffleVector));
        // SAFETY: checked above, and each index is below the count.
        unsafe {
            (0..LLVMGetNumMaskElements(self.raw)).map(|lane| LLVMGetMaskValue(self.raw, lane).try_into().ok()).collect()
        }
    }

    /// The path to the field that an `extractvalue` or an `insertvalue` names.
    pub fn field_path(self) -> Vec<u32> {
        assert!(self.is_instruction() && (self.is(Opcode::LLVMExtractValue) || self.is(Opcode::LLVMInsertValue)));
        // SAFETY: checked above, and LLVM has that many indices there.
        unsafe { std::slice::from_raw_parts(LLVMGetIndices(self.raw), LLVMGetNumIndices(self.raw) as usize).to_vec() }
    }
}

impl<'c> Builder<'c> {
    pub fn negate(&self, float: Value<'c>) -> Value<'c> {
        // SAFETY: the operand is alive.
        self.emit(|builder| unsafe { LLVMBuildFNeg(builder, float.raw, UNNAMED) })
    }

    pub fn compare_floats(&self, predicate: FloatPredicate, a: Value<'c>, b: Value<'c>) -> Value<'c> {
        // SAFETY: the operands are alive.
        self.emit(|builder| unsafe { LLVMBuildFCmp(builder, predicate, a.raw, b.raw, UNNAMED) })
    }

    /// The float with these bits.
    pub fn to_float(&self, bits: Value<'c>, ty: FloatType<'c>) -> Value<'c> {
        // SAFETY: the operand is alive.
        self.emit(|builder| unsafe { LLVMBuildBitCast(builder, bits.raw, ty.as_type_ref(), UNNAMED) })
    }

    /// The nearest float of a type. It is the value itself if that has the type.
    pub fn convert(&self, float: Value<'c>, ty: FloatType<'c>) -> Value<'c> {
        // SAFETY: the operand is alive.
        self.emit(|builder| unsafe { LLVMBuildFPCast(builder, float.raw, ty.as_type_ref(), UNNAMED) })
    }
}
