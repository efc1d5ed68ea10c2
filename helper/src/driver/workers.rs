//! Compiles each target in a process of its own, since LLVM's options are global and its fatal errors abort.
//!
//! A worker is the build script's own executable, started again. A constructor takes over before `main`, so the user's
//! code does not run twice.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Mutex;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use warpsmith_ptx::Target;

use super::listen::listen;
use super::per_target::{self, Batch, Outcome};
use crate::job::{Compilation, Extensions, Settings, llvm_options};
use crate::llvm;
use crate::support::cargo::wrapper;
use crate::support::error::{Error, Result};
use crate::support::system::{env, files, tell_user, toolchain};
use crate::support::wire::{self, from_json, to_json};
use crate::support::worker::{self, Order};

#[derive(Serialize, Deserialize)]
struct Task {
    work: Work,
    #[serde(with = "wire")]
    target: Target,
    settings: Settings,
    /// Names the task's files.
    label: String,
    work_dir: PathBuf,
    /// The build script's process.
    parent: u32,
}

#[derive(Serialize, Deserialize)]
enum Work {
    /// Runs the early passes on these rlibs, and gives bitcode files to link in their place.
    Crates(Vec<PathBuf>),
    /// Compiles this linked program, and gives an [`Outcome`].
    Program(Batch),
}

impl Task {
    fn compilation(&self) -> Compilation<'_> {
        Compilation { target: self.target, settings: &self.settings, label: &self.label, work_dir: &self.work_dir }
    }
}

/// The workers of one build.
pub struct Workers<'a> {
    pub settings: &'a BTreeMap<Target, Settings>,
    pub work_dir: &'a Path,
    extensions: &'a Extensions,
    /// Each target's worker finds the same things to remark on.
    told: Mutex<BTreeSet<String>>,
}

impl<'a> Workers<'a> {
    pub fn new(settings: &'a BTreeMap<Target, Settings>, extensions: &'a Extensions, work_dir: &'a Path) -> Self {
        Self { settings, work_dir, extensions, told: Mutex::default() }
    }

    pub fn run_early_passes(&self, rlibs: &[PathBuf], target: Target) -> Result<Vec<PathBuf>> {
        self.run(Work::Crates(rlibs.to_vec()), target, target.to_string()).map(|(modules, _)| modules)
    }

    /// Also returns whether the worker had nothing to tell the user but its times.
    pub fn compile(&self, batch: Batch, target: Target, label: &str) -> Result<(Outcome, bool)> {
        self.run(Work::Program(batch), target, label.to_owned())
    }

    fn run<T: DeserializeOwned>(&self, work: Work, target: Target, label: String) -> Result<(T, bool)> {
        let (settings, work_dir) = (self.settings[&target].clone(), self.work_dir.to_owned());
        let task = Task { work, target, settings, label, work_dir, parent: std::process::id() };
        let [order, log, checkpoint, outcome] =
            ["task.json", "log", "checkpoint.bc", "outcome"].map(|end| task.compilation().file(end));
        files::write(&order, to_json(&task)?)?;
        let mut worker = worker::command(&Order::Task(order))?;
        worker
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(&log).map_err(files::context("write", &log))?);
        let mut worker = worker.spawn().map_err(|error| Error::tool("start a worker process", error))?;
        let heard = listen(&mut worker, target, self.extensions);
        let status = worker.wait().map_err(|error| Error::tool("wait for a worker process", error))?;

        if let Ok(mut told) = self.told.lock() {
            heard.notes.iter().filter(|&note| told.insert(note.clone())).for_each(|note| tell_user(note));
        }
        let printed = String::from_utf8_lossy(&files::read(&log)?).into_owned();
        if !status.success() && heard.error.is_none() {
            let output = if printed.trim().is_empty() { status.to_string() } else { printed.trim_end().to_owned() };
            return Err(match (heard.running, task.work) {
                (Some(pass), _) => Error::pass_failed(&pass, target, &format!("crashed LLVM:\n{output}")),
                (None, Work::Program(Batch { bitcode: ir, .. })) if !checkpoint.exists() => {
                    Error::Crash { target, output, ir }
                }
                (None, Work::Program(_)) => Error::Crash { target, output, ir: checkpoint },
                (None, Work::Crates(_)) => Error::tool(format!("read the crates' modules for {target}"), output),
            });
        }
        let was_silent = printed.is_empty() && (heard.notes.is_empty() || task.settings.additions.observation.time);
        if !task.settings.additions.observation.dumps.is_empty() && printed.contains("*** IR Dump ") {
            // Code generation has an older pass manager, which dumps only here.
            files::create_dir(&task.compilation().dump_folder())?;
            files::write(&task.compilation().dump_folder().join("code-generation.txt"), printed)?;
        } else {
            // Plugins, and options such as `-print-after`, write here.
            eprint!("{printed}");
        }
        heard.error.map_or_else(|| Ok((wire::from_bytes(&files::read(&outcome)?)?, was_silent)), Err)
    }
}

/// Makes sure that the build script's executable can be started as a worker or as rustc's wrapper.
pub fn link_entry_point() {
    std::hint::black_box(&ENTER_WORKER);
}

#[used]
// SAFETY: the section holds pointers to functions that the loader calls before `main`, which is what this is.
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
static ENTER_WORKER: extern "C" fn() = enter_worker;

extern "C" fn enter_worker() {
    if let Err(error) = wrapper::enter() {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
    let Some(order) = env::text(env::WORKER) else { return };
    if let Err(error) = from_json(&order).and_then(work) {
        worker::report(error);
        std::process::exit(1);
    }
    std::process::exit(0);
}

fn work(order: Order) -> Result<()> {
    match order {
        Order::Options(options) => llvm::set_options(&options),
        Order::Task(file) => {
            // A hook in the parent would cost a `fork`, with a copy of the page tables for all of its modules.
            toolchain::end_with_parent();
            let task: Task = from_json(&files::read_text(&file)?)?;
            #[cfg(unix)]
            if std::os::unix::process::parent_id() != task.parent {
                return Err(Error::tool("start a worker process", "the build script has ended"));
            }
            llvm::set_options(&llvm_options::for_worker(&task.settings));
            let outcome = match &task.work {
                Work::Crates(rlibs) => wire::to_bytes(&per_target::run_early_passes(rlibs, &task.compilation())?),
                Work::Program(batch) => wire::to_bytes(&per_target::compile(batch, &task.compilation())?),
            };
            files::write(&task.compilation().file("outcome"), outcome?)?;
        }
    }
    Ok(())
}
