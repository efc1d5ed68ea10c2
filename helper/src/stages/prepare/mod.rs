//! Turns the job into each target's settings: compiles the plugins and the foreign code, and reads the environment.

mod clang;
mod foreign;
mod observation;
mod plugin;
mod system_llvm;

use std::collections::BTreeMap;
use std::path::Path;

use warpsmith_ptx::Target;

use crate::job::{Additions, Job, Named, Plugin, Settings, llvm_options, nvptx};
use crate::support::error::{Error, Result};
use crate::support::system::env;
use crate::support::system::toolchain::Toolchain;
use crate::support::system::watch::Watch;

/// What is the same for each target while they are prepared.
pub struct BuildContext<'a> {
    pub toolchain: &'a Toolchain,
    pub out_dir: &'a Path,
    pub work_dir: &'a Path,
    /// The name of the output folder.
    pub name: &'a std::ffi::OsStr,
    pub watch: &'a mut Watch,
}

/// Finds the mistakes that need no compiling.
pub fn check(Job { extensions, settings, .. }: &Job) -> Result<()> {
    extensions.plugins.iter().try_for_each(|plugin| check_file_name(&plugin.name()))?;
    let options = settings.llvm_args.iter().chain(extensions.nvptx.iter().flat_map(|nvptx| &nvptx.llvm_args));
    llvm_options::check(&Vec::from_iter(options.cloned()))
}

/// Each target's settings.
pub fn prepare(job: &Job, targets: &[Target], context: &mut BuildContext) -> Result<BTreeMap<Target, Settings>> {
    let extensions = &job.extensions;
    let from_builder = extensions.disabled.iter().map(|name| Named { name: name.clone(), variable: None });
    let pass_names = extensions.passes.iter().map(|(_, pass)| pass.name().to_owned());
    let common = Additions {
        disabled: from_builder.chain(names_in(env::DISABLE_PASSES)).collect(),
        names: pass_names.chain(extensions.plugins.iter().map(Plugin::name)).collect(),
        libdevice: extensions.libdevice.then(|| foreign::find_libdevice(context.watch)).transpose()?,
        observation: observation::with_variables(&extensions.observation, context)?,
        ..Additions::default()
    };
    let plugins = plugin::build(&extensions.plugins, &common, targets, context)?;

    let mut prepare_one = |target: Target| {
        let mut settings = Settings { additions: common.clone(), ..job.settings.clone() };
        nvptx::apply(&extensions.nvptx, target, &mut settings)?;
        for (index, (point, pass)) in extensions.passes.iter().enumerate() {
            let pass = pass.for_worker(*point, index, target)?;
            settings.additions.passes.extend(pass.filter(|pass| !common.disables(&pass.name)));
        }
        settings.additions.hosting = plugins.for_target(target, context.work_dir)?;
        settings.additions.enzyme = plugins.enzyme(target)?;
        settings.additions.foreign = foreign::prepare(&extensions.device_code, target, context)?;
        Ok((target, settings))
    };
    targets.iter().map(|&target| prepare_one(target)).collect()
}

/// However its path is written, a compiler hands a source's bare name on to its own back end, as an argument.
fn check_file_name(name: &str) -> Result<()> {
    if name.starts_with('@') {
        let problem = format!("compilers take the name `{}` for that of a file of options", name.escape_debug());
        return Err(Error::setting(problem, "rename the file, so that it does not begin with `@`"));
    }
    Ok(())
}

fn names_in(variable: &str) -> Vec<Named> {
    let list = env::text(variable).unwrap_or_default();
    let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
    names.map(|name| Named { name: name.to_owned(), variable: Some(variable.to_owned()) }).collect()
}
