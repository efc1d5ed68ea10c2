//! Writes the IR to numbered files.
//!
//! The helper dumps between the steps that it runs, and stops LLVM's pipeline where a dump is wanted. Inside a walk over
//! the call graph or over loops it cannot stop, so there LLVM dumps, once for each function.

use std::path::PathBuf;

use super::plan::{Plan, PlanStep};
use crate::job::Compilation;
use crate::job::When;
use crate::llvm;
use crate::llvm::pipeline::tree::{self, Node};
use crate::passes::simplify;
use crate::support::error::Result;
use crate::support::system::files;

/// The stages and extension points.
pub const STAGES_AND_POINTS: [&str; 13] = [
    "frontend",
    "early-as-possible",
    "link",
    "link-time-early",
    "reflect",
    "differentiate",
    "after-reflect",
    "optimize",
    "vectorizer-start",
    "optimizer-end",
    "lower",
    "validate",
    "emit",
];
pub const ALL: &str = "all";

pub struct Dumps<'a> {
    job: &'a Compilation<'a>,
    /// The passes that LLVM dumps around.
    left_to_llvm: Vec<String>,
}

/// Whether the pipeline can stop between this pass manager's passes.
pub fn can_split(node: &Node) -> bool {
    node.name() == "function" && node.run_as.is_none()
}

impl<'a> Dumps<'a> {
    pub fn new(job: &'a Compilation<'a>, plan: &Plan) -> Self {
        let mut left_to_llvm = Vec::new();
        for (_, wanted) in &job.settings.additions.observation.dumps {
            let name = wanted.name.as_str();
            let is_below = |node: &Node| tree::all(&node.children).iter().any(|it| it.name() == name);
            let hides_it = |node: &Node| match can_split(node) {
                true => node.children.iter().any(is_below),
                false => is_below(node) || node.is_opaque(),
            };
            let is_step = [ALL, simplify::NAME].contains(&name)
                || STAGES_AND_POINTS.contains(&name)
                || plan.steps().any(|step| is_named(step, name));
            let is_planned = plan.nodes().iter().any(|node| node.name() == name);
            if !is_step && (!is_planned || plan.steps().flat_map(PlanStep::nodes).any(hides_it)) {
                left_to_llvm.push(name.to_owned());
            }
        }
        Self { job, left_to_llvm }
    }

    pub fn options(&self) -> Vec<String> {
        let dumps = self.job.settings.additions.observation.dumps.iter();
        let llvms = dumps.filter(|(_, at)| self.left_to_llvm.contains(&at.name));
        let mut options = Vec::from_iter(llvms.map(|(when, at)| format!("-print-{}={}", when.word(), at.name)));
        if !options.is_empty() {
            options
                .extend(["-print-module-scope".to_owned(), format!("-ir-dump-directory={}", self.scratch().display())]);
        }
        options
    }

    pub fn wants(&self, when: When, name: &str) -> bool {
        let observation = &self.job.settings.additions.observation;
        (observation.wants(when, name) && !self.left_to_llvm.iter().any(|it| it == name))
            || (observation.wants(when, ALL) && STAGES_AND_POINTS.contains(&name))
    }

    pub fn wants_around(&self, name: &str) -> bool {
        self.wants(When::Before, name) || self.wants(When::After, name)
    }

    /// The path for the next dump.
    pub fn next(&self, when: When, name: &str, extension: &str) -> Result<PathBuf> {
        let folder = self.job.dump_folder();
        files::create_dir(&folder)?;
        // Another worker may have begun, with the crates' modules.
        let last = numbered(&folder).last().map_or(0, |(number, _)| *number);
        let name: String =
            name.chars().map(|c| if c.is_alphanumeric() || c == '_' { c } else { '-' }).take(60).collect();
        Ok(folder.join(format!("{:03}-{}-{name}.{extension}", last + 1, when.word())))
    }

    fn scratch(&self) -> PathBuf {
        self.job.file("dumps")
    }

    /// Forgets what LLVM has dumped, since reflect and lower run some of the optimizer's passes too.
    pub fn discard_llvms(&self) -> Result<()> {
        if self.left_to_llvm.is_empty() { Ok(()) } else { files::remove_dir(&self.scratch()) }
    }

    /// Puts what LLVM has dumped among the rest. Its files end in the pass's class, and `before` or `after`.
    pub fn collect_llvms(&self) -> Result<()> {
        if self.left_to_llvm.is_empty() {
            return Ok(());
        }
        let mut dumps = numbered(&self.scratch());
        let is_after = |file: &PathBuf| file.to_string_lossy().ends_with("-after.ll");
        dumps.sort_by_key(|(number, file)| (*number, is_after(file)));
        for (_, file) in dumps {
            let class = file.to_string_lossy().rsplit(['-', ':']).nth(1).unwrap_or_default().to_owned();
            let when = if is_after(&file) { When::After } else { When::Before };
            files::write(&self.next(when, &class, "ll")?, files::read(&file)?)?;
        }
        Ok(())
    }
}

/// Whether a user's step has a name of its own. One whose text is just the name of a pass is dumped as that pass.
pub fn is_named(step: &PlanStep, name: &str) -> bool {
    step.name() == Some(name) && !matches!(step.nodes(), [only] if only.name() == name)
}

/// The files whose names begin with a number, in that order.
fn numbered(folder: &std::path::Path) -> Vec<(u32, PathBuf)> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let number = |entry: &std::fs::DirEntry| entry.file_name().to_str()?.split('-').next()?.parse().ok();
    let mut files = Vec::from_iter(entries.filter_map(|entry| Some((number(&entry)?, entry.path()))));
    files.sort();
    files
}

/// A comment with the command that repeats a step. A bare `opt` or `llc` is often of another version of LLVM.
pub fn command_line(program: &str, arguments: impl IntoIterator<Item = String>) -> String {
    let (program, advice) = match llvm::find_program(program, "This", "llvm-{}") {
        Ok(path) => (path.display().to_string(), String::new()),
        Err(missing) => {
            let advice = missing.to_string().lines().map(|line| format!("; {line}\n")).collect();
            (format!("{program}-{}", llvm::loaded_version().major()), advice)
        }
    };
    let quote = |word: String| match word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=+./,".contains(c)) {
        true => word,
        false => format!("'{}'", word.replace('\'', r"'\''").replace('\n', " ")),
    };
    let words = Vec::from_iter([program].into_iter().chain(arguments).map(quote));
    format!("; To repeat the step: {}\n{advice}", words.join(" "))
}
