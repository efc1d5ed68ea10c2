//! The compiled kernels that a program embeds.

use std::cmp::Reverse;
use std::fmt;

use crate::target::Target;
use crate::{ComputeCapability, Signature, Version, ptx};

/// One kernel crate, compiled for each of its targets. Make it with [`include_kernels!`](crate::include_kernels) and
/// load it with [`Device::load`](crate::Device::load), or give the PTX of one of its [`images`](Self::images) to any CUDA
/// program.
#[derive(Clone, Copy, Debug)]
pub struct Bundle {
    crate_name: &'static str,
    images: &'static [Image],
    /// The crates whose kernels it holds, by their own names, which a manifest cannot change.
    crates: &'static [&'static str],
    pub(crate) source: Source,
}

/// Where a bundle's code comes from, which decides the cure for what it lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    BuildScript,
    Prebuilt,
    /// There is none, because this variable was set.
    Skipped(&'static str),
}

impl Bundle {
    /// # Safety
    ///
    /// The safe launch trusts this data. Each [`Entry`] must name a PTX entry that takes the parameters of the kernel
    /// with that fingerprint, and that is sound for all arguments and grids that the kernel's handle allows. A
    /// cubin must be what `ptxas` made of its image's PTX.
    #[doc(hidden)]
    pub const unsafe fn from_parts(crate_name: &'static str, images: &'static [Image]) -> Self {
        Self { crate_name, images, crates: &[], source: Source::BuildScript }
    }

    #[doc(hidden)]
    pub const fn skipped(crate_name: &'static str, variable: &'static str) -> Self {
        Self { crate_name, images: &[], crates: &[], source: Source::Skipped(variable) }
    }

    #[doc(hidden)]
    pub const fn with_crates(self, crates: &'static [&'static str]) -> Self {
        Self { crates, ..self }
    }

    #[doc(hidden)]
    pub const fn prebuilt(self) -> Self {
        Self { source: Source::Prebuilt, ..self }
    }

    pub(crate) fn is_prebuilt(&self) -> bool {
        self.source == Source::Prebuilt
    }

    /// Whether this crate was compiled into it.
    pub(crate) fn holds(&self, crate_name: &str) -> bool {
        crate_name == self.crate_name || self.crates.contains(&crate_name)
    }

    /// The kernel crate's name, with underscores.
    pub const fn crate_name(&self) -> &'static str {
        self.crate_name
    }

    /// The compiled code, one image per target. There is none if the build was skipped.
    pub const fn images(&self) -> &'static [Image] {
        self.images
    }

    /// The images that run on a GPU, best first.
    pub fn images_for(&self, gpu: ComputeCapability) -> Vec<&'static Image> {
        let fits = |image: &&Image| Target::parse(image.target).is_some_and(|target| target.runs_on(gpu));
        let mut images: Vec<_> = self.images.iter().filter(fits).collect();
        images.sort_by_key(|image| Reverse(Target::parse(image.target)));
        images
    }
}

/// A kernel crate, compiled for one target. The kernels that name a group are not in it, but in one of its
/// [`groups`](Self::groups).
#[derive(Clone, Copy)]
pub struct Image {
    target: &'static str,
    ptx_version: Version,
    ptx: &'static str,
    entries: &'static [Entry],
    variables: &'static [Entry],
    cubin: Option<&'static [u8]>,
    group: Option<&'static str>,
    groups: &'static [Image],
    pub(crate) locations: &'static [Location],
    pub(crate) messages: &'static [&'static str],
}

impl Image {
    #[doc(hidden)]
    pub const fn new(
        target: &'static str,
        ptx_version: (u32, u32),
        ptx: &'static str,
        entries: &'static [Entry],
        locations: &'static [Location],
        messages: &'static [&'static str],
    ) -> Self {
        Self {
            target,
            ptx_version: Version::new(ptx_version.0, ptx_version.1),
            ptx,
            entries,
            variables: &[],
            cubin: None,
            group: None,
            groups: &[],
            locations,
            messages,
        }
    }

    #[doc(hidden)]
    pub const fn with_variables(mut self, variables: &'static [Entry]) -> Self {
        self.variables = variables;
        self
    }

    #[doc(hidden)]
    pub const fn with_cubin(mut self, cubin: &'static Aligned<[u8]>) -> Self {
        self.cubin = Some(&cubin.0);
        self
    }

    #[doc(hidden)]
    pub const fn of_group(mut self, name: &'static str) -> Self {
        self.group = Some(name);
        self
    }

    #[doc(hidden)]
    pub const fn with_groups(mut self, groups: &'static [Image]) -> Self {
        self.groups = groups;
        self
    }

    /// The target, such as `sm_90a`.
    pub const fn target(&self) -> &'static str {
        self.target
    }

    /// The version of PTX that a driver must read to load this image.
    pub const fn ptx_version(&self) -> Version {
        self.ptx_version
    }

    /// The PTX text.
    pub const fn ptx(&self) -> &'static str {
        self.ptx
    }

    /// The machine code that `ptxas` made of the PTX, if the build asked for cubins.
    pub const fn cubin(&self) -> Option<&'static [u8]> {
        self.cubin
    }

    /// The cubin, if it is one for this GPU.
    pub(crate) fn cubin_for(&self, gpu: ComputeCapability) -> Option<&'static [u8]> {
        self.cubin.filter(|_| Target::parse(self.target).is_some_and(|target| target.cubin_runs_on(gpu)))
    }

    /// The name of the group, if this is one of another image's [`groups`](Self::groups).
    pub const fn group(&self) -> Option<&'static str> {
        self.group
    }

    /// An image for each `#[kernel(group = "..")]`, for the same target, in the order of their names.
    pub const fn groups(&self) -> &'static [Image] {
        self.groups
    }

    /// The kernels. A fingerprint that equals that of a handle's [`KernelInfo`](crate::KernelInfo) shows that host and
    /// device agree on the kernel's parameters.
    pub const fn entries(&self) -> &'static [Entry] {
        self.entries
    }

    /// The `#[constant]` and `#[global]` statics.
    pub const fn variables(&self) -> &'static [Entry] {
        self.variables
    }

    /// The parameter layout and block size of each entry, which this reads from the PTX.
    pub fn signatures(&self) -> Vec<Signature> {
        ptx::signatures(self.ptx).unwrap_or_default()
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { target, entries, group, groups, .. } = self;
        let mut image = f.debug_struct("Image");
        image.field("target", target).field("group", group).field("entries", entries).field("groups", groups);
        image.finish_non_exhaustive()
    }
}

/// Bytes at an address from which the driver can read the words of an ELF file.
#[doc(hidden)]
#[derive(Debug)]
#[repr(C, align(16))]
pub struct Aligned<Bytes: ?Sized>(pub Bytes);

/// A kernel or a static in an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its symbol in the PTX.
    pub name: &'static str,
    /// The fingerprint that the device's compilation gave it.
    pub fingerprint: u64,
}

/// A place in a kernel's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// The file, as rustc names it.
    pub file: &'static str,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
