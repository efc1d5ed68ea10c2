//! Output that threads write without racing, because each owns a different part.
//!
//! A [`Disjoint`] is a buffer together with a partition, which says which elements are whose:
//!
//! | Partition | A thread owns | Launch |
//! |---|---|---|
//! | [`PerThread`] | one element | 1-D |
//! | [`Chunks<N>`] | `N` neighbouring elements | 1-D |
//! | [`GridStride`] | every `n`th element, for a grid of `n` threads | 1-D |
//! | [`BlockChunks<N>`] | its share of its block's `N` neighbouring elements | 1-D |
//! | [`RowPerBlock`] | every `n`th element of its block's row, for a block of `n` threads | 1-D |
//! | [`RowPerWarp`] | every 32nd element of its warp's row | 1-D |
//! | [`PerThread2d`] | one element of a matrix | 2-D |
//! | [`Tile<W, H>`] | a rectangle of a matrix | 2-D |
//! | [`BlockTile<W, H>`] | its share of its block's rectangle | 2-D |
//! | [`MmaTile<W, H, WARP_W, WARP_H>`](MmaTile) | what it holds of its warp's tensor-core sums | 2-D |
//!
//! A launch with more dimensions, or with more than 2^32 threads along x, is refused: two threads would have the same
//! position. Any other grid is safe. `Grid::auto()` fits the output, and a `Grid::new` that is too small leaves elements unwritten.
//! A [`TensorMut`](crate::TensorMut) takes the same partitions, over a batch and with any strides.
//!
//! The last six see the buffer as a row-major matrix, whose last row may be short. A `Grid::cover` that does not reach all
//! of it is refused. All threads must agree on its width, so the kernel's signature gives it, in terms of the other
//! parameters:
//!
//! ```
//! use warpsmith_device::disjoint::RowPerBlock;
//! use warpsmith_device::{Disjoint, kernel};
//!
//! #[kernel]
//! pub fn scale_rows(factors: &[f32], columns: u32, #[width(columns)] mut matrix: Disjoint<f32, RowPerBlock>) {
//!     if let Some((row, elements)) = matrix.own() {
//!         for (_column, element) in elements {
//!             *element *= factors[row];
//!         }
//!     }
//! }
//! ```

mod chunk;
mod cut;
mod flat;
mod mma;
mod rows;
mod sealed;
mod tiles;

use core::convert::identity;
use core::fmt;
use core::marker::PhantomData;
use core::ptr::NonNull;

pub use chunk::{BlockChunk, BlockChunks};
#[doc(hidden)]
pub use cut::{Cut, Owner};
pub use flat::{Chunks, GridStride, PerThread};
pub(crate) use mma::Matrix;
pub use mma::{MmaTile, WarpTile};
pub use rows::{RowPerBlock, RowPerWarp};
pub use tiles::{BlockTile, PerThread2d, Place, Tile};

#[doc(hidden)]
pub use sealed::WithWidth;
pub(crate) use tiles::{each_place_of_block, each_place_of_thread};
use warpsmith_abi::param::{ParamDescriptor, ParamKind};

use self::sealed::NeedsWidthAttribute;
use crate::DeviceCopy;
use crate::contract::Length;
use crate::fingerprint::Fingerprint;
use crate::param::{Param, Slots, terms_of_slice};
use crate::thread::{block_dim, block_idx, thread_idx};

/// A kernel's exclusive borrow of a buffer, divided among the threads by the partition `P`.
///
/// The host passes `&mut Buffer<T>`. See [the module](self) for the partitions.
pub struct Disjoint<'a, T, P = PerThread> {
    raw: Raw<'a, T>,
    /// The same in all threads, and at most `MAX_WIDTH`. Zero in a partition that has no rows.
    width: u32,
    partition: PhantomData<P>,
}

struct Raw<'a, T> {
    // Also keeps `Disjoint` from being `Send` or `Sync`: it stands for this thread's part only.
    start: NonNull<T>,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

/// With this limit a column plus a stride fits in 32 bits, and an element's index in 64.
pub(crate) const MAX_WIDTH: u64 = 1 << 31;

impl<T, P> Disjoint<'_, T, P> {
    /// The number of elements in the whole buffer.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.raw.len
    }

    /// Whether the buffer has no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.raw.len == 0
    }

    /// The start of the whole buffer, for access patterns that no partition covers. Whoever uses it keeps within
    /// [`len`](Self::len) and free of races.
    #[inline(always)]
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.raw.start.as_ptr()
    }

    /// The element at `index`, if the buffer has it.
    #[inline(always)]
    fn element(&self, index: usize) -> Option<NonNull<T>> {
        // SAFETY: the index is within the buffer.
        (index < self.raw.len).then(|| unsafe { self.raw.start.add(index) })
    }

    /// `count` elements from `index` on, if the buffer has them all.
    #[inline(always)]
    fn span(&self, index: usize, count: usize) -> Option<NonNull<T>> {
        // SAFETY: the index is within the buffer. No partition's arithmetic overflows.
        (index + count <= self.raw.len).then(|| unsafe { self.raw.start.add(index) })
    }
}

impl<T, P> fmt::Debug for Disjoint<'_, T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Disjoint").field("len", &self.len()).finish_non_exhaustive()
    }
}

/// This thread's position along x in the grid.
#[inline(always)]
pub(crate) fn global_x() -> u32 {
    // SAFETY: only a partitioned output calls this, and its launch has at most 2^32 threads along x.
    unsafe { block_idx().x.unchecked_mul(block_dim().x).unchecked_add(thread_idx().x) }
}

/// A way to divide a buffer among threads. See [the module](self) for those there are; no other crate can add one.
pub trait Partition: sealed::Sealed + 'static {}

macro_rules! partitions {
    ($($name:ident $(<$($size:ident),*>)?: $columns:expr, $rows:expr, $owner:ident $(of $threads:expr)?, as $local:ident by $wrap:path;)*) => {$(
        impl $(<$(const $size: usize),*>)? Partition for $name $(<$($size),*>)? {}

        impl $(<$(const $size: usize),*>)? sealed::Sealed for $name $(<$($size),*>)? {
            const CUT: Cut = Cut::new($columns, $rows, Owner::$owner);
            const THREADS: u64 = 0 $(+ $threads)?;
            const FINGERPRINT: u64 = Fingerprint::of(stringify!($name)) $($(.number($size as u64))*)? .finish();
            type Local<'a, T: 'a> = $local<'a, T, Self>;

            #[inline(always)]
            fn arrive<T>(without_width: Disjoint<'_, T, Self>) -> Self::Local<'_, T> {
                $wrap(without_width)
            }
        }
    )*};
}

// The columns and rows of a part, and its owner.
partitions! {
    PerThread: Some(1), 1, Thread, as Disjoint by identity;
    Chunks<N>: Some(N), 1, ThreadAsArray, as Disjoint by identity;
    GridStride: Some(1), 1, ThreadInTurns, as Disjoint by identity;
    BlockChunks<N>: Some(N), 1, Block, as Disjoint by identity;
    RowPerBlock: None, 1, Block, as NeedsWidthAttribute by NeedsWidthAttribute;
    RowPerWarp: None, 1, Warp, as NeedsWidthAttribute by NeedsWidthAttribute;
    PerThread2d: Some(1), 1, Thread2d, as NeedsWidthAttribute by NeedsWidthAttribute;
    Tile<W, H>: Some(W), H, Thread2d, as NeedsWidthAttribute by NeedsWidthAttribute;
    BlockTile<W, H>: Some(W), H, Block2d, as NeedsWidthAttribute by NeedsWidthAttribute;
    MmaTile<W, H, WARP_W, WARP_H, SUMS>: Some(Self::ELEMENTS), H, Block2d of Self::LANES,
        as NeedsWidthAttribute by NeedsWidthAttribute;
}

/// How a partition cuts an output.
#[doc(hidden)]
pub const fn cut_of<P: Partition>() -> &'static Cut {
    const { &P::CUT }
}

// SAFETY: it is an address and a length.
#[diagnostic::do_not_recommend]
unsafe impl<T: DeviceCopy, P: Partition> Param for Disjoint<'static, T, P> {
    const DESCRIPTOR: ParamDescriptor = {
        let fingerprint = Fingerprint::of("disjoint").number(P::FINGERPRINT).number(T::LAYOUT).finish();
        ParamDescriptor {
            dims: P::CUT.dimensions(),
            threads: P::THREADS,
            ..ParamDescriptor::of::<T>(ParamKind::Slice, 0, fingerprint)
        }
    };
    type Local<'launch> = P::Local<'launch, T>;
    terms_of_slice!();

    #[inline(always)]
    unsafe fn arrive(slots: Slots<'_>) -> Self::Local<'_> {
        // SAFETY: the caller's promise.
        let (start, len) = unsafe { (NonNull::new_unchecked(slots.address()), slots.length() as usize) };
        P::arrive(Disjoint { raw: Raw { start, len, borrow: PhantomData }, width: 0, partition: PhantomData })
    }
}
