//! A radix sort of the tile that a block holds.

use bytemuck::Pod;

use super::{Key, Ranking, Staging, meet, warp_striped};
use crate::thread::sync_block;
use crate::{Shared, shared, unroll};

impl<K: Key, const THREADS: usize, const ITEMS: usize> Staging<K, THREADS, ITEMS> {
    /// Sorts the block's keys, stably. Thread `t` passes those from `t * ITEMS` on, and gets those that are there
    /// afterwards.
    ///
    /// A pass takes 8 bits in a block of 256 threads or more, and otherwise 5. Its counters have 32 bytes of shared
    /// memory for each thread.
    ///
    /// ```
    /// use warpsmith_device::disjoint::BlockChunks;
    /// use warpsmith_device::{Disjoint, kernel, staging};
    ///
    /// #[kernel(block = 256)]
    /// pub fn sort_each_1024(mut data: Disjoint<u32, BlockChunks<1024>>) {
    ///     let (staging, (_, mut run)) = (staging!(u32, 256, 4), data.own());
    ///     let keys = staging.load_chunk(&run, u32::MAX);
    ///     staging.store(staging.sort(keys), &mut run);
    /// }
    /// ```
    ///
    /// # Panics
    /// Unless the block has whole warps.
    #[inline(always)]
    #[must_use]
    #[track_caller]
    pub fn sort(&self, keys: [K; ITEMS]) -> [K; ITEMS] {
        let thread = Self::thread();
        meet();
        self.write_own(thread, &keys);
        self.sort_cells(|_| {});
        self.read_own(thread)
    }

    /// As [`sort`](Self::sort), with a value that moves with each key, through a staging of its own.
    #[inline(always)]
    #[must_use]
    #[track_caller]
    pub fn sort_pairs<V: Pod>(
        &self,
        keys: [K; ITEMS],
        values: [V; ITEMS],
        value_staging: &Staging<V, THREADS, ITEMS>,
    ) -> ([K; ITEMS], [V; ITEMS]) {
        let thread = Self::thread();
        meet();
        self.write_own(thread, &keys);
        value_staging.write_own(thread, &values);
        self.sort_cells(|ranks| {
            let values = read_striped(value_staging);
            sync_block();
            scatter(value_staging, values, ranks);
        });
        (self.read_own(thread), value_staging.read_own(thread))
    }

    /// Starts and ends with a barrier. `follow` gets the ranks of each pass.
    #[inline(always)]
    #[track_caller]
    fn sort_cells(&self, follow: impl Fn(&[u32; ITEMS])) {
        let counters = shared!([[u32; 8]; THREADS]).as_flattened();
        if const { THREADS >= 256 } {
            self.passes::<8>(counters, follow)
        } else {
            self.passes::<5>(counters, follow)
        }
        sync_block();
    }

    #[inline(always)]
    #[track_caller]
    fn passes<const BITS: u32>(&self, counters: &[Shared<u32>], follow: impl Fn(&[u32; ITEMS])) {
        for pass in 0..K::BITS.min(128).div_ceil(BITS) {
            unroll!(1);
            sync_block();
            let (keys, mut digits) = (read_striped::<K, ITEMS>(self), [0; ITEMS]);
            for (digit, key) in digits.iter_mut().zip(keys) {
                unroll!();
                let bits = key.ordered() & !u128::MAX.unbounded_shl(K::BITS);
                *digit = match K::BITS {
                    ..=32 => bits as u32 >> (pass * BITS),
                    33..=64 => (bits as u64 >> (pass * BITS)) as u32,
                    _ => (bits >> (pass * BITS)) as u32,
                };
            }
            let ranks = Ranking::<BITS, ITEMS>::count(counters, digits).ranks();
            scatter(self, keys, &ranks);
            follow(&ranks);
        }
    }
}

#[inline(always)]
fn read_striped<T: Pod, const ITEMS: usize>(cells: &[Shared<T>]) -> [T; ITEMS] {
    let mut items = [T::zeroed(); ITEMS];
    for (item, value) in items.iter_mut().enumerate() {
        unroll!();
        *value = cells[warp_striped(item, ITEMS)].get();
    }
    items
}

#[inline(always)]
fn scatter<T: Pod, const ITEMS: usize>(cells: &[Shared<T>], items: [T; ITEMS], ranks: &[u32; ITEMS]) {
    for (value, &rank) in items.into_iter().zip(ranks) {
        unroll!();
        cells[rank as usize].set(value);
    }
}
