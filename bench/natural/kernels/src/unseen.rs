//! The kernels that are held back from work on the compiler, so that their figures show how well it generalizes.

use warpsmith_device::atomic::AtomicU32;
use warpsmith_device::atomic::Ordering::Relaxed;
use warpsmith_device::disjoint::{PerThread2d, RowPerBlock};
use warpsmith_device::math::*;
use warpsmith_device::op::Sum;
use warpsmith_device::{Disjoint, block, kernel, shared, thread};

use crate::hashing::mix;

/// The width and the height of a block of `dilate`.
const SIDE: usize = 16;
/// How far `dilate` looks.
pub const REACH: usize = 2;
/// The slots in a bucket of `cuckoo_find`.
pub const BUCKET: usize = 4;
/// The value of a key that a table lacks.
pub const MISSING: u32 = 0;

/// Adds two quantized tensors, each scaled to the result's step.
#[kernel(requires(a.len() == out.len(), b.len() == out.len()))]
pub fn quantized_add(a: &[i8], b: &[i8], a_scale: f32, b_scale: f32, mut out: Disjoint<i8>) {
    if let Some((i, out)) = out.own() {
        let sum = f32::from(a[i]) * a_scale + f32::from(b[i]) * b_scale;
        *out = sum.round().clamp(-128.0, 127.0) as i8;
    }
}

/// The cosine of the angle between each row and a query.
#[kernel(requires(rows.len() == out.len() * query.len()))]
pub fn cosine_similarity(rows: &[f32], query: &[f32], #[width(1)] mut out: Disjoint<f32, RowPerBlock>) {
    let Some((index, mut result)) = out.own() else { return };
    let row = &rows[index * query.len()..][..query.len()];
    let (mut dot, mut row_norm, mut query_norm) = (0.0, 0.0, 0.0);
    for i in thread::block_stride(query.len()) {
        dot += row[i] * query[i];
        row_norm += row[i] * row[i];
        query_norm += query[i] * query[i];
    }
    let dot: f32 = block::reduce(dot, Sum);
    let norms: f32 = block::reduce(row_norm, Sum) * block::reduce(query_norm, Sum);
    if let Some((_, result)) = result.next() {
        *result = dot / norms.sqrt().max(1e-8);
    }
}

/// Upsamples by turning each `factor * factor` planes into one larger plane.
#[kernel]
pub fn pixel_shuffle(x: &[f32], height: usize, width: usize, factor: usize, mut out: Disjoint<f32>) {
    let Some((i, out)) = out.own() else { return };
    let (out_width, out_height) = (width * factor, height * factor);
    let (column, row, channel) = (i % out_width, i / out_width % out_height, i / (out_width * out_height));
    let plane = (channel * factor + row % factor) * factor + column % factor;
    *out = x[(plane * height + row / factor) * width + column / factor];
}

/// Takes a sensor's dark frame from its samples, and applies a gain in 256ths.
#[kernel]
pub fn subtract_dark(raw: &[u16], dark: &[u16], gain: u32, mut out: Disjoint<u16>) {
    if let Some((i, out)) = out.own() {
        let signal = u32::from(raw[i].saturating_sub(dark[i]));
        *out = ((signal * gain) >> 8).min(65_535) as u16;
    }
}

/// The brightest pixel in a square around each one, from a tile with a halo.
#[kernel(block = (16, 16), requires(image.len() == width * height, out.len() == image.len()))]
pub fn dilate(image: &[f32], width: usize, height: usize, #[width(width)] mut out: Disjoint<f32, PerThread2d>) {
    const SPAN: usize = SIDE + 2 * REACH;
    let tile = shared!([[f32; SPAN]; SPAN]);
    let (tx, ty) = (thread::thread_idx().x as usize, thread::thread_idx().y as usize);
    let (left, top) = (thread::block_idx().x as usize * SIDE, thread::block_idx().y as usize * SIDE);
    for i in (ty * SIDE + tx..SPAN * SPAN).step_by(SIDE * SIDE) {
        let x = (left + i % SPAN).saturating_sub(REACH).min(width - 1);
        let y = (top + i / SPAN).saturating_sub(REACH).min(height - 1);
        tile[i / SPAN][i % SPAN].set(image[y * width + x]);
    }
    thread::sync_block();
    let Some((_, out)) = out.own() else { return };
    let mut brightest = f32::NEG_INFINITY;
    for dy in 0..=2 * REACH {
        for dx in 0..=2 * REACH {
            brightest = brightest.max(tile[ty + dy][tx + dx].get());
        }
    }
    *out = brightest;
}

/// The fastest signal in each cell of an ideal gas, which limits the time step.
#[kernel(requires(density.len() == out.len(), momentum.len() == out.len(), energy.len() == out.len()))]
pub fn signal_speed(density: &[f32], momentum: &[f32], energy: &[f32], gamma: f32, mut out: Disjoint<f32>) {
    if let Some((i, out)) = out.own() {
        let velocity = momentum[i] / density[i];
        let pressure = (gamma - 1.0) * (energy[i] - 0.5 * momentum[i] * velocity);
        *out = velocity.abs() + (gamma * pressure / density[i]).sqrt();
    }
}

/// Carries each tracer along the flow of the cell that it is in, for some steps. The walls stop it.
#[kernel(requires(flow.len() == width * height))]
pub fn advect_tracers(
    flow: &[[f32; 2]],
    width: usize,
    height: usize,
    steps: usize,
    dt: f32,
    mut tracers: Disjoint<[f32; 2]>,
) {
    let Some((_, tracer)) = tracers.own() else { return };
    let [mut x, mut y] = *tracer;
    for _ in 0..steps {
        let [u, v] = flow[y as usize * width + x as usize];
        x = (x + u * dt).clamp(0.0, (width - 1) as f32);
        y = (y + v * dt).clamp(0.0, (height - 1) as f32);
    }
    *tracer = [x, y];
}

/// One round of Bellman and Ford's search, with a thread for each edge.
#[kernel(requires(to.len() == from.len(), lengths.len() == from.len(), next.len() == distances.len()))]
pub fn relax_edges(from: &[u32], to: &[u32], lengths: &[u32], distances: &[u32], next: &[AtomicU32]) {
    let edge = thread::global_x();
    if edge < from.len() {
        let distance = distances[from[edge] as usize];
        if distance != u32::MAX {
            next[to[edge] as usize].fetch_min(distance + lengths[edge], Relaxed);
        }
    }
}

/// Gives each vertex the least label among itself and its neighbours, as a step towards connected components.
#[kernel]
pub fn spread_labels(offsets: &[u32], edges: &[u32], labels: &[u32], mut out: Disjoint<u32>) {
    let Some((vertex, out)) = out.own() else { return };
    let mut least = labels[vertex];
    for edge in offsets[vertex]..offsets[vertex + 1] {
        least = least.min(labels[edges[edge as usize] as usize]);
    }
    *out = least;
}

/// For each document and seed, the least hash of the document's words.
#[kernel(requires(words.len() * seeds.len() == out.len() * length))]
pub fn min_hash(words: &[u32], seeds: &[u32], length: usize, mut out: Disjoint<u32>) {
    let Some((i, out)) = out.own() else { return };
    let (document, seed) = (i / seeds.len(), seeds[i % seeds.len()]);
    let words = &words[document * length..][..length];
    *out = words.iter().map(|word| mix(word ^ seed)).min().unwrap_or(u32::MAX);
}

/// Looks for each query in the two buckets that may hold it.
#[kernel]
pub fn cuckoo_find(keys: &[u32], values: &[u32], buckets: usize, queries: &[u32], mut out: Disjoint<u32>) {
    let Some((i, out)) = out.own() else { return };
    let query = queries[i];
    for hash in [mix(query), mix(!query)] {
        let start = hash as usize % buckets * BUCKET;
        if let Some(slot) = keys[start..start + BUCKET].iter().position(|&key| key == query) {
            *out = values[start + slot];
            return;
        }
    }
    *out = MISSING;
}
