//! Writes the PTX files, and the Rust expression that `include_kernels!` embeds them by.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use crate::discover::{Request, Source};
use crate::emit::Image;
use crate::error::{Error, Result};
use crate::files;
use crate::link::{Fingerprinted, Program};
use crate::target::Target;

const BUNDLE: &str = "bundle.rs";
/// In a work folder: the name of the output folder that its last build wrote.
const LAST_OUTPUT: &str = "output-name";

/// What a build made.
#[derive(Clone, Debug)]
pub struct Output {
    folder: PathBuf,
    targets: Vec<Target>,
}

impl Output {
    /// Each target, oldest first, with the path of its PTX.
    pub fn images(&self) -> impl Iterator<Item = (Target, PathBuf)> {
        self.targets.iter().map(|&target| (target, self.folder.join(file_name(target))))
    }
}

fn file_name(target: Target) -> String {
    format!("{target}.ptx")
}

/// The nested cargo's folder. All kernel crates of one build script share it, and so their dependencies.
pub fn target_dir(out_dir: &Path) -> PathBuf {
    out_dir.join("warpsmith-build/target")
}

/// The folders of one `Kernels`.
pub struct Slot {
    pub work_dir: PathBuf,
    pub target_dir: PathBuf,
    outputs: PathBuf,
    output_name: Option<String>,
}

impl Slot {
    /// Removes what the last build of the same request made, before anything can fail and leave it to be embedded.
    pub fn claim(out_dir: &Path, request: &Request, output_name: Option<&str>) -> Result<Self> {
        let mut key = DefaultHasher::new();
        match &request.source {
            Source::Dependency(name) => (name, output_name).hash(&mut key),
            Source::Folder(folder) => (folder, output_name).hash(&mut key),
        }
        let slot = Self {
            work_dir: out_dir.join(format!("warpsmith-build/{:016x}", key.finish())),
            target_dir: target_dir(out_dir),
            outputs: out_dir.join("warpsmith"),
            output_name: output_name.map(str::to_owned),
        };
        if let Some(name) = files::read_text(&slot.work_dir.join(LAST_OUTPUT)).ok().filter(|name| is_identifier(name)) {
            files::remove_dir(&slot.outputs.join(name))?;
        }
        files::reset_dir(&slot.work_dir)?;
        Ok(slot)
    }

    /// The empty folder for this build's output.
    pub fn output_folder(&self, crate_name: &str) -> Result<PathBuf> {
        let name = self.output_name.as_deref().unwrap_or(crate_name);
        if !is_identifier(name) {
            let problem = format!("`include_kernels!` cannot take the name `{}`", name.escape_debug());
            return Err(Error::setting(problem, "give `.output_name()` a Rust identifier"));
        }
        files::write(&self.work_dir.join(LAST_OUTPUT), name)?;
        let folder = self.outputs.join(name);
        files::reset_dir(&folder)?;
        Ok(folder)
    }
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_numeric()) && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

pub fn embed(program: &Program, images: &[Image], folder: &Path) -> Result<Output> {
    // The folder fills under another name, so that a build which is killed leaves nothing half written.
    let staging = folder.with_extension("partial");
    files::reset_dir(&staging)?;
    for image in images {
        files::write(&staging.join(file_name(image.target)), &image.ptx)?;
    }
    files::write(&staging.join(BUNDLE), bundle(program, images).expect("writing to a string succeeds"))?;
    files::rename(&staging, folder)?;
    Ok(Output { folder: folder.to_owned(), targets: images.iter().map(|image| image.target).collect() })
}

/// Leaves a bundle that fails to compile with this error.
pub fn embed_failure(error: &Error, folder: &Path) -> Result<()> {
    files::write(&folder.join(BUNDLE), format!("compile_error!({:?})\n", error.to_string()))
}

/// Every string goes through `{:?}`, which writes it as a Rust literal.
fn bundle(program: &Program, images: &[Image]) -> std::result::Result<String, std::fmt::Error> {
    let mut text = String::from("// SAFETY: each entry and its fingerprint were read from the code in these images.\n");
    writeln!(text, "unsafe {{ Bundle::from_parts({:?}, const {{ &[", program.crate_name)?;
    for Image { target, version, panics, .. } in images {
        let (name, file) = (target.to_string(), file_name(*target));
        writeln!(text, "    Image::new({name:?}, ({}, {}), include_str!({file:?}), &[", version.major, version.minor)?;
        write_entries(&mut text, &program.kernels, *target)?;
        writeln!(text, "    ], &[")?;
        for at in &panics.locations {
            writeln!(text, "        Location {{ file: {:?}, line: {}, column: {} }},", at.file, at.line, at.column)?;
        }
        writeln!(text, "    ], &{:?}).with_variables(&[", panics.messages)?;
        write_entries(&mut text, &program.variables, *target)?;
        writeln!(text, "    ]),")?;
    }
    writeln!(text, "] }}) }}")?;
    Ok(text)
}

fn write_entries(text: &mut String, entries: &[Fingerprinted], target: Target) -> std::fmt::Result {
    for Fingerprinted { name, fingerprint, .. } in entries.iter().filter(|entry| entry.min_sm <= target.sm()) {
        writeln!(text, "        Entry {{ name: {name:?}, fingerprint: {fingerprint:#x} }},")?;
    }
    Ok(())
}
