//! Output that threads write without racing, because each owns a different part.

use core::marker::PhantomData;
use core::ptr::NonNull;

use crate::thread::{block_dim, block_idx, thread_idx};

/// The partition in which thread `i` of the grid owns element `i`.
///
/// The launch must be one-dimensional and have at most 2^32 threads, so that no two threads have the same index. It is
/// refused otherwise.
pub enum PerThread {}

/// A kernel's exclusive borrow of a buffer, divided among the threads by the partition `P`.
///
/// The host passes `&mut Buffer<T>`.
// The entry receives the two fields as its pointer and length parameters, in this order.
#[repr(C)]
pub struct Disjoint<'a, T, P = PerThread> {
    // Also keeps the type from being `Send` or `Sync`: it stands for this thread's part only.
    start: NonNull<T>,
    len: usize,
    borrow: PhantomData<(&'a mut [T], P)>,
}

impl<T, P> Disjoint<'_, T, P> {
    /// The number of elements in the whole buffer.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the buffer has no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The start of the whole buffer, for access patterns that the partition does not cover. Whoever uses it keeps
    /// within [`len`](Self::len) and free of races.
    #[inline(always)]
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.start.as_ptr()
    }
}

impl<T> Disjoint<'_, T, PerThread> {
    /// This thread's index and element, or `None` for a thread past the end.
    #[inline(always)]
    pub fn own(&mut self) -> Option<(usize, &mut T)> {
        // SAFETY: the launch checked that the grid has at most 2^32 threads, so the index fits.
        let index = unsafe { block_idx().x.unchecked_mul(block_dim().x).unchecked_add(thread_idx().x) } as usize;
        if index < self.len {
            // SAFETY: the index is in bounds, the launch is one-dimensional so no other thread has it, and the result
            // borrows `self`, which cannot be copied.
            Some((index, unsafe { self.start.add(index).as_mut() }))
        } else {
            None
        }
    }
}
