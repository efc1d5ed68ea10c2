//! The compiled kernels that a program embeds.

use std::cmp::Reverse;
use std::fmt;

use warpsmith_abi::bundle::Format;
use warpsmith_abi::variant::Variant;
use warpsmith_device::__private::format_1_fingerprint;
use warpsmith_ptx::Target;

use crate::device::stack_in_comment;
use crate::signature::StoredSignature;
use crate::{ComputeCapability, KernelInfo, Signature, Version};

/// One kernel crate, compiled for each of its targets. Make it with [`include_kernels!`](crate::include_kernels) and
/// load it with [`Device::load`](crate::Device::load), or give the PTX of one of its [`images`](Self::images) to any CUDA
/// program.
#[derive(Clone, Copy, Debug)]
pub struct Bundle {
    pub(crate) crate_name: &'static str,
    pub(crate) images: &'static [Image],
    /// The crates whose kernels it holds, by their own names, which a manifest cannot change.
    pub(crate) crates: &'static [&'static str],
    pub(crate) source: Source,
    pub(crate) format: Format,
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

    /// The fingerprint that a kernel's [`Entry`] has in this bundle, if it was compiled from the kernel that the host knows.
    /// It is [`KernelInfo::fingerprint`], unless the bundle is prebuilt and has an earlier format.
    #[inline]
    pub const fn fingerprint_of(&self, kernel: &KernelInfo) -> u64 {
        match self.format {
            Format::One => format_1_fingerprint(kernel),
            Format::Two | Format::Three => kernel.fingerprint,
        }
    }

    /// The bundle with one target's image alone, so that a newer GPU can run that target's code. It is `None` if
    /// there is no such image.
    pub fn only(&self, target: &str) -> Option<Self> {
        let target = Target::spelled(target)?;
        let image = self.images.iter().find(|image| image.parsed_target() == Some(target))?;
        Some(Self { images: std::slice::from_ref(image), ..*self })
    }

    /// The images that run on a GPU, best first.
    pub fn images_for(&self, gpu: ComputeCapability) -> Vec<&'static Image> {
        let fits = |image: &&Image| image.parsed_target().is_some_and(|target| target.runs_on(gpu.sm()));
        let mut images: Vec<_> = self.images.iter().filter(fits).collect();
        images.sort_by_key(|image| Reverse(image.parsed_target()));
        images
    }
}

/// A kernel crate, compiled for one target. The kernels that name a group are not in it, but in one of its
/// [`groups`](Self::groups).
#[derive(Clone, Copy)]
pub struct Image {
    pub(crate) target: &'static str,
    pub(crate) ptx_version: Version,
    pub(crate) ptx: &'static str,
    pub(crate) entries: &'static [Entry],
    pub(crate) variables: &'static [Entry],
    pub(crate) cubin: Option<&'static [u8]>,
    pub(crate) group: Option<&'static str>,
    pub(crate) groups: &'static [Image],
    pub(crate) locations: &'static [Location],
    pub(crate) messages: &'static [&'static str],
    /// `None` in format 1, where only the PTX says it.
    pub(crate) launch_data: Option<LaunchData>,
    pub(crate) variants: &'static [Variant],
}

/// What a bundle says about an image, so that loading it needs no scan of the PTX.
#[derive(Clone, Copy)]
pub(crate) struct LaunchData {
    pub signatures: &'static [StoredSignature],
    pub stack_bytes: Option<usize>,
}

impl Image {
    /// The target, such as `sm_90a`.
    pub const fn target(&self) -> &'static str {
        self.target
    }

    pub(crate) fn parsed_target(&self) -> Option<Target> {
        Target::spelled(self.target)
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
        self.cubin.filter(|_| self.parsed_target().is_some_and(|target| target.cubin_runs_on(gpu.sm())))
    }

    /// The name of the group, if this is one of another image's [`groups`](Self::groups).
    pub const fn group(&self) -> Option<&'static str> {
        self.group
    }

    /// An image for each `#[kernel(group = "..")]`, for the same target, in the order of their names.
    pub const fn groups(&self) -> &'static [Image] {
        self.groups
    }

    /// The kernels. A fingerprint that equals [`Bundle::fingerprint_of`] shows that host and device agree on the kernel.
    pub const fn entries(&self) -> &'static [Entry] {
        self.entries
    }

    /// The `#[constant]` and `#[global]` statics.
    pub const fn variables(&self) -> &'static [Entry] {
        self.variables
    }

    /// The parameter layout and block size of each kernel's plain entry.
    pub fn signatures(&self) -> Vec<Signature> {
        let mut signatures = self.try_signatures().unwrap_or_default();
        signatures.retain(|signature| self.variants.iter().all(|variant| variant.entry != signature.name));
        signatures
    }

    pub(crate) fn try_signatures(&self) -> Result<Vec<Signature>, String> {
        match self.launch_data {
            Some(data) => data.signatures.iter().map(Signature::stored).collect(),
            None => Signature::read_all(self.ptx),
        }
    }

    /// The stack that each thread needs, if the driver cannot work that out because a kernel recurses or calls through a
    /// pointer. [`Device::load`](crate::Device::load) asks for it. A program that loads the PTX in another way sets
    /// `CU_LIMIT_STACK_SIZE`, or calls [`Device::set_stack_size`](crate::Device::set_stack_size).
    pub fn stack_bytes(&self) -> Option<usize> {
        self.launch_data.map_or_else(|| stack_in_comment(self.ptx), |data| data.stack_bytes)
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

/// A kernel or a static in an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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
