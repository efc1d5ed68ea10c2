//! Time on a GPU.
//!
//! Both sides' scratch memory is allocated beforehand. They take turns, and each call has its own pair of events, with
//! its input restored before the first. A figure is the median of a side's calls. The results of the last calls must be
//! equal in every bit.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{process, thread};

use warpsmith::Device;
use warpsmith_algorithms::Algorithms;

use super::Side;
use super::cases::Case;
use super::cub::Cub;
use super::problem::{self, Problem};
use super::report::Ratios;
use crate::compare::Result;
use crate::compare::goals::Goal;
use crate::compare::table::Table;
use crate::compare::timing::Mode;

const GOAL: Goal = Goal { mean: f64::INFINITY, worst: Some(1.05) };

const FULL_LOG_LEN: u32 = 28;
const REHEARSAL_LOG_LEN: u32 = 14;
/// A sort of 64-bit pairs takes five arrays of them: the input, and each side's data and spare. One more is for the rest.
const BYTES_PER_ELEMENT: usize = 6 * 16;

const TIME_LIMIT: Duration = Duration::from_secs(120);

/// Times the cases on the first GPU, and prints a table. A wrong result is an error, after the rest.
///
/// Without `log_len` the inputs have 2^28 elements, or as many as the GPU's memory allows. `libraries` is a folder
/// that [`export`](super::cub::export) has filled.
pub fn print(cases: &[&'static Case], mode: Mode, log_len: Option<u32>, libraries: Option<&Path>) -> Result<()> {
    if Device::cuda_count()? == 0 {
        return Err("there is no GPU to time; take `./dev gpu-pack` to a machine that has one".into());
    }
    let device = Device::cuda(0)?;
    let most = (device.free_bytes()? / BYTES_PER_ELEMENT).max(1).ilog2();
    let log_len = log_len.unwrap_or(most.min(if mode == Mode::Full { FULL_LOG_LEN } else { REHEARSAL_LOG_LEN }));

    let mut table = Table::new(1, ["Case", "Warpsmith, µs", "CUB, µs", "Ratio", "Spread", "Elements a nanosecond"]);
    let (mut ratios, mut failures, mut sm) = (Vec::new(), Vec::new(), 0);
    for cases in cases.chunk_by(|a, b| a.family() == b.family()) {
        let cub = Cub::open(&device, cases[0].family(), libraries)?;
        sm = cub.sm;
        for case in cases {
            match time(case, &device, &cub, 1 << log_len, mode) {
                Ok(samples) => {
                    let [ours, theirs] = samples.each_ref().map(|it| it[it.len() / 2]);
                    let [a, b] = samples.each_ref().map(|it| it[it.len() * 3 / 4] - it[it.len() / 4]);
                    table.push([
                        case.name.to_owned(),
                        format!("{:.1}", 1e6 * ours),
                        format!("{:.1}", 1e6 * theirs),
                        format!("{:.3}", ours / theirs),
                        format!("{:.1}%", 100.0 * f64::max(a / ours, b / theirs)),
                        format!("{:.1}", f64::from(1 << log_len) / ours / 1e9),
                    ]);
                    ratios.push((case.name, ours / theirs));
                }
                Err(error) => failures.push(format!("- {}: {error}", case.name)),
            }
        }
    }

    println!(
        "Each time is the median of {} calls on 2^{log_len} elements, by events, on {device}.\n\
         CUB is compiled for sm_{sm}. The spread is the range of the middle half of a side's calls.\n",
        mode.effort().1
    );
    if mode == Mode::Rehearsal {
        println!("This is a rehearsal at a small size, so its times mean nothing.\n");
    }
    print!("{table}\n{}", Ratios { title: "Time", goal: GOAL, cases: ratios }.verdict());
    if failures.is_empty() { Ok(()) } else { Err(format!("some cases failed\n{}", failures.join("\n")).into()) }
}

/// Each side's calls in seconds, the shortest first.
fn time(case: &'static Case, device: &Device, cub: &Cub, len: usize, mode: Mode) -> Result<[Vec<f64>; 2]> {
    let _running = abort_if_stuck(case.name);
    let (mut problem, algorithms) = (Problem::new(case, device, len)?, Algorithms::new(device)?);
    let (stream, (warm_up, rounds)) = (device.default_stream(), mode.effort());
    // The sides take turns at going first.
    let mut round = |number: usize| -> Result<Vec<_>> {
        let call = |turn: usize| {
            let side = Side::BOTH[(number + turn) % 2];
            problem.reset(side)?;
            let start = stream.record()?;
            if side == Side::Ours { problem.start_ours(&algorithms) } else { problem.start_cub(cub) }?;
            Ok((side, start, stream.record()?))
        };
        (0..2).map(call).collect()
    };
    // The first round compiles the kernels and allocates the scratch memory.
    round(0)?;
    let start = stream.record()?;
    while round(0)?[1].2.duration_since(&start)? < warm_up {}
    // Nothing waits from here on, and one round is not counted. So the host is ahead, and its time is not measured.
    let rounds = (0..=rounds).map(round).collect::<Result<Vec<_>>>()?;

    let mut samples = <[Vec<f64>; 2]>::default();
    for (side, start, end) in rounds[1..].iter().flatten() {
        samples[*side as usize].push(end.duration_since(start)?.as_secs_f64());
    }
    samples.iter_mut().for_each(|samples| samples.sort_by(f64::total_cmp));
    problem::compare(&problem.results(Side::Ours)?, &problem.results(Side::Cub)?, "CUB")?;
    Ok(samples)
}

/// Ends the process unless the result is dropped in time. A look-back that hangs would hold the GPU from all later
/// steps of a pack.
fn abort_if_stuck(case: &'static str) -> Sender<()> {
    let (running, ended) = mpsc::channel();
    thread::spawn(move || {
        if ended.recv_timeout(TIME_LIMIT) == Err(RecvTimeoutError::Timeout) {
            eprintln!("error: {case} has no end after {TIME_LIMIT:?}; a kernel may hang");
            process::abort();
        }
    });
    running
}
