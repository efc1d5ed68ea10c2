//! The table of the counts, and the goals.

use super::code::SM;
use super::counts::{Counts, Row, Scale};
use crate::compare::goals::Goal;
use crate::compare::table::Table;

const SECTORS: Goal = Goal { mean: f64::INFINITY, worst: Some(1.05) };
const INSTRUCTIONS: Goal = Goal { mean: 1.0, worst: Some(1.15) };
/// For a scan's sectors, divided by those of one read and one write of each element.
const SINGLE_PASS: Goal = Goal { mean: f64::INFINITY, worst: Some(1.05) };

/// One figure of some cases, divided by what it is compared with.
pub struct Ratios {
    pub title: &'static str,
    pub goal: Goal,
    pub cases: Vec<(&'static str, f64)>,
}

impl Ratios {
    fn mean(&self) -> f64 {
        (self.cases.iter().map(|(_, ratio)| ratio.ln()).sum::<f64>() / self.cases.len() as f64).exp()
    }

    /// The mean and the cases that miss the goal.
    pub fn misses(&self) -> Vec<String> {
        let mean = Some(("mean", self.mean())).filter(|&(_, mean)| mean > self.goal.mean);
        let cases = self.cases.iter().copied().filter(|&(_, ratio)| self.goal.worst.is_some_and(|most| ratio > most));
        mean.into_iter().chain(cases).map(|(name, ratio)| format!("{name} {ratio:.3}")).collect()
    }

    /// A line of Markdown, or nothing without a case.
    pub fn verdict(&self) -> String {
        let Some((name, worst)) = self.cases.iter().max_by(|a, b| a.1.total_cmp(&b.1)) else {
            return String::new();
        };
        let goal = |most: Option<f64>| most.map(|most| format!(" (goal {most:.2})")).unwrap_or_default();
        let (mean_goal, worst_goal) = (goal(Some(self.goal.mean).filter(|it| it.is_finite())), goal(self.goal.worst));
        let (title, mean, outcome) = (self.title, self.mean(), outcome(&self.misses()));
        format!("- {title}: geometric mean {mean:.3}{mean_goal}, worst `{name}` {worst:.3}{worst_goal}. {outcome}\n")
    }
}

fn outcome(misses: &[String]) -> String {
    if misses.is_empty() { "Met.".into() } else { format!("**Missed:** {}.", misses.join(", ")) }
}

/// The figures that have goals. `cub` gives CUB's sectors and weighted instructions for a row.
pub fn ratios(rows: &[Row], cub: impl Fn(&Row) -> [u64; 2]) -> [Ratios; 3] {
    let of = |title, goal, ours: fn(&Counts) -> u64, other: &dyn Fn(&Row) -> Option<u64>| {
        let ratio = |row: &Row| Some((row.case.name, ours(&row.sides[0]) as f64 / other(row)? as f64));
        Ratios { title, goal, cases: rows.iter().filter_map(ratio).collect() }
    };
    [
        of("Sectors", SECTORS, sectors, &|row| Some(cub(row)[0])),
        of("Weighted instructions", INSTRUCTIONS, Counts::instructions, &|row| Some(cub(row)[1])),
        of("A scan's sectors over one read and one write", SINGLE_PASS, sectors, &|row| row.fewest_sectors),
    ]
}

fn sectors(counts: &Counts) -> u64 {
    counts.profile.global_sectors
}

/// Every count of every row, and the verdicts.
pub fn text(rows: &[Row], scale: Scale) -> String {
    let heading = ["Case", "Sectors", "Ratio", "Weighted instructions", "Ratio"];
    let mut table = Table::new(1, heading.into_iter().chain(["Bank conflicts", "Registers", "Spills", "Launches"]));
    for Row { case, sides: [ours, cub], .. } in rows {
        let both = |figure: fn(&Counts) -> u64| format!("{} / {}", figure(ours), figure(cub));
        let ratio = |figure: fn(&Counts) -> u64| format!("{:.3}", figure(ours) as f64 / figure(cub) as f64);
        table.push([
            case.name.to_owned(),
            both(sectors),
            ratio(sectors),
            both(Counts::instructions),
            ratio(Counts::instructions),
            both(|it| it.profile.bank_conflicts),
            both(Counts::registers),
            both(Counts::spill_bytes),
            both(|it| it.profile.launches),
        ]);
    }
    let verdicts = ratios(rows, |row| [sectors(&row.sides[1]), row.sides[1].instructions()]).map(|it| it.verdict());
    let spilling = rows.iter().filter(|row| row.sides[0].spill_bytes() > 0).map(|row| row.case.name.to_owned());
    let Scale { log_len, multiprocessors } = scale;
    format!(
        "These are counts, not times, for 2^{log_len} elements on the emulator as sm_{SM}. A cell is Warpsmith / CUB, summed over a\n\
         call's launches. Registers are the most of any launch, and spills are in bytes. The emulator counts only kernels, so\n\
         neither side's sectors include a memset or a memcpy. CUB is told that the number of multiprocessors is {multiprocessors}.\n\n{table}\n{}- No spills. {}\n",
        verdicts.concat(),
        outcome(&Vec::from_iter(spilling)),
    )
}

#[test]
fn a_goal_is_missed_by_the_mean_or_by_one_case() {
    let misses = |a, b| Ratios { title: "", goal: INSTRUCTIONS, cases: vec![("a", a), ("b", b)] }.misses();
    assert!(misses(1.15, 0.8).is_empty());
    assert_eq!(misses(1.1, 1.1), ["mean 1.100"]);
    assert_eq!(misses(0.5, 1.2), ["b 1.200"]);
}
