//! Basic blocks, branches and phis. A block is a [`Value`] too.

use std::iter::successors;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::LLVMBasicBlockRef;

use super::{Builder, Opcode, Value, non_null};
use crate::support::versions;

impl<'c> Value<'c> {
    fn of_block(block: LLVMBasicBlockRef) -> Self {
        // SAFETY: callers pass a block that LLVM has just given them.
        Self::made(unsafe { LLVMBasicBlockAsValue(block) })
    }

    fn as_block(self) -> LLVMBasicBlockRef {
        // SAFETY: the test takes any value, and the cast follows it.
        unsafe {
            assert!(LLVMValueIsBasicBlock(self.raw) != 0);
            LLVMValueAsBasicBlock(self.raw)
        }
    }

    /// A function's blocks, the entry first.
    pub fn blocks(self) -> Vec<Self> {
        assert!(self.is_function());
        // SAFETY: checked above, and the list does not change while it is walked.
        unsafe {
            successors(non_null(LLVMGetFirstBasicBlock(self.raw)), |&block| non_null(LLVMGetNextBasicBlock(block)))
                .map(Self::of_block)
                .collect()
        }
    }

    /// The block that holds this instruction.
    pub fn block(self) -> Self {
        assert!(self.is_instruction());
        // SAFETY: checked above.
        Self::of_block(unsafe { LLVMGetInstructionParent(self.raw) })
    }

    /// A block's instructions.
    pub fn body(self) -> impl Iterator<Item = Self> {
        // SAFETY: it is a block.
        let first = Self::new(unsafe { LLVMGetFirstInstruction(self.as_block()) });
        // SAFETY: each is an instruction.
        successors(first, |previous| Self::new(unsafe { LLVMGetNextInstruction(previous.raw) }))
    }

    /// The instruction that ends a block.
    pub fn end(self) -> Self {
        // SAFETY: it is a block, and those of a valid function all have an end.
        Self::made(unsafe { LLVMGetBasicBlockTerminator(self.as_block()) })
    }

    /// A block's successors. A conditional branch has the one for `true` first.
    pub fn successors(self) -> Vec<Self> {
        let end = self.end().raw;
        // SAFETY: it ends a block, and each index is below the count.
        unsafe { (0..LLVMGetNumSuccessors(end)).map(|i| Self::of_block(LLVMGetSuccessor(end, i))).collect() }
    }

    /// The condition of the branch that ends a block, if it has one.
    pub fn condition(self) -> Option<Self> {
        let end = self.end();
        // SAFETY: both are asked of a branch only, the second of a conditional one.
        unsafe {
            (end.is_branch() && LLVMGetNumSuccessors(end.raw) == 2).then(|| Self::made(LLVMGetCondition(end.raw)))
        }
    }

    /// The values of the cases, if a block ends in a `switch` on 64 bits or fewer. They go with all its successors but the
    /// first. They are read from its text, since LLVM 21 has them as operands and later versions do not.
    pub fn cases(self) -> Option<Vec<Self>> {
        let end = Some(self.end()).filter(|end| end.is(Opcode::LLVMSwitch) && end.operand(0).bits() <= Some(64))?;
        let text = end.printed();
        // Each has a line such as `i32 -1, label %next`.
        let number = |line: &str| line.split_once(',')?.0.split_whitespace().nth(1)?.parse::<i64>().ok();
        let lines = text.lines().skip(1).take(self.successors().len() - 1);
        lines.map(|line| Some(end.operand(0).constant(number(line)? as u64))).collect()
    }

    /// Whether this is a `br`, with or without a condition. The opcodes for those differ between versions.
    pub fn is_branch(self) -> bool {
        self.opcode().is_some_and(|opcode| versions::c_api::opcode(opcode as u32) == versions::c_api::BRANCH)
    }

    /// A phi's values, each with the block that it comes from.
    pub fn incoming(self) -> Vec<(Self, Self)> {
        assert!(self.is(Opcode::LLVMPHI));
        // SAFETY: checked above, and each index is below the count.
        unsafe {
            let pair =
                |i| (Self::made(LLVMGetIncomingValue(self.raw, i)), Self::of_block(LLVMGetIncomingBlock(self.raw, i)));
            (0..LLVMCountIncoming(self.raw)).map(pair).collect()
        }
    }

    /// What a phi has for the edge from a block.
    pub fn incoming_from(self, block: Self) -> Option<Self> {
        self.incoming().into_iter().find(|&(_, from)| from == block).map(|(value, _)| value)
    }

    /// A block's phis.
    pub fn phis(self) -> Vec<Self> {
        self.body().take_while(|it| it.is(Opcode::LLVMPHI)).collect()
    }

    /// Tells a block's phis that the edge from one block now comes from another. The C API can only make them anew.
    pub fn replace_predecessor(self, old: Self, new: Self) {
        for phi in self.phis() {
            let copy = Builder::before(phi).empty_phi_like(phi);
            phi.incoming()
                .into_iter()
                .for_each(|(value, from)| copy.add_incoming(value, if from == old { new } else { from }));
            phi.replace(copy);
        }
    }

    /// Moves this instruction and all after it to a new block, to which the old one then branches. Returns that branch.
    pub fn split_block(self) -> Self {
        let (old, tail) = (self.block(), Builder::in_new_block(self.function()));
        let placeholder = tail.unreachable();
        Vec::from_iter(successors(Some(self), |it| it.next())).into_iter().for_each(|it| it.move_before(placeholder));
        placeholder.erase();
        let new = self.block();
        self.note_edit();
        // SAFETY: both are blocks of one function.
        unsafe { LLVMMoveBasicBlockAfter(new.as_block(), old.as_block()) };
        new.successors().into_iter().for_each(|next| next.replace_predecessor(old, new));
        Builder::in_block(old).branch_to(&tail)
    }

    pub fn add_incoming(self, value: Self, from: Self) {
        assert!(self.is(Opcode::LLVMPHI));
        self.note_edit();
        // SAFETY: checked above, and one value and block are passed.
        unsafe { LLVMAddIncoming(self.raw, &mut { value.raw }, &mut from.as_block(), 1) }
    }

    /// Moves an instruction to just before another. There a call may be given poison, so it no longer promises `noundef`.
    pub fn move_before(self, other: Self) {
        assert!(self.is_instruction() && self != other);
        if self.is_call() {
            let kind = inkwell::attributes::Attribute::get_named_enum_kind_id("noundef");
            // SAFETY: it is a call. Index 0 is its result, and the others are its arguments.
            (0..=self.arguments().len())
                .for_each(|at| unsafe { LLVMRemoveCallSiteEnumAttribute(self.raw, at as u32, kind) });
        }
        other.note_edit();
        self.note_edit();
        // SAFETY: checked above, and it is in no block between the two calls. The builder has no location to give it.
        unsafe {
            let builder = self.context().create_builder();
            LLVMPositionBuilderBefore(builder.as_mut_ptr(), other.raw);
            LLVMSetCurrentDebugLocation2(builder.as_mut_ptr(), std::ptr::null_mut());
            LLVMInstructionRemoveFromParent(self.raw);
            LLVMInsertIntoBuilder(builder.as_mut_ptr(), self.raw);
        }
    }
}

impl<'c> Builder<'c> {
    /// Inserts where a value is first there: after an instruction and any phis, or at the start for a parameter.
    pub fn after(value: Value<'c>) -> Self {
        let first = if value.is_argument() { value.function().blocks()[0].body().next() } else { value.next() };
        let mut later = successors(first, |previous| previous.next());
        Self::before(later.find(|it| !it.is(Opcode::LLVMPHI)).expect("what has a value does not end its block"))
    }

    /// Inserts at the end of a block.
    pub fn in_block(block: Value<'c>) -> Self {
        let builder = block.context().create_builder();
        // SAFETY: it is a block, and those here are always in a function.
        let function = Value::made(unsafe {
            LLVMPositionBuilderAtEnd(builder.as_mut_ptr(), block.as_block());
            LLVMGetBasicBlockParent(block.as_block())
        });
        Self { builder, function }
    }

    /// A phi of `u32`s that is waiting for its values.
    pub fn empty_phi(&self) -> Value<'c> {
        self.empty_phi_like(self.u32(0))
    }
}
