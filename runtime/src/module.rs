//! A loaded bundle, and the typed launch.

use std::fmt;
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use warpsmith_device::VariableInfo;
use warpsmith_device::launch::{self, Breach, MissingInstance};

use crate::args::{Arguments, Lowered, MAX_PARAMETERS, RawArgument};
use crate::grid::{KernelLimits, Shape};
use crate::panic::Watch;
use crate::{
    Bundle, Device, Dim, Entry, Error, Grid, Handle, Image, KernelInfo, RawModule, Resident, Result, UnsafeHandle,
    Variable,
};

/// The kernels of one crate, which [`Device::load`] loaded. Dropping it waits for the device's work.
pub struct Module {
    raw: RawModule,
    crate_name: &'static str,
    image: &'static Image,
    /// One for each entry of the image, sorted by fingerprint. A handle carries its fingerprint, so a launch finds its
    /// kernel without a name or a lock.
    slots: Vec<(u64, OnceLock<Kernel>)>,
    _panics: Option<Watch>,
}

/// A handle that has been matched with its entry.
#[derive(Clone, Copy)]
struct Kernel {
    info: &'static KernelInfo,
    entry: usize,
    limits: KernelLimits,
}

impl Module {
    pub(crate) fn load(device: &Device, bundle: &Bundle) -> Result<Self> {
        let (crate_name, capability) = (bundle.crate_name(), device.compute_capability());
        let mut too_new = None;
        for image in bundle.images_for(capability) {
            match RawModule::load(device, image.ptx()) {
                // The last one is the oldest, whose error asks for the smallest update.
                Err(error @ Error::DriverTooOld { .. }) => too_new = Some(error),
                raw => return Self::new(raw?, crate_name, image),
            }
        }
        Err(too_new.unwrap_or_else(|| Error::NoImage {
            crate_name,
            targets: bundle.images().iter().map(Image::target).collect(),
            device: device.to_string(),
            capability,
        }))
    }

    fn new(raw: RawModule, crate_name: &'static str, image: &'static Image) -> Result<Self> {
        let _panics = Watch::start(raw.device(), raw.code(), crate_name, image)?;
        let mut slots: Vec<_> = image.entries.iter().map(|entry| (entry.fingerprint, OnceLock::new())).collect();
        slots.sort_by_key(|slot| slot.0);
        Ok(Self { raw, crate_name, image, slots, _panics })
    }

    /// Starts a `#[kernel]` function with a tuple of [arguments](crate::args), and returns without waiting for it.
    ///
    /// ```ignore
    /// module.launch(example_kernel::saxpy, Grid::cover(y.len()), (2.0, &x, &mut y))?;
    /// ```
    ///
    /// An error from this call means that nothing was started. A failure of the kernel itself comes from a later call.
    /// The borrows may end before the kernel does, because all later work on the buffers waits for it.
    pub fn launch<P, Kinds>(
        &self,
        kernel: impl FnOnce() -> Handle<P>,
        grid: Grid,
        arguments: impl Arguments<P, Kinds>,
    ) -> Result<()> {
        // SAFETY: the kernel is a safe function, and the arguments have the types of its parameters.
        arguments.lower(|arguments| unsafe { self.launch_lowered(kernel().info(), grid, arguments) })
    }

    /// Starts a `#[kernel] unsafe fn`, with the same checks as [`launch`](Self::launch).
    ///
    /// # Safety
    ///
    /// The arguments and the grid meet the kernel's own safety conditions. For an argument given as a `u64` address,
    /// those of [`RawModule::launch_raw`] hold too.
    pub unsafe fn launch_unsafe<P, Kinds>(
        &self,
        kernel: impl FnOnce() -> UnsafeHandle<P>,
        grid: Grid,
        arguments: impl Arguments<P, Kinds>,
    ) -> Result<()> {
        // SAFETY: the arguments have the types of the parameters, and the caller vouches for the rest.
        arguments.lower(|arguments| unsafe { self.launch_lowered(kernel().info(), grid, arguments) })
    }

    /// Starts an entry by its name, for crates whose kernels have no handles.
    ///
    /// # Safety
    ///
    /// As for [`RawModule::launch_raw`]. What a `#[kernel]` assumes is not checked here: that slices are aligned and
    /// not null, that none overlaps one that is written, and that its grid suits a `Disjoint`.
    pub unsafe fn launch_raw(&self, name: &str, grid: Grid, arguments: &[&dyn RawArgument]) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.raw.launch_raw(name, grid, arguments) }
    }

    /// The target of the image that was chosen, such as `sm_80`.
    pub fn target(&self) -> &'static str {
        self.image.target()
    }

    /// The device that the module is loaded on.
    pub fn device(&self) -> &Device {
        self.raw.device()
    }

    /// # Safety
    ///
    /// The arguments have the types of the handle that `info` came from, and meet the conditions of an unsafe kernel.
    unsafe fn launch_lowered(
        &self,
        info: Result<&'static KernelInfo, MissingInstance>,
        grid: Grid,
        arguments: &[Lowered<'_>],
    ) -> Result<()> {
        let info =
            info.map_err(|MissingInstance { kernel, instances }| Error::MissingInstance { kernel, instances })?;
        let slot = self.slots.binary_search_by_key(&info.fingerprint, |slot| slot.0).map(|index| &self.slots[index].1);
        let kernel = match slot.ok().and_then(OnceLock::get) {
            // A constant can have several addresses, so unequal ones prove nothing.
            Some(kernel) if std::ptr::eq(kernel.info, info) || kernel.info.name == info.name => *kernel,
            _ => {
                let kernel = self.match_handle(info, arguments)?;
                _ = slot.map(|slot| slot.set(kernel));
                kernel
            }
        };

        let (mut parameters, mut count) = ([std::ptr::null(); MAX_PARAMETERS], 0);
        for (index, argument) in arguments.iter().enumerate() {
            if let &Lowered::Buffer { owner: Some(owner), .. } = argument
                && owner != self.device()
            {
                return Err(Error::ForeignBuffer { kernel: info.name, argument: index + 1, owner: owner.to_string() });
            }
            for (start, _) in argument.parameters() {
                parameters[count] = start;
                count += 1;
            }
        }
        let check = |&Shape { blocks, block, shared_bytes }: &Shape| {
            let Some(contract) = info.contract else { return Ok(()) };
            let mut terms = [std::ptr::null(); MAX_PARAMETERS / 2];
            terms.iter_mut().zip(arguments).for_each(|(term, argument)| *term = argument.term());
            let shape = launch::Shape { grid: blocks.into(), block: block.into(), shared_bytes };
            // SAFETY: there is a pointer for each of the kernel's parameters, to its value or its length.
            unsafe { contract(&terms[..arguments.len()], &shape) }
                .map_err(|Breach { condition, finding }| Error::Contract { kernel: info.name, condition, finding })
        };
        // SAFETY: equal fingerprints mean that the entry is this handle's kernel, whose demands are in the limits, and
        // the buffers are this device's. `prepare` has accepted arguments of the same types.
        unsafe { self.raw.launch(kernel.entry, &kernel.limits, grid, &parameters[..count], check) }
    }

    #[cold]
    fn match_handle(&self, info: &'static KernelInfo, arguments: &[Lowered<'_>]) -> Result<Kernel> {
        let compiled = self.image.entries.iter().find(|entry| entry.name == info.name);
        let (true, Some(entry)) =
            (compiled.is_some_and(|it| it.fingerprint == info.fingerprint), self.raw.find(info.name))
        else {
            return Err(self.explain_absence(info, compiled));
        };
        let limits = self.raw.prepare(entry, arguments)?;
        let required_block = info.block.map(Dim::from).or(limits.required_block);
        Ok(Kernel { info, entry, limits: KernelLimits { required_block, dimensions: info.dimensions, ..limits } })
    }

    /// Why the image lacks a kernel, given the entry of the same name if there is one.
    fn explain_absence(&self, info: &KernelInfo, namesake: Option<&Entry>) -> Error {
        let KernelInfo { name: kernel, crate_name, min_sm, fingerprint: host, .. } = *info;
        let (target, device) = (self.target(), self.device().to_string());
        let image_is_older = crate::target::Target::parse(target).is_some_and(|target| target.sm() < min_sm);
        match namesake {
            _ if self.device().compute_capability().sm() < min_sm => Error::GpuTooOld { kernel, min_sm, device },
            None if image_is_older => Error::ImageTooOld { kernel, min_sm, target, device },
            _ if crate_name != self.crate_name => {
                Error::ForeignKernel { kernel, kernel_crate: crate_name, module_crate: self.crate_name }
            }
            Some(entry) => Error::FingerprintMismatch { kernel, crate_name, host, device: entry.fingerprint },
            None => {
                let kernels = self.image.entries.iter().map(|entry| entry.name).collect();
                Error::MissingKernel { kernel, crate_name, target, kernels }
            }
        }
    }
}

impl Module {
    /// Sets this module's copy of a `#[constant]` or `#[global]` static, once the device's work is done.
    ///
    /// The borrow is exclusive so that no thread launches a kernel of the module meanwhile.
    pub fn set<T: Resident>(&mut self, variable: &Variable<T>, value: &T::Value) -> Result<()> {
        let (address, bytes) = (self.locate(variable.info(), size_of::<T>())?, size_of::<T>());
        // SAFETY: the static has this type, and no kernel of the module is running.
        self.device().run(|backend| unsafe { backend.write(address, std::ptr::from_ref(value).cast(), bytes) })
    }

    /// Reads this module's copy of a `#[constant]` or `#[global]` static, once the device's work is done.
    pub fn get<T: Resident>(&mut self, variable: &Variable<T>) -> Result<T::Value> {
        let address = self.locate(variable.info(), size_of::<T>())?;
        let mut value = MaybeUninit::<T::Value>::uninit();
        // SAFETY: the static has this type, and no kernel of the module is running.
        unsafe {
            self.device().run(|backend| backend.read(address, value.as_mut_ptr().cast(), size_of::<T>()))?;
            Ok(value.assume_init())
        }
    }

    /// The address of a static.
    fn locate(&self, info: &VariableInfo, bytes: usize) -> Result<u64> {
        let &VariableInfo { name: variable, crate_name, fingerprint: host, .. } = info;
        let compiled = self.image.variables.iter().find(|entry| entry.name == variable);
        let found = self.device().run(|_| self.raw.code().variable(variable))?;
        match (compiled, found) {
            (Some(entry), Some((address, size))) if entry.fingerprint == host && size == bytes => Ok(address),
            (Some(entry), Some(_)) => {
                Err(Error::VariableMismatch { variable, crate_name, host, device: entry.fingerprint })
            }
            _ => Err(Error::MissingVariable {
                variable,
                variable_crate: crate_name,
                module_crate: self.crate_name,
                variables: self.image.variables.iter().map(|entry| entry.name).collect(),
            }),
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module({} for {} on {})", self.crate_name, self.target(), self.device())
    }
}
