//! A GPU's primary context, which the runtime shares with the rest of the process.

use std::ffi::{CStr, c_int};
use std::ptr;

use cudarc::driver::sys::CUdevice_attribute::{self, *};
use cudarc::driver::sys::{CUcontext, CUdevice, CUstream};

use super::api::{Api, call, code};
use crate::backend::{Kind, Properties};
use crate::grid::DeviceLimits;
use crate::{ComputeCapability, Dim, Error, Result, Version};

pub(super) struct Context {
    api: &'static Api,
    device: CUdevice,
    handle: CUcontext,
    /// The context's default stream, so that the runtime's work is in order with that of other libraries.
    pub stream: CUstream,
    pub driver: Version,
    pub properties: Properties,
}

// SAFETY: the driver's handles may be used from any thread, on which `bind` makes the context current.
unsafe impl Send for Context {}
// SAFETY: the driver is thread-safe, and no field changes after `open`.
unsafe impl Sync for Context {}

impl Context {
    pub fn open(ordinal: usize) -> Result<Self> {
        let api = Api::get()?;
        let count = device_count(api)?;
        if ordinal >= count {
            return Err(Error::NoSuchGpu { ordinal, count });
        }
        let (mut version, mut device, mut handle) = (0, 0, ptr::null_mut());
        // SAFETY: the pointers are to locals.
        unsafe {
            call!(api, cuDriverGetVersion(&mut version))?;
            call!(api, cuDeviceGet(&mut device, ordinal as c_int))?;
        }
        let driver = Version::new(version as u32 / 1000, version as u32 % 1000 / 10);
        let properties = properties(api, device, Kind::Cuda { ordinal, driver })?;
        // SAFETY: the pointer is to a local. Nothing can fail between here and the value whose `drop` releases it.
        unsafe { call!(api, cuDevicePrimaryCtxRetain(&mut handle, device))? };
        Ok(Self { api, device, handle, stream: ptr::null_mut(), driver, properties })
    }

    /// Makes this the calling thread's context, which every other call needs. Other libraries change it too, so only
    /// the driver knows which one is current.
    #[inline]
    pub fn bind(&self) -> Result<&'static Api> {
        let mut current = ptr::null_mut();
        // SAFETY: the pointer is to a local, and `self` keeps the context retained.
        unsafe {
            call!(self.api, cuCtxGetCurrent(&mut current))?;
            if current != self.handle {
                call!(self.api, cuCtxSetCurrent(self.handle))?;
            }
        }
        Ok(self.api)
    }

    /// Binds, and waits for the stream.
    pub fn wait(&self) -> Result<&'static Api> {
        let api = self.bind()?;
        // SAFETY: the stream belongs to this context.
        unsafe { call!(api, cuStreamSynchronize(self.stream))? };
        Ok(api)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: `open` retained it, and all that lives in it has kept this value alive.
        let _ = unsafe { call!(self.api, cuDevicePrimaryCtxRelease_v2(self.device)) };
    }
}

/// Starts the driver. Never 0.
fn device_count(api: &Api) -> Result<usize> {
    let mut count = 0;
    // SAFETY: the flags must be 0, and the pointer is to a local.
    match unsafe { call!(api, cuInit(0)).and_then(|()| call!(api, cuDeviceGetCount(&mut count))) } {
        Ok(()) if count > 0 => Ok(count as usize),
        Ok(()) | Err(Error::Driver { code: code::NO_DEVICE, .. }) => Err(Error::NoGpu),
        Err(error) => Err(error),
    }
}

fn properties(api: &Api, device: CUdevice, kind: Kind) -> Result<Properties> {
    let get = |attribute: CUdevice_attribute| -> Result<u32> {
        let mut value = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(api, cuDeviceGetAttribute(&mut value, attribute, device))? };
        Ok(value as u32)
    };
    let mut name = [0_u8; 256];
    // SAFETY: the driver writes no more bytes than it is told.
    unsafe { call!(api, cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int - 1, device))? };
    Ok(Properties {
        name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
        capability: ComputeCapability {
            major: get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            minor: get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        },
        limits: DeviceLimits {
            grid: Dim {
                x: get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
                y: get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                z: get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
            },
            block: Dim {
                x: get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
                y: get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
                z: get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
            },
            block_threads: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            // GPUs before sm_70 have nothing to opt in to.
            shared_bytes: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
                .max(get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?),
        },
        kind,
    })
}
