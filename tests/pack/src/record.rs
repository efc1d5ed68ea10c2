//! Copies a run's results into a checkout.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::plan::{self, ALGORITHMS, DECODE, HOPPER, LAUNCH_COST, MATH_ERRORS, SAMPLES, TIMES};
use crate::results::{Entry, Origin, Outcome, Results};
use crate::samples;

const PAGE: &str = "docs/gpu-results.md";
const UNCONFIRMED: &str = "tests/pack/unconfirmed.txt";
const INTRODUCTION: &str = "# Results on GPUs

The latest run of [the GPU pack](development.md#on-a-gpu) on each card. `./dev gpu-record` writes this page.
[performance.md](performance.md#time-on-a-gpu) has the method of the timings, and [math.md](math.md) that of the errors.
";

/// Replaces the card's section of the page and its samples, and strikes the fixes that the run confirmed from the list.
/// Returns the files that it wrote.
pub fn record(results: &Results, checkout: &Path) -> Result<Vec<PathBuf>> {
    let card = &results.origin.card;
    let old_page = if checkout.join(PAGE).exists() { read(&checkout.join(PAGE))? } else { String::new() };
    let mut files = vec![
        (checkout.join(PAGE), page(&old_page, card, &section(results)?)),
        (checkout.join(UNCONFIRMED), still_unconfirmed(&read(&checkout.join(UNCONFIRMED))?, results)),
    ];
    if results.outcome(SAMPLES) == Outcome::Passed {
        let text = read(&results.log(SAMPLES))?;
        samples::parse(&text).context("reading the run's samples")?;
        let name = card.to_lowercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        let heading = format!("# From {}.\n", results.origin);
        files.push((checkout.join(format!("tests/pack/samples/{name}.txt")), heading + &text));
    }
    let write = |(file, text): (PathBuf, String)| {
        let written = fs::create_dir_all(file.with_file_name("")).and_then(|()| fs::write(&file, text));
        written.with_context(|| format!("writing {}", file.display())).map(|()| file)
    };
    files.into_iter().map(write).collect()
}

fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).with_context(|| format!("reading {}", file.display()))
}

/// Keeps the other cards' sections.
fn page(old: &str, card: &str, section: &str) -> String {
    let old = old.replace("\r\n", "\n");
    let mut sections = BTreeMap::from_iter(old.split("\n## ").skip(1).filter_map(|text| text.split_once("\n\n")));
    sections.insert(card, section);
    sections.iter().fold(INTRODUCTION.to_owned(), |page, (card, text)| format!("{page}\n## {card}\n\n{text}"))
}

fn section(results: &Results) -> Result<String> {
    let Origin { card, driver, commit, rust, .. } = &results.origin;
    let mut text = "| Card | Driver | Commit | Rust |\n|---|---|---|---|\n".to_owned();
    writeln!(text, "| {card} | {driver} | {commit} | {rust} |\n")?;
    text += &tally("Steps", results, |entry| Some(plan::group(&entry.name)));
    if results.entries.iter().any(|entry| entry.fix.is_some()) {
        write!(text, "\n{}", tally("Of these, tests of fixes", results, |entry| entry.fix.as_deref()))?;
    }
    let failed = results.names(Outcome::Failed);
    if !failed.is_empty() {
        text += "\nFailed:\n\n";
        failed.iter().try_for_each(|name| writeln!(text, "- `{name}`"))?;
    }

    // The kernels that were timed before a cut-off count too.
    let times = results.folder.join(TIMES).join("times.md");
    if times.exists() {
        write!(text, "\n### Time beside nvcc\n\n{}", read(&times)?)?;
    }
    let log = |step| {
        let has_ended = matches!(results.outcome(step), Outcome::Passed | Outcome::Failed);
        has_ended.then(|| read(&results.log(step))).transpose()
    };
    if let Some(log) = log(ALGORITHMS)? {
        write!(text, "\n### Time beside CUB\n\n{log}")?;
    }
    if let Some(log) = log(HOPPER)? {
        write!(text, "\n### TMA and `wgmma`\n\n```text\n{log}```\n")?;
    }
    if let Some(log) = log(DECODE)? {
        write!(text, "\n### Decoding with a language model\n\n```text\n{log}```\n")?;
    }
    if let Some(log) = log(LAUNCH_COST)? {
        write!(text, "\n### The host's cost of a launch\n\n```text\n{log}```\n")?;
    }
    if let Some(log) = log(MATH_ERRORS)? {
        write!(text, "\n### Errors of the math functions\n\n{log}")?;
    }
    Ok(text)
}

/// A table that counts the entries of each row by their outcome.
pub fn tally<'a>(title: &str, results: &'a Results, row: impl Fn(&'a Entry) -> Option<&'a str>) -> String {
    let mut rows = BTreeMap::<_, [usize; 3]>::new();
    for (row, outcome) in results.entries.iter().filter_map(|entry| Some((row(entry)?, entry.outcome))) {
        let column = match outcome {
            Outcome::Passed => 0,
            Outcome::Failed => 1,
            Outcome::NotRun | Outcome::CutOff => 2,
        };
        rows.entry(row).or_default()[column] += 1;
    }
    let rows = rows.iter().map(|(row, [passed, failed, open])| format!("| {row} | {passed} | {failed} | {open} |\n"));
    format!("| {title} | Passed | Failed | Not run |\n|---|--:|--:|--:|\n{}", String::from_iter(rows))
}

fn still_unconfirmed(list: &str, results: &Results) -> String {
    let is_confirmed = |line: &str| {
        // A line that the pack did not have is about a later fix, which its steps cannot confirm.
        let was_listed = results.entries.iter().any(|entry| entry.fix.as_deref() == Some(line));
        let mut steps = results.entries.iter().filter(|entry| entry.name.starts_with(line));
        was_listed && steps.all(|entry| entry.outcome == Outcome::Passed)
    };
    list.split_inclusive('\n').filter(|line| !is_confirmed(line.trim())).collect()
}
