//! Reductions and scans over the threads of a block, of any size and shape, in the order of
//! [`thread::index_in_block`].
//!
//! Every thread of the block must make the same call. If one has returned, the result is arbitrary. In a kernel that
//! declares its block size, only the code for that size remains.
//!
//! Each function brings its own shared memory, and spends a second barrier to keep it apart from its previous use. Its
//! `_in` form takes the memory from the caller, a cell per warp, and has one barrier. Put a
//! [`sync_block`](thread::sync_block) before that memory is used again.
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

use bytemuck::Pod;

use crate::op::Operation;
use crate::warp::{self, Lanes, SIZE};
use crate::{Shared, shared, thread};

const MAX_WARPS: usize = 32;
/// Up to here, reading every warp's result is cheaper than another round of shuffles.
const FEW_WARPS: u32 = 8;

/// Where this thread stands in its block.
struct Place {
    /// Those of its warp that exist.
    lanes: Lanes,
    warp: u32,
    warps: u32,
    is_last_lane: bool,
    has_whole_warps: bool,
}

impl Place {
    #[inline(always)]
    fn here() -> Self {
        let (index, size) = (thread::index_in_block(), thread::block_size());
        let (warp, warps, has_whole_warps) = (index / SIZE, size.div_ceil(SIZE), size.is_multiple_of(SIZE));
        let is_whole = has_whole_warps || warp + 1 < warps;
        let lanes = if is_whole { Lanes::ALL } else { Lanes::new(!(u32::MAX << (size % SIZE))) };
        let is_last_lane = index % SIZE == SIZE - 1 || !is_whole && index + 1 == size;
        Self { lanes, warp, warps, is_last_lane, has_whole_warps }
    }

    /// Gives every thread each warp's total, which its last lane has.
    #[inline(always)]
    fn publish<T: Pod>(&self, totals: &[Shared<T>], total: T) {
        assert!(self.warps as usize <= totals.len(), "the shared array needs a cell for each warp of the block");
        if self.is_last_lane {
            // SAFETY: a warp's number is below the number of warps, which was checked above.
            unsafe { totals.get_unchecked(self.warp as usize) }.set(total);
        }
        thread::sync_block();
    }

    /// The totals of the warps below this one, combined with `value`.
    #[inline(always)]
    fn after_lower_warps<T: Pod>(&self, totals: &[Shared<T>], mut value: T, operation: &impl Operation<T>) -> T {
        for warp in (0..self.warps - 1).rev() {
            let total = totals[warp as usize].get();
            if warp < self.warp {
                value = operation.combine(total, value);
            }
        }
        value
    }
}

/// Shared memory that no thread is still reading from an earlier call.
#[inline(always)]
fn fresh_cells<T: Pod>() -> &'static Shared<[T; MAX_WARPS]> {
    thread::sync_block();
    shared!([T; MAX_WARPS])
}

/// All threads' `value` combined. Every thread gets the same result.
#[inline(always)]
#[must_use]
pub fn reduce<T: Pod>(value: T, operation: impl Operation<T>) -> T {
    let place = Place::here();
    let total = place.lanes.reduce_by(value, &operation);
    reduce_warps(&place, &fresh_cells()[..], total, &operation)
}

/// [`reduce`] in the caller's shared memory.
///
/// # Panics
/// If the block has more than `WARPS` warps.
#[inline(always)]
#[must_use]
pub fn reduce_in<T: Pod, const WARPS: usize>(cells: &Shared<[T; WARPS]>, value: T, operation: impl Operation<T>) -> T {
    let place = Place::here();
    reduce_warps(&place, &cells[..], place.lanes.reduce_by(value, &operation), &operation)
}

#[inline(always)]
fn reduce_warps<T: Pod>(place: &Place, totals: &[Shared<T>], total: T, operation: &impl Operation<T>) -> T {
    place.publish(totals, total);
    if place.has_whole_warps && place.warps > FEW_WARPS && place.warps.is_power_of_two() {
        let total = totals[(warp::lane_id() & (place.warps - 1)) as usize].get();
        if place.warps == SIZE {
            Lanes::ALL.reduce_by(total, operation)
        } else {
            warp::butterfly(total, place.warps, operation)
        }
    } else {
        (1..place.warps).fold(totals[0].get(), |result, warp| operation.combine(result, totals[warp as usize].get()))
    }
}

/// The `value` of the threads up to and including this one, combined.
#[inline(always)]
#[must_use]
pub fn inclusive_scan<T: Pod>(value: T, operation: impl Operation<T>) -> T {
    inclusive_scan_in(fresh_cells(), value, operation)
}

/// [`inclusive_scan`] in the caller's shared memory.
///
/// # Panics
/// If the block has more than `WARPS` warps.
#[inline(always)]
#[must_use]
pub fn inclusive_scan_in<T: Pod, const WARPS: usize>(
    cells: &Shared<[T; WARPS]>,
    value: T,
    operation: impl Operation<T>,
) -> T {
    let place = Place::here();
    let in_warp = place.lanes.scan_by(value, &operation);
    place.publish(&cells[..], in_warp);
    place.after_lower_warps(&cells[..], in_warp, &operation)
}

/// `start`, combined with the `value` of the threads before this one.
#[inline(always)]
#[must_use]
pub fn exclusive_scan<T: Pod>(value: T, start: T, operation: impl Operation<T>) -> T {
    exclusive_scan_in(fresh_cells(), value, start, operation)
}

/// [`exclusive_scan`] in the caller's shared memory.
///
/// # Panics
/// If the block has more than `WARPS` warps.
#[inline(always)]
#[must_use]
pub fn exclusive_scan_in<T: Pod, const WARPS: usize>(
    cells: &Shared<[T; WARPS]>,
    value: T,
    start: T,
    operation: impl Operation<T>,
) -> T {
    let place = Place::here();
    let in_warp = place.lanes.scan_by(value, &operation);
    place.publish(&cells[..], in_warp);
    let mut result = start;
    for warp in 0..place.warps - 1 {
        let total = cells[warp as usize].get();
        if warp < place.warp {
            result = operation.combine(result, total);
        }
    }
    place.lanes.of_previous(in_warp).map_or(result, |below| operation.combine(result, below))
}
