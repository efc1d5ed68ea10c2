//! The plans of the plain kernels.

use super::Work::{Bytes, Flops};
use super::{Plan, plan, volume};

#[rustfmt::skip]
pub const PLANS: &[Plan] = &[
    plan("daxpby", &[1 << 14], &[1 << 25], Bytes(|s| 24.0 * s[0])),
    plan("heat_step", &[128, 32], &[8192, 8192], Bytes(|s| 8.0 * volume(s))),
    plan("naive_matmul", &[2, 4, 512], &[1024, 1024, 512], Flops(|s| 2.0 * 64.0 * volume(s))),
    plan("dequantize", &[1 << 14], &[1 << 26], Bytes(|s| 6.0 * s[0])),
    plan("fir", &[1024, 31], &[1 << 25, 31], Bytes(|s| 8.0 * s[0])),
    plan("horner", &[1024, 18], &[1 << 25, 18], Bytes(|s| 16.0 * s[0])),
    plan("variation", &[1024], &[1 << 23], Bytes(|s| 36.0 * s[0])),
    plan("murmur3", &[512, 62], &[1 << 22, 62], Bytes(|s| s[0] * (s[1] + 4.0))),
    plan("column_peaks", &[256, 256], &[1 << 18, 256], Bytes(|s| 4.0 * volume(s))),
    plan("hadamard16", &[1024], &[1 << 22], Bytes(|s| 128.0 * s[0])),
    plan("compose", &[1024], &[1 << 22], Bytes(|s| 128.0 * s[0])),
    plan("sobel", &[128, 32], &[16_384, 8192], Bytes(|s| 2.0 * volume(s))),
    plan("bilinear", &[128, 32], &[8192, 4096], Bytes(|s| 16.0 * volume(s))),
    plan("tone_curve", &[4096], &[1 << 26], Bytes(|s| 8.0 * s[0])),
    plan("gather_records", &[1024], &[1 << 21], Bytes(|s| 260.0 * s[0])),
    plan("advance", &[1024], &[1 << 23], Bytes(|s| 64.0 * s[0])),
    plan("activate", &[4096, 8], &[1 << 25, 8], Bytes(|s| 9.0 * s[0])),
    plan("civil_date", &[1024], &[1 << 26], Bytes(|s| 8.0 * s[0])),
    plan("channels_last", &[2, 3, 1024], &[384, 3, 224 * 224], Bytes(|s| 8.0 * volume(s))),
    plan("knight_moves", &[512], &[1 << 25], Bytes(|s| 12.0 * s[0])),
    plan("look_up", &[4000], &[16_000_000], Bytes(|s| 16.0 * s[0])),
    plan("tiled_matmul", &[8], &[288], Flops(|s| 2.0 * (16.0 * s[0]).powi(3))),
    plan("block_minima", &[4096], &[1 << 26], Bytes(|s| 4.0 * s[0])),
];
