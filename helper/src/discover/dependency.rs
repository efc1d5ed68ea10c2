//! Turns the builder's request into a line of a Cargo manifest.

use std::path::{Path, PathBuf};

use cargo_metadata::{Dependency, DependencyKind, Metadata, Package};
use toml::{Table, Value};

use super::workspace::read_manifest;
use super::{Request, Source};
use crate::diagnostic::list;
use crate::env;
use crate::error::{Error, Result};
use crate::watch::Watch;

pub struct KernelDependency {
    pub package: String,
    pub rename: Option<String>,
    pub folder: Option<PathBuf>,
    pub is_compiled_for_host: bool,
    /// Its value in `[dependencies]`.
    pub declaration: Table,
}

pub fn find(
    request: &Request,
    host: Option<&Metadata>,
    host_dir: &Path,
    watch: &mut Watch,
) -> Result<KernelDependency> {
    let manifest = host_dir.join("Cargo.toml");
    let host = host.and_then(|workspace| workspace.packages.iter().find(|package| package.manifest_path == manifest));
    let (mut dependency, default_features, mut features) = match &request.source {
        Source::Folder(folder) => (in_folder(&host_dir.join(folder), watch)?, true, Vec::new()),
        Source::Dependency(name) => {
            let (host, declared) = by_name(name, host)?;
            (as_declared(declared), declared.uses_default_features, host_features(host, declared))
        }
    };
    if !request.inherit_features {
        features.clear();
    }
    features.extend(request.features.iter().cloned());
    dependency.declaration.insert("default-features".into(), (default_features && request.inherit_features).into());
    dependency.declaration.insert("features".into(), features.into());
    Ok(dependency)
}

fn in_folder(given: &Path, watch: &mut Watch) -> Result<KernelDependency> {
    let folder = if given.ends_with("Cargo.toml") { given.parent().unwrap_or(given) } else { given };
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let manifest = folder.join("Cargo.toml");
    watch.file(&manifest);
    let missing = |problem: &str| Error::MissingCrate {
        problem: format!("there is no kernel crate in {}: {problem}", folder.display()),
        help: "give `Kernels::at` the crate's folder, relative to the host's Cargo.toml".into(),
    };
    if !manifest.is_file() {
        return Err(missing("it has no Cargo.toml"));
    }
    let manifest = read_manifest(&manifest)?;
    let name = manifest.get("package").and_then(|package| package.get("name")?.as_str());
    let package = name.ok_or_else(|| missing("its Cargo.toml has no [package]"))?.to_owned();
    let declaration = Table::from_iter([("path".to_owned(), Value::from(folder.to_string_lossy().as_ref()))]);
    Ok(KernelDependency { package, rename: None, folder: Some(folder), is_compiled_for_host: false, declaration })
}

fn name_in_manifest(dependency: &Dependency) -> &str {
    dependency.rename.as_deref().unwrap_or(&dependency.name)
}

fn by_name<'a>(name: &str, host: Option<&'a Package>) -> Result<(&'a Package, &'a Dependency)> {
    let dependencies = host.map_or(&[][..], |host| &host.dependencies);
    let is_named = |other: &str| other.replace('_', "-") == name.replace('_', "-");
    let candidates = dependencies.iter().filter(|it| is_named(name_in_manifest(it)) || is_named(&it.name));
    let best = candidates.min_by_key(|it| (!is_named(name_in_manifest(it)), it.kind != DependencyKind::Normal));
    host.zip(best).ok_or_else(|| {
        let others = dependencies.iter().filter(|it| it.kind == DependencyKind::Normal);
        let others = list(others.map(|it| format!("`{}`", name_in_manifest(it))));
        let others = if others.is_empty() { "has none".to_owned() } else { format!("has {others}") };
        Error::MissingCrate {
            problem: format!("the kernel crate `{name}` is not a dependency of this package, which {others}"),
            help: "add it to [dependencies] in Cargo.toml, or name its folder with `Kernels::at`".into(),
        }
    })
}

fn as_declared(declared: &Dependency) -> KernelDependency {
    let mut declaration = Table::new();
    let mut set = |key: &str, value: &str| declaration.insert(key.into(), value.into());
    let git = declared.source.as_ref().and_then(|source| source.repr.strip_prefix("git+"));
    if let Some(path) = &declared.path {
        set("path", path.as_str());
    } else if let Some(git) = git {
        let (url, reference) = git.split_once('?').unwrap_or((git, ""));
        set("git", url);
        if let Some((kind, name)) = reference.split_once('=') {
            set(kind, &percent_decode(name));
        }
    } else {
        set("version", &declared.req.to_string());
        if let Some(index) = &declared.registry {
            set("registry-index", index);
        }
    }
    KernelDependency {
        package: declared.name.clone(),
        rename: declared.rename.clone(),
        folder: declared.path.clone().map(Into::into),
        is_compiled_for_host: declared.kind == DependencyKind::Normal
            && declared.target.is_none()
            && (!declared.optional || env::has_feature(name_in_manifest(declared))),
        declaration,
    }
}

/// Cargo writes the branch `team/fix` as `team%2Ffix`.
fn percent_decode(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest))) {
            Some((byte, rest)) => bytes.extend([byte].iter().chain(rest.as_bytes())),
            None => bytes.extend(b"%".iter().chain(piece.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The features that the host turns on: in the declaration, and through its own features that are on.
fn host_features(host: &Package, declared: &Dependency) -> Vec<String> {
    let enabled = host.features.iter().filter(|(name, _)| env::has_feature(name)).flat_map(|(_, implied)| implied);
    let forwarded = enabled.filter_map(|implied| {
        let (dependency, feature) = implied.split_once('/')?;
        (dependency.trim_end_matches('?') == name_in_manifest(declared)).then(|| feature.to_owned())
    });
    declared.features.iter().cloned().chain(forwarded).collect()
}

#[test]
fn git_references_are_decoded() {
    assert_eq!(percent_decode("team%2Ffix%C3%A9-100%"), "team/fixé-100%");
}
