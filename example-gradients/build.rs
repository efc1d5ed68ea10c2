//! Compiles the kernels with the Enzyme that `WARPSMITH_ENZYME` names.

use warpsmith_build::{Kernels, Plugin};

fn main() {
    println!("cargo::rerun-if-env-changed=WARPSMITH_ENZYME");
    let kernels = Kernels::new("example-gradients-kernels");
    // Without the plugin, the build fails and says how to get it.
    match std::env::var_os("WARPSMITH_ENZYME") {
        Some(path) => kernels.plugin(Plugin::enzyme(path)).compile(),
        None => kernels.compile(),
    };
}
