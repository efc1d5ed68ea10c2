//! The ways in which plain Rust comes by an index. Most kernels call a function that the host runs too.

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

/// Iterators over parts of a slice, and over records that a variant reads whole.
#[inline(always)]
pub fn walks(words: &[u32], records: &[[u32; 4]], start: usize, end: usize) -> [u32; 4] {
    let mut all = [0_u32; 4];
    for (place, word) in words[start..end].iter().enumerate() {
        all[0] = all[0].rotate_left(3) ^ word.wrapping_add(place as u32);
    }
    for record in records.iter().skip(1) {
        all[1] = all[1].rotate_left(3) ^ record.iter().fold(0, |hash: u32, it| hash.rotate_left(7) ^ it);
    }
    for quad in words.chunks_exact(4) {
        all[2] = all[2].rotate_left(3) ^ quad[0] ^ quad[1] >> 1 ^ quad[2] >> 2 ^ quad[3] >> 3;
    }
    all[3] = words[start..].iter().position(|it| it % 8 == 0).map_or(u32::MAX, |it| it as u32);
    all
}

#[kernel]
pub fn walk(words: &[u32], records: &[[u32; 4]], spans: &[[u32; 2]], mut out: Disjoint<[u32; 4]>) {
    out.own().into_iter().for_each(|(i, out)| *out = walks(words, records, spans[i][0] as usize, spans[i][1] as usize));
}

/// Neighbours that are clamped to a square and that wrap round it, and a row of it.
#[inline(always)]
pub fn neighbours(x: &[u32], n: usize, shift: isize, i: usize) -> [u32; 3] {
    let clamped = |at: usize| (at as isize + shift).clamp(0, n as isize - 1) as usize;
    [
        x[clamped(i / n) * n + clamped(i % n)],
        x[(i / n + n - 1) % n * n + (i % n + 1) % n] ^ x[(i / n + 1) % n * n + i % n],
        (0..n).fold(0, |hash: u32, k| hash.rotate_left(3) ^ x[i / n * n + k]),
    ]
}

#[kernel]
pub fn look_around(x: &[u32], n: usize, shift: isize, mut out: Disjoint<[u32; 3]>) {
    out.own().into_iter().for_each(|(i, out)| *out = neighbours(x, n, shift, i));
}

/// The edit distance to a query of up to 32 bytes.
#[inline(always)]
pub fn distance(word: &[u8], query: &[u8]) -> u32 {
    let mut row: [u32; 33] = core::array::from_fn(|at| at as u32);
    for (done, a) in word.iter().enumerate() {
        let mut diagonal = core::mem::replace(&mut row[0], done as u32 + 1);
        for (at, b) in query.iter().enumerate() {
            let next = (row[at] + 1).min(row[at + 1] + 1).min(diagonal + u32::from(a != b)); // distance
            diagonal = core::mem::replace(&mut row[at + 1], next);
        }
    }
    row[query.len()]
}

#[kernel]
pub fn distances(text: &[u8], query: &[u8], mut out: Disjoint<u32>) {
    out.own().into_iter().for_each(|(i, out)| *out = distance(&text[i..], query));
}

/// A sparse product whose rows are padded with negative columns.
#[inline(always)]
pub fn padded_row(columns: &[i32], x: &[u32], rows: usize, width: usize, row: usize) -> u32 {
    let mut hash = 0_u32;
    for place in 0..width {
        let column = columns[place * rows + row];
        if column >= 0 {
            hash = hash.rotate_left(3) ^ x[column as usize]; // padded_row
        }
    }
    hash
}

#[kernel]
pub fn padded_rows(columns: &[i32], x: &[u32], width: usize, mut out: Disjoint<u32>) {
    let rows = out.len();
    out.own().into_iter().for_each(|(row, out)| *out = padded_row(columns, x, rows, width, row));
}

/// Each round checks, in one arm or the other, what lets the next one read.
#[kernel]
pub fn checks_ahead(x: &[u32], rounds: usize, mut out: Disjoint<u32>) {
    let Some((_, out)) = out.own().filter(|_| rounds > 0 && !x.is_empty()) else { return };
    let (mut hash, mut at) = (0_u32, 0);
    loop {
        let word = x[at];
        if word & 1 == 0 {
            assert!(at + 1 < x.len(), "even"); // checks_ahead
            hash = hash.rotate_left(3) ^ word;
        } else {
            assert!(at + 1 < x.len(), "odd");
            hash = hash.wrapping_add(word);
        }
        at += 1;
        if at == rounds {
            break;
        }
    }
    *out = hash;
}
