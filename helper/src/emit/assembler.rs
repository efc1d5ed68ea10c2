//! Respells the PTX that NVIDIA's assembler, and so the driver, translates wrongly. Seen in CUDA 13.0, for sm_90.
//!
//! The back end makes these instructions up itself, so they can only be found in its output.

use std::cell::LazyCell;
use std::collections::HashMap;

/// One line of the form `opcode a, b, c;`.
struct Instruction<'p> {
    opcode: &'p str,
    operands: Vec<&'p str>,
}

impl<'p> Instruction<'p> {
    fn parse(line: &'p str) -> Option<Self> {
        let (opcode, operands) = line.trim().strip_suffix(';')?.split_once(char::is_whitespace)?;
        let is_plain = opcode.starts_with(|c: char| c.is_ascii_lowercase()) && !operands.contains(';');
        let operands = operands.split(',').map(|operand| operand.trim_matches(['{', '}', ' ', '\t'])).collect();
        is_plain.then_some(Self { opcode, operands })
    }

    fn name(&self) -> &'p str {
        self.opcode.split('.').next().unwrap_or_default()
    }

    /// The bits that a store takes of each value, if it is one of integers or bits.
    fn stored_bits(&self) -> Option<u32> {
        self.opcode.rsplit('.').next()?.strip_prefix(['b', 'u', 's'])?.parse().ok()
    }

    fn stores_part_of_a_register(&self) -> bool {
        let is_wider = |stored| self.operands[1..].iter().any(|value| register_width(value) > Some(stored));
        self.stored_bits().is_some_and(is_wider)
    }

    /// Whether it compares with an `f32` literal that `function` has in another place too.
    fn may_choose_a_bound(&self, function: &str) -> bool {
        let literal = self.operands.last().filter(|last| last.starts_with("0f"));
        literal.is_some_and(|literal| function.contains("selp") && function.matches(literal).nth(1).is_some())
    }

    /// Whether it makes its own NaN of any NaN that it is given.
    fn is_f32_arithmetic(&self) -> bool {
        matches!(self.name(), "add" | "sub" | "mul" | "fma") && self.opcode.ends_with(".f32")
    }
}

/// The instructions of one function, by their first operand.
struct Function<'a, 'p> {
    writers: HashMap<&'p str, Vec<&'a Instruction<'p>>>,
    /// Each `selp`, by its predicate.
    selections: HashMap<&'p str, Vec<&'a Instruction<'p>>>,
    /// How often each register is named, in any line, other than as an operand of arithmetic.
    mentions: HashMap<&'p str, usize>,
}

pub fn avoid_faults(ptx: &str) -> String {
    let mut mended = String::with_capacity(ptx.len());
    for text in ptx.split_inclusive("\n}\n") {
        // Few functions have a line that needs the others to be read, and that is slow in an unoptimized build script.
        let lines = LazyCell::new(|| Vec::from_iter(text.split_inclusive('\n').map(|it| (it, Instruction::parse(it)))));
        let function = LazyCell::new(|| Function::of(&lines));
        let respell = |it: Instruction| match it.name() {
            "st" if it.stores_part_of_a_register() => function.store_bits(&it),
            "setp" if it.may_choose_a_bound(text) => function.keep_nan(&it),
            _ => wrap_at_16_bits(&it),
        };
        for line in text.split_inclusive('\n') {
            let is_suspect = matches!(line.trim_ascii_start().get(..3), Some("st." | "set" | "neg" | "sub" | "abs"));
            match is_suspect.then(|| Instruction::parse(line)).flatten().and_then(respell) {
                Some(code) => mended += &format!("\t{code}\n"),
                None => mended += line,
            }
        }
    }
    mended
}

/// The assembler negates in 32 bits and takes the result to be sign-extended, so `i16::MIN` becomes 32768. It also sees
/// a negation in a subtraction from what turns out to be zero.
fn wrap_at_16_bits(instruction: &Instruction) -> Option<String> {
    Some(match (instruction.opcode, &instruction.operands[..]) {
        ("neg.s16", [to, a]) => format!("mul.lo.s16 \t{to}, {a}, -1;"),
        ("sub.s16", [to, a, b]) => format!("mad.lo.s16 \t{to}, {b}, -1, {a};"),
        ("abs.s16", [to, a]) => {
            format!("{{ .reg .b32 %wide; cvt.s32.s16 %wide, {a}; abs.s32 %wide, %wide; cvt.u16.u32 {to}, %wide; }}")
        }
        _ => return None,
    })
}

impl<'a, 'p> Function<'a, 'p> {
    fn of(lines: &'a [(&'p str, Option<Instruction<'p>>)]) -> Self {
        let mut function = Self { writers: HashMap::new(), selections: HashMap::new(), mentions: HashMap::new() };
        for (line, instruction) in lines {
            if !instruction.as_ref().is_some_and(Instruction::is_f32_arithmetic) {
                let words = line.split(|c: char| c != '%' && !c.is_ascii_alphanumeric());
                for register in words.filter(|word| word.starts_with('%')) {
                    *function.mentions.entry(register).or_default() += 1;
                }
            }
            let Some(instruction) = instruction else { continue };
            function.writers.entry(instruction.operands[0]).or_default().push(instruction);
            if let ("selp", &[.., predicate]) = (instruction.name(), &instruction.operands[..]) {
                function.selections.entry(predicate).or_default().push(instruction);
            }
        }
        function
    }

    /// Storing the low bits of a register that a float instruction wrote stores its value, converted to an integer.
    fn store_bits(&self, store: &Instruction) -> Option<String> {
        let ("st", [address, values @ ..]) = (store.name(), &store.operands[..]) else { return None };
        let stored = store.stored_bits()?;
        let is_float =
            |writer: &&Instruction| [".f16", ".bf16", ".f32", ".f64"].iter().any(|it| writer.opcode.contains(it));
        let (mut copies, mut sources) = (String::new(), Vec::new());
        for (index, &value) in values.iter().enumerate() {
            match register_width(value) {
                Some(width)
                    if width > stored && self.writers.get(value).is_some_and(|all| all.iter().any(is_float)) =>
                {
                    copies += &format!(".reg .b{width} %bits{index}; cvt.u{width}.u{stored} %bits{index}, {value}; ");
                    sources.push(format!("%bits{index}"));
                }
                _ => sources.push(value.to_owned()),
            }
        }
        let sources = if store.opcode.contains(".v") && values.len() > 1 {
            format!("{{{}}}", sources.join(", "))
        } else {
            sources.join(", ")
        };
        (!copies.is_empty()).then(|| format!("{{ {copies}{} {address}, {sources}; }}", store.opcode))
    }

    /// `if x < 2.0 { 2.0 } else { x }` becomes a maximum, which replaces a NaN with the hardware's own. The same test,
    /// spelled with the float next to the bound, is left alone.
    fn keep_nan(&self, test: &Instruction) -> Option<String> {
        let relation = test.opcode.strip_prefix("setp.")?.strip_suffix(".f32")?;
        let &[predicate, value, literal] = &test.operands[..] else { return None };
        let bound = f32::from_bits(u32::from_str_radix(literal.strip_prefix("0f")?, 16).ok()?);
        let (relation, unordered) = relation.split_at_checked(2)?;
        let (relation, next) = match relation {
            "lt" => ("le", bound.next_down()),
            "le" => ("lt", bound.next_up()),
            "gt" => ("ge", bound.next_up()),
            "ge" => ("gt", bound.next_down()),
            _ => return None,
        };
        let arms = if unordered.is_empty() { [literal, value] } else { [value, literal] };
        // The selection is one mention of its result. With no other, only arithmetic reads it, and no payload shows.
        let is_seen = |selection: &Instruction| self.mentions.get(selection.operands[0]) != Some(&1);
        let mut selections = self.selections.get(predicate)?.iter();
        let passes_nan = selections.any(|it| it.operands.get(1..3) == Some(&arms[..]) && is_seen(it));
        (passes_nan && bound.is_finite() && !self.has_own_nan(value, 4))
            .then(|| format!("setp.{relation}{unordered}.f32 \t{predicate}, {value}, 0f{:08X};", next.to_bits()))
    }

    /// Whether any NaN in this operand is the hardware's own already, looking back through so many selections.
    fn has_own_nan(&self, operand: &str, depth: u8) -> bool {
        let makes_own = |writer: &&Instruction| match (writer.name(), writer.operands.get(1..3)) {
            ("selp", Some(arms)) => depth > 0 && arms.iter().all(|arm| self.has_own_nan(arm, depth - 1)),
            _ => writer.is_f32_arithmetic(),
        };
        match operand.strip_prefix("0f") {
            Some(digits) => u32::from_str_radix(digits, 16).is_ok_and(|bits| !f32::from_bits(bits).is_nan()),
            None => self.writers.get(operand).is_some_and(|writers| writers.iter().all(makes_own)),
        }
    }
}

/// The width of one of the back end's registers, which its name tells.
fn register_width(operand: &str) -> Option<u32> {
    match operand.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "%rs" => Some(16),
        "%r" => Some(32),
        "%rd" => Some(64),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::avoid_faults;

    #[test]
    fn sixteen_bit_negations_are_respelled() {
        let mended = avoid_faults("neg.s16 %rs1, %rs2;\nsub.s16 %rs1, 0, %rs2;\nabs.s16 %rs1, %rs2;\n");
        assert!(mended.contains("%rs1, %rs2, -1;") && mended.contains("%rs1, %rs2, -1, 0;"), "{mended}");
        assert!(mended.contains("abs.s32") && !mended.contains("abs.s16"), "{mended}");
    }

    #[test]
    fn only_narrow_stores_of_floats_take_a_copy() {
        let product = "mul.rn.f64 %rd1, %rd2, %rd2;\n";
        let mended = avoid_faults(&format!("{product}st.local.b8 [%rd3+1], %rd1;\n"));
        assert!(mended.contains("cvt.u64.u8 %bits0, %rd1; st.local.b8 [%rd3+1], %bits0;"), "{mended}");
        let mended = avoid_faults(&format!("{product}st.v2.b32 [%rd3], {{%rd2, %rd1}};\n"));
        assert!(mended.contains("st.v2.b32 [%rd3], {%rd2, %bits1};"), "{mended}");
        let harmless = format!("{product}st.b64 [%rd3], %rd1;\nst.b8 [%rd3], %rd2;\n");
        assert_eq!(avoid_faults(&harmless), harmless);
    }

    #[test]
    fn only_bounds_on_foreign_nans_are_moved() {
        let bound = "setp.lt.f32 %p1, %r1, 0f40000000;\nselp.f32 %r2, 0f40000000, %r1, %p1;\n";
        let store = "@%p2 st.b32 [%rd1], %r2;\n";
        let mended = avoid_faults(&format!("ld.b32 %r1, [%rd1];\n{bound}{store}"));
        assert!(mended.contains("setp.le.f32 \t%p1, %r1, 0f3FFFFFFF;"), "{mended}");
        let harmless = format!("add.rn.f32 %r1, %r3, %r3;\n{bound}{store}");
        assert_eq!(avoid_faults(&harmless), harmless);
        let unseen = format!("ld.b32 %r1, [%rd1];\n{bound}fma.rn.f32 %r4, %r2, %r2, %r3;\n");
        assert_eq!(avoid_faults(&unseen), unseen);
    }
}
