//! Takes the counts: from a run on the emulator whose result is checked, and from `ptxas`.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZero;

use warpsmith::{Device, Profile};
use warpsmith_algorithms::Algorithms;
use warpsmith_ptx::syntax;

use super::Side;
use super::cases::{Case, Shape};
use super::code::{self, Code, SM};
use super::cub::Cub;
use super::expected::Results;
use super::problem::{self, Problem};
use crate::compare::{Result, weights};

const SECTOR_BYTES: usize = 32;

/// What the counts are taken at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Scale {
    /// The inputs have 2 to this power elements.
    pub log_len: u32,
    /// How many CUB is told of. Our grids depend only on the length.
    pub multiprocessors: u32,
}

impl Scale {
    /// That of the published table. At this size CUB's grids for an H100's 132 multiprocessors would be largely overhead,
    /// which a large input does not have and which would hide a loss of ours. So it is told of one.
    pub const USUAL: Self = Self { log_len: 20, multiprocessors: 1 };
}

/// One side's call, summed over its launches.
#[derive(Default)]
pub struct Counts {
    pub profile: Profile,
    /// The profile's count of each opcode, times its weight.
    pub weighted: BTreeMap<String, u64>,
    /// The PTX and the machine code of each entry that ran.
    pub entries: BTreeMap<String, (String, Code)>,
}

impl Counts {
    pub fn instructions(&self) -> u64 {
        self.weighted.values().sum()
    }

    /// The most of any entry.
    pub fn registers(&self) -> u64 {
        self.entries.values().map(|(_, code)| code.registers.into()).max().unwrap_or(0)
    }

    pub fn spill_bytes(&self) -> u64 {
        self.entries.values().map(|(_, code)| u64::from(code.spill_bytes)).sum()
    }
}

/// One case's counts.
pub struct Row {
    pub case: &'static Case,
    /// For a scan, the sectors of one read and one write of each element.
    pub fewest_sectors: Option<u64>,
    pub sides: [Counts; 2],
}

/// All counts of both sides. A wrong result is an error.
pub fn measure(cases: &[&'static Case], scale: Scale) -> Result<Vec<Row>> {
    let device = emulator()?;
    let ours = code::our_modules(&device)?;
    let (mut rows, mut modules) = (Vec::new(), ours.clone());
    for cases in cases.chunk_by(|a, b| a.family() == b.family()) {
        let mut cub = Cub::open(&device, cases[0].family(), None)?;
        cub.multiprocessors = scale.multiprocessors;
        for case in cases {
            rows.push(run(case, &device, scale, Some(&cub)).map_err(|error| format!("{}: {error}", case.name))?);
        }
        modules.push(cub.ptx);
    }
    ours.iter().try_for_each(|module| add_our_code(&mut rows, module))?;
    weigh(rows, &modules)
}

/// Only our side's sectors and instructions, which need no nvcc and little of `ptxas`.
pub fn measure_ours(cases: &[&'static Case], scale: Scale) -> Result<Vec<Row>> {
    let device = emulator()?;
    let run =
        |case: &&'static Case| run(case, &device, scale, None).map_err(|it| format!("{}: {it}", case.name).into());
    weigh(cases.iter().map(run).collect::<Result<_>>()?, &code::our_modules(&device)?)
}

/// With more workers, how long a block spins in a look-back would vary. CUB's look-back races by design.
fn emulator() -> Result<Device> {
    Ok(Device::emulator_with(format!("sm_{SM}").as_str(), |options| {
        (options.workers, options.checks, options.seed) = (NonZero::<usize>::MIN, false, None);
    })?)
}

/// A row that lacks its weights and our machine code.
fn run(case: &'static Case, device: &Device, scale: Scale, cub: Option<&Cub>) -> Result<Row> {
    let (mut problem, algorithms) = (Problem::new(case, device, 1 << scale.log_len)?, Algorithms::new(device)?);
    let expected = (case.expected)(&problem.inputs)?;
    let mut sides = <[Counts; 2]>::default();
    let [ours, theirs] = &mut sides;
    ours.profile = profile(&mut problem, Side::Ours, &expected, |it| it.start_ours(&algorithms))?;
    if let Some(cub) = cub {
        theirs.profile = profile(&mut problem, Side::Cub, &expected, |it| it.start_cub(cub))?;
        for entry in &theirs.profile.entries {
            let text = code::entry_text(&cub.ptx, entry).unwrap_or_default().to_owned();
            theirs.entries.insert(entry.clone(), (text, cub.code(entry)?));
        }
    }
    let sectors = problem.inputs.values.len().div_ceil(SECTOR_BYTES) as u64;
    Ok(Row { case, fewest_sectors: (case.shape == Shape::Scan).then_some(2 * sectors), sides })
}

fn profile(
    problem: &mut Problem,
    side: Side,
    expected: &Results,
    start: impl FnOnce(&mut Problem) -> Result<()>,
) -> Result<Profile> {
    let device = problem.inputs.values.device().clone();
    problem.reset(side)?;
    device.start_profile();
    let checked = start(problem).and_then(|()| problem::compare(&problem.results(side)?, expected, "the CPU"));
    checked.map_err(|error| format!("{}: {error}", side.name()))?;
    Ok(device.take_profile().ok_or("the emulator counted nothing")?)
}

/// Assembles the entries of one of our groups that ran.
fn add_our_code(rows: &mut [Row], module: &str) -> Result<()> {
    let ran = rows.iter().flat_map(|row| &row.sides[Side::Ours as usize].profile.entries).map(String::as_str);
    let entries = BTreeSet::from_iter(ran.filter(|entry| code::entry_text(module, entry).is_some()));
    if entries.is_empty() {
        return Ok(());
    }
    for (entry, code) in code::assemble(module, entries)? {
        let text = code::entry_text(module, &entry).unwrap_or_default();
        let all = rows.iter_mut().map(|row| &mut row.sides[Side::Ours as usize]);
        for counts in all.filter(|counts| counts.profile.entries.contains(&entry)) {
            counts.entries.insert(entry.clone(), (text.to_owned(), code.clone()));
        }
    }
    Ok(())
}

fn weigh(mut rows: Vec<Row>, modules: &[String]) -> Result<Vec<Row>> {
    let modules = modules.iter().map(|ptx| syntax::parse(ptx)).collect::<std::result::Result<Vec<_>, _>>()?;
    let opcodes = rows.iter().flat_map(|row| &row.sides).flat_map(|counts| counts.profile.opcodes.keys());
    let weights = weights::measure(&modules, opcodes.map(String::as_str).collect())?;
    for Counts { profile, weighted, .. } in rows.iter_mut().flat_map(|row| &mut row.sides) {
        *weighted = profile.opcodes.iter().map(|(name, count)| (name.clone(), count * weights[name])).collect();
    }
    Ok(rows)
}
