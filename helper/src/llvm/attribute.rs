//! Attributes of functions, of their parameters and of calls, by name.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::context::ContextRef;
use inkwell::llvm_sys::core::{LLVMGetTypeAttributeValue, LLVMGetValueContext};
use inkwell::types::AnyTypeEnum;
use inkwell::values::{CallSiteValue, FunctionValue};

use super::revision::note_global_edit;
use super::{Ir, Value};
use crate::support::error::Result;

fn kind(name: &str) -> u32 {
    let kind = Attribute::get_named_enum_kind_id(name);
    assert!(kind != 0, "LLVM has no attribute `{name}`");
    kind
}

impl<'c> Value<'c> {
    pub(super) fn as_function(self) -> FunctionValue<'c> {
        assert!(self.is_function());
        // SAFETY: checked above.
        unsafe { FunctionValue::new(self.raw) }.expect("it is a function")
    }

    fn as_call(self) -> Option<CallSiteValue<'c>> {
        // SAFETY: only a call is wrapped.
        self.is_call().then(|| unsafe { CallSiteValue::new(self.raw) })
    }

    pub(super) fn context(self) -> ContextRef<'c> {
        // SAFETY: a value's context outlives it.
        unsafe { ContextRef::new(LLVMGetValueContext(self.raw)) }
    }

    /// Whether this function, or this call itself, has the attribute.
    pub fn has(self, name: &str) -> bool {
        match self.as_call() {
            Some(call) => call.get_enum_attribute(AttributeLoc::Function, kind(name)).is_some(),
            None => self.as_function().get_enum_attribute(AttributeLoc::Function, kind(name)).is_some(),
        }
    }

    /// Whether this is a function's parameter that has the attribute.
    pub fn param_has(self, name: &str) -> bool {
        let has = |function: Self| {
            let index = function.params().iter().position(|&param| param == self)?;
            function.as_function().get_enum_attribute(AttributeLoc::Param(index as u32), kind(name))
        };
        self.is_argument() && has(self.function()).is_some()
    }

    /// Adds an attribute to a function or a call.
    pub fn add(self, name: &str) {
        self.note_edit();
        let attribute = self.context().create_enum_attribute(kind(name), 0);
        match self.as_call() {
            Some(call) => call.add_attribute(AttributeLoc::Function, attribute),
            None => self.as_function().add_attribute(AttributeLoc::Function, attribute),
        }
    }

    /// Removes an attribute from a function or a call.
    pub fn remove(self, name: &str) {
        self.note_edit();
        match self.as_call() {
            Some(call) => call.remove_enum_attribute(AttributeLoc::Function, kind(name)),
            None => self.as_function().remove_enum_attribute(AttributeLoc::Function, kind(name)),
        }
    }

    /// Removes `noinline` from this function and its calls, where rustc repeats it.
    pub fn allow_inlining(self) {
        self.remove("noinline");
        self.calls().into_iter().for_each(|call| call.remove("noinline"));
    }

    /// Has `always-inline` inline this call, or every call of this function.
    pub fn force_inlining(self) {
        if self.is_call() {
            self.remove("noinline")
        } else {
            self.allow_inlining()
        }
        self.add("alwaysinline");
    }

    /// A function's string attribute.
    pub fn text(self, key: &str) -> Option<String> {
        let attribute = self.as_function().get_string_attribute(AttributeLoc::Function, key)?;
        Some(attribute.get_string_value().to_string_lossy().into_owned())
    }

    /// Sets or removes a function's string attribute.
    pub fn set_text(self, key: &str, value: Option<&str>) {
        self.note_edit();
        let function = self.as_function();
        function.remove_string_attribute(AttributeLoc::Function, key);
        if let Some(value) = value {
            function.add_attribute(AttributeLoc::Function, self.context().create_string_attribute(key, value));
        }
    }

    /// Adds an attribute to a function's parameter. `number` is 0 for one that takes none.
    pub fn add_to_param(self, index: usize, name: &str, number: u64) {
        self.note_edit();
        let attribute = self.context().create_enum_attribute(kind(name), number);
        self.as_function().add_attribute(AttributeLoc::Param(index as u32), attribute);
    }

    pub fn remove_from_param(self, index: usize, name: &str) {
        self.note_edit();
        self.as_function().remove_enum_attribute(AttributeLoc::Param(index as u32), kind(name));
    }

    pub fn copy_param_attributes(self, index: usize, from: Self, from_index: usize) {
        self.note_edit();
        for attribute in from.as_function().attributes(AttributeLoc::Param(from_index as u32)) {
            self.as_function().add_attribute(AttributeLoc::Param(index as u32), attribute);
        }
    }

    /// The type and stated alignment of a parameter that is passed by copy.
    pub fn by_value(self, index: usize) -> Option<(AnyTypeEnum<'c>, u64)> {
        let attribute = |name| self.as_function().get_enum_attribute(AttributeLoc::Param(index as u32), kind(name));
        // SAFETY: `byval` is a type attribute, and its type belongs to the context.
        let ty = unsafe { AnyTypeEnum::new(LLVMGetTypeAttributeValue(attribute("byval")?.as_mut_ptr())) };
        Some((ty, attribute("align").map_or(1, Attribute::get_enum_value)))
    }
}

impl Ir<'_> {
    /// Has every function flush subnormal `f32` values to zero.
    pub fn flush_subnormals(&self) -> Result<()> {
        note_global_edit();
        // LLVM 23 has another attribute for this. Its reader of bitcode, unlike the C API, turns the old one into that.
        let text = r#"define void @model() "denormal-fp-math-f32"="preserve-sign,preserve-sign" { ret void }"#;
        let model = self.session.read(&self.session.parse(text)?.bitcode())?;
        let attributes = model.functions()[0].as_function().attributes(AttributeLoc::Function);
        for function in self.functions().into_iter().filter(|function| function.is_defined()) {
            attributes.iter().for_each(|&it| function.as_function().add_attribute(AttributeLoc::Function, it));
        }
        Ok(())
    }
}
