//! Any LLVM value: a function, a variable, an instruction, a constant.
//!
//! Each method checks the kind of value that the C function behind it assumes. That, and the value being alive, is
//! what every `unsafe` block here rests on.

use std::iter::successors;
use std::marker::PhantomData;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMValueRef;
use inkwell::llvm_sys::{LLVMAtomicRMWBinOp, LLVMCallConv, LLVMFastMathAllowContract, LLVMTypeKind, LLVMVisibility};
use inkwell::types::{AnyTypeEnum, AsTypeRef};
use inkwell::values::AsValueRef;

use super::extract::COPY_MARK;
use super::{Linkage, Opcode, Ordering, Space, copy_text};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value<'c> {
    pub(super) raw: LLVMValueRef,
    context: PhantomData<&'c ()>,
}

macro_rules! kinds {
    ($($name:ident => $test:ident,)*) => {$(
        pub fn $name(self) -> bool {
            // SAFETY: the test takes any value.
            unsafe { !$test(self.raw).is_null() }
        }
    )*};
}

impl<'c> Value<'c> {
    pub(super) fn new(raw: LLVMValueRef) -> Option<Self> {
        if raw.is_null() { None } else { Some(Self { raw, context: PhantomData }) }
    }

    /// Wraps the result of a C function that never returns null.
    pub(super) fn made(raw: LLVMValueRef) -> Self {
        Self::new(raw).expect("LLVM returns a value")
    }

    pub fn of(value: impl AsValueRef + 'c) -> Self {
        Self::made(value.as_value_ref())
    }

    kinds! {
        is_function => LLVMIsAFunction,
        is_variable => LLVMIsAGlobalVariable,
        is_global => LLVMIsAGlobalValue,
        is_instruction => LLVMIsAInstruction,
        is_argument => LLVMIsAArgument,
        is_constant => LLVMIsAConstant,
        is_undefined => LLVMIsAUndefValue,
        is_call => LLVMIsACallInst,
        is_user => LLVMIsAUser,
    }

    pub fn name(self) -> String {
        let mut len = 0;
        // SAFETY: any value has a name, perhaps empty, of the length returned.
        unsafe { copy_text(LLVMGetValueName2(self.raw, &mut len), len) }
    }

    /// Reads the name without copying it.
    pub fn with_name<T>(self, read: impl FnOnce(&str) -> T + Send) -> T {
        let mut len = 0;
        // SAFETY: any value has a name of the length returned, which stays in place until the IR is edited. `read` is
        // `Send`, and so holds no value or module to edit it through.
        let name = unsafe {
            let start = LLVMGetValueName2(self.raw, &mut len);
            if len == 0 { &[] } else { std::slice::from_raw_parts(start.cast::<u8>(), len) }
        };
        read(&String::from_utf8_lossy(name))
    }

    pub fn printed(self) -> String {
        // SAFETY: any value can be printed, and the text is copied before it is freed.
        unsafe {
            let message = LLVMPrintValueToString(self.raw);
            let text = std::ffi::CStr::from_ptr(message).to_string_lossy().into_owned();
            LLVMDisposeMessage(message);
            text
        }
    }

    /// LLVM adds a number to a name that is taken.
    pub fn rename(self, name: &str) {
        self.note_edit();
        // SAFETY: LLVM copies that many bytes.
        unsafe { LLVMSetValueName2(self.raw, name.as_ptr().cast(), name.len()) }
    }

    /// The Rust path behind a symbol, or else the symbol. Each copy of a function has that of the original.
    pub fn path(self) -> String {
        let name = self.name();
        format!("{:#}", rustc_demangle::demangle(name.split(COPY_MARK).next().unwrap_or_default()))
    }

    pub fn ty(self) -> AnyTypeEnum<'c> {
        // SAFETY: the type belongs to the value's context.
        unsafe { AnyTypeEnum::new(LLVMTypeOf(self.raw)) }
    }

    pub fn is_pointer(self) -> bool {
        // SAFETY: any value has a type.
        unsafe { LLVMGetTypeKind(LLVMTypeOf(self.raw)) == LLVMTypeKind::LLVMPointerTypeKind }
    }

    /// Whether it is a pointer into this address space.
    pub fn points_into(self, space: Space) -> bool {
        // SAFETY: the address space is asked of a pointer type only.
        self.is_pointer() && unsafe { LLVMGetPointerAddressSpace(LLVMTypeOf(self.raw)) } == space as u32
    }

    pub fn operand_count(self) -> usize {
        // SAFETY: asked of a user only.
        if self.is_user() { unsafe { LLVMGetNumOperands(self.raw) as usize } } else { 0 }
    }

    pub fn operands(self) -> impl Iterator<Item = Self> {
        // SAFETY: each index is below the number of operands.
        (0..self.operand_count() as u32).filter_map(move |i| Self::new(unsafe { LLVMGetOperand(self.raw, i) }))
    }

    pub fn operand(self, index: usize) -> Self {
        assert!(index < self.operand_count(), "the value has no operand {index}");
        // SAFETY: checked above.
        Self::made(unsafe { LLVMGetOperand(self.raw, index as u32) })
    }

    pub fn set_operand(self, index: usize, value: Self) {
        assert!(self.is_instruction() && index < self.operand_count());
        self.note_edit();
        // SAFETY: checked above.
        unsafe { LLVMSetOperand(self.raw, index as u32, value.raw) }
    }

    /// Not for plain constants, of which LLVM keeps no uses.
    pub fn users(self) -> Vec<Self> {
        let mut users = Vec::new();
        // SAFETY: the list does not change while it is walked.
        unsafe {
            let mut link = LLVMGetFirstUse(self.raw);
            while !link.is_null() {
                users.push(Self::made(LLVMGetUser(link)));
                link = LLVMGetNextUse(link);
            }
        }
        users
    }

    pub fn replace_uses(self, with: Self) {
        assert!(self.ty().as_type_ref() == with.ty().as_type_ref());
        self.note_edit();
        // SAFETY: the types are equal.
        unsafe { LLVMReplaceAllUsesWith(self.raw, with.raw) }
    }

    /// Deletes an instruction, a function or a variable that nothing uses.
    pub fn erase(self) {
        assert!(self.users().is_empty(), "`{}` is still in use", self.name());
        self.note_edit();
        // SAFETY: each deleter gets its own kind, and no use is left to dangle.
        unsafe {
            if self.is_instruction() {
                LLVMInstructionEraseFromParent(self.raw);
            } else if self.is_function() {
                LLVMDeleteFunction(self.raw);
            } else {
                assert!(self.is_variable());
                LLVMDeleteGlobal(self.raw);
            }
        }
    }

    pub fn replace(self, with: Self) {
        self.replace_uses(with);
        self.erase();
    }
}

/// Functions and variables.
impl<'c> Value<'c> {
    pub fn is_defined(self) -> bool {
        // SAFETY: asked of a global only.
        self.is_global() && unsafe { LLVMIsDeclaration(self.raw) == 0 }
    }

    /// Not for a name under `llvm.` that this LLVM does not know.
    pub fn is_intrinsic(self) -> bool {
        // SAFETY: asked of a function only.
        self.is_function() && unsafe { LLVMGetIntrinsicID(self.raw) != 0 }
    }

    pub fn linkage(self) -> Linkage {
        assert!(self.is_global());
        // SAFETY: checked above.
        unsafe { LLVMGetLinkage(self.raw) }
    }

    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage)
    }

    pub fn set_linkage(self, linkage: Linkage) {
        assert!(self.is_global());
        self.note_edit();
        // SAFETY: checked above.
        unsafe {
            LLVMSetVisibility(self.raw, LLVMVisibility::LLVMDefaultVisibility);
            LLVMSetLinkage(self.raw, linkage);
        }
    }

    pub fn section(self) -> String {
        assert!(self.is_global());
        // SAFETY: checked above; the result is null or ends in a NUL.
        unsafe {
            let section = LLVMGetSection(self.raw);
            if section.is_null() { String::new() } else { std::ffi::CStr::from_ptr(section).to_string_lossy().into() }
        }
    }

    /// The type of a variable's contents, or a function's signature.
    pub fn value_type(self) -> AnyTypeEnum<'c> {
        assert!(self.is_global());
        // SAFETY: checked above.
        unsafe { AnyTypeEnum::new(LLVMGlobalGetValueType(self.raw)) }
    }

    pub fn alignment(self) -> u64 {
        assert!(self.is_variable() || self.is(Opcode::LLVMAlloca));
        // SAFETY: checked above.
        unsafe { LLVMGetAlignment(self.raw).max(1).into() }
    }

    pub fn raise_alignment(self, least: u64) {
        let alignment = self.alignment().max(least);
        self.note_edit();
        // SAFETY: `alignment` has checked the kind of value.
        unsafe { LLVMSetAlignment(self.raw, alignment as u32) }
    }

    pub fn initializer(self) -> Option<Self> {
        // SAFETY: asked of a variable only.
        self.is_variable().then(|| Self::new(unsafe { LLVMGetInitializer(self.raw) }))?
    }

    pub fn is_read_only(self) -> bool {
        // SAFETY: asked of a variable only.
        self.is_variable() && unsafe { LLVMIsGlobalConstant(self.raw) != 0 }
    }

    pub fn is_kernel(self) -> bool {
        // SAFETY: asked of a function only.
        self.is_function() && unsafe { LLVMGetFunctionCallConv(self.raw) } == LLVMCallConv::LLVMPTXKernelCallConv as u32
    }

    pub fn params(self) -> Vec<Self> {
        assert!(self.is_function());
        // SAFETY: checked above, and each index is below the count.
        unsafe { (0..LLVMCountParams(self.raw)).map(|i| Self::made(LLVMGetParam(self.raw, i))).collect() }
    }

    pub fn instructions(self) -> Vec<Self> {
        let mut all = Vec::new();
        self.append_instructions(&mut all);
        all
    }

    pub(super) fn append_instructions(self, all: &mut Vec<Self>) {
        assert!(self.is_function());
        // SAFETY: checked above, and the lists do not change while they are walked.
        unsafe {
            let mut block = LLVMGetFirstBasicBlock(self.raw);
            while !block.is_null() {
                let mut next = LLVMGetFirstInstruction(block);
                while let Some(instruction) = Self::new(next) {
                    all.push(instruction);
                    next = LLVMGetNextInstruction(next);
                }
                block = LLVMGetNextBasicBlock(block);
            }
        }
    }

    /// The direct calls of this function.
    pub fn calls(self) -> Vec<Self> {
        let mut calls = self.users();
        calls.retain(|user| user.callee() == Some(self));
        // A call that also passes the function as an argument is listed once per use.
        let mut seen = rustc_hash::FxHashSet::default();
        calls.retain(|&call| seen.insert(call));
        calls
    }
}

/// Instructions.
impl<'c> Value<'c> {
    pub fn opcode(self) -> Option<Opcode> {
        // SAFETY: each is asked of its own kind only.
        unsafe {
            if self.is_instruction() {
                Some(LLVMGetInstructionOpcode(self.raw))
            } else {
                (!LLVMIsAConstantExpr(self.raw).is_null()).then(|| LLVMGetConstOpcode(self.raw))
            }
        }
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    /// The next instruction in the same block.
    pub fn next(self) -> Option<Self> {
        assert!(self.is_instruction());
        // SAFETY: checked above.
        Self::new(unsafe { LLVMGetNextInstruction(self.raw) })
    }

    /// The function that holds this instruction or has this parameter.
    pub fn function(self) -> Self {
        assert!(self.is_instruction() || self.is_argument());
        // SAFETY: checked above; instructions here are always inside a block of a function.
        Self::made(unsafe {
            if self.is_argument() {
                LLVMGetParamParent(self.raw)
            } else {
                LLVMGetBasicBlockParent(LLVMGetInstructionParent(self.raw))
            }
        })
    }

    /// The type of a local variable.
    pub fn allocated_type(self) -> Option<AnyTypeEnum<'c>> {
        // SAFETY: asked of an `alloca` only, and the type belongs to its context.
        self.is(Opcode::LLVMAlloca).then(|| unsafe { AnyTypeEnum::new(LLVMGetAllocatedType(self.raw)) })
    }

    /// What a call calls: a function, inline assembly or a pointer.
    pub fn called(self) -> Option<Self> {
        // SAFETY: asked of a call only.
        self.is_call().then(|| Self::made(unsafe { LLVMGetCalledValue(self.raw) }))
    }

    /// The function of a direct call.
    pub fn callee(self) -> Option<Self> {
        self.called().filter(|called| called.is_function())
    }

    /// Whether this is a call of inline assembly.
    pub fn is_assembly(self) -> bool {
        // SAFETY: the test takes any value.
        self.called().is_some_and(|called| unsafe { !LLVMIsAInlineAsm(called.raw).is_null() })
    }

    /// The text of a call to inline assembly.
    pub fn assembly(self) -> Option<String> {
        let called = self.called()?;
        let mut len = 0;
        // SAFETY: the text is asked of inline assembly only, and has the length returned.
        unsafe {
            (!LLVMIsAInlineAsm(called.raw).is_null())
                .then(|| copy_text(LLVMGetInlineAsmAsmString(called.raw, &mut len), len))
        }
    }

    /// Gives a call of inline assembly another text.
    pub fn set_assembly(self, text: &str) {
        let (old, constraints) = self.called().zip(self.assembly_constraints()).expect("it calls assembly");
        // SAFETY: `old` is inline assembly, and both strings have their lengths.
        let new = unsafe {
            LLVMGetInlineAsm(
                LLVMGetInlineAsmFunctionType(old.raw),
                text.as_ptr().cast(),
                text.len(),
                constraints.as_ptr().cast(),
                constraints.len(),
                LLVMGetInlineAsmHasSideEffects(old.raw),
                LLVMGetInlineAsmNeedsAlignedStack(old.raw),
                LLVMGetInlineAsmDialect(old.raw),
                LLVMGetInlineAsmCanUnwind(old.raw),
            )
        };
        self.set_operand(self.operand_count() - 1, Self { raw: new, ..old });
    }

    /// The constraints of the inline assembly that a call runs, such as `=r,l,~{memory}`.
    pub fn assembly_constraints(self) -> Option<String> {
        let called = self.called()?;
        let mut len = 0;
        // SAFETY: the text is asked of inline assembly only, and has the length returned.
        unsafe {
            (!LLVMIsAInlineAsm(called.raw).is_null())
                .then(|| copy_text(LLVMGetInlineAsmConstraintString(called.raw, &mut len), len))
        }
    }

    pub fn arguments(self) -> Vec<Self> {
        assert!(self.is_call());
        // SAFETY: checked above.
        self.operands().take(unsafe { LLVMGetNumArgOperands(self.raw) } as usize).collect()
    }

    /// The address that a load, a store or an atomic instruction accesses, with its index among the operands.
    pub fn address(self) -> Option<(usize, Self)> {
        let index = match self.opcode()? {
            Opcode::LLVMLoad | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => 0,
            Opcode::LLVMStore => 1,
            _ => return None,
        };
        Some((index, self.operand(index)))
    }

    /// The ordering of an atomic access; for a compare-and-exchange, on success and on failure.
    pub fn orderings(self) -> Option<[Ordering; 2]> {
        self.address()?;
        // SAFETY: it is a memory access, and each getter gets its own kind.
        let orderings = unsafe {
            if self.is(Opcode::LLVMAtomicCmpXchg) {
                [LLVMGetCmpXchgSuccessOrdering(self.raw), LLVMGetCmpXchgFailureOrdering(self.raw)]
            } else {
                [LLVMGetOrdering(self.raw); 2]
            }
        };
        (orderings[0] != Ordering::LLVMAtomicOrderingNotAtomic).then_some(orderings)
    }

    /// Whether this is an atomic swap.
    pub fn is_exchange(self) -> bool {
        // SAFETY: asked of a read-modify-write only.
        self.is(Opcode::LLVMAtomicRMW)
            && unsafe { LLVMGetAtomicRMWBinOp(self.raw) } == LLVMAtomicRMWBinOp::LLVMAtomicRMWBinOpXchg
    }

    /// Whether this is an atomic addition of floats.
    pub fn is_atomic_float_sum(self) -> bool {
        // SAFETY: asked of a read-modify-write only.
        self.is(Opcode::LLVMAtomicRMW)
            && unsafe { LLVMGetAtomicRMWBinOp(self.raw) } == LLVMAtomicRMWBinOp::LLVMAtomicRMWBinOpFAdd
    }

    /// Whether this is a fence against the compiler only.
    pub fn is_compiler_fence(self) -> bool {
        // SAFETY: asked of a fence only.
        self.is(Opcode::LLVMFence) && unsafe { LLVMIsAtomicSingleThread(self.raw) != 0 }
    }

    /// Makes an atomic access relaxed.
    pub fn relax(self) {
        assert!(self.orderings().is_some());
        self.note_edit();
        let relaxed = Ordering::LLVMAtomicOrderingMonotonic;
        // SAFETY: it is an atomic access, and each setter gets its own kind.
        unsafe {
            if self.is(Opcode::LLVMAtomicCmpXchg) {
                LLVMSetCmpXchgFailureOrdering(self.raw, relaxed);
                LLVMSetCmpXchgSuccessOrdering(self.raw, relaxed);
            } else {
                LLVMSetOrdering(self.raw, relaxed);
            }
        }
    }

    /// Lets LLVM fuse this floating-point operation with another that allows it.
    pub fn allow_contraction(self) {
        self.note_edit();
        // SAFETY: the flags are touched only on an instruction that has them.
        unsafe {
            assert!(self.is_instruction() && LLVMCanValueUseFastMathFlags(self.raw) != 0);
            LLVMSetFastMathFlags(self.raw, LLVMGetFastMathFlags(self.raw) | LLVMFastMathAllowContract);
        }
    }

    /// The pointer that this one is an offset or a cast of.
    pub fn base(self) -> Self {
        let derived = |value: Self| value.is(Opcode::LLVMGetElementPtr) || value.is(Opcode::LLVMAddrSpaceCast);
        // Unreachable code may define a pointer in terms of itself, hence the limit.
        successors(Some(self), |&value| derived(value).then(|| value.operand(0))).take(1000).last().unwrap_or(self)
    }
}
