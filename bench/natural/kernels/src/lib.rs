//! Kernels in safe Rust, in a module for each file in `bench/cuda/natural`.
//!
//! Each was written once, from the manual without its advice on speed, and before any of its code was looked at. Change
//! one only to fix a compile error or a wrong result: a tuned kernel no longer shows what a newcomer gets.
//!
//! The C++ has the same algorithm, thread mapping and precision, with the 32-bit indices that are usual there.
#![no_std]
#![forbid(unsafe_code)]

pub mod graphs;
pub mod hashing;
pub mod imaging;
pub mod learning;
pub mod simulation;
pub mod unseen;
