//! Requests about a loop, which are metadata on the blocks that branch back in it.

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};
use inkwell::llvm_sys::prelude::{LLVMMetadataRef, LLVMValueRef};

use super::Value;

/// Beside a request, it says that a pass made it and may take it back.
const HELD: &str = "warpsmith.held";

impl Value<'_> {
    /// Whether the branch that ends this block carries a request about its loop, other than [`Self::hold_loop`]'s.
    pub fn has_loop_request(self) -> bool {
        !self.loop_node().is_null() && !self.is_loop_held()
    }

    /// Puts one request, such as `llvm.loop.unroll.count` and 8, on all the blocks that branch back in a loop.
    pub fn request_of_loop(latches: &[Self], name: &str, number: Option<u32>) {
        Self::set_requests(latches, &[(name, number)]);
    }

    /// Keeps LLVM from unrolling a loop, until another request takes the place of this one.
    pub fn hold_loop(latches: &[Self]) {
        Self::set_requests(latches, &[("llvm.loop.unroll.disable", None), (HELD, None)]);
    }

    pub fn is_loop_held(self) -> bool {
        let node = self.loop_node();
        // SAFETY: it is a node, and the vector has room for every operand.
        !node.is_null()
            && unsafe {
                let mut requests = vec![std::ptr::null_mut(); LLVMGetMDNodeNumOperands(node) as usize];
                LLVMGetMDNodeOperands(node, requests.as_mut_ptr());
                requests.contains(&LLVMMetadataAsValue(self.context().raw(), self.request(HELD, None)))
            }
    }

    pub fn clear_loop_requests(self) {
        self.end().note_edit();
        // SAFETY: the end of a block is an instruction, and null removes the metadata.
        unsafe { LLVMSetMetadata(self.end().raw, self.loop_kind(), std::ptr::null_mut()) }
    }

    fn loop_kind(self) -> u32 {
        self.context().get_kind_id("llvm.loop")
    }

    fn loop_node(self) -> LLVMValueRef {
        // SAFETY: the end of a block is an instruction.
        unsafe { LLVMGetMetadata(self.end().raw, self.loop_kind()) }
    }

    /// Equal requests are one node.
    fn request(self, name: &str, number: Option<u32>) -> LLVMMetadataRef {
        let context = self.context();
        let constant = |number: u32| Self::of(context.i32_type().const_int(number.into(), false)).raw;
        // SAFETY: the name and the list are passed with their lengths.
        unsafe {
            let mut request = vec![LLVMMDStringInContext2(context.raw(), name.as_ptr().cast(), name.len())];
            request.extend(number.map(|number| LLVMValueAsMetadata(constant(number))));
            LLVMMDNodeInContext2(context.raw(), request.as_mut_ptr(), request.len())
        }
    }

    fn set_requests(latches: &[Self], requests: &[(&str, Option<u32>)]) {
        let Some(first) = latches.first() else { return };
        let context = first.context().raw();
        // SAFETY: the list is passed with its length. The temporary node is freed by its replacement, which makes the
        // loop's node refer to itself, as LLVM demands.
        unsafe {
            let itself = LLVMTemporaryMDNode(context, std::ptr::null_mut(), 0);
            let mut parts = vec![itself];
            parts.extend(requests.iter().map(|&(name, number)| first.request(name, number)));
            let node = LLVMMDNodeInContext2(context, parts.as_mut_ptr(), parts.len());
            LLVMMetadataReplaceAllUsesWith(itself, node);
            for latch in latches {
                latch.end().note_edit();
                LLVMSetMetadata(latch.end().raw, first.loop_kind(), LLVMMetadataAsValue(context, node));
            }
        }
    }
}
