//! Compares any number of random programs or expressions on the host and on the device, or exports them for a GPU.
//!
//! Each program or expression depends on its seed alone.
//!
//! - A program has mixed integer widths, floats, casts, loops, matches, arrays, slices, structs, enums, calls and
//!   closures. It gets 64 inputs, and an unoptimized host build gives the expected values. A build holds 20 programs,
//!   for sm_75 or sm_90, at opt-levels 0 and 3.
//! - An expression has a few operations on integers of 8 to 128 bits or on floats: guarded shifts, clamps, changes of
//!   width and sign, arithmetic that only just fits, comparisons with boundary constants, and pointer arithmetic in
//!   each kind of memory. It gets 128 inputs, and the generator computes the expected values. A build holds 2,000, and
//!   the seed picks its target, opt-level, `ftz` and short pointers.
//! - `launches` writes safe kernels, which get variants, and starts each with 16 typed launches on the emulator. The
//!   optimized build and an audit build must do what a build without Warpsmith's optimizer does, and panic where it does. A
//!   build holds 10 kernels, for sm_75 or sm_90.
//! - `gradients` writes programs that have mostly floats, and differentiates each at 6 points. It counts those that the build refuses.
//!
//! A difference is printed with its seed, settings and input, and the batch's source and PTX are kept. A result that
//! Rust leaves open is not compared, nor is one that meets a subnormal `f32` under `ftz`.

mod arguments;
mod expressions;
mod gradients;
mod launches;
mod programs;
mod settings;

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::process::ExitCode;

use arguments::{Arguments, Kind, Task, USAGE};
use settings::Settings;
use warpsmith::Device;
use warpsmith_generator::{Batch, Result};
use warpsmith_test_support::{on_real_gpu, toolkit};

/// Cuts `seeds` at each multiple of `size`, so that a seed is in the same piece wherever the run starts.
fn pieces(seeds: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    let end = move |start: u64| (start - start % size).saturating_add(size).min(seeds.end);
    let next = move |last: &Range<u64>| (last.end < seeds.end).then(|| last.end..end(last.end));
    std::iter::successors(Some(seeds.start..end(seeds.start)), next)
}

fn build(kind: Kind, seeds: Range<u64>, settings: &[Settings], folder: &Path) -> Result<Vec<Batch>> {
    match kind {
        Kind::Programs => programs::build(seeds, settings, folder),
        Kind::Expressions => settings.iter().map(|it| expressions::build(seeds.clone(), it, folder)).collect(),
    }
}

fn export(kind: Kind, seeds: Range<u64>, settings: &[Settings], work: &Path, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(|error| format!("cannot make {}: {error}", folder.display()))?;
    // Few enough for the driver to compile them in a few seconds.
    let size = match kind {
        Kind::Programs => 10,
        Kind::Expressions if settings[0].opt_level == 0 => 250,
        Kind::Expressions => 1000,
    };
    for seeds in pieces(seeds, size) {
        for (batch, settings) in build(kind, seeds.clone(), settings, work)?.iter().zip(settings) {
            let Settings { target, opt_level, .. } = settings;
            let file = folder.join(format!("{}-{}-{target}-O{opt_level}.batch", kind.name(), seeds.start));
            batch.write(&file)?;
            println!("{}", file.display());
        }
    }
    Ok(())
}

/// Prints each difference, and returns their number.
fn compare(kind: Kind, seeds: Range<u64>, settings: &[Settings], work: &Path) -> Result<usize> {
    let mut differences = 0;
    for (batch, settings) in build(kind, seeds, settings, work)?.iter().zip(settings) {
        let before = differences;
        let device = if on_real_gpu() { Device::auto()? } else { Device::emulator(&*settings.target)? };
        let report = |difference| {
            println!("{difference}");
            differences += 1;
        };
        // SAFETY: the kernels have just been written for this.
        let ran = unsafe { batch.run(&device, report) };
        let checked = toolkit::check_quickly(&batch.ptx).map_err(|output| format!("ptxas refuses the PTX:\n{output}"));
        if differences > before || ran.is_err() || checked.is_err() {
            let name = format!("{}-O{}.ptx", batch.kernels[0].name, settings.opt_level);
            fs::write(work.join(name), &batch.ptx)?;
        }
        checked?;
        ran?;
    }
    Ok(differences)
}

/// Copies the sources and the PTX of a batch that failed to a folder that stays.
fn keep(work: &Path) -> Result<String> {
    let kept = tempfile::Builder::new().prefix("warpsmith-generator-").tempdir()?.keep();
    for entry in fs::read_dir(work)? {
        let path = entry?.path();
        if let (Some("rs" | "toml" | "ptx"), Some(name)) =
            (path.extension().and_then(|it| it.to_str()), path.file_name())
        {
            fs::rename(&path, kept.join(name))?;
        }
    }
    Ok(format!("see {}", kept.display()))
}

/// Returns the number of differences and failures.
fn run(Arguments { task, seeds, overrides }: &Arguments) -> Result<usize> {
    // All batches are built in one folder, so that their dependencies are compiled once.
    let work = tempfile::Builder::new().prefix("warpsmith-generator-").tempdir()?;
    let (folder, kind) = match *task {
        Task::Batches { ref export, kind } => (export, kind),
        Task::Launches => return launches::run(seeds.clone(), overrides, work.path()),
        Task::Gradients => return gradients::run(seeds.clone(), overrides, work.path()),
    };
    let (size, settings): (_, fn(u64, &_) -> _) = match kind {
        Kind::Programs => (programs::BATCH_SIZE, programs::settings),
        Kind::Expressions => (expressions::BATCH_SIZE, expressions::settings),
    };
    let mut faults = 0;
    for seeds in pieces(seeds.clone(), size) {
        let settings = settings(seeds.start / size, overrides);
        if let Some(folder) = folder {
            export(kind, seeds, &settings, work.path(), folder)?;
            continue;
        }
        let found = compare(kind, seeds.clone(), &settings, work.path()).unwrap_or_else(|error| {
            println!("{error}");
            1
        });
        let verdict = if found == 0 { "equal".into() } else { keep(work.path())? };
        let settings = Vec::from_iter(settings.iter().map(Settings::to_string)).join(" and ");
        println!("{} {seeds:?} with {settings}: {verdict}", kind.name());
        faults += found;
    }
    if folder.is_none() {
        println!("{} {}, {faults} differences or failures", seeds.end - seeds.start, kind.name());
    }
    Ok(faults)
}

fn main() -> ExitCode {
    // No batch has anything in common with the last one.
    // SAFETY: there is no other thread yet.
    unsafe { std::env::set_var("CARGO_INCREMENTAL", "0") };
    let words = Vec::from_iter(std::env::args().skip(1));
    let Some(arguments) = arguments::parse(&Vec::from_iter(words.iter().map(String::as_str))) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    match run(&arguments) {
        Ok(faults) => ExitCode::from(u8::from(faults > 0)),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
