//! Writes the workspace in which the kernel crate is resolved and built.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use super::dependency::KernelDependency;
use crate::error::{Error, Result};
use crate::files;
use crate::watch::Watch;

/// A profile of its own, which no `[profile.release]` in a Cargo configuration overrides.
pub const PROFILE: &str = "warpsmith";

const TEMPLATE: &str = r#"
[package]
name = "warpsmith-device-build"
version = "0.0.0"
edition = "2024"

[lib]
path = "lib.rs"

[workspace]

[profile.warpsmith]
inherits = "release"
opt-level = 3
lto = "off"
incremental = false
strip = "none"
"#;

pub fn read_manifest(path: &Path) -> Result<Table> {
    files::read_text(path)?.parse().map_err(|error| Error::tool(format!("read {}", path.display()), error))
}

/// Returns the path of the manifest.
pub fn generate(
    dependency: &KernelDependency,
    host_root: &Path,
    work_dir: &Path,
    watch: &mut Watch,
) -> Result<PathBuf> {
    let mut manifest: Table = TEMPLATE.parse().expect("the template is valid");
    let dependencies = Table::from_iter([(dependency.package.clone(), dependency.declaration.clone().into())]);
    manifest.insert("dependencies".into(), dependencies.into());

    let host_manifest = host_root.join("Cargo.toml");
    if host_manifest.exists() {
        watch.file(&host_manifest);
        if let Some(mut patches) = read_manifest(&host_manifest)?.remove("patch") {
            anchor_paths(&mut patches, host_root);
            manifest.insert("patch".into(), patches);
        }
    }
    if let Some((path, lock)) = lock_file(dependency, host_root) {
        watch.file(path);
        files::write(&work_dir.join("Cargo.lock"), lock)?;
    }

    let path = work_dir.join("Cargo.toml");
    files::write(&work_dir.join("lib.rs"), "#![no_std]\n")?;
    files::write(&path, manifest.to_string())?;
    Ok(path)
}

/// The host's lock file, unless it does not know the kernel crate and that has its own.
fn lock_file(dependency: &KernelDependency, host_root: &Path) -> Option<(PathBuf, String)> {
    let read = |folder: &Path| {
        let path = folder.join("Cargo.lock");
        files::read_text(&path).ok().map(|text| (path, text))
    };
    let host = read(host_root);
    if host.as_ref().is_some_and(|(_, lock)| lock.contains(&format!("name = \"{}\"", dependency.package))) {
        return host;
    }
    dependency.folder.as_deref().and_then(read).or(host)
}

/// Makes each `path = ".."` absolute.
fn anchor_paths(value: &mut Value, root: &Path) {
    for (key, value) in value.as_table_mut().into_iter().flatten() {
        match value {
            Value::String(path) if key == "path" => *path = root.join(&path).to_string_lossy().into_owned(),
            _ => anchor_paths(value, root),
        }
    }
}
