//! The errors of this stage, each at the user's line.

use std::path::Path;

use super::activity::{Cause, Loss};
use super::region::Region;
use crate::analysis::symbols::HELD_ATTRIBUTE;
use crate::analysis::{Reach, is_in_library};
use crate::llvm::{self, Value};
use crate::passes::context::PassContext;
use crate::support::error::Error;
use crate::support::error::diagnostic::Diagnostic;

const RULE_OR_CONSTANT: &str =
    "give it a derivative with `ad::rule`, or pass its input through `ad::constant` if it should not count";

/// An error at an instruction of the region that starts at `begin`, or at `begin` if the instruction has lost its line.
fn at<'c>(cx: &PassContext<'_, 'c>, begin: Value<'c>, culprit: Value<'c>, message: &str, help: &str) -> Error {
    let has_line = culprit.frames().any(|frame| !is_in_library(frame) && frame.line() != 0);
    let reach = Reach::containing(cx.ir, begin.function());
    let (site, start) = (reach.site(if has_line { culprit } else { begin }), reach.site(begin).location);
    let start =
        start.filter(|it| Some(it) != site.location.as_ref()).map(|at| format!("the derivative is taken at {at}"));
    let notes = [site.chain].into_iter().chain(start).collect();
    Error::Invalid(vec![Diagnostic { message: message.into(), location: site.location, notes, help: help.into() }])
}

pub fn lost<'c>(cx: &PassContext<'_, 'c>, region: &Region<'c>, Loss { culprit, cause }: Loss<'c>) -> Error {
    let (place, help) = match cause {
        Cause::Bits => (
            "where a float's bits may be used as an integer".into(),
            "give it a derivative with `ad::rule`, or pass its input through `ad::constant`; if an enum, an iterator or a \
            `dyn` keeps floats beside integers here, use a struct, a plain loop or a generic",
        ),
        Cause::Mixed => (
            "where the same bytes can hold floats of different types or at different offsets".into(),
            "keep each float in a variable or a field of its own type, not in an enum or in words",
        ),
        Cause::ShortFloat => ("where a 16-bit float is kept in memory".into(), "keep it there as an `f32`"),
        Cause::Outside => (
            "on the heap or in global or dynamic shared memory, which is written here and may be read again".into(),
            "keep the value in a local array or in `shared!`; if it is only reported, write `ad::constant` of it",
        ),
        Cause::Escape => (
            "through a reference that is kept in memory, or is given to a call that cannot be inlined".into(),
            "keep values or indices in place of references; to print a value, print `ad::constant` of it",
        ),
        Cause::Operation => (format!("in {}", describe(culprit)), RULE_OR_CONSTANT),
        Cause::Interference => (
            format!("in memory that {} may change", describe(culprit)),
            "move that out of the closure, or give it `ad::constant` of the value",
        ),
    };
    at(cx, region.begin, culprit, &format!("the derivative would be lost {place}"), help)
}

fn describe(instruction: Value) -> String {
    match instruction.callee() {
        Some(callee) if callee.is_intrinsic() => format!("the operation `{}`", callee.name()),
        Some(callee) => match callee.text(HELD_ATTRIBUTE) {
            Some(name) => format!("`{name}`, which has no rule"),
            None if callee.is_defined() => format!("a call of `{}`, which is recursive or variadic", callee.path()),
            None => format!("a call of `{}`", callee.path()),
        },
        None if instruction.is_assembly() => "inline PTX".into(),
        None if instruction.is_call() => "a call through a pointer".into(),
        None if instruction.orderings().is_some() => "an atomic operation".into(),
        None => "this operation".into(),
    }
}

/// `threads` is "warp" or "block".
pub fn divergent<'c>(cx: &PassContext<'_, 'c>, region: &Region<'c>, meeting: Value<'c>, threads: &str) -> Error {
    let message =
        format!("a derivative passes between threads here, and not all of the {threads} may come here together");
    let help = "let every thread take the derivative and make this call, with zeros if it has no work; \
        declare the kernel's `block`, and call it directly from the kernel; leave a loop by a vote, as with `warp::all` or \
        `thread::sync_block_all`";
    at(cx, region.begin, meeting, &message, help)
}

pub fn nested<'c>(cx: &PassContext<'_, 'c>, outer: Value<'c>, inner: Value<'c>) -> Error {
    let help = "there are no second derivatives; take this one outside of the other, or write it by hand";
    at(cx, outer, inner, "a derivative is taken inside another", help)
}

pub fn rule_without_change<'c>(cx: &PassContext<'_, 'c>, region: &Region<'c>, rule: Value<'c>) -> Error {
    let help =
        "it returns the result's change, not the slope: multiply the slope by the last parameter, as in `2.0 * x * dx`";
    at(cx, region.begin, rule, "the derivative in this `ad::rule` does not depend on `dx`", help)
}

pub fn rule_with_capture<'c>(cx: &PassContext<'_, 'c>, region: &Region<'c>, rule: Value<'c>) -> Error {
    let help = "let it use `ad::constant` of that value, or make the value a part of the rule's `x`";
    at(cx, region.begin, rule, "the derivative in this `ad::rule` captures a value that varies", help)
}

pub fn too_large<'c>(cx: &PassContext<'_, 'c>, begin: Value<'c>, limit: usize) -> Error {
    let message = format!("with all of its calls inlined, this has more than {limit} instructions to differentiate");
    at(cx, begin, begin, &message, "call large functions from a loop, not from many places")
}

pub fn tangled<'c>(cx: &PassContext<'_, 'c>, begin: Value<'c>) -> Error {
    let help = "move the call of `ad` into an `#[inline(never)]` function, and report this as a bug in Warpsmith";
    at(cx, begin, begin, "a pass has merged this derivative's code with other code", help)
}

pub fn without_enzyme<'c>(cx: &PassContext<'_, 'c>, region: &Region<'c>) -> Error {
    let llvm = llvm::loaded_version().major();
    let help = format!(
        "build `LLVMEnzyme-{llvm}.so` from https://github.com/EnzymeAD/Enzyme/releases, and add \
        `.plugin(Plugin::enzyme(path))` to the build script; `ad::jvp` works without it"
    );
    at(
        cx,
        region.begin,
        region.begin,
        &format!("a gradient needs Enzyme, which is not loaded for {}", cx.target()),
        &help,
    )
}

pub fn enzyme_failed<'c>(cx: &PassContext<'_, 'c>, region: &Region<'c>, cause: &str, log: &Path) -> Error {
    let help = format!(
        "use `ad::jvp`, which does not need Enzyme, or put its loops in an `ad::rule`; {} has all that Enzyme was given and said",
        log.display()
    );
    at(cx, region.begin, region.begin, &format!("Enzyme cannot reverse this code: {cause}"), &help)
}
