use warpsmith_device::disjoint::GridStride;
use warpsmith_device::{Disjoint, kernel};

type Forever = &'static [f32];

#[kernel]
fn static_behind_an_alias(_: Forever) {}

#[kernel]
fn owns_twice(mut out: Disjoint<f32>) {
    let first = out.own();
    let second = out.own();
    drop((first, second));
}

#[kernel]
fn iterates_twice(mut out: Disjoint<f32, GridStride>) {
    for _ in out.own().zip(out.own()) {}
}

#[kernel]
fn keeps_an_element(mut out: Disjoint<f32>) {
    let _: &'static mut f32 = out.own().unwrap().1;
}

#[kernel]
fn copies_the_output(out: Disjoint<f32>) {
    drop((out, out));
}

fn main() {}
