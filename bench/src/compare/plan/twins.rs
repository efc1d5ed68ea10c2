//! The plans of the reference kernels.

use super::Work::{self, Bytes, Flops, TensorFlops};
use super::{Plan, plan, volume};

const fn strided_add(name: &'static str, work: Work) -> Plan {
    Plan { weight: 0.25, ..plan(name, &[2, 4, 8, 64], &[8, 32, 2048, 128], work) }
}

const fn spmv(name: &'static str, weight: f64) -> Plan {
    Plan { weight, ..plan(name, &[256, 256], &[1 << 17, 256], Bytes(|s| s[0] * (12.0 + 8.0 * s[1]))) }
}

#[rustfmt::skip]
pub const PLANS: &[Plan] = &[
    plan("saxpy", &[4096], &[1 << 26], Bytes(|s| 12.0 * s[0])),
    plan("reduce_sum", &[1 << 14], &[1 << 25], Bytes(|s| 16.0 * s[0])),
    plan("block_scan", &[4096], &[1 << 26], Bytes(|s| 8.0 * s[0])),
    plan("histogram", &[1 << 14], &[1 << 28], Bytes(volume)),
    plan("transpose", &[128, 128], &[8192, 8192], Bytes(|s| 8.0 * volume(s))),
    spmv("spmv", 1.0),
    spmv("spmv_unchecked", 0.0),
    plan("softmax", &[4, 4096], &[16_384, 4096], Bytes(|s| 8.0 * volume(s))),
    plan("rms_norm", &[4, 4096], &[8192, 4096], Bytes(|s| 8.0 * volume(s))),
    plan("convolve", &[64, 32], &[8192, 8192], Bytes(|s| 8.0 * volume(s))),
    // Its time grows as the square of its data, which so fits in a cache. An interaction is 20 operations by convention.
    plan("nbody", &[2], &[512], Flops(|s| 20.0 * (256.0 * s[0]).powi(2))),
    plan("black_scholes", &[4096], &[1 << 25], Bytes(|s| 16.0 * s[0])),
    plan("chacha20", &[512], &[1 << 22], Bytes(|s| 64.0 * s[0])),
    plan("sgemm", &[1, 1, 64], &[64, 32, 512], Flops(|s| 2.0 * 128.0 * 128.0 * 8.0 * volume(s))),
    Plan {
        block_threads: 128,
        ..plan("hgemm", &[1, 1, 32], &[128, 128, 64], TensorFlops(|s| 2.0 * 64.0 * 64.0 * 32.0 * volume(s)))
    },
    strided_add("strided_add_f32", Bytes(|s| 8.0 * volume(s))),
    strided_add("strided_add_f64", Bytes(|s| 16.0 * volume(s))),
    strided_add("strided_add_f16", Bytes(|s| 4.0 * volume(s))),
    strided_add("strided_add_bf16", Bytes(|s| 4.0 * volume(s))),
    plan("q4_matvec", &[16, 256], &[1 << 16, 256], Bytes(|s| 18.0 * volume(s))),
    plan("argsort", &[2, 1000], &[1 << 15, 1000], Bytes(|s| 8.0 * volume(s))),
];
