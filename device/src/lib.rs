//! The `no_std` library that Warpsmith's GPU kernels call.
//!
//! ```
//! use warpsmith_device::{Disjoint, kernel};
//!
//! #[kernel]
//! pub fn saxpy(a: f32, x: &[f32], mut y: Disjoint<f32>) {
//!     if let Some((i, y)) = y.own() {
//!         *y += a * x[i];
//!     }
//! }
//! ```
//!
//! A kernel crate compiles for the host too, where each kernel is a typed handle to launch. Functions that need a GPU,
//! such as [`thread::thread_idx`], panic when they are called on the host.
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch, link_llvm_intrinsics), allow(internal_features))]

pub mod atomic;
mod contract;
mod copy;
pub mod disjoint;
mod fingerprint;
pub mod launch;
pub mod math;
#[cfg(all(target_arch = "nvptx64", feature = "panic-handler"))]
mod panic;
mod param;
mod print;
mod reflect;
mod shared;
mod sys;
pub mod thread;
mod variable;
pub mod warp;

pub use bytemuck::{Pod, Zeroable};
pub use copy::DeviceCopy;
pub use disjoint::Disjoint;
pub use shared::{Shared, dynamic_shared, dynamic_shared_bytes};
pub use variable::{Resident, Variable, VariableInfo};
pub use warpsmith_macros::{DeviceCopy, constant, global, kernel};

/// What the macros expand to. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub mod contract {
        pub use crate::contract::*;
    }
    pub use crate::fingerprint::Fingerprint;
    pub use crate::param::{Buffer, Descriptor, Layout, Param};
    pub use crate::variable::VariableDescriptor;
    pub use crate::print::print;
    pub use crate::shared::allocate_shared;
    pub use crate::sys::reflect;
}
