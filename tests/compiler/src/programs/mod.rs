//! Writes small random Rust programs whose results the language defines.
//!
//! A program turns a few input words into one digest of all that it computed. It always ends, never panics, and does
//! not look at what Rust leaves unspecified: the sign and payload of a NaN, or which zero `min` and `max` return.

pub mod expressions;
pub mod gradients;
mod indices;
mod loop_nests;
mod program;
mod statement;
mod types;
mod value;

use std::ops::Range;

use fastrand::Rng;

/// The programs from this seed on are all index arithmetic, and those for gradients are nests of loops.
const FIRST_INDEX_SEED: u64 = 1_000_000;

/// What a program is given.
pub type Input = [u64; 8];

/// A `no_std` module with one program for each seed. A program depends on its seed alone.
///
/// The host finds them in `PROGRAMS: &[fn(&Input) -> u64]`. On the device each is a kernel, named by [`kernel_name`],
/// that takes the addresses of the inputs and of the digests, and runs as one block with a thread for each input.
pub fn source(seeds: Range<u64>) -> String {
    let mut text = include_str!("prelude.rs").to_owned();
    for seed in seeds.clone() {
        let program = if seed < FIRST_INDEX_SEED { program::Program::write(seed) } else { indices::write(seed) };
        text += &format!("\nmod p{seed} {{\nuse super::*;\n{program}}}\n");
        text += &format!("kernel!({}, p{seed}::run);\n", kernel_name(seed));
    }
    let list: String = seeds.map(|seed| format!("p{seed}::run, ")).collect();
    text + &format!("\npub const PROGRAMS: &[fn(&[u64; 8]) -> u64] = &[{list}];\n")
}

/// The files of a kernel crate that holds [`source`], each with its name.
pub fn kernel_crate(seeds: Range<u64>) -> [(&'static str, String); 3] {
    let manifest = "[package]\nname = \"programs\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n[workspace]\n";
    let root = "#![no_std]\n#![feature(abi_ptx, stdarch_nvptx)]\n#[allow(warnings)]\nmod programs;\n\
                #[panic_handler]\nfn panic(_: &core::panic::PanicInfo) -> ! {\n    loop {}\n}\n";
    [("Cargo.toml", manifest.into()), ("lib.rs", root.into()), ("programs.rs", source(seeds))]
}

/// The entry of one program.
pub fn kernel_name(seed: u64) -> String {
    format!("program_{seed}")
}

/// The inputs that every program runs on: two warps of edge values, small numbers and random bits.
pub fn inputs() -> Vec<Input> {
    let mut random = Rng::with_seed(0);
    (0..64).map(|_| std::array::from_fn(|_| interesting_bits(&mut random, 64) as u64)).collect()
}

/// A number of `width` bits that is often small, or next to a power of two.
fn interesting_bits(random: &mut Rng, width: u32) -> u128 {
    let bits = match random.u8(..8) {
        0 => random.u128(..10),
        1 => random.u128(..10).wrapping_neg(),
        2 => (1 << random.u32(..width)) - random.u128(..2),
        3 => (1 << ((8 << random.u32(..5)).min(width) - 1)) - random.u128(..2),
        4 => random.u128(..) >> (127 - random.u32(..width)),
        _ => random.u128(..),
    };
    bits & (u128::MAX >> (128 - width))
}
