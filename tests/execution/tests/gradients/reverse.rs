//! Structs, slices, bounds checks and tapes.

use execution_kernels::gradients::reverse::*;
use glam::Vec3;
use warpsmith::{Buffer, DeviceCopy, Error, Grid, Module};
use warpsmith_device::ad::{self, Differentiable};
use warpsmith_test_support::{line_of, on_disposable_devices, refused};

use crate::{BUNDLES, MODULES, has_reverse, numbers};

const SOURCE: &str = include_str!("../../kernels/src/gradients/reverse.rs");

fn modules() -> &'static [Module] {
    if has_reverse() { &*MODULES } else { &[] }
}

fn bodies() -> Vec<Body> {
    let body = |(id, x): (u32, f64)| {
        let position = Vec3::new(x as f32, 0.5, -0.25 * id as f32);
        Body { position, mass: 1.5 - x as f32, charge: x * x, id, kind: [Kind::Heavy, Kind::Light][id as usize % 2] }
    };
    (0..5).zip(numbers(3)).map(body).collect()
}

/// The values, and zeros for their gradient.
fn active<T: DeviceCopy + Differentiable>(module: &Module, values: &[T]) -> (Buffer<T>, Buffer<T>) {
    (module.device().upload(values).unwrap(), module.device().upload(&vec![T::zero(); values.len()]).unwrap())
}

#[test]
fn inactive_fields_get_their_defaults() {
    for module in modules() {
        let (x, mut out) = active(module, &bodies());
        module.launch(of_a_struct, Grid::cover(5), (&x, &mut out)).unwrap();
        for (body, gradient) in bodies().into_iter().zip(out.download().unwrap()) {
            ad::check(energy, body, gradient).unwrap();
            assert_eq!((gradient.mass, gradient.id, gradient.kind), (0.0, 0, Kind::Light));
        }
    }
}

#[test]
fn a_slice_of_structs_gets_a_sum_in_its_active_fields_only() {
    for module in modules() {
        let ((x, mut gradient), mut out) = (active(module, &bodies()), module.device().zeros(4).unwrap());
        module.launch(of_a_slice_of_structs, Grid::cover(4), ((&x, &mut gradient), &mut out)).unwrap();
        let gradient = gradient.download().unwrap();
        ad::check_slice(
            |all| all.windows(2).map(|it| energy(&it[0]) * energy(&it[1])).sum::<f32>(),
            &mut bodies(),
            &gradient,
        )
        .unwrap();
        assert!(gradient.iter().all(|it| (it.mass, it.id, it.kind) == (0.0, 0, Kind::Light)));
    }
}

#[test]
fn two_slices_get_the_gradient_of_all_threads() {
    let [mut weights, inputs] =
        [(4, 6), (5, 70)].map(|(seed, count)| Vec::from_iter(numbers(seed).take(count).map(|it| it as f32)));
    let mut biases = vec![-0.5, 0.25, -1.0];
    let total =
        |weights: &[f32], biases: &[f64]| inputs.iter().map(|&input| layer(weights, biases, input)).sum::<f32>();
    for module in modules() {
        let ((w, mut by_w), (b, mut by_b), (x, mut out)) =
            (active(module, &weights), active(module, &biases), active(module, &inputs));
        module.launch(of_two_slices, Grid::cover(70), ((&w, &mut by_w), (&b, &mut by_b), &x, &mut out)).unwrap();
        ad::check_slice(|weights| total(weights, &biases), &mut weights, &by_w.download().unwrap()).unwrap();
        ad::check_slice(|biases| total(&weights, biases), &mut biases, &by_b.download().unwrap()).unwrap();
    }
}

#[test]
fn threads_that_copy_the_same_elements_all_add_to_their_gradient() {
    for module in modules() {
        let (x, mut out) = (module.device().upload(&[2.0, 3.0, 5.0, 7.0]).unwrap(), module.device().zeros(64).unwrap());
        let mut gradient = module.device().upload(&[1000.0; 4]).unwrap();
        module.launch(of_a_copy, Grid::cover(64), ((&x, &mut gradient), 3, &mut out)).unwrap();
        // Eight threads each have 3 · (x₀² + x₁x₀ + x₂x₀ + 5x₀).
        assert_eq!(gradient.download().unwrap(), [4.0 + 3.0 + 5.0 + 5.0, 2.0, 2.0, 0.0].map(|it| 1000.0 + 24.0 * it));
    }
}

#[test]
fn a_gradient_of_another_length_is_refused() {
    for module in modules() {
        let (x, mut gradient) = (module.device().zeros(4).unwrap(), module.device().zeros(3).unwrap());
        let result = module.launch(checked_product, Grid::new(1, 1), ((&x, &mut gradient), 1));
        refused(result, &["`x`", "4 values, and a gradient of 3", "the length of the values"]);
    }
}

fn assert_panics(
    comment: &str,
    words: &str,
    launch: impl Fn(&Module, (&Buffer<f32>, &mut Buffer<f32>)) -> warpsmith::Result<()> + Sync,
) {
    if has_reverse() {
        on_disposable_devices(|device| {
            let module = device.load(&BUNDLES[0]).unwrap();
            let (x, mut gradient) = active(&module, &[1.0; 8]);
            let error: Error = launch(&module, (&x, &mut gradient)).and_then(|()| device.synchronize()).unwrap_err();
            refused::<(), _>(Err(error), &[&format!("reverse.rs:{}:", line_of(SOURCE, comment)), words]);
        });
    }
}

#[test]
fn a_bounds_check_stays_although_nothing_uses_the_value() {
    assert_panics("product", "out of bounds", |module, x| module.launch(checked_product, Grid::new(1, 4), (x, 5)));
}

#[test]
fn the_tape_reads_nothing_ahead_of_a_loops_checks() {
    assert_panics("loop", "out of bounds", |module, x| {
        module.launch(checked_loop, Grid::cover(1), (x, 200, &mut module.device().zeros(1)?))
    });
}

#[test]
fn a_count_whose_tape_has_more_bytes_than_64_bits_hold_comes_to_its_check() {
    assert_panics("loop", "out of bounds", |module, x| {
        module.launch(checked_loop, Grid::cover(1), (x, (1 << 62) + 1, &mut module.device().zeros(1)?))
    });
}

#[test]
fn a_full_tape_panics() {
    assert_panics("tape", "`ad::tape`", |module, _| {
        let (x, mut gradient) = active(module, &[1.0; 3000]);
        module.launch(checked_loop, Grid::cover(1), ((&x, &mut gradient), 3000, &mut module.device().zeros(1)?))?;
        module.device().synchronize()
    });
}

#[test]
fn a_longer_tape_can_be_asked_for_and_none_is_on_the_heap() {
    for module in modules() {
        let mut values = [1.0; 1100];
        (values[7], values[1099]) = (2.0, 3.0);
        let ((x, mut gradient), mut out) = (active(module, &values), module.device().zeros(1).unwrap());
        module.launch(long_tape, Grid::cover(1), ((&x, &mut gradient), &mut out)).unwrap();
        assert_eq!(gradient.download().unwrap(), values.map(|it| 6.0 / it));
    }
    for bundle in &BUNDLES {
        assert!(bundle.images().iter().all(|image| !image.ptx().contains("malloc")));
    }
}

#[test]
fn a_gradient_in_a_loop_starts_afresh_and_its_closure_can_write_outputs() {
    for module in modules() {
        let mut out = module.device().zeros(1).unwrap();
        module.launch(descend, Grid::cover(1), (300, &mut out)).unwrap();
        let [[a, b, reported]] = out.download().unwrap()[..] else { unreachable!() };
        assert!([a - 1.0, b + 1.0, reported].iter().all(|it| it.abs() < 1e-5), "{a} {b} {reported}");
    }
}

#[test]
fn arrays_that_stay_in_memory_have_a_weighted_gradient() {
    let [x, weights]: [[f32; 200]; 2] = [7, 5].map(|period| std::array::from_fn(|k| (k % period) as f32));
    for module in modules() {
        let ((on_device, mut out), by) = (active(module, &[x]), module.device().upload(&[weights]).unwrap());
        module.launch(long_arrays, Grid::cover(1), (&on_device, &by, &mut out)).unwrap();
        assert_eq!(out.download().unwrap()[0], std::array::from_fn(|k| (weights[k] + weights[199 - k]) * x[199 - k]));
    }
}

#[test]
fn a_loops_count_is_not_read_ahead_of_its_check() {
    for module in modules() {
        for (which, expected) in [(0, [9.0, 0.0, 12.0]), (1 << 40, [3.0, 0.0, 2.0])] {
            let ((x, mut gradient), counts) = (active(module, &[2.0, 5.0, 3.0]), module.device().upload(&[2]).unwrap());
            module.launch(guarded_count, Grid::new(1, 1), ((&x, &mut gradient), &counts, [3, 2, which])).unwrap();
            assert_eq!(gradient.download().unwrap(), expected);
        }
    }
}
