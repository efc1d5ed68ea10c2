//! The kernels of the manual.
#![no_std]
#![deny(unused)]

include!(concat!(env!("OUT_DIR"), "/examples.rs"));
