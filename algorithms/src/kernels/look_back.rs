//! How a block learns, within one launch, what all earlier tiles come to.
//!
//! Each tile publishes its total. The last of a group of 32 also publishes the group's total, and then the total of all
//! groups so far. A tile combines the totals of its group in a fixed tree, and those of earlier groups from left to
//! right, starting at the latest running total that it finds. Whichever that is, the operations are the same, so a sum
//! of floats has the same bits in each run.

use warpsmith_device::atomic::Ordering::Relaxed;
use warpsmith_device::atomic::{AtomicU64, WithScope};
use warpsmith_device::{Pod, block, shared, thread, unroll, warp};

use super::tile::THREADS;

const GROUP: u32 = warp::SIZE;
/// The counter of tiles has a cache line to itself.
const HEADER: usize = 16;
const PAUSE_NANOSECONDS: u32 = 100;

// What a slot holds. Memory starts as `NOTHING`.
const NOTHING: u32 = 0;
const TOTAL: u32 = 1;
const RUNNING_TOTAL: u32 = 2;

/// The words of a slot. Each has 4 bytes of the value and says what they are, so that no fence is needed.
const fn words<T>() -> usize {
    size_of::<T>().div_ceil(4)
}

/// How many words the tiles of a launch need, all zero at its start.
#[cfg(not(target_arch = "nvptx64"))]
pub const fn progress_len<T>(tiles: usize) -> usize {
    HEADER + (tiles + tiles.div_ceil(GROUP as usize)) * words::<T>()
}

/// The number of this block's tile, which no other block of the launch gets.
///
/// A block waits only for earlier tiles. CUDA does not promise to start blocks in order, but one that has drawn a
/// number is running.
#[inline(always)]
pub fn draw_tile(next: impl FnOnce() -> u32) -> u32 {
    let cell = shared!(u32);
    if thread::index_in_block() == 0 {
        cell.set(next());
    }
    thread::sync_block();
    cell.get()
}

/// A block's place in a launch.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    slots: &'a [AtomicU64],
    pub tile: u32,
}

/// What a thread learns from [`Progress::scan`].
#[derive(Clone, Copy, Debug)]
pub struct Prefix<T> {
    pub before_tile: T,
    /// The earlier threads of the block.
    pub in_tile: T,
    pub tile_total: T,
}

impl<'a> Progress<'a> {
    /// A block calls it once.
    #[inline(always)]
    pub fn start(words: &'a [AtomicU64]) -> Self {
        let (header, slots) = words.split_at(HEADER);
        Self { slots, tile: draw_tile(|| header[0].device_scope().fetch_add(1, Relaxed) as u32) }
    }

    #[inline(always)]
    pub fn is_last(self) -> bool {
        self.tile + 1 == thread::grid_dim().x
    }

    /// Scans each thread's value over the whole launch. A block calls it once. It has two barriers.
    #[inline(always)]
    pub fn scan<T: Pod>(self, own: T, identity: T, combine: impl Fn(T, T) -> T + Copy) -> Prefix<T> {
        const WARPS: usize = THREADS / warp::SIZE as usize;
        let in_tile = block::exclusive_scan_in(shared!([T; WARPS]), own, identity, combine);
        let [before_tile, tile_total] = &**shared!([T; 2]);
        if warp::index_in_block() as usize == WARPS - 1 {
            let total = warp::shuffle(combine(in_tile, own), warp::SIZE - 1);
            let before = self.look_back(total, identity, combine);
            if warp::lane_id() == 0 {
                before_tile.set(before);
                tile_total.set(total);
            }
        }
        thread::sync_block();
        Prefix { before_tile: before_tile.get(), in_tile, tile_total: tile_total.get() }
    }

    /// One warp publishes the tile's total, and gets that of all earlier tiles.
    #[inline(always)]
    fn look_back<T: Pod>(self, total: T, identity: T, combine: impl Fn(T, T) -> T + Copy) -> T {
        let (lane, group, place) = (warp::lane_id(), self.tile / GROUP, self.tile % GROUP);
        let (own_group, closes_group) = (thread::grid_dim().x + group, lane == 0 && place == GROUP - 1);
        if lane == 0 {
            self.write(self.tile, TOTAL, total);
        }
        let of_tile = || match lane < place {
            true => self.read(group * GROUP + lane),
            false => (TOTAL, if lane == place { total } else { identity }),
        };
        // The nearest group is in the first lane.
        let of_group = || if lane < group { self.read(own_group - 1 - lane) } else { (RUNNING_TOTAL, identity) };

        let (mut tiles, mut groups) = (of_tile(), of_group());
        while warp::any(tiles.0 == NOTHING) {
            thread::sleep(PAUSE_NANOSECONDS);
            (tiles, groups) = (of_tile(), of_group());
        }
        let in_group = warp::shuffle(warp::exclusive_scan(tiles.1, identity, combine), place);
        let group_total = combine(in_group, total);
        if closes_group {
            self.write(own_group, TOTAL, group_total);
        }

        let nearest = loop {
            let nearest = warp::ballot(groups.0 == RUNNING_TOTAL).trailing_zeros();
            if nearest < warp::ballot(groups.0 == NOTHING).trailing_zeros() {
                break nearest;
            }
            thread::sleep(PAUSE_NANOSECONDS);
            groups = of_group();
        };
        let mut before_group = warp::shuffle(groups.1, nearest);
        for lane in (0..nearest).rev() {
            unroll!(1);
            before_group = combine(before_group, warp::shuffle(groups.1, lane));
        }
        if closes_group {
            self.write(own_group, RUNNING_TOTAL, combine(before_group, group_total));
        }
        combine(before_group, in_group)
    }

    #[inline(always)]
    fn slot<T>(self, index: u32) -> &'a [AtomicU64] {
        &self.slots[index as usize * words::<T>()..][..words::<T>()]
    }

    #[inline(always)]
    fn write<T: Pod>(self, slot: u32, kind: u32, value: T) {
        let slot = self.slot::<T>(slot);
        for (index, cell) in slot.iter().enumerate() {
            unroll!();
            let (mut word, len) = ([0; 4], (size_of::<T>() - 4 * index).min(4));
            word[..len].copy_from_slice(&bytemuck::bytes_of(&value)[4 * index..][..len]);
            cell.device_scope().store(u64::from(kind) << 32 | u64::from(u32::from_ne_bytes(word)), Relaxed);
        }
    }

    /// A slot whose words disagree is being written, and counts as `NOTHING`.
    #[inline(always)]
    fn read<T: Pod>(self, slot: u32) -> (u32, T) {
        let (slot, mut kinds, mut value) = (self.slot::<T>(slot), TOTAL | RUNNING_TOTAL, T::zeroed());
        for (index, cell) in slot.iter().enumerate() {
            unroll!();
            let (word, len) = (cell.device_scope().load(Relaxed), (size_of::<T>() - 4 * index).min(4));
            bytemuck::bytes_of_mut(&mut value)[4 * index..][..len].copy_from_slice(&(word as u32).to_ne_bytes()[..len]);
            kinds &= (word >> 32) as u32;
        }
        (kinds, value)
    }
}
