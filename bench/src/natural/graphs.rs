use natural_kernels::graphs::{self as kernels, UNREACHED};
use warpsmith::Device;

use super::inputs::{GRAPHS, Inputs, case, cover, each, unwritten};
use crate::twins::launch::launch;
use crate::twins::{Case, Prepared, Tolerance, problem};

pub fn cases() -> Vec<Case> {
    let dimensions = ["vertices", "edges of one"];
    vec![
        case("page_rank", dimensions, GRAPHS, page_rank),
        case("bfs_step", dimensions, GRAPHS, bfs_step),
        case("count_triangles", dimensions, GRAPHS, count_triangles),
    ]
}

fn page_rank(device: &Device, [n, degree]: [usize; 2]) -> Prepared {
    const DAMPING: f32 = 0.85;
    let mut inputs = Inputs::new(device);
    let (graph, offsets, edges) = inputs.graph(n, degree)?;
    let (olds, ranks) = inputs.many(n, |random| random.between(0.5, 1.5) / n as f32)?;
    let (links, degrees) = inputs.many(n, |random| 1 + random.below(2 * degree as u32))?;
    let launch = launch!(kernels::page_rank, cover(n), |out| (&offsets, &edges, &ranks, &degrees, DAMPING, out) + [n]);
    let right = each(n, move |i| {
        let sum: f64 = graph.neighbours(i).map(|from| f64::from(olds[from]) / f64::from(links[from])).sum();
        f64::from(1.0 - DAMPING) / n as f64 + f64::from(DAMPING) * sum
    });
    problem(device, unwritten::<f32>(n), Tolerance { absolute: 0.0, relative: 1e-5 }, launch, right)
}

/// A quarter of the vertices are the frontier, and half have not been reached.
fn bfs_step(device: &Device, [n, degree]: [usize; 2]) -> Prepared {
    const LEVEL: u32 = 3;
    let mut inputs = Inputs::new(device);
    let (graph, offsets, edges) = inputs.graph(n, degree)?;
    let initial = inputs.host(n, |random| [LEVEL - 1, LEVEL, UNREACHED, UNREACHED][random.below(4) as usize]);
    let launch = launch!(kernels::bfs_step, cover(n), |out| (&offsets, &edges, LEVEL, out) + [n]);
    let mut levels = initial.clone();
    for next in (0..n).filter(|&vertex| initial[vertex] == LEVEL).flat_map(|vertex| graph.neighbours(vertex)) {
        levels[next] = levels[next].min(LEVEL + 1);
    }
    problem(device, initial, Tolerance::EXACT, launch, each(n, move |i| levels[i]))
}

fn count_triangles(device: &Device, [n, degree]: [usize; 2]) -> Prepared {
    let (graph, offsets, edges) = Inputs::new(device).graph(n, degree)?;
    let launch = launch!(kernels::count_triangles, cover(n), |out| (&offsets, &edges, out) + [n]);
    let right = each(n, move |i| {
        let two_away = graph.neighbours(i).flat_map(|other| graph.neighbours(other));
        two_away.filter(|&third| graph.neighbours(i).any(|it| it == third)).count() as u32
    });
    problem(device, unwritten::<u32>(n), Tolerance::EXACT, launch, right)
}
