//! Sorts, scans, reductions, selections and histograms of [`warpsmith`]'s buffers.
//!
//! ```
//! use warpsmith_algorithms::Algorithms;
//!
//! let device = warpsmith::Device::auto()?;
//! let algorithms = Algorithms::new(&device)?;
//! let (mut keys, mut values) = (device.upload(&[30_u32, 10, 20])?, device.upload(&[0.5_f32, 1.0, 2.0])?);
//! algorithms.sort_pairs(&mut keys, &mut values)?;
//! algorithms.inclusive_sum(&mut keys)?;
//! assert_eq!((keys.download()?, algorithms.sum(&values)?), (vec![10, 30, 60], 3.5));
//! # Ok::<(), warpsmith::Error>(())
//! ```
//!
//! [`OnStream`] has all the calls. Their kernels for the built-in types come with the crate, for sm_75 and later, so it
//! needs no build script. For a type or an operation of your own, instantiate one of [`kernels`] in your kernel crate.
#![cfg_attr(target_arch = "nvptx64", no_std)]
#![warn(missing_debug_implementations)]

#[cfg(not(target_arch = "nvptx64"))]
mod host;
pub mod kernels;

#[cfg(not(target_arch = "nvptx64"))]
pub use host::{Algorithms, Error, Flag, KERNELS, Key, Number, OnStream, Result, scratch};

/// The most elements of any input: 2^32 - 2^16. Indices and counts are `u32`s, and the sort keeps a flag among their
/// values.
pub const MAX_LEN: usize = (u32::MAX - 0xffff) as usize;
