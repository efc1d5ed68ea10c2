//! Scratch memory, and its division into parts.

use std::sync::{Mutex, MutexGuard, PoisonError};

use warpsmith::{Buffer, CaptureStatus, ViewMut};

use super::{Error, OnStream, Result};

/// Each part starts at a multiple of this.
pub const ALIGN: usize = 256;

/// A call holds the lock while it queues its work. The runtime keeps that in order with the next call's.
#[derive(Debug, Default)]
pub struct Memory<'a>(Mutex<Held<'a>>);

#[derive(Debug, Default)]
enum Held<'a> {
    #[default]
    Nothing,
    Own(Buffer<u8>),
    Given(ViewMut<'a, u8>),
}

impl<'a> Memory<'a> {
    pub fn given(memory: ViewMut<'a, u8>) -> Self {
        Self(Mutex::new(Held::Given(memory)))
    }

    fn lock(&self) -> MutexGuard<'_, Held<'a>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn release(&self) {
        let mut held = self.lock();
        if let Held::Own(_) = *held {
            *held = Held::Nothing;
        }
    }

    /// Runs `work` on aligned memory of any contents. `needed` comes from [`total`].
    pub fn with<R>(&self, owner: &OnStream, needed: usize, work: impl FnOnce(ViewMut<u8>) -> Result<R>) -> Result<R> {
        let mut held = self.lock();
        if !matches!(*held, Held::Given(_)) && owner.stream().capture_status()? == CaptureStatus::Foreign {
            return Err(Error::ForeignCapture);
        }
        loop {
            let mut memory = match &mut *held {
                Held::Given(memory) if memory.len() < needed => {
                    return Err(Error::ScratchTooSmall { needed, given: memory.len() });
                }
                Held::Given(memory) => ViewMut::from(memory),
                Held::Own(memory) if memory.len() >= needed => ViewMut::from(memory),
                _ => {
                    // The old memory goes first, to make room.
                    *held = Held::Nothing;
                    // SAFETY: each call writes what it reads, and only such bytes reach the host. A safe buffer would
                    // have to be cleared, which a capture would repeat in each launch.
                    *held = Held::Own(unsafe { owner.stream().uninit(needed)?.assume_init() });
                    continue;
                }
            };
            owner.require_own("scratch", memory.device())?;
            let skipped = (memory.address().wrapping_neg() % ALIGN as u64) as usize;
            return work(memory.slice_mut(skipped.min(needed)..)?);
        }
    }
}

/// The bytes for parts of these sizes, wherever the memory starts.
pub const fn total(mut parts: &[usize]) -> usize {
    let mut sum = ALIGN;
    while let [bytes, rest @ ..] = parts {
        (sum, parts) = (sum.saturating_add(bytes.div_ceil(ALIGN).saturating_mul(ALIGN)), rest);
    }
    sum
}

/// Declares views of so many elements, one behind the other in `$memory`, which is left as the rest.
macro_rules! parts {
    ($memory:ident => $($name:ident: $type:ty = $len:expr),*) => {$(
        let bytes = $len * size_of::<$type>();
        #[allow(unused_mut, unused_variables)]
        let (mut part, mut $memory) = $memory.split_at_mut(bytes.next_multiple_of($crate::host::memory::ALIGN))?;
        let mut part = part.slice_mut(..bytes)?;
        #[allow(unused_mut)]
        let mut $name = part.cast_mut::<$type>()?;
    )*};
}
pub(super) use parts;
