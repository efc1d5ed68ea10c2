//! Starts a cargo that has the outer build's sources of crates and its job slots, and none of its flags or folders.

use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::{Metadata, MetadataCommand};

use super::outer::Outer;
use crate::error::{Error, Result};
use crate::frontend::wrapper::{self, Rules};
use crate::system::toolchain::{self, Toolchain};
use crate::system::{env, files, jobs};

/// Variables by which the outer build would reach into the nested one.
const HOST_ONLY_PREFIXES: [&str; 17] = [
    "CARGO_BIN_",
    "CARGO_BUILD_",
    "CARGO_CFG_",
    "CARGO_FEATURE_",
    "CARGO_MANIFEST_",
    "CARGO_PRIMARY_PACKAGE",
    "CARGO_PROFILE_",
    "CARGO_RESOLVER_LOCKFILE_PATH",
    "CARGO_TARGET_DIR",
    "CARGO_TARGET_NVPTX64_",
    "CARGO_UNSTABLE_",
    "CLIPPY_",
    "DEP_",
    "OUT_DIR",
    "RUSTC_LINKER",
    // Set to nothing, it would stop cargo from keeping rustc's answers.
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTFLAGS",
];

/// These win over the user's configuration files.
const FIXED: [(&str, &str); 3] = [
    ("CARGO_ENCODED_RUSTFLAGS", ""),
    // rustc inlines differently in a crate that it compiles incrementally.
    ("CARGO_INCREMENTAL", "0"),
    ("CARGO_TERM_COLOR", "never"),
];

pub struct Cargo {
    pub outer: Outer,
    pub target_dir: PathBuf,
    program: PathBuf,
    rustc: PathBuf,
    /// Where it runs, which decides the configuration files that it reads.
    folder: PathBuf,
}

impl Cargo {
    pub fn new(toolchain: &Toolchain, host_dir: &Path, target_dir: &Path) -> Result<Self> {
        let outer = Outer::find();
        let target_dir = env::path(env::BUILD_DIR).unwrap_or_else(|| target_dir.to_owned());
        Ok(Self {
            target_dir: std::path::absolute(&target_dir).map_err(files::context("find", &target_dir))?,
            program: toolchain::tool("CARGO", "cargo")?,
            rustc: toolchain.rustc().get_program().into(),
            folder: outer.folder.clone().unwrap_or_else(|| host_dir.to_owned()),
            outer,
        })
    }

    pub fn command(&self, subcommand: &str, manifest: &Path, rules: Option<Rules>) -> Result<Command> {
        let mut cargo = Command::new(&self.program);
        for name in env::names() {
            if HOST_ONLY_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                cargo.env_remove(name);
            }
        }
        cargo.envs(FIXED).env("RUSTC", &self.rustc).current_dir(&self.folder);
        cargo.args([subcommand, "--manifest-path"]).arg(manifest);
        for value in &self.outer.configuration {
            cargo.arg("--config").arg(value);
        }
        // The outer cargo holds a lock on its own folders. These are options, since sccache hashes cargo's variables.
        let target_dir = self.target_dir.to_string_lossy();
        // A build folder's name is a template, so a path with braces shows that the outer cargo has none.
        for key in ["target-dir"].into_iter().chain((!target_dir.contains(['{', '}'])).then_some("build-dir")) {
            cargo.arg(format!("--config=build.{key}={}", toml::Value::from(target_dir.as_ref())));
        }
        jobs::share_with(&mut cargo);
        wrapper::install(&mut cargo, rules)?;
        Ok(cargo)
    }

    pub fn metadata(&self, manifest: &Path, options: &[&str], action: &str) -> Result<Metadata> {
        let mut cargo = self.command("metadata", manifest, None)?;
        let json = toolchain::run(cargo.args(options).arg("--format-version=1"), action)?;
        MetadataCommand::parse(json).map_err(|error| Error::tool(action, error))
    }
}
