//! Rewrites all that the repository says of the counts, from one run.

use std::fs;
use std::path::{Path, PathBuf};

use crate::compare::plan::Set;
use crate::compare::{Result, baseline, chart, measure, verdicts};
use crate::twins::Build;

const BASELINE: &str = "bench/counts.csv";
/// A file of its own, so that nobody comes across these counts.
const UNSEEN_BASELINE: &str = "bench/unseen.csv";
const CHART: &str = "docs/performance.svg";
const PAGE: &str = "docs/performance.md";

/// The committed counts.
pub fn read_baseline() -> Result<String> {
    Ok(read(BASELINE)? + &read(UNSEEN_BASELINE)?)
}

/// Measures everything, writes the committed counts, the chart and the page's verdicts, and returns those.
pub fn publish() -> Result<String> {
    let rows = measure::measure_all(&Build::ALL)?;
    let (tools, verdicts) = (baseline::tools()?, verdicts::text(&rows));
    let page = replace(&read(PAGE)?, "verdicts", &format!("These counts are for {tools}.\n\n{verdicts}"))?;
    let (unseen, seen): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.set == Set::Unseen);
    let baselines = [(BASELINE, baseline::text(&seen, &tools)), (UNSEEN_BASELINE, baseline::text(&unseen, &tools))];
    for (file, text) in [(PAGE, page), (CHART, chart::svg(&seen))].into_iter().chain(baselines) {
        fs::write(path(file), text).map_err(|error| format!("cannot write {file}: {error}"))?;
    }
    Ok(verdicts)
}

fn path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(file)
}

fn read(file: &str) -> Result<String> {
    Ok(fs::read_to_string(path(file)).map_err(|error| format!("cannot read {file} in the checkout: {error}"))?)
}

/// Puts `text` between the two comments that name a part of the page.
fn replace(page: &str, part: &str, text: &str) -> Result<String> {
    let (start, end) =
        (format!("<!-- begin {part}: `./dev compare publish` writes it -->"), format!("<!-- end {part} -->"));
    let around = page.split_once(&start).and_then(|(before, rest)| Some((before, rest.split_once(&end)?.1)));
    let (before, after) = around.ok_or_else(|| format!("{PAGE} needs the lines {start} and {end}"))?;
    Ok(format!("{before}{start}\n\n{text}\n{end}{after}"))
}
