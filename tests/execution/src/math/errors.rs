//! Runs a function on many arguments and finds its worst error.

use std::f64::consts::{E, FRAC_PI_2, FRAC_PI_4, LN_2, PI, SQRT_2};

use execution_kernels::math::{Function, Measure, Precision, Worst, sample};
use warpsmith::{Grid, Module, Result};

use super::reference;

/// The values at which C defines special results, and those around which an algorithm changes course.
fn special_values(precision: Precision) -> Vec<f64> {
    let (least, normal, max, integers) = match precision {
        Precision::Single => (f32::from_bits(1).into(), f32::MIN_POSITIVE.into(), f32::MAX.into(), 2.0_f64.powi(23)),
        Precision::Double => (f64::from_bits(1), f64::MIN_POSITIVE, f64::MAX, 2.0_f64.powi(52)),
    };
    let neighbours = |x: f64| match precision {
        Precision::Single => [(x as f32).next_down(), x as f32, (x as f32).next_up()].map(f64::from),
        Precision::Double => [x.next_down(), x, x.next_up()],
    };
    let exponents = [least.log2() - 1.0, normal.log2(), max.log2()];
    let edges = [least, normal, max, integers, 2.0 * integers, 0.5, 1.0, 2.5, 3.0, 4.0, 65536.0, SQRT_2, FRAC_PI_4, PI];
    // The last is an `f32` within 2^-29 of a multiple of π/2.
    let others = [f64::NAN, 1.0 / 64.0, 1.5, 2.0, 10.0, E, FRAC_PI_2, 1e10, 16_367_173.0 * 2.0_f64.powi(72)];
    // Only `f64` changes course at the first two. The rest are within 2^-53 of a multiple of π/2.
    let nearest = 6_381_956_970_095_103.0 * 2.0_f64.powi(797);
    let wide = [0.75, 2.0_f64.powi(30), 45.553_093_477_052, 57_844_706.681_113_52, 925_515_306.897_816_3, nearest];
    let others = others.into_iter().chain(wide.into_iter().filter(|_| matches!(precision, Precision::Double)));
    let edges = edges.into_iter().chain(exponents).chain(exponents.map(|it| it * LN_2));
    edges.flat_map(neighbours).chain(others).flat_map(|x| [x, -x]).collect()
}

/// Every special value, or pair of them, followed by `random` seeded arguments.
pub fn arguments(function: Function, precision: Precision, random: u32) -> Vec<[f64; 3]> {
    let values = special_values(precision);
    let seconds = if function.arity() == 1 { &[0.0][..] } else { &values };
    let pairs = values.iter().flat_map(|&x| seconds.iter().map(move |&y| (x, y)));
    let special = pairs.zip(values.iter().chain(&[0.0]).cycle()).map(|((x, y), &z)| [x, y, z]);
    special.chain((0..random).map(|number| sample(function, precision, number))).collect()
}

/// The same, as `f32`.
pub fn single_arguments(function: Function, random: u32) -> Vec<[f32; 3]> {
    arguments(function, Precision::Single, random).into_iter().map(|it| it.map(|x| x as f32)).collect()
}

/// The device's `f32` results.
pub fn run_single(module: &Module, function: Function, arguments: &[[f32; 3]]) -> Result<Vec<f32>> {
    let (input, mut results) = (module.device().upload(arguments)?, module.device().zeros::<f32>(arguments.len())?);
    module.launch(
        execution_kernels::math::apply_f32,
        Grid::cover(arguments.len()),
        (function as u32, &input, &mut results),
    )?;
    results.download()
}

/// The device's `f64` results.
pub fn run_double(module: &Module, function: Function, arguments: &[[f64; 3]]) -> Result<Vec<f64>> {
    let (input, mut results) = (module.device().upload(arguments)?, module.device().zeros::<f64>(arguments.len())?);
    module.launch(
        execution_kernels::math::apply_f64,
        Grid::cover(arguments.len()),
        (function as u32, &input, &mut results),
    )?;
    results.download()
}

/// The worst `f32` result. For an exact function any difference from `std` is an infinite error.
pub fn worst_single(function: Function, measure: Measure, arguments: &[[f32; 3]], results: &[f32]) -> Worst {
    let mut worst = Worst::default();
    for (&arguments, &result) in arguments.iter().zip(results).filter(|it| measure.covers(it.0.map(f64::from))) {
        let wide = arguments.map(f64::from);
        let error = match reference::exact_single(function, arguments) {
            Some(exact) if steps(result.into(), exact.into()) == 0.0 => 0.0,
            Some(_) => f64::INFINITY,
            None => measure.error(result, reference::double(function, wide)),
        };
        worst.note(error, wide);
    }
    worst
}

/// The worst `f64` result, in steps from the reference.
pub fn worst_double(function: Function, arguments: &[[f64; 3]], results: &[f64]) -> Worst {
    let mut worst = Worst::default();
    for (&arguments, &result) in arguments.iter().zip(results) {
        worst.note(steps(result, reference::double(function, arguments)), arguments);
    }
    worst
}

/// How many floats apart they are. A wrong NaN or sign is infinitely far.
fn steps(a: f64, b: f64) -> f64 {
    match (a.is_nan(), b.is_nan()) {
        (true, true) => 0.0,
        (false, false) if a.is_sign_negative() == b.is_sign_negative() => a.to_bits().abs_diff(b.to_bits()) as f64,
        _ => f64::INFINITY,
    }
}

/// The worst of 2^`bits` `f32` results, judged on the device by the `f64` function. With 32, that is every input of a
/// function of one argument.
pub fn sweep(module: &Module, function: Function, measure: Measure, bits: u32) -> Result<Worst> {
    let thread_bits = bits.saturating_sub(2).min(18);
    let mut results = module.device().upload(&vec![Worst::default(); 1 << thread_bits])?;
    let count = 1_u32 << (bits - thread_bits);
    module.launch(
        execution_kernels::math::sweep,
        Grid::cover(results.len()),
        (function as u32, measure, count, &mut results),
    )?;
    Ok(results.download()?.into_iter().fold(Worst::default(), Worst::merge))
}
