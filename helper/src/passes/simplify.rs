//! Inlines rustc's small functions and threads jumps. What is done here is done once for all targets.
//!
//! Link does the first step, [`tidy`], which looks at one function at a time. The rest runs on each part of the program by
//! itself, and only on the parts that have changed.

use super::threading::{self, CLEAN, ThreadingStep};
use crate::job::Settings;
use crate::llvm::{Ir, Opcode, Value};
use crate::support::error::Result;

pub const NAME: &str = "simplify";

fn first_passes() -> String {
    format!("function(lower-expect,{CLEAN})")
}

fn steps() -> impl Iterator<Item = ThreadingStep> {
    let inlining = format!("cgscc(inline,function({CLEAN})),globaldce");
    std::iter::once(ThreadingStep::Llvm(inlining)).chain(threading::steps())
}

/// LLVM's share of the work, in the syntax of `opt -passes`.
pub fn passes() -> String {
    let texts = steps().filter_map(|step| if let ThreadingStep::Llvm(passes) = step { Some(passes) } else { None });
    Vec::from_iter([first_passes()].into_iter().chain(texts)).join(",")
}

/// LLVM's options are set only in a target's worker, so a build whose settings would change what these passes do goes
/// without them.
pub fn applies(settings: &Settings) -> bool {
    let steers_inlining = settings.llvm_args.iter().any(|option| option.contains("inlin"));
    let is_disabled = passes().split(['(', ')', ',', '<']).chain([NAME]).any(|pass| settings.additions.disables(pass));
    settings.is_tuned() && !is_disabled && settings.opt_level >= 2 && !steers_inlining
}

pub fn simplify(ir: &Ir, settings: &Settings) -> Result<()> {
    if applies(settings) { steps().try_for_each(|step| step.run(ir)) } else { Ok(()) }
}

/// For what must see the whole program simplified.
pub fn simplified_copy<'c>(ir: &Ir<'c>, settings: &Settings) -> Result<Ir<'c>> {
    let copy = ir.session().read(&ir.bitcode())?;
    simplify(&copy, settings).map(|()| copy)
}

/// Takes values out of stack slots, which shows what each function really uses.
pub fn tidy(ir: &Ir, settings: &Settings) -> Result<()> {
    if !applies(settings) {
        return Ok(());
    }
    ir.run_without_target(&first_passes())?;
    for function in ir.defined_functions().filter(|&function| decide_formatting(function)) {
        function.run_without_target(&format!("{CLEAN},dce,{CLEAN}"));
    }
    ir.run_without_target("globaldce")
}

/// A panic keeps its message only if that is a literal, which `fmt::Arguments` marks with an odd number in place of the
/// address of its arguments. Until that test is folded, a formatted panic seems to need all of `core`'s formatting code.
fn decide_formatting(function: Value) -> bool {
    let is_even = |slot: &Value| slot.is(Opcode::LLVMAlloca) && slot.alignment() > 1;
    let slots = function.blocks().into_iter().take(1).flat_map(Value::body).filter(is_even);
    let addresses = slots.flat_map(Value::users).filter(|user| user.is(Opcode::LLVMPtrToInt));
    let is_low_bit = |it: &Value| match it.opcode() {
        Some(Opcode::LLVMTrunc) => it.bits() == Some(1),
        Some(Opcode::LLVMAnd) => it.operand(1).integer() == Some(1),
        _ => false,
    };
    let tests = Vec::from_iter(addresses.flat_map(Value::users).filter(is_low_bit));
    tests.iter().for_each(|test| test.replace(test.constant(0)));
    !tests.is_empty()
}
