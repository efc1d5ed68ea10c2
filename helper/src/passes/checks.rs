//! Decides the comparisons that the contract and the earlier branches settle, which removes their bounds checks.

use super::audit::{self, Audit};
use super::context::PassContext;
use super::prover::Prover;
use crate::llvm::{Builder, Opcode, Predicate, Value};
use crate::support::error::Result;

enum Simpler<'c> {
    Constant(bool),
    /// The same comparison of other operands, one of which may have fewer bits.
    Between([Value<'c>; 2]),
}

pub fn decide(cx: &PassContext) -> Result<()> {
    for function in cx.ir.defined_functions() {
        let flow = cx.analyses.flow(function);
        let mut prover = Prover::new(&flow);
        let instructions = flow.instructions().into_iter().map(|(instruction, _)| instruction);
        let comparisons = instructions.filter(|&it| it.predicate().is_some() && !is_assumed(it, 0));
        let changes = Vec::from_iter(comparisons.filter_map(|it| Some((it, simplify(&mut prover, it)?))));
        let mut audit = Audit::of(cx.ir, "decide-checks");
        for &(comparison, ref simpler) in &changes {
            let (new, fact) = match *simpler {
                Simpler::Constant(outcome) => {
                    (comparison.constant(outcome.into()), "a comparison has only one outcome")
                }
                Simpler::Between(sides) => {
                    let (builder, bits) = (Builder::before(comparison), comparison.operand(0).bits().unwrap_or(64));
                    let [a, b] = sides.map(|side| builder.resize(Opcode::LLVMZExt, side, bits));
                    let rows = builder.compare(comparison.predicate().expect("it compares"), a, b);
                    (rows, "an index is in bounds exactly if its row is")
                }
            };
            audit.replace_uses(comparison, new, fact);
        }
        if !changes.is_empty() {
            cx.run_on(function, c"simplifycfg,instcombine<no-verify-fixpoint>,adce,simplifycfg");
        }
    }
    Ok(())
}

fn simplify<'c>(prover: &mut Prover<'_, 'c>, comparison: Value<'c>) -> Option<Simpler<'c>> {
    let (point, a, b) = (prover.where_used(comparison)?, comparison.operand(0), comparison.operand(1));
    if let Some(outcome) = prover.decide(comparison, point) {
        return Some(Simpler::Constant(outcome));
    }
    // The index of a position outside a matrix needs 64 bits, and its row only 32.
    match comparison.predicate()? {
        Predicate::LLVMIntULT | Predicate::LLVMIntUGE => prover.as_rows(a, b, point),
        Predicate::LLVMIntUGT | Predicate::LLVMIntULE => prover.as_rows(b, a, point).map(|[row, rows]| [rows, row]),
        _ => None,
    }
    .map(Simpler::Between)
}

/// Whether a condition feeds an assumption or a test of the audit's. The prover would prove an assumption from itself,
/// and so delete it. A test must stay, since it checks the prover.
pub fn is_assumed(condition: Value, depth: usize) -> bool {
    condition.users().into_iter().any(|user| match user.callee() {
        Some(_) => user.is_assumption() || audit::is_test(user),
        None => user.bits() == Some(1) && !user.is(Opcode::LLVMPHI) && (depth == 4 || is_assumed(user, depth + 1)),
    })
}
