//! Copies blocks, within a function or into a new one.

use inkwell::llvm_sys::core::*;
use inkwell::types::BasicMetadataTypeEnum;
use rustc_hash::FxHashMap;

use super::{Builder, Ir, Opcode, Value};

/// The copy of each parameter, block and instruction.
#[derive(Default)]
pub struct Copies<'c>(FxHashMap<Value<'c>, Value<'c>>);

impl<'c> Copies<'c> {
    /// Anything that was not copied stands for itself.
    pub fn of(&self, original: Value<'c>) -> Value<'c> {
        self.0.get(&original).copied().unwrap_or(original)
    }

    /// Appends copies of blocks to a function. The copied phis keep their entries for other blocks.
    pub fn add_blocks(&mut self, blocks: &[Value<'c>], function: Value<'c>) {
        let originals = Vec::from_iter(blocks.iter().map(|block| Vec::from_iter(block.body())));
        for (&block, instructions) in blocks.iter().zip(&originals) {
            let builder = Builder::in_new_block(function);
            for &instruction in instructions {
                // The C API cannot change the blocks of a phi, so that is made anew.
                let is_phi = instruction.is(Opcode::LLVMPHI);
                let copy = if is_phi { builder.empty_phi_like(instruction) } else { builder.copy(instruction, &[]) };
                copy.copy_location(instruction);
                self.0.insert(instruction, copy);
            }
            self.0.insert(block, self.of(instructions[0]).block());
        }
        for instruction in originals.into_iter().flatten() {
            let copy = self.of(instruction);
            if instruction.is(Opcode::LLVMPHI) {
                instruction.incoming().into_iter().for_each(|(it, from)| copy.add_incoming(self.of(it), self.of(from)));
                continue;
            }
            for index in 0..instruction.operand_count() {
                self.0.get(&instruction.operand(index)).into_iter().for_each(|&new| copy.set_operand(index, new));
            }
        }
    }
}

impl<'c> Ir<'c> {
    /// A kernel without a body that has the attributes and the parameters of another, and then `further` ones.
    pub fn add_kernel_like(&self, model: Value<'c>, name: &str, further: &[BasicMetadataTypeEnum<'c>]) -> Value<'c> {
        let own = model.value_type().into_function_type().get_param_types();
        let kernel = self.add_kernel(name, self.context().void_type().fn_type(&[&own, further].concat(), false));
        kernel.copy_attributes(model);
        (0..own.len()).for_each(|index| kernel.copy_param_attributes(index, model, index));
        kernel
    }

    /// As [`Self::add_kernel_like`], with a copy of the body. It has no entry in the line tables, but its instructions keep
    /// their lines.
    pub fn copy_kernel(
        &self,
        kernel: Value<'c>,
        name: &str,
        further: &[BasicMetadataTypeEnum<'c>],
    ) -> (Value<'c>, Copies<'c>) {
        let copy = self.add_kernel_like(kernel, name, further);
        let mut copies = Copies(kernel.params().into_iter().zip(copy.params()).collect());
        copies.add_blocks(&kernel.blocks(), copy);
        (copy, copies)
    }
}

impl Value<'_> {
    /// Turns a kernel into a function that will be inlined into another with the same parameters.
    pub fn demote_kernel(self) {
        self.set_linkage(super::Linkage::LLVMInternalLinkage);
        self.force_inlining();
        self.note_edit();
        // SAFETY: `force_inlining` has checked that it is a function, and 0 is C's calling convention.
        unsafe { LLVMSetFunctionCallConv(self.raw, 0) };
        // The inliner would copy a value that is passed so, and state again for each copy what the caller's parameters say.
        for index in 0..self.params().len() {
            ["byval", "noalias"].into_iter().for_each(|name| self.remove_from_param(index, name));
        }
    }
}
