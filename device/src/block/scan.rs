//! Reductions and scans within a block.

use crate::op::Operation;
use crate::shareable::{ShapeOf, Shareable, Value};
use crate::shared::allocate;
use crate::warp::{self, Lanes, SIZE};
use crate::{Shared, shared, sys, thread};

const MAX_WARPS: usize = 32;
/// With at most so many warps, reading every warp's result is cheaper than a second reduction by shuffles.
const FEW_WARPS: u32 = 8;

/// Where this thread stands in its block.
struct BlockPosition {
    /// Whether the build has proved that no thread has returned.
    is_whole_block: bool,
    /// Those of its warp that exist and have not returned.
    lanes: Lanes,
    warp: u32,
    warps: u32,
    is_last_lane: bool,
    has_whole_warps: bool,
}

/// A cell for each warp's total.
struct Totals<'a, T> {
    cells: &'a [Shared<T>],
    /// Whether a thread may still be reading them in an earlier call.
    are_in_use: bool,
}

impl<'a, T: 'static> Totals<'a, T> {
    #[inline(always)]
    fn own<S>() -> Self
    where
        T: Shareable<S>,
    {
        // SAFETY: the elements are `Shareable`.
        Self { cells: &unsafe { allocate::<[T; MAX_WARPS], _>(|| {}) }[..], are_in_use: true }
    }

    #[inline(always)]
    fn borrowed(cells: &'a [Shared<T>]) -> Self {
        Self { cells, are_in_use: false }
    }
}

/// The warps that have published a total.
#[derive(Clone, Copy)]
enum Warps {
    /// No thread of the block has returned.
    All,
    /// Bit `n` stands for warp `n`.
    Only(u32),
}

impl Warps {
    #[inline(always)]
    fn has(self, warp: u32) -> bool {
        match self {
            Self::All => true,
            Self::Only(mask) => mask >> warp & 1 != 0,
        }
    }
}

#[inline(always)]
fn combine_first<T: Shareable<S>, S>(warps: u32, cells: &[Shared<T>], operation: &impl Operation<T>) -> T {
    (1..warps).fold(cells[0].get(), |result, warp| operation.combine(result, cells[warp as usize].get()))
}

impl BlockPosition {
    #[inline(always)]
    fn here() -> Self {
        let (index, size) = (thread::index_in_block(), thread::block_size());
        let (warp, warps, has_whole_warps) = (index / SIZE, size.div_ceil(SIZE), size.is_multiple_of(SIZE));
        // SAFETY: the marker has no precondition.
        let is_whole_block = unsafe { sys::is_whole_block() };
        let (lanes, is_last_lane) = if is_whole_block {
            let is_whole = has_whole_warps || warp + 1 < warps;
            let lanes = if is_whole { Lanes::ALL } else { Lanes::new(!(u32::MAX << (size % SIZE))) };
            (lanes, index % SIZE == SIZE - 1 || !is_whole && index + 1 == size)
        } else {
            let lanes = Lanes::ALL.present();
            (lanes, index % SIZE == warp::highest(lanes.mask()))
        };
        Self { is_whole_block, lanes, warp, warps, is_last_lane, has_whole_warps }
    }

    /// Gives every thread each warp's total, which its last lane has.
    #[inline(always)]
    fn publish<T: Shareable<S>, S>(&self, totals: &Totals<T>, total: T) -> Warps {
        assert!(self.warps as usize <= totals.cells.len(), "the shared array needs a cell for each warp of the block");
        if self.is_whole_block && totals.are_in_use {
            thread::sync_block();
        }
        // SAFETY: a warp's number is below the number of warps, which was checked above.
        let cell = unsafe { totals.cells.get_unchecked(self.warp as usize) };
        if self.is_whole_block || thread::sync_block_count(true) == thread::block_size() {
            if self.is_last_lane {
                cell.set(total);
            }
            thread::sync_block();
            return Warps::All;
        }
        // Any warp may have returned, so every warp clears the mask. The counting barrier above orders that after an
        // earlier call's read of it.
        let mask = shared!(u32);
        if self.is_last_lane {
            cell.set(total);
            mask.set(0);
        }
        thread::sync_block();
        if self.is_last_lane {
            mask.fetch_or(1 << self.warp);
        }
        thread::sync_block();
        Warps::Only(mask.get())
    }

    #[inline(always)]
    fn reduce<T: Shareable<S>, S>(&self, totals: Totals<T>, value: T, operation: &impl Operation<T>) -> T {
        let (warps, cells) = (self.publish(&totals, self.lanes.reduce_by(value, operation)), totals.cells);
        if let Warps::Only(mut rest) = warps {
            let mut take_lowest = || {
                let warp = rest.trailing_zeros();
                rest &= rest.wrapping_sub(1);
                // If the mask is empty, the count of zeros is 32.
                (warp < self.warps).then(|| cells[warp as usize].get())
            };
            let mut result = take_lowest().unwrap_or(value);
            while let Some(total) = take_lowest() {
                result = operation.combine(result, total);
            }
            result
        } else if self.has_whole_warps && self.warps > FEW_WARPS && self.warps.is_power_of_two() {
            let total = cells[(warp::lane_id() & (self.warps - 1)) as usize].get();
            if self.warps == SIZE {
                Lanes::ALL.reduce_by(total, operation)
            } else {
                warp::butterfly(total, self.warps, operation)
            }
        } else {
            // Without a declared size, the usual ones are spared a loop.
            match self.warps {
                4 => combine_first(4, cells, operation),
                8 => combine_first(8, cells, operation),
                warps => combine_first(warps, cells, operation),
            }
        }
    }

    #[inline(always)]
    fn inclusive_scan<T: Shareable<S>, S>(&self, totals: Totals<T>, value: T, operation: &impl Operation<T>) -> T {
        let mut result = self.lanes.scan_by(value, operation);
        let warps = self.publish(&totals, result);
        for warp in (0..self.warps - 1).rev() {
            let total = totals.cells[warp as usize].get();
            if warp < self.warp && warps.has(warp) {
                result = operation.combine(total, result);
            }
        }
        result
    }

    #[inline(always)]
    fn exclusive_scan<T: Shareable<S>, S>(
        &self,
        totals: Totals<T>,
        value: T,
        start: T,
        operation: &impl Operation<T>,
    ) -> T {
        let in_warp = self.lanes.scan_by(value, operation);
        let warps = self.publish(&totals, in_warp);
        let mut result = start;
        for warp in 0..self.warps - 1 {
            let total = totals.cells[warp as usize].get();
            if warp < self.warp && warps.has(warp) {
                result = operation.combine(result, total);
            }
        }
        self.lanes.of_previous(in_warp).map_or(result, |below| operation.combine(result, below))
    }
}

/// All threads' `value` combined. Every thread gets the same result.
#[inline(always)]
#[must_use]
pub fn reduce<T>(value: Value<T, impl ShapeOf<T>>, operation: impl Operation<T>) -> T {
    BlockPosition::here().reduce(Totals::own(), value, &operation)
}

/// [`reduce`] in the caller's shared memory.
///
/// # Panics
/// If the block has more than `WARPS` warps.
#[inline(always)]
#[must_use]
pub fn reduce_in<T, const WARPS: usize>(
    cells: &Shared<[T; WARPS]>,
    value: Value<T, impl ShapeOf<T>>,
    operation: impl Operation<T>,
) -> T {
    BlockPosition::here().reduce(Totals::borrowed(&cells[..]), value, &operation)
}

/// The `value` of the threads up to and including this one, combined.
#[inline(always)]
#[must_use]
pub fn inclusive_scan<T>(value: Value<T, impl ShapeOf<T>>, operation: impl Operation<T>) -> T {
    BlockPosition::here().inclusive_scan(Totals::own(), value, &operation)
}

/// [`inclusive_scan`] in the caller's shared memory.
///
/// # Panics
/// If the block has more than `WARPS` warps.
#[inline(always)]
#[must_use]
pub fn inclusive_scan_in<T, const WARPS: usize>(
    cells: &Shared<[T; WARPS]>,
    value: Value<T, impl ShapeOf<T>>,
    operation: impl Operation<T>,
) -> T {
    BlockPosition::here().inclusive_scan(Totals::borrowed(&cells[..]), value, &operation)
}

/// `start`, combined with the `value` of the threads before this one.
#[inline(always)]
#[must_use]
pub fn exclusive_scan<T>(value: Value<T, impl ShapeOf<T>>, start: T, operation: impl Operation<T>) -> T {
    BlockPosition::here().exclusive_scan(Totals::own(), value, start, &operation)
}

/// [`exclusive_scan`] in the caller's shared memory.
///
/// # Panics
/// If the block has more than `WARPS` warps.
#[inline(always)]
#[must_use]
pub fn exclusive_scan_in<T, const WARPS: usize>(
    cells: &Shared<[T; WARPS]>,
    value: Value<T, impl ShapeOf<T>>,
    start: T,
    operation: impl Operation<T>,
) -> T {
    BlockPosition::here().exclusive_scan(Totals::borrowed(&cells[..]), value, start, &operation)
}
