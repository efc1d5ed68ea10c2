//! Has each group compiled for each target, as far as the last build has not done that already.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use warpsmith_ptx::{MAX_CONSTANT_BYTES, Target};

use super::per_target::{Batch, least_mode};
use super::store::{Fragments, Store};
use super::workers::Workers;
use crate::artifacts::{self, Finding, Fragment, Image, Mode, Piece, Program, Symbols};
use crate::job::{Settings, llvm_options};
use crate::passes::simplify;
use crate::stages::split::{self, Depth};
use crate::stages::{self, join};
use crate::support::error::diagnostic::list;
use crate::support::error::{Error, Result};
use crate::support::stopwatch::Stopwatch;
use crate::support::system::jobs::in_parallel;

/// A piece, and how much of it is done.
struct PieceTask<'a> {
    piece: Piece,
    /// Those of any target that has this piece, which agree on how it is simplified.
    settings: &'a Settings,
    /// For each part.
    kept: Vec<Option<Fragments>>,
    /// The module of the parts that are not kept.
    changed: Simplified,
    /// That of all parts, for when the kept ones do not fit with the others.
    whole: Simplified,
}

/// A module that is written when the first target needs it.
struct Simplified {
    file: PathBuf,
    is_written: Mutex<bool>,
}

impl Simplified {
    fn new(piece: &Piece, extension: &str) -> Self {
        Self { file: piece.bitcode.with_extension(extension), is_written: Mutex::default() }
    }

    fn get(&self, task: &PieceTask, parts: &[&Symbols]) -> Result<&Path> {
        let mut is_written = self.is_written.lock().unwrap_or_else(PoisonError::into_inner);
        if !*is_written {
            stages::simplify::simplify(&task.piece, parts, task.settings, &self.file)?;
            *is_written = true;
        }
        Ok(&self.file)
    }
}

/// The code of one piece for one target.
struct Compiled {
    /// Of each part, and then of what belongs to none.
    fragments: Vec<Fragment>,
    /// Whether a later build may have these in place of a worker's work, which would not show what that printed.
    may_be_kept: bool,
}

/// The images are in the order of their targets, each with its default group first.
pub fn compile(
    program: &Program,
    workers: &Workers,
    store: Option<&Store>,
    wants_facts: bool,
    clock: &mut Stopwatch,
) -> Result<Vec<Image>> {
    let is_separable = workers.settings.values().all(|settings| {
        simplify::applies(settings) && !settings.llvm_args.iter().any(|option| llvm_options::spans_functions(option))
    });
    let depth = Depth { has_groups: program.has_groups, is_separable, wants_keys: store.is_some() };
    // Nearly always the targets share one program. With a store they do.
    let mut tasks = BTreeMap::<&Path, Vec<PieceTask>>::new();
    clock.start("split");
    for (&target, settings) in workers.settings {
        let bitcode = program.bitcode_for(target);
        if !tasks.contains_key(bitcode) {
            let pieces = split::split(bitcode, settings, depth)?;
            tasks.insert(bitcode, pieces.into_iter().map(|piece| PieceTask::new(piece, settings, store)).collect());
        }
    }
    clock.stop();
    clock.time(simplify::NAME, || {
        let pending = Vec::from_iter(tasks.values().flatten().filter(|task| task.has_work(store.is_some())));
        in_parallel(&pending, |task| task.changed.get(task, &task.changed_parts()))
            .into_iter()
            .try_for_each(|it| it.map(drop))
    })?;

    let of_target = |(index, &target)| tasks[program.bitcode_for(target)].iter().map(move |task| (index, target, task));
    let jobs = Vec::from_iter(workers.settings.keys().enumerate().flat_map(of_target));
    let lap = describe_work(&Vec::from_iter(tasks.values().flatten()));
    let outcomes = clock.time(&lap, || {
        in_parallel(&jobs, |&(index, target, task)| task.compile(index, target, workers, store.is_some(), wants_facts))
    });
    let (mut compiled, mut findings, mut failure) = (Vec::new(), Vec::new(), None);
    for (&(_, target, _), outcome) in jobs.iter().zip(outcomes) {
        match outcome {
            Ok(Ok(code)) => compiled.push(code),
            Ok(Err(found)) => findings.extend(found.into_iter().map(|finding| (finding, target))),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    // What the user can mend comes first, and may be the cause of the crash.
    if !findings.is_empty() {
        return Err(Error::Invalid(artifacts::diagnose(findings)));
    }
    failure.map_or(Ok(()), Err)?;

    clock.time("join", || {
        let join = |(&(_, target, task), code): (&(_, Target, &PieceTask), &Compiled)| {
            let mode = needed_mode(least_mode(target, &workers.settings[&target]), &code.fragments);
            join::join(&code.fragments, target, task.piece.group.clone(), mode.version)
        };
        let images = jobs.iter().zip(&compiled).map(join).collect();
        store.map_or(Ok(()), |store| keep(store, &Vec::from_iter(tasks.values().flatten()), compiled))?;
        Ok(images)
    })
}

/// The name of the workers' time. It is how a user learns what an edit has had compiled.
fn describe_work(tasks: &[&PieceTask]) -> String {
    let count = tasks.iter().map(|task| task.kept.len()).sum::<usize>();
    let changed = Vec::from_iter(tasks.iter().flat_map(|task| task.changed_parts()));
    match count - changed.len() {
        0 => "targets".to_owned(),
        _ if changed.is_empty() => "targets, with nothing changed".to_owned(),
        _ => format!("targets, only for {}", list(changed.into_iter().flatten())),
    }
}

/// `compiled` has each task's code for the first target, then for the second, and so on.
fn keep(store: &Store, tasks: &[&PieceTask], compiled: Vec<Compiled>) -> Result<()> {
    let mut pieces = Vec::from_iter(tasks.iter().map(|task| Some(vec![Vec::new(); task.piece.parts.len()])));
    for (index, code) in compiled.into_iter().enumerate() {
        let piece = &mut pieces[index % tasks.len()];
        piece.take_if(|parts| !code.may_be_kept || code.fragments.len() != parts.len());
        piece.iter_mut().flatten().zip(code.fragments).for_each(|(part, fragment)| part.push(fragment));
    }
    tasks.iter().zip(pieces).try_for_each(|(task, parts)| store.save(&task.piece, parts.unwrap_or_default()))
}

impl<'a> PieceTask<'a> {
    fn new(piece: Piece, settings: &'a Settings, store: Option<&Store>) -> Self {
        let kept = store.map_or_else(|| vec![None; piece.parts.len()], |store| store.load(&piece));
        let [changed, whole] = ["changed.bc", "whole.bc"].map(|extension| Simplified::new(&piece, extension));
        Self { piece, settings, kept, changed, whole }
    }

    fn has_work(&self, has_store: bool) -> bool {
        !has_store || self.kept.iter().any(Option::is_none)
    }

    fn changed_parts(&self) -> Vec<&Symbols> {
        self.piece.parts.iter().zip(&self.kept).filter(|(_, kept)| kept.is_none()).map(|(part, _)| part).collect()
    }

    /// `index` is the target's place among the build's.
    fn compile(
        &self,
        index: usize,
        target: Target,
        workers: &Workers,
        has_store: bool,
        wants_facts: bool,
    ) -> Result<std::result::Result<Compiled, Vec<Finding>>> {
        let (label, least) =
            (artifacts::label(target, &self.piece.group), least_mode(target, &workers.settings[&target]));
        let run = |module: &Simplified, parts: Vec<&Symbols>, least| {
            let bitcode = module.get(self, &parts)?.to_owned();
            let batch = Batch { bitcode, parts: parts.into_iter().cloned().collect(), least, wants_facts };
            let (outcome, may_be_kept) = workers.compile(batch, target, &label)?;
            Ok::<_, Error>(outcome.map(|fragments| Compiled { fragments, may_be_kept }))
        };

        let kept = || self.kept.iter().map(|part| Some(&part.as_ref()?[index]));
        let fresh = match self.has_work(has_store) {
            true => run(&self.changed, self.changed_parts(), needed_mode(least, kept().flatten()))?,
            false => Ok(Compiled { fragments: Vec::new(), may_be_kept: true }),
        };
        let Compiled { fragments, may_be_kept } = match fresh {
            Ok(code) if kept().any(|part| part.is_some()) => code,
            outcome => return Ok(outcome),
        };
        let mut fresh = fragments.into_iter();
        let mut fragments = Vec::from_iter(kept().filter_map(|kept| kept.cloned().or_else(|| fresh.next())));
        fragments.extend(fresh);
        if fit_together(&fragments, needed_mode(least, &fragments)) {
            return Ok(Ok(Compiled { fragments, may_be_kept }));
        }
        run(&self.whole, self.piece.parts.iter().collect(), least)
    }
}

/// The mode of a module that has these fragments.
fn needed_mode<'f>(least: Mode, fragments: impl IntoIterator<Item = &'f Fragment>) -> Mode {
    fragments.into_iter().map(|fragment| fragment.needs).fold(least, Mode::with)
}

/// Whether fragments from several builds make the module that one build of them all would, and that validation would pass.
fn fit_together(fragments: &[Fragment], mode: Mode) -> bool {
    let constant_bytes =
        |items: Vec<&artifacts::Item>| items.iter().fold(0, |sum, it| it.constant_bytes.saturating_add(sum));
    fragments.iter().all(|fragment| fragment.mode == mode)
        && join::items(fragments).is_some_and(|items| constant_bytes(items) <= u64::from(MAX_CONSTANT_BYTES))
}
