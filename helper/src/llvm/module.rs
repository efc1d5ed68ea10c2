//! Contexts and modules: reading, linking, listing and adding globals.

use std::cell::RefCell;
use std::ffi::c_void;
use std::path::Path;

use inkwell::AddressSpace;
use inkwell::context::Context;
use inkwell::llvm_sys::LLVMCallConv;
use inkwell::llvm_sys::LLVMDiagnosticSeverity::LLVMDSError;
use inkwell::llvm_sys::bit_reader::{LLVMGetBitcodeModuleInContext2, LLVMParseBitcodeInContext2};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::linker::LLVMLinkModules2;
use inkwell::llvm_sys::prelude::LLVMDiagnosticInfoRef;
use inkwell::llvm_sys::target::{
    LLVMABIAlignmentOfType, LLVMABISizeOfType, LLVMGetModuleDataLayout, LLVMStoreSizeOfType,
};
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;
use inkwell::types::{AsTypeRef, FunctionType};
use inkwell::values::{BasicMetadataValueEnum, BasicValueEnum, PointerValue};

use super::revision::note_global_edit;
use super::{Linkage, Space, Value};
use crate::support::error::{Error, Result};

/// An LLVM context whose errors are collected. Left alone, LLVM prints them and exits the process.
pub struct Session {
    context: Context,
    // Boxed so that its address, which the context holds, stays put. It is dropped after the context.
    errors: Box<RefCell<Vec<String>>>,
}

extern "C" fn collect_error(diagnostic: LLVMDiagnosticInfoRef, errors: *mut c_void) {
    // SAFETY: LLVM passes a diagnostic, and the pointer that `Session::new` registered.
    unsafe {
        if LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError {
            let text = LLVMGetDiagInfoDescription(diagnostic);
            let message = std::ffi::CStr::from_ptr(text).to_string_lossy().into_owned();
            LLVMDisposeMessage(text);
            (*errors.cast::<RefCell<Vec<String>>>()).borrow_mut().push(message);
        }
    }
}

impl Session {
    pub fn new() -> Self {
        let session = Self { context: Context::create(), errors: Box::default() };
        let errors = std::ptr::from_ref(&*session.errors).cast_mut().cast();
        // SAFETY: the list outlives the context, and both stay on one thread.
        unsafe { LLVMContextSetDiagnosticHandler(session.context.raw(), Some(collect_error), errors) };
        session
    }

    /// Fails with the errors that LLVM has reported since the last call, or if `failed`.
    pub(super) fn check(&self, failed: bool) -> Result<()> {
        let errors = self.errors.take();
        if failed || !errors.is_empty() { Err(crate::support::versions::explain(errors.join("\n"))) } else { Ok(()) }
    }

    pub fn read(&self, bitcode: &[u8]) -> Result<Ir<'_>> {
        let buffer = MemoryBuffer::create_from_memory_range(bitcode, "kernels");
        let mut module = std::ptr::null_mut();
        // SAFETY: the buffer outlives the call, and on success the module is ours.
        unsafe {
            self.check(LLVMParseBitcodeInContext2(self.context.raw(), buffer.as_mut_ptr(), &mut module) != 0)?;
            Ok(self.own(Module::new(module)))
        }
    }

    /// Reads a module that is only to be linked. The bodies of the functions that are left out are never parsed.
    pub fn read_lazily(&self, bitcode: &[u8]) -> Result<Ir<'_>> {
        let buffer = std::mem::ManuallyDrop::new(MemoryBuffer::create_from_memory_range_copy(bitcode, "library"));
        let mut module = std::ptr::null_mut();
        // SAFETY: the module takes over the buffer, and on success the module is ours.
        unsafe {
            self.check(LLVMGetBitcodeModuleInContext2(self.context.raw(), buffer.as_mut_ptr(), &mut module) != 0)?;
            Ok(self.own(Module::new(module)))
        }
    }

    pub fn empty(&self) -> Result<Ir<'_>> {
        self.parse(&format!("target triple = \"{}\"", crate::support::targets::TRIPLE))
    }

    pub fn parse(&self, text: &str) -> Result<Ir<'_>> {
        let buffer = MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "text");
        let module = self.context.create_module_from_ir(buffer).map_err(|error| Error::Llvm(error.to_string()))?;
        Ok(self.own(module))
    }

    fn own<'c>(&'c self, module: Module<'c>) -> Ir<'c> {
        // Its values may have the addresses of those of a module that has been dropped.
        note_global_edit();
        Ir { module, session: self }
    }
}

fn address(variable: Value) -> PointerValue {
    assert!(variable.is_variable());
    // SAFETY: a variable is a pointer.
    unsafe { PointerValue::new(variable.raw) }
}

fn initializer(variable: Value) -> BasicValueEnum {
    // SAFETY: an initializer is a constant of a sized type.
    unsafe { BasicValueEnum::new(variable.initializer().expect("the variable is defined").raw) }
}

/// A module.
pub struct Ir<'c> {
    pub(super) module: Module<'c>,
    pub(super) session: &'c Session,
}

impl<'c> Ir<'c> {
    pub fn context(&self) -> &'c Context {
        &self.session.context
    }

    pub fn session(&self) -> &'c Session {
        self.session
    }

    pub fn link(&self, other: Ir<'c>) -> Result<()> {
        note_global_edit();
        let other = std::mem::ManuallyDrop::new(other.module);
        // SAFETY: both are in one context, and the call destroys the second, which is therefore not dropped.
        self.session.check(unsafe { LLVMLinkModules2(self.module.as_mut_ptr(), other.as_mut_ptr()) } != 0)
    }

    /// Takes another module's triple and data layout.
    pub fn adopt_target(&self, other: &Self) {
        note_global_edit();
        self.module.set_triple(&other.module.get_triple());
        self.module.set_data_layout(&other.module.get_data_layout());
    }

    /// Links in, as internal definitions, those parts of some IR text that this module has declared.
    pub fn link_text(&self, text: &str) -> Result<()> {
        note_global_edit();
        let library = self.session.parse(text)?;
        library.adopt_target(self);
        let definitions = library.definitions();
        let optional = definitions.iter().filter(|global| global.linkage() == Linkage::LLVMLinkOnceODRLinkage);
        let names: Vec<_> = optional.map(|global| global.name()).collect();
        self.link(library)?;
        for global in names.iter().filter_map(|name| self.global(name)) {
            global.set_linkage(Linkage::LLVMInternalLinkage);
        }
        Ok(())
    }

    pub fn verify(&self) -> Result<()> {
        self.module.verify().map_err(|error| Error::Llvm(error.to_string()))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        crate::support::system::files::write(path, self.module.write_bitcode_to_memory().as_slice())
    }

    pub fn text(&self) -> String {
        self.module.to_string()
    }

    pub fn strip_debug_info(&self) {
        note_global_edit();
        self.module.strip_debug_info();
    }

    pub fn functions(&self) -> Vec<Value<'c>> {
        self.module.get_functions().map(Value::of).collect()
    }

    pub fn variables(&self) -> Vec<Value<'c>> {
        self.module.get_globals().map(Value::of).collect()
    }

    /// The functions and variables that are defined here, without LLVM's own lists such as `llvm.used`.
    pub fn definitions(&self) -> Vec<Value<'c>> {
        let globals = self.functions().into_iter().chain(self.variables());
        globals.filter(|global| global.is_defined() && global.linkage() != Linkage::LLVMAppendingLinkage).collect()
    }

    pub fn kernels(&self) -> Vec<Value<'c>> {
        self.functions().into_iter().filter(|function| function.is_kernel() && function.is_defined()).collect()
    }

    pub fn instructions(&self) -> Vec<Value<'c>> {
        let mut all = Vec::new();
        self.functions().into_iter().for_each(|function| function.append_instructions(&mut all));
        all
    }

    pub fn function(&self, name: &str) -> Option<Value<'c>> {
        self.module.get_function(name).map(Value::of)
    }

    /// A function or a variable.
    pub fn global(&self, name: &str) -> Option<Value<'c>> {
        self.function(name).or_else(|| self.module.get_global(name).map(Value::of))
    }

    /// The direct calls of a function, if there is one of this name.
    pub fn calls(&self, name: &str) -> Vec<Value<'c>> {
        self.function(name).map(Value::calls).unwrap_or_default()
    }

    /// The function of this name, declared if it is new.
    pub fn declare(&self, name: &str, signature: FunctionType<'c>) -> Value<'c> {
        self.function(name).unwrap_or_else(|| Value::of(self.module.add_function(name, signature, None)))
    }

    /// The undefined byte of this name, declared if it is new.
    pub fn external(&self, name: &str, space: Space) -> Value<'c> {
        let declare = || self.module.add_global(self.context().i8_type(), Some(AddressSpace::from(space as u16)), name);
        Value::of(self.module.get_global(name).unwrap_or_else(declare))
    }

    /// The low 32 bits of a variable's address, as a constant.
    pub fn address_as_u32(&self, variable: Value<'c>) -> Value<'c> {
        Value::of(address(variable).const_to_int(self.context().i32_type()))
    }

    /// A new function that is waiting for its body, and will be inlined.
    pub fn add_helper(&self, signature: FunctionType<'c>) -> Value<'c> {
        let function = Value::of(self.module.add_function("helper", signature, None));
        function.set_linkage(Linkage::LLVMInternalLinkage);
        function.add("alwaysinline");
        function.add("nounwind");
        function
    }

    /// A new kernel that is waiting for its body.
    pub fn add_kernel(&self, name: &str, signature: FunctionType<'c>) -> Value<'c> {
        let kernel = self.module.add_function(name, signature, None);
        kernel.set_call_conventions(LLVMCallConv::LLVMPTXKernelCallConv as u32);
        Value::of(kernel)
    }

    /// A generic pointer to new shared memory.
    pub fn add_shared(&self, size: u32, align: u32) -> Value<'c> {
        note_global_edit();
        let ty = self.context().i8_type().array_type(size);
        let variable = self.module.add_global(ty, Some(AddressSpace::from(Space::Shared as u16)), "shared");
        variable.set_linkage(inkwell::module::Linkage::Internal);
        variable.set_alignment(align);
        variable.set_initializer(&ty.get_undef());
        // Without this, a load that LLVM sees no store for would be undefined rather than arbitrary.
        variable.set_externally_initialized(true);
        Value::of(variable.as_pointer_value().const_address_space_cast(self.pointer_type(Space::Generic)))
    }

    /// A generic pointer to the dynamic shared memory, whose size the launch gives.
    pub fn add_dynamic_shared(&self, align: u32) -> Value<'c> {
        let space = Some(AddressSpace::from(Space::Shared as u16));
        let variable = self.module.add_global(self.context().i8_type().array_type(0), space, "__warpsmith_dynamic");
        variable.set_alignment(align);
        Value::of(variable.as_pointer_value().const_address_space_cast(self.pointer_type(Space::Generic)))
    }

    /// Replaces a variable with one in `space` whose contents the optimizer cannot know, since the host may set them.
    pub fn make_host_visible(&self, variable: Value<'c>, space: Space) -> Value<'c> {
        let contents = initializer(variable);
        let visible = self.module.add_global(contents.get_type(), Some(AddressSpace::from(space as u16)), "visible");
        visible.set_alignment(variable.alignment() as u32);
        visible.set_initializer(&contents);
        visible.set_externally_initialized(true);
        // A cast from the generic space to itself would be invalid.
        variable.replace(Value::of(visible.as_pointer_value().const_cast(self.pointer_type(Space::Generic))));
        Value::of(visible)
    }

    /// Replaces a read-only variable with one that has the address of the variable `tail` after its bytes.
    pub fn extend(&self, variable: Value<'c>, tail: Value<'c>) {
        let head = initializer(variable);
        let contents = self.context().const_struct(&[head, address(tail).into()], true);
        let longer = self.module.add_global(contents.get_type(), None, "location");
        longer.set_linkage(inkwell::module::Linkage::Private);
        longer.set_constant(true);
        longer.set_alignment(variable.alignment() as u32);
        longer.set_initializer(&contents);
        variable.replace(Value::of(longer));
    }

    /// Replaces a variable with one that is aligned to `unit` bytes and a multiple of that in size.
    pub fn pad(&self, variable: Value<'c>, unit: u64) {
        let (head, old) = (initializer(variable), self.module.get_global(&variable.name()).expect("it has a name"));
        let size = self.size_and_alignment(head.get_type()).0;
        let tail = self.context().i8_type().array_type((size.next_multiple_of(unit) - size) as u32);
        // Shared memory must have no initial value, not even in part.
        let contents = self.context().const_struct(&[head, tail.get_undef().into()], true);
        let space = old.as_pointer_value().get_type().get_address_space();
        let (name, padded) = (variable.name(), self.module.add_global(contents.get_type(), Some(space), ""));
        padded.set_linkage(old.get_linkage());
        padded.set_externally_initialized(old.is_externally_initialized());
        padded.set_alignment(variable.alignment().max(unit) as u32);
        padded.set_initializer(&contents);
        variable.replace(Value::of(padded));
        Value::of(padded).rename(&name);
    }

    /// The intrinsic that reads a 32-bit special register, such as `tid.x`.
    pub fn special_register(&self, name: &str) -> Value<'c> {
        self.declare(&format!("llvm.nvvm.read.ptx.sreg.{name}"), self.context().i32_type().fn_type(&[], false))
    }

    pub fn integer_type(&self, bits: u32) -> inkwell::types::IntType<'c> {
        // SAFETY: the type is made in this module's context.
        unsafe { inkwell::types::IntType::new(LLVMIntTypeInContext(self.context().raw(), bits)) }
    }

    pub fn pointer_type(&self, space: Space) -> inkwell::types::PointerType<'c> {
        self.context().ptr_type(AddressSpace::from(space as u16))
    }

    pub fn size_and_alignment(&self, ty: impl AsTypeRef) -> (u64, u64) {
        // SAFETY: the layout is asked of a sized type only.
        unsafe {
            assert!(LLVMTypeIsSized(ty.as_type_ref()) != 0);
            let layout = LLVMGetModuleDataLayout(self.module.as_mut_ptr());
            (LLVMABISizeOfType(layout, ty.as_type_ref()), LLVMABIAlignmentOfType(layout, ty.as_type_ref()).into())
        }
    }

    /// The bytes that a store of this type writes, which leaves out the padding after a vector of three.
    pub fn stored_size(&self, ty: impl AsTypeRef) -> u64 {
        // SAFETY: the layout is asked of a sized type only.
        unsafe {
            assert!(LLVMTypeIsSized(ty.as_type_ref()) != 0);
            LLVMStoreSizeOfType(LLVMGetModuleDataLayout(self.module.as_mut_ptr()), ty.as_type_ref())
        }
    }

    /// The value of an integer module flag.
    pub fn flag(&self, key: &str) -> Option<u64> {
        match self.module.get_flag(key)?.get_node_values()?.first()? {
            BasicMetadataValueEnum::IntValue(value) => value.get_zero_extended_constant(),
            _ => None,
        }
    }
}

#[test]
fn a_variable_that_the_host_sees_can_be_read_back_as_text() {
    for space in [Space::Generic, Space::Constant] {
        let session = Session::new();
        let ir = session.parse("@x = global i32 1 \n define ptr @f() { ret ptr @x }").unwrap();
        ir.make_host_visible(ir.global("x").unwrap(), space);
        session.parse(&ir.text()).unwrap();
    }
}
