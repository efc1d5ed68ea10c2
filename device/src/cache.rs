//! Loads and stores that tell the caches what to keep, and prefetches. They never change a result.
//!
//! A value moves in pieces as wide as its alignment, up to 16 bytes. Outside global memory, and on the host, the access
//! is a plain one. Reading a kernel's `&[T]` already goes through the read-only path, as with CUDA's `__ldg`.

use core::mem::MaybeUninit;

use bytemuck::Pod;

use crate::{ptx, sys};

/// The address in the global state space, if that is where `place` is. It costs nothing where the compiler can tell.
#[inline(always)]
pub(crate) fn global_address<T>(place: *const T) -> Option<u64> {
    // SAFETY: neither call accesses the memory.
    unsafe {
        if sys::ON_DEVICE && sys::is_global(place.cast()) { Some(sys::global_address(place.cast())) } else { None }
    }
}

/// The width of the pieces that a `T` moves in.
const fn piece<T>() -> usize {
    if align_of::<T>() < 16 { align_of::<T>() } else { 16 }
}

macro_rules! loads {
    ($($(#[$doc:meta])* $name:ident = $opcode:literal;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name<T: Pod>(place: &T) -> T {
            let Some(start) = global_address(place) else { return *place };
            let mut value = MaybeUninit::<T>::uninit();
            for index in 0..size_of::<T>() / piece::<T>() {
                let address = start.wrapping_add((index * piece::<T>()) as u64);
                let (small, mut words): (u16, [u32; 4]);
                words = [0; 4];
                // SAFETY: each piece is aligned and lies within both `*place` and `value`.
                unsafe {
                    let to = value.as_mut_ptr().cast::<u8>().add(index * piece::<T>());
                    match const { piece::<T>() } {
                        1 => {
                            loads!(@ptx $opcode ".u8 {}", address, reg16 small);
                            to.write(small as u8);
                        }
                        2 => {
                            loads!(@ptx $opcode ".b16 {}", address, reg16 small);
                            to.cast::<u16>().write(small);
                        }
                        4 => loads!(@ptx $opcode ".b32 {}", address, reg32 words[0]),
                        8 => loads!(@ptx $opcode ".v2.b32 {{{}, {}}}", address, reg32 words[0], words[1]),
                        _ => loads!(@ptx $opcode ".v4.b32 {{{}, {}, {}, {}}}", address, reg32 words[0], words[1],
                            words[2], words[3]),
                    }
                    for word in 0..piece::<T>() / 4 {
                        to.cast::<u32>().add(word).write(words[word]);
                    }
                }
            }
            // SAFETY: every byte was written, and any bits are a valid `Pod`.
            unsafe { value.assume_init() }
        }
    )*};
    (@ptx $opcode:literal $rest:literal, $address:ident, $class:ident $($output:expr),*) => {
        ptx!(concat!($opcode, $rest, ", [{}];"), $(out($class) $output,)* in(reg64) $address,
            options(readonly, nostack))
    };
}

loads! {
    /// Reads data that will not be read again, and marks it first to be evicted: CUDA's `__ldcs`.
    load_streaming = "ld.global.cs";
    /// Reads through L2 only, and leaves L1 to other data: CUDA's `__ldcg`.
    load_l2 = "ld.global.cg";
    /// Reads through all levels: CUDA's `__ldca`.
    load_cached = "ld.global.ca";
}

macro_rules! stores {
    ($($(#[$doc:meta])* $name:ident = $opcode:literal;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name<T: Pod>(place: &mut T, value: T) {
            let Some(start) = global_address((&raw mut *place).cast_const()) else { return *place = value };
            for index in 0..size_of::<T>() / piece::<T>() {
                let address = start.wrapping_add((index * piece::<T>()) as u64);
                // SAFETY: each piece is aligned and lies within both `value`, which has no padding, and `*place`.
                unsafe {
                    let from = (&raw const value).cast::<u8>().add(index * piece::<T>());
                    let word = |index| from.cast::<u32>().add(index).read();
                    match const { piece::<T>() } {
                        1 => stores!(@ptx $opcode ".u8 [{}], {};", address, reg16 u16::from(from.read())),
                        2 => stores!(@ptx $opcode ".b16 [{}], {};", address, reg16 from.cast::<u16>().read()),
                        4 => stores!(@ptx $opcode ".b32 [{}], {};", address, reg32 word(0)),
                        8 => stores!(@ptx $opcode ".v2.b32 [{}], {{{}, {}}};", address, reg32 word(0), word(1)),
                        _ => stores!(@ptx $opcode ".v4.b32 [{}], {{{}, {}, {}, {}}};", address, reg32 word(0), word(1),
                            word(2), word(3)),
                    }
                }
            }
        }
    )*};
    (@ptx $opcode:literal $rest:literal, $address:ident, $class:ident $($input:expr),*) => {
        ptx!(concat!($opcode, $rest), in(reg64) $address, $(in($class) $input,)* options(nostack))
    };
}

stores! {
    /// Writes data that will not be read soon, and marks it first to be evicted: CUDA's `__stcs`.
    store_streaming = "st.global.cs";
    /// Writes to L2 only: CUDA's `__stcg`.
    store_l2 = "st.global.cg";
    /// Writes through L2 to system memory: CUDA's `__stwt`.
    store_through = "st.global.wt";
}

macro_rules! prefetches {
    ($($(#[$doc:meta])* $name:ident = $instruction:literal;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name<T>(place: &T) {
            if let Some(address) = global_address(place).filter(|_| size_of::<T>() > 0) {
                // SAFETY: the address is that of a live value, and nothing is read or written.
                unsafe { ptx!($instruction, in(reg64) address, options(readonly, nostack)) }
            }
        }
    )*};
}

prefetches! {
    /// Starts to bring the cache line where `place` begins into L1.
    prefetch_l1 = "prefetch.global.L1 [{}];";
    /// Starts to bring the cache line where `place` begins into L2.
    prefetch_l2 = "prefetch.global.L2 [{}];";
}
