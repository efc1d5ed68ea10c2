//! The stages that a worker runs for one target, in order.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use warpsmith_ptx::{Target, Version};

use crate::analysis::facts::{self, Facts};
use crate::analysis::symbols::{VARIANT_ATTRIBUTE, plain_name};
use crate::artifacts::{Finding, Fragment, Item, ItemKind, Mode, Symbols};
use crate::job::{Compilation, Settings};
use crate::llvm::{Ir, Machine, Session};
use crate::passes::context::PassContext;
use crate::stages::optimize::{self, Plan, Runner};
use crate::stages::{differentiate, emit, join, link, lower, reflect, validate};
use crate::support::error::Result;
use crate::support::system::files;

/// The parts that one worker compiles together.
#[derive(Serialize, Deserialize)]
pub struct Batch {
    pub bitcode: PathBuf,
    pub parts: Vec<Symbols>,
    /// What the other parts of their module need.
    pub least: Mode,
    pub wants_facts: bool,
}

/// A fragment for each part, and one more for any code that belongs to none.
pub type Outcome = std::result::Result<Vec<Fragment>, Vec<Finding>>;

/// That of an empty module.
pub fn least_mode(target: Target, settings: &Settings) -> Mode {
    Mode { version: settings.least_version(target), has_long_function: false }
}

/// Runs one target's earliest passes on each crate's modules, and returns where they are now.
pub fn run_early_passes(rlibs: &[PathBuf], job: &Compilation) -> Result<Vec<PathBuf>> {
    let machine = Machine::new(job.target, job.first_version(), job.settings.opt_level)?;
    let plan = Plan::new(job, &machine)?;
    let (mut runner, mut modules) = (Runner::new(job, &machine, &plan, &|_| Ok(())), Vec::new());
    let session = Session::new();
    for rlib in rlibs {
        for mut ir in link::read_crate(&session, rlib)? {
            runner.before_link(&mut ir)?;
            let file = job.file(&format!("crate{}.bc", modules.len()));
            ir.write(&file)?;
            modules.push(file);
        }
    }
    runner.report_times()?;
    Ok(modules)
}

pub fn compile(batch: &Batch, job: &Compilation) -> Result<Outcome> {
    let Compilation { target, settings, .. } = *job;
    let session = Session::new();
    let mut ir = session.read(&files::read(&batch.bitcode)?)?;
    let machine = Machine::new(target, job.first_version(), settings.opt_level)?;
    machine.adopt(&ir);
    let plan = Plan::new(job, &machine)?;
    let reflect = |ir: &Ir| reflect::reflect(ir, &machine, target, settings);
    let release_math = |ir: &Ir| link::release_math(ir, &machine, job, reflect);
    let mut runner = Runner::new(job, &machine, &plan, &release_math);

    runner.before_reflect(&mut ir)?;
    runner.stage("reflect", &mut ir, reflect)?;
    if differentiate::is_needed(&ir) {
        runner
            .stage("differentiate", &mut ir, |ir| differentiate::differentiate(&PassContext::new(ir, &machine), job))?;
    }
    runner.optimize(&mut ir)?;
    let mut ir = in_canonical_order(ir)?;
    let facts = if batch.wants_facts { facts::gather(&ir) } else { Vec::new() };
    let panics = runner.stage("lower", &mut ir, |ir| lower::lower(&PassContext::new(ir, &machine)))?;
    let versions = match runner
        .stage("validate", &mut ir, |ir| Ok(validate::validate(ir, target, batch.least.version, settings)))?
    {
        Ok(versions) => versions,
        Err(findings) => return Ok(Err(findings)),
    };
    // If code generation crashes, the report names this file.
    ir.write(&job.file("checkpoint.bc"))?;
    let parts = with_variants(&ir, &batch.parts);
    emit::prepare(&ir, &parts, settings)?;
    let needs = Needs::of(&ir, versions, least_mode(target, settings), settings);
    let mode = needs.of_module().with(batch.least);
    let generate = || {
        let parts = emit::generate(&ir, &parts, &panics, (target, mode.version), settings)?;
        let facts = facts::measure(&ir, facts).into_iter().map(|facts| (facts.name.clone(), facts)).collect();
        Ok(Vec::from_iter(parts.into_iter().map(|items| needs.fragment(items, mode, &facts))))
    };
    let fragments =
        runner.emit(&ir, mode, generate, |fragments| join::join(fragments, target, None, mode.version).ptx)?;
    runner.report_times()?;
    Ok(Ok(fragments))
}

/// A variant belongs to the part of its kernel.
fn with_variants(ir: &Ir, parts: &[Symbols]) -> Vec<Symbols> {
    let variants = Vec::from_iter(variants(ir).into_keys());
    let of_kernel = HashMap::<_, _>::from_iter(variants.iter().map(|entry| (plain_name(entry), entry)));
    let own =
        |part: &Symbols| Vec::from_iter(part.iter().filter_map(|it| of_kernel.get(it.as_str())).map(|&it| it.clone()));
    parts.iter().map(|part| part.iter().cloned().chain(own(part)).collect()).collect()
}

fn variants(ir: &Ir) -> HashMap<String, String> {
    ir.kernels().into_iter().filter_map(|it| Some((it.name(), it.text(VARIANT_ATTRIBUTE)?))).collect()
}

/// What follows numbers things in the order of the module, and can depend on the order in which LLVM lists the uses of a
/// value. Neither may show which parts were optimized together. So this sorts the first, and resets the second by reading
/// the module back.
fn in_canonical_order(ir: Ir) -> Result<Ir> {
    let (session, name, mut kernels) = (ir.session(), ir.name(), ir.kernels());
    kernels.sort_by_cached_key(|kernel| kernel.name());
    let ir = ir.with_functions_in_order(&kernels)?;
    ir.order_variables_by_use();
    session.read(&ir.bitcode()).inspect(|ir| ir.set_name(&name))
}

/// What each symbol asks of its module and of its launch.
struct Needs {
    least: Mode,
    versions: HashMap<String, Version>,
    long_functions: Vec<String>,
    stacks: HashMap<String, u64>,
    variants: HashMap<String, String>,
}

impl Needs {
    fn of(ir: &Ir, versions: HashMap<String, Version>, least: Mode, settings: &Settings) -> Self {
        let stacks =
            ir.kernels().into_iter().filter_map(|it| Some((it.name(), emit::stack::request(ir, it)?))).collect();
        Self { least, versions, long_functions: optimize::long_functions(ir, settings), stacks, variants: variants(ir) }
    }

    fn of_symbols<'n>(&self, names: impl Iterator<Item = &'n String>) -> Mode {
        let mode = |name| Mode {
            version: self.versions.get(name).copied().unwrap_or(self.least.version),
            has_long_function: self.long_functions.contains(name),
        };
        names.map(mode).fold(self.least, Mode::with)
    }

    fn of_module(&self) -> Mode {
        self.of_symbols(self.versions.keys().chain(&self.long_functions))
    }

    fn fragment(&self, items: Vec<Item>, mode: Mode, facts: &HashMap<String, Facts>) -> Fragment {
        let kernels = || items.iter().filter(|item| item.kind == ItemKind::Kernel).map(|item| &item.name);
        Fragment {
            stack_bytes: kernels().filter_map(|name| self.stacks.get(name)).copied().max(),
            facts: kernels().filter_map(|name| facts.get(name)).cloned().collect(),
            variants: kernels().filter_map(|name| Some((name.clone(), self.variants.get(name)?.clone()))).collect(),
            needs: self.of_symbols(items.iter().map(|item| &item.name)),
            mode,
            items,
        }
    }
}
