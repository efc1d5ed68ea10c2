//! The built-in kernels against `std`, on seeded inputs, with the emulator's checks on.

mod assembled;
mod calls;
mod histogram;
mod large;
mod numbers;
mod reduce;
mod scan;
mod select;
mod sort;
mod support;
