//! The two builds of the kernels, and loading them.

use twin_kernels::compute::FILTER;
use warpsmith::args::RawArgument;
use warpsmith::{Bundle, Device, Grid, Module, RawModule};

use crate::Result;
use crate::cases::filter;

/// The Rust twins.
pub static TWINS: Bundle = warpsmith::include_kernels!(twin_kernels);

/// All reference kernels that one target has, as nvcc compiled them.
pub struct NvccImage {
    /// 90 for sm_90.
    pub sm: u32,
    /// The module's text.
    pub ptx: &'static str,
}

/// Oldest first. There are none if the build found no nvcc.
pub static NVCC_IMAGES: &[NvccImage] = include!(concat!(env!("OUT_DIR"), "/images.rs"));

/// One build of the kernels, loaded on a device.
pub struct Side(pub(crate) Loaded);

pub(crate) enum Loaded {
    Rust(Module),
    Nvcc(Reference),
}

/// Always one of [`NVCC_IMAGES`], so that a case knows what it launches.
pub(crate) struct Reference(pub RawModule);

impl Reference {
    /// Only cases call this. Each passes buffers that it made from the same size as the grid and the counts.
    pub fn launch(&self, name: &str, grid: Grid, arguments: &[&dyn RawArgument]) -> warpsmith::Result<()> {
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
        if NVCC_IMAGES.is_empty() {
            return Err("this was built without nvcc on PATH; `./dev test` installs it".into());
        }
        let image = NVCC_IMAGES.iter().rfind(|image| image.sm <= device.compute_capability().sm());
        let image = image.ok_or_else(|| format!("nvcc has no target as old as {device}; use sm_75 or later"))?;
        Ok(Self(Loaded::Nvcc(Reference(device.load_ptx(&with_filter(image.ptx)?)?))))
    }

    /// `Rust` or `nvcc`.
    pub fn name(&self) -> &'static str {
        match self.0 {
            Loaded::Rust(_) => "Rust",
            Loaded::Nvcc(_) => "nvcc",
        }
    }
}

/// A raw module has no way to set a variable, so the filter becomes its initial value.
fn with_filter(ptx: &str) -> Result<String> {
    let (before, after) = ptx.split_once("FILTER[196];").ok_or("nvcc's PTX declares no `FILTER` of 7 x 7 floats")?;
    let weights = filter().into_iter().flatten();
    let bytes: Vec<_> = weights.flat_map(f32::to_le_bytes).map(|byte| byte.to_string()).collect();
    Ok(format!("{before}FILTER[196] = {{{}}};{after}", bytes.join(", ")))
}
