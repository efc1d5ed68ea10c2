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
//! Put that in a `#![no_std]` library crate. `warpsmith-build` compiles the crate to PTX from a build script, and
//! `warpsmith` launches it. It compiles for the host too, where each kernel is a [typed handle](launch). Functions that
//! need a GPU, such as [`thread::thread_idx`], panic when they are called on the host, outside the module `testing`.
//!
//! | To | Use |
//! |---|---|
//! | define a kernel, its block size and its contract | [`#[kernel]`](kernel) |
//! | pass a struct | [`DeviceCopy`](trait@DeviceCopy), or [`Params`] if it holds buffers |
//! | take shapes and strides, or many buffers | [`tensor`], [`list`] |
//! | write output | [`Disjoint`] and its [partitions](disjoint), [`TensorMut`], [`Scatter`], or [atomics](atomic) |
//! | use another crate's generic kernel, or pass one an operation | [`instantiate!`], [`Closure`] |
//! | let the host set a static | [`#[constant]`](constant), [`#[global]`](global) |
//! | find a thread's place | [`thread`] |
//! | work together in a block | [`shared!`], [`thread::sync_block`], [`block`], [`staging!`] |
//! | work together in a warp | [`warp`], and [`mma`] for tensor cores |
//! | work together in a cluster, or in the whole grid | [`cluster`], [`grid`] |
//! | run an H100's tensor cores at full speed | [`pipeline`], with [`tma`], [`wgmma`] and [`mbarrier`] |
//! | reduce a tuple or a struct | [`shareable`] |
//! | compute | [`math`], [`float`], [`bits`] |
//! | differentiate | [`ad`] |
//! | be generic over float types | [`float::Real`] |
//! | move data faster | [`vector`], [`cache`], [`async_copy`] |
//! | steer the compiler | [`reflect!`], [`has_feature!`], [`unroll!`], [`ptx!`] |
//! | debug | [`println!`] |
//!
//! # Cargo features
//!
//! | Feature | Meaning |
//! |---|---|
//! | `panic-handler`, on by default | Reports a panic to the host. Leave it out to write your own `#[panic_handler]`. |
//! | `glam` | The `glam` crate's float vectors and matrices as kernel data, and as variables for [`ad`]. |
//! | `half` | The `half` crate's `f16` and `bf16` as kernel data. |
//! | `testing` | The module `testing`, which runs a warp or a block on the host for unit tests. |
//!
//! # Under another name
//!
//! The attributes and the derive expand to paths in `::warpsmith_device`. If Cargo.toml renames the dependency, say to
//! `gpu`, put `extern crate gpu as warpsmith_device;` in the crate's root.
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(allow_internal_unstable, asm_experimental_arch))]
#![cfg_attr(target_arch = "nvptx64", allow(internal_features))]
#![warn(missing_debug_implementations)]

#[cfg(all(feature = "testing", not(target_arch = "nvptx64")))]
extern crate std;

pub mod ad;
pub mod async_copy;
pub mod atomic;
pub mod bits;
pub mod block;
pub mod cache;
mod closure;
pub mod cluster;
mod contract;
mod copy;
mod declaration;
pub mod disjoint;
mod fingerprint;
pub mod float;
pub mod grid;
mod instance;
pub mod launch;
pub mod list;
pub mod math;
pub mod mbarrier;
pub mod mma;
pub mod op;
#[cfg(all(target_arch = "nvptx64", feature = "panic-handler"))]
mod panic;
mod param;
pub mod pipeline;
mod print;
mod ptx;
mod reflect;
pub mod shareable;
mod shared;
#[cfg_attr(all(feature = "testing", not(target_arch = "nvptx64")), path = "testing/sys.rs")]
mod sys;
pub mod tensor;
#[cfg(all(feature = "testing", not(target_arch = "nvptx64")))]
pub mod testing;
pub mod thread;
pub mod tma;
mod unroll;
mod variable;
pub mod vector;
pub mod warp;
pub mod wgmma;

pub use bytemuck::{NoUninit, Pod, Zeroable};
pub use closure::{Closure, Function};
pub use copy::DeviceCopy;
pub use disjoint::Disjoint;
pub use list::{List, ListMut};
pub use shareable::Shareable;
pub use shared::{Shared, SharedElement, dynamic_shared, dynamic_shared_bytes, dynamic_shared_unchecked};
pub use tensor::{Scatter, Tensor, TensorMut};
pub use variable::{Resident, Variable, VariableInfo};
pub use warpsmith_macros::{DeviceCopy, Params, Shareable, closure, constant, global, instantiate, kernel};

/// For the macros and the runtime, each of exactly this version. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub mod contract {
        pub use crate::contract::*;
    }
    #[cfg(not(target_arch = "nvptx64"))]
    pub use inventory::submit;
    pub use warpsmith_abi::descriptor::{KernelDescriptor, VariableDescriptor};
    pub use warpsmith_abi::feature_marker;
    pub use warpsmith_abi::launch::LaunchProperties;
    pub use warpsmith_abi::param::{MAX_PARAMS, ParamDescriptor};
    pub use warpsmith_macros::ptx_on_host;

    pub use crate::declaration::{ContractPart, Declaration, in_range, kernel_descriptor};
    pub use crate::fingerprint::Fingerprint;
    pub use crate::instance::{Instance, Template, same_instances};
    pub use crate::launch::private::*;
    pub use crate::param::{Param, Returns, Same, Slots, Static, fields};
    pub use crate::print::print;
    #[cfg(not(target_arch = "nvptx64"))]
    pub use crate::ptx::needs_gpu;
    pub use crate::shared::{allocate_aligned, allocate_shared};
    pub use crate::sys::reflect;
    pub use crate::unroll::unroll;
    pub use crate::variable::private::*;
}
