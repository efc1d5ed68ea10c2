//! What a user adds to the pipeline: passes, NVPTX settings, plugins and foreign code, and ways to watch it run.
//!
//! The builder gathers them in [`Extensions`]. The `prepare` stage compiles what came as source, and turns them into each
//! target's [`Additions`], which a worker can be sent.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use warpsmith_ptx::Target;

use super::{DeviceCode, Enzyme, ExtensionPoint, Foreign, Hosting, Nvptx, Observation, Pass, Plugin, UserPass, When};
use crate::support::error::Result;
use crate::support::targets::{self, native};

#[derive(Clone, Debug, Default)]
pub struct Extensions {
    pub passes: Vec<(ExtensionPoint, Pass)>,
    pub disabled: Vec<String>,
    pub nvptx: Vec<Nvptx>,
    pub plugins: Vec<Plugin>,
    pub device_code: Vec<DeviceCode>,
    pub libdevice: bool,
    pub observation: Observation,
}

/// What is added for one target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Additions {
    pub passes: Vec<UserPass>,
    pub disabled: Vec<Named>,
    /// The names of all passes and plugins, also of those that are off or are for other targets.
    pub names: Vec<String>,
    pub hosting: Option<Hosting>,
    pub enzyme: Option<Enzyme>,
    pub foreign: Vec<Foreign>,
    pub libdevice: Option<PathBuf>,
    pub observation: Observation,
}

/// The name of a pass or a stage, as the user gave it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Named {
    pub name: String,
    /// The variable that it came from. That applies to every `Kernels` in a build, so it may be meant for another.
    pub variable: Option<String>,
}

impl Additions {
    /// Whether an earlier build's code can stand in for a worker's: no code of the user's runs, and nothing is to be shown.
    pub fn is_repeatable(&self) -> bool {
        self.passes.is_empty() && !self.changes_link() && self.observation.dumps.is_empty() && !self.observation.print
    }

    pub fn disables(&self, name: &str) -> bool {
        self.disabled.iter().any(|disabled| disabled.name == name)
    }

    /// Whether a worker must see each crate's module before it is linked.
    pub fn needs_crates(&self) -> bool {
        let early = ExtensionPoint::EarlyAsPossible.name();
        let Observation { dumps, .. } = &self.observation;
        self.passes.iter().any(|pass| pass.point == ExtensionPoint::EarlyAsPossible)
            || dumps
                .iter()
                .any(|(when, at)| [early, "all"].contains(&&*at.name) || (*when == When::Before && at.name == "link"))
            || self.observation.wants(When::After, "frontend")
    }

    /// Whether the linked program is this target's own.
    pub fn changes_link(&self) -> bool {
        self.needs_crates() || !self.foreign.is_empty() || self.libdevice.is_some() || self.hosting.is_some()
    }
}

/// The targets that something is limited to, if it is.
#[derive(Clone, Debug, Default)]
pub struct Only(pub Option<Vec<String>>);

impl Only {
    pub fn new(targets: impl IntoIterator<Item = impl ToString>) -> Self {
        Self(Some(targets.into_iter().map(|target| target.to_string()).collect()))
    }

    pub fn includes(&self, target: Target) -> Result<bool> {
        let Some(lists) = &self.0 else { return Ok(true) };
        Ok(targets::parse_lists(lists, native::targets)?.contains(&target))
    }
}
