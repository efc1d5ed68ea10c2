//! Loads and launches Rust GPU kernels, on CUDA or on an emulator.
//!
//! ```
//! # mod example_kernel {
//! // The kernel crate, which `warpsmith-build` compiles from build.rs.
//! use warpsmith_device::{Disjoint, kernel};
//!
//! #[kernel]
//! pub fn saxpy(a: f32, x: &[f32], mut y: Disjoint<f32>) {
//!     if let Some((i, y)) = y.own() {
//!         *y += a * x[i];
//!     }
//! }
//! # }
//!
//! // The program, which depends on that crate.
//! use warpsmith::{Bundle, Device, Grid};
//!
//! # #[cfg(false)]
//! static KERNELS: Bundle = warpsmith::include_kernels!(example_kernel);
//!
//! # #[allow(non_snake_case)] fn run(KERNELS: Bundle) -> warpsmith::Result<()> {
//! let device = Device::auto()?;
//! let module = device.load(&KERNELS)?;
//! let x = device.upload(&[1.0, 2.0, 3.0])?;
//! let mut y = device.upload(&[0.5; 3])?;
//! module.launch(example_kernel::saxpy, Grid::cover(y.len()), (2.0, &x, &mut y))?;
//! assert_eq!(y.download()?, [2.5, 4.5, 6.5]);
//! # Ok(()) }
//! ```
//!
//! A [`Device`] is a GPU or the emulator. It holds [`Buffer`]s and loads a [`Bundle`], which `warpsmith-build`
//! compiled from a kernel crate, as a [`Module`]. PTX from anywhere else loads as a [`RawModule`]. Work runs on
//! the device's default [`Stream`] unless it names another, and a [`Graph`] repeats work that was captured once.
//!
//! The CUDA driver is opened at run time, so the build needs no toolkit, and the same program starts on a machine that
//! has no driver. All types here are `Send` and `Sync`.
//!
//! # Cargo features
//!
//! | Feature | Meaning |
//! |---|---|
//! | `emulator`, on by default | The device that runs PTX on the CPU. It needs a 64-bit, little-endian host. |
//! | `cudarc` | `Device::from_cudarc` and `Stream::from_cudarc`, to work in a program that uses the `cudarc` crate. |
#![warn(missing_debug_implementations)]

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;
pub mod args;
mod backend;
mod buffer;
mod bundle;
mod capability;
mod device;
mod embed;
mod env;
mod error;
mod event;
mod freeze;
mod graph;
mod grid;
mod group;
#[cfg(feature = "cudarc")]
mod interop;
mod managed;
mod module;
mod panic;
mod pinned;
mod properties;
mod raw_module;
mod resource;
mod signature;
mod stream;
mod stream_state;
mod tensor;
mod tensor_map;
mod usage;
mod variable;
mod view;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// The version of cudarc whose contexts, streams and slices the runtime takes.
#[cfg(feature = "cudarc")]
pub use cudarc;
/// The derive expands to paths in `warpsmith_device`, so a crate that uses it depends on that crate too.
pub use warpsmith_device::DeviceCopy;
pub use warpsmith_device::launch::{Finding, Handle, KernelInfo, MissingInstance, UnsafeHandle};
pub use warpsmith_device::{NoUninit, Pod, Resident, Variable, VariableInfo, Zeroable};
#[cfg(feature = "emulator")]
pub use warpsmith_emulator::{Check as EmulatorCheck, Options as EmulatorOptions, Profile};
pub use warpsmith_ptx::Version;
pub use warpsmith_ptx::tensor_map::BrokenRule as TensorMapRule;

pub use crate::buffer::Buffer;
pub use crate::bundle::{Bundle, Entry, Image, Location};
pub use crate::capability::ComputeCapability;
pub use crate::device::Device;
pub use crate::error::{
    ArgumentError, DriverErrorKind, Error, GridError, ManagedError, Result, ShapeError, TensorMapError,
};
pub use crate::event::Event;
pub use crate::graph::Graph;
pub use crate::grid::{Dim, Grid};
pub use crate::group::LoadedGroup;
pub use crate::module::Module;
pub use crate::panic::KernelPanic;
pub use crate::pinned::{Pinned, Transfer};
pub use crate::properties::{DeviceLimits, DeviceProperties, HostAtomics, KernelProperties};
pub use crate::raw_module::RawModule;
pub use crate::signature::{Parameter, Signature};
pub use crate::stream::{CaptureStatus, Stream};
pub use crate::tensor::{TensorView, TensorViewMut};
pub use crate::tensor_map::{EncodedTensorMap, TensorMap, TensorMapElement, TensorMapMut};
pub use crate::view::{View, ViewMut};

/// No lock here is held while its data is half changed, so one that a panic has poisoned is still good.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
