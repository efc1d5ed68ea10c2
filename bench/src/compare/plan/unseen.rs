//! The plans of the natural kernels that are held back.

use super::Work::Bytes;
use super::{Plan, narrow, plan, volume};

#[rustfmt::skip]
pub const PLANS: &[Plan] = &[
    narrow("quantized_add", Bytes(|s| 3.0 * s[0])),
    plan("cosine_similarity", &[8, 1536], &[1 << 16, 1536], Bytes(|s| 4.0 * volume(s))),
    plan("pixel_shuffle", &[2, 16, 32, 2], &[16, 540, 960, 2], Bytes(|s| 8.0 * volume(s) * s[3])),
    narrow("subtract_dark", Bytes(|s| 6.0 * s[0])),
    plan("dilate", &[128, 32], &[8192, 4096], Bytes(|s| 8.0 * volume(s))),
    plan("signal_speed", &[1 << 16], &[1 << 25], Bytes(|s| 16.0 * s[0])),
    plan("advect_tracers", &[64, 32, 16], &[4096, 4096, 16], Bytes(|s| 24.0 * s[0] * s[1])),
    plan("relax_edges", &[256, 16], &[1 << 21, 16], Bytes(|s| 12.0 * s[0] * (1.0 + s[1]))),
    plan("spread_labels", &[2048, 16], &[1 << 22, 16], Bytes(|s| s[0] * (12.0 + 4.0 * s[1]))),
    plan("min_hash", &[16, 64, 200], &[1 << 16, 64, 200], Bytes(|s| 4.0 * s[0] * (s[1] + s[2]))),
    plan("cuckoo_find", &[4096], &[1 << 24], Bytes(|s| 18.0 * s[0])),
];
