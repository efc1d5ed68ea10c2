//! The table of the counts.

use crate::compare::counts::{Figure, Row};
use crate::compare::table::Table;
use crate::twins::Build;

/// Every count of every row.
pub fn table(rows: &[Row]) -> String {
    let with_ratio = |figure| matches!(figure, Figure::Machine | Figure::Weighted);
    let mut heading = vec!["Kernel", "Target"];
    for figure in Figure::ALL {
        heading.push(figure.name());
        heading.extend(with_ratio(figure).then_some("Ratio"));
    }
    let mut table = Table::new(2, heading);
    for row in rows {
        let mut cells = vec![row.name(), format!("sm_{}", row.sm)];
        for figure in Figure::ALL {
            let mut counts = Vec::from_iter(row.builds.iter().map(|counts| counts.get(figure).to_string()));
            if counts.iter().all(|count| *count == counts[0]) {
                counts.truncate(1);
            }
            cells.push(counts.join(" / "));
            if let Some(ratio) = row.ratio(Build::Ours, figure).filter(|_| with_ratio(figure)) {
                let has_goal = figure == Figure::Weighted && row.plan.weight > 0.0;
                cells.push(if has_goal { format!("{ratio:.2}") } else { format!("({ratio:.2})") });
            }
        }
        table.push(cells);
    }
    format!(
        "A cell is Warpsmith / nvcc / stock, or one number where they agree. A ratio is Warpsmith divided by nvcc, and one in\n\
         brackets has no goal. Occupancy is in percent, stack and spills are in bytes. More loads in flight\n\
         are better. A name with a `$` is the variant that the launch chose.\n\n{table}"
    )
}
