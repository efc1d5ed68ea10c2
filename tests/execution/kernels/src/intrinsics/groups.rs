//! Warp and block operations.

use warpsmith_device::atomic::{AtomicU32, Ordering};
use warpsmith_device::op::{And, Max, Min, Or, Product, Sum, Xor};
use warpsmith_device::warp::{self, Lanes};
use warpsmith_device::{Disjoint, block, kernel, shared, thread};

/// The composition of two functions `x * [0] + [1]`: associative, and not commutative.
pub fn compose(first: [u32; 2], second: [u32; 2]) -> [u32; 2] {
    [first[0].wrapping_mul(second[0]), first[1].wrapping_mul(second[0]).wrapping_add(second[1])]
}

/// The function that stands for `value` in [`compose`].
pub fn function(value: u32) -> [u32; 2] {
    [value | 1, value >> 3]
}

/// What the exclusive scans start from.
pub const START: [u32; 2] = [3, 5];

/// Shuffles by `operand`, across the warp and in segments of 8.
#[kernel]
pub fn shuffles(values: &[[u8; 7]], operand: u32, mut out: Disjoint<[[u8; 7]; 8]>) {
    let Some((i, out)) = out.own() else { return };
    let (value, eight) = (values[i], warp::segments::<8>());
    warp::sync();
    *out = [
        warp::shuffle(value, operand),
        warp::shuffle_up(value, operand),
        warp::shuffle_down(value, operand),
        warp::shuffle_xor(value, operand),
        eight.shuffle(value, operand),
        eight.shuffle_up(value, operand),
        eight.shuffle_down(value, operand),
        eight.shuffle_xor(value, operand),
    ];
}

#[inline(always)]
fn survey<const WIDTH: u32>(lanes: Lanes<WIDTH>, value: u32) -> [u32; 20] {
    let (vote, key) = (value & 12 != 0, u64::from(value & 1) << 40 | u64::from(value & 16));
    let [a, b] = lanes.reduce(function(value), compose);
    let [c, d] = lanes.inclusive_scan(function(value), compose);
    let [e, f] = lanes.exclusive_scan(function(value), START, compose);
    lanes.sync();
    [
        lanes.mask(),
        lanes.count(),
        lanes.rank(),
        lanes.ballot(vote),
        lanes.all(vote).into(),
        lanes.any(!vote).into(),
        lanes.match_any(key),
        lanes.match_any(value as u8 & 0x81),
        lanes.match_all(key).into(),
        lanes.shuffle(value, lanes.mask().trailing_zeros()),
        lanes.reduce(value, Sum),
        lanes.reduce(value as i32, Min) as u32,
        lanes.reduce(value, Max),
        lanes.inclusive_scan(value, Sum),
        a,
        b,
        c,
        d,
        e,
        f,
    ]
}

/// Surveys the lanes of the same group, across the warp and in segments of 8. Those of group 0 stay out.
#[kernel]
pub fn among_lanes(groups: &[u32], values: &[u32], mut out: Disjoint<[[u32; 20]; 2]>) {
    let Some((i, out)) = out.own() else { return };
    let lanes = Lanes::new(warp::match_any(groups[i]));
    if groups[i] != 0 {
        *out = [survey(lanes, values[i]), survey(lanes.segments::<8>(), values[i])];
    }
}

/// Each named operation, over a whole warp.
#[kernel]
pub fn named_operations(values: &[u32], mut out: Disjoint<[u32; 15]>) {
    let Some((i, out)) = out.own() else { return };
    let value = values[i];
    *out = [
        warp::reduce(value, Sum),
        warp::reduce(value | 1, Product),
        warp::reduce(value, Min),
        warp::reduce(value, Max),
        warp::reduce(value as i32, Min) as u32,
        warp::reduce(value as i32, Max) as u32,
        warp::reduce(value | 0xf0f0, And),
        warp::reduce(value & 0xf0f0, Or),
        warp::reduce(value, Xor),
        warp::reduce(value as i8, Min) as u32,
        warp::reduce(value as u8, Sum).into(),
        (warp::reduce(u64::from(value), Sum) >> 8) as u32,
        (warp::reduce(u128::from(value) << 48, Sum) >> 56) as u32,
        warp::reduce((value >> 16) as f32, Sum) as u32,
        warp::reduce(if value.is_multiple_of(2) { f32::NAN } else { (value >> 16) as f32 }, Max) as u32,
    ];
}

/// Takes a ticket for each thread with one atomic operation for all the lanes that are active together.
#[kernel]
pub fn aggregated_tickets(next: &[AtomicU32], mut tickets: Disjoint<u32>) {
    let Some((_, ticket)) = tickets.own() else { return };
    let lanes = Lanes::active();
    let first = if lanes.rank() == 0 { next[0].fetch_add(lanes.count(), Ordering::Relaxed) } else { 0 };
    *ticket = lanes.shuffle(first, lanes.mask().trailing_zeros()) + lanes.rank();
}

/// Reduces, scans and votes in one block of any shape, `rounds` times over. `out` has 11 words for each thread.
#[kernel(max_threads = 1024)]
pub fn in_any_block(values: &[u32], rounds: u32, out: &[AtomicU32]) {
    let t = thread::index_in_block() as usize;
    for round in 0..rounds {
        let value = values[t].wrapping_add(round);
        let [a, b] = block::reduce(function(value), compose);
        let [c, d] = block::inclusive_scan(function(value), compose);
        let [e, f] = block::exclusive_scan(function(value), START, compose);
        let sum = block::reduce(value, Sum);
        let count = thread::sync_block_count(value % 3 == 0);
        let (all, any) = (thread::sync_block_all(t < 40), thread::sync_block_any(t == 99));
        let results = [a, b, c, d, e, f, sum, count, all.into(), any.into(), warp::index_in_block()];
        for (place, result) in out[11 * t..].iter().zip(results) {
            place.fetch_xor(result, Ordering::Relaxed);
        }
    }
}

/// The sum of each block's values, in every thread.
#[kernel(block = 256)]
pub fn sum_of_256(mut values: Disjoint<f32>) {
    let sum = block::reduce(values.own().map_or(0.0, |(_, value)| *value), Sum);
    if let Some((_, value)) = values.own() {
        *value = sum;
    }
}

/// Prefix sums within each block.
#[kernel(block = 256)]
pub fn scan_of_256(mut values: Disjoint<u32>) {
    let sum = block::inclusive_scan_in(shared!([u32; 8]), values.own().map_or(0, |(_, value)| *value), Sum);
    if let Some((_, value)) = values.own() {
        *value = sum;
    }
}

/// The largest value, with cells for two warps only.
#[kernel]
pub fn max_of_two_warps(mut values: Disjoint<u32>) {
    if let Some((_, value)) = values.own() {
        *value = block::reduce_in(shared!([u32; 2]), *value, Max);
    }
}
