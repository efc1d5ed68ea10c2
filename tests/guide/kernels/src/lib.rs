//! The kernels of `docs/writing-kernels.md`.
#![no_std]
#![deny(unused)]

include!(concat!(env!("OUT_DIR"), "/examples.rs"));
