//! Sixteen kernels that train and run a transformer. `bench/cuda/model/model.cu` has the same in CUDA C++.
//!
//! The benchmark of rebuilds edits a copy of this file.
#![no_std]
#![forbid(unsafe_code)]

use warpsmith_device::atomic::AtomicF32;
use warpsmith_device::atomic::Ordering::Relaxed;
use warpsmith_device::bits::{MulHigh, dp4a};
use warpsmith_device::disjoint::{Chunks, PerThread2d, RowPerBlock, RowPerWarp};
use warpsmith_device::float::{Bf16, F16, F16x2};
use warpsmith_device::math::*;
use warpsmith_device::op::{Max, Min, Sum};
use warpsmith_device::thread::{block_idx, block_stride, sync_block, thread_idx, warp_stride};
use warpsmith_device::vector::I32x4;
use warpsmith_device::{DeviceCopy, Disjoint, block, dynamic_shared, kernel, shared, warp};

const EPSILON: f32 = 1e-5;
/// The size of an attention head.
const HEAD: usize = 64;

fn row<T>(matrix: &[T], index: usize, width: u32) -> &[T] {
    &matrix[index * width as usize..][..width as usize]
}

/// Each token's row of the table, plus the row of its position.
#[kernel(block = 256, requires(tokens.len() == grid_dim().x, positions.len() == tokens.len() * width, small_indices()))]
pub fn embed(
    tokens: &[u32],
    table: &[Bf16],
    positions: &[Bf16],
    #[width(width)] mut out: Disjoint<f32, RowPerBlock>,
    width: u32,
) {
    let Some((index, outputs)) = out.own() else { return };
    let (token, position) = (row(table, tokens[index] as usize, width), row(positions, index, width));
    outputs.for_each(|(i, out)| *out = token[i].to_f32() + position[i].to_f32());
}

/// Adds each row of `gradient` to its token's row of the table's gradient.
#[kernel(block = 256, requires(tokens.len() == grid_dim().x, gradient.len() == tokens.len() * width, small_indices()))]
pub fn embed_backward(tokens: &[u32], gradient: &[f32], table: &[AtomicF32], width: u32) {
    let index = block_idx().x as usize;
    let (from, to) = (row(gradient, index, width), row(table, tokens[index] as usize, width));
    for i in block_stride(from.len()) {
        to[i].fetch_add_ftz(from[i], Relaxed);
    }
}

/// A row's mean, and the inverse of its standard deviation.
fn moments(x: &[f32]) -> (f32, f32) {
    let (values, count) = (|| block_stride(x.len()).map(|i| x[i]), x.len() as f32);
    let mean = block::reduce(values().sum::<f32>(), Sum) / count;
    let variance = block::reduce(values().map(|x| (x - mean) * (x - mean)).sum::<f32>(), Sum) / count;
    (mean, (variance + EPSILON).rsqrt())
}

/// Layer normalization of each row.
#[kernel(block = 256, requires(x.len() == grid_dim().x * width, weight.len() == width, bias.len() == width, small_indices()))]
pub fn layer_norm(
    x: &[f32],
    weight: &[f32],
    bias: &[f32],
    #[width(width)] mut out: Disjoint<f32, RowPerBlock>,
    width: u32,
) {
    let Some((index, outputs)) = out.own() else { return };
    let x = row(x, index, width);
    let (mean, scale) = moments(x);
    outputs.for_each(|(i, out)| *out = (x[i] - mean) * scale * weight[i] + bias[i]);
}

/// The gradient of [`layer_norm`]'s input.
#[kernel(block = 256, requires(x.len() == grid_dim().x * width, gradient.len() == x.len(), weight.len() == width, small_indices()))]
pub fn layer_norm_backward(
    x: &[f32],
    weight: &[f32],
    gradient: &[f32],
    #[width(width)] mut out: Disjoint<f32, RowPerBlock>,
    width: u32,
) {
    let Some((index, outputs)) = out.own() else { return };
    let (x, gradient) = (row(x, index, width), row(gradient, index, width));
    let (mean, scale) = moments(x);
    let (mut plain, mut weighted) = (0.0, 0.0);
    for i in block_stride(x.len()) {
        plain += gradient[i] * weight[i];
        weighted += gradient[i] * weight[i] * (x[i] - mean) * scale;
    }
    let (plain, weighted) = (block::reduce(plain, Sum) / width as f32, block::reduce(weighted, Sum) / width as f32);
    outputs.for_each(|(i, out)| *out = (gradient[i] * weight[i] - plain - (x[i] - mean) * scale * weighted) * scale);
}

/// Adds the residual to each row, and divides that by its root mean square.
#[kernel(block = 256, requires(x.len() == grid_dim().x * pairs, residual.len() == x.len(), weight.len() == pairs, small_indices()))]
pub fn add_rms_norm(
    x: &[F16x2],
    residual: &[F16x2],
    weight: &[F16x2],
    #[width(pairs)] mut out: Disjoint<F16x2, RowPerBlock>,
    pairs: u32,
) {
    let Some((index, outputs)) = out.own() else { return };
    let (x, residual) = (row(x, index, pairs), row(residual, index, pairs));
    let sum = |i: usize| (x[i] + residual[i]).to_f32();
    let squares: f32 = block_stride(x.len()).map(sum).map(|[a, b]| a * a + b * b).sum();
    let scale = (block::reduce(squares, Sum) / (2 * pairs) as f32 + EPSILON).rsqrt();
    outputs.for_each(|(i, out)| *out = F16x2::from_f32(sum(i).map(|x| x * scale)) * weight[i]);
}

/// `out` (m x n) = `x` (m x k) * the transpose of `weight` (n x k) + `bias`. The sizes are multiples of 16.
#[kernel(
    block = (16, 16),
    requires(n == grid_dim().x * 16, x.len() == grid_dim().y * 16 * k, weight.len() == n * k, bias.len() == n, small_indices())
)]
pub fn linear(
    x: &[Bf16],
    weight: &[Bf16],
    bias: &[f32],
    #[width(n)] mut out: Disjoint<f32, PerThread2d>,
    n: u32,
    k: u32,
) {
    let (x_tile, weight_tile) = (shared!([[f32; 17]; 16]), shared!([[f32; 17]; 16]));
    let (tx, ty) = (thread_idx().x as usize, thread_idx().y as usize);
    let x = row(x, block_idx().y as usize * 16 + ty, k);
    let weight = row(weight, block_idx().x as usize * 16 + ty, k);
    let mut sum = 0.0;
    for step in 0..k as usize / 16 {
        x_tile[ty][tx].set(x[16 * step + tx].to_f32());
        weight_tile[ty][tx].set(weight[16 * step + tx].to_f32());
        sync_block();
        for d in 0..16 {
            sum += x_tile[ty][d].get() * weight_tile[tx][d].get();
        }
        sync_block();
    }
    if let Some(((column, _), out)) = out.own() {
        *out = sum + bias[column];
    }
}

/// GELU, by the approximation with `tanh`.
#[kernel(block = 256, requires(x.len() == out.len(), small_indices()))]
pub fn gelu(x: &[f32], mut out: Disjoint<Bf16>) {
    let Some((i, out)) = out.own() else { return };
    let x = x[i];
    *out = Bf16::from_f32(0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x * x * x)).tanh()));
}

/// `up` times the SiLU of `gate`.
#[kernel(block = 256, requires(gate.len() == out.len(), up.len() == out.len(), small_indices()))]
pub fn swiglu(gate: &[F16x2], up: &[F16x2], mut out: Disjoint<F16x2>) {
    let Some((i, out)) = out.own() else { return };
    *out = F16x2::from_f32(gate[i].to_f32().map(|x| x / (1.0 + (-x).exp()))) * up[i];
}

/// Rotates each pair of each head by an angle that grows with the position of its row.
#[kernel(block = 256, requires(pairs > 0, small_indices()))]
pub fn rope(mut x: Disjoint<f32, Chunks<2>>, pairs: u32, theta: f32) {
    let Some((i, [a, b])) = x.own() else { return };
    let (position, pair) = (i as u32 / pairs, i % (HEAD / 2));
    let (sin, cos) = (position as f32 * theta.powf(-2.0 * pair as f32 / HEAD as f32)).sin_cos();
    (*a, *b) = (*a * cos - *b * sin, *a * sin + *b * cos);
}

/// The attention of one new token, a block for each head. Each head has `tokens` keys and values.
#[kernel(
    block = 64,
    requires(
        queries.len() == grid_dim().x * HEAD,
        keys.len() == queries.len() * tokens,
        values.len() == keys.len(),
        dynamic_shared_bytes() >= 4 * tokens,
        small_indices(),
    )
)]
pub fn attention(queries: &[f32], keys: &[F16], values: &[F16], mut out: Disjoint<f32>, tokens: u32) {
    let (head, scores) = (block_idx().x as usize, &dynamic_shared::<f32>()[..tokens as usize]);
    let query = &queries[head * HEAD..][..HEAD];
    let (keys, values) =
        (row(keys.as_chunks::<HEAD>().0, head, tokens), row(values.as_chunks::<HEAD>().0, head, tokens));
    let mut top = f32::NEG_INFINITY;
    for t in block_stride(scores.len()) {
        let score = query.iter().zip(&keys[t]).map(|(q, k)| q * k.to_f32()).sum::<f32>() * 0.125;
        scores[t].set(score);
        top = top.max(score);
    }
    let (top, mut total) = (block::reduce(top, Max), 0.0);
    for t in block_stride(scores.len()) {
        let weight = (scores[t].get() - top).exp();
        scores[t].set(weight);
        total += weight;
    }
    let total = block::reduce(total, Sum);
    let d = thread_idx().x as usize;
    let sum: f32 = scores.iter().zip(values).map(|(weight, value)| weight.get() * value[d].to_f32()).sum();
    if let Some((_, out)) = out.own() {
        *out = sum / total;
    }
}

/// Each row's loss, and the gradient of its logits.
#[kernel(block = 256, requires(targets.len() == grid_dim().x, logits.len() == targets.len() * words, small_indices()))]
pub fn cross_entropy(
    logits: &[f32],
    targets: &[u32],
    #[width(1)] mut losses: Disjoint<f32, RowPerBlock>,
    #[width(words)] mut gradient: Disjoint<f32, RowPerBlock>,
    words: u32,
) {
    let (Some((index, mut loss)), Some((_, outputs))) = (losses.own(), gradient.own()) else { return };
    let (logits, target) = (row(logits, index, words), targets[index] as usize);
    let inputs = || block_stride(logits.len()).map(|i| logits[i]);
    let top = block::reduce(inputs().fold(f32::NEG_INFINITY, f32::max), Max);
    let total = block::reduce(inputs().map(|x| (x - top).exp()).sum::<f32>(), Sum);
    if let Some((_, loss)) = loss.next() {
        *loss = total.ln() + top - logits[target];
    }
    outputs.for_each(|(i, out)| *out = (logits[i] - top).exp() / total - f32::from(i == target));
}

/// The settings of a step of [`adamw`].
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct Adam {
    /// The learning rate.
    pub rate: f32,
    /// How much of each moment is kept.
    pub beta: [f32; 2],
    /// The weight decay.
    pub decay: f32,
    /// From 1.
    pub step: f32,
}

/// A step of AdamW.
#[kernel(block = 256, requires(gradient.len() == weights.len(), small_indices()))]
pub fn adamw(
    adam: Adam,
    gradient: &[f32],
    mut weights: Disjoint<f32>,
    mut first: Disjoint<f32>,
    mut second: Disjoint<f32>,
) {
    let (Some((i, weight)), Some((_, m)), Some((_, v))) = (weights.own(), first.own(), second.own()) else { return };
    let (g, [b1, b2]) = (gradient[i], adam.beta);
    *m = b1 * *m + (1.0 - b1) * g;
    *v = b2 * *v + (1.0 - b2) * g * g;
    let (mean, variance) = (*m / (1.0 - b1.powf(adam.step)), *v / (1.0 - b2.powf(adam.step)));
    *weight -= adam.rate * (mean / (variance.sqrt() + 1e-8) + adam.decay * *weight);
}

/// Philox 4x32 with ten rounds.
fn philox(counter: u32, mut key: [u32; 2]) -> [u32; 4] {
    const FACTORS: [u32; 2] = [0xd251_1f53, 0xcd9e_8d57];
    let mut x = [counter, 0, 0, 0];
    for _ in 0..10 {
        x = [
            x[2].mul_high(FACTORS[1]) ^ x[1] ^ key[0],
            x[2].wrapping_mul(FACTORS[1]),
            x[0].mul_high(FACTORS[0]) ^ x[3] ^ key[1],
            x[0].wrapping_mul(FACTORS[0]),
        ];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    x
}

/// Zeroes a share of the elements at random, and scales up the others.
#[kernel(block = 256, requires(small_indices()))]
pub fn dropout(mut x: Disjoint<f32, Chunks<4>>, share: f32, seed: u32) {
    let Some((i, x)) = x.own() else { return };
    for (x, bits) in x.iter_mut().zip(philox(i as u32, [seed, 0])) {
        *x = if ((bits >> 8) as f32) < share * 16_777_216.0 { 0.0 } else { *x / (1.0 - share) };
    }
}

/// Each row as signed bytes and a scale.
#[kernel(block = 256, requires(x.len() == grid_dim().x * width, small_indices()))]
pub fn quantize(
    x: &[f32],
    #[width(width)] mut bytes: Disjoint<i8, RowPerBlock>,
    #[width(1)] mut scales: Disjoint<f32, RowPerBlock>,
    width: u32,
) {
    let (Some((index, outputs)), Some((_, mut result))) = (bytes.own(), scales.own()) else { return };
    let x = row(x, index, width);
    let scale = block::reduce(block_stride(x.len()).map(|i| x[i].abs()).fold(EPSILON, f32::max), Max) / 127.0;
    outputs.for_each(|(i, out)| *out = (x[i] / scale).round_ties_even() as i8);
    if let Some((_, result)) = result.next() {
        *result = scale;
    }
}

/// Multiplies a matrix of bytes with a scale for each row by a vector of bytes. A row has `chunks` times 16 of them.
#[kernel(block = 256, requires(weights.len() == y.len() * chunks, scales.len() == y.len(), x.len() == chunks, small_indices()))]
pub fn q8_matvec(
    weights: &[I32x4],
    scales: &[f32],
    x: &[I32x4],
    #[width(1)] mut y: Disjoint<f32, RowPerWarp>,
    chunks: u32,
) {
    let Some((index, mut result)) = y.own() else { return };
    let weights = row(weights, index, chunks);
    let mut sum = 0;
    for c in warp_stride(weights.len()) {
        let (weights, x) = (weights[c], x[c]);
        sum = weights.iter().zip(x.iter()).fold(sum, |sum: i32, (&w, &x)| dp4a(w, x, sum));
    }
    let sum = warp::reduce(sum, Sum);
    if let Some((_, y)) = result.next() {
        *y = sum as f32 * scales[index];
    }
}

/// The first column of each row that has its greatest value.
#[kernel(block = 256, requires(logits.len() == grid_dim().x * words, small_indices()))]
pub fn argmax(logits: &[f32], #[width(1)] mut tokens: Disjoint<u32, RowPerBlock>, words: u32) {
    let Some((index, mut result)) = tokens.own() else { return };
    let logits = row(logits, index, words);
    let (mut best, mut column) = (f32::NEG_INFINITY, u32::MAX);
    for i in block_stride(logits.len()) {
        if logits[i] > best {
            (best, column) = (logits[i], i as u32);
        }
    }
    let top = block::reduce(best, Max);
    let column = block::reduce(if best == top { column } else { u32::MAX }, Min);
    if let Some((_, token)) = result.next() {
        *token = column;
    }
}
