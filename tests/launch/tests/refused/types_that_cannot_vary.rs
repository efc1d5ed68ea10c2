use warpsmith_device::ad::{self, Differentiable};
use warpsmith_device::kernel;

#[derive(Clone, Copy, Differentiable)]
enum Shape {
    Ball(f32),
}

#[derive(Clone, Copy, Differentiable)]
struct Named {
    size: f32,
    name: &'static str,
}

#[kernel]
pub fn without_a_buffer(x: &[f32]) {
    ad::accumulate(|_| 1.0_f32, x);
}

#[kernel]
pub fn kept_for_later(x: ad::Active<f32>) {
    let mut kept = x.values();
    ad::accumulate(|x| core::mem::replace(&mut kept, x)[0], x);
}

fn main() {}
