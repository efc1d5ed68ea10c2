//! Every function keeps its documented bound, on special values and seeded random ones.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use execution_kernels::math::{Function, Measure, Precision, Worst};
use warpsmith::{Bundle, Module};
use warpsmith_execution_tests::math::{FLUSHING, OLDEST, OPTIMIZED, UNOPTIMIZED, bounds, errors};

const RANDOM: u32 = 2000;

/// One device is enough: each bundle has a single image.
fn load(bundle: &Bundle) -> Module {
    warpsmith_test_support::devices()[0].load(bundle).unwrap()
}

#[track_caller]
fn assert_within(function: Function, worst: Worst, limit: f64) {
    assert!(worst.count > 0 && worst.error <= limit, "{} exceeds {limit}: {worst:?}", function.name());
}

fn check_single(function: Function, arguments: &[[f32; 3]], results: &[f32]) {
    for bound in bounds::single(function) {
        assert_within(function, errors::worst_single(function, bound.measure, arguments, results), bound.limit);
    }
}

fn check_all(single: impl Fn(Function, &[[f32; 3]]) -> Vec<f32>, double: impl Fn(Function, &[[f64; 3]]) -> Vec<f64>) {
    for &function in Function::ALL {
        let arguments = errors::single_arguments(function, RANDOM);
        check_single(function, &arguments, &single(function, &arguments));
        if !function.is_fast() {
            let arguments = errors::arguments(function, Precision::Double, RANDOM);
            let worst = errors::worst_double(function, &arguments, &double(function, &arguments));
            assert_within(function, worst, bounds::double(function));
        }
    }
}

fn check_bundle(bundle: &Bundle) {
    let module = load(bundle);
    check_all(
        |function, arguments| errors::run_single(&module, function, arguments).unwrap(),
        |function, arguments| errors::run_double(&module, function, arguments).unwrap(),
    );
}

#[test]
fn at_opt_level_3() {
    check_bundle(&OPTIMIZED);
}

#[test]
fn at_opt_level_0() {
    check_bundle(&UNOPTIMIZED);
}

#[test]
fn for_sm_50() {
    check_bundle(&OLDEST);
}

#[test]
fn on_the_host() {
    check_all(
        |function, arguments| arguments.iter().map(|&it| function.single(it)).collect(),
        |function, arguments| arguments.iter().map(|&it| function.double(it)).collect(),
    );
}

#[test]
fn with_ftz_subnormals_count_as_zero_and_nothing_else_changes() {
    let flush = |x: f32| if x.is_subnormal() { 0.0_f32.copysign(x) } else { x };
    let (flushing, keeping) = (load(&FLUSHING), load(&OPTIMIZED));
    let mut wrong = Vec::new();
    // The first three are made of several operations, each of which flushes. The last is one that never does.
    let others = [Function::DivEuclid, Function::RemEuclid, Function::Powi, Function::FastTanh];
    for &function in Function::ALL.iter().filter(|it| !others.contains(it)) {
        let arguments = errors::single_arguments(function, RANDOM);
        let flushed: Vec<_> = arguments.iter().map(|it| it.map(flush)).collect();
        let results = errors::run_single(&flushing, function, &arguments).unwrap();
        let expected = errors::run_single(&keeping, function, &flushed).unwrap();
        for ((result, expected), at) in results.into_iter().zip(expected).zip(arguments) {
            let is_same = result.to_bits() == flush(expected).to_bits() || (result.is_nan() && expected.is_nan());
            // What rounds up to the least normal value may be flushed first.
            let is_on_the_edge = expected.abs() == f32::MIN_POSITIVE && result == 0.0;
            if !is_same && !is_on_the_edge {
                wrong.push(format!("{function:?} at {at:?} gives {result:e}, not {expected:e}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn results_that_users_expect_to_be_exact_are() {
    let module = load(&OPTIMIZED);
    let check = |function, cases: Vec<(f32, f32, f32)>| {
        let arguments: Vec<_> = cases.iter().map(|&(x, y, _)| [x, y, 0.0]).collect();
        for (result, case) in errors::run_single(&module, function, &arguments).unwrap().into_iter().zip(cases) {
            assert_eq!(result, case.2, "{function:?} {case:?}");
        }
    };
    let powers_of_two = (-149..128).map(|n| (n as f32, 2.0_f64.powi(n) as f32));
    check(Function::Exp2, powers_of_two.clone().map(|(n, power)| (n, 0.0, power)).collect());
    check(Function::Log2, powers_of_two.clone().map(|(n, power)| (power, 0.0, n)).collect());
    check(Function::Powf, powers_of_two.map(|(n, power)| (2.0, n, power)).collect());
    check(Function::Powf, vec![(3.0, 2.0, 9.0), (-3.0, 3.0, -27.0), (10.0, 2.0, 100.0), (9.0, 0.5, 3.0)]);
    check(Function::Exp, vec![(0.0, 0.0, 1.0)]);
    check(Function::Cos, vec![(0.0, 0.0, 1.0)]);
    check(Function::Tanh, vec![(f32::INFINITY, 0.0, 1.0), (-20.0, 0.0, -1.0)]);
    check(Function::Erf, vec![(f32::INFINITY, 0.0, 1.0), (-20.0, 0.0, -1.0)]);
    check(Function::Log10, (0..11).map(|n| (10.0_f32.powi(n), 0.0, n as f32)).collect());
    check(Function::Cbrt, (-255..256).map(|n: i32| (n.pow(3) as f32, 0.0, n as f32)).collect());
    check(Function::Hypot, vec![(3.0, 4.0, 5.0), (-5.0, 12.0, 13.0), (0.1, 0.0, 0.1)]);
    check(Function::Acos, vec![(1.0, 0.0, 0.0), (0.0, 0.0, FRAC_PI_2), (-1.0, 0.0, PI)]);
    check(Function::Asin, vec![(1.0, 0.0, FRAC_PI_2), (-1.0, 0.0, -FRAC_PI_2)]);
    check(Function::Atan, vec![(1.0, 0.0, FRAC_PI_4), (f32::INFINITY, 0.0, FRAC_PI_2)]);
    check(Function::Atan2, vec![(1.0, 1.0, FRAC_PI_4), (1.0, 0.0, FRAC_PI_2), (0.0, -1.0, PI)]);
}

#[test]
fn so_are_those_in_f64() {
    use std::f64::consts::{E, FRAC_PI_2, FRAC_PI_4, PI};

    let module = load(&OPTIMIZED);
    let check = |function, cases: Vec<(f64, f64, f64)>| {
        let arguments: Vec<_> = cases.iter().map(|&(x, y, _)| [x, y, 0.0]).collect();
        for (result, case) in errors::run_double(&module, function, &arguments).unwrap().into_iter().zip(cases) {
            assert_eq!(result, case.2, "{function:?} {case:?}");
        }
    };
    let doubled = std::iter::successors(Some(f64::from_bits(1)), |power| Some(2.0 * power));
    let powers_of_two = (-1074..1024).map(f64::from).zip(doubled);
    check(Function::Exp2, powers_of_two.clone().map(|(n, power)| (n, 0.0, power)).collect());
    check(Function::Log2, powers_of_two.clone().map(|(n, power)| (power, 0.0, n)).collect());
    check(Function::Powf, powers_of_two.map(|(n, power)| (2.0, n, power)).collect());
    let whole = (-30..31).flat_map(|x: i64| (0..11).map(move |n| (x as f64, f64::from(n), x.pow(n) as f64)));
    check(Function::Powf, whole.chain([(9.0, 0.5, 3.0), (0.1, 1.0, 0.1)]).collect());
    check(Function::Exp, vec![(0.0, 0.0, 1.0)]);
    check(Function::Ln, vec![(1.0, 0.0, 0.0), (E, 0.0, 1.0)]);
    check(Function::Sin, vec![(FRAC_PI_2, 0.0, 1.0)]);
    check(Function::Cos, vec![(0.0, 0.0, 1.0), (PI, 0.0, -1.0)]);
    check(Function::Tanh, vec![(f64::INFINITY, 0.0, 1.0), (-20.0, 0.0, -1.0)]);
    check(Function::Erf, vec![(f64::INFINITY, 0.0, 1.0), (-20.0, 0.0, -1.0)]);
    check(Function::Atan2, vec![(1.0, 1.0, FRAC_PI_4), (1.0, 0.0, FRAC_PI_2), (0.0, -1.0, PI)]);
}

#[test]
fn the_sweep_on_the_device_finds_what_the_host_finds() {
    let module = load(&OPTIMIZED);
    let swept = errors::sweep(&module, Function::Sin, Measure::ULPS, 12).unwrap();
    assert_eq!(swept.count, 1 << 12);
    assert!(swept.error > 0.5, "{swept:?}");

    let arguments = [swept.arguments.map(|it| it as f32)];
    let results = errors::run_single(&module, Function::Sin, &arguments).unwrap();
    let on_host = errors::worst_single(Function::Sin, Measure::ULPS, &arguments, &results);
    assert!((on_host.error - swept.error).abs() < 1e-6, "{on_host:?}, {swept:?}");
}
