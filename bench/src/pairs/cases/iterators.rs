use pair_kernels::iterators as kernels;
use warpsmith::Device;

use super::LENGTHS;
use crate::twins::launch::{Slice, launch};
use crate::twins::{Case, Expected, Prepared, Random, Tolerance, count, cover, problem, row, unwritten};

pub fn cases() -> Vec<Case> {
    let sizes = [[1, 1], [256, 16], [300, 23]];
    vec![
        Case::new("fir", ["outputs", "taps"], &sizes, fir),
        Case::new("horner", ["elements", "terms"], &sizes, horner),
        Case::new("variation", ["runs"], LENGTHS, variation),
        Case::new("murmur3", ["keys", "bytes of a key"], &sizes, murmur3),
        Case::new("column_peaks", ["width", "height"], &sizes, column_peaks),
    ]
}

fn fir(device: &Device, [n, len]: [u32; 2]) -> Prepared {
    let mut random = Random::new();
    let [signal, taps] = [n + len - 1, len].map(|len| random.many(len, Random::float));
    let (x, h) = (device.upload(&signal)?, device.upload(&taps)?);
    let launch = launch!(unsafe kernels::fir, cover(n), |out| (&x, &h, out), [Slice(&x), Slice(&h), Slice(out)]);
    let output = move |i| (0..taps.len()).map(|t| f64::from(signal[i + t]) * f64::from(taps[t])).sum::<f64>();
    problem(device, unwritten::<f32>(n), Tolerance::of_sum(len), launch, Expected::each(n, output))
}

fn horner(device: &Device, [n, terms]: [u32; 2]) -> Prepared {
    let mut random = Random::new();
    let [coefficients, x] = [terms, n].map(|len| random.many(len, |random| f64::from(random.float())));
    let (input, initial) = (device.upload(&coefficients)?, x.clone());
    let launch = launch!(kernels::horner, cover(n), |out| (&input, out), [Slice(&input), Slice(out)]);
    let value = move |i: usize| coefficients.iter().zip(0..).map(|(c, power)| c * x[i].powi(power)).sum::<f64>();
    problem(device, initial, Tolerance { absolute: 1e-12, relative: 0.0 }, launch, Expected::each(n, value))
}

fn variation(device: &Device, [n]: [u32; 1]) -> Prepared {
    let samples = Random::new().many(count([n, 16])?, |random| random.word() as u16);
    let input = device.upload(&samples)?;
    let launch = launch!(unsafe kernels::variation, cover(n), |out| (&input, out), [Slice(&input), Slice(out)]);
    let step = move |j: usize| (i32::from(samples[j]) - i32::from(samples[j + 1])).abs();
    let right = Expected::each(n, move |i| (16 * i..16 * i + 15).map(&step).sum::<i32>());
    problem(device, unwritten::<u32>(n), Tolerance::EXACT, launch, right)
}

fn murmur3(device: &Device, [n, len]: [u32; 2]) -> Prepared {
    const SEED: u32 = 0x9747_b28c;
    let keys = Random::new().many(n * len, |random| random.word() as u8);
    let input = device.upload(&keys)?;
    let launch = launch!(
        unsafe kernels::murmur3, cover(n),
        |out| (&input, len as usize, SEED, out),
        [Slice(&input), u64::from(len), SEED, Slice(out)]
    );
    let right = Expected::each(n, move |i| {
        let mut hash = SEED;
        for bytes in row(&keys, i, len).chunks(4) {
            let word = u32::from_le_bytes([0, 1, 2, 3].map(|j| bytes.get(j).copied().unwrap_or(0)));
            hash ^= word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
            if bytes.len() == 4 {
                hash = hash.rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64);
            }
        }
        let mix = |hash: u32, (shift, factor): (u32, u32)| (hash ^ hash >> shift).wrapping_mul(factor);
        [(16, 0x85eb_ca6b), (13, 0xc2b2_ae35), (16, 1)].into_iter().fold(hash ^ len, mix)
    });
    problem(device, unwritten::<u32>(n), Tolerance::EXACT, launch, right)
}

fn column_peaks(device: &Device, [width, height]: [u32; 2]) -> Prepared {
    let matrix = Random::new().many(width * height, Random::float);
    let input = device.upload(&matrix)?;
    let launch = launch!(kernels::column_peaks, cover(width), |out| (&input, out), [Slice(&input), Slice(out)]);
    let peak = move |x: usize| matrix.chunks(width as usize).map(|row| row[x].abs()).fold(0.0, f32::max);
    problem(device, unwritten::<f32>(width), Tolerance::EXACT, launch, Expected::each(width, peak))
}
