//! Indices that no counter bounds. Each kernel calls a function that the host runs too.

use warpsmith_device::{Disjoint, kernel};

#[inline(always)]
pub fn places(sorted: &[u32], key: u32) -> [usize; 3] {
    let (mut low, mut high) = (0, sorted.len());
    while low < high {
        let middle = (low + high) / 2;
        if sorted[middle] <= key { low = middle + 1 } else { high = middle }
    }
    [low, sorted.partition_point(|&it| it < key), sorted.binary_search(&key).unwrap_or_else(|place| !place)]
}

#[kernel]
pub fn search(sorted: &[u32], keys: &[u32], mut out: Disjoint<[usize; 3]>) {
    out.own().into_iter().for_each(|(i, out)| *out = places(sorted, keys[i]));
}

/// The first empty slot from a key's own, or the last of `tries`.
#[inline(always)]
pub fn free_slot(table: &[u32], key: u32, tries: u32) -> usize {
    let mut slot = key as usize % table.len();
    for _ in 0..tries {
        if table[slot] == 0 {
            break;
        }
        slot = (slot + 1) % table.len();
    }
    slot
}

#[kernel]
pub fn probe(table: &[u32], keys: &[u32], tries: u32, mut out: Disjoint<usize>) {
    out.own().into_iter().for_each(|(i, out)| *out = free_slot(table, keys[i], tries));
}

/// The last of the largest in a row, and the row's sum of products of pairs.
#[inline(always)]
pub fn row_summary(x: &[u32], width: usize, row: usize) -> [usize; 2] {
    let Some(row) = x.chunks(width).nth(row) else { return [usize::MAX; 2] };
    let best = row.iter().enumerate().max_by(|a, b| a.1.cmp(b.1)).map_or(0, |it| it.0);
    [best, row.chunks_exact(2).fold(0, |sum, it| it[0].wrapping_mul(it[1]) ^ sum) as usize]
}

#[kernel]
pub fn summarize(x: &[u32], width: usize, mut out: Disjoint<[usize; 2]>) {
    out.own().into_iter().for_each(|(i, out)| *out = row_summary(x, width, i));
}

#[inline(always)]
pub fn binned(table: &[u32], single: f32, double: f64) -> [u32; 2] {
    [table[(single as usize).min(table.len() - 1)], table.get(double as usize).copied().unwrap_or(u32::MAX)]
}

#[kernel]
pub fn bin(table: &[u32], singles: &[f32], doubles: &[f64], mut out: Disjoint<[u32; 2]>) {
    out.own().into_iter().for_each(|(i, out)| *out = binned(table, singles[i], doubles[i]));
}

/// The cast is clamped for one use, and whole for the other.
#[kernel]
pub fn bin_and_keep(table: &[u32], x: &[f32], mut out: Disjoint<[usize; 2]>) {
    let Some((i, out)) = out.own() else { return };
    let place = x[i] as usize;
    *out = [table[place.min(table.len() - 1)] as usize, place];
}

#[kernel]
pub fn bin_or_panic(table: &[u32], x: &[f32], mut out: Disjoint<u32>) {
    out.own().into_iter().for_each(|(i, out)| *out = table[x[i] as usize]); // bin_or_panic
}

/// Elements of 1, 4 and 12 bytes, at a stride that the launch gives, and of 4 at a constant one.
#[inline(always)]
pub fn columns(bytes: &[u8], words: &[u32], triples: &[[u32; 3]], first: usize, step: usize) -> [u32; 4] {
    let mix = |hash: u32, it: u32| hash.rotate_left(5) ^ it;
    [
        bytes.iter().skip(first).step_by(step).map(|&it| it.into()).fold(0, mix),
        words.iter().skip(first).step_by(step).copied().fold(0, mix),
        triples.iter().skip(first).step_by(step).map(|it| it[2]).fold(0, mix),
        (first..words.len()).step_by(3).map(|at| words[at]).fold(0, mix),
    ]
}

#[kernel]
pub fn hash_columns(bytes: &[u8], words: &[u32], triples: &[[u32; 3]], step: usize, mut out: Disjoint<[u32; 4]>) {
    out.own().into_iter().for_each(|(i, out)| *out = columns(bytes, words, triples, i, step));
}
