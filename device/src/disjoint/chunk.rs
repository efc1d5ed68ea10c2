//! The partition of a buffer into a run of elements for each block.

use core::fmt;
use core::marker::PhantomData;

use super::Disjoint;
use crate::thread::block_idx;

/// Block `b` owns the `N` elements from `b * N` on, and moves them with a [`Staging`](crate::block::Staging). `N` is
/// from 1 to 65,536.
#[derive(Debug)]
pub enum BlockChunks<const N: usize> {}

/// A block's run of an output, which a [`Staging`](crate::block::Staging) reads and writes.
//
// Of a block's `n` threads, thread `t` owns pieces `t`, `t + n` and so on. A piece is 16 bytes if the run is whole and
// fits those, and otherwise an element. All threads see the same run, and so agree on that.
pub struct BlockChunk<'a, T> {
    pub(crate) start: *mut T,
    pub(crate) len: usize,
    /// The length of a whole run.
    pub(crate) capacity: usize,
    borrow: PhantomData<&'a mut [T]>,
}

impl<T> BlockChunk<'_, T> {
    /// The number of elements, which is less than a whole run's at the buffer's end.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the block lies past the buffer's end.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

impl<T> fmt::Debug for BlockChunk<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BlockChunk").field("len", &self.len).finish_non_exhaustive()
    }
}

impl<T, const N: usize> Disjoint<'_, T, BlockChunks<N>> {
    /// The index of the block's first element, and as much of its run as the buffer has.
    #[inline(always)]
    pub fn own(&mut self) -> (usize, BlockChunk<'_, T>) {
        let first = block_idx().x as usize * N;
        // SAFETY: the blocks of a one-dimensional launch have different numbers, and this partition has no other way
        // in.
        (first, unsafe { self.block_chunk(first, N) })
    }
}

impl<T, P> Disjoint<'_, T, P> {
    /// As much as the buffer has of the `len` elements from `first` on. It is for blocks that choose their runs as they
    /// go, as by drawing numbers from a counter.
    ///
    /// # Safety
    /// All threads of the block that access these elements do so through a call with the same arguments, and no other
    /// block does.
    #[inline(always)]
    pub unsafe fn block_chunk(&mut self, first: usize, len: usize) -> BlockChunk<'_, T> {
        let first = first.min(self.len());
        // SAFETY: the index is within the buffer, or at its end.
        let start = unsafe { self.as_mut_ptr().add(first) };
        BlockChunk { start, len: len.min(self.len() - first), capacity: len, borrow: PhantomData }
    }
}
