//! The instruction counts as an SVG: a line for each kernel, on a logarithmic scale of ratios to nvcc.

use crate::compare::counts::{Figure, Row};
use crate::compare::plan::Set;
use crate::twins::Build;

const WIDTH: f64 = 880.0;
const LINE: f64 = 15.0;
const TOP: f64 = 78.0;
const PANEL: f64 = 340.0;
/// Each panel's figure, and where it starts.
const PANELS: [(Figure, f64); 2] = [(Figure::Weighted, 140.0), (Figure::Machine, 520.0)];
const LOW: f64 = 0.5;
const HIGH: f64 = 4.0;
const TICKS: [f64; 7] = [LOW, 0.75, 1.0, 1.5, 2.0, 3.0, HIGH];
const MARKS: [(Build, &str, &str); 2] =
    [(Build::Stock, "#d9822b", "the same Rust through LLVM's stock pipeline"), (Build::Ours, "#1f63b5", "Warpsmith")];

/// A ratio that is off the scale stands at its end.
fn x(left: f64, ratio: f64) -> f64 {
    left + PANEL * (ratio.clamp(LOW, HIGH) / LOW).ln() / (HIGH / LOW).ln()
}

fn text(x: f64, y: f64, style: &str, words: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{:.1}\" {style}>{words}</text>\n", y + 4.0)
}

fn line([x1, x2]: [f64; 2], [y1, y2]: [f64; 2], style: &str) -> String {
    format!("<line x1=\"{x1:.1}\" x2=\"{x2:.1}\" y1=\"{y1:.1}\" y2=\"{y2:.1}\" {style}/>\n")
}

/// A line with round ends, so a dot where both are the same.
fn bar(ends: [f64; 2], y: f64, build: Build, colour: &str) -> String {
    let width = if build == Build::Ours { 6 } else { 10 };
    line(
        [ends[0], ends[1] + 0.1],
        [y; 2],
        &format!("stroke=\"{colour}\" stroke-width=\"{width}\" stroke-linecap=\"round\""),
    )
}

/// The name of one kernel, and the range of its ratios over the targets.
fn kernel(rows: &[Row], y: f64) -> String {
    let mut svg = text(PANELS[0].1 - 12.0, y, "text-anchor=\"end\"", rows[0].plan.name);
    for (figure, left) in PANELS {
        svg += &line([left, left + PANEL], [y; 2], "stroke=\"#eee\"");
        for (build, colour, _) in MARKS {
            let ratios = rows.iter().filter_map(|row| row.ratio(build, figure));
            if let Some((low, high)) = ratios.clone().reduce(f64::min).zip(ratios.reduce(f64::max)) {
                svg += &bar([x(left, low), x(left, high)], y, build, colour);
            }
        }
    }
    svg
}

/// `rows` are in the order of the table.
pub fn svg(rows: &[Row]) -> String {
    let (mut kernels, mut y) = (String::new(), TOP);
    for set in Set::ALL.into_iter().filter(|&set| rows.iter().any(|row| row.set == set)) {
        kernels += &text(8.0, y + LINE / 2.0, "font-weight=\"bold\"", set.title());
        y += 1.5 * LINE;
        for rows in rows.chunk_by(|a, b| a.plan.name == b.plan.name).filter(|rows| rows[0].set == set) {
            kernels += &kernel(rows, y);
            y += LINE;
        }
    }
    let (bottom, height) = (y, y + 24.0);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {WIDTH} {height}\" width=\"{WIDTH}\" \
         font-family=\"sans-serif\" font-size=\"11\" fill=\"#222\">\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n"
    );
    let title = "Counts divided by nvcc's: less is better. A bar spans sm_80, sm_90 and sm_120.";
    svg += &text(8.0, 14.0, "font-size=\"13\"", title);
    for ((build, colour, name), left) in MARKS.into_iter().zip([130.0, 14.0]) {
        svg += &(bar([left, left + 12.0], 34.0, build, colour) + &text(left + 22.0, 34.0, "", name));
    }
    for (figure, left) in PANELS {
        svg += &text(left, TOP - 22.0, "font-weight=\"bold\"", figure.name());
        for tick in TICKS {
            let (at, colour) = (x(left, tick), if tick == 1.0 { "#222" } else { "#ddd" });
            svg += &line([at; 2], [TOP + 2.0, bottom], &format!("stroke=\"{colour}\""));
            let label = match tick {
                LOW => format!("≤ {tick}"),
                HIGH => format!("≥ {tick}"),
                _ => tick.to_string(),
            };
            svg += &[TOP - 6.0, bottom + 10.0].map(|y| text(at, y, "text-anchor=\"middle\"", &label)).concat();
        }
    }
    svg + &kernels + "</svg>\n"
}
