//! Compiles each target in a process of its own, since LLVM's options are global and its fatal errors abort.
//!
//! A worker is the build script's own executable, started again. A constructor takes over before `main`, so the user's
//! code does not run twice.

mod talk;
mod wire;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Mutex;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use talk::{note, run_in_parent, running};

use crate::builder::settings::Settings;
use crate::emit::Image;
use crate::error::{Error, Result};
use crate::extend::{self, Extensions};
use crate::optimize::llvm_options;
use crate::split::fan_out::Unit;
use crate::system::{env, files, toolchain};
use crate::target::Target;
use crate::validate::Finding;
use crate::{frontend, llvm, optimize, pipeline};

#[derive(Serialize, Deserialize)]
pub enum Job {
    /// Has LLVM parse these options, and no more.
    Options(Vec<String>),
    /// Has LLVM list its passes.
    PassNames,
    /// Runs the [`Task`] in this file.
    Task(PathBuf),
}

#[derive(Serialize, Deserialize)]
struct Task {
    work: Work,
    target: Target,
    settings: Settings,
    /// Names the task's files.
    label: String,
    work_dir: PathBuf,
}

#[derive(Serialize, Deserialize)]
enum Work {
    /// Runs the early passes on these rlibs, and gives bitcode files to link in their place.
    Crates(Vec<PathBuf>),
    /// Compiles this linked program, and gives an [`Outcome`].
    Program(Unit),
}

type Outcome = std::result::Result<Image, Vec<Finding>>;

impl Task {
    fn job(&self) -> optimize::Job<'_> {
        optimize::Job { target: self.target, settings: &self.settings, label: &self.label, work_dir: &self.work_dir }
    }
}

/// This process's executable, which can be started as a worker or as rustc's wrapper.
pub fn program() -> Result<PathBuf> {
    // Naming the constructor keeps the linker from dropping it.
    std::hint::black_box(&ENTER_WORKER);
    std::env::current_exe().map_err(files::context("find", Path::new("the build script")))
}

fn command(job: &Job) -> Result<Command> {
    let mut command = Command::new(program()?);
    command.env(env::WORKER, to_json(job)?);
    Ok(command)
}

/// Runs a job in a new process, and returns what that printed.
pub fn spawn(job: &Job) -> Result<Output> {
    toolchain::output(&mut command(job)?, "start a worker process")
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
        self.run(Work::Crates(rlibs.to_vec()), target, target.to_string())
    }

    pub fn compile(&self, unit: Unit, target: Target, label: &str) -> Result<Outcome> {
        self.with_ptx(self.run(Work::Program(unit), target, label.to_owned())?, label)
    }

    /// What a worker has left in the work folder.
    pub fn read_outcome(&self, label: &str) -> Result<Outcome> {
        self.with_ptx(from_json(&files::read_text(&self.work_dir.join(format!("{label}.outcome.json")))?)?, label)
    }

    fn with_ptx(&self, outcome: Outcome, label: &str) -> Result<Outcome> {
        let Ok(image) = outcome else { return Ok(outcome) };
        Ok(Ok(Image { ptx: files::read_text(&self.work_dir.join(format!("{label}.ptx")))?, ..image }))
    }

    fn run<T: DeserializeOwned>(&self, work: Work, target: Target, label: String) -> Result<T> {
        let task =
            Task { work, target, settings: self.settings[&target].clone(), label, work_dir: self.work_dir.to_owned() };
        let [order, log, checkpoint, outcome] =
            ["task.json", "log", "checkpoint.bc", "outcome.json"].map(|end| task.job().file(end));
        files::write(&order, to_json(&task)?)?;
        let mut worker = command(&Job::Task(order))?;
        toolchain::end_with_parent(&mut worker)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(&log).map_err(files::context("write", &log))?);
        let mut worker = worker.spawn().map_err(|error| Error::tool("start a worker process", error))?;
        let heard = talk::listen(&mut worker, target, self.extensions);
        let status = worker.wait().map_err(|error| Error::tool("wait for a worker process", error))?;

        if let Ok(mut told) = self.told.lock() {
            heard.notes.iter().filter(|&note| told.insert(note.clone())).for_each(|note| extend::tell_user(note));
        }
        let printed = String::from_utf8_lossy(&files::read(&log)?).into_owned();
        if !status.success() && heard.error.is_none() {
            let output = if printed.trim().is_empty() { status.to_string() } else { printed.trim_end().to_owned() };
            return Err(match (heard.running, task.work) {
                (Some(pass), _) => Error::pass_failed(&pass, target, &format!("crashed LLVM:\n{output}")),
                (None, Work::Program(Unit { bitcode: ir, .. })) if !checkpoint.exists() => {
                    Error::Crash { target, output, ir }
                }
                (None, Work::Program(_)) => Error::Crash { target, output, ir: checkpoint },
                (None, Work::Crates(_)) => Error::tool(format!("read the crates' modules for {target}"), output),
            });
        }
        if !task.settings.additions.observation.dumps.is_empty() && printed.contains("*** IR Dump ") {
            // Code generation has an older pass manager, which dumps only here.
            files::create_dir(&task.job().dump_folder())?;
            files::write(&task.job().dump_folder().join("code-generation.txt"), printed)?;
        } else {
            // Plugins, and options such as `-print-after`, write here.
            eprint!("{printed}");
        }
        heard.error.map_or_else(|| from_json(&files::read_text(&outcome)?), Err)
    }
}

#[used]
// SAFETY: the section holds pointers to functions that the loader calls before `main`, which is what this is.
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
static ENTER_WORKER: extern "C" fn() = enter_worker;

extern "C" fn enter_worker() {
    if let Err(error) = frontend::wrapper::enter() {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
    let Some(job) = env::text(env::WORKER) else { return };
    if let Err(error) = from_json(&job).and_then(work) {
        talk::report(error);
        std::process::exit(1);
    }
    std::process::exit(0);
}

fn work(job: Job) -> Result<()> {
    match job {
        Job::Options(options) => llvm::set_options(&options),
        Job::PassNames => llvm::print_pass_names().unwrap_or_default(),
        Job::Task(file) => {
            let task: Task = from_json(&files::read_text(&file)?)?;
            llvm::set_options(&llvm_options::for_worker(&task.settings));
            let outcome = match &task.work {
                Work::Crates(rlibs) => to_json(&pipeline::run_early_passes(rlibs, &task.job())?),
                Work::Program(unit) => to_json(&pipeline::compile_target(unit, &task.job())?),
            };
            files::write(&task.job().file("outcome.json"), outcome?)?;
        }
    }
    Ok(())
}

pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::tool("write a message between helper and worker", error))
}

pub fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| Error::tool("read a message between helper and worker", error))
}
