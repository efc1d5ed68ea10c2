//! Shared memory, static and dynamic.

mod element;

use core::cell::UnsafeCell;
use core::fmt;
use core::mem::MaybeUninit;
use core::ops::Deref;
use core::sync::atomic::Ordering::Relaxed;

use bytemuck::Pod;
pub use element::SharedElement;

use crate::atomic::*;
use crate::declaration::require;
use crate::shareable::Shareable;
use crate::sys;
use crate::vector::{Packed, Vector};

/// Memory that the threads of a block share, as a `&Shared<T>`: CUDA's `__shared__`.
///
/// Each use of the macro is one variable, and in generic code one for each instantiation. The type is
/// [`Shareable`](trait@crate::Shareable), and the variable starts with arbitrary contents. `shared!(T, align = 1024)` puts it
/// at a multiple of so many bytes, as a swizzled tile needs.
///
/// ```
/// use warpsmith_device::{Disjoint, kernel, shared, thread};
///
/// #[kernel(block = 256)]
/// pub fn reverse_each_block(mut data: Disjoint<f32>) {
///     let tile = shared!([f32; 256]);
///     let t = thread::thread_idx().x as usize;
///     tile[t].set(data.own().map_or(0.0, |(_, value)| *value));
///     thread::sync_block();
///     if let Some((_, value)) = data.own() {
///         *value = tile[255 - t].get();
///     }
/// }
/// ```
#[macro_export]
macro_rules! shared {
    ($type:ty) => {
        $crate::__private::allocate_shared::<$type, _, _>(|| {})
    };
    ($type:ty, align = $bytes:expr $(,)?) => {
        $crate::__private::allocate_aligned::<$type, _, _, { $bytes }>(|| {})
    };
}

/// The variable for one use of [`shared!`].
#[inline(always)]
pub fn allocate_shared<T: Shareable<S>, S, Site: FnOnce()>(site: Site) -> &'static Shared<T> {
    // SAFETY: the type is `Shareable`.
    unsafe { allocate(site) }
}

/// The same for a use with `align`.
#[inline(always)]
pub fn allocate_aligned<T: Shareable<S>, S, Site: FnOnce(), const ALIGN: usize>(site: Site) -> &'static Shared<T> {
    const { require(ALIGN.is_power_of_two() && ALIGN <= 1024, "`align` is a power of two, up to 1024") };
    // SAFETY: the type is `Shareable`.
    unsafe { allocate_at::<T, Site, ALIGN>(site) }
}

/// # Safety
/// Any bits are a valid `T`.
#[inline(always)]
pub(crate) unsafe fn allocate<T: 'static, Site: FnOnce()>(site: Site) -> &'static Shared<T> {
    // SAFETY: the caller's promise.
    unsafe { allocate_at::<T, Site, 1>(site) }
}

/// A closure's type differs with its place and with the enclosing generic arguments, so each gets its own copy of this
/// function, and the build helper makes a variable for each call of the marker. Inlining would copy that call.
///
/// # Safety
/// Any bits are a valid `T`.
#[inline(never)]
pub(crate) unsafe fn allocate_at<T: 'static, Site: FnOnce(), const ALIGN: usize>(_: Site) -> &'static Shared<T> {
    // SAFETY: the marker gives memory of this size and alignment, any bits are valid, and the reference is not
    // `Send`, so it cannot outlive the block.
    unsafe {
        #[cfg(all(feature = "testing", not(target_arch = "nvptx64")))]
        let memory = sys::shared_memory_of(typeid::of::<Site>(), size_of::<T>(), align_of::<T>().max(ALIGN));
        #[cfg(not(all(feature = "testing", not(target_arch = "nvptx64"))))]
        let memory =
            sys::shared_memory(size_of::<T>(), const { if ALIGN > align_of::<T>() { ALIGN } else { align_of::<T>() } });
        &*memory.cast()
    }
}

/// The block's dynamic shared memory, as many whole cells as fit in the launch's `Grid::shared_bytes`: CUDA's
/// `extern __shared__`. It starts with arbitrary contents.
///
/// Every call gives the same memory. To keep several arrays in it, split the slice, or skip what another type uses.
///
/// A cell is accessed in words of its type's alignment, or of 4 bytes if that is 16 or more. All types that one kernel
/// passes here must have the same word, as `u32`, `f32` and `F32x4` do, or the build fails: the views overlap, and a race
/// between words of different sizes is undefined.
#[inline(always)]
pub fn dynamic_shared<T: Pod>() -> &'static [Shared<T>] {
    // SAFETY: the build checks that the kernel's other views have this word too.
    unsafe { dynamic_cells(sys::dynamic_shared_memory(align_of::<T>(), const { word_bytes::<T>() })) }
}

/// [`dynamic_shared`] for a kernel that needs words of several sizes, such as `F16` beside `f32`.
///
/// ```
/// use warpsmith_device::{Shared, dynamic_shared, dynamic_shared_unchecked};
///
/// fn keys_and_flags(count: usize) -> (&'static [Shared<u32>], &'static [Shared<u8>]) {
///     // SAFETY: every thread passes the same count, so the two arrays have no byte in common.
///     (&dynamic_shared()[..count], unsafe { &dynamic_shared_unchecked()[4 * count..] })
/// }
/// ```
///
/// # Safety
/// Where a byte is accessed both through this view and through one with another word, and one of the two accesses
/// writes, a barrier lies between them or one thread makes both.
#[inline(always)]
pub unsafe fn dynamic_shared_unchecked<T: Pod>() -> &'static [Shared<T>] {
    // SAFETY: the caller's promise.
    unsafe { dynamic_cells(sys::dynamic_shared_memory(align_of::<T>(), 0)) }
}

/// # Safety
/// `start` is that of the dynamic shared memory, aligned for `T`. The cells race with no access of another size.
#[inline(always)]
unsafe fn dynamic_cells<T: Pod>(start: *mut u8) -> &'static [Shared<T>] {
    const { assert!(size_of::<T>() != 0, "a cell of dynamic shared memory has at least one byte") };
    // SAFETY: the memory has that many bytes. The rest is as in `allocate`.
    unsafe { core::slice::from_raw_parts(start.cast(), dynamic_shared_bytes() as usize / size_of::<T>()) }
}

/// The size of the atomic accesses that a `Shared<T>` is read and written in.
const fn word_bytes<T>() -> usize {
    if align_of::<T>() >= 16 { 4 } else { align_of::<T>() }
}

/// The size of the block's dynamic shared memory.
#[inline(always)]
pub fn dynamic_shared_bytes() -> u32 {
    // SAFETY: reading a special register has no precondition.
    unsafe { sys::dynamic_shared_bytes() }
}

/// A cell in shared memory, from [`shared!`] or [`dynamic_shared`]. A cell of an array is an array of cells.
///
/// All access is atomic and relaxed, so a missing [`sync_block`](crate::thread::sync_block) gives a stale value, or a
/// mix of two values wider than their alignment, and never undefined behaviour. A type that is aligned to 16 bytes moves
/// 16 bytes an instruction, of which each 4 are atomic.
#[repr(transparent)]
pub struct Shared<T>(UnsafeCell<T>);

/// Evaluates `$body` with `$word` and `$atomic` naming the widest integer that `$type`'s alignment allows.
macro_rules! with_word_of {
    ($type:ty, |$word:ident, $atomic:ident| $body:expr) => {
        with_word_of!(@match $type, $word, $atomic, $body, 1 => u8 AtomicU8, 2 => u16 AtomicU16, 4 => u32 AtomicU32, _ => u64 AtomicU64)
    };
    (@match $type:ty, $word:ident, $atomic:ident, $body:expr, $($align:pat => $integer:ident $cell:ident),*) => {
        match const { align_of::<$type>() } {
            $($align => {
                type $word = $integer;
                type $atomic = $cell;
                $body
            })*
        }
    };
}

/// Rust has no atomic vector. To PTX a volatile access to one is a relaxed access to each of its words.
type Quad = [u32; 4];

impl<T> Shared<T> {
    /// Reads the value.
    #[inline(always)]
    pub fn get<S>(&self) -> T
    where
        T: Shareable<S>,
    {
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: every field is written, and any bits are valid.
        unsafe {
            T::read_cell(self, value.as_mut_ptr());
            value.assume_init()
        }
    }

    /// Writes the value.
    #[inline(always)]
    pub fn set<S>(&self, value: T)
    where
        T: Shareable<S>,
    {
        T::write_cell(self, &value);
    }

    /// The address of the value. Whoever uses it keeps free of races.
    #[inline(always)]
    pub fn as_ptr(&self) -> *mut T {
        self.0.get()
    }

    /// Its address in the shared state space, as PTX instructions take it.
    #[inline(always)]
    pub fn address(&self) -> u32 {
        // SAFETY: a `Shared` is in shared memory.
        unsafe { sys::shared_address(self.0.get().cast()) }
    }
}

impl<T: Pod> Shared<T> {
    /// # Safety
    /// `value` is aligned, and valid for writes.
    #[inline(always)]
    pub(crate) unsafe fn read_words(&self, value: *mut T) {
        if const { align_of::<T>() >= 16 } {
            for i in 0..size_of::<T>() / 16 {
                // SAFETY: `self` is in shared memory, and it and `value` have this many aligned quads.
                unsafe { sys::load_quad(value.cast::<Quad>().add(i), self.0.get().cast::<Quad>().add(i)) };
            }
            return;
        }
        with_word_of!(T, |Word, Cell| {
            for (i, cell) in self.words::<Cell>().iter().enumerate() {
                // SAFETY: `value` has as many words as `self`, as well aligned.
                unsafe { value.cast::<Word>().add(i).write(cell.load(Relaxed)) };
            }
        });
    }

    #[inline(always)]
    pub(crate) fn write_words(&self, value: &T) {
        if const { align_of::<T>() >= 16 } {
            for i in 0..size_of::<T>() / 16 {
                // SAFETY: as in `read_words`, and a `Pod` has no padding.
                unsafe {
                    sys::store_quad(self.0.get().cast::<Quad>().add(i), (&raw const *value).cast::<Quad>().add(i))
                };
            }
            return;
        }
        with_word_of!(T, |Word, Cell| {
            for (i, cell) in self.words::<Cell>().iter().enumerate() {
                // SAFETY: `value` has as many words as `self`, as well aligned, and a `Pod` has no padding.
                cell.store(unsafe { (&raw const *value).cast::<Word>().add(i).read() }, Relaxed);
            }
        });
    }

    /// The cell as atomics of `T`'s alignment, or of 8 bytes if that is less. An array has the alignment of its
    /// elements, so accesses to the whole and to a part agree in size.
    #[inline(always)]
    fn words<A: Atomic>(&self) -> &[A] {
        #[cfg(all(feature = "testing", not(target_arch = "nvptx64")))]
        crate::testing::stop_if_failed();
        // SAFETY: callers pick an `A` that is no more aligned than `T`, so its size divides `T`'s.
        unsafe { core::slice::from_raw_parts(self.0.get().cast(), size_of::<T>() / size_of::<A>()) }
    }
}

impl<T: Pod + fmt::Debug> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

impl<T, const N: usize> Deref for Shared<[T; N]> {
    type Target = [Shared<T>; N];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        // SAFETY: `Shared` is transparent, and both views allow the same shared mutation.
        unsafe { &*self.0.get().cast() }
    }
}

impl<T, const N: usize, const M: usize> Shared<[[T; N]; M]> {
    /// The cells of all rows, one after the other. Generic code cannot write the length `N * M` in a type.
    #[inline(always)]
    pub fn as_flattened(&self) -> &[Shared<T>] {
        // SAFETY: a cell of arrays is an array of cells. The product could overflow only for cells without bytes.
        unsafe { core::slice::from_raw_parts(self.0.get().cast(), N.saturating_mul(M)) }
    }
}

/// A cell of four 32-bit numbers is four cells, so a tile can be written by element and read by vector.
impl<T> Deref for Shared<Vector<T, 4>>
where
    [T; 4]: Packed,
{
    type Target = [Shared<T>; 4];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        const { assert!(size_of::<T>() == 4, "only a vector of 32-bit numbers has a cell for each element") };
        // SAFETY: the vector is laid out as the array, and both views access it in words of 32 bits.
        unsafe { &*self.0.get().cast() }
    }
}

// These methods never give the caller a `&Atomic`: that is `Send`, and could be kept in a static for another block.
macro_rules! read_modify_write {
    ($($type:ty: $atomic:ty),* => $methods:tt) => {
        $(read_modify_write!(@one $type, $atomic, $methods);)*
    };
    (@one $type:ty, $atomic:ty, { $($(#[$doc:meta])* $name:ident;)* }) => {
        impl Shared<$type> {$(
            $(#[$doc])*
            #[inline(always)]
            pub fn $name(&self, value: $type) -> $type {
                self.words::<$atomic>()[0].$name(value, Relaxed)
            }
        )*}
    };
}

read_modify_write! {
    u32: AtomicU32, i32: AtomicI32, u64: AtomicU64, i64: AtomicI64, f64: AtomicF64 => {
        /// Adds atomically, and returns the previous value.
        fetch_add;
    }
}

impl Shared<f32> {
    /// Adds atomically, and returns the previous value.
    #[inline(always)]
    pub fn fetch_add(&self, value: f32) -> f32 {
        // In shared memory the instruction keeps subnormal values.
        self.words::<AtomicF32>()[0].fetch_add_ftz(value, Relaxed)
    }
}

read_modify_write! {
    u32: AtomicU32, i32: AtomicI32, u64: AtomicU64, i64: AtomicI64, f32: AtomicF32, f64: AtomicF64 => {
        /// Writes atomically, and returns the previous value.
        swap;
    }
}

read_modify_write! {
    u32: AtomicU32, i32: AtomicI32, u64: AtomicU64, i64: AtomicI64 => {
        /// Keeps the smaller value atomically, and returns the previous one.
        fetch_min;
        /// Keeps the larger value atomically, and returns the previous one.
        fetch_max;
        /// Applies a bitwise and atomically, and returns the previous value.
        fetch_and;
        /// Applies a bitwise or atomically, and returns the previous value.
        fetch_or;
        /// Applies a bitwise exclusive or atomically, and returns the previous value.
        fetch_xor;
    }
}
