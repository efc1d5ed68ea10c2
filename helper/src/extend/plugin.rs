//! LLVM pass plugins, and Polly. They are C++, so they run in the `opt` of an installed LLVM.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::system_llvm::SystemLlvm;
use super::{Additions, Only, Workshop};
use crate::builder::Kernels;
use crate::cache::{self, Cache};
use crate::error::{Error, Result};
use crate::llvm;
use crate::system::{env, files};
use crate::target::Target;

const BRIDGE: &str = include_str!("bridge.cpp");
const SOURCE_EXTENSIONS: [&str; 3] = ["cpp", "cc", "cxx"];

/// Where Polly runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Polly {
    /// At the start of LLVM's pipeline, after a few passes that put loops into shape.
    Early,
    /// At vectorizer start.
    BeforeVectorizer,
}

/// A plugin for LLVM's new pass manager, or Polly, for [`Kernels::plugin`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Plugin {
    /// Polly has none: it is part of `opt`.
    path: Option<PathBuf>,
    arguments: Vec<String>,
    flags: Vec<String>,
    enabled: bool,
    math_calls: Option<bool>,
    only: Only,
}

impl Plugin {
    /// A shared library, or a C++ source (`.cpp`, `.cc`, `.cxx`) to compile against `llvm-config`. The plugin's name is the
    /// file's, without the extension.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self::of(Some(path.into()))
    }

    /// Polly, LLVM's polyhedral optimizer. Its name is `polly`.
    pub fn polly(position: Polly) -> Self {
        Self::of(None).arg("-polly").arg(match position {
            Polly::Early => "-polly-position=early",
            Polly::BeforeVectorizer => "-polly-position=before-vectorizer",
        })
    }

    fn of(path: Option<PathBuf>) -> Self {
        Self { path, arguments: Vec::new(), flags: Vec::new(), enabled: true, math_calls: None, only: Only::default() }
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

    /// Off, the plugin is neither built nor loaded. [`Kernels::disable_pass`] with its name does the same.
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

    pub(super) fn name(&self) -> String {
        let stem = |path: &PathBuf| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        self.path.as_ref().map_or_else(|| "polly".to_owned(), stem)
    }

    fn build(&self, llvm: &SystemLlvm, shop: &mut Workshop) -> Result<Host> {
        if let Some(stray) = self.arguments.iter().find(|option| !option.starts_with('-')) {
            let problem = format!("the plugin `{}` is given `{stray}`, which is no option", self.name());
            return Err(Error::setting(problem, "give each `.arg()` one option, as `-name` or `-name=value`"));
        }
        let mut host = Host { name: self.name(), source: None, library: None, arguments: self.arguments.clone() };
        let Some(path) = &self.path else { return Ok(host) };
        let path = std::path::absolute(path).map_err(files::context("find", path))?;
        shop.watch.file(&path);
        if !path.is_file() {
            let help = "give `.plugin()` a shared library or a C++ source, relative to the package's folder";
            return Err(Error::setting(format!("there is no plugin at {}", path.display()), help));
        }
        host.library = Some(path.clone());
        if SOURCE_EXTENSIONS.iter().any(|&extension| path.extension() == Some(extension.as_ref())) {
            let folder = shop.out_dir.join("warpsmith-build/plugins");
            let (library, sources) = llvm.compile(&path, &self.flags, &folder, shop)?;
            ["CXX", "CXXFLAGS"].into_iter().for_each(|name| shop.watch.variable(name));
            sources.into_iter().for_each(|source| shop.watch.file(source));
            host.library = Some(library);
        }
        host.source = Some(path);
        Ok(host)
    }
}

impl<P: AsRef<Path>> From<P> for Plugin {
    fn from(path: P) -> Self {
        Self::new(path.as_ref())
    }
}

impl Kernels {
    /// Loads an LLVM pass plugin: a path, or a [`Plugin`]. Its passes run where it registers them. This needs an installed
    /// LLVM of rustc's major version, with its headers.
    pub fn plugin(mut self, plugin: impl Into<Plugin>) -> Self {
        self.extensions.plugins.push(plugin.into());
        self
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

#[derive(Default)]
pub struct Built<'a> {
    programs: [PathBuf; 2],
    plugins: Vec<(&'a Plugin, Host)>,
}

pub fn build<'a>(all: &'a [Plugin], common: &Additions, targets: &[Target], shop: &mut Workshop) -> Result<Built<'a>> {
    let mut used = Vec::new();
    for plugin in all.iter().filter(|plugin| plugin.enabled && !common.disables(&plugin.name())) {
        let included: Vec<_> = targets.iter().map(|&target| plugin.only.includes(target)).collect::<Result<_>>()?;
        used.extend(included.contains(&true).then_some(plugin));
    }
    used.sort_by_key(|plugin| plugin.path.is_none());
    let Some(first) = used.first() else { return Ok(Built::default()) };
    let llvm = SystemLlvm::find(&format!("the plugin `{}`", first.name()))?;
    let plugins = used.into_iter().map(|plugin| Ok((plugin, plugin.build(&llvm, shop)?))).collect::<Result<_>>()?;
    let bridge = bridge(&llvm, shop)?;
    Ok(Built { programs: [llvm.opt, bridge], plugins })
}

fn bridge(llvm: &SystemLlvm, shop: &Workshop) -> Result<PathBuf> {
    const LIBRARY: &str = "bridge.so";
    // An update of the installed LLVM replaces its `opt`.
    let installed = llvm.opt.metadata().ok().map(|it| (it.len(), it.modified().ok()));
    let key = (BRIDGE, &llvm.opt, installed, shop.toolchain.fact("host"), ["CXX", "CXXFLAGS"].map(env::text));
    let name = cache::name(cache::BRIDGE, &llvm::loaded_version().to_string(), key);
    let entry = Cache::find(shop.out_dir)?.entry(&name, "Warpsmith's bridge to LLVM plugins", |folder| {
        let (scratch, source) = (folder.join("scratch"), folder.join("bridge.cpp"));
        files::write(&source, BRIDGE)?;
        files::rename(&llvm.compile(&source, &[], &scratch, shop)?.0, &folder.join(LIBRARY))?;
        files::remove_dir(&scratch)
    })?;
    Ok(entry.keep().join(LIBRARY))
}

impl Built<'_> {
    pub fn for_target(&self, target: Target, work_dir: &Path) -> Result<Option<Hosting>> {
        let (mut hosts, mut math_calls) = (Vec::<Host>::new(), None);
        for (plugin, host) in &self.plugins {
            if plugin.only.includes(target)? {
                if hosts.iter().any(|other| other.library == host.library) {
                    let problem = format!("the plugin `{}` is loaded twice for {target}", host.name);
                    return Err(Error::setting(problem, "load it once, with all of its options"));
                }
                hosts.push(host.clone());
                math_calls = math_calls.max(plugin.math_calls);
            }
        }
        let ([opt, bridge], math_library) = (self.programs.clone(), work_dir.join(format!("{target}.math.bc")));
        Ok((!hosts.is_empty()).then_some(Hosting { opt, bridge, hosts, math_calls, math_library }))
    }
}
