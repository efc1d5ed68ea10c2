//! The counts as text: the table, and how it stands against the goals.

use crate::compare::counts::{Figure, Row};
use crate::compare::goals::{self, Ratios};
use crate::compare::plan::{Loops, Set};
use crate::compare::table::Table;
use crate::twins::Build;

/// The figures that have a geometric mean. For the others, no kernel may be worse than nvcc's.
const MEANS: [Figure; 3] = [Figure::Machine, Figure::Executed, Figure::Registers];

/// Every count of every row.
pub fn table(rows: &[Row]) -> String {
    let with_ratio = |figure| matches!(figure, Figure::Machine | Figure::Executed);
    let mut heading = vec!["Kernel", "Target"];
    for figure in Figure::ALL {
        heading.push(figure.name());
        heading.extend(with_ratio(figure).then_some("Ratio"));
    }
    let mut table = Table::new(2, heading);
    for row in rows {
        let mut cells = vec![row.plan.name.to_owned(), format!("sm_{}", row.sm)];
        for figure in Figure::ALL {
            let mut counts = Vec::from_iter(row.builds.iter().map(|counts| counts.get(figure).to_string()));
            if counts.iter().all(|count| *count == counts[0]) {
                counts.truncate(1);
            }
            cells.push(counts.join(" / "));
            if let Some(ratio) = row.ratio(Build::Ours, figure).filter(|_| with_ratio(figure)) {
                cells.push(if has_goal(row, figure) { format!("{ratio:.2}") } else { format!("({ratio:.2})") });
            }
        }
        table.push(cells);
    }
    format!(
        "A cell is Warpsmith / nvcc / stock, or one number where they agree. A ratio is Warpsmith divided by nvcc, and one in\n\
         brackets has no goal. Occupancy is in percent, stack and spills are in bytes.\n\n{table}"
    )
}

pub(crate) fn has_goal(row: &Row, figure: Figure) -> bool {
    row.plan.weight > 0.0 && (figure != Figure::Machine || row.plan.loops == Loops::Fixed)
}

/// For each set, the means and the worst kernels beside their goals, and then each miss.
pub fn verdicts(rows: &[Row]) -> String {
    let mut targets = Vec::from_iter(rows.iter().map(|row| row.sm));
    targets.sort_unstable();
    targets.dedup();
    let sets = Set::ALL.into_iter().filter(|&set| rows.iter().any(|row| row.set == set));
    let of_set = |set: Set| {
        let column = |&sm| (sm, rows.iter().filter(|row| row.set == set && row.sm == sm).collect());
        let columns = Vec::from_iter(targets.iter().map(column));
        format!("{}\n{}", summary(set, &columns), if set == Set::Unseen { String::new() } else { misses(&columns) })
    };
    Vec::from_iter(sets.map(of_set)).join("\n")
}

/// A target and its rows.
type Column<'a> = (u32, Vec<&'a Row>);

fn ratios(rows: &[&Row], build: Build, figure: Figure) -> Option<Ratios> {
    let rows = rows.iter().filter(|row| has_goal(row, figure));
    Ratios::new(rows.filter_map(|row| Some((row.plan, row.ratio(build, figure)?))))
}

/// Each kernel whose count is worse than nvcc's, with both.
fn worse(rows: &[&Row], build: Build, figure: Figure) -> Vec<String> {
    let of_row = |row: &&Row| {
        let (count, nvcc) = (row.get(build, figure)?, row.get(Build::Nvcc, figure)?);
        figure.is_worse(count, nvcc, 0.0).then(|| format!("{} {count} against {nvcc}", row.plan.name))
    };
    rows.iter().filter(|row| has_goal(row, figure)).filter_map(of_row).collect()
}

fn summary(set: Set, columns: &[Column<'_>]) -> Table {
    let heading = [format!("{}: Warpsmith (stock)", set.title()), "Goal".to_owned()];
    let mut table = Table::new(1, heading.into_iter().chain(columns.iter().map(|(sm, _)| format!("sm_{sm}"))));
    let mut line = |label: String, goal: String, cell: &dyn Fn(&[&Row], Build) -> Option<String>| {
        let both = |(_, rows): &Column<'_>| {
            let stock = cell(rows, Build::Stock).filter(|_| rows[0].builds.len() == Build::ALL.len());
            cell(rows, Build::Ours).unwrap_or_default() + &stock.map(|it| format!(" ({it})")).unwrap_or_default()
        };
        table.push([label, goal].into_iter().chain(columns.iter().map(both)));
    };
    for figure in Figure::ALL {
        let name = figure.name();
        if !MEANS.contains(&figure) {
            let count = |rows: &[&Row], build| Some(worse(rows, build, figure).len().to_string());
            line(format!("{name}, kernels worse than nvcc"), "0".to_owned(), &count);
            continue;
        }
        let mean = |rows: &[&Row], build| Some(format!("{:.3}", ratios(rows, build, figure)?.mean()));
        line(format!("{name}, geometric mean"), format!("{:.2}", goals::MEAN), &mean);
        if figure != Figure::Registers {
            line(format!("{name}, worst kernel"), format!("{:.2}", goals::WORST), &|rows, build| {
                let (kernel, ratio) = ratios(rows, build, figure)?.worst();
                Some(if build == Build::Ours && set != Set::Unseen {
                    format!("{kernel} {ratio:.3}")
                } else {
                    format!("{ratio:.2}")
                })
            });
        }
    }
    table
}

fn misses(columns: &[Column<'_>]) -> String {
    let mut text = String::new();
    for figure in Figure::ALL {
        for (sm, rows) in columns {
            let ratios = ratios(rows, Build::Ours, figure);
            let missed = match figure {
                Figure::Registers => ratios.and_then(|it| it.missed_mean()).into_iter().collect(),
                _ if MEANS.contains(&figure) => ratios.map(|it| it.misses()).unwrap_or_default(),
                _ => worse(rows, Build::Ours, figure),
            };
            if !missed.is_empty() {
                text += &format!("- {}, sm_{sm}: {}\n", figure.name(), missed.join(", "));
            }
        }
    }
    if text.is_empty() { "Every goal is met.\n".to_owned() } else { format!("Missed:\n\n{text}") }
}
