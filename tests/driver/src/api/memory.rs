//! Device memory, pinned host memory, and copies. Every copy and fill waits for earlier work, as each of them may.

use std::ffi::c_uint;
use std::slice;

use super::{Out, put, put_optional};
use crate::code::{Code, Result, require};
use crate::context::{Handle, HostPage};
use crate::driver::with_context;

/// `CU_MEMHOSTALLOC_PORTABLE`, `DEVICEMAP` and `WRITECOMBINED`.
const HOST_ALLOC_FLAGS: c_uint = 0b111;

#[unsafe(no_mangle)]
extern "C" fn cuMemGetInfo_v2(free: Out<u64>, total: Out<u64>) -> Code {
    with_context(|context| {
        put_optional(free, context.device.available_bytes());
        put_optional(total, context.device.limits().memory_bytes);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(address: Out<u64>, bytes: u64) -> Code {
    with_context(|context| {
        require(bytes > 0, Code::INVALID_VALUE)?;
        put(address, || Ok(context.device.alloc(bytes)?))
    })
}

/// Does not wait: the documentation only says that it may. A waiting kernel that uses the memory will fault.
#[unsafe(no_mangle)]
extern "C" fn cuMemFree_v2(address: u64) -> Code {
    with_context(|context| if address == 0 { Ok(()) } else { Ok(context.device.free(address)?) })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostAlloc(host: Out<*mut HostPage>, bytes: usize, flags: c_uint) -> Code {
    with_context(|context| {
        require(flags & !HOST_ALLOC_FLAGS == 0, Code::INVALID_VALUE)?;
        put(host, || {
            if bytes == 0 {
                return Ok(std::ptr::null_mut());
            }
            let (mut pages, count) = (Vec::new(), bytes.div_ceil(size_of::<HostPage>()));
            pages.try_reserve_exact(count).or(Err(Code::OUT_OF_MEMORY))?;
            // The driver does not promise zeros.
            pages.resize(count, HostPage([0xCD; _]));
            let start = pages.as_mut_ptr();
            // SAFETY: the context keeps the pages until they are unmapped, or until it ends and runs nothing more.
            let address = unsafe { context.device.map_host(start.cast(), bytes) }?;
            context.host_memory.insert(address, pages);
            Ok(start)
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostGetDevicePointer_v2(address: Out<u64>, host: u64, flags: c_uint) -> Code {
    with_context(|context| {
        let mut allocations = context.host_memory.iter();
        let is_pinned = allocations.any(|(&start, pages)| host.wrapping_sub(start) < size_of_val(&pages[..]) as u64);
        require(flags == 0 && is_pinned, Code::INVALID_VALUE)?;
        put(address, || Ok(host))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFreeHost(host: u64) -> Code {
    with_context(|context| {
        if host != 0 {
            context.device.unmap_host(host)?;
            context.host_memory.remove(&host);
        }
        Ok(())
    })
}

fn transfer(stream: Handle, bytes: usize, work: impl FnOnce(&warpsmith_emulator::Device) -> Result) -> Code {
    with_context(|context| {
        context.check_stream(stream)?;
        if bytes == 0 {
            return Ok(());
        }
        context.finish()?;
        work(&context.device)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD8Async(address: u64, value: u8, bytes: usize, stream: Handle) -> Code {
    transfer(stream, bytes, |device| Ok(device.fill(address, &[value], bytes as u64)?))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemsetD8_v2(address: u64, value: u8, bytes: usize) -> Code {
    cuMemsetD8Async(address, value, bytes, Handle::NULL)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoDAsync_v2(address: u64, source: *const u8, bytes: usize, stream: Handle) -> Code {
    transfer(stream, bytes, |device| {
        require(!source.is_null(), Code::INVALID_VALUE)?;
        // SAFETY: the caller gives that many bytes.
        Ok(device.write(address, unsafe { slice::from_raw_parts(source, bytes) })?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyHtoD_v2(address: u64, source: *const u8, bytes: usize) -> Code {
    // SAFETY: the contract is the same.
    unsafe { cuMemcpyHtoDAsync_v2(address, source, bytes, Handle::NULL) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoHAsync_v2(destination: *mut u8, address: u64, bytes: usize, stream: Handle) -> Code {
    transfer(stream, bytes, |device| {
        require(!destination.is_null(), Code::INVALID_VALUE)?;
        // SAFETY: the caller gives room for that many bytes.
        Ok(device.read(address, unsafe { slice::from_raw_parts_mut(destination, bytes) })?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuMemcpyDtoH_v2(destination: *mut u8, address: u64, bytes: usize) -> Code {
    // SAFETY: the contract is the same.
    unsafe { cuMemcpyDtoHAsync_v2(destination, address, bytes, Handle::NULL) }
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoDAsync_v2(destination: u64, source: u64, bytes: usize, stream: Handle) -> Code {
    transfer(stream, bytes, |device| Ok(device.copy(destination, source, bytes as u64)?))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemcpyDtoD_v2(destination: u64, source: u64, bytes: usize) -> Code {
    cuMemcpyDtoDAsync_v2(destination, source, bytes, Handle::NULL)
}
