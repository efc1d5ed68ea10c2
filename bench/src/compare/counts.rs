//! The figures that need no GPU: from `ptxas`, and from a checked run on the emulator.

use std::collections::BTreeMap;
use std::thread;

use warpsmith::{Device, Profile};
use warpsmith_ptx::occupancy;
use warpsmith_ptx::usage::{self, Usage};
use warpsmith_test_support::toolkit::{self, MachineCode};

use crate::compare::Result;
use crate::compare::plan::{Choice, Plan, Set};
use crate::twins::{Build, Suite};

const TARGETS: [u32; 3] = [80, 90, 120];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Figure {
    Machine,
    Executed,
    Registers,
    Occupancy,
    Sectors,
    Conflicts,
    Stack,
    Spills,
    Generic,
}

impl Figure {
    pub const ALL: [Self; 9] = {
        use Figure::*;
        [Machine, Executed, Registers, Occupancy, Sectors, Conflicts, Stack, Spills, Generic]
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::Machine => "Machine instructions",
            Self::Executed => "Executed instructions",
            Self::Registers => "Registers",
            Self::Occupancy => "Occupancy",
            Self::Sectors => "Sectors",
            Self::Conflicts => "Bank conflicts",
            Self::Stack => "Stack",
            Self::Spills => "Spills",
            Self::Generic => "Generic accesses",
        }
    }

    /// Whether `count` is worse than `other` by more than a share of the smaller.
    pub fn is_worse(self, count: u64, other: u64, slack: f64) -> bool {
        let (high, low) = if self == Self::Occupancy { (other, count) } else { (count, other) };
        high as f64 > low as f64 * (1.0 + slack)
    }
}

/// One build of one kernel.
#[derive(Default)]
pub(crate) struct Counts {
    pub code: MachineCode,
    pub usage: Usage,
    /// In percent.
    pub occupancy: u32,
    pub profile: Profile,
}

impl Counts {
    pub fn get(&self, figure: Figure) -> u64 {
        match figure {
            Figure::Machine => self.code.instructions.len() as u64,
            Figure::Executed => self.profile.instructions_without_moves(),
            Figure::Registers => self.usage.registers.into(),
            Figure::Occupancy => self.occupancy.into(),
            Figure::Sectors => self.profile.global_sectors,
            Figure::Conflicts => self.profile.bank_conflicts,
            Figure::Stack => self.usage.stack_bytes.into(),
            Figure::Spills => (self.usage.spill_store_bytes + self.usage.spill_load_bytes).into(),
            Figure::Generic => self.code.count(&["LD", "ST", "ATOM"]) as u64,
        }
    }
}

/// One kernel for one target.
pub struct Row {
    pub(crate) set: Set,
    pub(crate) plan: &'static Plan,
    pub(crate) sm: u32,
    /// The first one, two or three of [`Build::ALL`].
    pub(crate) builds: Vec<Counts>,
}

impl Row {
    pub(crate) fn get(&self, build: Build, figure: Figure) -> Option<u64> {
        self.builds.get(build as usize).map(|counts| counts.get(figure))
    }

    /// A build's count divided by nvcc's.
    pub(crate) fn ratio(&self, build: Build, figure: Figure) -> Option<f64> {
        Some(self.get(build, figure)? as f64 / self.get(Build::Nvcc, figure)? as f64)
    }
}

/// The targets that were asked for, or else all that this program was built for.
pub fn targets(wanted: &[String]) -> Result<Vec<u32>> {
    let built = Vec::from_iter(TARGETS.into_iter().filter(|&sm| Set::Twins.suite().ptx(Build::Ours, sm).is_some()));
    let find = |name: &String| {
        let sm = built.iter().copied().find(|sm| format!("sm_{sm}") == *name);
        sm.ok_or_else(|| format!("there is no build for `{name}`; choose from {}", names(&built)).into())
    };
    match wanted {
        [] if built.is_empty() => Err(format!("WARPSMITH_TARGETS had none of {}; unset it", names(&TARGETS)).into()),
        [] => Ok(built),
        _ => wanted.iter().map(find).collect(),
    }
}

/// The rows of all kernels for all three targets.
pub fn measure_all(builds: &[Build]) -> Result<Vec<Row>> {
    if targets(&[])? != TARGETS {
        return Err(format!("this needs a build for {}; unset WARPSMITH_TARGETS", names(&TARGETS)).into());
    }
    measure(&Choice::default().with_unseen(), &TARGETS, builds)
}

fn names(targets: &[u32]) -> String {
    Vec::from_iter(targets.iter().map(|sm| format!("sm_{sm}"))).join(", ")
}

/// The rows, by set, then kernel, then target. `builds` is a start of [`Build::ALL`]. A wrong result is an error.
pub fn measure(choice: &Choice, targets: &[u32], builds: &[Build]) -> Result<Vec<Row>> {
    toolkit::version().ok_or("ptxas is not on PATH; `./dev bench` installs it and puts it there")?;
    let sets = choice.plans()?;
    let mut rows = thread::scope(|scope| {
        let jobs = sets.iter().flat_map(|(set, plans)| targets.iter().map(move |&sm| (*set, plans, sm)));
        let run = |(set, plans, sm): (_, &Vec<_>, _)| measure_set(set, plans, sm, builds).map_err(|it| it.to_string());
        let threads = Vec::from_iter(jobs.map(|job| scope.spawn(move || run(job))));
        let results = threads.into_iter().map(|thread| thread.join().map_err(|_| "a measurement panicked")?);
        results.collect::<std::result::Result<Vec<_>, String>>()
    })?
    .into_iter()
    .flatten()
    .collect::<Vec<_>>();
    rows.sort_by_key(|row| (row.set as u8, row.set.plans().iter().position(|it| it.name == row.plan.name), row.sm));
    Ok(rows)
}

fn measure_set(set: Set, plans: &[&'static Plan], sm: u32, builds: &[Build]) -> Result<Vec<Row>> {
    let (suite, device) = (set.suite(), Device::emulator(format!("sm_{sm}").as_str())?);
    let cases = (suite.cases)();
    let mut loaded = Vec::new();
    for &build in builds {
        let entries = Vec::from_iter(plans.iter().map(|plan| plan.case(&cases).entry(build)));
        loaded.push((build, suite.load(build, &device)?, assemble(&suite, build, sm, entries)?));
    }
    let measure_kernel = |&plan: &&'static Plan| {
        let case = plan.case(&cases);
        let mut problem = case.prepare(&device, plan.count_size)?;
        let mut row = Row { set, plan, sm, builds: Vec::new() };
        for (build, side, kernels) in &loaded {
            problem.reset()?;
            device.start_profile();
            let result = problem.launch(side).and_then(|()| problem.check());
            result.map_err(|error| format!("{}'s {} for sm_{sm}: {error}", build.name(), plan.name))?;
            let profile = device.take_profile().ok_or("the emulator counted nothing")?;
            let (code, usage) = kernels[case.entry(*build)].clone();
            let resident = occupancy(sm, plan.block_threads, usage.registers, usage.shared_bytes);
            let occupancy = resident.ok_or("the target's occupancy is unknown")?.percent();
            row.builds.push(Counts { code, usage, occupancy, profile });
        }
        Ok(row)
    };
    plans.iter().map(measure_kernel).collect()
}

fn assemble(
    suite: &Suite,
    build: Build,
    sm: u32,
    mut entries: Vec<&str>,
) -> Result<BTreeMap<String, (MachineCode, Usage)>> {
    let what = format!("{}'s PTX for sm_{sm}", build.name());
    let ptx = suite.ptx(build, sm).ok_or_else(|| format!("{what} was not built"))?;
    entries.dedup();
    let cubin = toolkit::try_assemble_with(ptx, &["-v", "--entry", &entries.join(",")]);
    let cubin = cubin.map_err(|log| format!("ptxas refuses {what}:\n{log}"))?.ok_or("ptxas lacks the target")?;
    let usages = usage::parse(&cubin.log);
    let with_usage = |(name, code): (String, _)| {
        let usage = *usages.get(&name).ok_or_else(|| format!("ptxas says nothing of `{name}` in {what}"))?;
        Ok((name, (code, usage)))
    };
    cubin.kernels().into_iter().map(with_usage).collect()
}
