//! The rustc that builds the host, and how to run it and other programs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::sync::{Mutex, PoisonError};

use crate::support::error::{Error, Result};
use crate::support::system::env;

pub struct Toolchain {
    pub rustc: PathBuf,
    /// The output of `rustc -vV`, which identifies the compiler.
    pub description: String,
}

impl Toolchain {
    pub fn find() -> Result<Self> {
        /// Each rustc is asked once, however many bundles a process builds.
        static KNOWN: Mutex<BTreeMap<PathBuf, String>> = Mutex::new(BTreeMap::new());
        let (rustc, mut known) = (tool("RUSTC", "rustc")?, KNOWN.lock().unwrap_or_else(PoisonError::into_inner));
        if !known.contains_key(&rustc) {
            known.insert(rustc.clone(), run(Command::new(&rustc).arg("-vV"), "ask rustc for its version")?);
        }
        Ok(Self { description: known[&rustc].clone(), rustc })
    }

    /// A line of `rustc -vV`, such as `release` or `host`.
    pub fn fact(&self, name: &str) -> &str {
        self.description.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or("unknown")
    }

    pub fn rustc(&self) -> Command {
        Command::new(&self.rustc)
    }
}

/// The program that a variable names, or else the one on the `PATH`.
pub fn tool(variable: &str, name: &str) -> Result<PathBuf> {
    env::path(variable).or_else(|| which::which(name).ok()).ok_or_else(|| {
        Error::setting(format!("`{name}` is not on the PATH"), format!("install Rust, or set {variable} to its path"))
    })
}

/// Ends this process if the build script is killed, so that it cannot write into the next build's folders. The thread that
/// has started it must wait for it.
pub fn end_with_parent() {
    #[cfg(target_os = "linux")]
    // SAFETY: it takes no pointer.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
    }
}

/// Runs a command to its end, whether it succeeds or not.
pub fn output(command: &mut Command, action: &str) -> Result<Output> {
    #[cfg(unix)]
    // SAFETY: it makes a bare system call, which is allowed between `fork` and `exec`.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            end_with_parent();
            Ok(())
        });
    }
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
