//! The workarounds for operations on bits, of which `ptxas` loses a part.

use warpsmith_ptx::syntax::Instruction;

use super::super::code::literal;
use super::Families;
use super::hiding::hide;

/// Where a branch has shown that `a` is 4, `ptxas` replaces `!a` with 4 too. The optimizer leaves such code behind
/// in the arms of a `match a`, if `!a` was computed before it.
pub fn keep_complement<'p>(not: &Instruction<'p>, families: &Families<'p>) -> Option<String> {
    let [to, a] = &not.operands[..] else { return None };
    let bits = not.modifiers[0].strip_prefix('b').filter(|_| families.is_tested(a))?;
    let copy = match bits {
        "64" => {
            let (low, high) = (hide("32", &"%low", &"%low"), hide("32", &"%high", &"%high"));
            format!(".reg .b32 %low, %high; mov.b64 {{%low, %high}}, {a}; {low} {high} mov.b64 %copy, {{%low, %high}};")
        }
        _ => hide(bits, &"%copy", a),
    };
    Some(format!(".reg .b64 %wide; .reg .b{bits} %copy; {copy} not.b{bits} {to}, %copy;"))
}

/// Where only the low byte or two of a `prmt` are used, `ptxas` takes a selector's digits 8 to 11, the signs of the
/// first word's bytes, to name the second word. It then replaces the first with zero. So the bytes are picked first, and
/// a second `prmt` of one word spreads their signs.
pub fn keep_signs<'p>(prmt: &Instruction<'p>, families: &Families<'p>) -> Option<String> {
    let [to, a, b, selector] = &prmt.operands[..] else { return None };
    let is_misread = |digits: u32| matches!((digits >> 4 & 15, digits & 15), (_, 8..12) | (8..12, 4..));
    let may_be_misread = literal(selector).map_or_else(|| families.may_be_constant(selector), is_misread);
    (b.name().is_some() && may_be_misread).then(|| {
        format!(
            ".reg .b32 %digits, %bytes; and.b32 %digits, {selector}, 0x7777; prmt.b32 %bytes, {a}, {b}, %digits; \
             and.b32 %digits, {selector}, 0x8888; or.b32 %digits, %digits, 0x3210; prmt.b32 {to}, %bytes, 0, %digits;"
        )
    })
}

/// Where a `lop3` has a constant and one value twice, `ptxas` joins it with the next operation on bits by a wrong table. So it
/// becomes a sum of its table's rows.
pub fn spell_out_table<'p>(lop3: &Instruction<'p>, families: &Families<'p>) -> Option<String> {
    let [to, a, b, c, table] = &lop3.operands[..] else { return None };
    let is_misread = |[x, y, z]: [_; 3]| families.may_be_constant(x) && families.may_be_one_value(y, z);
    let table = literal(table).filter(|_| [[a, b, c], [b, a, c], [c, a, b]].into_iter().any(is_misread))?;
    let mut code = String::from(".reg .b32 %sum, %row, %factor; mov.b32 %sum, 0;");
    for row in (0..8).filter(|row| table >> row & 1 != 0) {
        code += " mov.b32 %row, -1;";
        for (bit, operand) in [(4, a), (2, b), (1, c)] {
            let take = if row & bit == 0 { "not" } else { "mov" };
            code += &format!(" {take}.b32 %factor, {operand}; and.b32 %row, %row, %factor;");
        }
        code += " or.b32 %sum, %sum, %row;";
    }
    Some(format!("{code} mov.b32 {to}, %sum;"))
}
