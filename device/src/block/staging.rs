//! A tile's way between global memory and the threads' registers, through shared memory.

use core::fmt;
use core::mem::MaybeUninit;
use core::ops::Deref;

use bytemuck::Pod;

use super::meet;
use crate::disjoint::BlockChunk;
use crate::thread::{block_size, index_in_block, sync_block};
use crate::{Shared, sys, unroll};

type Quad = [u32; 4];

/// Shared memory for a tile of `THREADS * ITEMS` values, as a [`Staging`](crate::block::Staging).
///
/// Each use of the macro is one variable, as with [`shared!`](crate::shared).
#[macro_export]
macro_rules! staging {
    ($type:ty, $threads:expr, $items:expr $(,)?) => {
        $crate::block::Staging::<$type, { $threads }, { $items }>::allocate(|| {})
    };
}

/// Shared memory through which a block of `THREADS` threads loads and stores a tile, of which thread `t` holds the
/// `ITEMS` neighbours from `t * ITEMS` on. [`staging!`](crate::staging) makes one.
///
/// A whole tile that is aligned to 16 bytes moves in accesses of that size. Any other moves by elements, with
/// neighbouring threads at neighbouring ones. There are no bank conflicts if a thread's values fill an odd multiple of
/// 16 bytes.
///
/// All threads of the block make each call. A load or a store starts with a barrier and ends by reading the cells, so put
/// a barrier before you write them. The staging dereferences to its cells, which hold
/// the tile after a load.
///
/// ```
/// use warpsmith_device::disjoint::BlockChunks;
/// use warpsmith_device::{Disjoint, kernel, staging};
///
/// /// Reverses each run of 12 values.
/// #[kernel(block = 128)]
/// pub fn reverse_dozens(x: &[f32], mut out: Disjoint<f32, BlockChunks<1536>>) {
///     let staging = staging!(f32, 128, 12);
///     let (first, mut out) = out.own();
///     let mut items = staging.load(&x[first..], 0.0);
///     items.reverse();
///     staging.store(items, &mut out);
/// }
/// ```
///
/// # Panics
/// Each call does if the block has another number of threads, or if one has returned.
pub struct Staging<T: 'static, const THREADS: usize, const ITEMS: usize> {
    /// It is aligned to 16 bytes.
    cells: &'static Shared<[[T; ITEMS]; THREADS]>,
}

impl<T: Pod, const THREADS: usize, const ITEMS: usize> Staging<T, THREADS, ITEMS> {
    const LEN: usize = THREADS * ITEMS;
    const QUADS: usize = Self::LEN * size_of::<T>() / 16;
    /// Whether a thread's values are whole quads.
    const HAS_WIDE_ITEMS: bool = sys::ON_DEVICE && (ITEMS * size_of::<T>()).is_multiple_of(16);

    #[doc(hidden)]
    #[inline(always)]
    pub fn allocate<Site: FnOnce()>(site: Site) -> Self {
        // SAFETY: any bits are valid `Pod`s.
        Self { cells: unsafe { crate::shared::allocate_at::<_, Site, 16>(site) } }
    }

    /// This thread's values of the tile with which `source` starts. Those that it lacks are `padding`.
    #[inline(always)]
    #[must_use]
    #[track_caller]
    pub fn load(&self, source: &[T], padding: T) -> [T; ITEMS] {
        // SAFETY: nothing writes a slice.
        unsafe { self.load_from(source.as_ptr(), source.len().min(Self::LEN), padding) }
    }

    /// As [`load`](Self::load), from an output that is updated in place.
    ///
    /// # Panics
    /// If the partition's runs do not have `THREADS * ITEMS` elements.
    #[inline(always)]
    #[must_use]
    #[track_caller]
    pub fn load_chunk(&self, source: &BlockChunk<T>, padding: T) -> [T; ITEMS] {
        Self::check(source);
        // SAFETY: the pieces are those that this thread owns.
        unsafe { self.load_from(source.start, source.len, padding) }
    }

    /// Writes the block's values, or as many as the run has elements.
    ///
    /// # Panics
    /// As [`load_chunk`](Self::load_chunk).
    #[inline(always)]
    #[track_caller]
    pub fn store(&self, items: [T; ITEMS], target: &mut BlockChunk<T>) {
        let thread = Self::thread();
        Self::check(target);
        meet();
        self.write_own(thread, &items);
        sync_block();
        if Self::is_wide(target.start, target.len) {
            Self::each_round(thread, |first| {
                let (quad, mut words) = (first + thread, Aligned([0; 4]));
                // SAFETY: both have this aligned quad, which this thread owns, and any bits are valid `Pod`s.
                unsafe {
                    sys::load_quad(&raw mut words.0, self.quads().add(quad));
                    target.start.cast::<Aligned<Quad>>().add(quad).write(words);
                }
            });
        } else {
            for index in (0..Self::rounds(thread, target.len).min(ITEMS)).map(|round| round * THREADS + thread) {
                // SAFETY: the run has this element, and this thread owns it.
                unsafe { target.start.add(index).write(self[index].get()) };
            }
        }
    }

    /// The same memory as cells of another type, as many as fit, so that one phase of a kernel can reuse another's.
    ///
    /// # Safety
    /// Where a byte is accessed both through these cells and through those of a type with another alignment, and one of
    /// the two accesses writes, a barrier lies between them or one thread makes both.
    ///
    /// # Panics
    /// If `U` has no bytes, or is aligned to more than 16.
    #[inline(always)]
    pub unsafe fn cast<U: Pod>(&self) -> &[Shared<U>] {
        assert!(
            size_of::<U>() != 0 && align_of::<U>() <= 16,
            "a cell has at least one byte, and is aligned to at most 16"
        );
        // SAFETY: the memory is that large and that well aligned, any bits are valid, and the rest is the caller's
        // promise.
        unsafe { core::slice::from_raw_parts(self.cells.as_ptr().cast(), Self::LEN * size_of::<T>() / size_of::<U>()) }
    }

    /// # Safety
    /// `len` is at most a tile's, and no other thread writes this thread's pieces of so many elements.
    #[inline(always)]
    #[track_caller]
    unsafe fn load_from(&self, start: *const T, len: usize, padding: T) -> [T; ITEMS] {
        let thread = Self::thread();
        meet();
        // All loads come before the first store, so that they are in flight together.
        if Self::is_wide(start, len) {
            let mut held = MaybeUninit::<Aligned<[T; ITEMS]>>::uninit();
            let mut spare = MaybeUninit::<Aligned<Quad>>::uninit();
            let (held, spare) = (held.as_mut_ptr().cast::<Aligned<Quad>>(), spare.as_mut_ptr());
            let place = |quad: usize| match quad / THREADS {
                // SAFETY: a thread's values hold this many quads.
                round if round < Self::QUADS / THREADS => unsafe { held.add(round) },
                _ => spare,
            };
            // SAFETY: the tile and the cells both have each quad, and are aligned.
            unsafe {
                Self::each_round(thread, |first| {
                    place(first).write(start.cast::<Aligned<Quad>>().add(first + thread).read())
                });
                Self::each_round(thread, |first| {
                    sys::store_quad(self.quads().add(first + thread), place(first).cast())
                });
            }
        } else {
            let mut held = [padding; ITEMS];
            for (round, held) in held.iter_mut().enumerate() {
                unroll!();
                if round < Self::rounds(thread, len) {
                    // SAFETY: the tile has this element.
                    *held = unsafe { start.add(thread).add(round * THREADS).read() };
                }
            }
            for (round, &held) in held.iter().enumerate() {
                unroll!();
                self[round * THREADS + thread].set(held);
            }
        }
        sync_block();
        self.read_own(thread)
    }

    #[inline(always)]
    pub(super) fn read_own(&self, thread: usize) -> [T; ITEMS] {
        let (cells, mut items) = (&self.cells[thread], Aligned([T::zeroed(); ITEMS]));
        if Self::HAS_WIDE_ITEMS {
            for quad in 0..ITEMS * size_of::<T>() / 16 {
                unroll!();
                // SAFETY: both are this many aligned quads, and any bits are valid.
                unsafe {
                    sys::load_quad((&raw mut items).cast::<Quad>().add(quad), cells.as_ptr().cast::<Quad>().add(quad))
                };
            }
        } else {
            for item in 0..ITEMS {
                unroll!();
                items.0[item] = cells[item].get();
            }
        }
        items.0
    }

    #[inline(always)]
    pub(super) fn write_own(&self, thread: usize, items: &[T; ITEMS]) {
        let (cells, items) = (&self.cells[thread], Aligned(*items));
        if Self::HAS_WIDE_ITEMS {
            for quad in 0..ITEMS * size_of::<T>() / 16 {
                unroll!();
                // SAFETY: both are this many aligned quads, and a `Pod` has no padding.
                unsafe {
                    sys::store_quad(
                        cells.as_ptr().cast::<Quad>().add(quad),
                        (&raw const items).cast::<Quad>().add(quad),
                    )
                };
            }
        } else {
            for item in 0..ITEMS {
                unroll!();
                cells[item].set(items.0[item]);
            }
        }
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn thread() -> usize {
        assert!(
            block_size() as usize == THREADS,
            "the staging is for a block of another size; give the kernel `block = THREADS`"
        );
        index_in_block() as usize
    }

    #[inline(always)]
    #[track_caller]
    fn check(chunk: &BlockChunk<T>) {
        assert!(
            chunk.capacity == Self::LEN,
            "the staging's tile and the partition's runs differ in length; use `BlockChunks<{{ THREADS * ITEMS }}>`"
        );
    }

    #[inline(always)]
    fn is_wide(start: *const T, len: usize) -> bool {
        let fits = sys::ON_DEVICE && (Self::LEN * size_of::<T>()).is_multiple_of(16);
        fits && len == Self::LEN && start.addr().is_multiple_of(16)
    }

    /// How many of `len` elements a thread gets, if they all take turns.
    #[inline(always)]
    fn rounds(thread: usize, len: usize) -> usize {
        ((len + THREADS - 1 - thread) as u32 / THREADS as u32) as usize
    }

    #[inline(always)]
    fn quads(&self) -> *mut Quad {
        self.cells.as_ptr().cast()
    }

    /// Calls `visit` with the first quad of each round in which this thread has one.
    #[inline(always)]
    fn each_round(thread: usize, mut visit: impl FnMut(usize)) {
        for round in 0..Self::QUADS.div_ceil(THREADS) {
            unroll!();
            if round < Self::QUADS / THREADS || thread < Self::QUADS % THREADS {
                visit(round * THREADS);
            }
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Aligned<T>(T);

impl<T, const THREADS: usize, const ITEMS: usize> Deref for Staging<T, THREADS, ITEMS> {
    type Target = [Shared<T>];

    #[inline(always)]
    fn deref(&self) -> &[Shared<T>] {
        self.cells.as_flattened()
    }
}

impl<T, const THREADS: usize, const ITEMS: usize> fmt::Debug for Staging<T, THREADS, ITEMS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Staging({THREADS} x {ITEMS})")
    }
}
