//! Global memory: the allocations of a device, and the host memory that is mapped into it.

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::MemoryError;

/// What memory holds before it is written: a large negative number as an integer or a float, and no valid address.
pub(crate) const POISON: u8 = 0xCD;

/// Host addresses lie below this, so mapped memory can have one address on both sides.
const HOST_END: u64 = 1 << 48;
const HEAP_START: u64 = 1 << 49;
/// Allocations are at least this far apart, so that a wrong index does not land in a neighbour.
const GAP: u64 = 1 << 32;
const HOST_ALIGN: usize = 16;

/// Who may release an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    User,
    Module,
    Host,
}

/// A range of device addresses and the host bytes behind it. Both are equally aligned, up to 16 bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region {
    pub start: u64,
    pub len: u64,
    pub host: *mut u8,
}

impl Region {
    pub const EMPTY: Self = Self { start: 0, len: 0, host: std::ptr::null_mut() };

    /// The host address of `bytes` bytes at `address`, if all of them lie in the region.
    #[inline]
    pub fn locate(&self, address: u64, bytes: u64) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.start);
        (offset <= self.len.checked_sub(bytes)?).then(|| self.host.wrapping_add(offset as usize))
    }
}

/// Keeps the bytes of a region alive.
#[derive(Debug)]
pub(crate) struct Allocation {
    pub region: Region,
    owner: Owner,
    layout: Option<Layout>,
}

// SAFETY: the bytes are plain data that is only ever reached through raw pointers, never through references.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Some(layout) = self.layout {
            // SAFETY: `Memory::alloc` got the pointer with this layout, and nothing else frees it.
            unsafe { alloc::dealloc(self.region.host, layout) }
        }
    }
}

/// The allocations that were live at one moment. A launch holds one, so nothing is deallocated beneath it.
#[derive(Clone, Default)]
pub(crate) struct Snapshot(Arc<BTreeMap<u64, Arc<Allocation>>>);

impl Snapshot {
    /// The last allocation that starts at or before `address`.
    pub fn at_or_before(&self, address: u64) -> Option<&Arc<Allocation>> {
        self.0.range(..=address).next_back().map(|(_, allocation)| allocation)
    }

    /// The allocation that an access to `address` most likely meant.
    pub fn nearest(&self, address: u64) -> Option<Region> {
        let region = self.at_or_before(address.saturating_add(GAP / 2))?.region;
        let below = self.at_or_before(address).map(|allocation| allocation.region);
        let distance = |r: &Region| r.start.saturating_sub(address).max(address.saturating_sub(r.start + r.len));
        below.into_iter().chain([region]).min_by_key(distance).filter(|region| distance(region) < GAP / 2)
    }
}

struct State {
    live: Snapshot,
    next: u64,
    used: u64,
}

pub(crate) struct Memory {
    capacity: u64,
    state: Mutex<State>,
}

impl Memory {
    pub fn new(capacity: u64) -> Self {
        Self { capacity, state: Mutex::new(State { live: Snapshot::default(), next: HEAP_START, used: 0 }) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn snapshot(&self) -> Snapshot {
        self.state().live.clone()
    }

    pub fn available(&self) -> u64 {
        self.capacity - self.state().used
    }

    pub fn alloc(&self, len: u64, owner: Owner, fill: u8) -> Result<Arc<Allocation>, MemoryError> {
        let mut state = self.state();
        let available = self.capacity - state.used;
        let full = || MemoryError::OutOfMemory { requested: len, available };
        if len > available {
            return Err(full());
        }
        let layout = Layout::from_size_align(len.max(1) as usize, HOST_ALIGN).map_err(|_| full())?;
        let start = state.next;
        let next = start.checked_add(len.next_multiple_of(GAP) + GAP).ok_or_else(full)?;
        // SAFETY: the layout is not empty.
        let host = unsafe { alloc::alloc(layout) };
        if host.is_null() {
            return Err(full());
        }
        // SAFETY: these are the bytes just allocated.
        unsafe { host.write_bytes(fill, layout.size()) };
        let allocation = Arc::new(Allocation { region: Region { start, len, host }, owner, layout: Some(layout) });
        Arc::make_mut(&mut state.live.0).insert(start, allocation.clone());
        state.next = next;
        state.used += len;
        Ok(allocation)
    }

    /// # Safety
    /// As for [`Device::map_host`](crate::Device::map_host).
    pub unsafe fn map(&self, host: *mut u8, len: u64) -> Result<u64, MemoryError> {
        let start = host.addr() as u64;
        let refused = MemoryError::CannotMap { address: start, bytes: len };
        let Some(end) = start.checked_add(len).filter(|&end| start != 0 && len != 0 && end <= HOST_END) else {
            return Err(refused);
        };
        let mut state = self.state();
        if state.live.at_or_before(end - 1).is_some_and(|other| other.region.start + other.region.len > start) {
            return Err(refused);
        }
        let allocation = Allocation { region: Region { start, len, host }, owner: Owner::Host, layout: None };
        Arc::make_mut(&mut state.live.0).insert(start, Arc::new(allocation));
        Ok(start)
    }

    pub fn release(&self, address: u64, owner: Owner) -> Result<(), MemoryError> {
        let mut state = self.state();
        let allocation = state.live.0.get(&address).filter(|allocation| allocation.owner == owner);
        let len = allocation.ok_or(MemoryError::NotAllocated { address })?.region.len;
        Arc::make_mut(&mut state.live.0).remove(&address);
        if owner != Owner::Host {
            state.used -= len;
        }
        Ok(())
    }

    /// The host address of `bytes` bytes at `address`, and the allocation that keeps it valid.
    pub fn locate(&self, address: u64, bytes: u64) -> Result<(*mut u8, Arc<Allocation>), MemoryError> {
        let allocation = self.state().live.at_or_before(address).cloned();
        allocation
            .and_then(|allocation| Some((allocation.region.locate(address, bytes)?, allocation)))
            .ok_or(MemoryError::OutOfBounds { address, bytes })
    }
}
