//! A histogram, which each block first keeps in shared memory if it fits.

use warpsmith_device::atomic::Ordering::Relaxed;
use warpsmith_device::atomic::{AtomicU32, WithScope};
use warpsmith_device::{Params, block, dynamic_shared, shared, thread};

use super::Element;
use super::shares::own_share;

/// A launch has a block for each share. Its dynamic shared memory has a cell for each bin and one more, or none.
#[derive(Debug, Params)]
pub struct Histogram<'a, T: Element> {
    pub samples: &'a [T],
    pub share: u32,
    pub bins: &'a [AtomicU32],
}

impl<T: Element> Histogram<'_, T> {
    /// A sample whose bin is past the last is left out. With `IS_CHEAP`, `bin_of` is copied for each sample of a wide
    /// access.
    #[inline(always)]
    pub(crate) fn run<const IS_CHEAP: bool>(&self, bin_of: impl Fn(T) -> u32) {
        let (samples, bins) = (own_share(self.samples, self.share).1, self.bins.len() as u32);
        let add = |bin: u32, count| self.bins.get(bin as usize).map(|bin| bin.device_scope().fetch_add(count, Relaxed));

        if const { size_of::<T>() == 1 } {
            // Each thread finds the bin of one value, after they have been counted.
            let (cells, byte) = (shared!([u32; 256]), thread::index_in_block() as u8);
            cells[usize::from(byte)].set(0);
            thread::sync_block();
            block::for_each(bytemuck::cast_slice(samples), |_, byte: u8| _ = cells[usize::from(byte)].fetch_add(1));
            thread::sync_block();
            if let count @ 1.. = cells[usize::from(byte)].get() {
                add(bin_of(bytemuck::cast(byte)), count);
            }
        } else if let Some(cells) = dynamic_shared::<u32>().get(..bins as usize + 1) {
            thread::block_stride(cells.len()).for_each(|bin| cells[bin].set(0));
            thread::sync_block();
            let count = |sample| _ = cells[bin_of(sample).min(bins) as usize].fetch_add(1);
            if IS_CHEAP {
                block::for_each(samples, |_, sample| count(sample));
            } else {
                thread::block_stride(samples.len()).for_each(|index| count(samples[index]));
            }
            thread::sync_block();
            for bin in thread::block_stride(bins as usize) {
                if let count @ 1.. = cells[bin].get() {
                    add(bin as u32, count);
                }
            }
        } else {
            thread::block_stride(samples.len()).for_each(|index| _ = add(bin_of(samples[index]), 1));
        }
    }
}
