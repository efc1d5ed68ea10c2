//! Selection by flags, and runs of equal numbers.

use warpsmith_device::vector::U32x4;
use warpsmith_device::{kernel, staging, thread, unroll};

use super::Primitive;
use crate::kernels::Element;
use crate::kernels::compact::{Runs, Selection};
use crate::kernels::tile::{self, THREADS, with_items};

/// Each flag decides about `selection.width` values. So elements of any size move as words.
#[kernel(block = 256, min_blocks = 4, dims = 1, group = "select_{T}", instances(T = [u8, u16, u32, u64, U32x4]))]
pub fn select_flagged<T: Element>(selection: Selection<T>, flags: &[u8]) {
    with_items!(T, ITEMS => selection.run(|first| {
        let chosen = flagged::<ITEMS>(flags, first, selection.width);
        move |_: &[T; ITEMS]| chosen
    }));
}

/// A bit for each of this thread's items whose flag is set, in the tile from `first` on.
#[inline(always)]
fn flagged<const ITEMS: usize>(flags: &[u8], first: u32, width: u32) -> u32 {
    if width == 1 {
        let own = staging!(u8, THREADS, ITEMS).load(&flags[first as usize..], 0);
        return tile::mask::<ITEMS>(|item| own[item] != 0);
    }
    let (own, mut mask) = (first + thread::index_in_block() * ITEMS as u32, 0);
    for item in 0..ITEMS as u32 {
        unroll!(1);
        mask |= u32::from(flags.get(((own + item) / width) as usize).is_some_and(|&flag| flag != 0)) << item;
    }
    mask
}

#[kernel(block = 256, min_blocks = 4, dims = 1, group = "runs_{T}", instances(T = [u8, u16, u32, u64, f32, f64]))]
pub fn equal_runs<T: Primitive>(runs: Runs<T>) {
    runs.run::<true>(|a, b| a == b);
}
