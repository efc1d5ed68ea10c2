//! The steps of `example-gradients`.

#[path = "../../../../example-gradients/src/steps.rs"]
mod steps;

use warpsmith_test_support::ptx::entry;

use crate::{BUNDLES, has_reverse};

/// A profile counts all launches of a device, so each test has its own.
fn module() -> Option<warpsmith::Module> {
    has_reverse().then(|| warpsmith_test_support::devices()[0].load(&BUNDLES[0]).unwrap())
}

#[test]
fn forces_from_an_energy_cost_little_more_than_those_by_hand_and_have_no_tape() {
    let Some(module) = module() else { return };
    let ratio = steps::forces(&module).unwrap();
    assert!(ratio.is_none_or(|ratio| ratio <= 1.5), "{ratio:?}");
    // The toy keeps every value.
    assert!(env!("GRADIENTS_BY") == "toy" || !entry(BUNDLES[0].images()[0].ptx(), "forces").contains(".local"));
}

#[test]
fn gradient_descent_finds_the_parameters() {
    let Some(module) = module() else { return };
    let found = steps::fit(&module).unwrap();
    let errors = [found.amplitude - 2.0, found.decay - 0.5, found.frequency - 3.0];
    assert!(errors.iter().all(|error| error.abs() < 1e-3), "{found:?}");
}
