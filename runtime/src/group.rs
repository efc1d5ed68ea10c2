//! The pieces of code behind a [`Module`]: the default group, and named ones that are loaded at first use.

use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::sync::{Mutex, OnceLock};

use crate::raw_module::RawModule;
use crate::stream_state::{Origin, StreamState};
use crate::{Device, Error, Image, Module, Result, lock};

/// A group of kernels that the device has loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadedGroup {
    /// `None` for the kernels that name no group.
    pub name: Option<&'static str>,
    /// Whether the driver took the embedded cubin, and so compiled nothing.
    pub from_cubin: bool,
}

pub(crate) struct Group {
    pub image: &'static Image,
    code: OnceLock<RawModule>,
    /// Held while loading, so that threads that meet at the first use share one copy of the group's statics.
    loading: Mutex<()>,
}

impl Group {
    #[inline]
    pub fn loaded(&self) -> Option<&RawModule> {
        self.code.get()
    }
}

pub(crate) struct Groups {
    pub device: Device,
    pub crate_name: &'static str,
    /// The default group comes first.
    pub all: Vec<Group>,
    /// What the host has set in statics of groups that were not loaded then.
    pub values: HashMap<&'static str, Box<[MaybeUninit<u8>]>>,
    /// The group of each kernel that names one.
    homes: HashMap<&'static str, usize>,
}

impl Groups {
    /// Loads the default group, and does for the others all that could not be done in the middle of a launch.
    pub fn load(device: &Device, crate_name: &'static str, image: &'static Image) -> Result<Self> {
        let images = || std::iter::once(image).chain(image.groups());
        let newest = image.groups().iter().map(Image::ptx_version).fold(image.ptx_version(), Ord::max);
        device.run(|_| device.default_stream_state().refuse_capture("load a module through the default stream"))?;
        let mut default =
            Some(RawModule::from_image(device, crate_name, image, newest, device.default_stream_state())?);
        images().try_for_each(|image| device.reserve_stack(image.stack_bytes()))?;

        let group = |image| {
            let code = default.take().map_or_else(OnceLock::new, OnceLock::from);
            Group { image, code, loading: Mutex::new(()) }
        };
        let named = images().enumerate().skip(1);
        let homes = named.flat_map(|(index, image)| image.entries().iter().map(move |it| (it.name, index))).collect();
        Ok(Self {
            device: device.clone(),
            crate_name,
            all: images().map(group).collect(),
            values: HashMap::new(),
            homes,
        })
    }

    /// The group that has the kernel of this name, if any has.
    pub fn home_of(&self, kernel: &str) -> usize {
        self.homes.get(kernel).copied().unwrap_or(0)
    }

    /// A group's code, which this loads if need be. After an error, a later call tries again.
    #[inline]
    pub fn code(&self, index: usize) -> Result<&RawModule> {
        let group = &self.all[index];
        group.loaded().map_or_else(|| self.load_group(group), Ok)
    }

    /// The code to ask for an entry by its name.
    pub fn code_for(&self, entry: &str) -> Result<&RawModule> {
        let code = self.code(self.home_of(entry))?;
        if code.find(entry).is_some() {
            return Ok(code);
        }
        let mut entries: Vec<_> = code.names().chain(self.homes.keys().copied()).map(String::from).collect();
        entries.retain(|name| self.all.iter().flat_map(|it| it.image.variants).all(|variant| variant.entry != name));
        entries.sort();
        Err(Error::UnknownEntry { name: entry.to_owned(), entries })
    }

    #[cold]
    fn load_group<'a>(&self, group: &'a Group) -> Result<&'a RawModule> {
        let _alone = lock(&group.loading);
        if let Some(code) = group.loaded() {
            return Ok(code);
        }
        // A stream of its own has no work to wait for, and is no part of a capture that the launch may be in.
        let stream = self.device.run(|_| StreamState::new(self.device.backend(), Origin::Own))?;
        let code =
            RawModule::from_image(&self.device, self.crate_name, group.image, group.image.ptx_version(), &stream)?;
        self.device.run(|backend| {
            for variable in group.image.variables() {
                let Some(value) = self.values.get(variable.name) else { continue };
                let address = self.address_of(&code, variable.name, value.len())?;
                // SAFETY: `set` has matched the value's type with the static's, and no kernel of the group has run.
                unsafe { backend.write(stream.raw, address, value.as_ptr().cast(), value.len())? };
                backend.synchronize(stream.raw)?;
            }
            Ok(())
        })?;
        Ok(group.code.get_or_init(|| code))
    }
}

impl Module {
    /// The groups that are on the device so far. The default group always is, and comes first.
    pub fn loaded_groups(&self) -> Vec<LoadedGroup> {
        let describe = |it: &Group| Some(LoadedGroup { name: it.image.group(), from_cubin: it.loaded()?.is_cubin() });
        self.groups.all.iter().filter_map(describe).collect()
    }
}
