//! Some pairs of kernels, with each build of them.

use std::collections::BTreeSet;

use warpsmith::{Bundle, Device};

use crate::twins::{Case, NvccImage, Result, Side};

/// One way to compile a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Build {
    /// The Rust, as Warpsmith compiles it.
    Ours,
    /// The C++.
    Nvcc,
    /// The Rust, with `default<O3>` in place of Warpsmith's pipeline.
    Stock,
}

impl Build {
    /// In the order of a table's columns.
    pub const ALL: [Self; 3] = [Self::Ours, Self::Nvcc, Self::Stock];

    /// One word.
    pub fn name(self) -> &'static str {
        ["Warpsmith", "nvcc", "stock"][self as usize]
    }
}

/// The kernels of one crate and of one folder of C++.
pub struct Suite {
    /// The pairs.
    pub cases: fn() -> Vec<Case>,
    /// See [`Build::Ours`].
    pub ours: &'static Bundle,
    /// See [`Build::Stock`].
    pub stock: &'static Bundle,
    /// See [`Build::Nvcc`].
    pub nvcc: &'static [NvccImage],
    /// Loads `ours` or `stock`.
    pub load_rust: fn(&Device, &Bundle) -> Result<Side>,
    /// Loads `nvcc`.
    pub load_nvcc: fn(&Device) -> Result<Side>,
}

impl Suite {
    /// Loads the best image of a build for the device.
    pub fn load(&self, build: Build, device: &Device) -> Result<Side> {
        match build {
            Build::Ours => (self.load_rust)(device, self.ours),
            Build::Stock => (self.load_rust)(device, self.stock),
            Build::Nvcc => (self.load_nvcc)(device),
        }
    }

    /// Runs every case on our build and on nvcc's, and returns what each that fails has found.
    pub fn faults(&self, device: &Device) -> Result<Vec<String>> {
        let sides = [self.load(Build::Ours, device)?, self.load(Build::Nvcc, device)?];
        Ok((self.cases)().iter().filter_map(|case| Some(case.test(device, &sides).err()?.to_string())).collect())
    }

    /// Runs every case on an audit build of the Rust, which is for sm_80. An older GPU gets the emulator in its place.
    pub fn audit(&self, audited: &Bundle, device: &Device) -> Result<()> {
        let device = if device.compute_capability().sm() < 80 { &Device::emulator("sm_80")? } else { device };
        let side = [(self.load_rust)(device, audited)?];
        (self.cases)().iter().try_for_each(|case| case.test(device, &side))
    }

    /// The PTX of a build, if it has exactly this target.
    pub fn ptx(&self, build: Build, sm: u32) -> Option<&'static str> {
        let of = |bundle: &Bundle| bundle.images().iter().find(|image| image.target() == format!("sm_{sm}"));
        match build {
            Build::Ours => of(self.ours).map(|image| image.ptx()),
            Build::Stock => of(self.stock).map(|image| image.ptx()),
            Build::Nvcc => self.nvcc.iter().find(|image| image.sm == sm).map(|image| image.ptx),
        }
    }

    /// Checks that the entries of both languages are those of the cases. A variant, such as `saxpy$wide`, needs none.
    pub fn check_entries(&self) -> Result<()> {
        let cases = (self.cases)();
        for (sm, build) in self.nvcc.iter().flat_map(|image| [(image.sm, Build::Ours), (image.sm, Build::Nvcc)]) {
            let ptx = self.ptx(build, sm).ok_or_else(|| format!("{} has no image for sm_{sm}", build.name()))?;
            let entries = ptx.split(".entry ").skip(1).filter_map(|rest| rest.split('(').next());
            let entries = entries.filter(|name| !name.contains('$'));
            let names = cases.iter().filter(|case| case.min_sm <= sm).map(|case| case.entry(build));
            let (entries, names) = (BTreeSet::from_iter(entries), BTreeSet::from_iter(names));
            if let Some(name) = entries.symmetric_difference(&names).next() {
                return Err(format!("`{name}` has no case, or no entry from {} for sm_{sm}", build.name()).into());
            }
        }
        Ok(())
    }
}
