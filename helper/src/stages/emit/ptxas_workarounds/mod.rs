//! Rewrites the PTX that `ptxas` 13.0, and so the driver, translates wrongly. `docs/back-end-faults.md` lists the faults.
//!
//! The back end makes these instructions up itself, so they can only be found in its output. PTX for an older target gets
//! the same workarounds, since it may run on a GPU that has the fault.

mod bits;
mod comparisons;
mod dataflow;
mod extremes;
mod families;
mod hiding;
mod magnitudes;
mod nans;
mod shifts;
mod traps;
mod widths;

use std::cell::LazyCell;

use dataflow::Dataflow;
use families::Families;
pub use traps::keep_claimed_registers;
use warpsmith_ptx::syntax::{self, Instruction, StatementKind};

use super::code::{self, Body};

/// The faults in single instructions, and in chains of arithmetic.
pub fn avoid_wrong_patterns(body: &mut Body, is_kernel: bool) {
    let flow = LazyCell::new(|| Dataflow::of(body, is_kernel));
    let edits = code::edits(body, |it| {
        let code = match (it.mnemonic, &it.modifiers[..]) {
            ("st", _) if widths::stores_part_of_a_register(it) => widths::store_bits(it, &flow),
            ("setp", [.., "f32"]) => magnitudes::keep_comparison(it, &flow).or_else(|| nans::keep_payload(it, &flow)),
            ("shr", ["s32"]) => shifts::keep_sign(it, &flow),
            ("min" | "max", [.., "s16x2" | "u16x2"]) => extremes::hide_pair(it),
            ("min" | "max", [.., "s32"]) => extremes::keep_negations(it, &flow),
            ("abs", ["s32" | "s64"]) => magnitudes::keep_sign(it),
            ("neg" | "sub" | "abs", ["s16"]) => widths::wrap_at_16_bits(it),
            _ => None,
        };
        code.filter(|code| !shadows(code, it))
    });
    drop(flow);
    code::apply(body, edits);
}

/// The faults in simplifying by what is known of a register from elsewhere in the function.
pub fn avoid_wrong_folds(body: &mut Body) {
    let families = LazyCell::new(|| Families::of(body));
    let edits = code::edits(body, |it| {
        let code = match (it.mnemonic, &it.modifiers[..]) {
            ("setp", _) => comparisons::keep_type(it, &families),
            ("min" | "max", ["s16" | "u16"]) => comparisons::widen_bound(it, &families),
            ("not", ["b16" | "b32" | "b64"]) => bits::keep_complement(it, &families),
            ("lop3", ["b32"]) => bits::spell_out_table(it, &families),
            ("prmt", ["b32"]) => bits::keep_signs(it, &families),
            _ => None,
        };
        Some(format!("{{ {} }}", code?)).filter(|code| !shadows(code, it))
    });
    drop(families);
    code::apply(body, edits);
}

/// Whether a workaround declares a register that the instruction names, as one of inline assembly can.
fn shadows(code: &str, instruction: &Instruction) -> bool {
    let mut names = Vec::new();
    instruction.operands.iter().for_each(|operand| operand.for_each_name(&mut |name| names.push(name)));
    syntax::parse_statements(code).is_ok_and(|statements| {
        statements.iter().any(|statement| match &statement.kind {
            StatementKind::Declare(registers) => registers.iter().any(|register| names.contains(&register.name)),
            _ => false,
        })
    })
}

#[cfg(test)]
fn avoid_faults(code: &str) -> String {
    code::after(|body| avoid_wrong_patterns(body, false), code)
}

#[cfg(test)]
mod tests {
    use super::super::code::after;
    use super::avoid_wrong_folds;

    /// Whether the first of these instructions is rewritten.
    fn changes(instructions: &[&str]) -> bool {
        let text = String::from_iter(instructions.iter().map(|it| format!("\t{it};\n")));
        after(avoid_wrong_folds, &text).starts_with('{')
    }

    #[test]
    fn only_branches_on_one_value_as_two_types_are_rewritten() {
        let twins = |first, second| changes(&[first, "@%p1 bra $L__1", "mov.b32 %r3, %r1", second, "@!%p2 bra $L__2"]);
        assert!(twins("setp.lt.u32 %p1, %r1, %r2", "setp.lt.s32 %p2, %r1, %r2"));
        assert!(twins("setp.ge.s32 %p1, %r1, 5", "setp.le.u32 %p2, 5, %r3"));
        assert!(twins("setp.eq.ftz.f32 %p1, %r1, 0f00000000", "setp.eq.b32 %p2, %r1, 0"));
        assert!(!twins("setp.lt.s32 %p1, %r1, %r2", "setp.lt.u32 %p2, %r1, %r2"), "the other one is");
        assert!(!twins("setp.lt.u32 %p1, %r1, %r2", "setp.lt.u32 %p2, %r1, %r4"));
        assert!(!twins("setp.lt.u32 %p1, %r1, 5", "setp.lt.s32 %p2, %r1, 6"));
        assert!(!twins("setp.lt.u32 %p1, %r1, %r2", "setp.lt.s32 %p3, %r1, %r2"));
        assert!(!twins("setp.lt.u64 %p1, %rd1, %rd2", "setp.lt.s64 %p2, %rd1, %rd2"));
    }

    #[test]
    fn only_the_complement_of_a_tested_value_is_rewritten() {
        let test = ["setp.ne.b32 %p1, %r1, 4", "@%p1 bra $L__1"];
        assert!(changes(&["not.b32 %r2, %r1", test[0], test[1]]));
        assert!(changes(&["not.b64 %rd2, %rd1", "cvt.u32.u64 %r1, %rd1", test[0], test[1]]));
        assert!(!changes(&["not.b32 %r1, %r2", test[0], test[1]]));
        assert!(!changes(&["not.b32 %r2, %r1", "setp.lt.u32 %p1, %r1, %r4", test[1]]));
    }

    #[test]
    fn only_a_low_sign_of_the_first_of_two_words_is_rewritten() {
        for (operands, expected) in [
            ("%r2, 0x88c9U", true),
            ("%r2, 148", true),
            ("0, 0x88c9U", false),
            ("%r2, 0x9991U", false),
            ("%r2, %r4", false),
        ] {
            assert_eq!(changes(&[&format!("prmt.b32 %r3, %r1, {operands}")]), expected, "{operands}");
        }
        assert!(changes(&["prmt.b32 %r3, %r1, %r2, %r4", "mov.b32 %r4, 9"]));
        assert!(!changes(&["prmt.b32 %r3, %digits, %r2, 9"]));
    }

    #[test]
    fn only_a_table_with_a_constant_and_one_value_twice_is_spelled_out() {
        assert!(changes(&["lop3.b32 %r3, 26, %r1, %r1, 101"]));
        assert!(changes(&["lop3.b32 %r3, %r1, %r2, %r4, 101", "mov.b32 %r2, 26", "mov.b32 %r4, %r1"]));
        assert!(!changes(&["lop3.b32 %r3, %r1, 15, 0x6400, 234"]));
        assert!(!changes(&["lop3.b32 %r3, %r1, %r1, %r2, 101"]));
    }

    #[test]
    fn only_a_short_bound_that_is_tested_for_is_widened() {
        assert!(changes(&["min.u16 %rs2, %rs1, 4", "setp.eq.b16 %p1, %rs2, 4"]));
        assert!(!changes(&["min.u16 %rs2, %rs1, 4", "setp.eq.b16 %p1, %rs1, 4"]));
        assert!(!changes(&["min.u16x2 %r2, %r1, 4", "setp.eq.b32 %p1, %r2, 4"]));
    }

    #[test]
    fn labels_comments_and_braces_are_kept() {
        let mended = after(avoid_wrong_folds, "L1: // a; b\n{ mov.b32 %r2, 3; prmt.b32 %r3, %r1, %r2, 9; }");
        assert!(mended.starts_with("L1: // a; b { mov.b32 %r2, 3; { .reg") && mended.ends_with("; } }"), "{mended}");
    }
}
