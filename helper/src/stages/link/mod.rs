//! Links what the kernels reach into one module, and does to it all that is the same for every target.

mod allocator;
mod contraction;
mod convergence;
mod derivatives;
mod descriptors;
mod entries;
mod escapes;
mod exports;
mod features;
mod foreign;
mod intrinsics;
mod labels;
mod libcalls;
mod llvm_symbols;
mod markers;
mod math;
mod missing_intrinsics;
mod names;
mod panics;
mod rlib;
mod together;
mod tracking;
mod variables;
mod warpgroups;

use std::collections::BTreeMap;
use std::path::PathBuf;

use exports::Exports;
pub use math::release as release_math;
use rlib::link_rlib;
pub use rlib::read_crate;

use crate::artifacts::{KernelCrate, Program, Sysroot};
use crate::job::{Settings, When};
use crate::llvm::{Ir, Linkage, Machine, Session, Value};
use crate::passes::simplify;
use crate::support::error::{Error, Result};

pub fn link(
    krate: &KernelCrate,
    rlibs: &[PathBuf],
    sysroot: &Sysroot,
    settings: &Settings,
    bitcode: PathBuf,
) -> Result<Program> {
    let session = Session::new();
    let machine = Machine::any()?;
    let ir = session.empty()?;
    machine.adopt(&ir);

    // A crate's Rust symbols are used only by the crates before it, so it can be asked for just those.
    for rlib in rlibs {
        let needs_rules = derivatives::are_taken(&ir);
        link_rlib(&ir, rlib, |global| {
            let is_kept = global.is_kernel() || math::may_hold(global, settings);
            is_rust_symbol(global) && !is_kept && !(needs_rules && derivatives::is_rule(global))
        })?;
    }
    allocator::link_library(&ir, sysroot)?;
    link_rlib(&ir, &sysroot.rlib("core"), is_rust_symbol)?;
    allocator::supply(&ir)?;
    llvm_symbols::resolve(&ir)?;
    let holds_math = foreign::link_all(&ir, settings)?;
    // They keep the descriptors alive, and with them all that those name.
    ["llvm.used", "llvm.compiler.used"].into_iter().filter_map(|name| ir.global(name)).for_each(Value::erase);
    let mut exports = Exports::default();
    entries::create(&ir, &mut exports)?;
    let plain_variables = variables::export(&ir, &mut exports)?;
    exports.check_names(&ir)?;
    if !exports.has_kernels() {
        return Err(Error::NoKernels { package: krate.name() });
    }
    panics::shorten(&ir)?;
    libcalls::introduce(&ir)?;
    math::link_routines(&ir, &sysroot.rlib("compiler_builtins"), holds_math)?;
    markers::resolve(&ir)?;
    warpgroups::write_instructions(&ir)?;
    intrinsics::define(&ir)?;
    missing_intrinsics::supply_intrinsics(&ir)?;
    derivatives::prepare(&ir);

    internalize(&ir);
    machine.run(&ir, "globaldce")?;
    labels::enclose(&ir);
    convergence::mark(&ir);
    contraction::expose_operators(&ir);
    warpgroups::ask_for_inlining(&ir);
    machine.run(&ir, "always-inline,globaldce")?;
    if settings.fma {
        contraction::allow(&ir);
    }
    let [kernels, variables] = exports.finish(&ir);
    markers::resolve_dynamic_shared(&ir)?;
    features::check_names(&ir)?;
    warpgroups::finish(&ir)?;
    together::prove(&ir)?;
    let has_groups = entries::has_groups(&ir);
    if settings.ftz == Some(true) {
        ir.flush_subnormals()?;
    }
    if settings.audit {
        crate::passes::audit::start(&ir)?;
    }
    settings.additions.observation.dump_shared(When::Before, simplify::NAME, &ir, &bitcode)?;
    simplify::tidy(&ir, settings)?;
    if ir.verify().is_err() {
        // LLVM aborts on reading an invalid module. An intrinsic's argument that must be constant may yet become so.
        simplify::simplify(&ir, settings)?;
        ir.verify()?;
    }
    escapes::refuse(&ir, &variables, &plain_variables, settings)?;

    if holds_math {
        math::set_aside(&ir, &machine, settings)?;
    }

    ir.write(&bitcode)?;
    Ok(Program {
        crate_name: krate.crate_name.clone(),
        bitcode,
        per_target: BTreeMap::new(),
        has_groups,
        kernels,
        variables,
    })
}

/// Whether only a dependent crate can name it. rustc mangles the panic handler too, but `core` calls that.
fn is_rust_symbol(global: Value) -> bool {
    let name = global.name();
    name.starts_with("_R") && !name.contains("___rustc")
}

/// Leaves visible only the kernels and the `#[no_mangle]` statics, and clears what rustc assumed about the target.
fn internalize(ir: &Ir) {
    for global in ir.definitions().into_iter().filter(|global| !global.name().starts_with(math::HELD)) {
        if !global.is_local() && !global.is_kernel() && !exports::is_exported_static(global) {
            global.set_linkage(Linkage::LLVMInternalLinkage);
            if global.is_function() && !global.name().starts_with("_R") {
                // LLVM takes a function called `fmodf` for the C library's, and turns its calls back into `frem`.
                global.rename(&format!("{}.linked", global.name()));
            }
        }
    }
    for function in ir.functions() {
        // `no-builtins` would keep `compiler_builtins` from being inlined.
        for attribute in ["target-cpu", "target-features", "no-builtins"] {
            function.set_text(attribute, None);
        }
    }
}
