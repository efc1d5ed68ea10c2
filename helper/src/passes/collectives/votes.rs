//! Expresses each barrier that votes by one that counts.

use crate::analysis::BarrierKind;
use crate::llvm::{Builder, Predicate, Value};

/// For [`BarrierKind::All`] the threads that vote `false` are counted.
pub fn is_counted<'c>(at: &Builder<'c>, kind: BarrierKind, barrier: Value<'c>) -> Value<'c> {
    let vote = barrier.operand(1);
    if kind == BarrierKind::All { at.equal(vote, at.boolean(false)) } else { vote }
}

/// What the barrier returns.
pub fn outcome<'c>(at: &Builder<'c>, kind: BarrierKind, count: Value<'c>) -> Value<'c> {
    match kind {
        BarrierKind::All => at.equal(count, at.u32(0)),
        BarrierKind::Any => at.compare(Predicate::LLVMIntNE, count, at.u32(0)),
        BarrierKind::Count | BarrierKind::Plain => count,
    }
}
