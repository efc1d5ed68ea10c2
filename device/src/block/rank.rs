//! Where each of a block's digits goes in a stable sort: one pass of a radix sort.

use crate::op::Sum;
use crate::thread::{block_size, index_in_block, sync_block};
use crate::warp::{self, SIZE};
use crate::{Shared, bits, unroll};

/// The place in its tile of this thread's `item` of `items`, where each warp holds a run of the tile, and its lanes
/// take turns. Loads in this order are coalesced, and [`Ranking`] counts in it.
#[inline(always)]
pub fn warp_striped(item: usize, items: usize) -> usize {
    let thread = index_in_block();
    (thread / SIZE * SIZE * items as u32 + thread % SIZE) as usize + item * SIZE as usize
}

/// One value of the digit, in a block's tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bin {
    /// The value.
    pub digit: u32,
    /// How many items have a smaller one.
    pub start: u32,
    /// How many have this one.
    pub count: u32,
}

/// The digits of `BITS` bits that a block holds, `ITEMS` in each thread, once they have been counted.
///
/// The two steps let a kernel publish its [counts](Self::bin) to other blocks before it spends time on the
/// [ranks](Self::ranks). All threads of the block take both.
///
/// ```
/// use warpsmith_device::block::{Ranking, warp_striped};
/// use warpsmith_device::shared;
///
/// /// Where this thread's 4 of 512 bytes go, if a block of 128 sorts them by their low 4 bits.
/// fn places(tile: &[u8; 512]) -> [u32; 4] {
///     let digits = core::array::from_fn(|item| tile[warp_striped(item, 4)].into());
///     Ranking::<4, 4>::count(&shared!([u32; 4 << 4])[..], digits).ranks()
/// }
/// ```
#[derive(Debug)]
#[must_use]
pub struct Ranking<'a, const BITS: u32, const ITEMS: usize> {
    /// For each item, the rank of this warp's next one with its digit.
    next: [&'a Shared<u32>; ITEMS],
    bin: Option<Bin>,
}

impl<'a, const BITS: u32, const ITEMS: usize> Ranking<'a, BITS, ITEMS> {
    /// Counts the low `BITS` bits of each thread's `digits`, whose order is that of [`warp_striped`]. It starts and
    /// ends with a barrier.
    ///
    /// # Panics
    /// If a thread has returned, and unless the block has whole warps and at least `1 << BITS` threads, and there are as many `counters` for each
    /// warp.
    #[inline(always)]
    #[track_caller]
    pub fn count(counters: &'a [Shared<u32>], digits: [u32; ITEMS]) -> Self {
        const { assert!(BITS <= 10, "a digit has at most 10 bits") };
        let (thread, threads, bins) = (index_in_block() as usize, block_size() as usize, 1 << BITS);
        let (warps, lanes) = (threads / SIZE as usize, SIZE as usize);
        assert!(threads == warps * lanes && threads >= bins, "ranking needs whole warps, and a thread for each digit");
        assert!(counters.len() >= warps * bins, "ranking needs a counter for each digit and each warp");
        let row = &counters[thread / lanes * bins..][..bins];

        super::meet();
        for round in 0..bins.div_ceil(lanes) {
            unroll!();
            row.get(round * lanes + thread % lanes).inspect(|counter| counter.set(0));
        }
        warp::sync();
        let mut next = [&row[0]; ITEMS];
        for (next, digit) in next.iter_mut().zip(digits) {
            unroll!();
            *next = &row[digit as usize % bins];
            next.fetch_add(1);
        }
        sync_block();

        let (mut before, mut count) = ([0; SIZE as usize], 0);
        if thread < bins {
            for warp in 0..warps {
                unroll!();
                before[warp] = count;
                count += counters[warp * bins + thread].get();
            }
        }
        let start = super::exclusive_scan(count, 0, Sum);
        if thread < bins {
            for warp in 0..warps {
                unroll!();
                counters[warp * bins + thread].set(start + before[warp]);
            }
        }
        sync_block();
        Self { next, bin: (thread < bins).then_some(Bin { digit: thread as u32, start, count }) }
    }

    /// The bin whose digit is this thread's number, if there is one.
    #[inline(always)]
    pub fn bin(&self) -> Option<Bin> {
        self.bin
    }

    /// Each item's place in the tile after a stable sort by digit. Put a barrier before the counters are used again.
    #[inline(always)]
    pub fn ranks(self) -> [u32; ITEMS] {
        let (below, mut ranks) = (!(u32::MAX << warp::lane_id()), [0; ITEMS]);
        for (rank, next) in ranks.iter_mut().zip(self.next) {
            unroll!();
            // The counters' addresses differ as the digits do, which therefore need no registers of their own.
            let (peers, first) = (lanes_with_same::<BITS>(next.address() / 4), next.get());
            warp::sync();
            next.set(first.wrapping_add(peers.count_ones()));
            warp::sync();
            *rank = first.wrapping_add((peers & below).count_ones());
        }
        ranks
    }
}

/// The lanes whose `value` has the same low `BITS` bits as the caller's.
///
/// `warp::match_any` takes a step for each distinct value, and most of a warp's digits differ. Here there is a vote for each bit. From five of those,
/// each lane finds the lanes whose bits spell its own number, and is then asked by them.
#[inline(always)]
fn lanes_with_same<const BITS: u32>(value: u32) -> u32 {
    const LANE_BITS: u32 = SIZE.ilog2();
    /// The table of `a & !(b ^ c)`.
    const AND_EQUAL: u8 = 0x90;
    let mut peers = u32::MAX;
    for part in 0..BITS.div_ceil(LANE_BITS) {
        unroll!();
        let (value, mut spelling) = (value >> (part * LANE_BITS), u32::MAX);
        for bit in 0..LANE_BITS.min(BITS - part * LANE_BITS) {
            unroll!();
            let wanted = (warp::lane_id() >> bit & 1).wrapping_neg();
            spelling = bits::lop3::<AND_EQUAL>(spelling, warp::ballot(value & 1 << bit != 0), wanted);
        }
        peers &= warp::shuffle(spelling, value);
    }
    peers
}
