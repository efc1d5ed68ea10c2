//! What each PTX opcode costs in machine instructions, as measured with `ptxas` for one target.
//!
//! | Opcode | Weight |
//! |---|---|
//! | Arithmetic, comparisons and conversions | What one adds to a [probe](probe), along [the usual path](path) |
//! | `ld.param` | What an addition costs more when an operand is a parameter, which some targets read in place |
//! | Other memory, control, barrier, warp and tensor instructions | 1 |
//! | `mov`, `cvta` | 0 |
//!
//! A weight depends on the opcode and the target alone, so all builds get the same. These are its blind spots:
//!
//! - The profile cannot tell the kinds of `mov` apart. So reading a special register is free, and so is packing two
//!   halves into a word.
//! - `ptxas` fuses some neighbours, such as a shift and an addition, a product and a sum, or a negation and its user.
//!   It also shares work between divisions by one divisor, and hoists it out of loops. Here each pays in full.
//! - An operand counts as a register even where it is a constant that makes the instruction cheaper.
//! - Each machine instruction is 1, however slow it is.

mod path;
mod probe;

use std::collections::{BTreeMap, BTreeSet};

use warpsmith_ptx::syntax::Module;
use warpsmith_test_support::toolkit;

use crate::compare::Result;

const FREE: [&str; 2] = ["mov", "cvta"];

#[rustfmt::skip]
const SINGLE: [&str; 29] = [
    "ld", "ldu", "st", "atom", "red", "cp", "prefetch", "prefetchu",
    "bra", "brx", "call", "ret", "exit", "trap", "nanosleep",
    "bar", "barrier", "mbarrier", "membar", "fence",
    "shfl", "vote", "match", "redux", "activemask",
    "mma", "wmma", "ldmatrix", "stmatrix",
];

/// The weight of each opcode. The modules are for one target, and have an instance of each.
pub fn measure(modules: &[Module<'_>], opcodes: BTreeSet<&str>) -> Result<BTreeMap<String, u64>> {
    let header = modules.iter().map(|it| &it.header).max_by_key(|it| it.version).ok_or("there is no PTX to weigh")?;
    let statements = modules.iter().flat_map(|it| &it.functions).flat_map(|it| it.body.iter().flatten());
    let instances = BTreeMap::from_iter(statements.filter_map(|it| it.instruction()).map(|it| (it.opcode(), it)));
    let failed = |opcode: &str, why: &str| format!("cannot weigh `{opcode}` for {}: {why}", header.target);

    let (mut weights, mut probed, mut ptx) = (BTreeMap::new(), Vec::new(), header.to_string());
    for opcode in opcodes {
        let mnemonic = opcode.split('.').next().unwrap_or_default();
        let probe = if opcode.starts_with("ld.param") {
            probe::parameter()
        } else if FREE.contains(&mnemonic) || SINGLE.contains(&mnemonic) {
            weights.insert(opcode.to_owned(), SINGLE.contains(&mnemonic).into());
            continue;
        } else {
            let instance = instances.get(opcode).ok_or_else(|| failed(opcode, "the PTX has no instance of it"))?;
            probe::instruction(instance).ok_or_else(|| failed(opcode, "the types of its operands are unknown"))?
        };
        ptx += &probe.entries(probed.len());
        probed.push(opcode);
    }
    if probed.is_empty() {
        return Ok(weights);
    }

    let cubin = toolkit::try_assemble(&ptx).map_err(|log| format!("ptxas refuses a probe of an opcode:\n{log}"))?;
    let kernels = cubin.ok_or("ptxas lacks the target")?.kernels();
    for (number, opcode) in probed.into_iter().enumerate() {
        let [with, without] = probe::names(number).map(|name| path::length(&kernels[&name]));
        let (with, without) = with.zip(without).ok_or_else(|| failed(opcode, "its usual path has no end"))?;
        let weight = with.checked_sub(without).ok_or_else(|| failed(opcode, "its probe is shorter with it"))?;
        weights.insert(opcode.to_owned(), weight);
    }
    Ok(weights)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The weights of some instructions, in their order.
    fn weigh(sm: u32, body: &str) -> Result<Vec<u64>> {
        let ptx = format!(".version 8.8\n.target sm_{sm}\n.address_size 64\n.entry k() {{ {body} }}");
        let opcodes = Vec::from_iter(body.split(';').filter_map(|it| it.split_whitespace().next()));
        let weights = measure(&[warpsmith_ptx::syntax::parse(&ptx)?], opcodes.iter().copied().collect())?;
        Ok(opcodes.into_iter().map(|opcode| weights[opcode]).collect())
    }

    #[test]
    fn toolkit_weights_are_sane() {
        let body = "add.s32 a, b, 1; setp.lt.s32 p, a, b; fma.rn.f32 a, b, c, d; ld.global.u32 a, [b]; mov.b32 a, b;
            div.u32 a, b, c; div.u64 a, b, c; div.rn.f32 a, b, c; mul.lo.s64 a, b, c;";
        for sm in [80, 90, 120] {
            let weights = weigh(sm, body).unwrap();
            let [simple @ .., narrow, wide, float, product] = &weights[..] else { unreachable!() };
            assert_eq!(simple, [1, 1, 1, 1, 0], "sm_{sm}");
            assert!(*narrow > 10 && wide > narrow, "sm_{sm}: {weights:?}");
            // The subroutine for odd operands has about a hundred instructions.
            assert!((5..20).contains(float) && (2..6).contains(product), "sm_{sm}: {weights:?}");
        }
    }

    #[test]
    fn toolkit_an_opcode_that_cannot_be_probed_is_an_error() {
        assert!(weigh(80, "pmevent 1;").unwrap_err().to_string().contains("cannot weigh `pmevent`"));
        assert!(weigh(80, "frobnicate.b32 a, b;").unwrap_err().to_string().contains("frobnicate"));
    }
}
