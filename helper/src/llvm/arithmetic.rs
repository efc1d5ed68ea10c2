//! Arithmetic and the addresses made from it: widths, flags and comparisons, and their instructions.

pub use inkwell::llvm_sys::LLVMIntPredicate as Predicate;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::{LLVMInlineAsmDialect, LLVMRealPredicate, LLVMTypeKind};
use inkwell::types::{AnyTypeEnum, AsTypeRef};

use super::build::UNNAMED;
use super::{Builder, Ir, Opcode, Value};

impl<'c> Value<'c> {
    /// The width of an integer.
    pub fn bits(self) -> Option<u32> {
        // SAFETY: the width is asked of an integer type only.
        unsafe {
            let ty = LLVMTypeOf(self.raw);
            (LLVMGetTypeKind(ty) == LLVMTypeKind::LLVMIntegerTypeKind).then(|| LLVMGetIntTypeWidth(ty))
        }
    }

    /// A constant of this integer's type.
    pub fn constant(self, number: u64) -> Self {
        let bits = self.bits().expect("it is an integer").min(64);
        // SAFETY: the type is an integer's, and the number fits it.
        Self::made(unsafe { LLVMConstInt(LLVMTypeOf(self.raw), number & u64::MAX >> (64 - bits), 0) })
    }

    /// How this instruction compares two integers or pointers.
    pub fn predicate(self) -> Option<Predicate> {
        // SAFETY: asked of a comparison only.
        (self.is_instruction() && self.is(Opcode::LLVMICmp)).then(|| unsafe { LLVMGetICmpPredicate(self.raw) })
    }

    /// `true` for `a > b` of floats, and `false` for `a < b`.
    pub fn is_float_above(self) -> Option<bool> {
        // SAFETY: asked of a comparison of floats only.
        match (self.is_instruction() && self.is(Opcode::LLVMFCmp)).then(|| unsafe { LLVMGetFCmpPredicate(self.raw) })? {
            LLVMRealPredicate::LLVMRealOGT => Some(true),
            LLVMRealPredicate::LLVMRealOLT => Some(false),
            _ => None,
        }
    }

    /// The value of a constant `f32` or `f64`.
    pub fn float(self) -> Option<f64> {
        // SAFETY: the value is asked of such a constant only.
        unsafe { (!LLVMIsAConstantFP(self.raw).is_null()).then(|| LLVMConstRealGetDouble(self.raw, &mut 0)) }
    }

    /// Whether it is an instruction that can promise not to wrap.
    pub fn can_wrap(self) -> bool {
        use Opcode::{LLVMAdd, LLVMMul, LLVMShl, LLVMSub, LLVMTrunc};
        self.is_instruction() && matches!(self.opcode(), Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMTrunc))
    }

    /// Whether this instruction says that its unsigned result is the true one.
    pub fn never_wraps(self) -> bool {
        // SAFETY: asked only of the instructions that have the flag.
        self.can_wrap() && unsafe { LLVMGetNUW(self.raw) != 0 }
    }

    /// Whether it says so of its signed result.
    pub fn never_wraps_signed(self) -> bool {
        // SAFETY: asked only of the instructions that have the flag.
        self.can_wrap() && unsafe { LLVMGetNSW(self.raw) != 0 }
    }

    /// Says that the signed result of a sum, a difference, a product or a shift is the true one, and perhaps the unsigned
    /// one too. It does nothing to any other value, such as a constant that the builder has folded.
    pub fn promise_not_to_wrap(self, is_unsigned_too: bool) {
        if self.can_wrap() {
            self.note_edit();
            // SAFETY: it has both flags.
            unsafe {
                LLVMSetNSW(self.raw, 1);
                LLVMSetNUW(self.raw, (is_unsigned_too || self.never_wraps()).into());
            }
        }
    }

    /// Whether it is a `zext` that says that its operand is not negative.
    pub fn is_not_negative(self) -> bool {
        // SAFETY: asked of a `zext` only.
        self.is_instruction() && self.is(Opcode::LLVMZExt) && unsafe { LLVMGetNNeg(self.raw) != 0 }
    }

    /// Whether this instruction has no effect with any operands, and so may run where it did not. It may give poison there.
    pub fn is_speculatable(self) -> bool {
        use Opcode::*;
        match self.opcode() {
            Some(LLVMUDiv | LLVMURem) => self.operand(1).integer().is_some_and(|divisor| divisor != 0),
            Some(LLVMCall) => self.callee().is_some_and(|callee| callee.has("speculatable")) && !self.is_convergent(),
            Some(
                LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMLShr | LLVMAShr | LLVMAnd | LLVMOr | LLVMXor | LLVMICmp
                | LLVMSelect | LLVMFreeze | LLVMZExt | LLVMSExt | LLVMTrunc | LLVMBitCast | LLVMGetElementPtr
                | LLVMPtrToInt | LLVMAddrSpaceCast | LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFNeg | LLVMUIToFP
                | LLVMSIToFP | LLVMExtractValue | LLVMExtractElement,
            ) => true,
            _ => false,
        }
    }

    /// Says that the operand of a `zext` is not negative. It does nothing to any other value.
    pub fn promise_not_negative(self) {
        if self.is_instruction() && self.is(Opcode::LLVMZExt) {
            self.note_edit();
            // SAFETY: it has the flag.
            unsafe { LLVMSetNNeg(self.raw, 1) }
        }
    }

    /// The value of an integer constant of up to 64 bits, read as signed.
    pub fn signed_integer(self) -> Option<i64> {
        let unused = 64_u32.checked_sub(self.bits()?)?;
        Some((self.integer()? << unused).cast_signed() >> unused)
    }

    /// The name of the intrinsic that this calls, without `llvm.` and without its type, such as `umin`.
    pub fn intrinsic(self) -> Option<String> {
        self.callee()?.with_name(|name| Some(name.strip_prefix("llvm.")?.rsplit_once('.')?.0.to_owned()))
    }

    /// Whether this is an `or` of operands with no bit in common, and so a sum.
    pub fn is_disjoint_or(self) -> bool {
        // SAFETY: asked of an `or` only.
        self.is_instruction() && self.is(Opcode::LLVMOr) && unsafe { LLVMGetIsDisjoint(self.raw) != 0 }
    }

    /// Whether this is a division or a shift of unsigned numbers that promises to leave no remainder.
    pub fn is_exact(self) -> bool {
        let has_flag = self.is_instruction() && matches!(self.opcode(), Some(Opcode::LLVMLShr | Opcode::LLVMUDiv));
        // SAFETY: asked only of the instructions that have the flag.
        has_flag && unsafe { LLVMGetExact(self.raw) != 0 }
    }

    /// Whether an element pointer promises to stay inside its base's object.
    pub fn stays_in_bounds(self) -> bool {
        // SAFETY: asked of an element pointer only.
        self.is(Opcode::LLVMGetElementPtr) && unsafe { LLVMIsInBounds(self.raw) != 0 }
    }

    /// Whether an element pointer promises not to lie before its base.
    pub fn never_goes_back(self) -> bool {
        // SAFETY: asked of an element pointer only.
        self.is(Opcode::LLVMGetElementPtr)
            && unsafe { LLVMGEPGetNoWrapFlags(self.raw) } & inkwell::llvm_sys::LLVMGEPFlagNUW != 0
    }

    /// Takes back an element pointer's promise to stay in bounds, or a conversion's that its operand is not negative.
    pub fn clear_promises(self) {
        assert!(self.is_instruction() && (self.is(Opcode::LLVMGetElementPtr) || self.is(Opcode::LLVMUIToFP)));
        self.note_edit();
        // SAFETY: each setter gets its own kind, as checked above.
        unsafe {
            if self.is(Opcode::LLVMUIToFP) { LLVMSetNNeg(self.raw, 0) } else { LLVMGEPSetNoWrapFlags(self.raw, 0) }
        }
    }

    /// How far an element pointer is from its base, if it counts a constant number of bytes.
    pub fn bytes_from_base(self) -> Option<i64> {
        let counts_bytes = matches!(self.element_type()?, AnyTypeEnum::IntType(it) if it.get_bit_width() == 8);
        (counts_bytes && self.operand_count() == 2).then(|| self.operand(1).signed_integer())?
    }

    /// The type that an element pointer's first index counts.
    pub fn element_type(self) -> Option<AnyTypeEnum<'c>> {
        // SAFETY: asked of an element pointer only, and the type belongs to its context.
        self.is(Opcode::LLVMGetElementPtr).then(|| unsafe { AnyTypeEnum::new(LLVMGetGEPSourceElementType(self.raw)) })
    }
}

impl<'c> Builder<'c> {
    /// A cast to an integer of so many bits. It is the value itself if that is one.
    pub fn resize(&self, opcode: Opcode, value: Value<'c>, bits: u32) -> Value<'c> {
        // SAFETY: the type is made in the function's context.
        self.emit(|builder| unsafe {
            let ty = LLVMIntTypeInContext(self.function.context().raw(), bits);
            LLVMBuildCast(builder, opcode, value.raw, ty, UNNAMED)
        })
    }

    pub fn select(&self, condition: Value<'c>, yes: Value<'c>, no: Value<'c>) -> Value<'c> {
        // SAFETY: the operands are alive.
        self.emit(|builder| unsafe { LLVMBuildSelect(builder, condition.raw, yes.raw, no.raw, UNNAMED) })
    }

    /// The value itself, or any one value in place of poison.
    pub fn freeze(&self, value: Value<'c>) -> Value<'c> {
        // SAFETY: the operand is alive.
        self.emit(|builder| unsafe { LLVMBuildFreeze(builder, value.raw, UNNAMED) })
    }

    pub fn is_nan(&self, float: Value<'c>) -> Value<'c> {
        // SAFETY: the operand is alive.
        self.emit(|builder| unsafe {
            LLVMBuildFCmp(builder, LLVMRealPredicate::LLVMRealUNO, float.raw, float.raw, UNNAMED)
        })
    }

    /// Calls the form of an intrinsic such as `llvm.umin` for the type of its arguments, which is an integer's.
    pub fn intrinsic(&self, ir: &Ir<'c>, name: &str, arguments: &[Value<'c>]) -> Value<'c> {
        let types = Vec::from_iter(arguments.iter().map(|argument| argument.ty().into_int_type().into()));
        let ty = arguments[0].ty().into_int_type();
        self.call(ir.declare(&format!("{name}.i{}", ty.get_bit_width()), ty.fn_type(&types, false)), arguments)
    }

    /// The 64-bit integer that has these halves.
    pub fn join(&self, low: Value<'c>, high: Value<'c>) -> Value<'c> {
        self.resize(Opcode::LLVMBitCast, self.vector(&[low, high]), 64)
    }

    /// A vector of these integers, or the only one.
    pub fn vector(&self, elements: &[Value<'c>]) -> Value<'c> {
        if let [only] = *elements {
            return only;
        }
        let empty = Value::of(elements[0].ty().into_int_type().vec_type(elements.len() as u32).get_poison());
        (0..).zip(elements).fold(empty, |vector, (index, element)| {
            // SAFETY: the operands are alive.
            self.emit(|builder| unsafe {
                LLVMBuildInsertElement(builder, vector.raw, element.raw, self.u32(index).raw, UNNAMED)
            })
        })
    }

    /// The reverse of [`Self::vector`].
    pub fn elements(&self, vector: Value<'c>) -> Vec<Value<'c>> {
        let AnyTypeEnum::VectorType(ty) = vector.ty() else { return vec![vector] };
        let element = |index| {
            // SAFETY: the operands are alive.
            self.emit(|builder| unsafe { LLVMBuildExtractElement(builder, vector.raw, self.u32(index).raw, UNNAMED) })
        };
        (0..ty.get_size()).map(element).collect()
    }

    /// The generic pointer with this address.
    pub fn to_pointer(&self, address: Value<'c>) -> Value<'c> {
        let pointer = self.function.context().ptr_type(inkwell::AddressSpace::default()).as_type_ref();
        // SAFETY: the type is made in the function's context.
        self.emit(|builder| unsafe { LLVMBuildIntToPtr(builder, address.raw, pointer, UNNAMED) })
    }

    /// The pointer so many bytes further on.
    pub fn offset(&self, pointer: Value<'c>, bytes: Value<'c>) -> Value<'c> {
        let byte = self.function.context().i8_type().as_type_ref();
        // SAFETY: one index is passed, and said to be.
        self.emit(|builder| unsafe { LLVMBuildGEP2(builder, byte, pointer.raw, &mut { bytes.raw }, 1, UNNAMED) })
    }

    /// An element pointer with the indices of `model`, and another base. It promises nothing.
    pub fn offset_like(&self, model: Value<'c>, base: Value<'c>) -> Value<'c> {
        let ty = model.element_type().expect("it is an element pointer").as_type_ref();
        let mut indices = Vec::from_iter(model.operands().skip(1).map(|index| index.raw));
        // SAFETY: the indices are passed with their number.
        self.emit(|builder| unsafe {
            LLVMBuildGEP2(builder, ty, base.raw, indices.as_mut_ptr(), indices.len() as u32, UNNAMED)
        })
    }

    /// The address of an element of so many bytes, which must be in the same object as the first.
    pub fn element(&self, first: Value<'c>, size: u32, index: Value<'c>) -> Value<'c> {
        let ty = self.function.context().i8_type().array_type(size).as_type_ref();
        // SAFETY: one index is passed, and said to be.
        self.emit(|builder| unsafe { LLVMBuildInBoundsGEP2(builder, ty, first.raw, &mut { index.raw }, 1, UNNAMED) })
    }

    /// One PTX instruction that does nothing but compute an integer of 32 or 64 bits from others.
    pub fn ptx(&self, opcode: &str, bits: u32, operands: &[Value<'c>]) -> Value<'c> {
        let places = String::from_iter((1..=operands.len()).map(|place| format!(", ${place}")));
        self.ptx_text(&format!("{opcode} $0{places};"), bits, operands)
    }

    /// The same from its text, in which `$0` is the result.
    pub fn ptx_text(&self, text: &str, bits: u32, operands: &[Value<'c>]) -> Value<'c> {
        let register = |bits| if bits == Some(64) { "l" } else { "r" };
        let mut constraints = format!("={}", register(Some(bits)));
        for operand in operands {
            constraints += &format!(",{}", if operand.integer().is_some() { "n" } else { register(operand.bits()) });
        }
        let mut arguments: Vec<_> = operands.iter().map(|operand| operand.raw).collect();
        // SAFETY: the signature is made from the arguments, and each list and text is passed with its length.
        let call = self.emit(|builder| unsafe {
            let mut types: Vec<_> = arguments.iter().map(|&argument| LLVMTypeOf(argument)).collect();
            let (result, count) = (LLVMIntTypeInContext(self.function.context().raw(), bits), types.len() as u32);
            let signature = LLVMFunctionType(result, types.as_mut_ptr(), count, 0);
            let (dialect, [a, b]) = (LLVMInlineAsmDialect::LLVMInlineAsmDialectATT, [text, &constraints]);
            let code =
                LLVMGetInlineAsm(signature, a.as_ptr().cast(), a.len(), b.as_ptr().cast(), b.len(), 0, 0, dialect, 0);
            LLVMBuildCall2(builder, signature, code, arguments.as_mut_ptr(), count, UNNAMED)
        });
        // The number 0 makes `memory` mean none.
        ["memory", "nounwind", "willreturn"].into_iter().for_each(|attribute| call.add(attribute));
        call
    }
}

impl<'c> Ir<'c> {
    /// The intrinsic that tells the optimizer of a condition.
    pub fn assume(&self) -> Value<'c> {
        self.declare("llvm.assume", self.context().void_type().fn_type(&[self.integer_type(1).into()], false))
    }

    /// The low 32 bits of a wider constant.
    pub fn low_half(&self, constant: Value<'c>) -> Value<'c> {
        assert!(constant.is_constant() && constant.bits() > Some(32));
        // SAFETY: checked above.
        Value::made(unsafe { LLVMConstTrunc(constant.raw, self.integer_type(32).as_type_ref()) })
    }
}
