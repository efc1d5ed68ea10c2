use warpsmith_device::disjoint::{Chunks, RowPerWarp};
use warpsmith_device::op::Sum;
use warpsmith_device::thread::{block_idx, grid_dim, thread_idx, warp_stride};
use warpsmith_device::{Disjoint, kernel, unroll, warp};

#[kernel]
pub fn darker(a: &[u8], b: &[u8], mut out: Disjoint<u8>) {
    if let Some((i, out)) = out.own() {
        *out = a[i].min(b[i]).wrapping_add(*out); // darker
    }
}

#[kernel]
pub fn decode(table: &[f32], codes: &[u8], bias: Option<&[f32]>, mut out: Disjoint<f32>) {
    if let Some((i, out)) = out.own() {
        *out = table[usize::from(codes[i])] + bias.map_or(0.0, |bias| bias[i]); // decode
    }
}

#[kernel(block = 96)]
pub fn whereabouts(mut out: Disjoint<u32>) {
    if let Some((_, out)) = out.own() {
        *out = grid_dim().x << 20 | block_idx().x << 8 | thread_idx().x;
    }
}

#[kernel]
pub fn rotate_channels(mut pixels: Disjoint<u8, Chunks<3>>) {
    if let Some((_, pixel)) = pixels.own() {
        *pixel = [pixel[1], pixel[2], pixel[0]];
    }
}

/// Each kind of dividend: an index, a word, a signed word, and both of 64 bits.
pub fn quotients(i: usize, value: u64, divisor: u32) -> [u64; 10] {
    let (word, signed) = (value as u32, divisor as i32);
    [
        (i / divisor as usize) as u64,
        (i % divisor as usize) as u64,
        (word / divisor).into(),
        (word % divisor).into(),
        (word as i32).wrapping_div(signed) as u64,
        (word as i32).wrapping_rem(signed) as u64,
        value / u64::from(divisor),
        value % u64::from(divisor),
        (value as i64).wrapping_div(signed.into()) as u64,
        (value as i64).wrapping_rem(signed.into()) as u64,
    ]
}

#[kernel]
pub fn divide(values: &[u64], divisor: u32, mut out: Disjoint<[u64; 10]>) {
    if let Some((i, out)) = out.own() {
        *out = quotients(i, values[i], divisor); // divide
    }
}

/// With a large stride the index wraps, as Rust defines.
#[kernel]
pub fn strided(x: &[u32], start: isize, stride: usize, mut out: Disjoint<u32>) {
    if let Some((i, out)) = out.own() {
        *out = x[i.wrapping_mul(stride).wrapping_add_signed(start)]; // strided
    }
}

#[kernel]
pub fn embed(table: &[u32], tokens: &[u32], width: usize, mut out: Disjoint<u32>) {
    if let Some((i, out)) = out.own() {
        *out = table[tokens[i / width] as usize * width + i % width]; // embed
    }
}

#[kernel]
pub fn row_totals(x: &[f32], width: usize, #[width(1)] mut out: Disjoint<f32, RowPerWarp>) {
    let Some((row, mut result)) = out.own() else { return };
    let total = warp::reduce(warp_stride(width).map(|i| x[row * width + i]).sum::<f32>(), Sum);
    if let Some((_, result)) = result.next() {
        *result = total;
    }
}

/// The divisor is 4 or more, unless its product wraps.
#[kernel]
pub fn buckets(x: &[u32], hashes: &[u32], sizes: &[u8], scale: u32, mut out: Disjoint<u32>) {
    if let Some((i, out)) = out.own() {
        let divisor = u32::from(sizes[i]).wrapping_mul(scale).wrapping_add(4).max(1);
        *out = x[(hashes[i] / divisor) as usize * 2]; // buckets
    }
}

#[kernel]
pub fn keys_of_48_bits(x: &[u32], keys: &[[u8; 6]], width: usize, mut out: Disjoint<u32>) {
    if let Some((i, out)) = out.own() {
        let mut bytes = [0; 8];
        bytes[..6].copy_from_slice(&keys[i]);
        *out = x[u64::from_le_bytes(bytes) as usize * width + i];
    }
}

/// The host could compute more of its numbers than a variant has arguments.
#[kernel]
pub fn many_numbers(table: &[u32], s: [u32; 22], divisor: u32, mut out: Disjoint<u8>) {
    if let Some((i, out)) = out.own() {
        *out = mix(table, s, divisor, i);
    }
}

#[inline(always)]
pub fn mix(table: &[u32], s: [u32; 22], divisor: u32, i: usize) -> u8 {
    let mut mixed = ((i as u32 + s[0] * s[1]) * (s[2] * s[3])).max(s[4] * s[5]) / divisor;
    for place in s {
        unroll!();
        mixed ^= table[(place + 1) as usize];
    }
    mixed as u8
}

/// The slot that a record of bytes comes to after some steps.
pub fn slot(record: &[u8], slots: usize) -> usize {
    let word = |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes));
    let hash = record.as_chunks().0.iter().fold(1, |hash, it| (hash ^ word(it)).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    (0..hash % 4).fold((hash >> 32) as usize, |slot, _| slot % slots + 1) % slots
}

#[kernel]
pub fn hash_records(records: &[u8], size: usize, slots: usize, mut out: Disjoint<usize>) {
    out.own().into_iter().for_each(|(i, out)| *out = slot(&records[i * size..][..size], slots));
}
