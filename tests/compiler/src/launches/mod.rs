//! Writes random safe kernels, and compares their typed launches, which alone start a variant, in three builds.
//!
//! A kernel is like a real one with some twists, since wild arithmetic gets no variant. It may panic, but its result does not
//! depend on the order of its threads. It and its launches depend on the seed alone.

mod arguments;
mod compare;
mod elementwise;
mod indices;
mod kernel;
mod parameters;
mod shapes;
mod statements;

use std::ops::Range;

pub use compare::{Call, Counts, Host, Start};
use kernel::Kernel;
// The host program is linked with this library alone, and so gets the very crates that the library was built with.
pub use {warpsmith as runtime, warpsmith_device as device};

/// The name of the kernel crate. The host program has it too, since a handle must come from the bundle's crate.
pub const CRATE: &str = "launches";
/// The feature of the reference build, with which it can measure the slices and run one thread alone.
pub const PROBE: &str = "probe";
/// The output names of the builds that the host program embeds.
pub const BUILDS: [&str; 3] = ["reference", "optimized", "audited"];

/// The files of the kernel crate and of the host program, each with its name. `device` is the folder of `warpsmith-device`.
pub fn files(seeds: Range<u64>, device: &str) -> [(&'static str, String); 4] {
    let manifest = format!(
        "[package]\nname = \"{CRATE}\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n[features]\n{PROBE} = []\n\
         [dependencies]\nwarpsmith-device = {{ path = {device:?} }}\n[workspace]\n"
    );
    let module = "#[allow(warnings, arithmetic_overflow, unconditional_panic)]\npub mod kernels;\n";
    let kernels = Vec::from_iter(seeds.map(Kernel::new));
    let sources = String::from_iter(kernels.iter().map(|kernel| format!("\n{}", kernel.source)));
    let starts = String::from_iter(kernels.iter().map(|kernel| format!("({}, {}),\n", kernel.seed, kernel.start())));
    let bundles = BUILDS.map(|name| format!("runtime::include_kernels!({name})")).join(", ");
    let host = format!(
        "extern crate self as warpsmith_device;\n\
         pub use warpsmith_generator::launches::device::*;\n\
         use warpsmith_generator::launches::{{Call, Host, runtime}};\n\
         {module}\
         static BUNDLES: [runtime::Bundle; 3] = [{bundles}];\n\
         fn main() {{\n\
         use kernels::*;\n\
         Host {{\n\
         bundles: &BUNDLES,\n\
         pick: |module, thread| module.set(&PICKED, &thread),\n\
         take_needs: |module| {{ let needs = module.get(&NEEDS)?; module.set(&NEEDS, &[0; _])?; Ok(needs) }},\n\
         kernels: &[\n{starts}],\n\
         }}.run()\n}}\n"
    );
    [
        ("Cargo.toml", manifest),
        ("lib.rs", format!("#![no_std]\n{module}")),
        ("kernels.rs", include_str!("prelude.rs").to_owned() + &sources),
        ("host.rs", host),
    ]
}
