//! Times the host's cost of a typed launch beside a bare cudarc launch of the same kernel with the same arguments.
//!
//! With `WARPSMITH_DEVICE=cuda` it uses the first GPU. Otherwise it starts itself again on the stand-in driver, with
//! kernels switched off there, so that little but the two launch paths is left. It fails if a ratio is above the limit.
//! `--rehearse` takes the same steps for a few rounds, in any build, and judges no ratio.

use std::error::Error;
use std::hint::black_box;
use std::process::{Command, ExitCode};
use std::time::Instant;

use cudarc::driver::{CudaContext, CudaFunction, CudaSlice, CudaStream, LaunchConfig, PushKernelArg};
use execution_kernels::launch_cost::saxpy;
use warpsmith::{Bundle, Grid, Stream};
use warpsmith_stand_in_driver::{StandIn, on_real_gpu};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

static KERNELS: Bundle = warpsmith::include_kernels!(launch_cost);

/// The most that a typed launch may cost, in bare launches.
const LIMIT: f64 = 1.1;
/// Just enough for the wide variant, so that a typed launch starts that.
const LEN: usize = 1 << 14;
/// Few enough for a GPU's queue, so that no launch waits for room.
const BATCH: usize = 200;
const ROUNDS: usize = 600;
/// The first rounds load the kernel and warm the caches.
const UNCOUNTED_ROUNDS: usize = 30;
/// The last one's grid changes with each launch, so that it runs the variant's steps.
const SIDES: [&str; 4] =
    ["bare cudarc", "typed, with buffers", "typed, with cudarc's slices", "typed, with new numbers"];
const ON_STAND_IN: &str = "--on-stand-in";

fn main() -> Result<ExitCode> {
    if std::env::args().any(|argument| argument == "--rehearse") {
        return compare(true, 1, 3, 1).map(|_| ExitCode::SUCCESS);
    }
    if cfg!(debug_assertions) {
        return Err("an unoptimized build measures nothing of use; build with `--release`".into());
    }
    let runs_kernels = !std::env::args().any(|argument| argument == ON_STAND_IN);
    let is_within_limit = if runs_kernels && !on_real_gpu() {
        let mut command = Command::new(std::env::current_exe()?);
        StandIn::new().without_kernels().apply(command.arg(ON_STAND_IN)).status()?.success()
    } else {
        compare(runs_kernels, UNCOUNTED_ROUNDS, ROUNDS, BATCH)?
    };
    Ok(if is_within_limit { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn compare(runs_kernels: bool, uncounted: usize, counted: usize, batch: usize) -> Result<bool> {
    // The runtime's error names the cure where cudarc would panic.
    let device = warpsmith::Device::cuda(0)?;
    // With one stream cudarc keeps no events, so this is its cheapest launch.
    let context = CudaContext::new(0)?;
    let theirs = context.default_stream();
    let (stream, module) = (Stream::from_cudarc(&theirs)?, device.load(&KERNELS)?);
    let image = KERNELS.images_for(device.compute_capability())[0];
    let function = context.load_module(image.ptx().into())?.load_function("saxpy")?;

    let (x, mut y, mut other_y) = (device.upload(&[1.0; LEN])?, device.zeros(LEN)?, device.zeros(LEN)?);
    let their_x = theirs.clone_htod(&[1.0_f32; LEN])?;
    let (mut bare_y, mut typed_y) = (theirs.alloc_zeros(LEN)?, theirs.alloc_zeros(LEN)?);
    let grid = || Grid::cover(black_box(LEN));
    let mut rounds = Vec::new();
    for round in 0..uncounted + counted {
        let (mut times, mut spare) = ([0.0; SIDES.len()], 0);
        // Each goes first equally often.
        for side in (0..SIDES.len()).map(|turn| (round + turn) % SIDES.len()) {
            times[side] = match side {
                0 => time(batch, || bare_launch(&theirs, &function, &their_x, &mut bare_y)),
                1 => time(batch, || Ok(module.launch(saxpy, grid(), (2.0, &x, &mut y))?)),
                2 => time(batch, || Ok(module.launch_on(&stream, saxpy, grid(), (2.0, &their_x, &mut typed_y))?)),
                _ => time(batch, || {
                    spare ^= 32;
                    Ok(module.launch(saxpy, Grid::cover(LEN + spare), (2.0, &x, &mut other_y))?)
                }),
            }?;
            device.synchronize()?;
        }
        rounds.push(times);
    }

    let expected = if runs_kernels { (2 * batch * rounds.len()) as f32 } else { 0.0 };
    if [theirs.clone_dtoh(&bare_y)?, y.download()?, theirs.clone_dtoh(&typed_y)?, other_y.download()?]
        != [[expected; LEN]; 4]
    {
        return Err("the kernels did not compute what they should".into());
    }
    println!("Host time of a launch on {device}: medians of {counted} interleaved rounds of {batch} launches");
    Ok(report(&rounds[uncounted..]))
}

fn bare_launch(stream: &CudaStream, saxpy: &CudaFunction, x: &CudaSlice<f32>, y: &mut CudaSlice<f32>) -> Result {
    let (x_len, y_len, blocks) = (x.len(), y.len(), black_box(LEN as u32).div_ceil(32));
    let config = LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (32, 1, 1), shared_mem_bytes: 0 };
    // SAFETY: these are the kernel's parameters and its block, and the slices have equal lengths.
    unsafe { stream.launch_builder(saxpy).arg(&2.0_f32).arg(x).arg(&x_len).arg(y).arg(&y_len).launch(config) }?;
    Ok(())
}

/// Nanoseconds for each call of a batch.
fn time(batch: usize, mut launch: impl FnMut() -> Result) -> Result<f64> {
    let start = Instant::now();
    (0..batch).try_for_each(|_| launch())?;
    Ok(start.elapsed().as_secs_f64() * 1e9 / batch as f64)
}

/// Ratios are taken within a round, so that a change in the machine's speed cancels out.
fn report(rounds: &[[f64; SIDES.len()]]) -> bool {
    let median = |of: &dyn Fn(&[f64; SIDES.len()]) -> f64| {
        let mut values: Vec<_> = rounds.iter().map(of).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    let mut worst = 0.0_f64;
    println!("{:<28} {:>8} {:>6}", "launch", "ns", "ratio");
    for (side, name) in SIDES.into_iter().enumerate() {
        let ratio = median(&|times| times[side] / times[0]);
        println!("{name:<28} {:>8.0} {ratio:>6.2}", median(&|times| times[side]));
        worst = worst.max(ratio);
    }
    println!("{} the limit of {LIMIT}", if worst <= LIMIT { "within" } else { "ABOVE" });
    worst <= LIMIT
}
