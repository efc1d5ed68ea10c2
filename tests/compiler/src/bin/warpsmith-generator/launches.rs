//! Builds batches of safe kernels in three ways, and for each batch the host program that launches and compares them.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use warpsmith_build::Kernels;
use warpsmith_generator::Result;
use warpsmith_generator::launches::{self, BUILDS, CRATE, Counts, PROBE};
use warpsmith_test_support::toolkit;

use crate::programs::output;
use crate::settings::Overrides;
use crate::{keep, pieces};

/// After each panic the whole batch is loaded again.
const BATCH_SIZE: u64 = 10;

/// Returns the number of differences and failures.
pub fn run(seeds: Range<u64>, overrides: &Overrides, work: &Path) -> Result<usize> {
    let (library, mut total, mut faults) = (library(work)?, Counts::default(), 0);
    for seeds in pieces(seeds.clone(), BATCH_SIZE) {
        let usual = if (seeds.start / BATCH_SIZE).is_multiple_of(2) { "sm_75" } else { "sm_90" };
        let (target, opt_level) = (overrides.target.as_deref().unwrap_or(usual), overrides.opt_level.unwrap_or(3));
        let found = match build(seeds.clone(), target, opt_level, work).and_then(|()| compare(&library, work)) {
            Ok(counts) => {
                total += counts;
                counts.differences()
            }
            Err(error) => {
                println!("{error}");
                1
            }
        };
        let verdict = if found == 0 { "equal".into() } else { keep(work)? };
        println!("kernels {seeds:?} with --target={target} --opt-level={opt_level}: {verdict}");
        faults += found;
    }
    println!("launches: {total}\n{} kernels, {faults} differences or failures", seeds.end - seeds.start);
    Ok(faults)
}

fn build(seeds: Range<u64>, target: &str, opt_level: u8, work: &Path) -> Result<()> {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize()?;
    for (name, text) in launches::files(seeds, &checkout.join("device").to_string_lossy()) {
        fs::write(work.join(name), text)?;
    }
    // With the checkout's versions, cargo has nothing to download.
    fs::write(work.join("Cargo.lock"), fs::read(checkout.join("Cargo.lock"))?)?;
    let kernels = Kernels::at(work).out_dir(work).targets([target]).fma(false);
    let reference = kernels.clone().features([PROBE]).pipeline("default<O1>").variants(false);
    let optimized = kernels.opt_level(opt_level);
    for (name, kernels) in BUILDS.into_iter().zip([reference, optimized.clone(), optimized.audit(true)]) {
        let built =
            kernels.output_name(name).try_compile().map_err(|error| format!("the {name} build fails: {error}"))?;
        let (found, path) = built.images().next().ok_or("there is no image")?;
        if found.to_string() != target {
            return Err("WARPSMITH_TARGETS has chosen another target; unset it, and use `--target`".into());
        }
        let ptx = fs::read_to_string(path)?;
        fs::write(work.join(format!("{name}.ptx")), &ptx)?;
        if name == BUILDS[1] {
            toolkit::check_quickly(&ptx).map_err(|output| format!("ptxas refuses the PTX:\n{output}"))?;
        }
    }
    Ok(())
}

/// Prints each difference.
fn compare(library: &Path, work: &Path) -> Result<Counts> {
    let host = work.join("host");
    output(rustc(library).env("OUT_DIR", work).arg(work.join("host.rs")).arg("-o").arg(&host))?;
    let printed = output(&mut Command::new(host))?;
    let last = printed.lines().last().unwrap_or_default();
    print!("{}", &printed[..printed.trim_end().len() - last.len()]);
    Ok(Counts::parse(last).ok_or("the host program printed no counts")?)
}

fn rustc(library: &Path) -> Command {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["--edition=2024", "--cap-lints=allow", "--crate-name", CRATE]).env("CARGO_CRATE_NAME", CRATE);
    rustc.arg(format!("--extern=warpsmith_generator={}", library.display()));
    rustc.arg(format!("-Ldependency={}", library.with_file_name("").display()));
    rustc
}

/// This package's library, as cargo has built it. A project of its own would compile the emulator again, which takes longer
/// than a quick run.
///
/// There is one for each compiler and each set of features. Cargo has brought this program's up to date, so the newest that
/// rustc accepts is no older than that.
fn library(work: &Path) -> Result<PathBuf> {
    let folder = env::current_exe()?.with_file_name("deps");
    let mut found = Vec::new();
    for entry in fs::read_dir(&folder).into_iter().flatten() {
        let entry = entry?;
        if entry
            .file_name()
            .to_str()
            .is_some_and(|it| it.starts_with("libwarpsmith_generator-") && it.ends_with(".rlib"))
        {
            found.push((entry.metadata()?.modified()?, entry.path()));
        }
    }
    found.sort();
    let probe = work.join("host.rs");
    fs::write(&probe, "use warpsmith_generator::launches;\nfn main() {}\n")?;
    let is_accepted =
        |it: &PathBuf| output(rustc(it).arg(&probe).args(["--emit=metadata", "--out-dir"]).arg(work)).is_ok();
    let help = "`launches` runs only from cargo's target folder, with the rustc that built it";
    let library = found.into_iter().rev().map(|(_, path)| path).find(is_accepted);
    Ok(library.ok_or(format!("{} has no library of the generator that rustc accepts; {help}", folder.display()))?)
}
