//! The times, as Markdown.

use super::{Mode, Timed};
use crate::compare::goals::{self, Ratios};
use crate::compare::peak::Peak;
use crate::compare::plan::{Plan, Set, Work};
use crate::compare::table::Table;
use crate::twins::Build;

/// The card's peaks, and a table with its verdict for each set that has a timed kernel.
pub fn text(timed: &[Timed], peak: &Peak, mode: Mode) -> String {
    let known =
        |figure: Option<f64>, unit, name| figure.map_or("unknown".into(), |it| format!("{:.1} {name}", it / unit));
    let mut text = format!(
        "Each time is the median of {} launches, by events. A ratio is Warpsmith's time divided by nvcc's.\n\n\
         - Peak bandwidth, from the memory's clock and bus: {}\n\
         - Peak in f32, from the multiprocessors and their clock: {}\n\
         - L2 cache: {}\n",
        mode.effort().1,
        known(peak.bytes_per_second, 1e9, "GB/s"),
        known(peak.flops, 1e12, "TFLOP/s"),
        known(peak.l2_bytes, f64::from(1 << 20), "MiB"),
    );
    if mode == Mode::Rehearsal {
        text += "\nThis is a rehearsal at small sizes, so its times mean nothing.\n";
    }
    for set in Set::ALL {
        let find = |plan: &'static Plan| Some((plan, timed.iter().find(|it| it.kernel == plan.name)?));
        let rows = Vec::from_iter(set.plans().iter().filter_map(find));
        if !rows.is_empty() {
            text += &format!("\n{}\n{}\n", table(set.title(), &rows, peak), verdict(&rows));
        }
        if (1..set.plans().len()).contains(&rows.len()) {
            text += &format!("These are {} of the set's {} rows.\n", rows.len(), set.plans().len());
        }
    }
    text
}

impl Timed {
    fn median(&self, build: Build) -> f64 {
        let samples = &self.samples[build as usize];
        samples[samples.len() / 2]
    }

    fn ratio(&self, build: Build) -> f64 {
        self.median(build) / self.median(Build::Nvcc)
    }

    /// The widest range of a build's middle half of launches, as a share of its median.
    fn spread(&self) -> f64 {
        let of = |it: &Vec<f64>| (it[it.len() * 3 / 4] - it[it.len() / 4]) / it[it.len() / 2];
        self.samples.iter().map(of).fold(0.0, f64::max)
    }
}

type Row<'a> = (&'static Plan, &'a Timed);

/// The builds that were timed, which are the same for all of a set.
fn builds(rows: &[Row]) -> &'static [Build] {
    &Build::ALL[..rows[0].1.samples.len()]
}

fn table(title: &str, rows: &[Row], peak: &Peak) -> Table {
    let mut heading = vec![title.to_owned(), "Size".to_owned()];
    heading.extend(builds(rows).iter().map(|build| format!("{}, µs", build.name())));
    heading.extend(["Ratio", "Spread", "Warpsmith's rate", "Of peak", "nvcc, of peak"].map(String::from));
    let mut table = Table::new(2, heading);
    for (plan, kernel) in rows {
        let (amount, peak, unit, unit_name) = match plan.work {
            Work::Bytes(amount) => (amount, peak.bytes_per_second, 1e9, "GB/s"),
            Work::Flops(amount) => (amount, peak.flops, 1e12, "TFLOP/s"),
            Work::TensorFlops(amount) => (amount, None, 1e12, "TFLOP/s"),
        };
        let rate = |build| amount(&Vec::from_iter(kernel.size.iter().map(|&it| it.into()))) / kernel.median(build);
        let share = |build| peak.map_or("unknown".into(), |peak| format!("{:.0}%", 100.0 * rate(build) / peak));
        let size = Vec::from_iter(kernel.size.iter().map(u32::to_string)).join(", ");
        let mut cells = vec![plan.name.to_owned(), size];
        cells.extend(builds(rows).iter().map(|&build| format!("{:.1}", 1e6 * kernel.median(build))));
        cells.extend([format!("{:.3}", kernel.ratio(Build::Ours)), format!("{:.1}%", 100.0 * kernel.spread())]);
        cells.extend([format!("{:.1} {unit_name}", rate(Build::Ours) / unit), share(Build::Ours), share(Build::Nvcc)]);
        table.push(cells);
    }
    table
}

fn verdict(rows: &[Row]) -> String {
    let of = |build| Ratios::new(rows.iter().map(|&(plan, kernel)| (plan, kernel.ratio(build))));
    let Some(ratios) = of(Build::Ours) else {
        return "There is no mean.".to_owned();
    };
    let stock = builds(rows).get(Build::Stock as usize).and_then(|&build| of(build));
    let stock = stock.map_or(String::new(), |ratios| format!(" (stock: {:.3})", ratios.mean()));
    let (mean, (kernel, worst), misses) = (ratios.mean(), ratios.worst(), ratios.misses(goals::TIME));
    let misses = Vec::from_iter(misses.into_iter().map(|(name, ratio)| format!("{name} {ratio:.3}")));
    let outcome = if misses.is_empty() { "Both are met.".into() } else { format!("Missed: {}.", misses.join(", ")) };
    let goals = format!("The goals are {:.2} and {:.2}.", goals::TIME.mean, goals::TIME.worst.unwrap_or(f64::INFINITY));
    format!("Geometric mean {mean:.3}{stock}, worst {kernel} {worst:.3}. {goals}\n{outcome}")
}
