//! The parts of messages that take more than a format string.
//!
//! The reader of one about a prebuilt bundle may be the author of an application, who has no build script and has never
//! heard of Warpsmith.

use std::fmt::Display;

pub const CONTEXT_LOST: &str = "The device's context is lost, with all its buffers and modules. To use a GPU again, start \
    a new process; on the emulator, a new `Device` is enough";

pub fn add_target(target: &dyn Display, prebuilt: bool) -> String {
    if prebuilt {
        format!(
            "the bundle is prebuilt, so its library must add \"{target}\" to `.targets()` and rewrite it, unless it has a \
             feature that compiles the kernels in your build"
        )
    } else {
        format!("add \"{target}\" to `.targets()` in build.rs, or build with WARPSMITH_TARGETS={target}")
    }
}

pub fn load_other_target(target: &dyn Display, prebuilt: bool) -> String {
    let add = add_target(target, prebuilt);
    format!("{add}; or if the bundle has such a target, update the driver, which could not read it")
}

pub fn compiled_differently(crate_name: &str, prebuilt: bool) -> String {
    let feature = format!(
        "the application or another crate turned on a feature of `{crate_name}`, or of one of its dependencies; \
         `cargo tree -e features` shows who did."
    );
    if prebuilt {
        format!(
            "The bundle is prebuilt. If the kernel was edited since, rewrite the bundle by running its `check_prebuilt` \
             test with WARPSMITH_UPDATE_PREBUILT=1; in a library of someone else's, use the version of `{crate_name}` \
             that it was released with. Otherwise {feature} No feature reaches a prebuilt bundle: turn the feature off, \
             or, if the library has a feature that compiles the kernels in your build, use that."
        )
    } else {
        format!(
            "Most likely {feature} Cargo does not tell a build script of that, and both sides need the same features: \
             turn the feature off, or turn it on through a feature of the library that embeds the kernels, or with \
             `.features([..])` in its build.rs. Otherwise check for a `cfg`, a `[patch]` or a version that only one side \
             has."
        )
    }
}

pub fn list(items: &[impl ToString]) -> String {
    if items.is_empty() {
        "nothing".into()
    } else {
        items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    }
}

pub fn or_emulate() -> &'static str {
    if cfg!(feature = "emulator") {
        ", or set WARPSMITH_DEVICE=emulator to run on the CPU"
    } else {
        ", or turn on the `emulator` feature of `warpsmith` to run on the CPU"
    }
}

pub fn argument_mismatch(entry: &str, expected: &[usize], given: &[usize]) -> String {
    match expected.iter().zip(given).position(|(expected, given)| expected != given) {
        Some(index) if expected.len() == given.len() => format!(
            "parameter {} of entry `{entry}` has {} bytes, and its argument has {}; give the argument the \
             parameter's type, and a literal its suffix, as in `2.0f32`",
            index + 1,
            expected[index],
            given[index]
        ),
        _ => format!(
            "entry `{entry}` takes {} parameters (their bytes: {}), and was given {}; pass one argument for each, \
             and a slice as two: its address and its length",
            expected.len(),
            list(expected),
            given.len()
        ),
    }
}

/// A version of CUDA whose driver has this function, and all that the runtime needs with it.
pub fn cuda_with(symbol: &str) -> &'static str {
    match symbol {
        "cuTensorMapEncodeTiled" => "12.0",
        "cuLaunchKernelEx" | "cuOccupancyMaxActiveClusters" => "11.8",
        _ => "11.4",
    }
}

/// An instance as `instantiate!` takes it. Its type's name is that of a function inside the kernel's, of the same name.
pub(super) fn as_written(instance: &str) -> String {
    let Some((path, arguments)) = instance.split_once('<') else { return instance.to_owned() };
    format!("{}::<{arguments}", path.rsplit_once("::").map_or(path, |(kernel, _)| kernel))
}

/// The first cure for a missing instance. A kernel that lists none is a library's, which its user cannot edit.
pub(super) fn or_list_instance(instances: &[&str]) -> String {
    if instances.is_empty() {
        return String::new();
    }
    let own = list(&Vec::from_iter(instances.iter().map(|instance| format!("<{instance}>"))));
    format!("the kernel's own instances are: {own}; add this one to its `instances(..)`, or ")
}

#[test]
fn a_missing_function_names_a_driver_that_has_it() {
    for (symbol, cuda) in [("cuInit", "11.4"), ("cuLaunchKernelEx", "11.8"), ("cuTensorMapEncodeTiled", "12.0")] {
        let message = super::Error::MissingSymbol { symbol }.to_string();
        assert!(message.contains(&format!("CUDA {cuda} or later")), "{message}");
    }
}
