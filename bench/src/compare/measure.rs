//! Takes the counts: from a checked run on the emulator, and from `ptxas`.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;

use warpsmith::Device;
use warpsmith_ptx::usage::{self, Usage};
use warpsmith_ptx::{occupancy, syntax};
use warpsmith_test_support::toolkit::{self, MachineCode};

use crate::compare::counts::{Counts, Row};
use crate::compare::plan::{Choice, Plan, Set};
use crate::compare::{Result, machine, weights};
use crate::twins::Build;

const TARGETS: [u32; 3] = [80, 90, 120];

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
    let measure_target = |sm| -> Result<Vec<Row>> {
        let rows = side_by_side(&sets, |(set, plans)| measure_set(*set, plans, sm, builds))?;
        weigh(rows, sm)
    };
    let mut rows = side_by_side(targets, |&sm| measure_target(sm))?;
    rows.sort_by_key(|row| (row.set as u8, row.set.plans().iter().position(|it| it.name == row.plan.name), row.sm));
    Ok(rows)
}

/// The rows of all jobs, each of which has a thread.
fn side_by_side<J: Sync>(jobs: &[J], run: impl Fn(&J) -> Result<Vec<Row>> + Sync) -> Result<Vec<Row>> {
    thread::scope(|scope| {
        let threads = Vec::from_iter(jobs.iter().map(|job| scope.spawn(|| run(job).map_err(|it| it.to_string()))));
        let mut rows = Vec::new();
        for thread in threads {
            rows.extend(thread.join().map_err(|_| "a measurement panicked")??);
        }
        Ok(rows)
    })
}

/// Rows that lack only their weights.
fn measure_set(set: Set, plans: &[&'static Plan], sm: u32, builds: &[Build]) -> Result<Vec<Row>> {
    let (suite, device) = (set.suite(), Device::emulator(format!("sm_{sm}").as_str())?);
    let cases = (suite.cases)();
    let sides = builds.iter().map(|&build| suite.load(build, &device)).collect::<Result<Vec<_>>>()?;
    let mut rows = Vec::new();
    for &plan in plans {
        let mut problem = plan.case(&cases).prepare(&device, plan.count_size)?;
        let mut row = Row { set, plan, sm, builds: Vec::new() };
        for (build, side) in builds.iter().zip(&sides) {
            let what = format!("{}'s {} for sm_{sm}", build.name(), plan.name);
            problem.reset()?;
            device.start_profile();
            problem.launch(side).and_then(|()| problem.check()).map_err(|error| format!("{what}: {error}"))?;
            let profile = device.take_profile().ok_or("the emulator counted nothing")?;
            let [entry] = Vec::from_iter(&profile.entries)[..] else {
                return Err(format!("{what} started {:?}, and the counts are of one entry", profile.entries).into());
            };
            row.builds.push(Counts { entry: entry.clone(), profile, ..Counts::default() });
        }
        rows.push(row);
    }
    for &build in builds {
        add_machine_code(&mut rows, set, build, sm)?;
    }
    Ok(rows)
}

/// Fills in what `ptxas` makes of the entries that one build ran.
fn add_machine_code(rows: &mut [Row], set: Set, build: Build, sm: u32) -> Result<()> {
    let ptx = ptx(set, build, sm)?;
    let entries = rows.iter().map(|row| row.builds[build as usize].entry.as_str()).collect();
    let kernels = assemble(ptx, entries).map_err(|error| format!("{}'s PTX for sm_{sm}: {error}", build.name()))?;
    let module = syntax::parse(ptx)?;
    for row in rows {
        let counts = &mut row.builds[build as usize];
        (counts.code, counts.usage) = kernels[&counts.entry].clone();
        let resident = occupancy(sm, row.plan.block_threads, counts.usage.registers, counts.usage.shared_bytes);
        counts.occupancy = resident.ok_or("the target's occupancy is unknown")?.percent();
        counts.collectives = machine::collectives(&module, &counts.entry);
    }
    Ok(())
}

/// Gives the rows of one target their weighted counts.
fn weigh(mut rows: Vec<Row>, sm: u32) -> Result<Vec<Row>> {
    let mut modules = Vec::new();
    for row in rows.chunk_by(|a, b| a.set == b.set).map(|rows| &rows[0]) {
        for &build in &Build::ALL[..row.builds.len()] {
            modules.push(syntax::parse(ptx(row.set, build, sm)?)?);
        }
    }
    let opcodes = rows.iter().flat_map(|row| &row.builds).flat_map(|counts| counts.profile.opcodes.keys());
    let weights = weights::measure(&modules, opcodes.map(String::as_str).collect())?;
    for counts in rows.iter_mut().flat_map(|row| &mut row.builds) {
        counts.weighted =
            counts.profile.opcodes.iter().map(|(name, count)| (name.clone(), count * weights[name])).collect();
    }
    Ok(rows)
}

fn ptx(set: Set, build: Build, sm: u32) -> Result<&'static str> {
    Ok(set.suite().ptx(build, sm).ok_or_else(|| format!("{}'s PTX for sm_{sm} was not built", build.name()))?)
}

pub(crate) fn assemble(ptx: &str, entries: BTreeSet<&str>) -> Result<BTreeMap<String, (MachineCode, Usage)>> {
    let cubin = toolkit::try_assemble_with(ptx, &["-v", "--entry", &Vec::from_iter(entries).join(",")]);
    let cubin = cubin.map_err(|log| format!("ptxas refuses it:\n{log}"))?.ok_or("ptxas lacks the target")?;
    let usages = usage::parse(&cubin.log);
    let with_usage = |(name, code): (String, _)| {
        let usage = *usages.get(&name).ok_or_else(|| format!("ptxas says nothing of `{name}`"))?;
        Ok((name, (code, usage)))
    };
    cubin.kernels().into_iter().map(with_usage).collect()
}

#[test]
fn toolkit_assembles_a_variant_by_its_name() {
    let ptx = ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }\n.entry k$wide() { ret; }";
    assert_eq!(Vec::from_iter(assemble(ptx, ["k$wide"].into()).unwrap().into_keys()), ["k$wide"]);
}
