//! What only the machine code shows, since `ptxas` decides it and the emulator runs PTX.

use std::ops::Range;

use warpsmith_ptx::syntax::Module;
use warpsmith_test_support::toolkit::{MachineCode, opcode};

/// One instruction of a listing, such as `@P0 LDG.E.64 R2, [R4.64]`.
pub struct Parts<'a> {
    pub is_guarded: bool,
    pub opcode: &'a str,
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<&'a str>,
}

impl<'a> Parts<'a> {
    pub fn of(text: &'a str) -> Self {
        let is_guarded = text.starts_with('@');
        let mut words = text.split([' ', ',']).filter(|word| !word.is_empty()).skip(is_guarded.into());
        let modifiers = words.next().unwrap_or_default().split('.').skip(1).collect();
        Self { is_guarded, opcode: opcode(text), modifiers, operands: words.collect() }
    }

    fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    /// The numbered registers among its operands, each with the next if it is marked as a pair.
    fn registers(&self) -> Vec<Range<u32>> {
        let words = self.operands.iter().flat_map(|it| it.split(|c: char| !c.is_ascii_alphanumeric() && c != '.'));
        let register = |word: &str| {
            let first: u32 = word.strip_prefix('R')?.split('.').next()?.parse().ok()?;
            Some(first..first + if word.ends_with(".64") { 2 } else { 1 })
        };
        words.filter_map(register).collect()
    }
}

fn parts(code: &MachineCode) -> impl Iterator<Item = Parts<'_>> {
    code.instructions.iter().map(|text| Parts::of(text))
}

/// The atomics on global memory that fetch a result which nothing uses, where a `RED` would not have to answer.
///
/// `ptxas` sends such a result to `RZ`. Exchanges are left out, as `RED` has none.
pub fn needless_atomics(code: &MachineCode) -> u64 {
    let atomics = parts(code).filter(|it| matches!(it.opcode, "ATOM" | "ATOMG") && !it.has("CAS") && !it.has("EXCH"));
    atomics.filter(|it| it.operands.iter().find(|operand| !operand.starts_with('P')) == Some(&"RZ")).count() as u64
}

/// The barriers and shuffles in an entry's PTX.
pub fn collectives(module: &Module<'_>, entry: &str) -> u64 {
    let body = module.functions.iter().filter(|it| it.name == entry).flat_map(|it| it.body.iter().flatten());
    let instructions = body.filter_map(|statement| statement.instruction());
    instructions.filter(|it| matches!(it.mnemonic, "bar" | "barrier" | "shfl") && !it.has("warp")).count() as u64
}

/// The barriers and shuffles beyond those `in_ptx`, in code that has a second path for a warp that has diverged.
///
/// Without such a path they come from an unrolled loop, which is no fault.
pub fn duplicates(code: &MachineCode, in_ptx: u64) -> u64 {
    let has_second_path = parts(code).any(|it| it.opcode == "BRA" && (it.has("DIV") || it.has("CONV")));
    if has_second_path { (code.count(&["BAR", "SHFL"]) as u64).saturating_sub(in_ptx) } else { 0 }
}

/// The most global loads that are issued before any of their results is used, in the order of the listing.
///
/// It counts loads and not bytes, and does not follow a jump.
pub fn loads_in_flight(code: &MachineCode) -> u64 {
    let (mut waiting, mut most) = (Vec::<Range<u32>>::new(), 0);
    for instruction in parts(code) {
        let mut registers = instruction.registers();
        let is_load = instruction.opcode == "LDG" && !registers.is_empty();
        let result = is_load.then(|| registers.remove(0).start);
        // Loads return in order, so waiting for one is waiting for those before it.
        let is_used = |load: &Range<u32>| registers.iter().any(|it| it.start < load.end && load.start < it.end);
        waiting.drain(..waiting.iter().rposition(is_used).map_or(0, |last| last + 1));
        if let Some(first) = result {
            let bits = [256, 128, 64].into_iter().find(|bits| instruction.has(&bits.to_string())).unwrap_or(32);
            // Two guarded loads of one register are alternatives.
            waiting.retain(|load| load.start != first);
            waiting.push(first..first + bits / 32);
            most = most.max(waiting.len());
        }
        let is_jump = instruction.opcode == "BRA" && instruction.operands.len() == 1;
        if !instruction.is_guarded && (is_jump || matches!(instruction.opcode, "EXIT" | "RET")) {
            waiting.clear();
        }
    }
    most as u64
}

/// Instructions with `;` between them, at the addresses 0, 0x10 and so on.
#[cfg(test)]
pub fn listing(text: &str) -> MachineCode {
    let (addresses, instructions) = (0..).step_by(16).zip(text.split(';').map(|it| it.trim().to_owned())).unzip();
    MachineCode { addresses, instructions, ..MachineCode::default() }
}

#[test]
fn an_atomic_is_needless_if_a_reduction_would_do() {
    let count = |text| needless_atomics(&listing(text));
    assert_eq!(count("@P0 ATOMG.E.OR.STRONG.GPU PT, RZ, desc[UR8][R8.64], R17; ATOM.E.ADD P0, RZ, [R2.64], R5"), 2);
    assert_eq!(count("ATOMG.E.ADD.STRONG.GPU PT, R3, [R8.64], RZ; REDG.E.ADD.STRONG.GPU [R2.64], R5"), 0);
    assert_eq!(count("ATOMG.E.CAS.STRONG.SYS PT, RZ, [R2], R20, R21; ATOMS.POPC.INC.32 RZ, [R5+URZ]"), 0);
}

#[test]
fn a_second_path_is_a_duplicate_and_an_unrolled_loop_is_none() {
    let ptx = ".version 8.0\n.target sm_80\n.entry other() { bar.sync 0; }
        .entry k() { .reg .b32 %r; barrier.sync 0; bar.warp.sync -1; shfl.sync.idx.b32 %r, %r, 0, 31, -1; }";
    let in_ptx = collectives(&warpsmith_ptx::syntax::parse(ptx).unwrap(), "k");
    assert_eq!(in_ptx, 2);
    let body = "BAR.SYNC.DEFER_BLOCKING 0x0; SHFL.IDX PT, R0, R0, RZ, 0x1f";
    let count = |text: String| duplicates(&listing(&text), in_ptx);
    assert_eq!(count(format!("BRA.DIV UR4, 0x40; {body}; EXIT; WARPSYNC.COLLECTIVE R4, 0x70; {body}")), 2);
    assert_eq!(count(format!("{body}; {body}; EXIT")), 0);
}

#[test]
fn loads_are_in_flight_until_a_result_is_used() {
    let count = |between| {
        let start = "LDG.E.128 R4, desc[UR4][R2.64]; LDG.E R9, desc[UR4][R2.64+0x10]";
        loads_in_flight(&listing(&format!("{start}; {between}; LDG.E R2, desc[UR4][R2.64+0x20]; EXIT")))
    };
    assert_eq!(["IADD3 R0, R1, UR4, RZ", "@P0 BRA 0x40", "@P0 EXIT", "@!P0 LDG.E R9, [R0.64]"].map(count), [3; 4]);
    assert_eq!(["FADD R0, -|R7|.reuse, R1", "LDG.E R0, [R8.64]", "BRA 0x40", "EXIT"].map(count), [2; 4]);
}
