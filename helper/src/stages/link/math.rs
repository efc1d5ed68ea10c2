//! Math functions: inlined as a rule, but held back as calls of C's names for a plugin that must recognize them.
//!
//! The device library keeps rustc from inlining its functions, so that the choice is made here. Held back, they wait in a
//! library of their own, which also has those that only the plugin's new code will call.

use std::path::Path;

use inkwell::types::{BasicMetadataTypeEnum, FunctionType};

use super::rlib::link_rlib;
use super::{foreign, libcalls};
use crate::job::{Compilation, Settings};
use crate::llvm::{Ir, Linkage, Machine, Value};
use crate::passes::simplify;
use crate::support::error::Result;
use crate::support::system::files;

/// Begins the name of a function in the library.
pub const HELD: &str = "held.";
/// In the path of a method, between its type and its name.
pub const TRAIT: &str = " as warpsmith_device::math::float::Float>::";
const MARKER_PREFIX: &str = "__enzyme_";

/// Each function's name in C for `f64`, the method of the device library that serves it, and its number of arguments.
/// `compiler_builtins` serves the rest.
const FUNCTIONS: [(&str, &str, usize); 25] = [
    ("acos", "acos", 1),
    ("acosh", "acosh", 1),
    ("asin", "asin", 1),
    ("asinh", "asinh", 1),
    ("atan", "atan", 1),
    ("atan2", "atan2", 2),
    ("atanh", "atanh", 1),
    ("cbrt", "cbrt", 1),
    ("cos", "cos", 1),
    ("cosh", "cosh", 1),
    ("erf", "erf", 1),
    ("exp", "exp", 1),
    ("exp2", "exp2", 1),
    ("expm1", "exp_m1", 1),
    ("fmod", "", 2),
    ("hypot", "hypot", 2),
    ("log", "ln", 1),
    ("log10", "log10", 1),
    ("log1p", "ln_1p", 1),
    ("log2", "log2", 1),
    ("pow", "powf", 2),
    ("sin", "sin", 1),
    ("sinh", "sinh", 1),
    ("tan", "tan", 1),
    ("tanh", "tanh", 1),
];
/// Those whose second argument is an `i32`, for `f32` and for `f64`.
const WITH_INTEGER: [[&str; 2]; 2] = [["ldexpf", "ldexp"], ["__powisf2", "__powidf2"]];

/// The name in C of a method of the device library's `Float`.
pub fn c_name(global: Value) -> Option<String> {
    let path = global.name().contains("5Float").then(|| global.path())?;
    let (ty, method) = path.split_once(TRAIT)?;
    let (name, ..) = FUNCTIONS.iter().find(|(_, known, _)| *known == method)?;
    // The methods of the 16-bit types only call those of `f32`.
    let (_, suffix) = [("<f32", "f"), ("<f64", "")].into_iter().find(|&(known, _)| known == ty)?;
    Some(format!("{name}{suffix}"))
}

/// Whether it must be linked even if nothing calls it yet.
pub fn may_hold(global: Value, settings: &Settings) -> bool {
    settings.additions.hosting.as_ref().is_some_and(|it| it.math_calls != Some(false)) && c_name(global).is_some()
}

pub fn is_held(ir: &Ir, settings: &Settings) -> bool {
    let has_markers = || ir.functions().iter().any(|function| function.name().starts_with(MARKER_PREFIX));
    settings.additions.hosting.as_ref().is_some_and(|hosting| hosting.math_calls.unwrap_or_else(has_markers))
}

/// Links what is called of `compiler_builtins`, and settles what becomes of the math functions.
pub fn link_routines(ir: &Ir, builtins: &Path, holds: bool) -> Result<()> {
    if holds {
        for (name, signature) in signatures(ir) {
            ir.declare(&name, signature);
        }
        split_sin_cos(ir)?;
    }
    link_rlib(ir, builtins, |_| true)?;
    if holds {
        hold(ir);
    }
    inline(ir);
    Ok(())
}

/// Undoes the device library's `#[inline(never)]`.
fn inline(ir: &Ir) {
    let is_method = |function: &Value| function.name().contains("5Float") && function.has("noinline");
    let methods = ir.functions().into_iter().filter(is_method);
    methods.filter(|it| it.path().contains(TRAIT)).for_each(Value::force_inlining);
}

fn signatures<'c>(ir: &Ir<'c>) -> Vec<(String, FunctionType<'c>)> {
    let mut all = Vec::new();
    for (index, float) in [ir.context().f32_type(), ir.context().f64_type()].into_iter().enumerate() {
        for (name, _, count) in FUNCTIONS {
            let params = vec![BasicMetadataTypeEnum::from(float); count];
            all.push((format!("{name}{}", ["f", ""][index]), float.fn_type(&params, false)));
        }
        let signature = float.fn_type(&[float.into(), ir.context().i32_type().into()], false);
        all.extend(WITH_INTEGER.map(|names| (names[index].to_owned(), signature)));
    }
    all
}

/// C's `sincos` returns through pointers, which plugins follow less well than two calls.
fn split_sin_cos(ir: &Ir) -> Result<()> {
    for (rust, ty, suffix) in [("f32", "float", "f"), ("f64", "double", "")] {
        let is_it = |it: &Value| it.name().contains("7sin_cos") && it.path() == format!("<{rust}{TRAIT}sin_cos");
        let Some(method) = ir.functions().into_iter().find(is_it) else { continue };
        let (name, pair) = (format!("__warpsmith_sin_cos_{rust}"), format!("{{{ty}, {ty}}}"));
        method.allow_inlining();
        method.replace_uses(ir.declare(&name, method.value_type().into_function_type()));
        ir.link_text(&format!(
            "declare {ty} @sin{suffix}({ty})
            declare {ty} @cos{suffix}({ty})
            define linkonce_odr {pair} @{name}({ty} %x) alwaysinline nounwind {{
              %sin = call {ty} @sin{suffix}({ty} %x)
              %cos = call {ty} @cos{suffix}({ty} %x)
              %first = insertvalue {pair} poison, {ty} %sin, 0
              %both = insertvalue {pair} %first, {ty} %cos, 1
              ret {pair} %both
            }}"
        ))?;
    }
    Ok(())
}

/// Points all calls at declarations, and renames the definitions.
fn hold(ir: &Ir) {
    let methods = Vec::from_iter(ir.functions().into_iter().filter_map(|function| Some((c_name(function)?, function))));
    for (name, signature) in signatures(ir) {
        let Some(routine) = ir.function(&name) else { continue };
        if routine.is_defined() && routine.linkage() == Linkage::LLVMExternalLinkage {
            // The user's own function has the name.
            continue;
        }
        let method = methods.iter().find(|(known, _)| *known == name).map(|(_, method)| *method);
        routine.rename(&format!("replaced.{name}"));
        let declaration = ir.declare(&name, signature);
        // A `memory` attribute of zero is `memory(none)`.
        ["memory", "nobuiltin", "nosync", "nounwind", "willreturn"].into_iter().for_each(|it| declaration.add(it));
        for function in method.into_iter().chain([routine]) {
            function.allow_inlining();
            function.replace_uses(declaration);
        }
        if let Some(definition) = method.or(Some(routine)).filter(|function| function.is_defined()) {
            definition.rename(&format!("{HELD}{name}"));
            definition.set_linkage(Linkage::LLVMExternalLinkage);
        }
    }
}

/// Writes the linked program as the library, and then takes the held functions out of it.
pub fn set_aside(ir: &Ir, machine: &Machine, settings: &Settings) -> Result<()> {
    let Some(hosting) = &settings.additions.hosting else { return Ok(()) };
    simplify::simplified_copy(ir, settings)?.write(&hosting.math_library)?;
    for function in ir.functions().into_iter().filter(|function| function.name().starts_with(HELD)) {
        function.set_linkage(Linkage::LLVMInternalLinkage);
    }
    machine.run(ir, "globaldce")
}

/// Links in the functions that are called by now, libdevice's too, as they would be after the same passes.
pub fn release(ir: &Ir, machine: &Machine, job: &Compilation, reflect: impl Fn(&Ir) -> Result<()>) -> Result<()> {
    let (settings, additions) = (job.settings, &job.settings.additions);
    let Some(hosting) = &additions.hosting else { return Ok(()) };
    libcalls::introduce(ir)?;
    let library = ir.session().read(&files::read(&hosting.math_library)?)?;
    machine.adopt(&library);
    let held = |name: &str| library.function(&format!("{HELD}{name}"));
    for function in library.functions().into_iter().filter(|function| !function.is_defined()) {
        held(&function.name()).into_iter().for_each(|definition| function.replace_uses(definition));
    }

    let called = Vec::from_iter(ir.functions().into_iter().filter(|it| !it.is_defined() && !it.users().is_empty()));
    if let Some(libdevice) = &additions.libdevice {
        let names = Vec::from_iter(called.iter().map(|it| it.name()).filter(|name| name.starts_with("__nv_")));
        for function in names.iter().filter_map(|name| ir.function(name)) {
            library.declare(&function.name(), function.value_type().into_function_type());
        }
        foreign::link_libdevice(&library, libdevice)?;
        for function in names.iter().filter_map(|name| library.function(name)).filter(|it| it.is_defined()) {
            function.rename(&format!("{HELD}{}", function.name()));
        }
    }
    library.definitions().into_iter().for_each(|global| global.set_linkage(Linkage::LLVMInternalLinkage));
    let mut released = Vec::new();
    for (function, definition) in called.into_iter().filter_map(|it| Some((it, held(&it.name())?))) {
        definition.set_linkage(Linkage::LLVMExternalLinkage);
        function.rename(&definition.name());
        released.push(definition.name());
    }
    if released.is_empty() {
        return Ok(());
    }

    machine.run(&library, "globaldce")?;
    reflect(&library)?;
    machine.run(&library, &format!("thinlto-pre-link<O{}>", settings.opt_level))?;
    ir.link(library)?;
    for function in released.iter().filter_map(|name| ir.function(name)) {
        function.set_linkage(Linkage::LLVMInternalLinkage);
    }
    const INLINE: &str =
        "cgscc(inline,function(early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg)),globaldce";
    machine.run(ir, if settings.opt_level == 0 { "always-inline,globaldce" } else { INLINE })
}
