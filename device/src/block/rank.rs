//! Where each of a block's digits goes in a stable sort: one pass of a radix sort.

use crate::op::Sum;
use crate::thread::{block_size, index_in_block, sync_block};
use crate::warp::{self, Lanes, SIZE, highest};
use crate::{Shared, bits, ptx, sys, unroll};

/// The place in its tile of this thread's `item` of `items`, where each warp holds a run of the tile, and its lanes take turns.
/// Loads in this order are coalesced, and [`Ranking`] counts in it.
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
/// The two steps let a kernel publish its [counts](Self::bin) to other blocks before it spends time on the [ranks](Self::ranks).
/// All threads of the block take both.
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
    /// For each digit, the rank of this warp's next item.
    next: &'a [Shared<u32>],
    digits: [u32; ITEMS],
    bin: Option<Bin>,
}

impl<'a, const BITS: u32, const ITEMS: usize> Ranking<'a, BITS, ITEMS> {
    /// Counts the low `BITS` bits of each thread's `digits`, whose order is that of [`warp_striped`]. It starts and ends with a barrier.
    ///
    /// # Panics
    /// Unless the block has whole warps and at least `1 << BITS` threads, and there are as many `counters` for each warp.
    #[inline(always)]
    #[track_caller]
    pub fn count(counters: &'a [Shared<u32>], mut digits: [u32; ITEMS]) -> Self {
        const { assert!(BITS <= 10, "a digit has at most 10 bits") };
        let (thread, threads, bins) = (index_in_block() as usize, block_size() as usize, 1 << BITS);
        let (warps, lanes) = (threads / SIZE as usize, SIZE as usize);
        assert!(threads == warps * lanes && threads >= bins, "ranking needs whole warps, and a thread for each digit");
        assert!(counters.len() >= warps * bins, "ranking needs a counter for each digit and each warp");
        let next = &counters[thread / lanes * bins..][..bins];

        sync_block();
        for round in 0..bins.div_ceil(lanes) {
            unroll!();
            next.get(round * lanes + thread % lanes).inspect(|counter| counter.set(0));
        }
        warp::sync();
        for digit in &mut digits {
            unroll!();
            *digit %= bins as u32;
            next[*digit as usize].fetch_add(1);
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
        Self { next, digits, bin: (thread < bins).then_some(Bin { digit: thread as u32, start, count }) }
    }

    /// The bin whose digit is this thread's number, if there is one.
    #[inline(always)]
    pub fn bin(&self) -> Option<Bin> {
        self.bin
    }

    /// Each item's place in the tile after a stable sort by digit. Put a barrier before the counters are used again.
    #[inline(always)]
    pub fn ranks(self) -> [u32; ITEMS] {
        let (lane, mut ranks) = (warp::lane_id(), [0; ITEMS]);
        for (rank, digit) in ranks.iter_mut().zip(self.digits) {
            unroll!();
            let peers = lanes_with_digit::<BITS>(digit);
            let (last, earlier) = (highest(peers), (peers & !(u32::MAX << lane)).count_ones());
            let mut first = 0;
            if lane == last {
                first = self.next[digit as usize % (1 << BITS)].fetch_add(earlier + 1);
            }
            *rank = Lanes::ALL.shuffle(first, last).wrapping_add(earlier);
        }
        ranks
    }
}

/// `warp::match_any`, by a vote for each bit. That instruction takes a step for each distinct value, and most of a warp's digits differ.
#[inline(always)]
fn lanes_with_digit<const BITS: u32>(digit: u32) -> u32 {
    let mut peers = u32::MAX;
    for pair in 0..BITS / 2 {
        unroll!();
        peers = bits::lop3::<0x80>(peers, lanes_with_bit(digit, 2 * pair), lanes_with_bit(digit, 2 * pair + 1));
    }
    if BITS % 2 == 1 { peers & lanes_with_bit(digit, BITS - 1) } else { peers }
}

/// The lanes in which this bit is as in the caller's.
#[inline(always)]
fn lanes_with_bit(digit: u32, bit: u32) -> u32 {
    if !sys::since(70) {
        let is_set = digit >> bit & 1 != 0;
        return warp::ballot(is_set) ^ if is_set { 0 } else { u32::MAX };
    }
    let lanes;
    // SAFETY: it accesses no memory, and the mask includes the calling lane. LLVM would write a selection and an `xor` for the `not`.
    unsafe {
        ptx!("{{ .reg .pred p; setp.ne.u32 p, {1}, 0; vote.sync.ballot.b32 {0}, p, 0xffffffff; @!p not.b32 {0}, {0}; }}",
            lateout(reg32) lanes, in(reg32) digit & 1 << bit, options(nomem, nostack));
    }
    lanes
}
