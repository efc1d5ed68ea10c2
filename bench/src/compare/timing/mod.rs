//! Time on a GPU.
//!
//! The goals are a geometric mean of 0.90 of nvcc's time and a worst kernel of 1.05, by this method:
//!
//! - Size: from about 200 MiB to 1 GiB of data. The exception is `nbody`, whose time grows as the square of its data.
//! - Check: about a thousand elements or rows of each build's output, against the CPU.
//! - Time: the median of 15 launches between events, after 0.1 s of warming up. The builds take turns, and the output
//!   is reset before each launch.
//! - Rate: each byte of input and output once; for the matrix products and `nbody`, the operations.
//! - Peak bandwidth: 2 × the memory's clock × its bus width, from the driver's attributes.
//! - Peak FLOP/s: 2 × the clock × the multiprocessors × the 64 or 128 `f32` lanes of one. For tensor cores, and where
//!   the driver gives no figure, it prints "unknown".

mod report;

use std::path::Path;
use std::sync::{Mutex, PoisonError, RwLock};
use std::time::Duration;
use std::{fs, thread};

use serde::{Deserialize, Serialize};
use warpsmith::Device;

use crate::compare::Result;
use crate::compare::peak::Peak;
use crate::compare::plan::{Choice, Plan, Set};
use crate::twins::{Build, Problem, Side};

/// The most memory that one kernel's data takes, on the host and on the GPU.
const BYTES_PER_KERNEL: u64 = 4 << 30;

/// How much to measure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// For a GPU.
    Full,
    /// The same steps at the tests' sizes, for the stand-in driver. Its times mean nothing.
    Rehearsal,
}

impl Mode {
    /// How long the device works before a kernel is timed, so that its clocks have risen, and then the rounds.
    pub(crate) fn effort(self) -> (Duration, usize) {
        if self == Self::Full { (Duration::from_millis(100), 15) } else { (Duration::ZERO, 2) }
    }
}

/// One kernel's launches.
#[derive(Serialize, Deserialize)]
struct Timed {
    kernel: String,
    size: Vec<u32>,
    /// Each build's launches in seconds, the shortest first.
    samples: Vec<Vec<f64>>,
}

/// Times the kernels on the first GPU, and prints a table for each set. A wrong result is an error, after the rest.
///
/// After each kernel, the times and the tables so far are saved in `folder`. A kernel that is there is not timed again.
pub fn print(choice: &Choice, mode: Mode, folder: Option<&Path>) -> Result<()> {
    if Device::cuda_count()? == 0 {
        return Err("there is no GPU to time; take `./dev gpu-pack` to a machine that has one".into());
    }
    let (sets, device) = (choice.plans()?, Device::cuda(0)?);
    let peak = Peak::of(&device);
    let timed = folder.map_or(Ok(Vec::new()), saved)?;

    let sides = sets.iter().map(|&(set, _)| load(set, &device)).collect::<Result<Vec<_>>>()?;
    let mut waiting = Vec::new();
    for ((set, plans), sides) in sets.iter().zip(&sides) {
        let cases = (set.suite().cases)();
        let is_open = |plan: &Plan| plan.case(&cases).runs_on(&device) && timed.iter().all(|it| it.kernel != plan.name);
        waiting.extend(plans.iter().filter(|plan| is_open(plan)).map(|&plan| (*set, plan, sides)));
    }

    // Making the inputs takes far longer than timing, so threads make them side by side, as readers of this lock. A
    // kernel is timed by a writer, which has the host and the GPU to itself.
    let (timed, waiting, failures) = (RwLock::new(timed), Mutex::new(waiting.into_iter()), Mutex::new(Vec::new()));
    let measure = |set, plan: &Plan, sides: &[Side]| -> Result<()> {
        let (size, mut problem) = {
            let _shared = timed.read().unwrap_or_else(PoisonError::into_inner);
            prepare(&device, set, plan, sides, mode)?
        };
        let mut timed = timed.write().unwrap_or_else(PoisonError::into_inner);
        let samples = time(&device, &mut *problem, sides, mode);
        // Freeing its buffers would disturb the next kernel's launches.
        drop(problem);
        timed.push(Timed { kernel: plan.name.to_owned(), size, samples: samples? });
        folder.map_or(Ok(()), |folder| save(folder, &timed, &report::text(&timed, &peak, mode)))
    };
    let next = || waiting.lock().unwrap().next();
    let threads = threads(&device);
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while let Some((set, plan, sides)) = next() {
                    if let Err(error) = measure(set, plan, sides) {
                        failures.lock().unwrap().push(format!("{}: {error}", plan.name));
                    }
                }
            });
        }
    });

    print!("Time on {device}.\n\n{}", report::text(&timed.into_inner()?, &peak, mode));
    let failures = failures.into_inner()?;
    if failures.is_empty() { Ok(()) } else { Err(format!("some kernels failed\n{}", failures.join("\n")).into()) }
}

/// One for each core, as far as the memory of the host and of the GPU allows.
fn threads(device: &Device) -> usize {
    let system = rustix::system::sysinfo();
    let host_bytes = system.totalram * u64::from(system.mem_unit);
    let kernels = host_bytes.min(device.properties().memory_bytes as u64) / BYTES_PER_KERNEL;
    thread::available_parallelism().map_or(1, usize::from).min(kernels as usize).max(1)
}

fn saved(folder: &Path) -> Result<Vec<Timed>> {
    let file = folder.join("times.json");
    let read = || -> Result<_> { Ok(serde_json::from_slice(&fs::read(&file)?)?) };
    if file.exists() { read().map_err(|error| format!("{}: {error}", file.display()).into()) } else { Ok(Vec::new()) }
}

/// The process may be killed at any moment, so each file is replaced whole.
fn save(folder: &Path, timed: &[Timed], tables: &str) -> Result<()> {
    fs::create_dir_all(folder)?;
    for (name, text) in [("times.md", tables), ("times.json", &serde_json::to_string(timed)?)] {
        fs::write(folder.join("new"), text)?;
        fs::rename(folder.join("new"), folder.join(name))?;
    }
    Ok(())
}

/// Each build that the set has for the device, in the order of [`Build::ALL`].
fn load(set: Set, device: &Device) -> Result<Vec<Side>> {
    let suite = set.suite();
    let has_stock = !suite.stock.images_for(device.compute_capability()).is_empty();
    Build::ALL[..2 + usize::from(has_stock)].iter().map(|&build| suite.load(build, device)).collect()
}

/// Makes the kernel's data, and checks each build's result.
fn prepare(device: &Device, set: Set, plan: &Plan, sides: &[Side], mode: Mode) -> Result<(Vec<u32>, Box<dyn Problem>)> {
    let cases = (set.suite().cases)();
    let case = plan.case(&cases);
    let size = if mode == Mode::Full { plan.time_size } else { &case.test_sizes[1] };
    let mut problem = case.prepare(device, size)?;
    for (side, build) in sides.iter().zip(Build::ALL) {
        problem.reset()?;
        let result = problem.launch(side).and_then(|()| problem.check_sample());
        result.map_err(|error| format!("{}'s build: {error}", build.name()))?;
    }
    Ok((size.to_vec(), problem))
}

fn time(device: &Device, problem: &mut dyn Problem, sides: &[Side], mode: Mode) -> Result<Vec<Vec<f64>>> {
    let stream = device.default_stream();
    let ((warm_up, rounds), start) = (mode.effort(), stream.record()?);
    // Each launch gets the same data, since some kernels work in place. The builds take turns at going first.
    let mut round = |number: usize| -> Result<Vec<_>> {
        let launch = |turn| {
            let build = (number + turn) % sides.len();
            problem.reset()?;
            let start = stream.record()?;
            problem.launch(&sides[build])?;
            Ok((build, start, stream.record()?))
        };
        (0..sides.len()).map(launch).collect()
    };
    while round(0)?[0].2.duration_since(&start)? < warm_up {}
    // Nothing waits from here on, and one round is not counted. So the host is ahead, and its time is not measured.
    let rounds = (0..=rounds).map(round).collect::<Result<Vec<_>>>()?;

    let mut samples = vec![Vec::new(); sides.len()];
    for (build, start, end) in rounds[1..].iter().flatten() {
        samples[*build].push(end.duration_since(start)?.as_secs_f64());
    }
    samples.iter_mut().for_each(|samples| samples.sort_by(f64::total_cmp));
    Ok(samples)
}
