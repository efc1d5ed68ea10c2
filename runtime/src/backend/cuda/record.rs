//! Panic records, in host memory: a trap takes all device memory with it.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::CU_MEMHOSTALLOC_DEVICEMAP;

use super::api::call;
use super::context::Context;
use crate::Result;
use crate::backend::PanicRecord;
use crate::panic::RecordWords;

pub(super) struct MappedRecord {
    context: Arc<Context>,
    host: *mut RecordWords,
    address: u64,
}

// SAFETY: the record owns its memory, which belongs to no thread.
unsafe impl Send for MappedRecord {}
// SAFETY: after `new`, the host only reads it.
unsafe impl Sync for MappedRecord {}

impl MappedRecord {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        let api = context.bind()?;
        let mut host = ptr::null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { call!(api, cuMemHostAlloc(&mut host, size_of::<RecordWords>(), CU_MEMHOSTALLOC_DEVICEMAP))? };
        let mut record = Self { context: context.clone(), host: host.cast(), address: 0 };
        // SAFETY: the allocation is fresh, large enough, and aligned for any type.
        unsafe {
            record.host.write_volatile([0; 4]);
            call!(api, cuMemHostGetDevicePointer_v2(&mut record.address, host, 0))?;
        }
        Ok(record)
    }
}

impl PanicRecord for MappedRecord {
    fn address(&self) -> u64 {
        self.address
    }

    fn read(&self) -> RecordWords {
        // SAFETY: the memory lives until `drop`. The read is volatile because the GPU writes it.
        unsafe { self.host.read_volatile() }
    }
}

impl Drop for MappedRecord {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it, and its owner has waited for the kernels that know its address.
        let _ = self.context.bind().and_then(|api| unsafe { call!(api, cuMemFreeHost(self.host.cast())) });
    }
}
