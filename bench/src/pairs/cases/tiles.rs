use pair_kernels::tiles as kernels;
use warpsmith::{Device, Grid};

use super::LENGTHS;
use crate::twins::launch::{Slice, launch};
use crate::twins::{Case, Expected, Prepared, Random, Tolerance, count, cover, problem, product, unwritten};

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("tiled_matmul", ["n / 16"], &[[1], [3]], tiled_matmul),
        Case::new("block_minima", ["elements"], LENGTHS, block_minima),
    ]
}

fn tiled_matmul(device: &Device, [tiles]: [u32; 1]) -> Prepared {
    let (n, len) = (count([tiles, 16])?, count([tiles, tiles, 256])?);
    let [a, b] = Random::new().array(|random| random.many(len, Random::float));
    let grid = Grid::new((tiles, tiles), (16, 16));
    let (x, y) = (device.upload(&a)?, device.upload(&b)?);
    let launch = launch!(unsafe kernels::tiled_matmul, grid, |out| (&x, &y, out, n), [Slice(&x), Slice(&y), out, n]);
    let right = product([n; 3], move |row, d| a[row * n as usize + d], move |d, column| b[d * n as usize + column]);
    problem(device, unwritten::<f32>(len), Tolerance::of_sum(n), launch, right)
}

fn block_minima(device: &Device, [n]: [u32; 1]) -> Prepared {
    let (x, blocks) = (Random::new().many(n, |random| random.word() as i32), n.div_ceil(256));
    let input = device.upload(&x)?;
    let launch = launch!(unsafe kernels::block_minima, cover(n), |out| (&input, out), [Slice(&input), out]);
    let right = Expected::each(blocks, move |block| x[256 * block..].iter().take(256).fold(i32::MAX, |a, &b| a.min(b)));
    problem(device, unwritten::<i32>(blocks), Tolerance::EXACT, launch, right)
}
