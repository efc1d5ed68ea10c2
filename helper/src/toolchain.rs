//! The rustc and cargo that build the host, and how to run them for the device.

use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use crate::error::{Error, Result};
use crate::{env, versions};

/// Variables by which the outer build would reach into the nested one.
const HOST_ONLY_PREFIXES: [&str; 12] = [
    "CARGO_BUILD_",
    "CARGO_CFG_",
    "CARGO_ENCODED_RUSTFLAGS",
    "CARGO_FEATURE_",
    "CARGO_INCREMENTAL",
    "CARGO_PROFILE_",
    "CARGO_TARGET_DIR",
    "CARGO_TARGET_NVPTX64_",
    "CLIPPY_",
    "RUSTC_LINKER",
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTFLAGS",
];

pub struct Toolchain {
    rustc: PathBuf,
    cargo: PathBuf,
    /// The output of `rustc -vV`, which identifies the compiler.
    pub description: String,
}

impl Toolchain {
    pub fn find() -> Result<Self> {
        let mut toolchain =
            Self { rustc: tool("RUSTC", "rustc")?, cargo: tool("CARGO", "cargo")?, description: String::new() };
        toolchain.description = run(toolchain.rustc().arg("-vV"), "ask rustc for its version")?;
        versions::check(&toolchain.description, &toolchain.rustc)?;
        Ok(toolchain)
    }

    /// A line of `rustc -vV`, such as `release` or `host`.
    pub fn fact(&self, name: &str) -> &str {
        self.description.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or("unknown")
    }

    pub fn rustc(&self) -> Command {
        Command::new(&self.rustc)
    }

    /// A cargo that knows nothing of the outer build's flags, profile or folders.
    pub fn cargo(&self) -> Command {
        let mut cargo = Command::new(&self.cargo);
        for name in env::names() {
            if HOST_ONLY_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                cargo.env_remove(name);
            }
        }
        // rust-analyzer's wrapper skips the compilation of everything but build scripts and macros.
        if env::text("RA_RUSTC_WRAPPER").is_some() {
            cargo.env("RUSTC_WRAPPER", "");
        }
        cargo.env("RUSTC", &self.rustc).env("CARGO_TERM_COLOR", "never");
        cargo
    }
}

fn tool(variable: &str, name: &str) -> Result<PathBuf> {
    env::path(variable).or_else(|| which::which(name).ok()).ok_or_else(|| {
        Error::setting(format!("`{name}` is not on the PATH"), format!("install Rust, or set {variable} to its path"))
    })
}

/// Runs a command to its end, whether it succeeds or not.
pub fn output(command: &mut Command, action: &str) -> Result<Output> {
    let output = command.stdin(Stdio::null()).output();
    output.map_err(|error| Error::tool(action, format!("{}: {error}", command.get_program().display())))
}

/// Runs a command that must succeed, and returns what it printed.
pub fn run(command: &mut Command, action: &str) -> Result<String> {
    let output = output(command, action)?;
    if !output.status.success() {
        return Err(Error::tool(action, String::from_utf8_lossy(&output.stderr)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
