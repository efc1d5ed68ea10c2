//! Fits barriers and warp operations to the threads that reach them.
//!
//! All but [`aligned`] end the reflect stage: each kernel has only its target's code, and no loop is unrolled yet.

pub mod aligned;
mod barriers;
mod masks;
mod meetings;
mod roles;
pub mod votes;
mod whole;

use rustc_hash::{FxHashMap, FxHashSet};
use warpsmith_ptx::Feature;

use super::context::PassContext;
use crate::analysis::SpecialRegister;
use crate::llvm::{Ir, Value};
use crate::support::error::{Error, Result};

/// Each iteration inlines one level of calls.
const MAX_INLINING_DEPTH: usize = 32;
/// The instructions that inlining may add to one function.
const INLINING_BUDGET: usize = 200_000;
const FOLD: &std::ffi::CStr = c"sroa,instsimplify,simplifycfg,instsimplify,simplifycfg";

pub fn resolve(cx: &PassContext, opt_level: u8) -> Result<()> {
    if cx.target().has(Feature::SetMaxRegisters) {
        roles::inline_calls(cx)?;
    }
    whole::answer(cx, opt_level)?;
    if cx.target().has(Feature::IndependentScheduling) { Ok(()) } else { converge(cx) }
}

/// Before sm_70, threads can meet only in one and the same instruction.
fn converge(cx: &PassContext) -> Result<()> {
    let ir = cx.ir;
    let is_meeting = |it: &Value| barriers::is_barrier(*it) || masks::is_warp_operation(*it);
    let meetings = || Vec::from_iter(ir.instructions().into_iter().filter(is_meeting));
    inline_into_kernels(cx, meetings, |_| true)?;
    for kernel in holders(ir, &meetings()).into_iter().filter(|function| function.is_kernel()) {
        fix_block_size(kernel);
        cx.run_on(kernel, FOLD);
    }
    cx.run("globaldce")?;

    let (meetings, strays): (Vec<_>, Vec<_>) = meetings().into_iter().partition(|it| it.function().is_kernel());
    if let Some(&stray) = strays.first() {
        let subject = if barriers::is_barrier(stray) { "a barrier" } else { "a warp operation" };
        let rule = format!("{subject} must be in a function that can be inlined into its kernel");
        let cure = format!("call `{}` directly, without recursion and from fewer places", stray.function().path());
        return Err(refusal(cx, stray, &rule, &cure));
    }
    let mut checks = masks::Checks::new(cx);
    for kernel in holders(ir, &meetings) {
        let unproven = barriers::unproven(cx, kernel);
        checks.check(kernel);
        barriers::merge(cx, &unproven)?;
    }
    checks.finish()?;
    barriers::finish(cx)
}

/// The error for a barrier or a warp operation that cannot be made to meet a `rule`.
fn refusal<'c>(cx: &PassContext<'_, 'c>, meeting: Value<'c>, rule: &str, cure: &str) -> Error {
    cx.error_at(meeting, format!("for {}, {rule}", cx.target()), format!("{cure}; or give the kernel `min_sm = 70`"))
}

/// Puts in the block's extents where the kernel declares them, which removes the library's code for partial warps.
pub fn fix_block_size(kernel: Value) {
    let Some(shape) = kernel.block_shape() else { return };
    for call in kernel.instructions() {
        if let Some(SpecialRegister::Ntid(axis)) = SpecialRegister::read_by(call) {
            call.replace(call.constant(shape[axis].into()));
        }
    }
}

/// The functions that hold these calls, in the module's order.
pub fn holders<'c>(ir: &Ir<'c>, calls: &[Value<'c>]) -> Vec<Value<'c>> {
    let holders: FxHashSet<_> = calls.iter().map(|call| call.function()).collect();
    ir.defined_functions().filter(|function| holders.contains(function)).collect()
}

/// Inlines the functions that hold `calls`, as far as `may_inline` and the budget allow. The analysis of uniformity sees
/// one kernel at a time.
pub fn inline_into_kernels<'c>(
    cx: &PassContext<'_, 'c>,
    calls: impl Fn() -> Vec<Value<'c>>,
    may_inline: impl Fn(Value<'c>) -> bool,
) -> Result<()> {
    let mut growth = FxHashMap::<String, usize>::default();
    for _ in 0..MAX_INLINING_DEPTH {
        let mut functions = Vec::from_iter(holders(cx.ir, &calls()).into_iter().map(|it| (it, it.calls())));
        functions
            .retain(|(it, sites)| !it.is_kernel() && may_inline(*it) && sites.iter().all(|at| at.function() != *it));
        // The innermost go first, so that what is inlined has the size that is counted here.
        let outer: FxHashSet<_> = functions.iter().flat_map(|(_, sites)| sites).map(|site| site.function()).collect();
        let mut callers = FxHashSet::default();
        for (function, sites) in functions.into_iter().filter(|(function, _)| !outer.contains(function)) {
            let size = function.instructions().len();
            for site in sites {
                let added = growth.entry(site.function().name()).or_default();
                if *added + size <= INLINING_BUDGET {
                    *added += size;
                    site.force_inlining();
                    callers.insert(site.function().name());
                }
            }
        }
        if callers.is_empty() {
            break;
        }
        cx.run("always-inline,globaldce")?;
        cx.ir.defined_functions().filter(|it| callers.contains(&it.name())).for_each(|it| cx.run_on(it, FOLD));
    }
    Ok(())
}
