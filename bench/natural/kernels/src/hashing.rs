//! Hash functions, and tables that use them.

use warpsmith_device::atomic::AtomicU32;
use warpsmith_device::atomic::Ordering::Relaxed;
use warpsmith_device::{Disjoint, kernel, thread};

/// The key of a slot that holds nothing.
pub const EMPTY: u32 = u32::MAX;

/// Spreads each bit of a key over the whole word.
pub fn mix(mut key: u32) -> u32 {
    key = (key ^ (key >> 16)).wrapping_mul(0x7feb_352d);
    key = (key ^ (key >> 15)).wrapping_mul(0x846c_a68b);
    key ^ (key >> 16)
}

/// FNV-1a of each string, which lies between two offsets.
#[kernel(requires(offsets.len() == hashes.len() + 1))]
pub fn fnv_strings(text: &[u8], offsets: &[u32], mut hashes: Disjoint<u32>) {
    let Some((i, hash)) = hashes.own() else { return };
    let string = &text[offsets[i] as usize..offsets[i + 1] as usize];
    *hash = string.iter().fold(0x811c_9dc5, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
}

/// Sets the bits of each key in a Bloom filter, by double hashing.
#[kernel(requires(filter.len() * 32 >= bits))]
pub fn bloom_insert(keys: &[u32], bits: usize, probes: usize, filter: &[AtomicU32]) {
    let Some(&key) = keys.get(thread::global_x()) else { return };
    let (mut hash, step) = (mix(key), mix(!key) | 1);
    for _ in 0..probes {
        let bit = hash as usize % bits;
        filter[bit / 32].fetch_or(1 << (bit % 32), Relaxed);
        hash = hash.wrapping_add(step);
    }
}

/// Adds each row's amount to the total of its key's slot, which linear probing finds. It skips an unknown key.
#[kernel(requires(amounts.len() == keys.len(), totals.len() == table.len()))]
pub fn join_sum(keys: &[u32], amounts: &[u32], table: &[u32], totals: &[AtomicU32]) {
    let i = thread::global_x();
    if i >= keys.len() {
        return;
    }
    let key = keys[i];
    let mut slot = mix(key) as usize % table.len();
    while table[slot] != EMPTY {
        if table[slot] == key {
            totals[slot].fetch_add(amounts[i], Relaxed);
            return;
        }
        slot = (slot + 1) % table.len();
    }
}
