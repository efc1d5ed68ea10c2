//! The steps of a pack, the most valuable first.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The step that times the kernels. It also names that step's folder among the results.
pub const TIMES: &str = "times";
/// The step that times `warpsmith-algorithms` beside CUB.
pub const ALGORITHMS: &str = "algorithms";
/// The step that times a launch on the host.
pub const LAUNCH_COST: &str = "launch-cost";
/// The step that times the kernels for an H100.
pub const HOPPER: &str = "hopper";
/// The step that times a language model's decoding.
pub const DECODE: &str = "decode";
/// The step that measures the math functions' errors.
pub const MATH_ERRORS: &str = "math-errors";
/// The step that prints the [samples](crate::samples).
pub const SAMPLES: &str = "samples";

/// The one case that a rehearsal times beside CUB. `dev.d/pack.sh` compiles only its library for that.
const REHEARSED_ALGORITHM: &str = "--case=inclusive_sum_u32";

/// Tests with one of these in their names need NVIDIA's tools, or use no GPU.
const NOT_FOR_A_GPU: &[&str] = &["toolkit", "damage::", "accuracy::on_the_host"];
/// On the stand-in driver these would only repeat, at length, what the emulator has computed already.
const ARITHMETIC: &[&str] = &[
    "::instructions",
    "fp8::",
    "every_product",
    "::integer_",
    "floats::",
    "text::",
    "libraries::",
    "_opt_level_",
    "for_sm_50",
    "with_ftz",
    "-algorithms/",
];

/// One run of a program, which passes if it exits with 0. A fault that ruins its process so spoils no other step.
#[derive(Clone, Debug)]
pub struct Step {
    /// A word, or `PROGRAM/TEST`.
    pub name: String,
    /// The file to start.
    pub program: PathBuf,
    /// Its arguments.
    pub arguments: Vec<OsString>,
    /// Whether it measures time, and so needs the machine to itself.
    pub alone: bool,
    /// The line of `unconfirmed.txt` that names it.
    pub fix: Option<String>,
}

impl Step {
    /// A step that may run beside others.
    pub fn new(name: &str, program: PathBuf, arguments: impl IntoIterator<Item: Into<OsString>>) -> Self {
        let arguments = arguments.into_iter().map(Into::into).collect();
        Self { name: name.to_owned(), program, arguments, alone: false, fix: None }
    }

    /// The tests of one module mostly load the same PTX, which the driver compiles for the first and caches for the rest.
    pub fn family(&self) -> &str {
        self.name.split_once("::").map_or(&self.name, |(module, _)| module)
    }
}

/// The row of the table that a step counts in: its program.
pub fn group(step: &str) -> &str {
    step.split_once('/').map_or(step, |(program, _)| program)
}

/// How much a run does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Everything, for a GPU.
    Full,
    /// Every step, with the measurements at small sizes, for the stand-in driver.
    ThoroughRehearsal,
    /// The same without most tests of arithmetic.
    Rehearsal,
}

/// The steps of the unpacked pack in the folder `pack`, in their order. They write under `results`.
pub fn steps(pack: &Path, results: &Path, extent: Extent) -> Result<Vec<Step>> {
    let program = |name: &str| pack.join("bin").join(name);
    let measure = |name, file, arguments: &[OsString]| {
        let rehearse = (extent != Extent::Full).then(|| "--rehearse".into());
        Step::new(name, program(file), arguments.iter().cloned().chain(rehearse))
    };
    let mut algorithms = vec!["algorithms".into(), "--time".into(), "--libraries".into(), program("cub").into()];
    algorithms.extend((extent != Extent::Full).then(|| REHEARSED_ALGORITHM.into()));
    let first = [
        Step::new("example", program("example-host"), [results.join("mandelbrot.png")]),
        measure(ALGORITHMS, "warpsmith-compare", &algorithms),
        measure(TIMES, "warpsmith-compare", &["time".into(), "--results".into(), results.join(TIMES).into()]),
        measure(HOPPER, "warpsmith-compare", &["hopper".into(), "--time".into()]),
        measure(DECODE, "warpsmith-bench-decode", &[]),
        measure(LAUNCH_COST, "warpsmith-bench-launch", &[]),
    ];
    let mut rest = vec![Step::new(SAMPLES, pack.join("run"), ["samples"]), measure(MATH_ERRORS, "math-errors", &[])];
    for (name, file) in files(&pack.join("generated"))? {
        rest.push(Step::new(&format!("generated/{name}"), program("warpsmith-replay"), [file]));
    }
    for (name, file) in files(&pack.join("tests"))? {
        let skipped = NOT_FOR_A_GPU.iter().chain(if extent == Extent::Rehearsal { ARITHMETIC } else { &[] });
        let is_skipped = |test| skipped.clone().any(|word| format!("{name}/{test}").contains(word));
        for test in tests(&file)?.iter().filter(|test| !is_skipped(test.to_string())) {
            rest.push(Step::new(&format!("{name}/{test}"), file.clone(), [test, "--exact", "--nocapture"]));
        }
    }

    let unconfirmed = pack.join("unconfirmed.txt");
    let unconfirmed = fs::read_to_string(&unconfirmed).with_context(|| format!("reading {}", unconfirmed.display()))?;
    for fix in fixes(&unconfirmed).filter(|_| extent != Extent::Rehearsal) {
        let is_known = rest.iter().any(|step| step.name.starts_with(fix));
        ensure!(is_known, "no step's name starts with `{fix}`; correct tests/pack/unconfirmed.txt");
    }
    Ok(first.into_iter().map(|step| Step { alone: true, ..step }).chain(order(rest, &unconfirmed)).collect())
}

/// The lines of `unconfirmed.txt` that are not comments.
pub fn fixes(unconfirmed: &str) -> impl Iterator<Item = &str> {
    unconfirmed.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Puts the unconfirmed fixes first. The groups then take turns, so that a short run has some of each.
pub fn order(steps: Vec<Step>, unconfirmed: &str) -> Vec<Step> {
    let mut taken = BTreeMap::new();
    let ranked = steps.into_iter().map(|step| {
        let fix = fixes(unconfirmed).find(|fix| step.name.starts_with(fix)).map(String::from);
        let turn = taken.entry((fix.is_none(), group(&step.name).to_owned())).or_insert(0);
        *turn += 1;
        ((fix.is_none(), *turn), Step { fix, ..step })
    });
    let mut ranked = Vec::from_iter(ranked);
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, step)| step).collect()
}

/// The files of a folder, by name.
pub fn files(folder: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let context = || format!("reading {}; copy the whole folder that `./dev gpu-pack` builds", folder.display());
    let entries = fs::read_dir(folder).with_context(context)?;
    entries.map(|entry| Ok(entry.map(|it| (it.file_name().to_string_lossy().into_owned(), it.path()))?)).collect()
}

/// The names of a test program's tests, without those that it would ignore.
fn tests(program: &Path) -> Result<Vec<String>> {
    let list = |options: &[&str]| {
        let output = Command::new(program).args(["--list", "--format=terse"]).args(options).output();
        let output = output.with_context(|| format!("starting {}", program.display()))?;
        ensure!(output.status.success(), "{}: {}", program.display(), String::from_utf8_lossy(&output.stderr));
        let lines = String::from_utf8(output.stdout)?;
        Ok(Vec::from_iter(lines.lines().filter_map(|line| line.strip_suffix(": test")).map(String::from)))
    };
    let (mut all, ignored) = (list(&[])?, list(&["--ignored"])?);
    all.retain(|test| !ignored.contains(test));
    Ok(all)
}
