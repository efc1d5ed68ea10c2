//! Takes the derivatives that kernels ask for with `warpsmith_device::ad`.
//!
//! The code between a pair of markers is a [`Region`]. It is inlined, and [`activity`] finds where each of the variables' floats
//! can go in it. Then [`linear`] adds code that carries their tangents, and leaves the region's own code as it is. That is the
//! forward derivative. For the gradient, [`reverse`] has Enzyme run the added code backwards.

mod activity;
mod copies;
mod flatten;
mod linear;
mod refusal;
mod region;
mod reverse;
mod signs;

use warpsmith_abi::marker::{BEGIN_DERIVATIVE, CHANGES, DERIVATIVE_PREFIX};

use self::activity::Activity;
use self::region::Region;
use crate::analysis::symbols::HELD_ATTRIBUTE;
use crate::job::Compilation;
use crate::llvm::{Ir, Value};
use crate::passes::collectives::holders;
use crate::passes::context::PassContext;
use crate::support::error::diagnostic::Diagnostic;
use crate::support::error::{Error, Result};

pub fn is_needed(ir: &Ir) -> bool {
    !markers(ir).is_empty() || ir.defined_functions().any(|function| function.text(HELD_ATTRIBUTE).is_some())
}

pub fn differentiate(cx: &PassContext, job: &Compilation) -> Result<()> {
    flatten::flatten(cx)?;
    let mut problems = Vec::new();
    for function in holders(cx.ir, &cx.ir.calls(BEGIN_DERIVATIVE)) {
        let tape_bytes = reverse::usual_tape_bytes(cx, function);
        while let Some(begin) = function.instructions().into_iter().find(|&it| region::is_begin(it)) {
            match one(cx, job, begin, tape_bytes) {
                Err(Error::Invalid(found)) => {
                    problems.extend(found);
                    break;
                }
                other => other?,
            }
            begin.users().into_iter().chain([begin]).for_each(Value::erase);
        }
    }
    if !problems.is_empty() {
        problems.sort_by(|a: &Diagnostic, b| (&a.location, &a.notes).cmp(&(&b.location, &b.notes)));
        problems.dedup_by(|a, b| (&a.location, &a.message) == (&b.location, &b.message));
        return Err(Error::Invalid(problems));
    }
    linear::operations::define(cx)?;
    release(cx)
}

fn one<'c>(cx: &PassContext<'_, 'c>, job: &Compilation, begin: Value<'c>, tape_bytes: u64) -> Result<()> {
    let (region, activity) = loop {
        let Some(region) = Region::isolate(cx, begin)? else { return Ok(()) };
        let activity = Activity::of(cx.ir, &region);
        if !signs::spell_out(cx.ir, &region, &activity) && !copies::spell_out(cx, &region, &activity)? {
            break (region, activity);
        }
    };
    check_rules(cx, &region, &activity)?;
    let enzyme = job.settings.additions.enzyme.as_ref().filter(|_| region.is_reverse);
    if region.is_reverse && enzyme.is_none() {
        return Err(refusal::without_enzyme(cx, &region));
    }
    let steady_loads = enzyme.map(|_| reverse::repeats::steady_loads(&region, &activity)).unwrap_or_default();
    let linear = linear::add(cx, &region, &activity, job.settings.fma)?;
    let markers = region.instructions().into_iter().filter(|&it| is_marker(it) && reverse::tape_bytes(it).is_none());
    markers.for_each(remove_marker);
    enzyme.map_or(Ok(()), |enzyme| reverse::reverse(cx, job, enzyme, &region, &steady_loads, &linear, tape_bytes))
}

/// The derivative of an `ad::rule` must depend on `dx`, and on nothing else that varies.
fn check_rules<'c>(cx: &PassContext<'_, 'c>, region: &Region<'c>, activity: &Activity<'_, 'c>) -> Result<()> {
    for pair in region.instructions().into_iter().filter(|&it| region::is_call_of(it, CHANGES)) {
        if pair.operand(0) == pair.operand(1) && pair.operand(0).float() != Some(0.0) {
            return Err(refusal::rule_without_change(cx, region, pair));
        }
        if activity.varies(pair.operand(1)) {
            return Err(refusal::rule_with_capture(cx, region, pair));
        }
    }
    Ok(())
}

fn markers<'c>(ir: &Ir<'c>) -> Vec<Value<'c>> {
    let functions = ir.functions().into_iter();
    functions.filter(|function| function.with_name(|name| name.starts_with(DERIVATIVE_PREFIX))).collect()
}

fn is_marker(call: Value) -> bool {
    call.callee().is_some_and(|callee| callee.with_name(|name| name.starts_with(DERIVATIVE_PREFIX)))
}

/// Each marker that has a result returns its first argument.
fn remove_marker(call: Value) {
    if call.ty().is_void_type() { call.erase() } else { call.replace(call.operand(0)) }
}

/// Removes the other markers, and inlines the math functions.
fn release(cx: &PassContext) -> Result<()> {
    let ir = cx.ir;
    let held = Vec::from_iter(ir.defined_functions().filter(|function| function.text(HELD_ATTRIBUTE).is_some()));
    let markers = Vec::from_iter(markers(ir).into_iter().flat_map(Value::calls));
    let users = holders(ir, &Vec::from_iter(held.iter().flat_map(|it| it.calls()).chain(markers.clone())));
    markers.into_iter().for_each(remove_marker);
    // The slopes that nothing needs go while they are still calls without an effect.
    users.into_iter().for_each(|function| cx.run_on(function, c"unreachableblockelim,sroa,early-cse,adce"));
    for function in held {
        function.set_text(HELD_ATTRIBUTE, None);
        function.force_inlining();
    }
    cx.run("always-inline,globaldce")?;
    ir.verify()
}
