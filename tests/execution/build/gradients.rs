//! Builds the derivatives with the Enzyme that `WARPSMITH_ENZYME` names, or else with the toy that stands in for it.

use std::process::Command;

use warpsmith_build::{Plugin, inkwell};

pub fn compile() {
    println!("cargo::rerun-if-env-changed=WARPSMITH_ENZYME");
    let config = format!("llvm-config-{}", inkwell::support::get_llvm_version().0);
    let (name, plugin) = match std::env::var_os("WARPSMITH_ENZYME").filter(|path| !path.is_empty()) {
        Some(path) => ("enzyme", Some(Plugin::enzyme(path))),
        None if config.ends_with("22") && Command::new(config).arg("--version").output().is_ok() => {
            ("toy", Some(Plugin::enzyme("../compiler/inputs/toy_enzyme.cpp").flag("-Wall").flag("-Werror")))
        }
        None => ("nothing", None),
    };
    println!("cargo::rustc-env=GRADIENTS_BY={name}");
    let kernels = match plugin {
        Some(plugin) => crate::with_feature("reverse").plugin(plugin),
        None => crate::with_feature("gradients"),
    };
    kernels.clone().targets(["sm_75"]).output_name("gradients_optimized").compile();
    kernels.targets(["sm_80"]).opt_level(0).output_name("gradients_unoptimized").compile();
}
