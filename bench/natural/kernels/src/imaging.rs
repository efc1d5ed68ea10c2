//! Filters on images of one channel.

use warpsmith_device::disjoint::{PerThread2d, RowPerBlock};
use warpsmith_device::math::*;
use warpsmith_device::op::Sum;
use warpsmith_device::{Disjoint, block, kernel, thread};

/// Lays one image over another, through a mask.
#[kernel(requires(front.len() == back.len(), alpha.len() == back.len()))]
pub fn alpha_blend(front: &[u8], alpha: &[u8], mut back: Disjoint<u8>) {
    if let Some((i, back)) = back.own() {
        let alpha = u32::from(alpha[i]);
        *back = ((u32::from(front[i]) * alpha + u32::from(*back) * (255 - alpha) + 127) / 255) as u8;
    }
}

/// Marks the pixels that differ between two frames by more than a threshold.
#[kernel]
pub fn motion_mask(before: &[u8], after: &[u8], threshold: u8, mut mask: Disjoint<u8>) {
    if let Some((i, mask)) = mask.own() {
        *mask = if before[i].abs_diff(after[i]) > threshold { 255 } else { 0 };
    }
}

/// The median of each pixel and its eight neighbours. The edge repeats.
#[kernel(requires(image.len() == width * height, out.len() == image.len()))]
pub fn median_filter(image: &[u8], width: usize, height: usize, #[width(width)] mut out: Disjoint<u8, PerThread2d>) {
    let Some(((x, y), out)) = out.own() else { return };
    let mut window = [0; 9];
    for dy in 0..3 {
        for dx in 0..3 {
            let row = (y + dy).saturating_sub(1).min(height - 1);
            let column = (x + dx).saturating_sub(1).min(width - 1);
            window[dy * 3 + dx] = image[row * width + column];
        }
    }
    for i in 0..5 {
        for j in i + 1..9 {
            (window[i], window[j]) = (window[i].min(window[j]), window[i].max(window[j]));
        }
    }
    *out = window[4];
}

/// The horizontal pass of a separable blur. The edge repeats.
#[kernel]
pub fn blur_rows(image: &[f32], weights: &[f32], width: usize, #[width(width)] mut out: Disjoint<f32, PerThread2d>) {
    let Some(((x, y), out)) = out.own() else { return };
    let row = &image[y * width..(y + 1) * width];
    let radius = weights.len() / 2;
    let pixel = |tap: usize| row[(x + tap).saturating_sub(radius).min(width - 1)];
    *out = weights.iter().enumerate().map(|(tap, weight)| weight * pixel(tap)).sum();
}

/// The standard deviation of each row.
#[kernel(requires(image.len() == out.len() * width))]
pub fn row_contrast(image: &[f32], width: usize, #[width(1)] mut out: Disjoint<f32, RowPerBlock>) {
    let Some((y, mut result)) = out.own() else { return };
    let row = &image[y * width..][..width];
    let mean = block::reduce(thread::block_stride(width).map(|x| row[x]).sum::<f32>(), Sum) / width as f32;
    let squares = thread::block_stride(width).map(|x| (row[x] - mean) * (row[x] - mean)).sum::<f32>();
    let variance = block::reduce(squares, Sum) / width as f32;
    if let Some((_, result)) = result.next() {
        *result = variance.sqrt();
    }
}
