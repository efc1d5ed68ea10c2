//! `ad::check` accepts a right gradient, and no other.

use warpsmith_device::ad::{self, Differentiable, Scalar};

fn wave<T: Scalar>(&[x, y]: &[T; 2]) -> T {
    (x * y).sin() + (x * x).exp()
}

fn slopes<T: Scalar>([x, y]: [T; 2]) -> [T; 2] {
    [y * (x * y).cos() + (x + x) * (x * x).exp(), x * (x * y).cos()]
}

#[test]
fn an_error_of_one_percent_shows_in_f32_and_one_of_a_millionth_in_f64() {
    for x in [[0.3, 0.7], [-1.5, 0.01], [0.0, 40.0], [1.0, -1000.0]] {
        let narrow = x.map(|it| it as f32);
        ad::check(wave, x, slopes(x)).unwrap();
        ad::check(wave, narrow, slopes(narrow)).unwrap();
        let ([a, b], [narrow_a, narrow_b]) = (slopes(x), slopes(narrow));
        for wrong in [ad::check(wave, x, [a * 1.000_001, b]), ad::check(wave, narrow, [narrow_a * 1.01, narrow_b])] {
            assert!(wrong.is_err_and(|it| it.index == 0 && !it.is_inconclusive()), "{wrong:?} at {x:?}");
        }
    }
}

#[test]
fn zero_and_nan_are_wrong() {
    for entry in [0.0, f64::NAN] {
        let message = ad::check(wave, [0.3, 0.7], [slopes([0.3, 0.7])[0], entry]).unwrap_err().to_string();
        assert!(message.starts_with("entry 1 of the gradient is") && !message.contains("coarse"), "{message}");
    }
}

#[test]
fn nothing_is_confirmed_where_differences_cannot_tell() {
    let functions: [fn(&f32) -> f32; 4] = [|x| (x - 1.0).abs(), |x| x.floor(), |x| (x - 2.0).sqrt(), |x| 1e9 + x];
    for (f, gradient) in functions.into_iter().flat_map(|f| [(f, 0.0), (f, 1.0)]) {
        assert!(ad::check(f, 1.0, gradient).is_err(), "{gradient} is accepted at {}", f(&1.0));
    }
    assert!(ad::check(functions[3], 1.0, 1.0).unwrap_err().to_string().contains("too coarse to tell"));
}

#[test]
fn only_the_floats_that_vary_are_counted() {
    #[derive(Clone, Copy, Debug, PartialEq, Differentiable)]
    struct Part<T>(u8, #[inactive] T, (bool, T), [T; 2]);
    let f = |parts: &[Part<f64>]| parts.iter().map(|it| it.1 * it.2.1 + it.3[1]).sum::<f64>();
    let mut parts = [Part(7, 2.0, (true, 3.0), [4.0, 5.0]); 2];
    let right = Part(0, 0.0, (false, 2.0), [0.0, 1.0]);
    ad::check_slice(f, &mut parts, &[right; 2]).unwrap();
    assert_eq!(ad::check_slice(f, &mut parts, &[right, Part::zero()]).unwrap_err().index, 3);
    assert_eq!(parts, [Part(7, 2.0, (true, 3.0), [4.0, 5.0]); 2]);
}

#[test]
fn a_small_slope_is_no_zero_but_a_minimum_has_one() {
    assert!(ad::check(|x: &f32| 1000.0 + 0.003 * x, 0.5, 0.0).is_err());
    assert!(ad::check(|x: &f32| 1.0 + 1e-6 * x, 0.5, -1e-6).is_err());
    ad::check(|x: &f32| 1.0 + (x - 2.0) * (x - 2.0), 2.0, 0.0).unwrap();
    ad::check(|_: &f32| 3.0, 2.0, 0.0).unwrap();
}

#[test]
fn terms_that_cancel_raise_no_alarm() {
    let x = [-0.9560329914093018, 0.2967052459716797, 1.147477626800537, -0.9509646892547607];
    let f = |x: &[f64; 4]| x[0] + 0.5 * x[1] - x[2] * x[3] + x[0] * x[1];
    ad::check(f, x, [1.0 + x[1], 0.5 + x[0], -x[3], -x[2]]).unwrap();
}

#[test]
fn a_saw_with_teeth_between_the_floats_refutes_no_gradient() {
    for x in [0.547_942_4_f32, 1.941_615_6, 0.208_569_4, 0.9, 1.3] {
        let found = ad::check(|x: &f32| x + 4e9 % x, x, 1.0 - (4e9 / x).trunc()).unwrap_err();
        assert!(found.is_inconclusive(), "{found} at {x}");
    }
}

#[test]
fn a_small_value_may_be_a_small_scale_or_nearly_zero() {
    let steep = |x: &f64| (3e-10 / x).powi(6);
    ad::check(steep, 3e-10, -2e10).unwrap();
    assert!(!ad::check(steep, 3e-10, -2.001e10).unwrap_err().is_inconclusive());
    ad::check(|x: &f32| x.exp(), 1e-9, 1.0).unwrap();
    assert!(ad::check(|x: &f32| x.exp(), 1e-9, 0.0).is_err());
}

#[test]
#[should_panic = "only a kernel can take a derivative"]
fn the_host_has_only_differences() {
    ad::grad(|x: &f32| x * x, 1.0);
}
