use warpsmith_device::atomic::AtomicU32;
use warpsmith_device::atomic::Ordering::Relaxed;
use warpsmith_device::{Disjoint, kernel, shared, thread, unroll, warp};

/// Its loop is unrolled in groups, although it has three checks.
#[kernel]
pub fn sparse_dot(ends: &[u32], columns: &[u32], weights: &[u32], x: &[u32], mut out: Disjoint<u32>) {
    let Some((row, out)) = out.own() else { return };
    let mut sum = 0_u32;
    for at in ends[row] as usize..ends[row + 1] as usize {
        let column = columns[at]; // columns
        let value = x[column as usize]; // x
        sum = sum.wrapping_mul(3).wrapping_add(value * weights[at]); // weights
    }
    *out = sum;
}

/// Its last three checks have one branch.
#[kernel]
pub fn three_gathers(places: &[[u32; 3]], x: &[u32], mut out: Disjoint<u32>) {
    let Some((i, out)) = out.own() else { return };
    let [a, b, c] = places[i].map(|place| place as usize);
    let first = x[a]; // first
    let second = x[b]; // second
    let third = x[c]; // third
    *out = 100 * first + 10 * second + third;
}

pub fn choose(word: u32) -> u32 {
    let mut pairs = [(word * 3, word + 1), (word ^ 5, 7), (word >> 2, word), (9, !word)];
    pairs[word as usize % 4].1 = 1000;
    let (a, b) = pairs[(word >> 2) as usize % 4];
    a ^ b
}

#[kernel]
pub fn small_array(mut words: Disjoint<u32>) {
    if let Some((_, word)) = words.own() {
        *word = choose(*word);
    }
}

pub fn polynomial(coefficients: &[u32], x: u32) -> u32 {
    coefficients.iter().fold(0, |sum, &it| x.wrapping_mul(sum).wrapping_add(it))
}

#[kernel]
pub fn large_parameter(coefficients: [u32; 200], skipped: usize, end: usize, mut words: Disjoint<u32>) {
    if let Some((_, word)) = words.own() {
        *word = polynomial(&coefficients[skipped..end], *word);
    }
}

/// This and the next two have a fact that holds only on the way that the launch does not take.
#[kernel(block = 1)]
pub fn zero_for_a_difference(a: usize, b: usize, limit: u32, x: &[u32], mut out: Disjoint<u32>) {
    let Some((_, out)) = out.own().filter(|_| a < x.len() && b <= 1 << 20) else { return };
    let difference = a.checked_sub(b).filter(|&it| it < limit as usize).unwrap_or(0);
    *out = x[difference + b]; // difference
}

#[kernel(requires(divisor <= x.len()))]
pub fn remainder_in_one_arm(divisor: usize, x: &[u32], mut out: Disjoint<u32>) {
    let Some((i, out)) = out.own() else { return };
    if divisor != 0 {
        *out = x[i % divisor];
    }
    thread::sync_block();
    *out += x[0]; // remainder
}

#[kernel]
pub fn quotients_of_two_widths(n: u32, divisor: u32, x: &[u32], mut out: Disjoint<u32>) {
    let Some((_, out)) = out.own().filter(|_| (1..256).contains(&divisor) && x.len() >= 256) else { return };
    if n < 256 {
        *out = (n as u8 / divisor as u8).into();
    }
    thread::sync_block();
    *out += x[(n / divisor) as usize]; // quotient
}

#[inline(never)]
fn vote(yes: bool) -> u32 {
    warp::ballot(yes)
}

/// The halves of the warp meet from different calls, one of them behind a check.
#[kernel(block = 32, min_sm = 70)]
pub fn votes_apart(ids: &[u32], x: &[u32], mut out: Disjoint<[u32; 2]>) {
    let (t, mut apart) = (thread::thread_idx().x as usize, 0);
    if t < 16 {
        apart = vote(x[ids[t] as usize] > 0);
    }
    let together = warp::ballot(t.is_multiple_of(2));
    if x.len() > 1 && t >= 16 {
        apart = vote(true);
    }
    out.own().into_iter().for_each(|(_, out)| *out = [apart, together]);
}

#[kernel]
pub fn permuted_twice(x: &[usize], mut out: Disjoint<usize>) {
    let places = [x[0], x[1], x[2], x[3]];
    out.own().into_iter().for_each(|(i, out)| *out = places[places[i]]);
}

#[kernel]
pub fn long_chain_of_bytes(limit: u8, count: usize, rows: &[[u8; 100]], mut out: Disjoint<u32>) {
    let Some((_, out)) = out.own() else { return };
    let (mut peak, mut i) = (0, 0);
    while i < count.max(1) {
        for &byte in &rows[i] {
            unroll!();
            peak = byte.max(peak);
        }
        i += 1;
    }
    *out = (peak > limit).into();
}

#[kernel]
pub fn reads_before_it_panics(a: usize, b: usize, x: &[u32], flag: &[AtomicU32], mut out: Disjoint<u32>) {
    let (Some((_, out)), Some(flag)) = (out.own(), flag.first()) else { return };
    flag.fetch_add(x[a], Relaxed);
    if b >= x.len() {
        assert!(flag.load(Relaxed) != 0);
        panic!(); // after the addition
    }
    *out = x[b];
}

/// Loops that may end at the limit of their type.
pub fn inclusive_sums(x: &[u32], first: u32, last: u32) -> [u32; 4] {
    let mut sums = [0_u32; 4];
    let mut add = |which: usize, at: u32| sums[which] = sums[which].wrapping_mul(3).wrapping_add(x[at as usize % 16]);
    for at in first..=last {
        add(0, at);
    }
    for at in (first..=last).rev() {
        add(1, at);
    }
    for at in (first ^ 1 << 31).cast_signed()..=(last ^ 1 << 31).cast_signed() {
        add(2, at.cast_unsigned());
    }
    for at in first as u8..=last as u8 {
        add(3, at.into());
    }
    sums
}

#[kernel]
pub fn inclusive_loops(x: &[u32], ends: &[[u32; 2]], mut out: Disjoint<[u32; 4]>) {
    out.own().into_iter().for_each(|(i, out)| *out = inclusive_sums(x, ends[i][0], ends[i][1]));
}

/// The step after its last iteration may wrap.
#[kernel(requires(x.len() == 64))]
pub fn stops_before_it_wraps(ends: &[[u32; 2]], x: &[u32], mut out: Disjoint<u32>) {
    let Some((i, out)) = out.own() else { return };
    let ([mut at, end], mut sum) = (ends[i], 0);
    loop {
        sum += x[at as usize % 64];
        if at >= end {
            break;
        }
        at = at.wrapping_add(50_000);
    }
    *out = sum;
}

#[kernel(block = 64, min_sm = 70)]
pub fn waits_before_it_panics(a: usize, b: usize, x: &[u32], mut out: Disjoint<u32>) {
    let (Some((i, out)), cell) = (out.own(), shared!(u32)) else { return };
    cell.set(0);
    thread::sync_block();
    if i == 0 {
        cell.set(x[a]);
        if b >= x.len() {
            thread::sync_block();
            thread::sync_block();
            panic!(); // after the barriers
        }
        *out = x[b];
    }
    thread::sync_block();
    assert!(cell.get() != 0);
    thread::sync_block();
}
