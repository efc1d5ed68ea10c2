//! The asynchronous copies that a warp has started and not yet waited for.

use super::registers::Mask;

#[derive(Default)]
pub(crate) struct Copies {
    /// How many groups each lane has committed.
    pub groups: [u64; 32],
    /// The oldest first.
    pub in_flight: Vec<AsyncCopy>,
}

/// What one `cp.async` has still to write.
pub(crate) struct AsyncCopy {
    pub lanes: Mask,
    /// The number of its group in each lane.
    pub groups: [u64; 32],
    /// In shared memory.
    pub addresses: [u64; 32],
    pub bytes: u64,
    /// The data, 4 bytes at a time.
    pub words: [[u64; 32]; 4],
}
