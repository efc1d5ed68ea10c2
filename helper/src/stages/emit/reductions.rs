//! Writes `red` for an `atom` whose result nothing reads.
//!
//! `ptxas` does that by itself, unless the kernel has a fence: an `atom` before a fence acquires, and a `red` does not. The fence
//! of a panic's report is followed by nothing but the trap, so it needs no such care.

use warpsmith_ptx::syntax::{Instruction, Statement};

use super::code::{self, Body};

const OPERATIONS: [&str; 8] = ["add", "and", "or", "xor", "inc", "dec", "min", "max"];

/// `body` is an entry's, since a function's caller may have a fence.
pub fn use_reductions(body: &mut Body) {
    let instructions = Vec::from_iter(body.iter().filter_map(Statement::instruction));
    let is_fence = |it: &Instruction| matches!(it.mnemonic, "fence" | "membar" | "call");
    let is_report =
        |pair: &[&Instruction]| pair[0].mnemonic == "membar" && pair[1].mnemonic == "trap" && pair[1].guard.is_none();
    let reports = instructions.windows(2).filter(|pair| is_report(pair)).count();
    let may_acquire = instructions.iter().any(|it| it.has("acquire") || it.has("acq_rel"));
    if reports == 0 || may_acquire || instructions.iter().filter(|it| is_fence(it)).count() > reports {
        return;
    }
    let mentions = code::count_names(instructions.into_iter());
    let edits = code::edits(body, |atom| {
        let [result, address, value] = &atom.operands[..] else { return None };
        let is_reduction = atom.mnemonic == "atom" && !atom.has("shared") && OPERATIONS.iter().any(|&it| atom.has(it));
        (is_reduction && mentions[result.name()?] == 1)
            .then(|| format!("red.{} \t{address}, {value};", atom.modifiers.join(".")))
    });
    code::apply(body, edits);
}

#[test]
fn only_an_unread_atom_that_cannot_acquire_becomes_a_reduction() {
    let text = |atom: &str, then: &str| format!("{atom} {then} membar.sys; trap;");
    let after = |atom, then| code::after(use_reductions, &text(atom, then));
    let add = "atom.global.add.f32 %r1, [%rd1+4], %r2;";
    assert_eq!(after(add, "ret;"), text("red.global.add.f32 [%rd1+4], %r2;", "ret;"));
    for then in ["st.global.b32 [%rd2], %r1;", "fence.acq_rel.sys;", "membar.sys; ret;", "call f;"] {
        assert_eq!(after(add, then), text(add, then));
    }
    let exchange = "atom.global.exch.b32 %r1, [%rd1], %r2;";
    assert_eq!(after(exchange, "ret;"), text(exchange, "ret;"));
}
