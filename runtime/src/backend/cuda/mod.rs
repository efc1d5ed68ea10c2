//! The back end for real GPUs: NVIDIA's driver, opened at run time.

mod api;
mod context;
mod module;
mod record;

use std::sync::Arc;

use cudarc::driver::sys::CUlimit;

use self::api::{call, code};
use self::context::Context;
use super::{Backend, Code, LoadError, PanicRecord, Properties};
use crate::{Error, Result};

pub(crate) struct Cuda(Arc<Context>);

impl Cuda {
    pub fn open(ordinal: usize) -> Result<Self> {
        Ok(Self(Arc::new(Context::open(ordinal)?)))
    }
}

impl Backend for Cuda {
    fn properties(&self) -> &Properties {
        &self.0.properties
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        let api = self.0.bind()?;
        let mut address = 0;
        // SAFETY: the pointer is to a local.
        match unsafe { call!(api, cuMemAlloc_v2(&mut address, bytes)) } {
            Err(Error::Driver { code: code::OUT_OF_MEMORY, .. }) => {
                let (mut free, mut total) = (0, 0);
                // SAFETY: the pointers are to locals.
                let free_bytes = unsafe { call!(api, cuMemGetInfo_v2(&mut free, &mut total)) }.ok().map(|()| free);
                Err(Error::OutOfMemory { device: self.properties().to_string(), bytes, free_bytes })
            }
            result => result.map(|()| address),
        }
    }

    unsafe fn free(&self, address: u64) -> Result<()> {
        // `cuMemFree` is only documented as one that "may" wait.
        let api = self.0.wait()?;
        // SAFETY: earlier work is done, and the caller asks for no more with this address.
        unsafe { call!(api, cuMemFree_v2(address)) }
    }

    unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        let api = self.0.bind()?;
        // SAFETY: the caller vouches for the range.
        unsafe { call!(api, cuMemsetD8Async(address, 0, bytes, self.0.stream)) }
    }

    unsafe fn write(&self, address: u64, source: *const u8, bytes: usize) -> Result<()> {
        let api = self.0.bind()?;
        // SAFETY: the caller vouches for both ranges until this returns, which is after the copy.
        unsafe { call!(api, cuMemcpyHtoDAsync_v2(address, source.cast(), bytes, self.0.stream))? };
        self.synchronize()
    }

    unsafe fn read(&self, address: u64, destination: *mut u8, bytes: usize) -> Result<()> {
        let api = self.0.bind()?;
        // SAFETY: the caller vouches for both ranges until this returns, which is after the copy.
        unsafe { call!(api, cuMemcpyDtoHAsync_v2(destination.cast(), address, bytes, self.0.stream))? };
        self.synchronize()
    }

    fn set_stack_size(&self, bytes: usize) -> Result<()> {
        let api = self.0.wait()?;
        // SAFETY: it takes only numbers.
        unsafe { call!(api, cuCtxSetLimit(CUlimit::CU_LIMIT_STACK_SIZE, bytes)) }
    }

    fn synchronize(&self) -> Result<()> {
        self.0.wait().map(drop)
    }

    fn load(&self, ptx: &str) -> Result<Box<dyn Code>, LoadError> {
        module::load(&self.0, ptx)
    }

    fn new_panic_record(&self) -> Result<Box<dyn PanicRecord>> {
        Ok(Box::new(record::MappedRecord::new(&self.0)?))
    }
}
