//! Differentiates batches of programs in both directions, and compares that with finite differences on the device.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::{env, fs};

use warpsmith::{Device, Grid, RawModule};
use warpsmith_build::{Error, Kernels, Plugin};
use warpsmith_device::ad::{self, Mismatch, Scalar};
use warpsmith_generator::Result;
use warpsmith_generator::programs::gradients::{self, DIRECTIONS};
use warpsmith_generator::programs::{self, Input};
use warpsmith_test_support::on_real_gpu;

use crate::settings::Overrides;
use crate::{keep, pieces};

/// A batch is built again without its refused programs.
const BATCH_SIZE: u64 = 5;
/// The points at which each program is differentiated.
const POINTS: usize = 6;

/// How often each thing has happened.
#[derive(Default)]
struct Tally {
    programs: BTreeMap<String, usize>,
    gradients: BTreeMap<&'static str, usize>,
    faults: usize,
}

/// Returns the number of differences and failures.
pub fn run(seeds: Range<u64>, overrides: &Overrides, work: &Path) -> Result<usize> {
    let (enzyme, mut tally) = (env::var_os("WARPSMITH_ENZYME").filter(|path| !path.is_empty()), Tally::default());
    if enzyme.is_none() {
        println!("SKIPPED without WARPSMITH_ENZYME: the gradients in reverse");
    }
    for seeds in pieces(seeds.clone(), BATCH_SIZE) {
        let (batch, before) = (seeds.start / BATCH_SIZE, tally.faults);
        let target = overrides.target.as_deref().unwrap_or(["sm_75", "sm_90"][batch as usize % 2]);
        let opt_level = overrides.opt_level.unwrap_or(if batch % 5 == 4 { 0 } else { 3 });
        let kernels = Kernels::at(work).out_dir(work).targets([target]).opt_level(opt_level).fma(false);
        let kernels = enzyme.iter().fold(kernels, |kernels, path| kernels.plugin(Plugin::enzyme(path)));
        let compared = build(Vec::from_iter(seeds.clone()), &kernels, enzyme.is_some(), work, &mut tally).and_then(
            |(seeds, ptx)| {
                let module = if on_real_gpu() { Device::auto()? } else { Device::emulator(target)? }.load_ptx(&ptx)?;
                seeds
                    .into_iter()
                    .try_for_each(|seed| compare(&module, seed, 2 + usize::from(enzyme.is_some()), &mut tally))
            },
        );
        if let Err(error) = compared {
            println!("{error}");
            tally.faults += 1;
        }
        let verdict = if tally.faults == before { "agree".into() } else { keep(work)? };
        println!("gradients {seeds:?} with --target={target} --opt-level={opt_level}: {verdict}");
    }
    tally.programs.iter().for_each(|(what, count)| println!("{count} programs {what}"));
    tally.gradients.iter().for_each(|(what, count)| println!("{count} gradients {what}"));
    println!("{} programs, {} differences or failures", seeds.end - seeds.start, tally.faults);
    Ok(tally.faults)
}

/// Returns the seeds that are not refused, and their PTX.
fn build(
    mut seeds: Vec<u64>,
    kernels: &Kernels,
    with_reverse: bool,
    work: &Path,
    tally: &mut Tally,
) -> Result<(Vec<u64>, String)> {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize()?;
    // With the checkout's versions, cargo has nothing to download.
    fs::write(work.join("Cargo.lock"), fs::read(checkout.join("Cargo.lock"))?)?;
    // A GPU reserves a tape for each thread that it can hold, so there the longest nests may not fit.
    let (device, tape_bytes) = (checkout.join("device"), if on_real_gpu() { 100_000 } else { 480_000 });
    loop {
        for (name, text) in gradients::kernel_crate(&seeds, &device.to_string_lossy(), with_reverse, tape_bytes) {
            fs::write(work.join(name), text)?;
        }
        let problems = match kernels.try_compile() {
            Ok(built) => {
                let ptx = fs::read_to_string(built.images().next().ok_or("there is no image")?.1)?;
                return Ok((seeds, ptx));
            }
            Err(Error::Invalid(problems)) => Vec::from_iter(problems.iter().map(ToString::to_string)),
            Err(other) => return Err(other.into()),
        };
        let count = seeds.len();
        seeds.retain(|seed| {
            let Some(own) = problems.iter().find(|it| it.contains(&format!("kernel `p{seed}_"))) else { return true };
            let reason = own.lines().next().unwrap_or_default();
            println!("program {seed} is refused: {reason}");
            *tally.programs.entry(format!("are refused: {reason}")).or_default() += 1;
            false
        });
        if seeds.len() == count {
            return Err(problems.join("\n").into());
        }
        if seeds.is_empty() {
            return Ok((seeds, ".version 7.0\n.target sm_75\n.address_size 64\n".into()));
        }
    }
}

fn compare(module: &RawModule, seed: u64, directions: usize, tally: &mut Tally) -> Result<()> {
    let (mut random, has_f32) = (fastrand::Rng::with_seed(seed), gradients::program(seed).contains("f32"));
    let (mut given, results) = (module.device().zeros(12)?, module.device().zeros::<f64>(5)?);
    let (mut is_confirmed, before) = (false, tally.faults);
    for words in &programs::inputs()[..POINTS] {
        let x = [(); 4].map(|()| f64::from(3.0 * random.f32() - 1.0));
        let mut launch = |direction: &str, x: [f64; 4], words: &Input| -> Result<Vec<f64>> {
            given.copy_from_slice(&[&x.map(f64::to_bits)[..], words].concat())?;
            // SAFETY: these are the kernel's two parameters.
            unsafe {
                module.launch_raw(
                    &format!("p{seed}_{direction}"),
                    Grid::new(1, 1),
                    &[&given.address(), &results.address()],
                )
            }?;
            Ok(results.download()?)
        };
        let all = DIRECTIONS[..directions].iter().map(|it| launch(it, x, words)).collect::<Result<Vec<_>>>()?;
        let mut values = BTreeMap::new();
        for (direction, found) in DIRECTIONS.iter().zip(&all).skip(1) {
            let value_at = |x: [f64; 4]| {
                *values
                    .entry(x.map(f64::to_bits))
                    .or_insert_with(|| launch(DIRECTIONS[0], x, words).map_or(f64::NAN, |it| it[4]))
            };
            let gradient = [0, 1, 2, 3].map(|axis| found[axis]);
            let checked =
                if has_f32 { check::<f32>(value_at, x, gradient) } else { check::<f64>(value_at, x, gradient) };
            let outcome = match checked {
                _ if found[4].to_bits() != all[0][4].to_bits() => {
                    Err(format!("its value is {}, not {}", found[4], all[0][4]))
                }
                Ok(()) if gradient == [0.0; 4] => Ok("agree, and are zero"),
                Ok(()) => Ok("agree"),
                Err(_) if gradient.iter().any(|it| !it.is_finite()) => Ok("are infinite or NaN"),
                Err(mismatch) if mismatch.is_inconclusive() => Ok("are where finite differences cannot tell"),
                Err(mismatch) => Err(mismatch.to_string()),
            };
            is_confirmed |= outcome == Ok("agree");
            let outcome = outcome.unwrap_or_else(|how| {
                println!("program {seed} {direction} at {x:?}: {how}");
                tally.faults += 1;
                "differ"
            });
            *tally.gradients.entry(outcome).or_default() += 1;
        }
    }
    let outcome = if tally.faults > before {
        "differ"
    } else if is_confirmed {
        "agree"
    } else {
        "have no point that tells"
    };
    *tally.programs.entry(outcome.into()).or_default() += 1;
    Ok(())
}

/// With the steps and the tolerance for the narrowest float of the program.
fn check<T: Scalar + Into<f64>>(
    mut f: impl FnMut([f64; 4]) -> f64,
    x: [f64; 4],
    gradient: [f64; 4],
) -> std::result::Result<(), Mismatch> {
    ad::check(|x: &[T; 4]| f(x.map(Into::into)), x.map(T::from_f64), gradient.map(T::from_f64))
}
