//! Builds `core` and `compiler_builtins` for the GPU, once per toolchain, into a cache that all projects share.
//!
//! rustc is called directly: unlike `-Zbuild-std`, that needs no network.

use std::fs::{DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::target::TRIPLE;
use crate::toolchain::{self, Toolchain};
use crate::versions::{DEVICE_FLAGS, SYSROOT_CRATES as CRATES};
use crate::{env, files};

/// Written last, with the libraries' sizes. An entry without it, or whose sizes differ, is built again.
const STAMP: &str = "complete";
const LIBRARY_IN_SYSROOT: &str = "lib/rustlib/src/rust/library";

pub struct Sysroot {
    pub folder: PathBuf,
}

impl Sysroot {
    fn libraries(&self) -> PathBuf {
        self.folder.join("lib/rustlib").join(TRIPLE).join("lib")
    }

    pub fn rlib(&self, name: &str) -> PathBuf {
        self.libraries().join(format!("lib{name}.rlib"))
    }

    fn stamp(&self) -> Option<String> {
        let sizes =
            CRATES.iter().map(|(name, ..)| Some(format!("{name} {}\n", self.rlib(name).metadata().ok()?.len())));
        sizes.collect()
    }

    fn is_complete(&self) -> bool {
        self.stamp().is_some_and(|stamp| files::read_text(&self.folder.join(STAMP)).is_ok_and(|text| text == stamp))
    }
}

pub fn ensure(toolchain: &Toolchain) -> Result<Sysroot> {
    let mut key = DefaultHasher::new();
    (&toolchain.description, DEVICE_FLAGS, CRATES).hash(&mut key);
    let cache = cache_dir()?;
    let name = format!("sysroot-{}-{:016x}", toolchain.fact("release"), key.finish());
    let sysroot = Sysroot { folder: cache.join(&name) };
    if sysroot.is_complete() {
        return Ok(sysroot);
    }

    let unwritable = |error| {
        let problem = format!("cannot write to Warpsmith's cache, {}: {error}", cache.display());
        Error::setting(problem, format!("set {} to a folder that can be written", env::CACHE_DIR))
    };
    DirBuilder::new().recursive(true).mode(0o700).create(&cache).map_err(unwritable)?;
    let lock = File::create(cache.join(format!("{name}.lock"))).map_err(unwritable)?;
    lock.lock().map_err(unwritable)?;
    if !sysroot.is_complete() {
        build(toolchain, &find_sources(toolchain, &cache)?, &sysroot)?;
    }
    Ok(sysroot)
}

pub fn cache_dir() -> Result<PathBuf> {
    let user_cache = || env::path("XDG_CACHE_HOME").or_else(|| Some(env::path("HOME")?.join(".cache")));
    let folder = env::path(env::CACHE_DIR).or_else(|| Some(user_cache()?.join("warpsmith"))).ok_or_else(|| {
        Error::setting("there is no home folder for Warpsmith's cache", format!("set {} to a folder", env::CACHE_DIR))
    })?;
    std::path::absolute(&folder).map_err(files::context("find", &folder))
}

/// Looks where the variable says; else in the toolchain, and then where `./dev setup` puts them without rustup.
fn find_sources(toolchain: &Toolchain, cache: &Path) -> Result<PathBuf> {
    let release = toolchain.fact("release");
    let candidates = match env::path(env::RUST_SRC) {
        Some(folder) => vec![folder],
        None => {
            let own = toolchain::run(toolchain.rustc().args(["--print", "sysroot"]), "ask rustc for its sysroot")?;
            let roots = [PathBuf::from(own.trim_end()), cache.join(format!("rust-src-{release}"))];
            roots.map(|root| root.join(LIBRARY_IN_SYSROOT)).into()
        }
    };
    let found = candidates.iter().find(|library| CRATES.iter().all(|(_, root, _)| library.join(root).is_file()));
    found.cloned().ok_or_else(|| Error::MissingRustSrc { searched: candidates[0].clone(), release: release.into() })
}

fn build(toolchain: &Toolchain, sources: &Path, sysroot: &Sysroot) -> Result<()> {
    eprintln!("warpsmith: building Rust's core library for the GPU, once for this toolchain");
    files::reset_dir(&sysroot.folder)?;
    files::create_dir(&sysroot.libraries())?;
    // The path that the host's own `core` has in its panic locations.
    let remap = format!("--remap-path-prefix={}=/rustc/{}/library", sources.display(), toolchain.fact("commit-hash"));
    for (name, root, configuration) in CRATES {
        let mut rustc = toolchain.rustc();
        rustc.env("RUSTC_BOOTSTRAP", "1").arg(sources.join(root)).args(["--crate-name", name, "--crate-type=rlib"]);
        rustc.args(["--edition=2024", "--cap-lints=allow", "-Zforce-unstable-if-unmarked", "--target", TRIPLE, &remap]);
        rustc.args(DEVICE_FLAGS).args(configuration.iter().flat_map(|cfg| ["--cfg", cfg]));
        rustc.arg("--sysroot").arg(&sysroot.folder).arg("--out-dir").arg(sysroot.libraries());
        let action = format!("build `{name}` from {}, which must be the sources of this very rustc", sources.display());
        toolchain::run(&mut rustc, &action)?;
    }
    files::write(&sysroot.folder.join(STAMP), sysroot.stamp().unwrap_or_default())
}
