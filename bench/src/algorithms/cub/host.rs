//! Does on a [`Device`](warpsmith::Device) what the replacement for the CUDA runtime asks for.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;

use warpsmith::args::RawArgument;
use warpsmith::{Buffer, Grid};

use super::Cub;
use crate::compare::Result;

/// `Launch` of `interface.h`.
#[repr(C)]
struct Launch {
    entry: *const c_char,
    blocks: [u32; 3],
    threads: [u32; 3],
    shared_bytes: usize,
    arguments: *const *const u8,
    is_dependent: bool,
}

/// `Host` of `interface.h`.
#[repr(C)]
pub struct Host {
    context: *mut c_void,
    multiprocessors: c_int,
    launch: unsafe extern "C" fn(&mut Context, &Launch) -> bool,
    zero: extern "C" fn(&mut Context, u64, usize) -> bool,
    occupancy: unsafe extern "C" fn(&mut Context, *const c_char, c_int, usize, &mut MaybeUninit<c_int>) -> bool,
}

/// What the callbacks of one call work on.
pub struct Context<'a> {
    pub cub: &'a Cub,
    /// The only memory that CUB clears without a kernel.
    pub scratch: &'a mut Buffer<u8>,
    /// The first failure.
    pub result: Result<()>,
}

impl Context<'_> {
    /// The callbacks, which hold a pointer to `self`.
    pub fn host(&mut self) -> Host {
        let multiprocessors = self.cub.multiprocessors as c_int;
        Host { context: (&raw mut *self).cast(), multiprocessors, launch, zero, occupancy }
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> bool {
        if self.result.is_ok() {
            self.result = work(self);
        }
        self.result.is_ok()
    }
}

/// # Safety
/// The launch is one of CUB's, with a pointer to each argument of its entry.
unsafe extern "C" fn launch(context: &mut Context, launch: &Launch) -> bool {
    context.attempt(|Context { cub, .. }| {
        // SAFETY: nvcc registers each entry's name as a C string.
        let entry = unsafe { CStr::from_ptr(launch.entry) }.to_str()?;
        let sizes = cub.parameter_sizes.get(entry).ok_or_else(|| format!("CUB's PTX has no entry `{entry}`"))?;
        // SAFETY: there is a pointer for each parameter, to as many bytes as the PTX declares.
        let argument = |(index, &size)| unsafe { as_argument(*launch.arguments.add(index), size) };
        let arguments = sizes.iter().enumerate().map(argument).collect::<Result<Vec<_>>>()?;
        let grid = Grid::new(launch.blocks, launch.threads).shared_bytes(launch.shared_bytes);
        let grid = if launch.is_dependent { grid.dependent() } else { grid };
        // SAFETY: CUB chose the grid and the arguments, for the buffers that the caller of `Cub::call` vouches for.
        Ok(unsafe { cub.module.launch_raw(entry, grid, &arguments) }?)
    })
}

/// A raw launch takes an argument's size from its type, so this picks the array of that size.
///
/// # Safety
/// `start` points to `size` bytes that outlive the result.
unsafe fn as_argument<'a>(start: *const u8, size: usize) -> Result<&'a dyn RawArgument> {
    macro_rules! one_of {
        ($($size:literal)*) => {
            match size {
                // SAFETY: the caller vouches for the bytes, and any are valid for this type.
                $($size => Ok(unsafe { &*start.cast::<MaybeUninit<[u8; $size]>>() }),)*
                _ => Err(format!("CUB passes an argument of {size} bytes; add that size in {}", file!()).into()),
            }
        };
    }
    one_of!(1 2 4 8 12 16 20 24 32 40 48 56 64 72 80 88 96)
}

extern "C" fn zero(context: &mut Context, address: u64, bytes: usize) -> bool {
    context.attempt(|Context { cub, scratch, .. }| {
        let start = address.checked_sub(scratch.address()).ok_or("CUB clears memory outside its scratch")? as usize;
        Ok(cub.module.device().default_stream().zero(scratch.slice_mut(start..start + bytes)?)?)
    })
}

/// # Safety
/// `entry` is a C string.
unsafe extern "C" fn occupancy(
    context: &mut Context,
    entry: *const c_char,
    threads: c_int,
    shared_bytes: usize,
    blocks: &mut MaybeUninit<c_int>,
) -> bool {
    context.attempt(|Context { cub, .. }| {
        // SAFETY: as the caller promises.
        let entry = unsafe { CStr::from_ptr(entry) }.to_str()?;
        blocks.write(cub.resident_blocks(entry, threads.try_into()?, shared_bytes.try_into()?)?.try_into()?);
        Ok(())
    })
}
