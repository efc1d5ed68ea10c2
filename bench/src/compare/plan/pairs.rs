//! The plans of the plain kernels.

use super::Loops::{ByData, Fixed};
use super::Work::{Bytes, Flops};
use super::{Plan, plan, volume};

#[rustfmt::skip]
pub const PLANS: &[Plan] = &[
    plan("daxpby", ByData, &[1 << 14], &[1 << 25], Bytes(|s| 24.0 * s[0])),
    plan("heat_step", Fixed, &[128, 32], &[8192, 8192], Bytes(|s| 8.0 * volume(s))),
    plan("naive_matmul", ByData, &[2, 4, 512], &[1024, 1024, 512], Flops(|s| 2.0 * 64.0 * volume(s))),
    plan("dequantize", ByData, &[1 << 14], &[1 << 26], Bytes(|s| 6.0 * s[0])),
    plan("fir", ByData, &[1024, 31], &[1 << 25, 31], Bytes(|s| 8.0 * s[0])),
    plan("horner", ByData, &[1024, 18], &[1 << 25, 18], Bytes(|s| 16.0 * s[0])),
    plan("variation", Fixed, &[1024], &[1 << 23], Bytes(|s| 36.0 * s[0])),
    plan("murmur3", ByData, &[512, 62], &[1 << 22, 62], Bytes(|s| s[0] * (s[1] + 4.0))),
    plan("column_peaks", ByData, &[256, 256], &[1 << 18, 256], Bytes(|s| 4.0 * volume(s))),
    plan("hadamard16", Fixed, &[1024], &[1 << 22], Bytes(|s| 128.0 * s[0])),
    plan("compose", Fixed, &[1024], &[1 << 22], Bytes(|s| 128.0 * s[0])),
    plan("sobel", Fixed, &[128, 32], &[16_384, 8192], Bytes(|s| 2.0 * volume(s))),
    plan("bilinear", Fixed, &[128, 32], &[8192, 4096], Bytes(|s| 16.0 * volume(s))),
    plan("tone_curve", Fixed, &[4096], &[1 << 26], Bytes(|s| 8.0 * s[0])),
    plan("gather_records", Fixed, &[1024], &[1 << 21], Bytes(|s| 260.0 * s[0])),
    plan("advance", Fixed, &[1024], &[1 << 23], Bytes(|s| 64.0 * s[0])),
    plan("activate", Fixed, &[4096, 8], &[1 << 25, 8], Bytes(|s| 9.0 * s[0])),
    plan("civil_date", Fixed, &[1024], &[1 << 26], Bytes(|s| 8.0 * s[0])),
    plan("channels_last", Fixed, &[2, 3, 1024], &[384, 3, 224 * 224], Bytes(|s| 8.0 * volume(s))),
    plan("knight_moves", Fixed, &[512], &[1 << 25], Bytes(|s| 12.0 * s[0])),
    plan("look_up", ByData, &[4000], &[16_000_000], Bytes(|s| 16.0 * s[0])),
    plan("tiled_matmul", ByData, &[8], &[288], Flops(|s| 2.0 * (16.0 * s[0]).powi(3))),
    plan("block_minima", ByData, &[4096], &[1 << 26], Bytes(|s| 4.0 * s[0])),
];
