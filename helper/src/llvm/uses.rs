//! Quick questions about uses and calls, and the instructions with which passes test or pin a value.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{LLVMInstructionGetDebugLoc, LLVMInstructionSetDebugLoc};
use inkwell::types::AsTypeRef;
use inkwell::values::{AsValueRef, CallSiteValue};

use super::build::UNNAMED;
use super::{Builder, Value, non_null};

impl Value<'_> {
    /// Unlike a count of [`users`](Self::users), this takes the same time however many there are.
    pub fn has_one_use(self) -> bool {
        // SAFETY: the first takes any value, and the second a use that is not null.
        unsafe { non_null(LLVMGetFirstUse(self.raw)).is_some_and(|first| LLVMGetNextUse(first).is_null()) }
    }

    /// An attribute of a call, or else of the function that it calls.
    fn call_attribute(self, name: &str) -> Option<Attribute> {
        assert!(self.is_call());
        // SAFETY: checked above.
        let (call, kind) = (unsafe { CallSiteValue::new(self.raw) }, Attribute::get_named_enum_kind_id(name));
        let of_callee = || self.callee()?.as_function().get_enum_attribute(AttributeLoc::Function, kind);
        call.get_enum_attribute(AttributeLoc::Function, kind).or_else(of_callee)
    }

    /// Whether a call says that it always comes back.
    pub fn will_return(self) -> bool {
        self.call_attribute("willreturn").is_some()
    }

    /// Whether other threads may take part in a call.
    pub fn is_convergent(self) -> bool {
        self.call_attribute("convergent").is_some()
    }

    /// Whether a call touches no memory and has no other effect.
    pub fn is_pure_call(self) -> bool {
        // SAFETY: asked of inline assembly only.
        let is_volatile = |code: Self| unsafe { LLVMGetInlineAsmHasSideEffects(code.raw) != 0 };
        // The number 0 makes `memory` mean none.
        self.call_attribute("memory").is_some_and(|it| it.get_enum_value() == 0)
            && !self.called().filter(|_| self.is_assembly()).is_some_and(is_volatile)
    }

    /// Gives this instruction the source location of another in the same function, or in the one that that is a copy of.
    pub fn copy_location(self, from: Self) {
        assert!(self.is_instruction() && from.is_instruction());
        self.note_edit();
        // SAFETY: checked above; a null location removes the old one.
        unsafe { LLVMInstructionSetDebugLoc(self.raw, LLVMInstructionGetDebugLoc(from.raw)) }
    }

    /// Gives this function the attributes of another, but not those of its parameters.
    pub fn copy_attributes(self, from: Self) {
        self.note_edit();
        for attribute in from.as_function().attributes(AttributeLoc::Function) {
            self.as_function().add_attribute(AttributeLoc::Function, attribute);
        }
    }
}

impl<'c> Builder<'c> {
    /// A phi that has the type of `model`, and is waiting for its values.
    pub fn empty_phi_like(&self, model: Value<'c>) -> Value<'c> {
        // SAFETY: the builder has a position, and any value has a type.
        self.emit(|builder| unsafe { LLVMBuildPhi(builder, LLVMTypeOf(model.raw), UNNAMED) })
    }

    /// A stack slot that can hold `value`.
    pub fn slot_for(&self, value: Value<'c>, name: &str) -> Value<'c> {
        // SAFETY: the builder has a position, and any value has a type.
        let slot = self.emit(|builder| unsafe { LLVMBuildAlloca(builder, LLVMTypeOf(value.raw), UNNAMED) });
        slot.rename(name);
        slot
    }

    pub fn store_volatile(&self, value: Value<'c>, pointer: Value<'c>) {
        // SAFETY: the operands are alive, and the flag is set on a store.
        unsafe { LLVMSetVolatile(self.emit(|builder| LLVMBuildStore(builder, value.raw, pointer.raw)).raw, 1) }
    }

    /// Empty assembly that has a side effect, and so needs this 64-bit integer to be computed by here.
    pub fn demand(&self, value: Value<'c>) {
        let context = self.function.context();
        let signature = context.void_type().fn_type(&[context.i64_type().into()], false);
        let code = context.create_inline_asm(signature, String::new(), "l".into(), true, false, None, false);
        let (signature, code) = (signature.as_type_ref(), code.as_value_ref());
        // SAFETY: the signature is the assembly's own, and takes one argument.
        self.emit(|builder| unsafe { LLVMBuildCall2(builder, signature, code, &mut { value.raw }, 1, UNNAMED) });
    }

    pub fn boolean(&self, truth: bool) -> Value<'c> {
        Value::of(self.function.context().bool_type().const_int(truth.into(), false))
    }
}
