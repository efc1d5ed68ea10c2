//! The bytes of scratch memory that each call needs for `len` elements, for
//! [`OnStream::with_scratch`](super::OnStream::with_scratch).
//!
//! A size also serves every shorter input. Histograms and reductions by segments need none.

use super::memory::total;
use super::{reduce as reductions, sort as sorts, tiles};
use crate::kernels::look_back::progress_len;

/// For `sum`, `min`, `max`, `arg_min`, `arg_max` and `reduce`: at most 4,096 results of a first launch.
pub const fn reduce<T>(len: usize) -> usize {
    let results = reductions::most_results(len);
    total(&[results * size_of::<T>(), results * 4])
}

/// For the scans: a few words for each tile.
pub const fn scan<T>(len: usize) -> usize {
    total(&[8 * progress_len::<T>(tiles::<T>(len))])
}

/// For the selections, the partitions, `unique` and `run_lengths`: a few words for each tile.
pub const fn select<T>(len: usize) -> usize {
    // No tile of any element, or of its words, has fewer bytes.
    const LEAST_TILE_BYTES: usize = 4096;
    total(&[8 * progress_len::<[u32; 2]>(len.saturating_mul(size_of::<T>()).div_ceil(LEAST_TILE_BYTES))])
}

/// For `sort` and `sort_descending`: a copy of the keys, and 2 KiB for each few thousand.
pub const fn sort<K>(len: usize) -> usize {
    sorts::scratch(len, size_of::<K>(), 0)
}

/// For `sort_pairs` and `sort_pairs_descending`: a copy of the values too.
///
/// Unless a value has 1, 2, 4 or 8 bytes and is aligned to that, it also has room for two indices of each.
pub const fn sort_pairs<K, V>(len: usize) -> usize {
    let directly = sorts::scratch(len, size_of::<K>(), size_of::<V>());
    if sorts::is_word(size_of::<V>(), align_of::<V>() as u64) {
        return directly;
    }
    let by_indices = total(&[len.saturating_mul(4), len.saturating_mul(size_of::<V>())]);
    let by_indices = by_indices.saturating_add(sorts::scratch(len, size_of::<K>(), 4));
    if by_indices > directly { by_indices } else { directly }
}

/// For `sort_by_key` and `sort_by_key_descending`, of values `V` with keys `K`: the keys themselves too.
pub const fn sort_by_key<K, V>(len: usize) -> usize {
    total(&[len.saturating_mul(size_of::<K>())]).saturating_add(sort_pairs::<K, V>(len))
}
