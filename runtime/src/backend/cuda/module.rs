//! Modules that the driver compiles from PTX or takes as cubins, and their functions.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use warpsmith_ptx::USUAL_SHARED_BYTES;

use super::api::{call, call_optional, code};
use super::context::Context;
use super::launch::with_config;
use super::sys::*;
use crate::backend::{Attributes, Capture, Code, Function, LoadError, RawStream};
use crate::grid::{Kind, Shape};
use crate::{ComputeCapability, Dim, Error, GridError, Result, Version};

const LOG_BYTES: usize = 16 * 1024;

/// The first version of CUDA whose graphs have edges for dependent launches.
const DEPENDENT_IN_GRAPHS: Version = Version::new(12, 3);

struct Module {
    context: Arc<Context>,
    handle: CUmodule,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Module {}
// SAFETY: the driver is thread-safe.
unsafe impl Sync for Module {}

pub(super) fn load(context: &Arc<Context>, ptx: &str) -> Result<Arc<dyn Code>, LoadError> {
    let text = CString::new(ptx)
        .map_err(|error| LoadError::Refused(format!("there is a NUL at byte {}", error.nul_position())))?;
    // SAFETY: the text ends in a NUL.
    unsafe { load_image(context, text.as_bytes_with_nul()) }
}

/// # Safety
///
/// `image` is a whole cubin, or text that ends in a NUL.
pub(super) unsafe fn load_image(context: &Arc<Context>, image: &[u8]) -> Result<Arc<dyn Code>, LoadError> {
    let api = context.enter()?;
    let mut log = vec![0_u8; LOG_BYTES];
    let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values: [*mut c_void; 2] = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(LOG_BYTES - 1)];
    let mut handle = ptr::null_mut();
    // SAFETY: the image shows where it ends, there is a value for each option, and the log is as large as they say.
    let result = unsafe {
        call!(api, cuModuleLoadDataEx(&mut handle, image.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr()))
    };
    match result {
        Ok(()) => Ok(Arc::new(Module { context: context.clone(), handle })),
        Err(Error::Driver { code: code::UNSUPPORTED_PTX_VERSION, .. }) => Err(LoadError::DriverTooOld(context.driver)),
        Err(Error::Driver {
            code: code::INVALID_PTX | code::INVALID_IMAGE | code::NO_BINARY_FOR_GPU,
            description,
            ..
        }) => {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            Err(LoadError::Refused(format!("{description}\n{log}").trim_end().to_owned()))
        }
        Err(error) => Err(error.into()),
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: no function of the module is left, and their owner has waited for them.
        _ = self.context.enter().and_then(|api| unsafe { call!(api, cuModuleUnload(self.handle)) });
    }
}

/// Names come from PTX that the driver accepted, so they hold no NUL.
fn c_name(name: &str) -> CString {
    CString::new(name).unwrap_or_default()
}

impl Code for Module {
    fn function(self: Arc<Self>, name: &str) -> Result<Box<dyn Function>> {
        let api = self.context.enter()?;
        let mut handle = ptr::null_mut();
        // SAFETY: the module is loaded, and the pointers are to a local and to a C string.
        unsafe { call!(api, cuModuleGetFunction(&mut handle, self.handle, c_name(name).as_ptr()))? };
        let get = |attribute: CUfunction_attribute| -> Result<u32> {
            let mut value = 0;
            // SAFETY: the function's module is loaded, and the pointer is to a local.
            unsafe { call!(api, cuFuncGetAttribute(&mut value, attribute, handle))? };
            // The usual limit less the static shared memory, which is the first grant of dynamic memory, can be negative.
            Ok(u32::try_from(value).unwrap_or(0))
        };
        // The drivers of older GPUs may not know these attributes. All three are 0 if the kernel requires nothing.
        let required_cluster = match self.context.properties.capability >= ComputeCapability::HOPPER {
            true => Some(Dim {
                x: get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH)?,
                y: get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT)?,
                z: get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)?,
            }),
            false => None,
        };
        let kernel = Kernel {
            name: name.to_owned(),
            module: self.clone(),
            handle,
            attributes: Attributes {
                max_block_threads: get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
                static_shared_bytes: get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
                registers: Some(get(CU_FUNC_ATTRIBUTE_NUM_REGS)?),
                local_bytes: Some(get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?),
                required_cluster: required_cluster.filter(|cluster| cluster.volume() > 0),
            },
            granted_shared_bytes: get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?.into(),
        };
        // The driver wants to be asked before a block has more than the usual limit, and such a kernel's blocks always do.
        if kernel.attributes.static_shared_bytes > USUAL_SHARED_BYTES {
            kernel.grant_all_shared_memory()?;
        }
        Ok(Box::new(kernel))
    }

    fn variable(&self, name: &str) -> Result<Option<(u64, usize)>> {
        let api = self.context.enter()?;
        let (mut address, mut bytes) = (0, 0);
        // SAFETY: the module is loaded, and the pointers are to locals and to a C string.
        match unsafe { call!(api, cuModuleGetGlobal_v2(&mut address, &mut bytes, self.handle, c_name(name).as_ptr())) }
        {
            // An empty name is an invalid value.
            Err(Error::Driver { code: code::NOT_FOUND | code::INVALID_VALUE, .. }) => Ok(None),
            result => result.map(|()| Some((address, bytes))),
        }
    }
}

struct Kernel {
    name: String,
    module: Arc<Module>,
    handle: CUfunction,
    attributes: Attributes,
    /// The dynamic shared memory that the driver lets a launch have. Beyond 48 KiB it wants to be asked first.
    granted_shared_bytes: AtomicU32,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Kernel {}
// SAFETY: the driver is thread-safe.
unsafe impl Sync for Kernel {}

impl Kernel {
    /// Always asks for all there is, so that threads that race here cannot lower each other's grant.
    #[cold]
    fn grant_all_shared_memory(&self) -> Result<()> {
        let context = &self.module.context;
        let (api, all) =
            (context.enter()?, context.properties.limits.shared_bytes - self.attributes.static_shared_bytes);
        let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function's module is loaded.
        unsafe { call!(api, cuFuncSetAttribute(self.handle, attribute, all as c_int))? };
        self.granted_shared_bytes.store(all, Ordering::Release);
        Ok(())
    }

    #[inline]
    fn grant_shared_memory(&self, dynamic_bytes: u32) -> Result<()> {
        if dynamic_bytes > self.granted_shared_bytes.load(Ordering::Acquire) {
            self.grant_all_shared_memory()
        } else {
            Ok(())
        }
    }

    fn occupancy(&self, threads: u32, dynamic_bytes: u32) -> Result<u32> {
        let (api, mut blocks) = (self.module.context.enter()?, 0);
        let (threads, bytes) = (threads as c_int, dynamic_bytes as usize);
        // SAFETY: the function's module is loaded, and the pointer is to a local.
        unsafe { call!(api, cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, self.handle, threads, bytes))? };
        Ok(blocks as u32)
    }

    #[cold]
    fn explain(&self, error: Error, cluster: Option<Dim>) -> Error {
        match error {
            Error::Driver { code: code::INVALID_CLUSTER_SIZE, .. } => {
                Error::Grid { kernel: self.name.clone(), problem: GridError::ClusterRefused { cluster } }
            }
            error => error,
        }
    }

    /// # Safety
    ///
    /// As for [`Function::launch`], with `parameters` in the driver's form.
    #[inline(never)]
    unsafe fn launch_of_kind(
        &self,
        stream: RawStream,
        shape: &Shape,
        mut kind: Kind,
        parameters: *mut *mut c_void,
    ) -> Result<()> {
        let context = &self.module.context;
        if kind.is_dependent && context.driver < DEPENDENT_IN_GRAPHS {
            kind.is_dependent = super::graph::status(context, stream)? == Capture::None;
        }
        let api = context.bind()?;
        // SAFETY: the description is valid during the call, and the rest is as in an ordinary launch.
        let launch = |config: &CUlaunchConfig| unsafe {
            call_optional!(api, cuLaunchKernelEx(config, self.handle, parameters, ptr::null_mut()))
        };
        with_config(stream, &Shape { kind: Some(kind), ..*shape }, launch)
            .map_err(|error| self.explain(error, kind.cluster))
    }
}

impl Function for Kernel {
    fn attributes(&self) -> Attributes {
        self.attributes
    }

    fn resident_blocks(&self, threads: u32) -> Result<u32> {
        self.occupancy(threads, 0)
    }

    fn resident_grid(&self, block: Dim, shared_bytes: u32, cluster: Option<Dim>) -> Result<u32> {
        // The driver finds room for no block that has more than its grant.
        self.grant_shared_memory(shared_bytes)?;
        let context = &self.module.context;
        let Some(blocks) = cluster else {
            return Ok(self.occupancy(block.volume() as u32, shared_bytes)? * context.properties.multiprocessors);
        };
        let (api, mut clusters) = (context.enter()?, 0);
        // SAFETY: the function's module is loaded, the description is valid during the call, and the pointer is to a local.
        let ask = |config: &CUlaunchConfig| unsafe {
            call_optional!(api, cuOccupancyMaxActiveClusters(&mut clusters, self.handle, config))
        };
        let one_cluster = Shape { blocks, block, shared_bytes, kind: Some(Kind { cluster, ..Kind::ORDINARY }) };
        with_config(RawStream::DEFAULT, &one_cluster, ask).map_err(|error| self.explain(error, cluster))?;
        Ok(clusters as u32 * blocks.volume() as u32)
    }

    unsafe fn launch(&self, stream: RawStream, shape: &Shape, parameters: &[*const u8]) -> Result<()> {
        let &Shape { blocks, block, shared_bytes, .. } = shape;
        self.grant_shared_memory(shared_bytes)?;
        let parameters = if parameters.is_empty() { ptr::null_mut() } else { parameters.as_ptr().cast_mut().cast() };
        if let Some(kind) = shape.kind {
            // SAFETY: as the caller promises.
            return unsafe { self.launch_of_kind(stream, shape, kind, parameters) };
        }
        let api = self.module.context.bind()?;
        // SAFETY: the caller vouches for the parameters and the kernel. The driver copies them before it returns, and
        // does not write through the pointers.
        unsafe {
            call!(
                api,
                cuLaunchKernel(
                    self.handle,
                    blocks.x,
                    blocks.y,
                    blocks.z,
                    block.x,
                    block.y,
                    block.z,
                    shared_bytes,
                    stream.handle(),
                    parameters,
                    ptr::null_mut(),
                )
            )
            .map_err(|error| self.explain(error, None))
        }
    }
}
