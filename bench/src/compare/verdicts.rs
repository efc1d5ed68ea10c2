//! How the counts stand against the goals. It never names an unseen kernel.

use crate::compare::counts::{Figure, Row};
use crate::compare::goals::{self, Goal, Ratios};
use crate::compare::plan::Set;
use crate::compare::table::Table;
use crate::twins::Build;

/// A figure that has a goal for its mean over some rows.
struct Mean<'a> {
    label: String,
    figure: Figure,
    goal: Goal,
    rows: Vec<&'a Row>,
}

impl Mean<'_> {
    fn ratios(&self, sm: u32, build: Build) -> Option<Ratios> {
        let is_wide = |row: &Row| row.builds.get(build as usize).is_some_and(|it| it.entry.ends_with("$wide"));
        let rows = self.rows.iter().filter(|row| row.sm == sm && !(self.figure == Figure::Registers && is_wide(row)));
        Ratios::new(rows.filter_map(|row| Some((row.plan, row.ratio(build, self.figure)?))))
    }
}

fn means(rows: &[Row]) -> Vec<Mean<'_>> {
    let mean = |title: &str, figure: Figure, goal, has: &dyn Fn(&Row) -> bool| {
        let label = format!("{}, {}", figure.name(), title.to_lowercase());
        Mean { label, figure, goal, rows: rows.iter().filter(|row| has(row)).collect() }
    };
    let weighted =
        goals::GROUPS.map(|it| mean(it.title, Figure::Weighted, it.weighted, &|row| it.sets.contains(&row.set)));
    let narrow = mean("element-wise on 8 and 16 bits", Figure::Weighted, goals::NARROW, &|row| row.plan.is_narrow);
    let registers =
        goals::GROUPS.map(|it| mean(it.title, Figure::Registers, goals::REGISTERS, &|row| it.sets.contains(&row.set)));
    weighted.into_iter().chain([narrow]).chain(registers).filter(|mean| !mean.rows.is_empty()).collect()
}

/// The figures in which no kernel may be worse than nvcc's.
fn bounded() -> impl Iterator<Item = Figure> {
    Figure::ALL.into_iter().filter(|figure| !matches!(figure, Figure::Machine | Figure::Weighted | Figure::Registers))
}

fn is_worse(row: &Row, build: Build, figure: Figure) -> bool {
    let counts = row.get(build, figure).zip(row.get(Build::Nvcc, figure));
    row.plan.weight > 0.0 && counts.is_some_and(|(count, nvcc)| figure.is_worse(count, nvcc, 0.0))
}

fn is_unseen(kernel: &str) -> bool {
    Set::Unseen.plans().iter().any(|plan| plan.name == kernel)
}

/// A table of the means and the worst kernels beside their goals, one of the other figures, and then each miss.
pub fn text(rows: &[Row]) -> String {
    let mut targets = Vec::from_iter(rows.iter().map(|row| row.sm));
    targets.sort_unstable();
    targets.dedup();
    let has_stock = rows.iter().all(|row| row.builds.len() == Build::ALL.len());
    let heading = |title: &str| {
        let labels = [format!("{title}: Warpsmith (stock)"), "Goal".to_owned()];
        Table::new(1, labels.into_iter().chain(targets.iter().map(|sm| format!("sm_{sm}"))))
    };
    let line = |label: String, goal: String, cell: &dyn Fn(u32, Build) -> Option<String>| {
        let both = |&sm: &u32| {
            let stock = cell(sm, Build::Stock).filter(|_| has_stock).map(|it| format!(" ({it})"));
            cell(sm, Build::Ours).unwrap_or_default() + &stock.unwrap_or_default()
        };
        Vec::from_iter([label, goal].into_iter().chain(targets.iter().map(both)))
    };

    let (means, mut ratios) = (means(rows), heading("Geometric means"));
    for mean in &means {
        let cell = |sm, build| Some(format!("{:.3}", mean.ratios(sm, build)?.mean()));
        ratios.push(line(mean.label.clone(), format!("{:.2}", mean.goal.mean), &cell));
        let Some(worst) = mean.goal.worst else { continue };
        ratios.push(line("… and the worst kernel".to_owned(), format!("{worst:.2}"), &|sm, build| {
            let (kernel, ratio) = mean.ratios(sm, build)?.worst();
            let is_named = build == Build::Ours && !is_unseen(kernel);
            Some(if is_named { format!("{kernel} {ratio:.2}") } else { format!("{ratio:.2}") })
        }));
    }
    let mut worse = heading("Kernels worse than nvcc");
    for figure in bounded() {
        let count = |sm, build| rows.iter().filter(|row| row.sm == sm && is_worse(row, build, figure)).count();
        worse.push(line(figure.name().to_owned(), "0".to_owned(), &|sm, build| Some(count(sm, build).to_string())));
    }
    format!("{ratios}\n{worse}\n{}", misses(rows, &means, &targets))
}

fn misses(rows: &[Row], means: &[Mean<'_>], targets: &[u32]) -> String {
    let of_means = means.iter().map(|mean| {
        let ratios = targets.iter().filter_map(|&sm| mean.ratios(sm, Build::Ours));
        let mut missed = Vec::from_iter(ratios.flat_map(|ratios| ratios.misses(mean.goal)));
        missed.sort_by(|a, b| (b.0 == "mean", b.1).partial_cmp(&(a.0 == "mean", a.1)).expect("a ratio is a number"));
        list(&mean.label, missed.into_iter().map(|(name, ratio)| (name, format!("{name} {ratio:.2}"))))
    });
    let of_others = bounded().map(|figure| {
        let worse = rows.iter().filter(|row| is_worse(row, Build::Ours, figure));
        list(figure.name(), worse.map(|row| (row.plan.name, row.plan.name.to_owned())))
    });
    let text: String = of_means.chain(of_others).collect();
    if text.is_empty() { "Every goal is met.\n".to_owned() } else { format!("Missed, on the worst target:\n\n{text}") }
}

/// A line with the first text for each name, and the number of unseen kernels in place of theirs.
fn list<'a>(label: &str, missed: impl Iterator<Item = (&'a str, String)>) -> String {
    let mut known = std::collections::BTreeSet::new();
    let (unseen, seen): (Vec<_>, Vec<_>) = missed.filter(|it| known.insert(it.0)).partition(|it| is_unseen(it.0));
    let unseen = (!unseen.is_empty()).then(|| format!("{} unseen", unseen.len()));
    let items = Vec::from_iter(seen.into_iter().map(|(_, text)| text).chain(unseen));
    if items.is_empty() { String::new() } else { format!("- {label}: {}\n", items.join(", ")) }
}

#[cfg(test)]
mod tests {
    use warpsmith_ptx::usage::Usage;

    use super::*;
    use crate::compare::counts::Counts;

    /// One of a set's kernels, with so many times nvcc's instructions and registers, and less occupancy.
    fn row(set: Set, index: usize, variant: &str, factor: u32) -> Row {
        let plan = &set.plans()[index];
        let counts = |variant: &str, factor: u32| Counts {
            entry: format!("{}{variant}", plan.name),
            weighted: [("add.s32".to_owned(), factor.into())].into(),
            usage: Usage { registers: 16 * factor, ..Usage::default() },
            occupancy: 100 / factor,
            ..Counts::default()
        };
        Row { set, plan, sm: 90, builds: vec![counts(variant, factor), counts("", 1)] }
    }

    #[test]
    fn a_wide_variant_counts_in_occupancy_but_not_in_the_mean_of_registers() {
        let rows = [row(Set::Twins, 0, "$wide", 4), row(Set::Pairs, 0, "$narrow", 2)];
        assert_eq!(rows[0].name(), "saxpy$wide");
        let text = text(&rows);
        assert!(text.contains("- Weighted instructions, reference and plain: mean 2.83, saxpy 4.00, daxpby 2.00\n"));
        assert!(text.contains("- Registers, reference and plain: mean 2.00\n- Occupancy: saxpy, daxpby\n"), "{text}");
    }

    #[test]
    fn an_unseen_kernel_is_counted_but_not_named() {
        let rows = [row(Set::Unseen, 0, "", 2)];
        let text = text(&rows);
        assert!(text.contains("- Occupancy: 1 unseen\n") && !text.contains(rows[0].plan.name));
    }
}
