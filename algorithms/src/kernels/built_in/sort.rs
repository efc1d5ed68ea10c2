//! A radix sort that reads and writes the keys once for each byte, after one launch has counted all their bytes.
//!
//! A tile ranks its keys by their bytes as they are. The sign and the direction change only where each byte's keys
//! start in the output, so they cost nothing. A negative float has its other bits inverted from the first pass to the
//! last.

use warpsmith_device::atomic::Ordering::Relaxed;
use warpsmith_device::atomic::{AtomicU32, WithScope};
use warpsmith_device::block::{Ranking, warp_striped};
use warpsmith_device::disjoint::GridStride;
use warpsmith_device::op::Sum;
use warpsmith_device::vector::U32x4;
use warpsmith_device::{
    Disjoint, Params, Scatter, Shared, block, dynamic_shared, kernel, shared, staging, thread, unroll,
};

use crate::MAX_LEN;
use crate::kernels::Element;
use crate::kernels::look_back::draw_tile;
use crate::kernels::shares::own_share;
use crate::kernels::tile::cell;

/// The values of a digit.
pub const DIGITS: usize = 256;
/// The threads of a pass's block. The kernels' attributes repeat it.
pub const THREADS: usize = 384;

/// What a tile publishes for a digit is 0 at first, then 1 more than its count, and then this much more than where its
/// keys end.
const IS_END: u32 = 1 << 14;

/// The keys that a thread holds: as many as its 80 registers and a block's shared memory allow. Keys alone have values
/// of no bytes.
pub const fn items(key_bytes: usize, value_bytes: usize) -> usize {
    match (key_bytes, value_bytes) {
        (..=4, 0) => 23,
        (4, 4) => 20,
        (1, 1) => 12,
        (1, _) | (8, 4) => 14,
        (..=4, ..=4) => 18,
        (..=8, ..=8) => 15,
        _ => 7,
    }
}

/// The bits of a key.
pub trait Bits: Element {
    const ONES: Self;

    fn digit(self, shift: u32) -> u32;
    /// Turns a float into an integer of the same order, and back.
    fn fold_sign(self) -> Self;
}

macro_rules! bits {
    ($($type:ty: $signed:ty),*) => {$(
        impl Bits for $type {
            const ONES: Self = Self::MAX;

            #[inline(always)]
            fn digit(self, shift: u32) -> u32 {
                u32::from(self.wrapping_shr(shift) as u8)
            }

            #[inline(always)]
            fn fold_sign(self) -> Self {
                self ^ (self as $signed >> (Self::BITS - 1) & <$signed>::MAX) as Self
            }
        }
    )*};
}
bits!(u8: i8, u16: i16, u32: i32, u64: i64, u128: i128);

/// Only these sizes are a float's.
const fn may_be_float<K>() -> bool {
    matches!(size_of::<K>(), 2..=8)
}

/// Adds each block's share to `counts`, which has a row of digits for each byte of a key. So has its dynamic shared
/// memory.
#[kernel(block = 256, dims = 1, group = "digits_{K}", instances(K = [u8, u16, u32, u64, u128]))]
pub fn count_digits<K: Bits>(keys: &[K], share: u32, is_float: bool, counts: &[AtomicU32]) {
    let (cells, own) = (&dynamic_shared::<u32>()[..size_of::<K>() * DIGITS], thread::index_in_block() as usize);
    (0..size_of::<K>()).for_each(|byte| cells[byte * DIGITS + own].set(0));
    thread::sync_block();
    block::for_each(own_share(keys, share).1, |_, key| {
        let key = if may_be_float::<K>() && is_float { key.fold_sign() } else { key };
        for byte in 0..size_of::<K>() {
            unroll!();
            cells[byte * DIGITS + key.digit(8 * byte as u32) as usize].fetch_add(1);
        }
    });
    thread::sync_block();
    for index in thread::block_stride(cells.len()) {
        counts[index].device_scope().fetch_add(cells[index].get(), Relaxed);
    }
}

/// Finds where each digit's keys start. A block takes a row, in the order of the digits with the bits of `flip`
/// inverted, or those of `last_flip` in the last row.
#[kernel(block = 256, dims = 1, group = "sort")]
pub fn place_digits(counts: &[u32], flip: u8, last_flip: u8, starts: Scatter<u32>) {
    let row = thread::block_idx().x;
    let digit = thread::index_in_block() as u8 ^ if row + 1 == thread::grid_dim().x { last_flip } else { flip };
    let index = row as usize * DIGITS + usize::from(digit);
    starts.set(index, block::exclusive_scan(counts[index], 0, Sum));
}

/// One pass over the keys. A launch has a block for each tile.
#[derive(Debug, Params)]
pub struct Pass<'a, K: Bits> {
    pub keys: &'a [K],
    pub sorted: Scatter<'a, K>,
    pub starts: &'a [u32],
    /// A row of digits for each tile, and then the counter of tiles. All are zero at the start.
    pub progress: &'a [AtomicU32],
    /// The next pass's, which this one clears.
    pub next_progress: Scatter<'a, u32>,
    pub shift: u32,
    pub folds_input: bool,
    pub folds_output: bool,
}

#[kernel(block = 384, min_blocks = 2, dims = 1, group = "sort_{K}", instances(K = [u8, u16, u32, u64, u128]),
    requires(pass.sorted.strides()[0] == 1, pass.sorted.len() == pass.keys.len(), pass.keys.len() <= MAX_LEN))]
pub fn sort_keys<K: Bits>(pass: Pass<K>) {
    pass.run::<()>(None);
}

#[kernel(block = 384, min_blocks = 2, dims = 1, group = "sort_{K}_{V}",
    instances(K = [u8, u16, u32, u64, u128], V = [u8, u16, u32, u64]),
    requires(pass.sorted.strides()[0] == 1, pass.sorted.len() == pass.keys.len(), pass.keys.len() <= MAX_LEN,
        sorted.strides()[0] == 1, sorted.len() == pass.keys.len(), values.len() == pass.keys.len()))]
pub fn sort_pairs<K: Bits, V: Element>(pass: Pass<K>, values: &[V], sorted: Scatter<V>) {
    pass.run(Some((values, sorted)));
}

impl<K: Bits> Pass<'_, K> {
    #[inline(always)]
    fn run<V: Element>(&self, values: Option<(&[V], Scatter<V>)>) {
        match const { items(size_of::<K>(), size_of::<V>()) } {
            23 => self.sort_tile::<V, 23, 23>(values),
            20 => self.sort_tile::<V, 20, 20>(values),
            18 => self.sort_tile::<V, 18, 18>(values),
            15 => self.sort_tile::<V, 15, 30>(values),
            14 if const { size_of::<K>() <= 4 && size_of::<V>() <= 4 } => self.sort_tile::<V, 14, 14>(values),
            14 => self.sort_tile::<V, 14, 28>(values),
            12 => self.sort_tile::<V, 12, 12>(values),
            _ => self.sort_tile::<V, 7, 28>(values),
        }
    }

    /// A thread has `WORDS` of shared memory.
    #[inline(always)]
    fn sort_tile<V: Element, const ITEMS: usize, const WORDS: usize>(&self, values: Option<(&[V], Scatter<V>)>) {
        let (counters, offsets) = (staging!(u32, THREADS, WORDS), shared!([u32; DIGITS]));
        // SAFETY: all threads take the same barriers, and one lies between the counters, the keys and the values. The
        // safe API has no way to give one memory to types of different sizes in turn, and the three would not fit side
        // by side.
        let (key_cells, value_cells) =
            unsafe { (counters.cast::<K>(), values.map_or(&[][..], |_| counters.cast::<V>())) };
        let counter = thread::grid_dim().x as usize * DIGITS;
        let tile = draw_tile(|| self.progress[counter].device_scope().fetch_add(1, Relaxed));
        let (first, own) = (tile as usize * THREADS * ITEMS, thread::index_in_block() as usize);
        let len = self.keys[first..].len().min(THREADS * ITEMS);
        // Checked here, since a check that only some threads make would have `ptxas` compile the ranking again for a
        // warp that has parted.
        let (earlier, states) = self.progress.as_chunks::<DIGITS>().0.split_at(tile as usize);
        let state = states[0][own % DIGITS].device_scope();

        // The padding has the last digit, and so ranks behind all keys.
        let padding = if self.folds_input { K::ONES.fold_sign() } else { K::ONES };
        let mut keys = load::<K, ITEMS>(&self.keys[first..], padding);
        fold_signs(&mut keys, self.folds_input);
        let ranking = Ranking::<8, ITEMS>::count(&counters, each(|item| keys[item].digit(self.shift)));
        let bin = ranking.bin();
        if let Some(bin) = bin {
            state.store(bin.count + 1, Relaxed);
        }
        let ranks = ranking.ranks();
        thread::sync_block();
        exchange(key_cells, keys, ranks);
        if let Some(bin) = bin {
            let start = self.look_back(earlier, own);
            state.store(start + bin.count + IS_END, Relaxed);
            offsets[own].set(start.wrapping_sub(bin.start));
            self.next_progress.set(tile as usize * DIGITS + own, 0);
        } else if tile == 0 && own == DIGITS {
            self.next_progress.set(counter, 0);
        }
        thread::sync_block();

        let mut keys: [K; ITEMS] = each(|item| key_cells[item * THREADS + own].get());
        let mut places: [u32; ITEMS] = each(|item| {
            offsets[keys[item].digit(self.shift) as usize].get().wrapping_add((item * THREADS + own) as u32)
        });
        if len < THREADS * ITEMS {
            let real = len.saturating_sub(own).div_ceil(THREADS);
            places = each(|item| if item < real { places[item] } else { u32::MAX });
        }
        fold_signs(&mut keys, self.folds_output);
        store(self.sorted, places, keys);

        if let Some((values, sorted)) = values {
            let values = load::<V, ITEMS>(&values[first..], V::zeroed());
            thread::sync_block();
            exchange(value_cells, values, ranks);
            thread::sync_block();
            store(sorted, places, each(|item| value_cells[item * THREADS + own].get()));
        }
    }

    /// Where this tile's keys of a digit start. It adds up the counts of earlier tiles, back to one that knows its end.
    #[inline(always)]
    fn look_back(&self, mut earlier: &[[AtomicU32; DIGITS]], digit: usize) -> u32 {
        let mut between = 0;
        while let [rest @ .., nearest] = earlier {
            match nearest[digit].device_scope().load(Relaxed) {
                0 => {}
                count @ ..IS_END => (earlier, between) = (rest, between + count - 1),
                end => return end - IS_END + between,
            }
        }
        self.starts[digit] + between
    }
}

#[inline(always)]
fn each<T: Element, const ITEMS: usize>(make: impl Fn(usize) -> T) -> [T; ITEMS] {
    let mut items = [T::zeroed(); ITEMS];
    for (index, item) in items.iter_mut().enumerate() {
        unroll!();
        *item = make(index);
    }
    items
}

#[inline(always)]
fn load<T: Element, const ITEMS: usize>(source: &[T], padding: T) -> [T; ITEMS] {
    match source.get(..THREADS * ITEMS) {
        Some(tile) => each(|item| tile[warp_striped(item, ITEMS)]),
        None => each(|item| source.get(warp_striped(item, ITEMS)).map_or(padding, |&value| value)),
    }
}

#[inline(always)]
fn fold_signs<K: Bits, const ITEMS: usize>(keys: &mut [K; ITEMS], is_wanted: bool) {
    if may_be_float::<K>() && is_wanted {
        *keys = each(|item| keys[item].fold_sign());
    }
}

#[inline(always)]
fn exchange<T: Element, const ITEMS: usize>(cells: &[Shared<T>], items: [T; ITEMS], ranks: [u32; ITEMS]) {
    for item in 0..ITEMS {
        unroll!();
        cell(cells, ranks[item]).set(items[item]);
    }
}

/// Leaves out the padding, whose places are past the end.
#[inline(always)]
fn store<T: Element, const ITEMS: usize>(output: Scatter<T>, places: [u32; ITEMS], items: [T; ITEMS]) {
    for item in 0..ITEMS {
        unroll!();
        if (places[item] as usize) < output.len() {
            output.set(places[item] as usize, items[item]);
        }
    }
}

/// Values of other sizes are sorted by their indices.
#[kernel(block = 256, group = "sort")]
pub fn number(mut indices: Disjoint<u32>) {
    if let Some((index, cell)) = indices.own() {
        *cell = index as u32;
    }
}

/// Puts values of `width` words in the `order` of their indices.
#[kernel(block = 256, group = "gather_{T}", instances(T = [u8, u16, u32, u64, U32x4]))]
pub fn gather<T: Element>(values: &[T], order: &[u32], width: usize, mut sorted: Disjoint<T, GridStride>) {
    for (index, word) in sorted.own() {
        *word = values[order[index / width] as usize * width + index % width];
    }
}
