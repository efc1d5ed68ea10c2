//! A block's walk through a slice of any length.

use bytemuck::Pod;

use crate::thread::{block_size, index_in_block};
use crate::unroll;
use crate::vector::U32x4;

/// The most accesses of 16 bytes that a thread has in flight.
const MOST_QUADS: usize = 8;
/// The most elements that those hold, since each gets a copy of the caller's code.
const MOST_ELEMENTS: usize = 32;

/// Calls `visit` with this thread's share of the elements and their indices, in rising order. The block's threads cover
/// the slice between them, with accesses of 16 bytes where it is aligned for those and an element's size divides 16.
///
/// Which thread gets an element depends only on the lengths of the slice and the block, and not on the alignment. So a
/// sum of floats has the same bits wherever its values lie. There is no barrier, and as with `block_stride`, nobody takes the
/// share of a thread that has returned.
///
/// ```
/// use warpsmith_device::{block, op::Sum};
///
/// fn count_zeros(bytes: &[u8]) -> u32 {
///     let mut zeros = 0;
///     block::for_each(bytes, |_, byte| zeros += u32::from(byte == 0));
///     block::reduce(zeros, Sum)
/// }
/// ```
#[inline(always)]
pub fn for_each<T: Pod>(values: &[T], mut visit: impl FnMut(usize, T)) {
    let (thread, threads, mut rest) = (index_in_block() as usize, block_size() as usize, values);
    if const { 16_usize.is_multiple_of(size_of::<T>()) } {
        let per_quad = 16 / size_of::<T>();
        let quads = MOST_QUADS.min(MOST_ELEMENTS / per_quad);
        let is_aligned = values.as_ptr().addr().is_multiple_of(16);
        while let Some((tile, after)) = rest.split_at_checked(threads * quads * per_quad) {
            unroll!(1);
            let (done, first) = (values.len() - rest.len(), |quad| (quad * threads + thread) * per_quad);
            if is_aligned {
                let mut held = [U32x4::splat(0); MOST_QUADS];
                for (quad, held) in held[..quads].iter_mut().enumerate() {
                    unroll!();
                    // SAFETY: the tile has this quad. It is aligned as the slice is, and a `Pod` has no padding.
                    *held = unsafe { tile.as_ptr().add(first(quad)).cast::<U32x4>().read() };
                }
                for item in 0..quads * per_quad {
                    unroll!();
                    // SAFETY: `held` has so many elements, and any bits are valid.
                    let value = unsafe { (&raw const held).cast::<T>().add(item).read() };
                    visit(done + first(item / per_quad) + item % per_quad, value);
                }
            } else {
                // This stays a loop. Unrolled, it would be merged with the code above, which would lose its alignment.
                for start in (0..quads).map(first) {
                    unroll!(1);
                    let mut held = [T::zeroed(); 16];
                    held[..per_quad].copy_from_slice(&tile[start..][..per_quad]);
                    for (item, &value) in held[..per_quad].iter().enumerate() {
                        unroll!();
                        visit(done + start + item, value);
                    }
                }
            }
            rest = after;
        }
    }
    let mut index = values.len() - rest.len() + thread;
    while let Some(&value) = values.get(index) {
        visit(index, value);
        index += threads;
    }
}
