//! The committed counts, which none of ours may get worse than.

use std::process::Command;

use warpsmith_test_support::toolkit;

use crate::compare::Result;
use crate::compare::counts::{Figure, Row};
use crate::compare::plan::Set;
use crate::twins::Build;

/// Another rustc has another LLVM, so with other tools only a large loss counts.
const SLACK_FOR_OTHER_TOOLS: f64 = 0.25;

/// The releases that the counts depend on, such as `Rust 1.95.0 and CUDA 13.0.88`.
pub fn tools() -> Result<String> {
    let output = Command::new("rustc").arg("--version").output().map_err(|it| format!("cannot run rustc: {it}"))?;
    let text = String::from_utf8(output.stdout)?;
    let rust = text.split_whitespace().nth(1).ok_or("rustc does not say its version")?;
    Ok(format!("Rust {rust} and CUDA {}", toolkit::version().ok_or("ptxas is not on PATH")?))
}

/// The CSV file's text: a heading, and a line for each build of each row.
pub(crate) fn text(rows: &[Row], tools: &str) -> String {
    let figures = Figure::ALL.map(Figure::name).join(",").to_lowercase().replace(' ', "_");
    let mut text = format!("kernel,target,build,{figures},tools\n");
    for row in rows {
        for (build, counts) in Build::ALL.iter().zip(&row.builds) {
            let counts = Figure::ALL.map(|figure| counts.get(figure).to_string()).join(",");
            text += &format!("{},sm_{},{},{counts},{tools}\n", row.plan.name, row.sm, build.name());
        }
    }
    text
}

/// Each count of ours that is worse than in the file's text, and each row that only one of the two has.
///
/// Of the unseen kernels it says only how many such counts there are.
pub fn regressions(text: &str, rows: &[Row], tools: &str) -> Vec<String> {
    let is_ours = |line: &&str| line.split(',').nth(2) == Some(Build::Ours.name());
    let (mut lines, mut found) = (Vec::from_iter(text.lines().filter(is_ours)), Vec::new());
    let mut unseen = Vec::new();
    for row in rows {
        let found = if row.set == Set::Unseen { &mut unseen } else { &mut found };
        let (name, sm) = (row.plan.name, row.sm);
        let at = lines.iter().position(|line| line.starts_with(&format!("{name},sm_{sm},")));
        let line = at.map_or("", |at| lines.remove(at));
        let slack = if line.rsplit(',').next() == Some(tools) { 0.0 } else { SLACK_FOR_OTHER_TOOLS };
        let mut cells = line.split(',').skip(3);
        for figure in Figure::ALL {
            let Some(before) = cells.next().and_then(|cell| cell.parse().ok()) else {
                found.push(format!("{name} sm_{sm} has no committed counts"));
                break;
            };
            let now = row.builds[Build::Ours as usize].get(figure);
            if figure.is_worse(now, before, slack) {
                found.push(format!("{name} sm_{sm} went from {before} to {now} in {}", figure.name().to_lowercase()));
            }
        }
    }
    if !unseen.is_empty() {
        found.push(format!("{} counts of the unseen kernels are worse than the committed ones", unseen.len()));
    }
    found.extend(lines.iter().map(|line| format!("no kernel has the line `{line}`")));
    found
}

#[test]
fn only_a_loss_is_a_regression_and_other_tools_have_some_slack() {
    use crate::compare::counts::Counts;

    let saxpy = |registers, occupancy, stack_bytes| {
        let usage = warpsmith_ptx::usage::Usage { registers, stack_bytes, ..Default::default() };
        let builds = vec![Counts { usage, occupancy, ..Counts::default() }, Counts::default()];
        [Row { set: Set::Twins, plan: &Set::Twins.plans()[0], sm: 90, builds }]
    };
    let file = text(&saxpy(32, 75, 0), "old");
    assert_eq!(file.lines().nth(1), Some("saxpy,sm_90,Warpsmith,0,0,32,75,0,0,0,0,0,0,0,0,old"));
    assert!(regressions(&file, &saxpy(31, 100, 0), "old").is_empty());
    assert_eq!(regressions(&file, &saxpy(33, 75, 0), "old"), ["saxpy sm_90 went from 32 to 33 in registers"]);
    assert_eq!(regressions(&file, &saxpy(32, 63, 0), "old"), ["saxpy sm_90 went from 75 to 63 in occupancy"]);
    assert!(regressions(&file, &saxpy(40, 63, 0), "new").is_empty());
    assert_eq!(regressions(&file, &saxpy(41, 50, 4), "new").len(), 3);
    assert_eq!(regressions("", &saxpy(32, 75, 0), "old"), ["saxpy sm_90 has no committed counts"]);
    assert_eq!(regressions(&file, &[], "old").len(), 1);
    let unseen = saxpy(33, 63, 0).map(|row| Row { set: Set::Unseen, ..row });
    assert_eq!(
        regressions(&file, &unseen, "old"),
        ["2 counts of the unseen kernels are worse than the committed ones"]
    );
}
