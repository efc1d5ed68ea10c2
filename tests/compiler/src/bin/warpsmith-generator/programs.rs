//! Builds batches of programs, and runs them on the host.

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

use warpsmith_generator::programs::{self, Input};
use warpsmith_generator::{Batch, Case, Kernel, Result};

use crate::settings::{Overrides, Settings};

/// The time that `ptxas` takes grows faster than its input.
pub const BATCH_SIZE: u64 = 20;

/// Batches take two targets in turn, and each is built at two opt-levels.
pub fn settings(batch: u64, overrides: &Overrides) -> Vec<Settings> {
    let target = if batch.is_multiple_of(2) { "sm_75" } else { "sm_90" };
    let at = |opt_level| Settings {
        target: target.into(),
        opt_level,
        ftz: false,
        short_pointers: opt_level > 0,
        fma: false,
    };
    overrides.opt_level.map_or(vec![0, 3], |level| vec![level]).into_iter().map(|it| overrides.apply(at(it))).collect()
}

/// One batch for each of the settings.
pub fn build(seeds: Range<u64>, all_settings: &[Settings], folder: &Path) -> Result<Vec<Batch>> {
    for (name, text) in programs::kernel_crate(seeds.clone()) {
        fs::write(folder.join(name), text)?;
    }
    let inputs = programs::inputs();
    let digests = run_on_host(folder, &inputs)?;
    assert_eq!(digests.len(), seeds.clone().count() * inputs.len());
    let kernel = |(seed, digests): (u64, &[u64])| {
        let expected = digests.iter().map(|digest| Some(digest.cast_signed())).collect();
        let case = Case { name: format!("program {seed}"), text: String::new(), expected };
        Kernel { name: programs::kernel_name(seed), cases: vec![case] }
    };
    let batch = |settings: &Settings| {
        Ok(Batch {
            settings: settings.to_string(),
            ptx: settings.compile(folder)?,
            inputs: inputs.iter().map(Vec::from).collect(),
            kernels: seeds.clone().zip(digests.chunks(inputs.len())).map(kernel).collect(),
        })
    };
    all_settings.iter().map(batch).collect()
}

/// The host's build is not optimized, so that it shares no bug of LLVM's optimizer with the device's.
fn run_on_host(folder: &Path, inputs: &[Input]) -> Result<Vec<u64>> {
    let main = format!(
        "mod programs;\nconst INPUTS: &[[u64; 8]] = &{inputs:?};\n\
         fn main() {{ for run in programs::PROGRAMS {{\n\
         for input in INPUTS {{ println!(\"{{}}\", run(input)) }} }} }}\n"
    );
    let (source, executable) = (folder.join("host.rs"), folder.join("host"));
    fs::write(&source, main)?;
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    // LLVM's fast instruction selector for x86-64 aborts on some of the programs.
    rustc.arg("-Cllvm-args=-fast-isel=false");
    output(rustc.args(["--edition=2024", "--cap-lints=allow"]).arg(source).arg("-o").arg(&executable))?;
    Ok(output(&mut Command::new(executable))?.lines().map(str::parse).collect::<std::result::Result<_, _>>()?)
}

/// What a command prints, if it succeeds.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
