use pair_kernels::pointers as kernels;
use warpsmith::Device;

use super::{IMAGES, cover_2d};
use crate::twins::launch::launch;
use crate::twins::{Case, Expected, Prepared, Random, Tolerance, count, problem, product, strided_grid, unwritten};

pub fn cases() -> Vec<Case> {
    let lengths = [[1], [256], [20_011]];
    vec![
        Case::new("daxpby", ["elements"], &lengths, daxpby),
        Case::new("heat_step", ["width", "height"], IMAGES, heat_step),
        Case::new("naive_matmul", ["m / 8", "n / 8", "k"], &[[1, 1, 1], [2, 4, 16], [3, 5, 23]], naive_matmul),
        Case::new("dequantize", ["elements"], &lengths, dequantize),
    ]
}

fn daxpby(device: &Device, [n]: [u32; 1]) -> Prepared {
    let (a, b) = (1.7_f64, -0.3_f64);
    let [x, y] = Random::new().array(|random| random.many(n, |random| f64::from(random.float())));
    let input = device.upload(&x)?;
    let launch = launch!(unsafe kernels::daxpby, strided_grid(n), |out| (a, &input, b, out, n), [a, input, b, out, n]);
    let tolerance = Tolerance { absolute: 1e-15, relative: 0.0 };
    problem(device, y.clone(), tolerance, launch, Expected::each(n, move |i| a * x[i] + b * y[i]))
}

fn heat_step(device: &Device, [width, height]: [u32; 2]) -> Prepared {
    const RATE: f32 = 0.2;
    let old = Random::new().many(width * height, Random::float);
    let (input, grid, [w, h]) = (device.upload(&old)?, cover_2d(width, height), [width, height].map(u32::cast_signed));
    let launch = launch!(unsafe kernels::heat_step, grid, |out| (&input, out, w, h, RATE), [input, out, w, h, RATE]);
    let right = Expected::each(width * height, move |i| {
        let (width, x) = (width as usize, i % width as usize);
        let neighbours =
            [(x > 0, -1), (x + 1 < width, 1), (i >= width, -(width as isize)), (i + width < old.len(), width as isize)];
        let flow = |(_, step)| f64::from(old[i.wrapping_add_signed(step)]) - f64::from(old[i]);
        f64::from(old[i]) + f64::from(RATE) * neighbours.into_iter().filter(|it| it.0).map(flow).sum::<f64>()
    });
    problem(device, unwritten::<f32>(width * height), Tolerance::of_sum(5), launch, right)
}

fn naive_matmul(device: &Device, [down, across, k]: [u32; 3]) -> Prepared {
    let (m, n, mut random) = (count([down, 8])?, count([across, 8])?, Random::new());
    let [a, b] = [count([m, k])?, count([k, n])?].map(|len| random.many(len, Random::float));
    let [rows, columns, depth] = [m, n, k].map(u32::cast_signed);
    let (x, y) = (device.upload(&a)?, device.upload(&b)?);
    let launch = launch!(
        unsafe kernels::naive_matmul, cover_2d(n, m),
        |out| (&x, &y, out, rows, columns, depth),
        [x, y, out, m, n, k]
    );
    let right = product([m, n, k], move |row, d| a[row * k as usize + d], move |d, column| b[d * n as usize + column]);
    problem(device, unwritten::<f32>(count([m, n])?), Tolerance::of_sum(k), launch, right)
}

fn dequantize(device: &Device, [n]: [u32; 1]) -> Prepared {
    let (zero, scale) = (30_000_u16, 0.125_f32);
    let samples = Random::new().many(n, |random| random.word() as u16);
    let input = device.upload(&samples)?;
    let launch = launch!(
        unsafe kernels::dequantize, strided_grid(n),
        |out| (&input, zero, scale, out, n),
        [input, zero, scale, out, n]
    );
    let right = Expected::each(n, move |i| (f64::from(samples[i]) - f64::from(zero)) * f64::from(scale));
    problem(device, unwritten::<f32>(n), Tolerance::EXACT, launch, right)
}
