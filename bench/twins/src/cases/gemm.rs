use twin_kernels::gemm::{self as twin, F16x8};
use warpsmith::{Device, Grid};
use warpsmith_device::vector::{F32x2, F32x4};

use super::count;
use crate::case::{Case, Prepared};
use crate::problem::{Tolerance, numbers, problem, unwritten};
use crate::random::Random;
use crate::side::Loaded::{Nvcc, Rust};

pub fn cases() -> Vec<Case> {
    let sizes = [[1, 1, 1], [2, 1, 2], [2, 3, 5]];
    vec![
        Case::new("sgemm", ["m / 128", "n / 128", "k / 8"], &sizes, sgemm),
        Case::new("hgemm", ["m / 64", "n / 64", "k / 32"], &sizes, hgemm).since(80),
    ]
}

/// The product of `a`, which has rows of `k`, and the matrix of `n` columns whose elements are `b(row, column)`.
fn product(a: &[f64], b: impl Fn(usize, usize) -> f64, n: u32, k: u32) -> Vec<f64> {
    let dot = |row: &[f64], column| row.iter().enumerate().map(|(d, a)| a * b(d, column)).sum();
    a.chunks(k as usize).flat_map(|row| (0..n as usize).map(move |column| dot(row, column))).collect()
}

fn sgemm(device: &Device, [down, across, steps]: [u32; 3]) -> Prepared {
    let (m, n, k) = (count([down, 128])?, count([across, 128])?, count([steps, 8])?);
    let mut random = Random::new();
    let [left, right] = [count([m, k / 4])?, count([k, n / 4])?]
        .map(|len| random.many(len, |random| F32x4::new(random.array(Random::float))));
    let (a, b, blocks) = (device.upload(&left)?, device.upload(&right)?, (across, down));
    problem(
        device,
        unwritten::<F32x4>(count([m, n / 4])?),
        Tolerance::of_sum(k),
        move |side, c| match side {
            Rust(module) => module.launch(twin::sgemm, Grid::new(blocks, (16, 16)), (&a, &b, c, n, k)),
            Nvcc(module) => {
                module.launch("sgemm", Grid::new(blocks, 256), &[&a.address(), &b.address(), &c.address(), &n, &k])
            }
        },
        move || {
            let b = numbers(&right);
            product(&numbers(&left), |d, column| b[d * n as usize + column], n, k)
        },
    )
}

fn hgemm(device: &Device, [down, across, steps]: [u32; 3]) -> Prepared {
    let (m, n, k) = (count([down, 64])?, count([across, 64])?, count([steps, 32])?);
    let mut random = Random::new();
    let [left, right] = [count([m, k / 8])?, count([n, k / 8])?]
        .map(|len| random.many(len, |random| F16x8::new(random.array(Random::half))));
    let (a, b, grid) = (device.upload(&left)?, device.upload(&right)?, Grid::new((across, down), 128));
    problem(
        device,
        unwritten::<F32x2>(count([m, n / 2])?),
        // Tensor cores truncate where `f32` rounds.
        Tolerance::of_sum(4 * k),
        move |side, c| match side {
            Rust(module) => module.launch(twin::hgemm, grid, (&a, &b, c, n, k)),
            Nvcc(module) => module.launch("hgemm", grid, &[&a.address(), &b.address(), &c.address(), &n, &k]),
        },
        move || {
            let b = numbers(&right);
            product(&numbers(&left), |d, column| b[column * k as usize + d], n, k)
        },
    )
}
