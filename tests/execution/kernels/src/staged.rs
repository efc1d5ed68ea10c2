//! The block's loads, stores and sorts, in shapes that the algorithms do not use.

use warpsmith_device::block::{Ranking, warp_striped};
use warpsmith_device::disjoint::BlockChunks;
use warpsmith_device::{DeviceCopy, Disjoint, Pod, Scatter, block, kernel, shared, staging, thread};

/// The threads of each kernel that takes a number of items.
pub const THREADS: usize = 96;

/// Reverses each thread's items. `LEN` is `THREADS * ITEMS`.
#[kernel(block = 96, instances(T = u8, ITEMS = 5, LEN = 480), instances(T = f64, ITEMS = 6, LEN = 576),
    instances(T = [[u8; 3]], ITEMS = 16, LEN = 1536))]
pub fn reverse_items<T: DeviceCopy + Pod, const ITEMS: usize, const LEN: usize>(
    input: &[T],
    padding: T,
    mut out: Disjoint<T, BlockChunks<LEN>>,
) {
    let (staging, (first, mut out)) = (staging!(T, THREADS, ITEMS), out.own());
    let mut items = staging.load(&input[first..], padding);
    items.reverse();
    staging.store(items, &mut out);
}

/// Sorts each 768 keys, eight bits in a pass.
#[kernel(block = 256)]
pub fn sort_runs(mut keys: Disjoint<i64, BlockChunks<768>>) {
    let (staging, (_, mut run)) = (staging!(i64, 256, 3), keys.own());
    staging.store(staging.sort(staging.load_chunk(&run, i64::MAX)), &mut run);
}

/// Sorts each 384 pairs, five bits in a pass.
#[kernel(block = 96)]
pub fn sort_runs_of_pairs(mut keys: Disjoint<f32, BlockChunks<384>>, mut values: Disjoint<u16, BlockChunks<384>>) {
    let (of_keys, of_values, mut keys, mut values) =
        (staging!(f32, 96, 4), staging!(u16, 96, 4), keys.own().1, values.own().1);
    let last = f32::from_bits(u32::MAX >> 1);
    let sorted = of_keys.sort_pairs(of_keys.load_chunk(&keys, last), of_values.load_chunk(&values, 0), &of_values);
    of_keys.store(sorted.0, &mut keys);
    of_values.store(sorted.1, &mut values);
}

/// Ranks 192 bytes by their low three bits, and gives each bin's start and count.
#[kernel(block = (32, 2))]
pub fn rank(digits: &[u8], ranks: Scatter<u32>, bins: Scatter<[u32; 2]>) {
    let digits = core::array::from_fn(|item| digits[warp_striped(item, 3)].into());
    let ranking = Ranking::<3, 3>::count(&shared!([u32; 16])[..], digits);
    ranking.bin().inspect(|bin| bins.set(bin.digit as usize, [bin.start, bin.count]));
    ranking.ranks().into_iter().enumerate().for_each(|(item, rank)| ranks.set(warp_striped(item, 3), rank));
}

/// Writes each value with the thread that got it, in a block of any size.
#[kernel]
pub fn visit(values: &[u16], out: Scatter<[u16; 2]>) {
    block::for_each(values, |index, value| out.set(index, [value, thread::index_in_block() as u16]));
}

/// Uses a staging for 64 threads and 128 elements, in a block of any size and with runs of `LEN`. Only so many threads stay.
#[kernel(instances(LEN = [128, 100]))]
pub fn misuse<const LEN: usize>(staying: u32, mut out: Disjoint<u32, BlockChunks<LEN>>) {
    if thread::index_in_block() >= staying {
        return;
    }
    staging!(u32, 64, 2).store([1; 2], &mut out.own().1);
}
