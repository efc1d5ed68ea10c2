//! The command line.

use std::ops::Range;
use std::path::PathBuf;

use crate::settings::Overrides;

pub const USAGE: &str = "usage: warpsmith-generator [export FOLDER] [programs | expressions] SEED COUNT [OPTION]...
       warpsmith-generator (launches | gradients) SEED COUNT [--target=sm_90] [--opt-level=3]

Compares the programs, or the expressions, with the seeds SEED, SEED + 1, and so on, on the host and on the device. Each
depends on its seed alone, so a COUNT of 1 repeats one. Programs from seed 1000000 on are all index arithmetic.
With `export` it runs nothing on the device, and writes files for `warpsmith-replay`.
With `launches` it compares typed launches of COUNT safe kernels with those of a reference build, on the emulator.
With `gradients` it compares derivatives with finite differences; in reverse too, if WARPSMITH_ENZYME names Enzyme.
There the programs from seed 1000000 on are nests of loops.

The seed chooses the settings that no option does:
  --target=sm_90
  --opt-level=3
  --short-pointers=true|false
  --ftz=true|false   for expressions only
  --fma              lets arithmetic fuse, which makes some results differ";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Programs,
    Expressions,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Programs => "programs",
            Self::Expressions => "expressions",
        }
    }
}

pub enum Task {
    /// Batches that hold the host's results, which are compared unless there is a folder to export them to.
    Batches {
        export: Option<PathBuf>,
        kind: Kind,
    },
    Launches,
    Gradients,
}

pub struct Arguments {
    pub task: Task,
    pub seeds: Range<u64>,
    pub overrides: Overrides,
}

pub fn parse(arguments: &[&str]) -> Option<Arguments> {
    let (export, arguments) = match arguments {
        ["export", folder, rest @ ..] => (Some(folder.into()), rest),
        _ => (None, arguments),
    };
    let (task, arguments) = match arguments {
        ["launches", rest @ ..] if export.is_none() => (Task::Launches, rest),
        ["gradients", rest @ ..] if export.is_none() => (Task::Gradients, rest),
        ["expressions", rest @ ..] => (Task::Batches { export, kind: Kind::Expressions }, rest),
        ["programs", rest @ ..] | rest => (Task::Batches { export, kind: Kind::Programs }, rest),
    };
    let [seed, count, options @ ..] = arguments else { return None };
    let (seed, count): (u64, u64) = (seed.parse().ok()?, count.parse().ok().filter(|&count| count > 0)?);
    let mut overrides = Overrides::default();
    for option in options {
        match option.split_once('=') {
            Some(("--target", target)) => overrides.target = Some(target.into()),
            Some(("--opt-level", level)) => overrides.opt_level = Some(level.parse().ok().filter(|&it| it <= 3)?),
            Some(("--short-pointers", value)) => overrides.short_pointers = Some(value.parse().ok()?),
            Some(("--ftz", value)) => overrides.ftz = Some(value.parse().ok()?),
            None if *option == "--fma" => overrides.fma = true,
            _ => return None,
        }
    }
    let is_comparable = match task {
        // The host, which runs the programs, does not flush.
        Task::Batches { kind, .. } => kind == Kind::Expressions || overrides.ftz != Some(true),
        Task::Launches | Task::Gradients => {
            overrides.ftz.is_none() && overrides.short_pointers.is_none() && !overrides.fma
        }
    };
    is_comparable.then_some(Arguments { task, seeds: seed..seed.checked_add(count)?, overrides })
}
