//! LLVM pass plugins, and Polly. They are C++, so they run in the `opt` of an installed LLVM.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Only;

/// Where Polly runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Polly {
    /// At the start of LLVM's pipeline, after a few passes that put loops into shape.
    Early,
    /// At vectorizer start.
    BeforeVectorizer,
}

/// A plugin for LLVM's new pass manager, or Polly, for [`Kernels::plugin`](crate::Kernels::plugin).
#[derive(Clone, Debug)]
#[must_use]
pub struct Plugin {
    /// Polly has none: it is part of `opt`.
    pub(crate) path: Option<PathBuf>,
    pub(crate) arguments: Vec<String>,
    pub(crate) flags: Vec<String>,
    pub(crate) enabled: bool,
    pub(crate) math_calls: Option<bool>,
    pub(crate) only: Only,
    /// Whether it serves `ad` and nothing else, and so is not loaded for the rest of the pipeline.
    pub(crate) is_for_ad: bool,
}

impl Plugin {
    /// A shared library, or a C++ source (`.cpp`, `.cc`, `.cxx`) to compile against `llvm-config`. The plugin's name is the
    /// file's, without the extension.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self::of(Some(path.into()))
    }

    /// Your own `LLVMEnzyme`, built for rustc's major version of LLVM. Kernels need it to differentiate in reverse with
    /// `warpsmith_device::ad`.
    pub fn enzyme(path: impl Into<PathBuf>) -> Self {
        Self { is_for_ad: true, ..Self::new(path) }
    }

    /// Polly, LLVM's polyhedral optimizer. Its name is `polly`.
    pub fn polly(position: Polly) -> Self {
        Self::of(None).arg("-polly").arg(match position {
            Polly::Early => "-polly-position=early",
            Polly::BeforeVectorizer => "-polly-position=before-vectorizer",
        })
    }

    fn of(path: Option<PathBuf>) -> Self {
        let (arguments, flags, only) = Default::default();
        Self { path, arguments, flags, enabled: true, math_calls: None, only, is_for_ad: false }
    }

    /// One of the plugin's own options, such as `-polly-dump-before`.
    pub fn arg(mut self, option: impl Into<String>) -> Self {
        self.arguments.push(option.into());
        self
    }

    /// A flag for the C++ compiler, if the plugin is a source.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Off, the plugin is neither built nor loaded. [`Kernels::disable_pass`](crate::Kernels::disable_pass) with its name does the same.
    pub fn enabled(mut self, enabled: bool) -> Self {
        self.enabled = enabled;
        self
    }

    /// Whether math functions stay calls of `expf`, `sin` and so on until the last plugin has run. By default they do if
    /// the program calls an `__enzyme_` marker.
    pub fn math_calls(mut self, keep: bool) -> Self {
        self.math_calls = Some(keep);
        self
    }

    /// Loads it for these targets only.
    pub fn targets(mut self, targets: impl IntoIterator<Item = impl ToString>) -> Self {
        self.only = Only::new(targets);
        self
    }

    /// Enzyme's own build gives it this name, so `ad` finds it too when it comes through [`Self::new`].
    pub(crate) fn is_enzyme(&self) -> bool {
        self.is_for_ad || self.name().starts_with("LLVMEnzyme")
    }

    pub(crate) fn name(&self) -> String {
        let stem = |path: &PathBuf| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        self.path.as_ref().map_or_else(|| "polly".to_owned(), stem)
    }
}

impl<P: AsRef<Path>> From<P> for Plugin {
    fn from(path: P) -> Self {
        Self::new(path.as_ref())
    }
}

/// A plugin that is ready to load.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Host {
    pub name: String,
    /// The path that the user gave.
    pub source: Option<PathBuf>,
    pub library: Option<PathBuf>,
    pub arguments: Vec<String>,
}

/// How to run Enzyme.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Enzyme {
    pub opt: PathBuf,
    pub host: Host,
    /// Keeps a rebuild from reusing what another library at the same path has made.
    pub modified: Option<SystemTime>,
}

/// How to run one target's plugins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hosting {
    pub opt: PathBuf,
    pub bridge: PathBuf,
    /// In the order in which `opt` has them register.
    pub hosts: Vec<Host>,
    pub math_calls: Option<bool>,
    /// Where link leaves the math functions, if it holds them back.
    pub math_library: PathBuf,
}
