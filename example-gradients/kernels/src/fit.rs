//! Fits a damped oscillation to samples, by gradient descent.

use warpsmith_device::ad::{self, Active, Differentiable};
use warpsmith_device::math::*;
use warpsmith_device::{DeviceCopy, Disjoint, kernel};

/// The parameters.
#[derive(Clone, Copy, Debug, DeviceCopy, Differentiable)]
#[repr(C)]
pub struct Oscillation {
    /// The value at time zero.
    pub amplitude: f32,
    /// The rate at which it dies away.
    pub decay: f32,
    /// In radians.
    pub frequency: f32,
}

impl Oscillation {
    /// The value at a time.
    pub fn at(&self, time: f32) -> f32 {
        self.amplitude * (-self.decay * time).exp() * (self.frequency * time).cos()
    }
}

/// Writes the squared error of each sample, which is a time and a value, and adds up their gradients. `model` has one element.
#[kernel]
pub fn squared_errors(model: Active<Oscillation>, samples: &[[f32; 2]], mut errors: Disjoint<f32>) {
    if let Some((i, error)) = errors.own() {
        let [time, value] = samples[i];
        *error = ad::accumulate(|model| (model[0].at(time) - value).powi(2), model);
    }
}

/// Takes a step down the gradient, and clears that.
#[kernel]
pub fn take_step(rate: f32, mut model: Disjoint<Oscillation>, mut gradient: Disjoint<Oscillation>) {
    if let (Some((_, model)), Some((_, gradient))) = (model.own(), gradient.own()) {
        model.amplitude -= rate * gradient.amplitude;
        model.decay -= rate * gradient.decay;
        model.frequency -= rate * gradient.frequency;
        *gradient = Oscillation::zero();
    }
}
