//! Edits a copy of the example's kernel, and times a plain `cargo build` of its host.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use crate::{Result, median};

const EDITS: u32 = 9;
const FILES: [&str; 5] = [
    "example-kernel/Cargo.toml",
    "example-kernel/src/lib.rs",
    "example-host/Cargo.toml",
    "example-host/build.rs",
    "example-host/src/main.rs",
];
const WORKSPACE: &str =
    "[workspace]\nresolver = \"3\"\nmembers = [\"example-host\"]\npackage.license = \"MIT\"\nlints = {}\n";

pub fn print(checkout: &Path, scratch: &Path) -> Result<()> {
    let checkout = checkout.canonicalize()?;
    for file in FILES {
        let mut text = fs::read_to_string(checkout.join(file))?;
        for folder in ["device", "helper", "runtime"] {
            text = text.replace(&format!("\"../{folder}\""), &format!("{:?}", checkout.join(folder)));
        }
        fs::create_dir_all(scratch.join(file).parent().ok_or("a file has a folder")?)?;
        fs::write(scratch.join(file), text)?;
    }
    fs::write(scratch.join("Cargo.toml"), WORKSPACE)?;
    fs::copy(checkout.join("Cargo.lock"), scratch.join("Cargo.lock"))?;
    let images = build(scratch)?;

    let kernel = scratch.join(FILES[1]);
    let source = fs::read_to_string(&kernel)?;
    let (mut to_ptx, mut to_program) = (Vec::new(), Vec::new());
    for edit in 1..=EDITS {
        let addend = edit as f32 + 0.5;
        let start = SystemTime::now();
        fs::write(&kernel, source.replace("a * x[i]", &format!("a * x[i] + {addend}")))?;
        build(scratch)?;
        to_program.push(start.elapsed()?.as_secs_f64());
        // The bundle is written last.
        to_ptx.push(fs::metadata(images.join("bundle.rs"))?.modified()?.duration_since(start)?.as_secs_f64());
        for target in ["sm_75", "sm_80", "sm_90", "sm_120"] {
            if !fs::read_to_string(images.join(format!("{target}.ptx")))?
                .contains(&format!("0f{:08X}", addend.to_bits()))
            {
                return Err(format!("the edit did not reach the {target} image").into());
            }
        }
    }
    let cores = std::thread::available_parallelism()?;
    println!("After an edit to saxpy, with `cargo build` on {cores} cores (median of {EDITS}):");
    println!("  {:.2} s until the PTX for four targets is written", median(to_ptx));
    println!("  {:.2} s until the program that embeds it is linked", median(to_program));
    Ok(())
}

/// Returns the folder of the images.
fn build(scratch: &Path) -> Result<PathBuf> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(scratch).args(["build", "--quiet", "--offline", "--target-dir", "target"]);
    if !cargo.env_remove("WARPSMITH_TARGETS").status()?.success() {
        return Err("the example does not build".into());
    }
    let scripts = fs::read_dir(scratch.join("target/debug/build"))?.flatten();
    let folders = scripts.map(|script| script.path().join("out/warpsmith/example_kernel"));
    let newest = folders.filter_map(|folder| Some((fs::metadata(&folder).ok()?.modified().ok()?, folder))).max();
    Ok(newest.ok_or("the build script wrote no images")?.1)
}
