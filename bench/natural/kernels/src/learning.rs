//! Layers of neural networks.

use warpsmith_device::disjoint::Chunks;
use warpsmith_device::float::{Bf16, F16};
use warpsmith_device::math::*;
use warpsmith_device::{Disjoint, kernel, shared, thread};

/// The length of a query, a key and a value.
pub const HEAD: usize = 32;
/// The keys that are in shared memory at a time.
const TILE: usize = 32;

/// Adds a skip connection, and drops what is negative.
#[kernel(requires(x.len() == out.len(), skip.len() == out.len()))]
pub fn residual_relu(x: &[F16], skip: &[F16], mut out: Disjoint<F16>) {
    if let Some((i, out)) = out.own() {
        *out = F16::from_f32((x[i].to_f32() + skip[i].to_f32()).max(0.0));
    }
}

/// Moves a running average of the weights towards them.
#[kernel]
pub fn moving_average(weights: &[Bf16], decay: f32, mut average: Disjoint<Bf16>) {
    if let Some((i, average)) = average.own() {
        *average = Bf16::from_f32(decay * average.to_f32() + (1.0 - decay) * weights[i].to_f32());
    }
}

/// The mean of the table's rows for each bag of tokens.
#[kernel(requires(tokens.len() * dim == out.len() * bag_len))]
pub fn embedding_bag(table: &[f32], tokens: &[u32], bag_len: usize, dim: usize, mut out: Disjoint<f32>) {
    let Some((i, out)) = out.own() else { return };
    let (bag, column) = (i / dim, i % dim);
    let tokens = &tokens[bag * bag_len..(bag + 1) * bag_len];
    let sum: f32 = tokens.iter().map(|&token| table[token as usize * dim + column]).sum();
    *out = sum / bag_len as f32;
}

/// Unfolds an image for a convolution with zero padding: a row for each channel and tap, a column for each pixel.
#[kernel(requires(image.len() == channels * height * width, out.len() == image.len() * size * size))]
pub fn im2col(image: &[f32], channels: usize, height: usize, width: usize, size: usize, mut out: Disjoint<f32>) {
    let Some((i, out)) = out.own() else { return };
    let (x, y) = (i % width, i / width % height);
    let row = i / (width * height);
    let (dx, dy, channel) = (row % size, row / size % size, row / (size * size));
    let pad = size / 2;
    let (x, y) = (x + dx, y + dy);
    let is_inside = channel < channels && (pad..width + pad).contains(&x) && (pad..height + pad).contains(&y);
    *out = if is_inside { image[(channel * height + y - pad) * width + x - pad] } else { 0.0 };
}

/// The largest value in each window of each plane.
#[kernel]
pub fn max_pool(x: &[f32], height: usize, width: usize, window: usize, stride: usize, mut out: Disjoint<f32>) {
    let Some((i, out)) = out.own() else { return };
    let out_width = (width - window) / stride + 1;
    let out_height = (height - window) / stride + 1;
    let (column, row, plane) = (i % out_width, i / out_width % out_height, i / (out_width * out_height));
    let mut largest = f32::NEG_INFINITY;
    for dy in 0..window {
        for dx in 0..window {
            largest = largest.max(x[(plane * height + row * stride + dy) * width + column * stride + dx]);
        }
    }
    *out = largest;
}

/// One head of attention with a running softmax. A thread has a query, and its block shares each tile of keys.
#[kernel(block = 64, requires(q.len() == out.len(), k.len() == keys * HEAD, v.len() == keys * HEAD))]
pub fn flash_attention(q: &[f32], k: &[f32], v: &[f32], keys: usize, scale: f32, mut out: Disjoint<f32, Chunks<HEAD>>) {
    let k_tile = shared!([[f32; HEAD]; TILE]);
    let v_tile = shared!([[f32; HEAD]; TILE]);
    let row = thread::global_x();
    let mut query = [0.0; HEAD];
    if row < q.len() / HEAD {
        query.copy_from_slice(&q[row * HEAD..][..HEAD]);
    }
    let (mut largest, mut total, mut sums) = (f32::NEG_INFINITY, 0.0, [0.0; HEAD]);
    for start in (0..keys).step_by(TILE) {
        let count = TILE.min(keys - start);
        for i in thread::block_stride(count * HEAD) {
            k_tile[i / HEAD][i % HEAD].set(k[start * HEAD + i]);
            v_tile[i / HEAD][i % HEAD].set(v[start * HEAD + i]);
        }
        thread::sync_block();
        for key in 0..count {
            let score = scale * (0..HEAD).map(|d| query[d] * k_tile[key][d].get()).sum::<f32>();
            let next = largest.max(score);
            let (shrink, weight) = ((largest - next).exp(), (score - next).exp());
            for (d, sum) in sums.iter_mut().enumerate() {
                *sum = *sum * shrink + weight * v_tile[key][d].get();
            }
            total = total * shrink + weight;
            largest = next;
        }
        thread::sync_block();
    }
    if let Some((_, out)) = out.own() {
        *out = sums.map(|sum| sum / total);
    }
}
