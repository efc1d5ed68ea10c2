//! Turns what rustc said about the device build into the helper's errors.

use cargo_metadata::CompilerMessage;
use cargo_metadata::diagnostic::DiagnosticLevel;

use crate::artifacts::{KernelCrate, folder_of};
use crate::support::cargo::wrapper;
use crate::support::error::Error;
use crate::support::error::diagnostic::{Diagnostic, Location};

/// Gives back their real paths to the files that the device build knows by their package.
pub fn with_real_paths(mut error: Error, krate: &KernelCrate) -> Error {
    for package in krate.link_order().into_iter().map(|id| krate.package(id)) {
        let label = wrapper::label(&package.name, &package.version) + "/";
        let folder = folder_of(package);
        let folder = format!("{}/", folder.strip_prefix(&krate.workspace_root).unwrap_or(folder).display());
        match &mut error {
            Error::Compile { messages, .. } => {
                *messages = messages.replace(&format!(" {label}"), &format!(" {folder}"));
            }
            Error::Invalid(diagnostics) => {
                for note in diagnostics.iter_mut().flat_map(|it| &mut it.notes) {
                    *note = note.replace(&format!(" {label}"), &format!(" {folder}"));
                }
                for location in diagnostics.iter_mut().filter_map(|it| it.location.as_mut()) {
                    if location.file.starts_with(&label) {
                        location.file.replace_range(..label.len(), &folder);
                    }
                }
            }
            _ => {}
        }
    }
    error
}

/// A note of its own says which call has instantiated a constant that failed.
pub fn is_error(message: &CompilerMessage) -> bool {
    matches!(message.message.level, DiagnosticLevel::Error | DiagnosticLevel::Ice)
        || message.message.message.starts_with("the above error was encountered while instantiating")
}

pub fn explain(krate: &KernelCrate, errors: &[CompilerMessage]) -> Error {
    if let Some(diagnostic) = errors.iter().find_map(|error| rust_cuda(krate, error)) {
        return Error::Invalid(vec![diagnostic]);
    }
    // Hundreds of errors follow from a missing `std`, and rustc's advice for it does not apply.
    let missing_libraries: Vec<_> = errors.iter().filter_map(|error| missing_library(krate, error)).collect();
    if !missing_libraries.is_empty() {
        return Error::Invalid(missing_libraries);
    }
    let messages: String = errors.iter().filter_map(|error| error.message.rendered.as_deref()).collect();
    Error::Compile { package: krate.name(), messages: messages.trim_end().to_owned() }
}

/// No feature of `cuda_std` would help: it needs the functions that Rust-CUDA's own back end supplies.
fn rust_cuda(krate: &KernelCrate, error: &CompilerMessage) -> Option<Diagnostic> {
    let chain = krate.chain_to(&error.package_id);
    let chain = &chain[..=chain.iter().position(|name| name == "cuda_std")?];
    Some(Diagnostic {
        message: "`cuda_std` is not supported: it is the library of Rust-CUDA, and works only with that compiler"
            .into(),
        location: None,
        notes: vec![format!("pulled in by {}", chain.join(" -> "))],
        help: "depend on `warpsmith-device` in its place, and port the kernels to its `#[kernel]` and `thread`".into(),
    })
}

fn missing_library(krate: &KernelCrate, error: &CompilerMessage) -> Option<Diagnostic> {
    if error.message.message != "can't find crate for `std`" {
        return None;
    }
    let chain = krate.chain_to(&error.package_id);
    let name = &chain[chain.len() - 1];
    let span = error.message.spans.iter().find(|span| span.byte_end > 0);
    let help = match (&chain[..], span) {
        ([_], None) => {
            "add `#![no_std]` at the top of its lib.rs; if a feature removes that, use `.inherit_features(false)`"
                .into()
        }
        ([_], Some(_)) => "keep `std` to the host with `#[cfg(not(target_arch = \"nvptx64\"))]`".into(),
        _ => format!("depend on `{name}` with `default-features = false`, or for the host only"),
    };
    Some(Diagnostic {
        message: format!("the crate `{name}` uses `std`, but kernels have no operating system"),
        location: span.map(|span| Location {
            file: span.file_name.clone(),
            line: span.line_start as u32,
            column: span.column_start as u32,
        }),
        notes: (chain.len() > 1).then(|| format!("pulled in by {}", chain.join(" -> "))).into_iter().collect(),
        help,
    })
}
