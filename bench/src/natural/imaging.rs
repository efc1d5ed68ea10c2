use natural_kernels::imaging as kernels;
use warpsmith::{Device, Grid};

use super::inputs::{CLOSE, IMAGES, Inputs, LENGTHS, case, clamped, cover, cover_2d, each, unwritten};
use crate::twins::launch::launch;
use crate::twins::{Case, Prepared, Random, Tolerance, problem};

pub fn cases() -> Vec<Case> {
    vec![
        case("alpha_blend", ["pixels"], LENGTHS, alpha_blend),
        case("motion_mask", ["pixels"], LENGTHS, motion_mask),
        case("median_filter", ["width", "height"], IMAGES, median_filter),
        case("blur_rows", ["width", "height", "taps"], &[[1, 1, 1], [64, 16, 9], [45, 19, 7]], blur_rows),
        case("row_contrast", ["width", "height"], &[[1, 1], [256, 3], [777, 5]], row_contrast),
    ]
}

fn byte(random: &mut Random) -> u8 {
    random.word() as u8
}

fn alpha_blend(device: &Device, [n]: [usize; 1]) -> Prepared {
    let mut inputs = Inputs::new(device);
    let ((fronts, front), (alphas, alpha)) = (inputs.many(n, byte)?, inputs.many(n, byte)?);
    let backs = inputs.host(n, byte);
    let (launch, initial) = (launch!(kernels::alpha_blend, cover(n), |out| (&front, &alpha, out) + [n]), backs.clone());
    let right = each(n, move |i| {
        let [front, alpha, back] = [fronts[i], alphas[i], backs[i]].map(f64::from);
        (back + (front - back) * alpha / 255.0).round()
    });
    problem(device, initial, Tolerance::EXACT, launch, right)
}

fn motion_mask(device: &Device, [n]: [usize; 1]) -> Prepared {
    const THRESHOLD: u8 = 60;
    let mut inputs = Inputs::new(device);
    let ((olds, before), (news, after)) = (inputs.many(n, byte)?, inputs.many(n, byte)?);
    let launch = launch!(kernels::motion_mask, cover(n), |out| (&before, &after, THRESHOLD, out) + [n]);
    let right = each(n, move |i| 255 * u8::from((i32::from(olds[i]) - i32::from(news[i])).abs() > THRESHOLD.into()));
    problem(device, unwritten::<u8>(n), Tolerance::EXACT, launch, right)
}

fn median_filter(device: &Device, [width, height]: [usize; 2]) -> Prepared {
    let (pixels, image) = Inputs::new(device).many(width * height, byte)?;
    let launch = launch!(kernels::median_filter, cover_2d(width, height), |out| (&image, width, height, out));
    let right = each(width * height, move |i| {
        let at = |tap| clamped(i / width + tap / 3, 1, height) * width + clamped(i % width + tap % 3, 1, width);
        let mut window: [u8; 9] = std::array::from_fn(|tap: usize| pixels[at(tap)]);
        window.sort_unstable();
        window[4]
    });
    problem(device, unwritten::<u8>(width * height), Tolerance::EXACT, launch, right)
}

fn blur_rows(device: &Device, [width, height, taps]: [usize; 3]) -> Prepared {
    let (mut inputs, grid) = (Inputs::new(device), cover_2d(width, height));
    let (pixels, image) = inputs.many(width * height, Random::float)?;
    let (factors, weights) = inputs.many(taps, Random::float)?;
    let launch = launch!(kernels::blur_rows, grid, |out| (&image, &weights, width, out) + [height, taps]);
    let right = each(width * height, move |i| {
        let pixel = |tap| pixels[i / width * width + clamped(i % width + tap, taps / 2, width)];
        (0..taps).map(|tap| f64::from(factors[tap]) * f64::from(pixel(tap))).sum::<f64>()
    });
    problem(device, unwritten::<f32>(width * height), Tolerance::of_sum(taps as u32), launch, right)
}

fn row_contrast(device: &Device, [width, height]: [usize; 2]) -> Prepared {
    let (pixels, image) = Inputs::new(device).many(width * height, |random| random.between(0.0, 1.0))?;
    let launch = launch!(kernels::row_contrast, Grid::new(height as u32, 256), |out| (&image, width, out));
    let right = each(height, move |y| {
        let row = &pixels[y * width..][..width];
        let moment = |power| row.iter().map(|&pixel| f64::from(pixel).powi(power)).sum::<f64>() / width as f64;
        (moment(2) - moment(1).powi(2)).max(0.0).sqrt()
    });
    problem(device, unwritten::<f32>(height), CLOSE, launch, right)
}
