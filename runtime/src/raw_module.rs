//! Loaded PTX, and the checks that every launch passes.

use std::fmt;
use std::sync::OnceLock;

use crate::args::{Lowered, RawArgument};
use crate::backend::{Code, Function, Kind, LoadError};
use crate::grid::{KernelLimits, Shape};
use crate::ptx::{self, Signature};
use crate::target::first_cuda_for;
use crate::{Device, Error, Grid, Result};

/// PTX that [`Device::load_ptx`] loaded. Dropping it waits for the device's work.
pub struct RawModule {
    device: Device,
    code: Box<dyn Code>,
    /// Sorted by name.
    entries: Vec<RawEntry>,
}

struct RawEntry {
    signature: Signature,
    /// Looked up at the first launch: for the driver, that is when a kernel's code moves to the GPU.
    function: OnceLock<(Box<dyn Function>, KernelLimits)>,
}

impl RawModule {
    pub(crate) fn load(device: &Device, text: &str) -> Result<Self> {
        let invalid = |log: String| Error::InvalidPtx { device: device.to_string(), log };
        let header = ptx::header(text).ok_or_else(|| invalid("PTX starts with `.version` and `.target`".into()))?;
        let capability = device.compute_capability();
        if let Some(target) = header.target.filter(|target| !target.runs_on(capability)) {
            return Err(Error::WrongTarget { target: target.to_string(), device: device.to_string(), capability });
        }
        let too_old = |driver| Error::DriverTooOld {
            target: header.target.map_or_else(|| "this GPU".into(), |target| target.to_string()),
            ptx: header.version,
            driver,
        };
        // The oldest drivers call a version that they do not know a syntax error, so do not leave it to them.
        if let Kind::Cuda { driver, .. } = device.properties().kind
            && first_cuda_for(header.version).is_some_and(|needed| driver < needed)
        {
            return Err(too_old(driver));
        }
        let code = device.run(|backend| {
            backend.load(text).map_err(|error| match error {
                LoadError::DriverTooOld(driver) => too_old(driver),
                LoadError::Refused(log) => invalid(log),
                LoadError::Other(error) => error,
            })
        })?;

        let mut signatures = ptx::signatures(text)
            .map_err(|name| invalid(format!("the runtime cannot read the parameters of entry `{name}`")))?;
        signatures.sort_by(|a, b| a.name.cmp(&b.name));
        let entries =
            signatures.into_iter().map(|signature| RawEntry { signature, function: OnceLock::new() }).collect();
        Ok(Self { device: device.clone(), code, entries })
    }

    /// Starts the entry called `name`, and returns without waiting for it.
    ///
    /// There is one argument for each `.param`, of the same size; a value of no bytes counts as none. That is checked,
    /// and so is the grid.
    ///
    /// ```
    /// # if !cfg!(feature = "emulator") { return Ok(()) }
    /// # let device = warpsmith::Device::auto()?;
    /// let module = device.load_ptx(
    ///     ".version 7.0
    ///      .target sm_50
    ///      .address_size 64
    ///      .visible .entry add(.param .u32 step, .param .u64 total) {
    ///          .reg .u32 %step;
    ///          .reg .u64 %total;
    ///          ld.param.u32 %step, [step];
    ///          ld.param.u64 %total, [total];
    ///          red.add.u32 [%total], %step;
    ///      }",
    /// )?;
    /// let total = device.zeros::<u32>(1)?;
    /// // SAFETY: the kernel adds atomically to one `u32`, and nothing else uses the buffer.
    /// unsafe { module.launch_raw("add", warpsmith::Grid::new(3, 100), &[&2u32, &total.address()])? };
    /// assert_eq!(total.download()?, [600]);
    /// # Ok::<(), warpsmith::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// - Each argument means what the kernel takes it for, and each address belongs to this device.
    /// - With these arguments and this grid, the kernel stays within its buffers and has no data race.
    /// - It leaves a valid `T` in every element of a `Buffer<T>`.
    /// - No other thread uses a buffer that the kernel writes, or drops one that it reads, during this call. After the
    ///   call either is fine: later work and drops wait for the kernel.
    pub unsafe fn launch_raw(&self, name: &str, grid: Grid, arguments: &[&dyn RawArgument]) -> Result<()> {
        let entry = self.find(name).ok_or_else(|| Error::UnknownEntry {
            name: name.to_owned(),
            entries: self.entries.iter().map(|entry| entry.signature.name.clone()).collect(),
        })?;
        let arguments: Vec<_> = arguments.iter().map(|argument| argument.lower()).collect();
        let limits = self.prepare(entry, &arguments)?;
        let parameters: Vec<_> = arguments.iter().flat_map(Lowered::parameters).map(|(start, _)| start).collect();
        // SAFETY: the parameters have been checked against the entry, and the caller vouches for the kernel.
        unsafe { self.launch(entry, &limits, grid, &parameters, |_| Ok(())) }
    }

    /// The device that the module is loaded on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    pub(crate) fn code(&self) -> &dyn Code {
        &*self.code
    }

    /// The index of an entry.
    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        self.entries.binary_search_by(|entry| entry.signature.name.as_str().cmp(name)).ok()
    }

    /// Checks that an entry takes arguments like these, and says what its PTX demands of a grid.
    pub(crate) fn prepare(&self, entry: usize, arguments: &[Lowered<'_>]) -> Result<KernelLimits> {
        let Signature { name, parameter_sizes, .. } = &self.entries[entry].signature;
        let sizes = || arguments.iter().flat_map(Lowered::parameters).map(|(_, size)| size);
        if !sizes().eq(parameter_sizes.iter().copied()) {
            let (entry, expected_sizes) = (name.clone(), parameter_sizes.clone());
            return Err(Error::Arguments { entry, expected_sizes, given_sizes: sizes().collect() });
        }
        self.device.run(|_| Ok(self.function(entry)?.1))
    }

    /// Checks the grid and starts the kernel.
    ///
    /// # Safety
    ///
    /// `parameters` point to arguments that `prepare` accepts for this entry, and the kernel is sound with them on any
    /// grid within `limits`.
    #[inline]
    pub(crate) unsafe fn launch(
        &self,
        entry: usize,
        limits: &KernelLimits,
        grid: Grid,
        parameters: &[*const u8],
        check: impl FnOnce(&Shape) -> Result<()>,
    ) -> Result<()> {
        self.device.run(|backend| match grid.resolve(limits, &backend.properties().limits) {
            // SAFETY: as the caller promises.
            Ok(Some(shape)) => {
                check(&shape).and_then(|()| unsafe { self.function(entry)?.0.launch(&shape, parameters) })
            }
            Ok(None) => Ok(()),
            Err(problem) => Err(Error::Grid { kernel: self.entries[entry].signature.name.clone(), problem }),
        })
    }

    #[inline]
    fn function(&self, entry: usize) -> Result<&(Box<dyn Function>, KernelLimits)> {
        let RawEntry { signature, function: known } = &self.entries[entry];
        if let Some(function) = known.get() {
            return Ok(function);
        }
        let function = self.code.function(&signature.name)?;
        let limits = KernelLimits {
            required_block: signature.required_block,
            block_threads: function.max_block_threads(),
            static_shared_bytes: function.static_shared_bytes(),
            dimensions: None,
        };
        Ok(known.get_or_init(|| (function, limits)))
    }
}

impl fmt::Debug for RawModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entries: Vec<_> = self.entries.iter().map(|entry| &entry.signature.name).collect();
        f.debug_struct("RawModule").field("device", &self.device).field("entries", &entries).finish()
    }
}
