use warpsmith_device::{Disjoint, kernel};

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
