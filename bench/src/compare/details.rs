//! Where a kernel's instructions go, for tuning.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use warpsmith_test_support::toolkit::opcode;

use crate::compare::Result;
use crate::compare::counts::{Counts, Row};
use crate::compare::table::Table;
use crate::twins::Build;

/// For each row, the weighted and the machine instructions of the opcodes where Warpsmith and nvcc differ.
pub fn opcodes(rows: &[Row]) -> String {
    let weighted = |counts: &Counts| counts.weighted.iter().map(|(name, &count)| (without_sign(name), count)).collect();
    let machine = |counts: &Counts| counts.code.instructions.iter().map(|text| (opcode(text).to_owned(), 1)).collect();
    let of_row = |row: &Row| {
        let title = |what| format!("{} sm_{}, {what}", row.name(), row.sm);
        format!("{}\n{}\n", differences(title("weighted"), row, weighted), differences(title("machine"), row, machine))
    };
    rows.iter().map(of_row).collect()
}

/// The two compilers spell the same move of bits as `f32`, `u32` or `b32`.
pub(crate) fn without_sign(opcode: &str) -> String {
    match opcode.rsplit_once('.') {
        Some((start, kind)) if ["ld", "st", "selp"].iter().any(|it| start.split('.').next() == Some(it)) => {
            format!("{start}.b{}", kind.trim_start_matches(char::is_alphabetic))
        }
        _ => opcode.to_owned(),
    }
}

fn differences(title: String, row: &Row, opcodes: impl Fn(&Counts) -> Vec<(String, u64)>) -> Table {
    let mut sums = BTreeMap::<String, Vec<i64>>::new();
    for (build, counts) in row.builds.iter().enumerate() {
        for (name, count) in opcodes(counts) {
            sums.entry(name).or_insert_with(|| vec![0; row.builds.len()])[build] += count as i64;
        }
    }
    let mut sums = Vec::from_iter(sums.into_iter().filter(|(_, sums)| sums[0] != sums[1]));
    sums.sort_by_key(|(_, sums)| sums[1] - sums[0]);
    let builds = Build::ALL[..row.builds.len()].iter().map(|build| build.name());
    let mut table = Table::new(1, [title.as_str(), "More than nvcc"].into_iter().chain(builds));
    for (name, sums) in sums {
        table.push([name, format!("{:+}", sums[0] - sums[1])].into_iter().chain(sums.iter().map(i64::to_string)));
    }
    table
}

/// Writes the entry that each build ran as `KERNEL.TARGET.BUILD.ptx`, and its machine code as `.sass`.
pub fn dump(rows: &[Row], folder: &Path) -> Result<()> {
    let failed = |error| format!("cannot write to {}: {error}", folder.display());
    fs::create_dir_all(folder).map_err(failed)?;
    for row in rows {
        let suite = row.set.suite();
        for (build, counts) in Build::ALL.into_iter().zip(&row.builds) {
            let module = suite.ptx(build, row.sm).unwrap_or_default();
            let start = module.find(&format!(".entry {}(", counts.entry));
            let entry = start.and_then(|start| module[start..].split_inclusive("\n}").next()).unwrap_or_default();
            for (extension, text) in [("ptx", entry), ("sass", &counts.code.instructions.join("\n"))] {
                let name = format!("{}.sm_{}.{}.{extension}", row.plan.name, row.sm, build.name().to_lowercase());
                fs::write(folder.join(name), format!("{text}\n")).map_err(failed)?;
            }
        }
    }
    Ok(())
}
