//! Writes the PTX files, and the bundle that `include_kernels!` embeds them by.

mod script;
pub mod skip;
mod slot;
mod text;

use std::path::{Path, PathBuf};

pub use slot::Slot;
pub use text::{Bundle, FORMAT_LINE, MARK, ORIGIN};

use crate::assemble::report::Report;
use crate::emit::Image;
use crate::error::{Error, Result};
use crate::system::files;
use crate::target::Target;

const BUNDLE: &str = "bundle.rs";
const REPORT: &str = "report.txt";

/// What a build made.
#[derive(Clone, Debug)]
pub struct Output {
    /// The PTX of each target and group.
    files: Vec<(Target, Option<String>, PathBuf)>,
    report: Option<Report>,
    /// A skipped build has none.
    pub(crate) bundle: Option<PathBuf>,
}

impl Output {
    pub(crate) const SKIPPED: Self = Self { files: Vec::new(), report: None, bundle: None };

    /// Whether nothing was compiled, because `DOCS_RS` or `WARPSMITH_SKIP_BUILD` is set. There are then no images, no
    /// groups and no report.
    pub fn is_skipped(&self) -> bool {
        self.bundle.is_none()
    }

    /// Each target, oldest first, with the path of its PTX. The kernels that name a group are not in that.
    pub fn images(&self) -> impl Iterator<Item = (Target, PathBuf)> {
        self.files.iter().filter(|(_, group, _)| group.is_none()).map(|(target, _, path)| (*target, path.clone()))
    }

    /// Each named group of each target, with the path of its PTX. A cubin has its PTX's path, but ends in `.cubin`.
    pub fn groups(&self) -> impl Iterator<Item = (Target, &str, PathBuf)> {
        self.files.iter().filter_map(|(target, group, path)| Some((*target, group.as_deref()?, path.clone())))
    }

    /// What [`Kernels::report`](crate::Kernels::report) asked for.
    pub fn report(&self) -> Option<&Report> {
        self.report.as_ref()
    }
}

pub fn embed(bundle: &Bundle, report: Option<Report>, folder: &Path) -> Result<Output> {
    // The folder fills under another name, so that a build which is killed leaves nothing half written.
    let staging = folder.with_extension("partial");
    files::reset_dir(&staging)?;
    for image in bundle.images {
        files::write(&staging.join(image.file_name("ptx")), &image.ptx)?;
        if let Some(assembly) = &image.assembly {
            files::write(&staging.join(image.file_name("cubin")), &assembly.cubin)?;
        }
    }
    if let Some(report) = &report {
        files::write(&staging.join(REPORT), report.to_string())?;
    }
    files::write(&staging.join(BUNDLE), bundle.to_string())?;
    files::remove_dir(folder)?;
    files::rename(&staging, folder)?;
    let file = |image: &Image| (image.target, image.group.clone(), folder.join(image.file_name("ptx")));
    Ok(Output { files: bundle.images.iter().map(file).collect(), report, bundle: Some(folder.join(BUNDLE)) })
}

/// Leaves a bundle that fails to compile with this error.
pub fn embed_failure(error: &Error, folder: &Path) -> Result<()> {
    files::write(&folder.join(BUNDLE), format!("compile_error!({})\n", text::literal(&error.to_string())))
}
