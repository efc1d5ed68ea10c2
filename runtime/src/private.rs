//! What the expansion of `include_kernels!` calls. It is no part of the API, and may change in any release.
//!
//! Anyone can describe an image. Only [`bundle`], which is unsafe, makes one that a device loads.

pub use warpsmith_abi::bundle::Format;
pub use warpsmith_abi::variant;

use crate::bundle::{LaunchData, Source};
pub use crate::signature::StoredSignature;
use crate::{Bundle, Entry, Image, Location, Version};

/// # Safety
///
/// The safe launch trusts this data. Each [`Entry`] must name a PTX entry that takes the parameters of the kernel with
/// that fingerprint, and that is sound for all arguments and grids that the kernel's handle allows. A cubin must be
/// what `ptxas` made of its image's PTX, and an image's signatures must be those of its PTX. A variant must do what its
/// kernel does wherever its steps succeed, and those must read only within the kernel's parameters.
pub const unsafe fn bundle(
    crate_name: &'static str,
    crates: &'static [&'static str],
    images: &'static [Image],
) -> Bundle {
    Bundle { crate_name, images, crates, source: Source::BuildScript, format: Format::CURRENT }
}

/// # Safety
///
/// As for [`bundle`], with the fingerprints of that format.
pub const unsafe fn bundle_of_format(
    format: Format,
    crate_name: &'static str,
    crates: &'static [&'static str],
    images: &'static [Image],
) -> Bundle {
    // SAFETY: as the caller promises.
    Bundle { format, ..unsafe { bundle(crate_name, crates, images) } }
}

pub const fn skipped(crate_name: &'static str, variable: &'static str) -> Bundle {
    Bundle { crate_name, images: &[], crates: &[], source: Source::Skipped(variable), format: Format::CURRENT }
}

pub const fn prebuilt(bundle: Bundle) -> Bundle {
    Bundle { source: Source::Prebuilt, ..bundle }
}

pub const fn entry(name: &'static str, fingerprint: u64) -> Entry {
    Entry { name, fingerprint }
}

/// Bytes at an address from which the driver can read the words of an ELF file.
#[derive(Debug)]
#[repr(C, align(16))]
pub struct Aligned<Bytes: ?Sized>(pub Bytes);

#[derive(Debug)]
pub struct ImageBuilder(Image);

impl ImageBuilder {
    pub const fn new(target: &'static str, (major, minor): (u32, u32), ptx: &'static str) -> Self {
        Self(Image {
            target,
            ptx_version: Version::new(major, minor),
            ptx,
            entries: &[],
            variables: &[],
            cubin: None,
            group: None,
            groups: &[],
            locations: &[],
            messages: &[],
            launch_data: None,
            variants: &[],
        })
    }

    pub const fn entries(self, entries: &'static [Entry]) -> Self {
        Self(Image { entries, ..self.0 })
    }

    pub const fn variables(self, variables: &'static [Entry]) -> Self {
        Self(Image { variables, ..self.0 })
    }

    /// Without this, or in a format that has no such data, the runtime reads it from the PTX.
    pub const fn launch_data(
        self,
        format: Format,
        signatures: &'static [StoredSignature],
        stack_bytes: Option<usize>,
    ) -> Self {
        match format {
            Format::One => self,
            Format::Two | Format::Three => {
                Self(Image { launch_data: Some(LaunchData { signatures, stack_bytes }), ..self.0 })
            }
        }
    }

    pub const fn variants(self, variants: &'static [variant::Variant]) -> Self {
        Self(Image { variants, ..self.0 })
    }

    /// The tables that a panic record points into.
    pub const fn panics(self, locations: &'static [Location], messages: &'static [&'static str]) -> Self {
        Self(Image { locations, messages, ..self.0 })
    }

    pub const fn cubin(self, cubin: &'static Aligned<[u8]>) -> Self {
        Self(Image { cubin: Some(&cubin.0), ..self.0 })
    }

    pub const fn group(self, name: &'static str) -> Self {
        Self(Image { group: Some(name), ..self.0 })
    }

    pub const fn groups(self, groups: &'static [Image]) -> Self {
        Self(Image { groups, ..self.0 })
    }

    pub const fn finish(self) -> Image {
        self.0
    }
}
