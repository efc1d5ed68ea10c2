//! Reads constants as the bytes and pointers that they stand for.

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMTypeRef;
use inkwell::llvm_sys::target::{LLVMABISizeOfType, LLVMGetModuleDataLayout, LLVMOffsetOfElement, LLVMTargetDataRef};

use super::{Opcode, Value};

/// The contents of a read-only variable, from some offset on.
#[derive(Default)]
pub struct Memory<'c> {
    /// Zeros where a pointer is.
    pub bytes: Vec<u8>,
    pointers: Vec<(usize, Value<'c>)>,
}

impl<'c> Memory<'c> {
    pub fn u32(&self, offset: usize) -> Option<u32> {
        Some(u32::from_le_bytes(*self.bytes.get(offset..)?.first_chunk()?))
    }

    pub fn u64(&self, offset: usize) -> Option<u64> {
        Some(u64::from_le_bytes(*self.bytes.get(offset..)?.first_chunk()?))
    }

    pub fn pointer(&self, offset: usize) -> Option<Value<'c>> {
        self.pointers.iter().find(|(at, _)| *at == offset).map(|&(_, pointer)| pointer)
    }

    /// The `&str` whose pointer and length are at this offset.
    pub fn str(&self, offset: usize) -> Option<String> {
        self.pointer(offset)?.pointee_str(self.u64(offset + 8)?)
    }

    /// Whether a pointer lies at an unaligned offset, or the size is not a whole number of pointers.
    pub fn has_packed_pointers(&self) -> bool {
        self.pointers.iter().any(|(offset, _)| !offset.is_multiple_of(8) || !self.bytes.len().is_multiple_of(8))
    }

    /// Handles what rustc writes: packed structs of byte strings, pointers and undefined padding.
    fn fill(&mut self, offset: usize, constant: Value<'c>, layout: LLVMTargetDataRef) {
        // SAFETY: each function gets the kind of constant that was just tested for.
        unsafe {
            if !LLVMIsAConstantStruct(constant.raw).is_null() {
                for (i, field) in constant.operands().enumerate() {
                    let field_offset = LLVMOffsetOfElement(layout, LLVMTypeOf(constant.raw), i as u32);
                    self.fill(offset + field_offset as usize, field, layout);
                }
            } else if !LLVMIsAConstantDataArray(constant.raw).is_null() && LLVMIsConstantString(constant.raw) != 0 {
                let mut len = 0;
                let start = LLVMGetAsString(constant.raw, &mut len);
                self.bytes[offset..offset + len].copy_from_slice(std::slice::from_raw_parts(start.cast(), len));
            } else if constant.base().is_global() {
                self.pointers.push((offset, constant));
            }
        }
    }
}

impl<'c> Value<'c> {
    /// The value of an integer constant of up to 64 bits, or of a pointer made from one.
    pub fn integer(self) -> Option<u64> {
        if self.is_constant() && self.is(Opcode::LLVMIntToPtr) {
            return self.operand(0).integer();
        }
        // SAFETY: the width and the value are asked of an integer constant only.
        unsafe {
            if !LLVMIsAConstantPointerNull(self.raw).is_null() {
                return Some(0);
            }
            (!LLVMIsAConstantInt(self.raw).is_null() && LLVMGetIntTypeWidth(LLVMTypeOf(self.raw)) <= 64)
                .then(|| LLVMConstIntGetZExtValue(self.raw))
        }
    }

    /// The bits of an integer constant of up to 128 bits, with its sign extended. The C API gives only 64, so this reads its text.
    pub fn wide_integer(self) -> Option<u128> {
        (self.is_constant() && self.bits().is_some()).then_some(())?;
        self.printed().split_once(' ')?.1.parse().ok().map(i128::cast_unsigned)
    }

    /// The initial contents of a variable.
    pub fn contents(self) -> Option<Memory<'c>> {
        let initializer = self.initializer()?;
        // SAFETY: a variable with an initializer is in a module, and has a sized type.
        let (layout, size) = unsafe {
            let layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(self.raw));
            (layout, LLVMABISizeOfType(layout, LLVMTypeOf(initializer.raw)))
        };
        let mut memory = Memory { bytes: vec![0; size as usize], pointers: Vec::new() };
        memory.fill(0, initializer, layout);
        Some(memory)
    }

    /// What a constant pointer into a read-only variable points to.
    pub fn pointee(self) -> Option<Memory<'c>> {
        let variable = self.base();
        let mut memory = variable.is_read_only().then(|| variable.contents())??;
        let offset = self.byte_offset()?;
        memory.bytes = memory.bytes.get(offset..)?.to_vec();
        memory.pointers = memory.pointers.iter().filter_map(|&(at, to)| Some((at.checked_sub(offset)?, to))).collect();
        Some(memory)
    }

    pub fn pointee_str(self, len: u64) -> Option<String> {
        String::from_utf8(self.pointee()?.bytes.get(..len as usize)?.to_vec()).ok()
    }

    /// The distance from [`base`](Self::base), where it is a constant that counts bytes or is zero.
    fn byte_offset(self) -> Option<usize> {
        if self.is(Opcode::LLVMAddrSpaceCast) {
            return self.operand(0).byte_offset();
        }
        if !self.is(Opcode::LLVMGetElementPtr) {
            return Some(0);
        }
        let indices: Vec<u64> = self.operands().skip(1).map(Self::integer).collect::<Option<_>>()?;
        // SAFETY: it is an element pointer.
        let element: LLVMTypeRef = unsafe { LLVMGetGEPSourceElementType(self.raw) };
        let step = match indices[..] {
            [bytes] if element == inkwell::types::AsTypeRef::as_type_ref(&self.context().i8_type()) => bytes,
            _ if indices.iter().all(|&index| index == 0) => 0,
            _ => return None,
        };
        self.operand(0).byte_offset()?.checked_add(step as usize)
    }

    /// The functions and variables that this constant names, however deeply.
    pub fn globals(self) -> Vec<Self> {
        if self.is_global() {
            vec![self]
        } else if self.is_constant() {
            self.operands().flat_map(Self::globals).collect()
        } else {
            Vec::new()
        }
    }
}
