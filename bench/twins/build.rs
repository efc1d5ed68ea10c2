//! Compiles the twins with Warpsmith and `../cuda` with nvcc, for the same targets.

use std::path::{Path, PathBuf};
use std::{env, fs};

use warpsmith_nvcc::Job;

const TARGETS: [u32; 4] = [75, 80, 90, 120];

fn main() {
    warpsmith_build::Kernels::new("twin-kernels").targets(TARGETS.map(|sm| format!("sm_{sm}"))).compile();

    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    println!("cargo::rerun-if-changed=../cuda");
    let source = out.join("all.cu");
    fs::write(&source, include_all(Path::new("../cuda"))).expect("OUT_DIR is writable");
    let jobs =
        TARGETS.map(|sm| Job { source: source.clone(), sm, debug: false, output: out.join(format!("{sm}.ptx")) });
    let list: String = warpsmith_nvcc::compile_if_installed(jobs.into())
        .iter()
        .map(|Job { sm, output, .. }| format!("NvccImage {{ sm: {sm}, ptx: include_str!({output:?}) }},\n"))
        .collect();
    fs::write(out.join("images.rs"), format!("&[\n{list}]")).expect("OUT_DIR is writable");
}

/// One translation unit gives one module for each target, as on the Rust side.
fn include_all(folder: &Path) -> String {
    let files = fs::read_dir(folder.canonicalize().expect("bench/cuda exists")).expect("bench/cuda is readable");
    let mut sources: Vec<_> = files.map(|file| file.expect("bench/cuda is readable").path()).collect();
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "cu"));
    sources.sort();
    sources.iter().map(|path| format!("#include \"{}\"\n", path.display())).collect()
}
