//! CUB's committed counts, by which a test holds ours to the goals without compiling CUB.

use std::collections::BTreeMap;

use super::counts::{self, Row, Scale};
use super::{Side, cases, report};
use crate::compare::publish::{read, with_part, write};
use crate::compare::{Result, baseline};

const BASELINE: &str = "bench/cub.csv";
const PAGE: &str = "docs/algorithms.md";

/// The test's inputs are small, to be quick.
const TESTED: Scale = Scale { log_len: 17, ..Scale::USUAL };

/// Measures everything, writes the committed counts and the page's table, and returns that.
pub fn publish() -> Result<String> {
    let (cases, tools) = (cases::choose(&[])?, baseline::tools()?);
    let mut csv = String::from("case,elements,sectors,weighted_instructions\n");
    for Row { case, sides, .. } in counts::measure(&cases, TESTED)? {
        let (cub, len) = (&sides[Side::Cub as usize], 1 << TESTED.log_len);
        csv += &format!("{},{len},{},{}\n", case.name, cub.profile.global_sectors, cub.instructions());
    }
    write(BASELINE, &csv)?;
    let text = report::text(&counts::measure(&cases, Scale::USUAL)?, Scale::USUAL);
    write(PAGE, &with_part(PAGE, "cub", &format!("{text}\nThe tools were {tools}.\n"))?)?;
    Ok(text)
}

/// Runs our side of every case, and lists the goals for sectors and instructions that it misses.
pub fn misses() -> Result<Vec<String>> {
    let (cases, csv, mut committed) = (cases::choose(&[])?, read(BASELINE)?, BTreeMap::new());
    for line in csv.lines() {
        if let [case, len, sectors, instructions] = Vec::from_iter(line.split(','))[..]
            && len.parse() == Ok(1 << TESTED.log_len)
        {
            committed.insert(case, [sectors.parse()?, instructions.parse()?]);
        }
    }
    if let Some(case) = cases.iter().find(|case| !committed.contains_key(case.name)) {
        return Err(format!("{BASELINE} lacks {}; run `./dev compare algorithms --publish`", case.name).into());
    }
    let ratios = report::ratios(&counts::measure_ours(&cases, TESTED)?, |row| committed[row.case.name]);
    Ok(ratios.iter().filter(|it| !it.misses().is_empty()).map(|it| it.verdict()).collect())
}

/// The command that prints a case's counts as [`misses`] takes them.
pub fn command() -> String {
    let Scale { log_len, multiprocessors } = TESTED;
    format!("./dev compare algorithms --size {log_len} --multiprocessors {multiprocessors} --opcodes --case NAME")
}
