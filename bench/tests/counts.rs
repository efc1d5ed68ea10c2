//! Holds the counts against `counts.csv`. They are the same on every machine, and nothing is timed.
//!
//! `BLESS=1` has no effect here, so that updating an error snapshot cannot accept slower code along the way.

use warpsmith_bench::compare::{baseline, measure, publish};
use warpsmith_bench::twins::Build;

#[test]
fn toolkit_counts_are_no_worse_than_the_committed_ones() {
    let rows = measure::measure_all(&[Build::Ours]).unwrap();
    let found = baseline::regressions(&publish::read_baseline().unwrap(), &rows, &baseline::tools().unwrap());
    assert!(
        found.is_empty(),
        "\n{}\n\n`./dev compare --kernel NAME --opcodes` shows where a kernel's instructions go.\n\
         If the loss is intended, `./dev compare publish` accepts the new counts, and rewrites docs/performance.md.",
        found.join("\n")
    );
}
