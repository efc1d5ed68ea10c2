use natural_kernels::hashing::mix;
use natural_kernels::unseen::{self as kernels, BUCKET, MISSING, REACH};
use warpsmith::{Device, Grid};

use super::inputs::{CLOSE, GRAPHS, IMAGES, Inputs, LENGTHS, case, clamped, count, cover, cover_2d, each, unwritten};
use crate::twins::launch::launch;
use crate::twins::{Case, Expected, Prepared, Random, Tolerance, problem};

pub fn cases() -> Vec<Case> {
    let (planes, triples) = ([[1, 1, 1, 1], [2, 4, 8, 2], [3, 5, 7, 3]], [[2, 3, 1], [16, 16, 8], [23, 13, 5]]);
    vec![
        case("quantized_add", ["elements"], LENGTHS, quantized_add),
        case("cosine_similarity", ["rows", "columns"], &[[1, 1], [3, 256], [5, 777]], cosine_similarity),
        case("pixel_shuffle", ["channels", "height", "width", "factor"], &planes, pixel_shuffle),
        case("subtract_dark", ["pixels"], LENGTHS, subtract_dark),
        case("dilate", ["width", "height"], IMAGES, dilate),
        case("signal_speed", ["cells"], LENGTHS, signal_speed),
        case("advect_tracers", ["width", "height", "steps"], &triples, advect_tracers),
        case("relax_edges", ["vertices", "edges of one"], GRAPHS, relax_edges),
        case("spread_labels", ["vertices", "edges of one"], GRAPHS, spread_labels),
        case("min_hash", ["documents", "seeds", "words of a document"], &triples, min_hash),
        case("cuckoo_find", ["queries"], LENGTHS, cuckoo_find),
    ]
}

/// Its scales make every sum exact.
fn quantized_add(device: &Device, [n]: [usize; 1]) -> Prepared {
    let (mut inputs, one) = (Inputs::new(device), |random: &mut Random| random.word() as i8);
    let ((lefts, a), (rights, b)) = (inputs.many(n, one)?, inputs.many(n, one)?);
    let launch = launch!(kernels::quantized_add, cover(n), |out| (&a, &b, 0.75_f32, 0.625_f32, out) + [n]);
    let right = each(n, move |i| (0.75 * f64::from(lefts[i]) + 0.625 * f64::from(rights[i])).round() as i8);
    problem(device, unwritten::<i8>(n), Tolerance::EXACT, launch, right)
}

fn cosine_similarity(device: &Device, [n, dim]: [usize; 2]) -> Prepared {
    let mut inputs = Inputs::new(device);
    let ((all, rows), (one, query)) = (inputs.many(n * dim, Random::float)?, inputs.many(dim, Random::float)?);
    let launch = launch!(kernels::cosine_similarity, Grid::new(n as u32, 256), |out| (&rows, &query, out) + [dim]);
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>();
    let right = each(n, move |i| {
        let row = &all[i * dim..][..dim];
        dot(row, &one) / (dot(row, row) * dot(&one, &one)).sqrt()
    });
    problem(device, unwritten::<f32>(n), CLOSE, launch, right)
}

fn pixel_shuffle(device: &Device, [channels, height, width, factor]: [usize; 4]) -> Prepared {
    let n = count([channels, height, width, factor, factor])?;
    let (xs, x) = Inputs::new(device).many(n, Random::float)?;
    let launch = launch!(kernels::pixel_shuffle, cover(n), |out| (&x, height, width, factor, out) + [n]);
    // Each axis of the output from the fastest, with its length and its step in the input.
    let area = height * width;
    let axes = [(factor, area), (width, 1), (factor, factor * area), (height, width), (channels, n / channels)];
    let source =
        move |i: usize| axes.iter().fold((i, 0), |(rest, at), (len, step)| (rest / len, at + rest % len * step)).1;
    problem(device, unwritten::<f32>(n), Tolerance::EXACT, launch, each(n, move |i| xs[source(i)]))
}

fn subtract_dark(device: &Device, [n]: [usize; 1]) -> Prepared {
    const GAIN: u32 = 300;
    let mut inputs = Inputs::new(device);
    let (raws, raw) = inputs.many(n, |random| random.word() as u16)?;
    let (darks, dark) = inputs.many(n, |random| random.below(8000) as u16)?;
    let launch = launch!(kernels::subtract_dark, cover(n), |out| (&raw, &dark, GAIN, out) + [n]);
    let right = each(n, move |i| ((f64::from(raws[i]) - f64::from(darks[i])) * f64::from(GAIN) / 256.0) as u16);
    problem(device, unwritten::<u16>(n), Tolerance::EXACT, launch, right)
}

fn dilate(device: &Device, [width, height]: [usize; 2]) -> Prepared {
    let (pixels, image) = Inputs::new(device).many(width * height, Random::float)?;
    let launch = launch!(kernels::dilate, cover_2d(width, height), |out| (&image, width, height, out));
    let right = each(width * height, move |i| {
        let around = |at: usize, len| clamped(at, REACH, len)..=clamped(at + REACH, 0, len);
        let places = around(i / width, height).flat_map(|y| around(i % width, width).map(move |x| y * width + x));
        places.map(|at| pixels[at]).fold(f32::MIN, f32::max)
    });
    problem(device, unwritten::<f32>(width * height), Tolerance::EXACT, launch, right)
}

fn signal_speed(device: &Device, [n]: [usize; 1]) -> Prepared {
    const GAMMA: f32 = 1.4;
    let (mut inputs, positive) = (Inputs::new(device), |random: &mut Random| random.between(1.0, 2.0));
    let ((masses, density), (energies, energy)) = (inputs.many(n, positive)?, inputs.many(n, positive)?);
    let (momenta, momentum) = inputs.many(n, Random::float)?;
    let launch = launch!(kernels::signal_speed, cover(n), |out| (&density, &momentum, &energy, GAMMA, out) + [n]);
    let right = each(n, move |i| {
        let [mass, momentum, energy, gamma] = [masses[i], momenta[i], energies[i], GAMMA].map(f64::from);
        let speed = momentum.abs() / mass;
        speed + (gamma * (gamma - 1.0) * (energy / mass - speed * speed / 2.0)).sqrt()
    });
    problem(device, unwritten::<f32>(n), CLOSE, launch, right)
}

/// A tracer starts in each cell. The step is a power of two, so a fused multiply-add rounds as the CPU does.
fn advect_tracers(device: &Device, [width, height, steps]: [usize; 3]) -> Prepared {
    const DT: f32 = 0.5;
    let (mut inputs, n) = (Inputs::new(device), width * height);
    let (winds, flow) = inputs.many(n, |random| random.array::<_, 2>(Random::float))?;
    let start = move |i: usize| [(i % width) as f32, (i / width) as f32];
    let launch = launch!(kernels::advect_tracers, cover(n), |out| (&flow, width, height, steps, DT, out) + [n]);
    let right = Expected::runs(n as u32, move |i| {
        (0..steps).fold(start(i), |at, _| {
            let wind = winds[at[1] as usize * width + at[0] as usize];
            [(0, width), (1, height)].map(|(axis, len)| (at[axis] + wind[axis] * DT).clamp(0.0, (len - 1) as f32))
        })
    });
    problem(device, (0..n).map(start).collect(), Tolerance::EXACT, launch, right)
}

/// The edges are sorted by where they start, and a quarter of the vertices have not been reached.
fn relax_edges(device: &Device, [vertices, degree]: [usize; 2]) -> Prepared {
    let (mut inputs, n) = (Inputs::new(device), vertices * degree);
    let (starts, from) = inputs.of(Vec::from_iter((0..n).map(|edge| (edge / degree) as u32)))?;
    let (ends, to) = inputs.many(n, |random| random.below(vertices as u32))?;
    let (costs, lengths) = inputs.many(n, |random| 1 + random.below(100))?;
    let (olds, distances) = inputs.many(vertices, |it| if it.below(4) == 0 { u32::MAX } else { it.below(1000) })?;
    let launch = launch!(kernels::relax_edges, cover(n), |out| (&from, &to, &lengths, &distances, out) + [n]);
    let mut news = olds.clone();
    for edge in 0..n {
        let best = &mut news[ends[edge] as usize];
        *best = olds[starts[edge] as usize].saturating_add(costs[edge]).min(*best);
    }
    problem(device, olds, Tolerance::EXACT, launch, each(vertices, move |i| news[i]))
}

fn spread_labels(device: &Device, [n, degree]: [usize; 2]) -> Prepared {
    let mut inputs = Inputs::new(device);
    let ((graph, offsets, edges), (olds, labels)) = (inputs.graph(n, degree)?, inputs.many(n, Random::word)?);
    let launch = launch!(kernels::spread_labels, cover(n), |out| (&offsets, &edges, &labels, out) + [n]);
    let right = each(n, move |i| graph.neighbours(i).map(|other| olds[other]).fold(olds[i], u32::min));
    problem(device, unwritten::<u32>(n), Tolerance::EXACT, launch, right)
}

fn min_hash(device: &Device, [documents, hashes, len]: [usize; 3]) -> Prepared {
    let (mut inputs, n) = (Inputs::new(device), documents * hashes);
    let (text, words) = inputs.many(documents * len, Random::word)?;
    let (salts, seeds) = inputs.many(hashes, Random::word)?;
    let launch = launch!(kernels::min_hash, cover(n), |out| (&words, &seeds, len, out) + [n, hashes]);
    let hash = move |i: usize, word: usize| mix(text[i / hashes * len + word] ^ salts[i % hashes]);
    let right = each(n, move |i| (0..len).map(|word| hash(i, word)).fold(u32::MAX, u32::min));
    problem(device, unwritten::<u32>(n), Tolerance::EXACT, launch, right)
}

/// The table is offered the keys from 1 to `n`, and takes those that find room. The queries go half as far again.
fn cuckoo_find(device: &Device, [n]: [usize; 1]) -> Prepared {
    let (mut inputs, buckets) = (Inputs::new(device), n.div_ceil(3));
    let (mut held, mut answers) = (vec![0; count([buckets, BUCKET])?], vec![MISSING; n + n / 2 + 1]);
    for key in 1..=n as u32 {
        let starts = [mix(key), mix(!key)].map(|hash| hash as usize % buckets * BUCKET);
        if let Some(free) = starts.into_iter().flat_map(|start| start..start + BUCKET).find(|&slot| held[slot] == 0) {
            (held[free], answers[key as usize]) = (key, !key);
        }
    }
    let ((_, values), (_, keys)) = (inputs.of(Vec::from_iter(held.iter().map(|key| !key)))?, inputs.of(held)?);
    let (asked, queries) = inputs.many(n, |random| 1 + random.below((n + n / 2) as u32))?;
    let launch = launch!(kernels::cuckoo_find, cover(n), |out| (&keys, &values, buckets, &queries, out) + [n]);
    problem(device, unwritten::<u32>(n), Tolerance::EXACT, launch, each(n, move |i| answers[asked[i] as usize]))
}
