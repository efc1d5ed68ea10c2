//! Compiles the plugins that came as source, and the bridge by which `opt` names their passes.

use std::path::{Path, PathBuf};

use warpsmith_ptx::Target;

use super::BuildContext;
use super::system_llvm::SystemLlvm;
use crate::job::{Additions, Enzyme, Host, Hosting, Plugin};
use crate::llvm;
use crate::support::cache::{self, Cache};
use crate::support::error::{Error, Result};
use crate::support::system::{env, files};

const BRIDGE: &str = include_str!("bridge.cpp");
const SOURCE_EXTENSIONS: [&str; 3] = ["cpp", "cc", "cxx"];

#[derive(Default)]
pub struct Built<'a> {
    programs: [PathBuf; 2],
    plugins: Vec<(&'a Plugin, Host)>,
}

pub fn build<'a>(
    all: &'a [Plugin],
    common: &Additions,
    targets: &[Target],
    context: &mut BuildContext,
) -> Result<Built<'a>> {
    let mut used = Vec::new();
    for plugin in all.iter().filter(|plugin| plugin.enabled && !common.disables(&plugin.name())) {
        let included: Vec<_> = targets.iter().map(|&target| plugin.only.includes(target)).collect::<Result<_>>()?;
        used.extend(included.contains(&true).then_some(plugin));
    }
    used.sort_by_key(|plugin| plugin.path.is_none());
    let Some(first) = used.first() else { return Ok(Built::default()) };
    let llvm = SystemLlvm::find(&format!("the plugin `{}`", first.name()))?;
    let needs_bridge = used.iter().any(|plugin| !plugin.is_for_ad);
    let plugins = used.into_iter().map(|plugin| Ok((plugin, load(plugin, &llvm, context)?))).collect::<Result<_>>()?;
    let bridge = if needs_bridge { bridge(&llvm, context)? } else { PathBuf::new() };
    Ok(Built { programs: [llvm.opt, bridge], plugins })
}

fn load(plugin: &Plugin, llvm: &SystemLlvm, context: &mut BuildContext) -> Result<Host> {
    if let Some(stray) = plugin.arguments.iter().find(|option| !option.starts_with('-')) {
        let problem = format!("the plugin `{}` is given `{stray}`, which is no option", plugin.name());
        return Err(Error::setting(problem, "give each `.arg()` one option, as `-name` or `-name=value`"));
    }
    let mut host = Host { name: plugin.name(), source: None, library: None, arguments: plugin.arguments.clone() };
    let Some(path) = &plugin.path else { return Ok(host) };
    let path = std::path::absolute(path).map_err(files::context("find", path))?;
    context.watch.file(&path);
    if !path.is_file() {
        let what = if plugin.is_for_ad {
            "`Plugin::enzyme` the file `LLVMEnzyme-*.so`"
        } else {
            "`.plugin()` a shared library or a C++ source"
        };
        let help = format!("give {what}, relative to the package's folder");
        return Err(Error::setting(format!("there is no plugin at {}", path.display()), help));
    }
    host.library = Some(path.clone());
    if SOURCE_EXTENSIONS.iter().any(|&extension| path.extension() == Some(extension.as_ref())) {
        let folder = context.out_dir.join("warpsmith-build/plugins");
        let (library, sources) = llvm.compile(&path, &plugin.flags, &folder, context)?;
        ["CXX", "CXXFLAGS"].into_iter().for_each(|name| context.watch.variable(name));
        sources.into_iter().for_each(|source| context.watch.file(source));
        host.library = Some(library);
    }
    host.source = Some(path);
    Ok(host)
}

fn bridge(llvm: &SystemLlvm, context: &BuildContext) -> Result<PathBuf> {
    const LIBRARY: &str = "bridge.so";
    // An update of the installed LLVM replaces its `opt`.
    let installed = llvm.opt.metadata().ok().map(|it| (it.len(), it.modified().ok()));
    let key = (BRIDGE, &llvm.opt, installed, context.toolchain.fact("host"), ["CXX", "CXXFLAGS"].map(env::text));
    let name = cache::name(cache::BRIDGE, &llvm::loaded_version().to_string(), key);
    let entry = Cache::find(context.out_dir)?.entry(&name, "Warpsmith's bridge to LLVM plugins", |folder| {
        let (scratch, source) = (folder.join("scratch"), folder.join("bridge.cpp"));
        files::write(&source, BRIDGE)?;
        files::rename(&llvm.compile(&source, &[], &scratch, context)?.0, &folder.join(LIBRARY))?;
        files::remove_dir(&scratch)
    })?;
    Ok(entry.keep().join(LIBRARY))
}

impl Built<'_> {
    pub fn enzyme(&self, target: Target) -> Result<Option<Enzyme>> {
        let mut found = None;
        for (plugin, host) in self.plugins.iter().filter(|(plugin, _)| plugin.is_enzyme()) {
            let modified = host.library.as_ref().and_then(|library| library.metadata().ok()?.modified().ok());
            let enzyme = Enzyme { opt: self.programs[0].clone(), host: host.clone(), modified };
            if plugin.only.includes(target)? && found.replace(enzyme).is_some() {
                return Err(Error::setting(
                    format!("Enzyme is loaded twice for {target}"),
                    "load it once, with all of its options",
                ));
            }
        }
        Ok(found)
    }

    pub fn for_target(&self, target: Target, work_dir: &Path) -> Result<Option<Hosting>> {
        let (mut hosts, mut math_calls) = (Vec::<Host>::new(), None);
        for (plugin, host) in &self.plugins {
            if !plugin.is_for_ad && plugin.only.includes(target)? {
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
