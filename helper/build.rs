//! Links the helper with the LLVM that rustc loads, the only one that is sure to read its bitcode, or else with the one in
//! `WARPSMITH_LLVM_LIB`.
//!
//! Finding none is no error here, since a build script that skips the device build needs none. The helper gets the reason.
#![allow(clippy::disallowed_methods, reason = "the `env` module belongs to the library")]

#[path = "src/llvm/locate.rs"]
mod locate;
#[path = "src/versions/number.rs"]
#[allow(dead_code, reason = "the library uses the rest")]
mod number;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use number::{OLDEST_LLVM, Version};

const VARIABLE: &str = "WARPSMITH_LLVM_LIB";
/// The names of the functions in LLVM's C API, without their `LLVM`.
const FUNCTIONS: &str = include_str!("src/llvm/functions.txt");

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed={VARIABLE}");
    println!(r#"cargo::rustc-check-cfg=cfg(llvm, values("absent", "older", "same", "newer"))"#);
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let has_bindings_23 = env::var_os("CARGO_CFG_WARPSMITH_LLVM23").is_some();
    if has_bindings_23 && env::var_os("CARGO_FEATURE_LLVM23").is_none() {
        println!("cargo::error=`--cfg warpsmith_llvm23` also needs the feature `llvm23` of warpsmith-build");
    }
    let (bindings, oldest) = if has_bindings_23 { (23, 23) } else { (22, OLDEST_LLVM) };

    let (relation, major, problem) = match find().and_then(|library| Ok((inspect(&library, oldest)?, library))) {
        Ok((version, library)) => {
            link(&library, &out_dir.join("lib"))?;
            let relation = ["older", "same", "newer"][(version.major().cmp(&bindings) as isize + 1) as usize];
            (relation, version.major(), String::new())
        }
        Err(problem) => {
            let names = FUNCTIONS.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
            let names = String::from_iter(names.map(|name| format!("LLVM{name}\n")));
            fs::write(out_dir.join("stand_ins.rs"), format!("stand_ins! {{ {names} }}"))?;
            ("absent", bindings, problem)
        }
    };
    // How the library's version relates to that of the bindings.
    println!(r#"cargo::rustc-cfg=llvm="{relation}""#);
    println!("cargo::rustc-env=WARPSMITH_LINKED_MAJOR={major}");
    fs::write(out_dir.join("problem.txt"), problem)
}

fn problem(cause: impl std::fmt::Display, cure: impl std::fmt::Display) -> String {
    format!("kernels cannot be compiled here: {cause}\n   = help: {cure}")
}

fn find() -> Result<PathBuf, String> {
    let [host, target] = ["HOST", "TARGET"].map(|name| env::var(name).unwrap_or_default());
    if !target.contains("linux") || host != target {
        let cause = format!("Warpsmith compiles them only natively on Linux, and this is a build for {target}");
        return Err(problem(cause, "build on Linux or in WSL, or use a prebuilt bundle"));
    }
    let library = match env::var_os(VARIABLE).filter(|value| !value.is_empty()) {
        Some(chosen) => chosen_library(Path::new(&chosen))?,
        None => rustcs_library()?,
    };
    library.canonicalize().map_err(|error| problem(format!("{}: {error}", library.display()), cure()))
}

fn cure() -> String {
    format!(
        "use a toolchain from rustup, or set {VARIABLE} to the full path of a shared LLVM of the version that \
         `rustc -vV` prints, such as /usr/lib/x86_64-linux-gnu/libLLVM.so.22.1"
    )
}

fn chosen_library(path: &Path) -> Result<PathBuf, String> {
    println!("cargo::rustc-env=WARPSMITH_LINKED_BY_CHOICE=1");
    let refusal = |what: &str| problem(format!("{VARIABLE} is {path:?}, which {what}"), cure());
    // This script does not run in the user's folder. A line break would end an instruction to cargo.
    if !path.is_absolute() || path.to_string_lossy().contains(['\n', '\r']) {
        return Err(refusal("is not a full path"));
    }
    println!("cargo::rerun-if-changed={}", path.display());
    match path.is_dir() {
        true => locate::in_folder(path).or_else(|| locate::in_folder(&path.join("lib"))),
        false => path.exists().then(|| path.to_owned()),
    }
    .ok_or_else(|| refusal(if path.exists() { "holds no libLLVM" } else { "does not exist" }))
}

fn rustcs_library() -> Result<PathBuf, String> {
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let answer = Command::new(&rustc).args(["--print", "sysroot"]).output().map(|output| output.stdout);
    let sysroot = PathBuf::from(String::from_utf8_lossy(&answer.unwrap_or_default()).trim_end());
    let library = locate::of_toolchain(&sysroot);
    library.ok_or_else(|| problem(format!("the rustc in {} loads no shared LLVM", sysroot.display()), cure()))
}

/// The version of a library that the helper can use.
fn inspect(library: &Path, oldest: u32) -> Result<Version, String> {
    let refusal = |what: String| problem(format!("{} {what}", library.display()), cure());
    let mut numbers = [0; 3];
    // SAFETY: the user or rustc vouches for the library, which is never unloaded. That is the type of LLVM's function.
    unsafe {
        let loaded = libloading::Library::new(library).map_err(|error| {
            refusal(format!("cannot be loaded: {}", std::error::Error::source(&error).unwrap_or(&error)))
        })?;
        let loaded = std::mem::ManuallyDrop::new(loaded);
        let ask = loaded.get::<extern "C" fn(&mut u32, &mut u32, &mut u32)>(c"LLVMGetVersion");
        let [major, minor, patch] = &mut numbers;
        ask.map_err(|_| refusal(format!("is not LLVM {oldest} or later")))?(major, minor, patch);
        let back_end = loaded.get::<extern "C" fn()>(c"LLVMInitializeNVPTXTarget");
        back_end.map_err(|_| refusal("was built without the NVPTX back end".into()))?;
    }
    let version = Version(numbers);
    if version.major() >= oldest {
        Ok(version)
    } else if oldest > OLDEST_LLVM {
        let cause = format!("warpsmith-build has the bindings of LLVM {oldest}, and the library is LLVM {version}");
        Err(problem(cause, "build without `--cfg warpsmith_llvm23`"))
    } else {
        Err(refusal(format!("is LLVM {version}, and Warpsmith needs LLVM {oldest} or later")))
    }
}

/// Cargo puts a search path on the loader path of dependent build scripts only if it lies in the target folder. So the
/// library gets links in `folder`, and so does whatever it finds only beside itself.
fn link(library: &Path, folder: &Path) -> io::Result<()> {
    let _ = fs::remove_dir_all(folder);
    fs::create_dir_all(folder)?;
    let add = |file: &PathBuf| match folder.join(locate::name(file)) {
        link if link.exists() => Ok(()),
        link => symlink(file, &link),
    };
    locate::aliases(library).iter().try_for_each(add)?;
    let name = locate::name(library);
    let found_anyway = locate::dependencies(&folder.join(&name));
    locate::dependencies(library).iter().filter(|file| !found_anyway.contains(file)).try_for_each(add)?;

    println!("cargo::rerun-if-changed={}", library.display());
    println!("cargo::rustc-link-search=native={}", folder.display());
    println!("cargo::rustc-link-lib=dylib:+verbatim={name}");
    println!("cargo::rustc-env=WARPSMITH_LINKED_NAME={name}");
    Ok(())
}

#[cfg(unix)]
use std::os::unix::fs::symlink;

#[cfg(not(unix))]
fn symlink(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
