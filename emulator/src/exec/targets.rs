//! Reads and writes the host memory of a request that `spaces` has checked.
//!
//! Other host threads run other blocks on the same global memory. Those of a correct kernel never touch the same bytes
//! at once, since whatever is atomic waits for its block's turn. A kernel with a race gets unspecified bytes, as on a
//! GPU; they are copied once, into registers, and nothing trusts a register.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use super::areas::Area;
use super::registers::{Mask, lanes};
use super::spaces::{Access, Direction};
use crate::memory::WRITTEN;

/// How the addresses of a request lie.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// All 32 lanes are active, and each one's bytes follow those of the lane before.
    Dense,
    Uniform,
    Scattered,
}

/// The checked host addresses of an [`Access`]. Every one is valid: an inactive lane repeats an active lane's.
pub(crate) struct Targets<'a> {
    pub(super) hosts: [*mut u8; 32],
    pub access: Access,
    pub shape: Shape,
    /// That of the first lane, and unless `is_mixed` that of all, with their stacks counting as one.
    pub area: Area,
    pub is_mixed: bool,
    /// Whether any lane reaches global memory.
    pub global: bool,
    pub(super) _borrow: PhantomData<&'a mut ()>,
}

/// Evaluates `$body` with `$t` as the unsigned integer of `$bytes` bytes, and `$atomic` as its atomic.
macro_rules! by_size {
    ($bytes:expr, $t:ident $(, $atomic:ident)? => $body:expr) => {
        match $bytes {
            1 => { type $t = u8; $(type $atomic = AtomicU8;)? $body }
            2 => { type $t = u16; $(type $atomic = AtomicU16;)? $body }
            4 => { type $t = u32; $(type $atomic = AtomicU32;)? $body }
            _ => { type $t = u64; $(type $atomic = AtomicU64;)? $body }
        }
    };
}

#[allow(clippy::useless_conversion, clippy::unnecessary_cast, reason = "`by_size` repeats code for every width")]
impl Targets<'_> {
    /// Asserts that the element lies within the access and is aligned.
    #[inline(always)]
    fn check(&self, offset: usize, bytes: usize, writes: bool) {
        assert!(matches!(bytes, 1 | 2 | 4 | 8) && offset & (bytes - 1) == 0);
        assert!((offset + bytes) as u64 <= self.access.bytes && !(writes && self.access.direction == Direction::Read));
    }

    /// Every lane's element of `bytes` bytes at `offset`.
    #[inline(always)]
    pub fn load<T: Copy>(&self, offset: usize, bytes: usize, convert: impl Fn(u64) -> T) -> [T; 32] {
        let mut values = [convert(self.load_lane(0, offset, bytes)); 32];
        by_size!(bytes, U => match self.shape {
            Shape::Uniform => {}
            Shape::Dense if bytes as u64 == self.access.bytes => {
                // SAFETY: the lanes' elements are valid and aligned, and follow each other.
                let elements = unsafe { self.hosts[0].cast::<[U; 32]>().read() };
                for lane in 0..32 {
                    values[lane] = convert(elements[lane].into());
                }
            }
            _ => {
                for (value, host) in values.iter_mut().zip(&self.hosts) {
                    // SAFETY: `load_lane` has accepted the element, and every host is valid.
                    *value = convert(unsafe { host.add(offset).cast::<U>().read() }.into());
                }
            }
        });
        values
    }

    #[inline(always)]
    pub fn load_lane(&self, lane: usize, offset: usize, bytes: usize) -> u64 {
        self.check(offset, bytes, false);
        // SAFETY: the element lies within the lane's access, and is aligned.
        by_size!(bytes, U => unsafe { self.hosts[lane].add(offset).cast::<U>().read() }.into())
    }

    #[inline(always)]
    pub fn store<T: Copy + Into<u64>>(&self, mask: Mask, offset: usize, bytes: usize, values: &[T; 32]) {
        self.check(offset, bytes, true);
        // SAFETY: each element lies within its lane's access, which may write, and is aligned. Dense ones follow each
        // other.
        by_size!(bytes, U => unsafe {
            if mask != Mask::MAX {
                lanes(mask).for_each(|lane| self.hosts[lane].add(offset).cast::<U>().write(values[lane].into() as U));
            } else if self.shape == Shape::Dense && bytes as u64 == self.access.bytes {
                let mut elements = [0; 32];
                for lane in 0..32 {
                    elements[lane] = values[lane].into() as U;
                }
                self.hosts[0].cast::<[U; 32]>().write(elements);
            } else {
                for (&value, host) in values.iter().zip(&self.hosts) {
                    host.add(offset).cast::<U>().write(value.into() as U);
                }
            }
        })
    }

    /// Atomically replaces one lane's element, and returns what it was and what it became.
    #[inline(always)]
    pub fn update(
        &self,
        lane: usize,
        offset: usize,
        bytes: usize,
        change: &(impl Fn(u64) -> u64 + ?Sized),
    ) -> (u64, u64) {
        self.check(offset, bytes, true);
        by_size!(bytes, U, Atomic => {
            // SAFETY: the element lies within the lane's access, which may write, and is aligned.
            let cell = unsafe { Atomic::from_ptr(self.hosts[lane].add(offset).cast()) };
            let mut old = cell.load(SeqCst);
            loop {
                let new = change(old.into()) as U;
                // Only global memory is seen by the host and by other launches.
                if !self.global {
                    cell.store(new, std::sync::atomic::Ordering::Relaxed);
                } else if let Err(current) = cell.compare_exchange(old, new, SeqCst, SeqCst) {
                    old = current;
                    continue;
                }
                break (old.into(), new.into());
            }
        })
    }

    /// The distance from each host byte to its state, where one is kept.
    #[inline]
    fn states(&self) -> Option<usize> {
        Some(self.area.states).filter(|&distance| distance != 0 && !self.is_mixed)
    }

    /// Calls `visit` with pieces of up to 8 bytes that make up the states of all that is accessed.
    #[inline(always)]
    fn for_each_piece(&self, distance: usize, size: usize, mut visit: impl FnMut(*mut u8)) {
        let (bytes, start) = (self.access.bytes as usize, self.hosts[0].wrapping_add(distance));
        match self.shape {
            Shape::Dense => (0..32 * bytes / size).for_each(|index| visit(start.wrapping_add(index * size))),
            Shape::Uniform => (0..bytes / size).for_each(|index| visit(start.wrapping_add(index * size))),
            Shape::Scattered => {
                for index in 0..bytes / size {
                    self.hosts.iter().for_each(|host| visit(host.wrapping_add(distance + index * size)));
                }
            }
        }
    }

    pub fn is_all_written(&self) -> bool {
        self.states().is_none_or(|distance| {
            by_size!(self.access.bytes, U => {
                let mut all = U::MAX;
                // SAFETY: the area has a state for each of its bytes, as well aligned.
                self.for_each_piece(distance, size_of::<U>(), |piece| all &= unsafe { piece.cast::<U>().read() });
                all.to_ne_bytes() == [WRITTEN; _]
            })
        })
    }

    /// Sets the state of all that is accessed.
    pub fn mark(&self, state: u8) {
        let Some(distance) = self.states() else { return };
        by_size!(self.access.bytes, U => self.for_each_piece(distance, size_of::<U>(), |piece| {
            // SAFETY: as above.
            unsafe { piece.cast::<U>().write(U::from_ne_bytes([state; _])) }
        }));
    }

    pub fn state(&self, lane: usize, offset: u64) -> u8 {
        assert!(offset < self.access.bytes);
        // SAFETY: as above, and the byte lies within the lane's access.
        self.states().map_or(WRITTEN, |distance| unsafe { self.hosts[lane].add(distance + offset as usize).read() })
    }

    pub fn mark_lane(&self, lane: usize, offset: u64, len: u64, state: u8) {
        assert!(offset + len <= self.access.bytes);
        if let Some(distance) = self.states() {
            // SAFETY: as above.
            unsafe { self.hosts[lane].add(distance + offset as usize).write_bytes(state, len as usize) };
        }
    }
}

/// Checked host bytes that follow each other.
pub(crate) struct Span<'a> {
    pub(super) host: *mut u8,
    pub(super) len: u64,
    pub(super) direction: Direction,
    pub global: bool,
    pub(super) _borrow: PhantomData<&'a mut ()>,
}

#[allow(clippy::useless_conversion, reason = "`by_size` repeats code for every width")]
impl Span<'_> {
    #[inline(always)]
    pub fn element(&self, offset: usize, bytes: usize) -> u64 {
        assert!(matches!(bytes, 1 | 2 | 4 | 8) && (offset + bytes) as u64 <= self.len);
        // SAFETY: the element lies within the span.
        by_size!(bytes, U => unsafe { self.host.add(offset).cast::<U>().read_unaligned() }.into())
    }

    #[inline(always)]
    fn row(&self) -> *mut [u32; 32] {
        assert!(self.len == 128);
        if self.global {
            prefetch(self.host, 128);
        }
        self.host.cast()
    }

    /// A word for each lane.
    #[inline(always)]
    pub fn words(&self) -> [u32; 32] {
        // SAFETY: the span has that size.
        unsafe { self.row().read_unaligned() }
    }

    #[inline(always)]
    pub fn set_words(&self, words: &[u32; 32]) {
        assert!(self.direction == Direction::Write);
        // SAFETY: the span has that size, and may be written.
        unsafe { self.row().write_unaligned(*words) }
    }
}

/// Asks the host's cache for what a later warp will most likely want, after one that took `len` bytes at `host`.
#[inline(always)]
pub(super) fn prefetch(host: *const u8, len: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..len.div_ceil(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 has the instruction, and it does not access memory.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(host.wrapping_add(2 * len + 64 * line).cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (host, len);
}
