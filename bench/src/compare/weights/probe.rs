//! Two tiny kernels that differ by one instruction.
//!
//! Both load every register and store it again, and at the end store the first once more. The accesses are volatile, so
//! `ptxas` keeps all of them, and knows nothing of the values. The kernels are never run.

use warpsmith_ptx::Type;
use warpsmith_ptx::syntax::Instruction;

/// The width of a predicate.
const PREDICATE: u32 = 1;

pub struct Probe {
    /// The widths of `%v0`, which is the result, `%v1` and so on.
    registers: Vec<u32>,
    /// The statement of the one kernel, and that of the other.
    statements: [String; 2],
}

/// The entries of a probe: with its instruction, and without.
pub fn names(number: usize) -> [String; 2] {
    ["with", "without"].map(|word| format!("{word}_{number}"))
}

/// For `ld.param`.
pub fn parameter() -> Probe {
    let addition = "add.s32 %v0, %v1, %v2;";
    Probe { registers: vec![32; 3], statements: [format!("ld.param.b32 %v2, [value]; {addition}"), addition.into()] }
}

/// For an instruction that computes its first operand from the others. `None` if its opcode names no type.
pub fn instruction(instance: &Instruction<'_>) -> Option<Probe> {
    let registers = (0..instance.operands.len()).map(|place| width(instance, place)).collect::<Option<Vec<_>>>()?;
    let operand = |place| constant(instance, place).map_or(format!("%v{place}"), String::from);
    let statement = format!("{} {};", instance.opcode(), Vec::from_iter((0..registers.len()).map(operand)).join(", "));
    (!registers.is_empty()).then_some(Probe { registers, statements: [statement, String::new()] })
}

/// An operand that selects bits. It is nearly always a constant, and a register there would cost several instructions.
fn constant(instance: &Instruction<'_>, place: usize) -> Option<&'static str> {
    match (instance.mnemonic, place) {
        // Compilers use this to join two words.
        ("bfi", 3 | 4) if instance.has("b64") => Some("32"),
        ("bfe", 2 | 3) | ("bfi", 3 | 4) => Some("8"),
        ("prmt", 3) => Some("0x5140"),
        ("lop3", 4) => Some("0x96"),
        _ => None,
    }
}

/// The width of the register for an operand.
fn width(instance: &Instruction<'_>, place: usize) -> Option<u32> {
    let bits = |name: &&str| {
        if name.ends_with("x2") && name.starts_with('e') { Some(16) } else { Type::parse(name).map(Type::bits) }
    };
    let types = Vec::from_iter(instance.modifiers.iter().filter_map(bits));
    let (first, last) = (*types.first()?, *types.last()?);
    let width = match (instance.mnemonic, place) {
        ("setp" | "testp", 0) | ("setp" | "set" | "selp", 3) => PREDICATE,
        ("shl" | "shr", 2) | ("popc" | "clz" | "bfind", 0) => 32,
        ("mul" | "mad", 0 | 3) if instance.has("wide") => 2 * last,
        // With two types, these have their result and their addend in the first.
        (_, 0) | ("add" | "sub", 2) | ("fma", 3) | ("slct", 1 | 2) => first,
        _ => last,
    };
    Some(if width == 8 { 16 } else { width })
}

impl Probe {
    /// The PTX of both kernels.
    pub fn entries(&self, number: usize) -> String {
        let mut start = String::from(".reg .b32 %at, %word; mov.u32 %at, %tid.x;\n");
        for (place, &width) in self.registers.iter().enumerate() {
            let (register, address) = (format!("%v{place}"), format!("[%at+{}]", 16 * place));
            start += &match width {
                PREDICATE => format!(
                    ".reg .pred {register}; ld.volatile.shared.b32 %word, {address};
                     setp.ne.b32 {register}, %word, 0;\n"
                ),
                _ => format!(".reg .b{width} {register}; ld.volatile.shared.b{width} {register}, {address};\n"),
            };
        }
        start.extend((0..self.registers.len()).map(|place| self.store(place)));
        let entry = |(name, statement)| {
            format!(".visible .entry {name}(.param .b32 value) {{\n{start}{statement}\n{}ret;\n}}\n", self.store(0))
        };
        names(number).iter().zip(&self.statements).map(entry).collect()
    }

    fn store(&self, place: usize) -> String {
        match self.registers[place] {
            PREDICATE => format!("@%v{place} st.volatile.shared.b32 [%at], %at;\n"),
            width => format!("st.volatile.shared.b{width} [%at], %v{place};\n"),
        }
    }
}
