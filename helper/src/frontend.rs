//! Runs a nested cargo, which leaves each crate of the graph as an rlib of unoptimized bitcode.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{CompilerMessage, Message};

use crate::diagnostic::{Diagnostic, Location};
use crate::discover::{KernelCrate, PROFILE};
use crate::error::{Error, Result};
use crate::files;
use crate::sysroot::Sysroot;
use crate::target::TRIPLE;
use crate::toolchain::{self, Toolchain};
use crate::versions::{DEVICE_FLAGS, INCREMENTAL_FLAG};
use crate::watch::Watch;

/// Returns the rlibs, each before all that it depends on.
pub fn compile(
    toolchain: &Toolchain,
    krate: &KernelCrate,
    sysroot: &Sysroot,
    target_dir: &Path,
    watch: &mut Watch,
) -> Result<Vec<PathBuf>> {
    let mut flags: Vec<String> = DEVICE_FLAGS.map(String::from).into();
    flags.push(format!("--sysroot={}", sysroot.folder.display()));
    flags.push(format!("--remap-path-prefix={}=", krate.workspace_root.display()));

    let mut cargo = nested_cargo(toolchain, krate, "rustc", TRIPLE, target_dir);
    // Whatever the manifest says: a `cdylib` would need a linker.
    cargo.arg("--crate-type=rlib").env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    // Only the kernel crate itself is compiled incrementally. By default that would turn rustc's own inliner off.
    cargo.args(["--", INCREMENTAL_FLAG]).arg(format!("-Cincremental={}", target_dir.join("incremental").display()));
    let action = format!("build the kernel crate `{}`", krate.name());
    let output = toolchain::output(&mut cargo, &action)?;

    let (mut rlibs, mut errors) = (HashMap::new(), Vec::new());
    for message in Message::parse_stream(&output.stdout[..]).flatten() {
        match message {
            Message::CompilerMessage(message) if is_error(&message) => errors.push(message),
            Message::CompilerArtifact(artifact) => {
                // The metadata's name has a hash, unlike that of the rlib which cargo reports for the crate it was
                // asked for. Another build of the crate with other features may be replacing that one.
                let is_for_device = |file: &&_| Path::starts_with(AsRef::<Path>::as_ref(file), target_dir.join(TRIPLE));
                let mut files = artifact.filenames.iter().filter(is_for_device);
                let Some(metadata) = files.find(|file| file.extension() == Some("rmeta")) else { continue };
                if krate.package(&artifact.package_id).source.is_none() {
                    let stem = metadata.file_stem().unwrap_or_default();
                    let dep_info = metadata.with_file_name(format!("{}.d", stem.strip_prefix("lib").unwrap_or(stem)));
                    watch.dep_info(&files::read_text(dep_info.as_ref())?, target_dir);
                }
                rlibs.insert(artifact.package_id, metadata.with_extension("rlib").into_std_path_buf());
            }
            _ => {}
        }
    }
    if output.status.success() {
        Ok(krate.link_order().into_iter().filter_map(|id| rlibs.remove(id)).collect())
    } else if errors.is_empty() {
        Err(Error::tool(action, String::from_utf8_lossy(&output.stderr)))
    } else {
        Err(explain(krate, &errors))
    }
}

/// Whether the kernel crate has a compile error on the host too.
pub fn fails_on_host(toolchain: &Toolchain, krate: &KernelCrate, target_dir: &Path) -> bool {
    let mut cargo = nested_cargo(toolchain, krate, "check", toolchain.fact("host"), target_dir);
    let Ok(output) = toolchain::output(&mut cargo, "check the kernel crate") else { return false };
    let mut messages = Message::parse_stream(&output.stdout[..]).flatten();
    messages.any(|message| matches!(message, Message::CompilerMessage(message) if is_error(&message)))
}

fn nested_cargo(
    toolchain: &Toolchain,
    krate: &KernelCrate,
    subcommand: &str,
    triple: &str,
    target_dir: &Path,
) -> Command {
    let mut cargo = krate.cargo(toolchain, subcommand);
    cargo.args(["--lib", "--message-format=json", "--profile", PROFILE, "--target", triple]);
    // The outer cargo holds a lock on its own folders.
    cargo.env("CARGO_TARGET_DIR", target_dir).env("CARGO_BUILD_BUILD_DIR", target_dir);
    // The NVPTX intrinsics, and one of `DEVICE_FLAGS`, are unstable.
    cargo.env("RUSTC_BOOTSTRAP", "1");
    cargo
}

fn is_error(message: &CompilerMessage) -> bool {
    matches!(message.message.level, DiagnosticLevel::Error | DiagnosticLevel::Ice)
}

fn explain(krate: &KernelCrate, errors: &[CompilerMessage]) -> Error {
    // Hundreds of errors follow from a missing `std`, and rustc's advice for it does not apply.
    let missing_libraries: Vec<_> = errors.iter().filter_map(|error| missing_library(krate, error)).collect();
    if !missing_libraries.is_empty() {
        return Error::Invalid(missing_libraries);
    }
    let messages: String = errors.iter().filter_map(|error| error.message.rendered.as_deref()).collect();
    Error::Compile { package: krate.name(), messages: messages.trim_end().to_owned() }
}

fn missing_library(krate: &KernelCrate, error: &CompilerMessage) -> Option<Diagnostic> {
    let (library, lack) = match error.message.message.as_str() {
        "can't find crate for `std`" => ("std", "operating system"),
        "can't find crate for `alloc`" => ("alloc", "allocator"),
        _ => return None,
    };
    let chain = krate.chain_to(&error.package_id);
    let name = &chain[chain.len() - 1];
    let span = error.message.spans.iter().find(|span| span.byte_end > 0);
    let help = match (&chain[..], span) {
        ([_], None) => {
            "add `#![no_std]` at the top of its lib.rs; if a feature removes that, use `.inherit_features(false)`"
                .into()
        }
        ([_], Some(_)) => format!("keep `{library}` to the host with `#[cfg(not(target_arch = \"nvptx64\"))]`"),
        _ => format!("depend on `{name}` with `default-features = false`, or for the host only"),
    };
    Some(Diagnostic {
        message: format!("the crate `{name}` uses `{library}`, but kernels have no {lack}"),
        location: span.map(|span| Location {
            file: span.file_name.clone(),
            line: span.line_start as u32,
            column: span.column_start as u32,
        }),
        notes: (chain.len() > 1).then(|| format!("pulled in by {}", chain.join(" -> "))).into_iter().collect(),
        help,
    })
}
