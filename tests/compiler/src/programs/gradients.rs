//! Programs of mostly floats, each a function of four variables, with kernels that differentiate it.

use super::program::Program;
use super::{FIRST_INDEX_SEED, loop_nests};

/// The ends of the kernels' names. Each takes the address of four `f64`s and then [`Input`](super::Input), and that of five results:
/// the gradient and the value.
pub const DIRECTIONS: [&str; 3] = ["value", "forwards", "reverse"];

/// The source of one program, as a module.
pub fn program(seed: u64) -> String {
    let text = match seed {
        FIRST_INDEX_SEED.. => loop_nests::program(seed),
        _ => Program::write_smooth(seed).replace("Cell<u64>", "Cell<f64>"),
    };
    format!("mod p{seed} {{\nuse super::*;\n{text}}}\n")
}

/// The files of a kernel crate, each with its name. `device` is the folder of the device library.
pub fn kernel_crate(seeds: &[u64], device: &str, with_reverse: bool, tape_bytes: usize) -> [(&'static str, String); 2] {
    let manifest = format!(
        "[package]\nname = \"gradients\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n\
         [dependencies]\nwarpsmith-device = {{ path = {device:?} }}\n[workspace]\n"
    );
    let mut text = format!("#![no_std]\n#![allow(warnings)]\n{}", include_str!("gradients_prelude.rs"));
    text += &format!("const TAPE_BYTES: usize = {tape_bytes};\n");
    for &seed in seeds {
        text += &program(seed);
        for direction in &DIRECTIONS[..2 + usize::from(with_reverse)] {
            text += &format!("entry!(p{seed}_{direction}, {direction}, p{seed}::run);\n");
        }
    }
    [("Cargo.toml", manifest), ("lib.rs", text)]
}
