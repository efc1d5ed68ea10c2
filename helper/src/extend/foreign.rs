//! Device code that is not Rust: bitcode, LLVM IR, C, CUDA C++ and libdevice.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::clang::{self, Language};
use super::{Only, Workshop};
use crate::builder::Kernels;
use crate::error::{Error, Result};
use crate::system::watch::Watch;
use crate::system::{files, toolkit};
use crate::target::Target;

/// A file of device functions, for [`Kernels::device_code`].
#[derive(Clone, Debug)]
#[must_use]
pub struct DeviceCode {
    path: PathBuf,
    flags: Vec<String>,
    only: Only,
}

impl DeviceCode {
    /// Bitcode (`.bc`), LLVM IR (`.ll`), C (`.c`) or CUDA C++ (`.cu`). Sources are compiled by clang, once per target.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), flags: Vec::new(), only: Only::default() }
    }

    /// A flag for clang, such as `-Iinclude` or `-DTILE=32`.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Links it for these targets only.
    pub fn targets(mut self, targets: impl IntoIterator<Item = impl ToString>) -> Self {
        self.only = Only::new(targets);
        self
    }
}

impl<P: AsRef<Path>> From<P> for DeviceCode {
    fn from(path: P) -> Self {
        Self::new(path.as_ref())
    }
}

impl Kernels {
    /// Links a file of device functions into the kernels, which declare them in an `extern "C"` block: a path, or a
    /// [`DeviceCode`]. They are inlined and reflected like Rust's.
    pub fn device_code(mut self, code: impl Into<DeviceCode>) -> Self {
        self.extensions.device_code.push(code.into());
        self
    }

    /// Whether to link NVIDIA's libdevice, with its `__nv_` functions, from the installed CUDA toolkit. Off by default.
    pub fn libdevice(mut self, link: bool) -> Self {
        self.extensions.libdevice = link;
        self
    }
}

/// A module to link.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Foreign {
    /// The path that the user gave.
    pub source: PathBuf,
    /// Bitcode or text.
    pub ir: PathBuf,
}

pub fn prepare(all: &[DeviceCode], target: Target, shop: &mut Workshop) -> Result<Vec<Foreign>> {
    let mut modules = Vec::new();
    for (index, DeviceCode { path, flags, only }) in all.iter().enumerate() {
        let help = "give `.device_code()` a .bc, .ll, .c or .cu file, relative to the package's folder";
        let source = std::path::absolute(path).map_err(files::context("find", path))?;
        let language = match source.extension().and_then(|extension| extension.to_str()) {
            Some("bc" | "ll") => None,
            Some("c") => Some(Language::C),
            Some("cu") => Some(Language::Cuda),
            _ => return Err(Error::setting(format!("Warpsmith cannot link {}", source.display()), help)),
        };
        if !only.includes(target)? {
            continue;
        }
        shop.watch.file(&source);
        if !source.is_file() {
            return Err(Error::setting(format!("there is no device code at {}", source.display()), help));
        }
        let mut ir = source.clone();
        if let Some(language) = language {
            ir = shop.work_dir.join(format!("{target}.foreign{index}.ll"));
            clang::compile(path, language, flags, target, &ir, shop)?;
        }
        modules.push(Foreign { source, ir });
    }
    Ok(modules)
}

pub fn find_libdevice(watch: &mut Watch) -> Result<PathBuf> {
    const FILE: &str = "nvvm/libdevice/libdevice.10.bc";
    toolkit::VARIABLES.into_iter().for_each(|name| watch.variable(name));
    let path = toolkit::find(FILE).ok_or_else(|| {
        Error::setting(
            "`.libdevice(true)` needs the CUDA toolkit's libdevice, which was not found",
            format!("set CUDA_HOME to the folder that has {FILE}"),
        )
    })?;
    watch.file(&path);
    std::path::absolute(&path).map_err(files::context("find", &path))
}
