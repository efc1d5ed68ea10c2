//! Kernels that take gradients.
#![no_std]

pub mod fit;
pub mod forces;
