//! What the build script's settings, and the launch's shape, do to results.

use launch_kernels::settings::*;
use warpsmith::{Bundle, Device, Grid};
use warpsmith_test_support::{devices, words};

use crate::{OPTIMIZED, UNOPTIMIZED, UNUSUAL, everywhere};

#[test]
fn reflection_answers_for_the_image_that_runs() {
    let answers = |device: &Device, module: &warpsmith::Module| {
        let mut out = device.zeros(1).unwrap();
        module.launch(reflected, Grid::cover(1), (&mut out,)).unwrap();
        out.download().unwrap()[0]
    };
    everywhere(|device, module| {
        let sm: i32 = module.target()["sm_".len()..].parse().unwrap();
        assert_eq!(answers(device, module), [10 * sm, 0, 1, -42, 0]);
    });
    for device in devices() {
        assert_eq!(answers(&device, &device.load(&UNUSUAL).unwrap()), [750, 1, 0, -42, 0]);
    }
}

fn assert_square_minus(bundle: &Bundle, a: f32, b: f32, expected: f32) {
    for device in devices() {
        let mut out = device.upload(&[f32::NAN]).unwrap();
        device.load(bundle).unwrap().launch(square_minus, Grid::cover(1), (a, b, &mut out)).unwrap();
        assert_eq!(out.download().unwrap(), [expected]);
    }
}

#[test]
fn contraction_skips_one_rounding_unless_it_is_off() {
    let (a, b) = (1.0 + 2.0_f32.powi(-12), 1.0 + 2.0_f32.powi(-11));
    assert_square_minus(&OPTIMIZED, a, b, 2.0_f32.powi(-24));
    assert_square_minus(&UNOPTIMIZED, a, b, 0.0);
    assert_square_minus(&UNUSUAL, a, b, 0.0);
}

#[test]
fn subnormals_are_flushed_only_on_request() {
    let (a, subnormal) = (2.0_f32.powi(-70), f32::from_bits(1 << 9));
    assert_square_minus(&OPTIMIZED, a, 0.0, subnormal);
    assert_square_minus(&UNOPTIMIZED, a, 0.0, subnormal);
    assert_square_minus(&UNUSUAL, a, 0.0, 0.0);
}

#[test]
fn a_remainder_is_exact_with_any_settings() {
    // Quotients on both sides of each whole number and half, and of what a float can count.
    let quotients = [0.0, 1e-40, 0.49, 0.5, 1.0, 1.5, 2.0, 7.0, 12345.0, 8388607.5, 16777217.0, 4.6e15, 1e16, 1e30];
    let divisors = [0.0, 1e-310, 1e-290, 1e-42, 2e-38, 7e-31, 8e-31, 0.1, 1.0, 6.3, 360.0, 9e37, 3e38, 1e308];
    let mut pairs = Vec::new();
    for y in divisors.into_iter().chain([f64::INFINITY, f64::NAN]) {
        for x in quotients.into_iter().map(|quotient| quotient * y).chain([1.0, f64::INFINITY]) {
            pairs.extend([[x, y], [-x, y], [x, -y]]);
        }
    }
    pairs.extend(words(1, 1024).chunks(2).map(|it| [f64::from(it[0] as i32) / 4096.0, f64::from(it[1]) / 1e9]));
    macro_rules! around {
        ($ty:ty) => {
            Vec::from_iter(
                pairs
                    .iter()
                    .map(|pair| pair.map(|it| it as $ty))
                    .flat_map(|[x, y]| [[x.next_down(), y], [x, y], [x.next_up(), y]]),
            )
        };
    }
    let (singles, doubles) = (around!(f32), around!(f64));
    let check = |device: &Device, module: &warpsmith::Module| {
        let (mut on_singles, mut on_doubles) = (device.upload(&singles).unwrap(), device.upload(&doubles).unwrap());
        module.launch(remainders, Grid::cover(singles.len()), (&mut on_singles, &mut on_doubles)).unwrap();
        // The text tells the zeros apart, and not the NaNs.
        for ([got, _], [x, y]) in on_singles.download().unwrap().into_iter().zip(&singles) {
            assert_eq!(format!("{got:e}"), format!("{:e}", x % y), "{x:e} % {y:e}");
        }
        for ([got, _], [x, y]) in on_doubles.download().unwrap().into_iter().zip(&doubles) {
            assert_eq!(format!("{got:e}"), format!("{:e}", x % y), "{x:e} % {y:e}");
        }
    };
    everywhere(check);
    devices().iter().for_each(|device| check(device, &device.load(&UNUSUAL).unwrap()));
}

#[test]
fn a_divisor_that_is_a_product_is_rounded_first() {
    let pairs = Vec::from_iter(words(2, 256).chunks(2).map(|it| [it[0] as f32 / 1e7, (it[1] % 99 + 1) as f32]));
    everywhere(|device, module| {
        let mut out = device.upload(&pairs).unwrap();
        module.launch(remainders_by_tenths, Grid::cover(pairs.len()), (&mut out,)).unwrap();
        assert_eq!(out.download().unwrap(), Vec::from_iter(pairs.iter().map(|&[x, y]| [x % (y * 0.1), y])));
    });
    // `ptxas` may fuse an addition that has no rounding mode.
    assert!(!crate::entry(&OPTIMIZED, "remainders_by_tenths").contains("add.f32"));
}

#[test]
fn every_thread_knows_its_place_in_three_dimensions() {
    let (grid, block) = ([2, 3, 4], [5, 6, 7]);
    let places = |[x, y, z]: [u32; 3]| (0..x * y * z).map(move |i| [i % x, i / x % y, i / (x * y)]);
    let expected: Vec<_> = places(grid).flat_map(|b| places(block).map(move |t| [t, b, block, grid])).collect();
    everywhere(|device, module| {
        let mut out = device.zeros(expected.len()).unwrap();
        // SAFETY: there is an element for each thread.
        unsafe { module.launch_unsafe(indices, Grid::new(grid, block), (&mut out,)) }.unwrap();
        assert!(out.download().unwrap() == expected);
    });
}
