//! The plans of the natural kernels that may be looked at.

use super::Work::{Bytes, Flops};
use super::{Plan, narrow, plan, volume};

#[rustfmt::skip]
pub const PLANS: &[Plan] = &[
    narrow("residual_relu", Bytes(|s| 6.0 * s[0])),
    narrow("moving_average", Bytes(|s| 6.0 * s[0])),
    plan("embedding_bag", &[16, 20, 128], &[1 << 17, 20, 128], Bytes(|s| s[0] * (20.0 * s[2] + 4.0 * s[1]))),
    plan("im2col", &[2, 14, 14, 3], &[256, 160, 160, 3], Bytes(|s| 4.0 * volume(&s[..3]) * (1.0 + s[3] * s[3]))),
    plan("max_pool", &[4, 28, 28, 3], &[4096, 56, 56, 3], Bytes(|s| 20.0 * volume(&s[..3]))),
    Plan {
        block_threads: 64,
        ..plan("flash_attention", &[128, 512], &[1 << 19, 512], Flops(|s| 128.0 * volume(s)))
    },
    narrow("alpha_blend", Bytes(|s| 4.0 * s[0])),
    narrow("motion_mask", Bytes(|s| 3.0 * s[0])),
    plan("median_filter", &[128, 32], &[16_384, 8192], Bytes(|s| 2.0 * volume(s))),
    plan("blur_rows", &[128, 32, 15], &[8192, 4096, 15], Bytes(|s| 8.0 * s[0] * s[1])),
    plan("row_contrast", &[3840, 8], &[3840, 16_384], Bytes(|s| 4.0 * volume(s))),
    plan("react", &[1 << 16], &[1 << 25], Bytes(|s| 12.0 * s[0])),
    plan("verlet", &[1 << 16], &[1 << 25], Bytes(|s| 20.0 * s[0])),
    plan("jacobi3d", &[32, 12, 12], &[320, 320, 320], Bytes(|s| 12.0 * volume(s))),
    plan("deposit_charge", &[32, 16, 8], &[2048, 1024, 8], Bytes(|s| s[0] * s[1] * (8.0 + 12.0 * s[2]))),
    plan("lennard_jones", &[1024, 48], &[1 << 20, 48], Bytes(|s| s[0] * (36.0 + 4.0 * s[1]))),
    plan("page_rank", &[2048, 16], &[1 << 22, 16], Bytes(|s| s[0] * (16.0 + 4.0 * s[1]))),
    plan("bfs_step", &[4096, 16], &[1 << 22, 16], Bytes(|s| s[0] * (10.0 + s[1]))),
    plan("count_triangles", &[512, 16], &[1 << 22, 16], Bytes(|s| s[0] * (8.0 + 4.0 * s[1]))),
    plan("fnv_strings", &[2048, 24], &[1 << 23, 24], Bytes(|s| s[0] * (8.0 + s[1]))),
    plan("bloom_insert", &[2048, 7], &[1 << 25, 7], Bytes(|s| 6.5 * s[0])),
    plan("join_sum", &[4096], &[1 << 24], Bytes(|s| 14.0 * s[0])),
];
