//! Links the helper with the LLVM inside the Rust toolchain, the only one that is sure to read rustc's bitcode.
#![allow(clippy::disallowed_methods, reason = "the `env` module belongs to the library")]

#[path = "src/rustc_llvm.rs"]
mod rustc_llvm;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=build.rs");
    match link_llvm() {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

fn link_llvm() -> Result<(), String> {
    let version = rustc_llvm::Version::of_rustc(&ask_rustc(&["-vV"])?)?;
    if let Some(warning) = version.check()? {
        println!("cargo::warning={warning}");
    }
    let sysroot = ask_rustc(&["--print", "sysroot"])?;
    let library = rustc_llvm::find_library(Path::new(sysroot.trim_end()))?;

    // Cargo puts a search path on the loader path of dependent build scripts only if it lies in the target folder.
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set; build with cargo")?);
    let name = library.file_name().unwrap_or_default();
    let link = out_dir.join(name);
    let _ = fs::remove_file(&link);
    symlink(&library, &link).map_err(|error| format!("cannot create {}: {error}", link.display()))?;
    println!("cargo::rustc-link-search=native={}", out_dir.display());
    println!("cargo::rustc-link-lib=dylib:+verbatim={}", name.display());
    Ok(())
}

fn ask_rustc(arguments: &[&str]) -> Result<String, String> {
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    match Command::new(&rustc).args(arguments).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => Err(format!("rustc failed: {}", String::from_utf8_lossy(&output.stderr))),
        Err(error) => Err(format!("cannot run {}: {error}", rustc.display())),
    }
}

#[cfg(unix)]
use std::os::unix::fs::symlink;

#[cfg(not(unix))]
fn symlink(_: &Path, _: &Path) -> std::io::Result<()> {
    Err(std::io::Error::other("Warpsmith builds kernels on Linux only"))
}
