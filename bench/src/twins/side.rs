//! The builds of the kernels, and loading them.

use twin_kernels::compute::FILTER;
use warpsmith::args::RawArgument;
use warpsmith::{Bundle, Device, Grid, Module, RawModule};
use warpsmith_nvcc::{NATURAL, PAIRS, REFERENCE_DEBUG};

use crate::twins::cases::filter;
use crate::twins::{NVCC_IMAGES, NvccImage, Result};

/// The Rust twins.
pub static TWINS: Bundle = warpsmith::include_kernels!(twin_kernels);

pub(crate) static STOCK: Bundle = warpsmith::include_kernels!(twins_stock);

/// One build of the kernels, loaded on a device.
pub struct Side(pub(crate) Loaded);

/// What a case launches its kernel from.
pub enum Loaded {
    /// A kernel crate.
    Rust(Module),
    /// A folder of C++.
    Nvcc(Reference),
}

/// Always PTX of `bench/cuda`, so that a case knows what it launches.
pub struct Reference(pub(crate) RawModule);

impl Reference {
    /// Only cases call this. Each passes buffers that it made from the same size as the grid and the counts.
    pub(crate) fn launch(&self, name: &str, grid: Grid, arguments: &[&dyn RawArgument]) -> warpsmith::Result<()> {
        // SAFETY: as above, and `Problem::launch` has checked that the buffers are on this device.
        unsafe { self.0.launch_raw(name, grid, arguments) }
    }
}

impl Side {
    /// Loads [`TWINS`], or another build of the same crate.
    pub fn rust(device: &Device, bundle: &Bundle) -> Result<Self> {
        let mut module = device.load(bundle)?;
        module.set(&FILTER, &filter())?;
        Ok(Self(Loaded::Rust(module)))
    }

    /// Loads the newest of [`NVCC_IMAGES`] that runs on the device.
    pub fn nvcc(device: &Device) -> Result<Self> {
        Self::of_ptx(device, &with_filter(newest(NVCC_IMAGES, device)?)?)
    }

    /// Loads the reference kernels as `nvcc -G` compiles them. The device is sm_80 or later.
    pub fn nvcc_debug(device: &Device) -> Result<Self> {
        Self::of_ptx(device, &with_filter(newest(REFERENCE_DEBUG, device)?)?)
    }

    /// Loads a build of the plain or the natural pairs' Rust.
    pub fn rust_pairs(device: &Device, bundle: &Bundle) -> Result<Self> {
        Ok(Self(Loaded::Rust(device.load(bundle)?)))
    }

    /// Loads the plain pairs' C++.
    pub fn nvcc_pairs(device: &Device) -> Result<Self> {
        Self::of_ptx(device, newest(PAIRS, device)?)
    }

    /// Loads the natural pairs' C++.
    pub fn nvcc_natural(device: &Device) -> Result<Self> {
        Self::of_ptx(device, newest(NATURAL, device)?)
    }

    fn of_ptx(device: &Device, ptx: &str) -> Result<Self> {
        Ok(Self(Loaded::Nvcc(Reference(device.load_ptx(ptx)?))))
    }

    /// `Rust` or `nvcc`.
    pub fn name(&self) -> &'static str {
        match self.0 {
            Loaded::Rust(_) => "Rust",
            Loaded::Nvcc(_) => "nvcc",
        }
    }
}

fn newest(images: &[NvccImage], device: &Device) -> Result<&'static str> {
    let oldest = images.first().ok_or("this was built without nvcc on PATH; `./dev test` installs it")?.sm;
    let image = images.iter().rfind(|image| image.sm <= device.compute_capability().sm());
    Ok(image.ok_or_else(|| format!("nvcc has no target as old as {device}; use sm_{oldest} or later"))?.ptx)
}

/// A raw module has no way to set a variable, so the filter becomes its initial value.
fn with_filter(ptx: &str) -> Result<String> {
    let (before, after) = ptx.split_once("FILTER[196];").ok_or("nvcc's PTX declares no `FILTER` of 7 x 7 floats")?;
    let weights = filter().into_iter().flatten();
    let bytes: Vec<_> = weights.flat_map(f32::to_le_bytes).map(|byte| byte.to_string()).collect();
    Ok(format!("{before}FILTER[196] = {{{}}};{after}", bytes.join(", ")))
}
