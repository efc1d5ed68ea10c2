//! Gradients of structs and slices, with their bounds checks and tapes.
#![allow(missing_docs)]

use glam::Vec3;
use warpsmith_device::ad::{Active, Differentiable};
use warpsmith_device::math::*;
use warpsmith_device::{DeviceCopy, Disjoint, ad, kernel};

#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceCopy)]
#[repr(u32)]
pub enum Kind {
    #[default]
    Light,
    Heavy,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy, Differentiable)]
#[repr(C)]
pub struct Body {
    pub position: Vec3,
    #[inactive]
    pub mass: f32,
    pub charge: f64,
    pub id: u32,
    #[inactive]
    pub kind: Kind,
}

pub fn energy(body: &Body) -> f32 {
    let scale = if body.kind == Kind::Heavy { 2.0 } else { 1.0 };
    scale * body.mass * body.position.length() * body.charge as f32 + body.id as f32
}

#[kernel]
pub fn of_a_struct(bodies: &[Body], mut out: Disjoint<Body>) {
    if let Some((i, out)) = out.own() {
        *out = ad::grad(energy, bodies[i]);
    }
}

/// Each thread reads two bodies, and so shares them with its neighbours.
#[kernel]
pub fn of_a_slice_of_structs(bodies: Active<Body>, mut out: Disjoint<f32>) {
    if let Some((i, out)) = out.own() {
        *out = ad::accumulate(|bodies| energy(&bodies[i]) * energy(&{ bodies[i + 1] }), bodies);
    }
}

pub fn layer(weights: &[f32], biases: &[f64], input: f32) -> f32 {
    let hidden = |(row, bias): (&[f32], &f64)| (row[0] * input + *bias as f32).tanh() * row[1];
    weights.chunks_exact(2).zip(biases).map(hidden).sum::<f32>().powi(2)
}

#[kernel]
pub fn of_two_slices(weights: Active<f32>, biases: Active<f64>, inputs: &[f32], mut out: Disjoint<f32>) {
    if let Some((i, out)) = out.own() {
        *out = ad::accumulate(|(weights, biases)| layer(weights, biases, inputs[i]), (weights, biases));
    }
}

/// All threads copy the same first `n` elements. The copy that is captured is constant.
#[kernel]
pub fn of_a_copy(x: Active<f32>, n: usize, mut out: Disjoint<f32>) {
    let Some((i, out)) = out.own() else { return };
    let f = |variables: &[f32]| {
        let mut copy = [1.0; 8];
        copy[..n].copy_from_slice(&variables[..n]);
        copy[i % 8] * copy[0] * x.values()[1]
    };
    *out = ad::accumulate(f, x);
}

#[kernel]
pub fn checked_product(x: Active<f32>, n: usize) {
    let t = warpsmith_device::thread::thread_idx().x as usize;
    ad::accumulate(|x| x[t] * x[t + n], x); // product
}

/// The loop overwrites a local array, so it needs a tape.
#[kernel]
pub fn checked_loop(x: Active<f32>, n: usize, mut out: Disjoint<f32>) {
    let Some((_, out)) = out.own() else { return };
    #[allow(clippy::needless_range_loop, reason = "the index is to go out of bounds")]
    let f = |x: &[f32]| {
        let mut product = 1.0;
        for k in 0..n {
            product *= x[k]; // loop
        }
        product
    };
    *out = ad::accumulate(f, x); // tape
}

#[kernel]
pub fn long_tape(x: Active<f32>, mut out: Disjoint<f32>) {
    let Some((_, out)) = out.own() else { return };
    ad::tape::<65536>();
    *out = ad::accumulate(|x| x.iter().product(), x);
}

/// Takes `steps` steps down the gradient, and writes what the closure computes on the way.
#[kernel]
pub fn descend(steps: u32, mut out: Disjoint<[f32; 3]>) {
    let Some((_, out)) = out.own() else { return };
    let mut x = [4.0, -3.0];
    for _ in 0..steps {
        let f = |&[a, b]: &[f32; 2]| {
            out[2] = a - 1.0;
            (a - 1.0).powi(2) + 2.0 * (b + a).powi(2)
        };
        let [by_a, by_b] = ad::grad(f, x);
        x = [x[0] - 0.1 * by_a, x[1] - 0.1 * by_b];
    }
    [out[0], out[1]] = x;
}

/// An array that is too long for registers, in and out.
#[kernel]
pub fn long_arrays(x: &[[f32; 200]], weights: &[[f32; 200]], mut out: Disjoint<[f32; 200]>) {
    if let Some((i, out)) = out.own() {
        let f = |x: &[f32; 200]| {
            ad::tape::<65536>();
            core::array::from_fn(|k| x[k] * x[199 - k])
        };
        *out = ad::vjp(f, x[i], weights[i]).1;
    }
}

/// The inner loop's count is the same in each round, and is read only in the rounds from `first` on.
#[allow(clippy::needless_range_loop, reason = "the index is to be checked")]
#[kernel]
pub fn guarded_count(x: Active<f32>, counts: &[u32], [rounds, first, which]: [usize; 3]) {
    let f = |x: &[f32]| {
        let mut product = x[0];
        for round in 0..rounds {
            if round >= first {
                product = (0..counts.get(which).copied().unwrap_or(1)).fold(product, |product, _| product * x[round]);
            }
        }
        product
    };
    ad::accumulate(f, x);
}
