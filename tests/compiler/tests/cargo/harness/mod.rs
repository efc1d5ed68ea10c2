//! Projects outside this workspace, and the real cargo that builds them.
//!
//! They have a Cargo home of their own, in which a local registry stands in for crates.io. It holds the crates as
//! `cargo package` makes them, so a manifest says `warpsmith = "0.1"` and nothing reaches the network.
//!
//! All projects share one target folder, because building the helper takes most of the time. Cargo tells packages apart
//! by name there, so each test names its packages after its project.

mod registry;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

pub use registry::{CRATES, archive};
use walkdir::WalkDir;

/// What tells the helper where this machine keeps things. Its other variables would change the tests' builds.
const KEPT: [&str; 3] = ["WARPSMITH_CACHE_DIR", "WARPSMITH_RUST_SRC", "WARPSMITH_LLVM"];
const REMOVED: [&str; 7] =
    ["CARGO_", "LD_LIBRARY_PATH", "OUT_DIR", "RUSTC_", "RUSTDOCFLAGS", "RUSTFLAGS", "WARPSMITH_"];

pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// Holds the target folders and the registry.
pub fn builds() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cargo")
}

/// Holds the projects and the Cargo home, where no manifest or configuration of the checkout is above them. It is the
/// same in each run, or cargo would build everything again.
pub fn outside() -> PathBuf {
    let mut key = DefaultHasher::new();
    builds().hash(&mut key);
    env::temp_dir().join(format!("warpsmith-tests-{:016x}", key.finish()))
}

pub fn home() -> PathBuf {
    outside().join("home")
}

/// A line of `rustc -vV`.
pub fn fact(name: &str) -> String {
    let description = run(Command::new("rustc").arg("-vV")).stdout;
    description.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap().to_owned()
}

/// The start of a manifest.
pub fn package(name: &str) -> String {
    format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2024'\n")
}

/// The build dependencies of a project that has no `warpsmith-device`. It asks of `syn` what the macros would, or cargo
/// would compile the helper again for it.
pub const HELPER_ALONE: &str =
    "[build-dependencies]\nwarpsmith-build = '0.1'\nsyn = { version = '3', features = ['visit-mut'] }\n";

/// A folder whose path has a space and an accent.
pub struct Project {
    pub root: PathBuf,
}

impl Project {
    /// Starts empty, and stays behind for a look after a failure.
    pub fn new(name: &str) -> Self {
        static REGISTRY: LazyLock<()> = LazyLock::new(registry::create);
        LazyLock::force(&REGISTRY);
        let project = Self { root: outside().join("my café").join(name) };
        if project.root.exists() {
            project.set_writable(true);
            fs::remove_dir_all(&project.root).unwrap();
        }
        fs::create_dir_all(&project.root).unwrap();
        project
    }

    pub fn write(&self, file: &str, text: impl AsRef<[u8]>) {
        write(&self.root.join(file), text);
    }

    /// Written by a shell: a file that this process had open while another test forks could not be run.
    pub fn write_script(&self, file: &str, body: &str) {
        let write = r#"mkdir -p "$(dirname "$0")" && printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#;
        run(self.command("sh").args(["-c", write, file, body]));
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.root.join(file)).unwrap()
    }

    #[track_caller]
    pub fn edit(&self, file: &str, from: &str, to: &str) {
        let text = self.read(file);
        assert!(text.contains(from), "`{from}` is not in {file}");
        self.write(file, text.replace(from, to));
    }

    /// Any program, in the project's folder and with the environment of a user's shell.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        for (name, _) in env::vars_os() {
            let starts_with = |prefix: &&str| name.to_string_lossy().starts_with(prefix);
            if REMOVED.iter().any(starts_with) && !KEPT.iter().any(starts_with) {
                command.env_remove(name);
            }
        }
        command.current_dir(&self.root).env("CARGO_HOME", home()).env("CARGO_TARGET_DIR", builds().join("target"));
        // This saves each project from compiling the macros again for its kernels.
        command.env("WARPSMITH_BUILD_DIR", builds().join("device"));
        command.env("CARGO_TERM_COLOR", "never").env("WARPSMITH_DEVICE", "emulator");
        command
    }

    pub fn cargo(&self, arguments: &[&str]) -> Command {
        let mut cargo = self.command(env!("CARGO"));
        cargo.args(arguments);
        cargo
    }

    /// Puts one of the project's packages into the registry. Those that it depends on must be there.
    pub fn publish(&self, package: &str) {
        registry::publish(|arguments| self.cargo(arguments), &[package]);
    }

    /// Makes the project a git repository, and returns its URL.
    pub fn commit(&self) -> String {
        commit(&self.root, &self.root.join(".git"))
    }

    /// Each file with its contents, to show that a build wrote nothing. Root can write to read-only folders.
    pub fn snapshot(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        snapshot(&self.root)
    }

    pub fn set_writable(&self, writable: bool) {
        run(Command::new("chmod").args(["-R", if writable { "u+w" } else { "a-w" }]).arg(&self.root));
    }
}

pub fn write(path: &Path, text: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

pub fn snapshot(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    entries.map(|path| (path.clone(), fs::read(path).unwrap_or_default())).collect()
}

/// Commits a tree to a new repository, and returns its URL. The same files give the same commit.
pub fn commit(tree: &Path, repository: &Path) -> String {
    let _ = fs::remove_dir_all(repository);
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(tree).env("GIT_DIR", repository).env("GIT_WORK_TREE", tree).env_remove("GIT_INDEX_FILE");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        git.env("GIT_AUTHOR_DATE", "@0 +0000").env("GIT_COMMITTER_DATE", "@0 +0000");
        run(git.args(["-c", "user.name=test", "-c", "user.email=test@localhost"]).args(arguments));
    };
    git(&["init", "--quiet"]);
    git(&["add", "--all"]);
    git(&["commit", "--quiet", "--message=All files"]);
    let escape = |byte: &u8| match *byte {
        b'/' | b'-' | b'.' | b'_' => char::from(*byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(*byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    format!("file://{}", String::from_iter(repository.as_os_str().as_encoded_bytes().iter().map(escape)))
}

/// What a command printed.
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Printed {
    /// Whether cargo compiled anything or ran a build script.
    pub fn did_work(&self) -> bool {
        self.stderr.contains("Compiling ")
    }
}

/// Runs a command that must succeed.
#[track_caller]
pub fn run(command: &mut Command) -> Printed {
    finish(command, true)
}

/// Runs a command that must fail.
#[track_caller]
pub fn fails(command: &mut Command) -> Printed {
    finish(command, false)
}

#[track_caller]
fn finish(command: &mut Command, succeeds: bool) -> Printed {
    let output = command.output().unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program()));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let arguments = Vec::from_iter(command.get_args());
    assert!(output.status.success() == succeeds, "{arguments:?}: {}\n{stdout}\n{stderr}", output.status);
    Printed { stdout, stderr }
}
