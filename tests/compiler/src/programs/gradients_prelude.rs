// What the programs of gradients.rs share. This file is text to the generator, and is compiled with its output.

use core::cell::Cell;

use warpsmith_device::math::*;
use warpsmith_device::{ad, kernel};

macro_rules! entry {
    ($name:ident, $direction:ident, $run:path) => {
        #[kernel]
        pub unsafe fn $name(input: *const u64, results: *mut [f64; 5]) {
            // SAFETY: one thread is launched, with four floats and eight words.
            unsafe { *results = $direction(|x| $run(x, &*input.add(4).cast()), *input.cast()) }
        }
    };
}

fn value(f: impl Fn(&[f64; 4]) -> f64, x: [f64; 4]) -> [f64; 5] {
    [f(&x); 5]
}

fn forwards(f: impl Fn(&[f64; 4]) -> f64, x: [f64; 4]) -> [f64; 5] {
    let mut results = [0.0; 5];
    for axis in 0..core::hint::black_box(4) {
        (results[4], results[axis]) = ad::jvp(&f, x, core::array::from_fn(|index| f64::from(index == axis)));
    }
    results
}

fn reverse(f: impl Fn(&[f64; 4]) -> f64, x: [f64; 4]) -> [f64; 5] {
    let with_tape = |x: &[f64; 4]| {
        ad::tape::<TAPE_BYTES>();
        f(x)
    };
    let (value, [a, b, c, d]) = ad::value_and_grad(with_tape, x);
    [a, b, c, d, value]
}

/// Mixes a value into the result, so that every float that a program computes counts.
trait Note: Copy {
    fn note(self, _: &Cell<f64>) {}
}

macro_rules! without_effect {
    ($($type:ty),*) => { $(impl Note for $type {})* };
}
without_effect!(bool, u8, i8, u16, i16, u32, i32, u64, i64, u128, i128, usize);

impl<T: Note, const N: usize> Note for [T; N] {
    fn note(self, result: &Cell<f64>) {
        self.into_iter().for_each(|element| element.note(result));
    }
}

/// Replaces any NaN with a number.
trait Tame {
    fn tame(self) -> Self;
}

macro_rules! floats {
    ($($type:ty),*) => {$(
        impl Tame for $type {
            fn tame(self) -> Self {
                if self.is_nan() { 0.123 } else { self }
            }
        }

        /// A large value would drown the others.
        impl Note for $type {
            fn note(self, result: &Cell<f64>) {
                let x = f64::from(self);
                result.set(0.97 * result.get() + if x.abs() < 100.0 { x / (2.0 + x * x).sqrt() } else { 1.0 });
            }
        }
    )*};
}
floats!(f32, f64);
