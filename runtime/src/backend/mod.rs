//! What the runtime needs from the CUDA driver and from the emulator.
//!
//! A back end has one stream: its work happens in the order it was asked for, from whichever thread. All checks that
//! can be made without it are made before it is called, so that both give the same errors. It reports a failed kernel
//! as [`Error::Fault`](crate::Error::Fault), from a later call than the launch.

pub(crate) mod cuda;
#[cfg(feature = "emulator")]
pub(crate) mod emulator;

use std::fmt;

use crate::grid::{DeviceLimits, Shape};
use crate::panic::RecordWords;
use crate::{ComputeCapability, Result, Version};

/// Every allocation is aligned to this many bytes.
pub(crate) const ALLOCATION_ALIGN: usize = 256;

/// The facts about a device, read when it is opened.
pub(crate) struct Properties {
    pub name: String,
    pub capability: ComputeCapability,
    pub limits: DeviceLimits,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Cuda {
        ordinal: usize,
        driver: Version,
    },
    #[cfg(feature = "emulator")]
    Emulator,
}

impl fmt::Display for Properties {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::Cuda { ordinal, .. } => write!(f, "{} (cuda:{ordinal}, {})", self.name, self.capability),
            #[cfg(feature = "emulator")]
            Kind::Emulator => write!(f, "{} ({})", self.name, self.capability),
        }
    }
}

/// An open device.
pub(crate) trait Backend: Send + Sync {
    fn properties(&self) -> &Properties;

    /// Reserves at least one byte of uninitialized memory.
    fn allocate(&self, bytes: usize) -> Result<u64>;

    /// Frees an allocation once the work asked for so far is done.
    ///
    /// # Safety
    ///
    /// `address` came from `allocate`, and no later work uses it.
    unsafe fn free(&self, address: u64) -> Result<()>;

    /// # Safety
    ///
    /// The range lies in an allocation, whose owner expects the write.
    unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()>;

    /// Is done with `source` when it returns.
    ///
    /// # Safety
    ///
    /// As for `zero`, and `source` is readable for `bytes` bytes, which may include padding.
    unsafe fn write(&self, address: u64, source: *const u8, bytes: usize) -> Result<()>;

    /// Has filled `destination` when it returns.
    ///
    /// # Safety
    ///
    /// The range lies in an allocation, and `destination` is writable for `bytes` bytes.
    unsafe fn read(&self, address: u64, destination: *mut u8, bytes: usize) -> Result<()>;

    fn synchronize(&self) -> Result<()>;

    fn set_stack_size(&self, bytes: usize) -> Result<()>;

    fn load(&self, ptx: &str) -> Result<Box<dyn Code>, LoadError>;

    fn new_panic_record(&self) -> Result<Box<dyn PanicRecord>>;
}

pub(crate) enum LoadError {
    /// The driver, which is for this version of CUDA, does not read the module's version of PTX.
    DriverTooOld(Version),
    /// The compiler's log.
    Refused(String),
    Other(crate::Error),
}

impl From<crate::Error> for LoadError {
    fn from(error: crate::Error) -> Self {
        Self::Other(error)
    }
}

/// A loaded module. It stays loaded while one of its functions lives or runs.
pub(crate) trait Code: Send + Sync {
    fn function(&self, name: &str) -> Result<Box<dyn Function>>;

    /// The address and size of a module variable, for [`Backend::write`]; `None` if there is none of that name.
    fn variable(&self, name: &str) -> Result<Option<(u64, usize)>>;
}

/// An entry of a loaded module.
pub(crate) trait Function: Send + Sync {
    fn max_block_threads(&self) -> u32;

    fn static_shared_bytes(&self) -> u32;

    /// # Safety
    ///
    /// There is one pointer for each of the entry's parameters, readable for that parameter's size, and the kernel is
    /// sound with those values and that shape.
    unsafe fn launch(&self, shape: &Shape, parameters: &[*const u8]) -> Result<()>;
}

/// Zeroed memory that a kernel can write, and that the host can still read after that kernel has failed. Drop it only
/// when no kernel can write it any more.
pub(crate) trait PanicRecord: Send + Sync {
    fn address(&self) -> u64;

    fn read(&self) -> RecordWords;
}
