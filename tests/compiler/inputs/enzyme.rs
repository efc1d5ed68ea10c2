//! Chooses the plugin for the build scripts of tests that have reverse derivatives.

use std::process::Command;

use warpsmith_build::{Plugin, inkwell};

/// The Enzyme that `WARPSMITH_ENZYME` names, or else the toy if it can be built. `GRADIENTS_BY` tells the tests which.
pub fn plugin(toy: &str) -> Option<Plugin> {
    println!("cargo::rerun-if-env-changed=WARPSMITH_ENZYME");
    let config = format!("llvm-config-{}", inkwell::support::get_llvm_version().0);
    let (name, plugin) = match std::env::var_os("WARPSMITH_ENZYME").filter(|path| !path.is_empty()) {
        Some(path) => ("enzyme", Some(Plugin::enzyme(path))),
        None if config.ends_with("22") && Command::new(config).arg("--version").output().is_ok() => {
            ("toy", Some(Plugin::enzyme(toy).flag("-Wall").flag("-Werror")))
        }
        None => ("nothing", None),
    };
    println!("cargo::rustc-env=GRADIENTS_BY={name}");
    plugin
}
