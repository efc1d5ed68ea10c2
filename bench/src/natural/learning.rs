use natural_kernels::learning::{self as kernels, HEAD};
use warpsmith::{Device, Grid};
use warpsmith_device::float::{Bf16, F16};

use super::inputs::{CLOSE, Inputs, LENGTHS, case, count, cover, each, unwritten};
use crate::twins::launch::launch;
use crate::twins::{Case, Expected, Prepared, Random, Tolerance, problem};

pub fn cases() -> Vec<Case> {
    let planes = [[1, 1, 1, 1], [2, 8, 16, 3], [3, 7, 11, 5]];
    vec![
        case("residual_relu", ["elements"], LENGTHS, residual_relu),
        case("moving_average", ["elements"], LENGTHS, moving_average),
        case("embedding_bag", ["bags", "tokens", "columns"], &[[1, 1, 1], [4, 8, 64], [7, 5, 45]], embedding_bag),
        case("im2col", ["channels", "height", "width", "filter's side"], &planes, im2col),
        case("max_pool", ["planes", "output's height", "output's width", "window"], &planes, max_pool),
        case("flash_attention", ["queries", "keys"], &[[1, 1], [64, 32], [70, 45]], flash_attention),
    ]
}

fn residual_relu(device: &Device, [n]: [usize; 1]) -> Prepared {
    let mut inputs = Inputs::new(device);
    let ((xs, x), (skips, skip)) = (inputs.many(n, Random::half)?, inputs.many(n, Random::half)?);
    let launch = launch!(kernels::residual_relu, cover(n), |out| (&x, &skip, out) + [n]);
    let right = each(n, move |i| (xs[i].to_f32() + skips[i].to_f32()).max(0.0));
    problem(device, unwritten::<F16>(n), Tolerance { absolute: 1e-7, relative: 5e-4 }, launch, right)
}

fn moving_average(device: &Device, [n]: [usize; 1]) -> Prepared {
    const DECAY: f32 = 0.9;
    let (mut inputs, one) = (Inputs::new(device), |random: &mut Random| Bf16::from_f32(random.float()));
    let ((news, weights), olds) = (inputs.many(n, one)?, inputs.host(n, one));
    let (launch, initial) =
        (launch!(kernels::moving_average, cover(n), |out| (&weights, DECAY, out) + [n]), olds.clone());
    let right = each(n, move |i| olds[i].to_f32() + (1.0 - DECAY) * (news[i].to_f32() - olds[i].to_f32()));
    problem(device, initial, Tolerance { absolute: 1e-6, relative: 4e-3 }, launch, right)
}

/// The table has four rows for each bag.
fn embedding_bag(device: &Device, [bags, len, dim]: [usize; 3]) -> Prepared {
    let (mut inputs, n) = (Inputs::new(device), bags * dim);
    let (rows, table) = inputs.many(count([4, n])?, Random::float)?;
    let (ids, tokens) = inputs.many(bags * len, |random| random.below(4 * bags as u32))?;
    let launch = launch!(kernels::embedding_bag, cover(n), |out| (&table, &tokens, len, dim, out) + [n]);
    let right = each(n, move |i| {
        let term = |t| f64::from(rows[ids[i / dim * len + t] as usize * dim + i % dim]);
        (0..len).map(term).sum::<f64>() / len as f64
    });
    problem(device, unwritten::<f32>(n), CLOSE, launch, right)
}

fn im2col(device: &Device, [channels, height, width, size]: [usize; 4]) -> Prepared {
    let n = count([channels, height, width, size, size])?;
    let (pixels, image) = Inputs::new(device).many(channels * height * width, Random::float)?;
    let launch = launch!(kernels::im2col, cover(n), |out| (&image, channels, height, width, size, out) + [n]);
    let right = Expected::runs((n / width) as u32, move |line| {
        let (channel, tap) = (line / height / (size * size), line / height % (size * size));
        let shifted = |at: usize, by: usize, len| (at + by).checked_sub(size / 2).filter(|&it| it < len);
        let y = shifted(line % height, tap / size, height);
        let pixel = |x| Some(pixels[(channel * height + y?) * width + shifted(x, tap % size, width)?]);
        Vec::from_iter((0..width).map(|x| pixel(x).unwrap_or(0.0)))
    });
    problem(device, unwritten::<f32>(n), Tolerance::EXACT, launch, right)
}

fn max_pool(device: &Device, [planes, down, across, window]: [usize; 4]) -> Prepared {
    const STRIDE: usize = 2;
    let (n, [height, width]) = (planes * down * across, [down, across].map(|it| (it - 1) * STRIDE + window));
    let (xs, x) = Inputs::new(device).many(count([planes, height, width])?, Random::float)?;
    let launch = launch!(kernels::max_pool, cover(n), |out| (&x, height, width, window, STRIDE, out) + [n]);
    let right = each(n, move |i| {
        let corner = i / (down * across) * height * width + STRIDE * (i / across % down * width + i % across);
        (0..window * window).map(|tap| xs[corner + tap / window * width + tap % window]).fold(f32::MIN, f32::max)
    });
    problem(device, unwritten::<f32>(n), Tolerance::EXACT, launch, right)
}

fn flash_attention(device: &Device, [queries, keys]: [usize; 2]) -> Prepared {
    const SCALE: f32 = 0.5;
    let mut inputs = Inputs::new(device);
    let mut rows = |rows| inputs.many(count([rows, HEAD])?, Random::float);
    let ((qs, q), (ks, k), (vs, v)) = (rows(queries)?, rows(keys)?, rows(keys)?);
    let grid = Grid::new(queries.div_ceil(64) as u32, 64);
    let launch = launch!(kernels::flash_attention, grid, |out| (&q, &k, &v, keys, SCALE, out) + [queries]);
    let right = Expected::runs(queries as u32, move |row| {
        let dot = |key: &[f32]| key.iter().zip(&qs[row * HEAD..]).map(|(&k, &q)| f64::from(k * q)).sum::<f64>();
        let weights = Vec::from_iter(ks.chunks(HEAD).map(|key| (f64::from(SCALE) * dot(key)).exp()));
        let total: f64 = weights.iter().sum();
        let sum = |d| weights.iter().zip(vs.chunks(HEAD)).map(|(w, v): (_, &[f32])| w * f64::from(v[d])).sum::<f64>();
        std::array::from_fn::<_, HEAD, _>(|d: usize| sum(d) / total)
    });
    problem(device, unwritten::<f32>(queries * HEAD), CLOSE, launch, right)
}
