//! Casts a float to 32 bits in place of `usize`, where nothing can tell.
//!
//! Such a cast saturates. So in 32 bits it is the same, or at least above every number of the launch.

use super::ranges::{Range, Ranges};
use crate::analysis::Flow;
use crate::llvm::Opcode::*;
use crate::llvm::{Builder, Ir, Predicate, Value};
use crate::passes::audit::Audit;

/// The ranges on which it rests that an instruction is such a cast.
pub fn can_shorten<'c>(cast: Value<'c>, flow: &Flow<'c>, ranges: &mut Ranges<'_, 'c>) -> Option<Vec<Range>> {
    float_type(cast)?;
    let demand = |user: Value<'c>| {
        let context = ranges.context(flow.block_of(user).filter(|_| !user.is(LLVMPHI))?);
        let small = limit_in(user, cast).and_then(|limit| ranges.unsigned(limit, context));
        small.or_else(|| ranges.unsigned(cast, context))
    };
    users(cast, flow).into_iter().map(demand).collect()
}

/// In the kernel's order, on which the order of the steps depends.
fn users<'c>(cast: Value<'c>, flow: &Flow<'c>) -> Vec<Value<'c>> {
    let users = cast.users();
    flow.instructions().into_iter().map(|(it, _)| it).filter(|it| users.contains(it)).collect()
}

pub fn shorten<'c>(ir: &Ir<'c>, audit: &mut Audit<'_, 'c>, cast: Value<'c>) {
    let (at, float) = (Builder::before(cast), cast.operand(0));
    let name = format!("llvm.fptoui.sat.i32.{}", float_type(cast).expect("it is a cast"));
    let word = ir.declare(&name, ir.integer_type(32).fn_type(&[float.ty().into_float_type().into()], false));
    let short = at.resize(LLVMZExt, at.call(word, &[float]), 64);
    for user in cast.function().instructions().into_iter().filter(|it| it.operands().any(|it| it == cast)) {
        let limit = limit_in(user, cast);
        audit.claim(user, &Vec::from_iter(limit), "a cast is the same in 32 bits, or is beyond its limit", |at| {
            let is_same = at.equal(cast, short);
            limit.map_or(is_same, |limit| at.binary(LLVMOr, is_same, at.below(limit, short)))
        });
        (0..user.operand_count()).filter(|&it| user.operand(it) == cast).for_each(|it| user.set_operand(it, short));
    }
}

fn float_type(cast: Value) -> Option<&'static str> {
    let is_from = |ty: &&str| {
        cast.callee().is_some_and(|it| it.with_name(|name| name.strip_prefix("llvm.fptoui.sat.i64.") == Some(*ty)))
    };
    ["f32", "f64"].into_iter().find(is_from)
}

/// The other side of a minimum or of a comparison without signs.
fn limit_in<'c>(user: Value<'c>, cast: Value<'c>) -> Option<Value<'c>> {
    use Predicate::*;
    let is_unsigned = |it| !matches!(it, LLVMIntSLT | LLVMIntSLE | LLVMIntSGT | LLVMIntSGE);
    (user.predicate().is_some_and(is_unsigned) || user.intrinsic().is_some_and(|it| it == "umin")).then_some(())?;
    user.operands().take(2).find(|&it| it != cast)
}
