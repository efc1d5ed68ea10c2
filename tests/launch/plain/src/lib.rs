#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]
#![allow(improper_ctypes_definitions, improper_gpu_kernel_arg, unknown_lints, clippy::empty_loop)]

use core::arch::nvptx::{_block_dim_x, _block_idx_x, _syncthreads, _thread_idx_x};

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}

#[repr(C)]
pub struct Line {
    slope: u8,
    offset: f64,
}

/// # Safety
/// `out` has `len` elements.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn line(line: Line, out: *mut f64, len: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        let i = (_block_idx_x() * _block_dim_x() + _thread_idx_x()) as usize;
        if i < len {
            *out.add(i) = f64::from(line.slope) * i as f64 + line.offset;
        }
    }
}

/// # Safety
/// `out` has an element for each thread.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn gather(from: &[u32], out: *mut u32) {
    // SAFETY: the caller's promise.
    unsafe {
        let value = from[_thread_idx_x() as usize];
        _syncthreads();
        *out.add(_thread_idx_x() as usize) = value;
    }
}
