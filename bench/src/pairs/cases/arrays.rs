use std::array;

use pair_kernels::arrays as kernels;
use warpsmith::Device;

use super::{IMAGES, LENGTHS, cover_2d};
use crate::twins::launch::{Slice, launch};
use crate::twins::{Case, Expected, Prepared, Random, Tolerance, count, cover, problem, unwritten};

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("hadamard16", ["columns"], LENGTHS, hadamard16),
        Case::new("compose", ["matrices"], LENGTHS, compose),
        Case::new("sobel", ["width", "height"], IMAGES, sobel),
        Case::new("bilinear", ["width", "height"], IMAGES, bilinear),
    ]
}

fn hadamard16(device: &Device, [n]: [u32; 1]) -> Prepared {
    let matrix = Random::new().many(count([n, 16])?, Random::float);
    let input = device.upload(&matrix)?;
    let launch = launch!(unsafe kernels::hadamard16, cover(n), |out| (&input, out), [Slice(&input), Slice(out)]);
    let right = Expected::each(16 * n, move |i| {
        let sign = |row: usize| if (row & i).count_ones().is_multiple_of(2) { 0.25 } else { -0.25 };
        (0..16).map(|row| sign(row) * f64::from(matrix[row * n as usize + i / 16])).sum::<f64>()
    });
    problem(device, unwritten::<[f32; 16]>(n), Tolerance::of_sum(16), launch, right)
}

fn compose(device: &Device, [n]: [u32; 1]) -> Prepared {
    let mut random = Random::new();
    let matrix = |random: &mut Random| -> [[f32; 4]; 4] { random.array(|random| random.array(Random::float)) };
    let (numbers, left) = (count([n, 16])?, matrix(&mut random));
    let all = random.many(n, matrix);
    let initial = all.clone();
    let launch = launch!(kernels::compose, cover(n), |out| (left, out), [left, Slice(out)]);
    let term = move |i: usize, d: usize| f64::from(left[i % 16 / 4][d]) * f64::from(all[i / 16][d][i % 4]);
    let right = Expected::each(numbers, move |i| (0..4).map(|d| term(i, d)).sum::<f64>());
    problem(device, initial, Tolerance::of_sum(4), launch, right)
}

fn sobel(device: &Device, [width, height]: [u32; 2]) -> Prepared {
    const ACROSS: [[i32; 3]; 3] = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]];
    // With this contrast, some results saturate and most do not.
    let image = Random::new().many(count([width + 2, height + 2])?, |random| 100 + random.below(100) as u8);
    let (input, grid) = (device.upload(&image)?, cover_2d(width, height));
    let launch =
        launch!(unsafe kernels::sobel, grid, |out| (&input, out, width, height), [Slice(&input), out, width, height]);
    let right = Expected::each(width * height, move |i| {
        let (width, mut across, mut down) = (width as usize, 0, 0);
        for (dy, dx) in (0..9).map(|tap| (tap / 3, tap % 3)) {
            let pixel = i32::from(image[(i / width + dy) * (width + 2) + i % width + dx]);
            (across, down) = (across + ACROSS[dy][dx] * pixel, down + ACROSS[dx][dy] * pixel);
        }
        (across.abs() + down.abs()).min(255)
    });
    problem(device, unwritten::<u8>(width * height), Tolerance::EXACT, launch, right)
}

/// Each point is near the pixel of its index, so some are outside the image.
fn bilinear(device: &Device, [width, height]: [u32; 2]) -> Prepared {
    let (n, mut random) = (width * height, Random::new());
    let image = random.many(n, Random::float);
    let points = Vec::from_iter((0..n).map(|i| [i % width, i / width].map(|at| at as f32 + 2.0 * random.float())));
    let (input, at) = (device.upload(&image)?, device.upload(&points)?);
    let launch = launch!(
        unsafe kernels::bilinear, cover(n),
        |out| (&input, width, height, &at, out),
        [Slice(&input), width, height, Slice(&at), Slice(out)]
    );
    let right = Expected::each(n, move |i| {
        let [x, y] = array::from_fn(|axis| f64::from(points[i][axis]).clamp(0.0, f64::from([width, height][axis] - 1)));
        let mix = |at: f64, value: &dyn Fn(usize) -> f64| {
            value(at.floor() as usize) * (1.0 - at.fract()) + value(at.ceil() as usize) * at.fract()
        };
        mix(y, &|row| mix(x, &|column| image[row * width as usize + column].into()))
    });
    problem(device, unwritten::<f32>(n), Tolerance::of_sum(4), launch, right)
}
