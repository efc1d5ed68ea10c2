//! A scan in one pass.

use warpsmith_device::atomic::AtomicU64;
use warpsmith_device::{Disjoint, Params, staging, unroll};

use super::Element;
use super::look_back::Progress;
use super::tile::{THREADS, with_items};

/// A launch has a block for each tile.
#[derive(Debug, Params)]
pub struct Scan<'a, T: Element> {
    /// Without it, the scan is in place.
    pub input: Option<&'a [T]>,
    pub output: Disjoint<'a, T>,
    pub progress: &'a [AtomicU64],
    pub is_exclusive: bool,
}

impl<T: Element> Scan<'_, T> {
    #[inline(always)]
    pub(crate) fn run(self, identity: T, combine: impl Fn(T, T) -> T + Copy) {
        with_items!(T, ITEMS => self.scan_tile::<ITEMS>(identity, combine));
    }

    #[inline(always)]
    fn scan_tile<const ITEMS: usize>(mut self, identity: T, combine: impl Fn(T, T) -> T + Copy) {
        let (staging, progress) = (staging!(T, THREADS, ITEMS), Progress::start(self.progress));
        let first = progress.tile as usize * THREADS * ITEMS;
        // SAFETY: all threads of the block have this tile's number, and no other block has. A partition goes by the
        // block's index, and so cannot express a number that is drawn from a counter.
        let mut output = unsafe { self.output.block_chunk(first, THREADS * ITEMS) };
        let mut items = match self.input {
            Some(input) => staging.load(&input[first..], identity),
            None => staging.load_chunk(&output, identity),
        };
        for item in 1..ITEMS {
            unroll!();
            items[item] = combine(items[item - 1], items[item]);
        }
        let prefix = progress.scan(items[ITEMS - 1], identity, combine);
        let before = combine(prefix.before_tile, prefix.in_tile);
        for item in &mut items {
            unroll!();
            *item = combine(before, *item);
        }
        if self.is_exclusive {
            for item in (1..ITEMS).rev() {
                unroll!();
                items[item] = items[item - 1];
            }
            items[0] = before;
        }
        staging.store(items, &mut output);
    }
}
