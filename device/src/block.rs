//! What the threads of a block do together.
//!
//! | To | Use |
//! |---|---|
//! | combine their values | [`reduce`], [`inclusive_scan`], [`exclusive_scan`] |
//! | read a slice of any length in wide accesses | [`for_each`] |
//! | load and store a tile, of which each thread holds some neighbours | [`Staging`] |
//! | sort a tile | [`Staging::sort`], or [`Ranking`] for one digit |
//!
//! # Reductions and scans
//!
//! The block has any size and shape, and its order is that of [`index_in_block`](crate::thread::index_in_block).
//!
//! The value is a number, a tuple or anything else that is [`Shareable`](trait@crate::Shareable).
//!
//! Every thread of the block that has not returned must make the same call, and the result covers just those. In a kernel
//! that declares its block size, only the code for that size remains.
//!
//! Each function brings its own shared memory, and spends a second barrier to keep it apart from its previous use. Its
//! `_in` form takes the memory from the caller, a cell per warp, and has one barrier. Put a
//! [`sync_block`](crate::thread::sync_block) before that memory is used again.
//!
//! Unless the build can prove that no thread has returned, a call counts the threads first. That takes a vote, and in the
//! `_in` forms another barrier. A block in which some are missing spends one more.
//!
//! ```
//! use warpsmith_device::op::{Max, Sum};
//! use warpsmith_device::{block, shared};
//!
//! fn share_of_largest(value: f32) -> f32 {
//!     value / block::reduce(value, Max)
//! }
//!
//! fn running_total_of_256(value: u32) -> u32 {
//!     block::inclusive_scan_in(shared!([u32; 8]), value, Sum)
//! }
//! ```

mod key;
mod rank;
mod read;
mod scan;
mod sort;
mod staging;

pub use key::Key;
pub use rank::{Bin, Ranking, warp_striped};
pub use read::for_each;
pub use scan::{exclusive_scan, exclusive_scan_in, inclusive_scan, inclusive_scan_in, reduce, reduce_in};
pub use staging::Staging;

use crate::{sys, thread};

/// A barrier before work of which each thread has a share. It counts them unless the build can prove that all are there.
#[inline(always)]
#[track_caller]
fn meet() {
    // SAFETY: the marker has no precondition.
    if unsafe { sys::is_whole_block() } {
        thread::sync_block();
    } else {
        let is_whole = thread::sync_block_count(true) == thread::block_size();
        assert!(is_whole, "a staging or a ranking needs every thread of the block; let none return before it");
    }
}
