//! Modules, their variables, and their functions' attributes.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::ptr;

use warpsmith_emulator::{Device, LoadErrorKind, Module, PtxVersion};

use super::{Out, put, put_optional, put_text};
use crate::code::{Code, Result, require};
use crate::config::CONFIG;
use crate::context::{Function, Handle};
use crate::cubin;
use crate::driver::with_context;

const JIT_ERROR_LOG_BUFFER: c_uint = 5;
const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: c_uint = 6;

const FUNC_MAX_THREADS_PER_BLOCK: c_uint = 0;
const FUNC_SHARED_SIZE_BYTES: c_uint = 1;
const FUNC_LOCAL_SIZE_BYTES: c_uint = 3;
const FUNC_NUM_REGS: c_uint = 4;
const FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES: c_uint = 8;
const FUNC_REQUIRED_CLUSTER_WIDTH: c_uint = 11;
const FUNC_REQUIRED_CLUSTER_DEPTH: c_uint = 13;

/// # Safety
///
/// `text` is null or a C string.
unsafe fn text<'a>(text: *const c_char) -> Result<std::borrow::Cow<'a, str>> {
    require(!text.is_null(), Code::INVALID_VALUE)?;
    // SAFETY: as the caller promises.
    Ok(unsafe { CStr::from_ptr(text) }.to_string_lossy())
}

/// The error comes with the compiler's log.
type Loading = std::result::Result<Module, (Code, String)>;

fn compile(device: &Device, ptx: &str, newest: Option<PtxVersion>) -> Loading {
    if !ptx.contains(".version") {
        return Err((Code::INVALID_IMAGE, String::new()));
    }
    let module = device.load(ptx).map_err(|error| {
        let code = match error.kind {
            LoadErrorKind::UnsupportedVersion => Code::UNSUPPORTED_PTX_VERSION,
            LoadErrorKind::OutOfMemory => Code::OUT_OF_MEMORY,
            _ => Code::INVALID_PTX,
        };
        (code, error.to_string())
    })?;
    let version = module.version();
    if let Some(newest) = newest.filter(|&newest| version > newest) {
        return Err((Code::UNSUPPORTED_PTX_VERSION, format!("this driver reads PTX up to {newest}, not {version}")));
    }
    Ok(module)
}

/// # Safety
///
/// `image` is a cubin or a C string.
unsafe fn load(device: &Device, image: *const c_char) -> Loading {
    // SAFETY: as the caller promises. A cubin's first bytes are a C string too.
    let start = unsafe { text(image) }.map_err(|code| (code, String::new()))?;
    let (kind, loading) = if start.starts_with(cubin::MAGIC) {
        // SAFETY: it is a cubin.
        let ptx = unsafe { cubin::source(image.cast(), device.sm()) }.map_err(|code| (code, String::new()));
        ("cubin", ptx.and_then(|ptx| compile(device, &ptx, None)))
    } else {
        ("PTX", compile(device, &start, Some(CONFIG.newest_ptx())))
    };
    match &loading {
        _ if !CONFIG.traces_loads => {}
        Ok(module) => {
            let mut names: Vec<_> = module.kernels().map(|kernel| kernel.name().to_owned()).collect();
            names.retain(|name| !name.contains('$'));
            names.sort();
            eprintln!("stand-in driver: loaded {kind} [{}]", names.join(", "));
        }
        Err((code, _)) => eprintln!("stand-in driver: refused {kind} with {}", code.0),
    }
    loading
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadDataEx(
    module: Out<Handle>,
    image: *const c_char,
    count: c_uint,
    options: *const c_uint,
    values: *mut *mut u8,
) -> Code {
    with_context(|context| {
        context.refuse_unsafe_call()?;
        require(count == 0 || !(options.is_null() || values.is_null()), Code::INVALID_VALUE)?;
        // SAFETY: the caller gives `count` options, and as many values.
        let value_of =
            |option| (0..count as usize).find_map(|i| unsafe { (*options.add(i) == option).then(|| values.add(i)) });
        put(module, || {
            // SAFETY: the caller gives a cubin, or PTX as a C string.
            let loaded = unsafe { load(&context.device, image) }.map_err(|(code, log)| {
                if let (Some(buffer), Some(size)) =
                    (value_of(JIT_ERROR_LOG_BUFFER), value_of(JIT_ERROR_LOG_BUFFER_SIZE_BYTES))
                {
                    // SAFETY: the one value is a buffer, and the other its size, to be replaced by the log's.
                    unsafe {
                        if !(*buffer).is_null() && (*size).addr() > 0 {
                            *size = ptr::without_provenance_mut(put_text(*buffer, (*size).addr(), &log));
                        }
                    }
                }
                code
            })?;
            let handle = Handle::new();
            context.modules.insert(handle, loaded);
            Ok(handle)
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadData(module: Out<Handle>, image: *const c_char) -> Code {
    // SAFETY: the contract is the same, without options.
    unsafe { cuModuleLoadDataEx(module, image, 0, ptr::null(), ptr::null_mut()) }
}

/// Does not wait, which the documentation does not promise. A kernel of the module that is still queued will fault.
#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(module: Handle) -> Code {
    with_context(|context| {
        context.refuse_unsafe_call()?;
        context.modules.remove(&module).ok_or(Code::INVALID_HANDLE)?;
        context.functions.retain(|_, function| function.module != module);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(function: Out<Handle>, module: Handle, name: *const c_char) -> Code {
    with_context(|context| {
        // SAFETY: the name is a C string.
        let name = unsafe { text(name) }?;
        let kernel = context.modules.get(&module).ok_or(Code::INVALID_HANDLE)?.kernel(&name).ok_or(Code::NOT_FOUND)?;
        put(function, || {
            let mut known = context.functions.iter();
            if let Some((&handle, _)) = known.find(|(_, known)| known.module == module && known.kernel.name() == name) {
                return Ok(handle);
            }
            let handle = Handle::new();
            let max_dynamic_shared_bytes =
                context.device.limits().static_shared_bytes.saturating_sub(kernel.static_shared_bytes());
            context.functions.insert(handle, Function { module, kernel, max_dynamic_shared_bytes });
            Ok(handle)
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetGlobal_v2(
    address: Out<u64>,
    bytes: Out<u64>,
    module: Handle,
    name: *const c_char,
) -> Code {
    with_context(|context| {
        // SAFETY: the name is a C string.
        let name = unsafe { text(name) }?;
        require(!name.is_empty(), Code::INVALID_VALUE)?;
        let variable =
            context.modules.get(&module).ok_or(Code::INVALID_HANDLE)?.variable(&name).ok_or(Code::NOT_FOUND)?;
        require(address.is_some() || bytes.is_some(), Code::INVALID_VALUE)?;
        put_optional(address, variable.address);
        put_optional(bytes, variable.size);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncGetAttribute(value: Out<u32>, attribute: c_uint, function: Handle) -> Code {
    with_context(|context| {
        let device_threads = context.device.limits().block_threads;
        let Function { kernel, max_dynamic_shared_bytes, .. } = context.function(function)?;
        put(value, || match attribute {
            FUNC_MAX_THREADS_PER_BLOCK => {
                // NVIDIA's driver leaves `.reqntid` out of this, too.
                let bound = kernel.max_threads();
                Ok(bound.map_or(u32::MAX, |bound| bound.into_iter().fold(1, u32::saturating_mul)).min(device_threads))
            }
            FUNC_SHARED_SIZE_BYTES => Ok(kernel.static_shared_bytes()),
            // Nothing here allocates registers. With so many, they never limit occupancy.
            FUNC_NUM_REGS => Ok(32),
            FUNC_LOCAL_SIZE_BYTES => Ok(0),
            FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES => Ok(*max_dynamic_shared_bytes),
            FUNC_REQUIRED_CLUSTER_WIDTH..=FUNC_REQUIRED_CLUSTER_DEPTH => {
                Ok(kernel.required_cluster().unwrap_or_default()[(attribute - FUNC_REQUIRED_CLUSTER_WIDTH) as usize])
            }
            _ => Err(Code::NOT_SUPPORTED),
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncSetAttribute(function: Handle, attribute: c_uint, value: c_int) -> Code {
    with_context(|context| {
        let limit = context.device.limits().shared_bytes;
        let function = context.function(function)?;
        require(attribute == FUNC_MAX_DYNAMIC_SHARED_SIZE_BYTES, Code::NOT_SUPPORTED)?;
        let fits = |bytes: &u32| bytes + function.kernel.static_shared_bytes() <= limit;
        function.max_dynamic_shared_bytes = u32::try_from(value).ok().filter(fits).ok_or(Code::INVALID_VALUE)?;
        Ok(())
    })
}
