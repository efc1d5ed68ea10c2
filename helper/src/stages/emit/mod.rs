//! Generates the PTX, parses it, makes the edits that only the back end's output allows, and cuts it into the parts of the
//! program.

mod branches;
mod code;
mod dependents;
mod halves;
mod items;
mod line_tables;
mod names;
mod overreads;
mod parts;
mod ptxas_workarounds;
mod reductions;
pub mod stack;

use warpsmith_ptx::syntax::{self, Module};
use warpsmith_ptx::{Target, Version};

use crate::analysis::read_location;
use crate::analysis::symbols::{BLOCK_ATTRIBUTE, DEPENDENT_ATTRIBUTE};
use crate::artifacts::{Item, PanicSite, Symbols};
use crate::job::Settings;
use crate::llvm::{Ir, Machine, Value};
use crate::support::error::{Error, Result};

/// Makes the module what code generation is given.
pub fn prepare(ir: &Ir, parts: &[Symbols], settings: &Settings) -> Result<()> {
    ir.order_pointees_first();
    names::name_internals(ir, parts);
    for kernel in ir.kernels() {
        if let Some(block) = kernel.text(BLOCK_ATTRIBUTE) {
            kernel.set_text("nvvm.reqntid", Some(&block));
        }
    }
    if settings.line_tables {
        line_tables::flatten(ir)
    } else {
        ir.strip_debug_info()
    }
    ir.verify()
}

/// The items of each part, and then any that are left over.
pub fn generate(
    ir: &Ir,
    parts: &[Symbols],
    panics: &[PanicSite],
    (target, version): (Target, Version),
    settings: &Settings,
) -> Result<Vec<Vec<Item>>> {
    let locations = ir.variables().into_iter().filter_map(|it| Some((it.name(), read_location(it)?))).collect();
    let waits = |kernel: &Value| kernel.text(DEPENDENT_ATTRIBUTE).is_some() && target.sm() >= 90;
    let dependent = Vec::from_iter(ir.kernels().into_iter().filter(waits).map(Value::name));
    let text = Machine::new(target, version, settings.opt_level)?.emit(ir)?;
    let text = syntax::add_negative_offsets(&text);
    let mut module = parse(&text, target)?;
    for function in &mut module.functions {
        let Some(body) = &mut function.body else { continue };
        line_tables::tidy(body);
        halves::keep_subnormals(body);
        overreads::shorten(body);
        ptxas_workarounds::avoid_wrong_patterns(body, function.is_entry);
        branches::shorten(body);
        if function.is_entry {
            reductions::use_reductions(body);
        }
        ptxas_workarounds::avoid_wrong_folds(body);
        ptxas_workarounds::keep_claimed_registers(body);
        if dependent.iter().any(|name| name == function.name) {
            dependents::wait_first(body);
        }
    }
    Ok(parts::share_out(&items::print(&module, &items::Meanings { panics, locations }), parts))
}

/// Validation has read each piece of inline assembly by itself, but not how the pieces fit together.
fn parse(text: &str, target: Target) -> Result<Module<'_>> {
    syntax::parse(text).map_err(|error| {
        let line = text.lines().nth(error.line as usize - 1).unwrap_or_default().trim();
        Error::setting(
            format!("the PTX for {target} is not valid at `{line}`: {}", error.message),
            "correct the inline assembly there or before it, whose braces must balance; if there is none, report a bug",
        )
    })
}
