//! Where a case's instructions go, for tuning.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::Side;
use super::counts::Row;
use crate::compare::Result;
use crate::compare::details::without_sign;
use crate::compare::table::Table;

/// For each row, the opcodes whose weighted counts differ, with our largest excess first.
pub fn opcodes(rows: &[Row]) -> String {
    let of_row = |row: &Row| {
        let mut sums = BTreeMap::<String, [i64; 2]>::new();
        for (side, counts) in row.sides.iter().enumerate() {
            for (opcode, &count) in &counts.weighted {
                sums.entry(without_sign(opcode)).or_default()[side] += count as i64;
            }
        }
        let mut sums = Vec::from_iter(sums.into_iter().filter(|(_, [ours, cub])| ours != cub));
        sums.sort_by_key(|(_, [ours, cub])| cub - ours);
        let mut table = Table::new(1, [row.case.name, "More than CUB", Side::Ours.name(), Side::Cub.name()]);
        for (opcode, [ours, cub]) in sums {
            table.push([opcode, format!("{:+}", ours - cub), ours.to_string(), cub.to_string()]);
        }
        format!("{table}\n")
    };
    rows.iter().map(of_row).collect()
}

/// Writes the entries that each side ran as `CASE.SIDE.ptx`, and their machine code as `.sass`.
pub fn dump(rows: &[Row], folder: &Path) -> Result<()> {
    let failed = |error| format!("cannot write to {}: {error}", folder.display());
    fs::create_dir_all(folder).map_err(failed)?;
    for row in rows {
        for (side, counts) in Side::BOTH.into_iter().zip(&row.sides) {
            let (mut ptx, mut sass) = (String::new(), String::new());
            for (entry, (text, code)) in &counts.entries {
                ptx += &format!("{text}\n\n");
                sass += &format!("// {entry}: {} registers\n{}\n\n", code.registers, code.instructions.join("\n"));
            }
            for (extension, text) in [("ptx", ptx), ("sass", sass)] {
                let name = format!("{}.{}.{extension}", row.case.name, side.name().to_lowercase());
                fs::write(folder.join(name), text).map_err(failed)?;
            }
        }
    }
    Ok(())
}
