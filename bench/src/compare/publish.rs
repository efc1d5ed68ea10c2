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
    let page = with_part(PAGE, "verdicts", &format!("These counts are for {tools}.\n\n{verdicts}"))?;
    let (unseen, seen): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.set == Set::Unseen);
    let baselines = [(BASELINE, baseline::text(&seen, &tools)), (UNSEEN_BASELINE, baseline::text(&unseen, &tools))];
    for (file, text) in [(PAGE, page), (CHART, chart::svg(&seen))].into_iter().chain(baselines) {
        write(file, &text)?;
    }
    Ok(verdicts)
}

fn path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(file)
}

pub(crate) fn read(file: &str) -> Result<String> {
    Ok(fs::read_to_string(path(file)).map_err(|error| format!("cannot read {file} in the checkout: {error}"))?)
}

pub(crate) fn write(file: &str, text: &str) -> Result<()> {
    Ok(fs::write(path(file), text).map_err(|error| format!("cannot write {file}: {error}"))?)
}

/// The page in `file`, with `text` between the two comments that name a part of it.
pub(crate) fn with_part(file: &str, part: &str, text: &str) -> Result<String> {
    let (page, start, end) = (read(file)?, format!("<!-- begin {part}:"), format!("<!-- end {part} -->"));
    let around = page.split_once(&start).and_then(|(before, rest)| {
        let (remark, rest) = rest.split_once("-->")?;
        Some(format!("{before}{start}{remark}-->\n\n{text}\n{end}{}", rest.split_once(&end)?.1))
    });
    Ok(around.ok_or_else(|| format!("{file} needs the lines {start} ... --> and {end}"))?)
}
