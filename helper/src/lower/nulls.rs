//! Keeps a null or dangling pointer out of the address spaces whose pointers have 32 bits.
//!
//! LLVM moves a comparison or a choice of pointers into the space of one operand, and casts a constant operand along.
//! But null cut down to 32 bits can be the address of the first shared or constant variable, and `Some(&first)` would
//! be `None`. So such a constant goes behind a move, and the instruction stays generic.

use std::collections::{HashMap, HashSet};

use crate::llvm::{Builder, Ir, Opcode, Space, Value};

/// The pass that must not run without [`hide`] before it. The back end has it too.
pub const INFERENCE: &str = "infer-address-spaces";

pub fn hide(ir: &Ir) {
    if ir.size_and_alignment(ir.pointer_type(Space::Shared)).0 == 8 {
        return;
    }
    for instruction in ir.instructions() {
        if !matches!(instruction.opcode(), Some(Opcode::LLVMICmp | Opcode::LLVMPHI | Opcode::LLVMSelect)) {
            continue;
        }
        let pointers =
            Vec::from_iter(instruction.operands().enumerate().filter(|(_, it)| it.points_into(Space::Generic)));
        let numbers = Vec::from_iter(pointers.iter().filter_map(|&(index, pointer)| Some((index, pointer.integer()?))));
        if numbers.is_empty() || !pointers.iter().any(|&(_, pointer)| may_be_short(pointer)) {
            continue;
        }
        let builder = Builder::before(instruction.function().blocks()[0].body().next().expect("a block has an end"));
        // A phi may list a block twice, and must then have the same value twice.
        let mut hidden = HashMap::new();
        for (index, number) in numbers {
            let hide = || builder.to_pointer(builder.ptx("mov.b64", 64, &[builder.u64(number)]));
            instruction.set_operand(index, *hidden.entry(number).or_insert_with(hide));
        }
    }
}

/// Whether LLVM may find that a pointer is into shared, constant or local memory.
fn may_be_short(pointer: Value) -> bool {
    let (mut pending, mut seen) = (vec![pointer], HashSet::new());
    while let Some(base) = pending.pop().map(Value::base) {
        let is_copied = |function: Value| {
            function.params().iter().position(|&it| it == base).and_then(|it| function.by_value(it)).is_some()
        };
        if base.is(Opcode::LLVMAlloca)
            || [Space::Shared, Space::Constant, Space::Local].into_iter().any(|space| base.points_into(space))
            || base.is_argument() && is_copied(base.function())
        {
            return true;
        }
        // These are all that inference looks through: a choice, a mask, and a cast to an integer and back.
        let is_mask = base.callee().is_some_and(|callee| callee.name().starts_with("llvm.ptrmask"));
        let is_cast = base.is(Opcode::LLVMIntToPtr) || base.is(Opcode::LLVMPtrToInt);
        if (base.is(Opcode::LLVMPHI) || base.is(Opcode::LLVMSelect) || is_mask || is_cast) && seen.insert(base) {
            pending.extend(base.operands().filter(|it| it.ty().is_pointer_type() || it.is(Opcode::LLVMPtrToInt)));
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use crate::tune::testing::after;

    /// Whether null is still an operand of `instruction`, where shared and local pointers have so many bits.
    fn keeps_null(bits: u32, instruction: &str) -> bool {
        let module = format!(
            r#"target datalayout = "e-p3:{bits}:{bits}-p5:{bits}:{bits}"
            @cells = addrspace(3) global [4 x i32] undef
            define void @f(i1 %c, ptr %global, ptr byval(i32) %copied) {{
              %local = alloca i32
              %shared = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @cells to ptr), i64 1
              %either = select i1 %c, ptr %global, ptr %shared
              %result = {instruction}
              ret void
            }}"#
        );
        let hide = |ir: &crate::llvm::Ir, _: &_| {
            super::hide(ir);
            Ok(())
        };
        after(hide, &module).contains("null")
    }

    #[test]
    fn null_is_hidden_only_beside_what_may_have_32_bits() {
        for pointer in ["%shared", "%local", "%copied", "%either"] {
            assert!(!keeps_null(32, &format!("icmp eq ptr {pointer}, null")), "{pointer}");
        }
        assert!(!keeps_null(32, "select i1 %c, ptr null, ptr %shared"));
        assert!(keeps_null(32, "icmp eq ptr %global, null"));
        assert!(keeps_null(64, "icmp eq ptr %shared, null"));
    }
}
