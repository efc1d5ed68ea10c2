use pair_kernels::integers::{self as kernels, FREE};
use warpsmith::Device;

use super::LENGTHS;
use crate::twins::launch::{Slice, launch};
use crate::twins::{Case, Expected, Prepared, Random, Tolerance, cover, problem, unwritten};

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("civil_date", ["elements"], LENGTHS, civil_date),
        Case::new(
            "channels_last",
            ["images", "channels", "pixels"],
            &[[1, 1, 1], [2, 4, 32], [5, 3, 77]],
            channels_last,
        ),
        Case::new("knight_moves", ["boards"], LENGTHS, knight_moves),
        Case::new("look_up", ["keys"], LENGTHS, look_up),
    ]
}

fn civil_date(device: &Device, [n]: [u32; 1]) -> Prepared {
    let times = Random::new().many(n, Random::word);
    let initial = times.clone();
    let right = Expected::each(n, move |i| {
        let (mut year, mut month, mut days) = (1970_u32, 1, times[i] / 86_400);
        loop {
            let february = if year.is_multiple_of(4) && year != 2100 { 29 } else { 28 };
            let length = [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month as usize - 1];
            if days < length {
                return year * 1_000_000 + month * 10_000 + (days + 1) * 100 + times[i] / 3600 % 24;
            }
            (year, month, days) = (year + month / 12, month % 12 + 1, days - length);
        }
    });
    let launch = launch!(kernels::civil_date, cover(n), |out| (out,), [Slice(out)]);
    problem(device, initial, Tolerance::EXACT, launch, right)
}

fn channels_last(device: &Device, [images, channels, pixels]: [u32; 3]) -> Prepared {
    let n = images * channels * pixels;
    let planar = Random::new().many(n, Random::float);
    let input = device.upload(&planar)?;
    let launch = launch!(
        unsafe kernels::channels_last, cover(n),
        |out| (&input, out, channels, pixels, n),
        [Slice(&input), out, channels, pixels, n]
    );
    let right = Expected::runs(images * pixels, move |i| {
        let (channels, pixels) = (channels as usize, pixels as usize);
        Vec::from_iter((0..channels).map(|channel| planar[(i / pixels * channels + channel) * pixels + i % pixels]))
    });
    problem(device, unwritten::<f32>(n), Tolerance::EXACT, launch, right)
}

fn knight_moves(device: &Device, [n]: [u32; 1]) -> Prepared {
    // The shift leaves some boards empty.
    let boards =
        Random::new().many(n, |it| (u64::from(it.word()) << 32 | u64::from(it.word())) >> it.below(64) << it.below(8));
    let input = device.upload(&boards)?;
    let launch = launch!(unsafe kernels::knight_moves, cover(n), |out| (&input, out), [Slice(&input), Slice(out)]);
    let right = Expected::each(n, move |i| {
        let has = |square: i32| boards[i] >> square & 1 == 1;
        let is_jump = |from: i32, to: i32| ((from / 8 - to / 8) * (from % 8 - to % 8)).abs() == 2;
        let knights = Vec::from_iter((0..64).filter(|&square| has(square)));
        let reached = (0..64).filter(|&to| !has(to) && knights.iter().any(|&from| is_jump(from, to))).count() as i32;
        let symmetric = knights.iter().filter(|&&square| has(63 - square)).count() as i32;
        let (above, below) = (knights.last().map_or(64, |last| 63 - last), knights.first().unwrap_or(&64));
        reached | symmetric << 8 | above << 16 | below << 24
    });
    problem(device, unwritten::<u32>(n), Tolerance::EXACT, launch, right)
}

/// The table is up to about half full, and has half of the keys.
fn look_up(device: &Device, [n]: [u32; 1]) -> Prepared {
    const DEFAULT: u32 = 7;
    let (has, value) = (|key: u32| key.is_multiple_of(2), |key: u32| !key);
    let keys = Random::new().many(n, |random| random.below(FREE));
    let mut table = vec![[FREE, 0]; (n + 1).next_power_of_two() as usize];
    for &key in keys.iter().filter(|&&key| has(key)) {
        let mut slots = (key.wrapping_mul(0x9e37_79b9) as usize >> 7..).map(|slot| slot % table.len());
        let free = slots.find(|&slot| table[slot][0] == FREE).ok_or("the table is full")?;
        table[free] = [key, value(key)];
    }
    let (table, initial) = (device.upload(&table)?, keys.clone());
    let launch =
        launch!(unsafe kernels::look_up, cover(n), |out| (&table, DEFAULT, out), [Slice(&table), DEFAULT, Slice(out)]);
    let right = Expected::each(n, move |i| if has(keys[i]) { value(keys[i]) } else { DEFAULT });
    problem(device, initial, Tolerance::EXACT, launch, right)
}
