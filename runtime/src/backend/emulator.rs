//! The back end that runs PTX on the CPU, and fails the way a GPU does.

use std::mem::MaybeUninit;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{hint, ptr, slice};

use warpsmith_emulator::{self as emulator, LaunchError, MemoryError};

use super::{Backend, Code, Function, Kind, LoadError, PanicRecord, Properties};
use crate::grid::{DeviceLimits, Shape};
use crate::panic::RecordWords;
use crate::{ComputeCapability, Error, Result};

/// Copies pass through a piece of this size, so that a large one does not need its memory twice.
const STAGING_BYTES: usize = 1 << 16;

pub(crate) struct Emulator(Arc<Machine>);

struct Machine {
    device: emulator::Device,
    properties: Properties,
    /// The fault that ended the device. Holding the lock puts work from several threads in order, as a stream does.
    fault: Mutex<Option<Error>>,
}

impl Emulator {
    pub fn open(capability: ComputeCapability, checks: bool) -> Result<Self> {
        let mut options = emulator::Options::default();
        options.checks = checks;
        let device = emulator::Device::with_options(capability.sm(), options)
            .map_err(|_| unknown_gpu(&capability.to_string()))?;
        let limits = device.limits();
        let limits = DeviceLimits {
            grid: limits.grid_dim.into(),
            block: limits.block_dim.into(),
            block_threads: limits.threads_per_block,
            shared_bytes: limits.shared_bytes,
        };
        let properties = Properties { name: "Warpsmith emulator".into(), capability, limits, kind: Kind::Emulator };
        Ok(Self(Arc::new(Machine { device, properties, fault: Mutex::new(None) })))
    }
}

pub(crate) fn unknown_gpu(name: &str) -> Error {
    let options = emulator::Options::default();
    let known = (0..1000).filter(|&sm| emulator::Device::with_options(sm, options.clone()).is_ok());
    Error::UnknownGpu { name: name.to_owned(), known: known.map(ComputeCapability::from_sm).collect() }
}

impl Machine {
    /// Waits for earlier work, and fails if that did.
    fn turn(&self) -> Result<MutexGuard<'_, Option<Error>>> {
        let fault = self.fault.lock().unwrap_or_else(PoisonError::into_inner);
        fault.clone().map_or(Ok(fault), Err)
    }

    fn memory<T>(&self, work: impl FnOnce(&emulator::Device) -> Result<T, MemoryError>) -> Result<T> {
        let _turn = self.turn()?;
        work(&self.device).map_err(|error| match error {
            MemoryError::OutOfMemory { requested, available } => Error::OutOfMemory {
                device: self.properties.to_string(),
                bytes: requested as usize,
                free_bytes: Some(available as usize),
            },
            error => Error::Emulator { message: error.to_string() },
        })
    }
}

/// Copies bytes that may include padding, which must not be seen as `u8`. The compiler has to assume that
/// `black_box` initialized them.
///
/// # Safety
///
/// `source` is readable for the length of `destination`.
unsafe fn copy_frozen(source: *const u8, destination: &mut [u8]) {
    let (start, len) = (destination.as_mut_ptr(), destination.len());
    // SAFETY: the caller vouches for the source, and an exclusive borrow overlaps nothing.
    unsafe { ptr::copy_nonoverlapping(source, start, len) };
    hint::black_box(start);
}

impl Backend for Emulator {
    fn properties(&self) -> &Properties {
        &self.0.properties
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        self.0.memory(|device| device.alloc(bytes as u64))
    }

    unsafe fn free(&self, address: u64) -> Result<()> {
        self.0.memory(|device| device.free(address))
    }

    unsafe fn zero(&self, address: u64, bytes: usize) -> Result<()> {
        self.0.memory(|device| device.fill(address, &[0], bytes as u64))
    }

    unsafe fn write(&self, address: u64, source: *const u8, bytes: usize) -> Result<()> {
        let mut staging = vec![0; bytes.min(STAGING_BYTES)];
        self.0.memory(|device| {
            (0..bytes).step_by(STAGING_BYTES).try_for_each(|offset| {
                let piece = &mut staging[..STAGING_BYTES.min(bytes - offset)];
                // SAFETY: the piece lies within the bytes that the caller vouches for.
                unsafe { copy_frozen(source.add(offset), piece) };
                device.write(address + offset as u64, piece)
            })
        })
    }

    unsafe fn read(&self, address: u64, destination: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        let destination = unsafe { slice::from_raw_parts_mut(destination.cast::<MaybeUninit<u8>>(), bytes) };
        destination.fill(MaybeUninit::new(0));
        // SAFETY: it has just been filled.
        self.0.memory(|device| device.read(address, unsafe { destination.assume_init_mut() }))
    }

    fn set_stack_size(&self, _: usize) -> Result<()> {
        self.synchronize()
    }

    fn synchronize(&self) -> Result<()> {
        self.0.turn().map(drop)
    }

    fn load(&self, ptx: &str) -> Result<Box<dyn Code>, LoadError> {
        self.synchronize()?;
        let module = self.0.device.load(ptx).map_err(|error| LoadError::Refused(error.to_string()))?;
        Ok(Box::new(Module { machine: self.0.clone(), module }))
    }

    fn new_panic_record(&self) -> Result<Box<dyn PanicRecord>> {
        let bytes = size_of::<RecordWords>();
        let record = Record { device: self.0.device.clone(), address: self.allocate(bytes)? };
        // SAFETY: this is the whole of a new allocation.
        unsafe { self.zero(record.address, bytes)? };
        Ok(Box::new(record))
    }
}

struct Module {
    machine: Arc<Machine>,
    module: emulator::Module,
}

impl Code for Module {
    fn function(&self, name: &str) -> Result<Box<dyn Function>> {
        let missing = || Error::Emulator { message: format!("it found no entry `{name}`") };
        Ok(Box::new(Kernel { machine: self.machine.clone(), kernel: self.module.kernel(name).ok_or_else(missing)? }))
    }

    fn variable(&self, name: &str) -> Result<Option<(u64, usize)>> {
        Ok(self.module.variable(name).map(|variable| (variable.address, variable.size as usize)))
    }
}

struct Kernel {
    machine: Arc<Machine>,
    kernel: emulator::Kernel,
}

impl Function for Kernel {
    fn max_block_threads(&self) -> u32 {
        let declared =
            self.kernel.max_threads().map_or(u32::MAX, |bound| bound.into_iter().fold(1, u32::saturating_mul));
        declared.min(self.machine.properties.limits.block_threads)
    }

    fn static_shared_bytes(&self) -> u32 {
        self.kernel.static_shared_bytes()
    }

    unsafe fn launch(&self, shape: &Shape, parameters: &[*const u8]) -> Result<()> {
        let mut bytes = vec![0; self.kernel.param_bytes()];
        for (parameter, &source) in self.kernel.params().iter().zip(parameters) {
            // SAFETY: the caller gives a pointer to each parameter's bytes.
            unsafe { copy_frozen(source, &mut bytes[parameter.offset..][..parameter.size]) };
        }
        let &Shape { blocks, block, shared_bytes } = shape;
        let launch = emulator::Launch { grid: blocks.into(), block: block.into(), shared_bytes };
        let mut fault = self.machine.turn()?;
        match self.kernel.launch(&launch, &bytes) {
            Ok(_) => {}
            Err(LaunchError::Configuration(message)) => return Err(Error::Emulator { message }),
            // Held back until the next call, so that a program tested here is ready for a GPU, which cannot do better.
            Err(LaunchError::Fault(cause)) => *fault = Some(Error::Fault { description: cause.to_string() }),
        }
        Ok(())
    }
}

/// Ordinary device memory, which the emulator keeps after a fault.
struct Record {
    device: emulator::Device,
    address: u64,
}

impl PanicRecord for Record {
    fn address(&self) -> u64 {
        self.address
    }

    fn read(&self) -> RecordWords {
        let mut words = [[0; 4]; 4];
        self.device.read(self.address, words.as_flattened_mut()).map_or([0; 4], |()| words.map(u32::from_le_bytes))
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        let _ = self.device.free(self.address);
    }
}
