use warpsmith_device::{Disjoint, kernel, shared};

/// What a lock in a static asks of its contents.
fn hand_over(_: impl Send) {}

#[kernel]
fn hands_over(out: Disjoint<f32>) {
    hand_over(out);
    hand_over(shared!(u32));
}

fn main() {}
