//! The usual path through the machine code of a probe.

use warpsmith_test_support::toolkit::{MachineCode, opcode};

use crate::compare::machine::Parts;

/// No probe is this long, unless it goes round in circles.
const LIMIT: u64 = 10_000;

/// The instructions from the start to the exit, with those of each subroutine that is always called.
///
/// `ptxas` keeps a slow path in a subroutine. So a condition holds only for a branch that jumps over a call.
pub fn length(code: &MachineCode) -> Option<u64> {
    let (mut at, mut returns) = (0, Vec::new());
    for steps in 1..LIMIT {
        let instruction = Parts::of(code.instructions.get(at)?);
        let target = || {
            let address = u64::from_str_radix(instruction.operands.last()?.strip_prefix("0x")?, 16).ok()?;
            Some(code.addresses.partition_point(|&it| it < address))
        };
        let skips_call = |to| code.instructions.get(at..to).is_some_and(|it| it.iter().any(|it| opcode(it) == "CALL"));
        at = match (instruction.opcode, instruction.is_guarded) {
            ("EXIT", false) => return Some(steps),
            ("RET", false) => returns.pop()?,
            ("CALL", false) => {
                returns.push(at + 1);
                target()?
            }
            ("BRA", false) if instruction.operands.len() == 1 => target()?,
            ("BRA", _) => Some(target()?).filter(|&to| skips_call(to)).unwrap_or(at + 1),
            _ => at + 1,
        };
    }
    None
}

#[test]
fn a_call_counts_unless_a_branch_jumps_over_it() {
    let length = |text: &str| length(&crate::compare::machine::listing(text));
    let rest = "CALL.REL.NOINC 0x30; EXIT; FADD R0, R0, R0; RET.REL.NODEC R4 0x0";
    assert_eq!(length(&format!("MOV R4, 0x20; {rest}")), Some(5));
    assert_eq!(length(&format!("@!P0 BRA 0x20; {rest}")), Some(2));
    assert_eq!(length("@P0 BRA 0x20; FADD R0, R0, R0; @P1 EXIT; EXIT"), Some(4));
    assert_eq!(length("BRA 0x0"), None);
}
