//! Shortens a vector load whose last elements nothing reads.
//!
//! LLVM 22 rounds three aligned neighbours up to a load of four. A GPU does not mind, but the fourth may lie beyond the buffer,
//! which the emulator and NVIDIA's sanitizer report.

use warpsmith_ptx::syntax::{Instruction, Operand, Statement};

use super::code::{self, Body};

pub fn shorten(body: &mut Body) {
    let mentions = code::count_names(body.iter().filter_map(Statement::instruction));
    let edits = code::edits(body, |load| {
        let [Operand::Vector(lanes), Operand::Address(Some(base), offset)] = &load.operands[..] else { return None };
        let is_plain =
            load.mnemonic == "ld" && !["param", "volatile", "relaxed", "acquire"].iter().any(|&it| load.has(it));
        let used = 1 + lanes.iter().rposition(|lane| lane.name().is_none_or(|name| mentions[name] > 1))?;
        let overwrites_base = lanes.iter().any(|lane| lane.name() == Some(base));
        (is_plain && used < lanes.len() && !overwrites_base).then(|| pieces(load, &lanes[..used], base, *offset))?
    });
    code::apply(body, edits);
}

/// The widest comes first, so that each is aligned.
fn pieces(load: &Instruction, mut lanes: &[Operand], base: &str, mut offset: i64) -> Option<String> {
    // Inline PTX may have its modifiers in another order.
    let [spaces @ .., "v2" | "v4" | "v8", ty] = &load.modifiers[..] else { return None };
    let (bytes, mut text) = (ty[1..].parse::<i64>().ok()? / 8, String::new());
    let spaces = String::from_iter(spaces.iter().map(|it| format!(".{it}")));
    while !lanes.is_empty() {
        let (piece, rest) = lanes.split_at(1 << lanes.len().ilog2());
        text += &match piece {
            [only] => format!("ld{spaces}.{ty} \t{only}, [{base}+{offset}];\n"),
            _ => {
                format!("ld{spaces}.v{}.{ty} \t{}, [{base}+{offset}];\n", piece.len(), Operand::Vector(piece.to_vec()))
            }
        };
        (lanes, offset) = (rest, offset + bytes * piece.len() as i64);
    }
    Some(text)
}

#[test]
fn a_load_ends_with_the_last_element_that_is_read() {
    let uses = "add.f32 %r5, %r1, %r3;";
    let after = |load| code::after(shorten, &format!("{load} {{%r1, %r2, %r3, %r4}}, [%rd1+16]; {uses}"));
    let shortened = "ld.global.nc.v2.b32 {%r1, %r2}, [%rd1+16]; ld.global.nc.b32 %r3, [%rd1+24];";
    assert_eq!(after("ld.global.nc.v4.b32"), format!("{shortened} {uses}"));
    for kept in ["ld.volatile.shared.v4.b32", "ld.v4.global.f32", "ld.global.f32.v4"] {
        assert!(after(kept).starts_with(kept), "{kept}");
    }
}
