//! Watching the pipeline: its printed order, dumps of the IR, and times.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{Named, Workshop, names_in};
use crate::builder::Kernels;
use crate::error::{Error, Result};
use crate::llvm::Ir;
use crate::system::{env, files};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum When {
    Before,
    After,
}

impl When {
    pub const fn word(self) -> &'static str {
        match self {
            Self::Before => "before",
            Self::After => "after",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub dumps: Vec<(When, Named)>,
    pub print: bool,
    pub time: bool,
    /// In the builder, what the user chose. For a worker, this crate's folder, which has one for each target.
    pub folder: PathBuf,
}

impl Kernels {
    /// Prints each target's passes in the order in which they run, and writes them to `pipeline.txt` among the dumps.
    ///
    /// `WARPSMITH_PRINT_PIPELINE=1` does the same.
    pub fn print_pipeline(mut self, print: bool) -> Self {
        self.extensions.observation.print = print;
        self
    }

    /// Writes out the IR before a stage, an [`ExtensionPoint`](super::ExtensionPoint) or a pass, by its name in the printed
    /// pipeline. `all` stands for every stage and extension point.
    ///
    /// `WARPSMITH_DUMP=before:NAME` does the same.
    pub fn dump_before(self, name: impl ToString) -> Self {
        self.dump(When::Before, name.to_string())
    }

    /// As [`dump_before`](Self::dump_before), but after. `WARPSMITH_DUMP=after:NAME` does the same.
    pub fn dump_after(self, name: impl ToString) -> Self {
        self.dump(When::After, name.to_string())
    }

    fn dump(mut self, when: When, name: String) -> Self {
        self.extensions.observation.dumps.push((when, Named { name, variable: None }));
        self
    }

    /// Dumps go to `<crate_name>/<target>/` in this folder, in place of `$OUT_DIR/warpsmith-dumps`.
    ///
    /// The variable `WARPSMITH_DUMP_DIR` wins over this.
    pub fn dump_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.extensions.observation.folder = folder.into();
        self
    }

    /// Prints how long each stage and each added pass takes, and writes that to `times.txt` among the dumps.
    ///
    /// `WARPSMITH_TIME=1` does the same.
    pub fn time_stages(mut self, time: bool) -> Self {
        self.extensions.observation.time = time;
        self
    }
}

impl Observation {
    pub fn wants(&self, when: When, name: &str) -> bool {
        self.dumps.iter().any(|(wanted, at)| *wanted == when && at.name == name)
    }

    fn is_active(&self) -> bool {
        self.print || self.time || !self.dumps.is_empty()
    }

    /// Runs a step of link between its dumps. They are named after the linked file, which the targets may share.
    pub fn around(&self, name: &str, ir: &Ir, linked: &Path, step: impl FnOnce() -> Result<()>) -> Result<()> {
        let dump = |when: When| {
            if !self.wants(when, name) {
                return Ok(());
            }
            let program = linked.file_stem().unwrap_or_default().to_string_lossy();
            files::create_dir(&self.folder)?;
            files::write(&self.folder.join(format!("000-{}-{name}-{program}.ll", when.word())), ir.text())
        };
        dump(When::Before)?;
        step()?;
        dump(When::After)
    }

    /// Reports the times of the stages that run once.
    pub fn report_build(&self, stopwatch: &Stopwatch) -> Result<()> {
        if self.time {
            let name = self.folder.file_name().unwrap_or_default().to_string_lossy();
            tell_user(&stopwatch.report(&format!("times for {name}"), &self.folder)?);
        }
        Ok(())
    }

    /// Adds what the environment asks for, and clears the last build's files away.
    pub(super) fn with_variables(&self, shop: &Workshop) -> Result<Self> {
        let mut all = self.clone();
        all.print |= env::is_on(env::PRINT_PIPELINE);
        all.time |= env::is_on(env::TIME);
        for mut at in names_in(env::DUMP) {
            let split = |when: When| Some((when, at.name.strip_prefix(when.word())?.strip_prefix(':')?.to_owned()));
            let (when, name) = split(When::Before).or_else(|| split(When::After)).ok_or_else(|| {
                let problem = format!("{} has `{}`, which does not say when", env::DUMP, at.name.escape_debug());
                Error::setting(problem, "write a list such as `before:reflect,after:loop-vectorize`")
            })?;
            at.name = name;
            all.dumps.push((when, at));
        }
        if all.wants(When::Before, "frontend") {
            return Err(Error::setting("there is no IR to dump before `frontend`", "dump after it"));
        }
        let chosen = env::path(env::DUMP_DIR).or_else(|| Some(self.folder.clone()).filter(|it| it != Path::new("")));
        let root = chosen.unwrap_or_else(|| shop.out_dir.join("warpsmith-dumps"));
        all.folder = std::path::absolute(&root).map_err(files::context("find", &root))?.join(shop.name);
        if all.is_active() {
            remove_old_dumps(&all.folder)?;
        }
        if !all.dumps.is_empty() {
            tell_user(&format!("the dumps are in {}", all.folder.display()));
        }
        Ok(all)
    }
}

/// The folder is the user's, so only files with names such as ours go.
fn remove_old_dumps(folder: &Path) -> Result<()> {
    for entry in walkdir::WalkDir::new(folder).max_depth(2).into_iter().flatten() {
        let name = entry.file_name().to_string_lossy();
        let unnumbered = name.trim_start_matches(|c: char| c.is_ascii_digit());
        let is_dump = unnumbered != name && (unnumbered.starts_with("-before-") || unnumbered.starts_with("-after-"));
        let is_pollys = entry.depth() == 2 && (name.ends_with("-before.ll") || name.ends_with("-after.ll"));
        if is_dump || is_pollys || ["pipeline.txt", "times.txt", "code-generation.txt"].contains(&&*name) {
            std::fs::remove_file(entry.path()).map_err(files::context("remove", entry.path()))?;
        }
    }
    Ok(())
}

/// Cargo shows nothing that a build script prints but its warnings.
pub fn tell_user(text: &str) {
    if env::in_build_script() {
        print!("{}", String::from_iter(text.lines().map(|line| format!("cargo::warning={line}\n"))));
    } else {
        eprintln!("{}", text.trim_end());
    }
}

/// The times of nested steps.
#[derive(Default)]
pub struct Stopwatch {
    /// Each step's depth, name and time, in the order of their starts.
    laps: Vec<(usize, String, Duration)>,
    running: Vec<(usize, Instant)>,
}

impl Stopwatch {
    pub fn start(&mut self, name: &str) {
        self.laps.push((self.running.len(), name.to_owned(), Duration::ZERO));
        self.running.push((self.laps.len() - 1, Instant::now()));
    }

    pub fn stop(&mut self) {
        let (lap, start) = self.running.pop().expect("a step was started");
        self.laps[lap].2 = start.elapsed();
    }

    pub fn time<T>(&mut self, name: &str, step: impl FnOnce() -> T) -> T {
        self.start(name);
        let result = step();
        self.stop();
        result
    }

    /// A table under this title, which is also added to `times.txt` in the folder.
    pub fn report(&self, title: &str, folder: &Path) -> Result<String> {
        let mut table = format!("{title}\n");
        for (depth, name, time) in &self.laps {
            let _ = writeln!(table, "{:9.1} ms  {}{name}", time.as_secs_f64() * 1e3, "  ".repeat(*depth));
        }
        let file = folder.join("times.txt");
        files::create_dir(folder)?;
        files::write(&file, files::read_text(&file).unwrap_or_default() + &table)?;
        Ok(table)
    }
}
