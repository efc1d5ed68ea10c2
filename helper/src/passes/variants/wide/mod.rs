//! The wide variant of an element-wise kernel, in which a thread moves up to 16 bytes at a time.
//!
//! A *stream* is a slice of which thread `i` touches only the bytes from `i * stride` to `(i + 1) * stride`. If a kernel writes
//! only streams and its threads do not meet, any thread can do the work of any other. A thread of the variant loads the parts of
//! several neighbours into registers, runs the kernel's body for each, and stores the results together.

mod build;
mod staging;
mod streams;
mod threads;

use warpsmith_abi::variant::Operation::{Add, AtLeast, Div, Less, Max, Min, Mul};
use warpsmith_abi::variant::{Argument, Step, WIDEST_ACCESS};

pub use build::{BODY, build};
use streams::Stream;
use threads::Threads;

use super::parameters::Parameter;
use super::plan::Plan;
use super::ranges::{Range, Ranges};
use crate::analysis::{Flow, PostDominators, SpecialRegister};
use crate::llvm::Ir;

/// With fewer threads than this a launch leaves most of a GPU idle already, and gets the plain entry.
const MIN_THREADS: i64 = 1 << 14;
/// A longer body is bound by arithmetic and not by memory, and gains little.
const MAX_BODY: usize = 80;
/// The instructions of all copies of the body.
const MAX_COPIED: usize = 400;
/// What a thread may hold of one stream.
const MAX_BYTES: u32 = 64;
/// And of all. That takes half of the registers which the largest block leaves it.
const MAX_TOTAL_BYTES: u32 = 128;

/// Why a kernel has no such variant.
type Refusal = &'static str;
const HEAVY: Refusal = "each thread has a loop or much to compute";

pub struct Wide<'c> {
    pub plan: Plan<'c>,
    pub blocks: Range,
    threads: Threads<'c>,
    streams: Vec<Stream<'c>>,
    /// How many threads' work one does.
    factor: u32,
    arguments: Arguments,
}

/// Places among the variant's further arguments.
struct Arguments {
    /// The threads that do the work of several. Each that is left over has one more thread.
    whole: usize,
    /// What such a thread adds to its index, for that of the one that it stands for.
    skipped: usize,
    /// The threads of the plain launch that have work.
    count: usize,
    plain_blocks: usize,
}

pub fn plan<'c>(
    ir: &Ir<'c>,
    parameters: &[Parameter],
    (flow, joins): (&Flow<'c>, &PostDominators),
    ranges: &mut Ranges<'_, 'c>,
    mut plan: Plan<'c>,
) -> Result<Wide<'c>, Refusal> {
    let threads = Threads::find(flow, ranges, &mut plan)?;
    let streams = streams::find(ir, parameters, (flow, joins), ranges, &threads)
        .map_err(|why| if flow.loops().is_empty() { why } else { HEAVY })?;
    if threads.reads_own_indices {
        return Err("it reads the thread's or the block's own index, and declares no `block`");
    }
    let (mut factor, most) =
        (WIDEST_ACCESS as u32, |of: &dyn Fn(&Stream) -> u32| streams.iter().map(of).max().unwrap_or(0));
    factor /= most(&|stream| stream.unit(1));
    let may_copy = flow.loops().is_empty() && threads.body_size <= MAX_BODY;
    let bytes = (most(&|it| it.stride), streams.iter().map(|it| it.stride).sum::<u32>());
    let fits = |factor: u32| factor * bytes.0 <= MAX_BYTES && factor * bytes.1 <= MAX_TOTAL_BYTES;
    while factor > 1 && !(may_copy && factor as usize * threads.body_size <= MAX_COPIED && fits(factor)) {
        factor /= 2;
    }
    if streams.iter().all(|stream| stream.unit(factor) <= stream.align) {
        return Err(if may_copy { "its accesses are as wide as they can be" } else { HEAVY });
    }
    let (blocks, arguments) =
        demand(ranges, &mut plan, threads.count, &streams, factor).ok_or("its buffers may be too large")?;
    Ok(Wide { plan, blocks, threads, streams, factor, arguments })
}

/// Adds what the launch must satisfy. Returns the variant's blocks.
fn demand<'c>(
    ranges: &mut Ranges<'_, 'c>,
    plan: &mut Plan<'c>,
    count: Range,
    streams: &[Stream<'c>],
    factor: u32,
) -> Option<(Range, Arguments)> {
    let count = ranges.intervals.apply_constant(AtLeast, count, MIN_THREADS)?;
    for stream in streams {
        let index = stream.parameter as u8;
        let misalignment = ranges.misalignment(index, stream.unit(factor).into())?;
        let length = ranges.input(Step::Read(index + 1, 0, 8), [0, i64::MAX], 0)?;
        let intervals = &mut ranges.intervals;
        let elements = intervals.apply_constant(Mul, count, (stream.stride / stream.element_size).into())?;
        let is_short = intervals.apply(Less, length, elements)?;
        let faults = intervals.apply(Max, misalignment, is_short)?;
        let faults = if stream.may_be_empty { intervals.apply(Min, faults, length)? } else { faults };
        plan.ranges.push(intervals.apply_constant(Mul, count, stream.largest_factor)?);
        plan.ranges.push(ranges.demand_zero(faults)?);
    }
    let (block, plain_blocks) =
        (ranges.register(SpecialRegister::Ntid(0))?, ranges.register(SpecialRegister::Nctaid(0))?);
    let intervals = &mut ranges.intervals;
    let whole = intervals.apply_constant(Div, count, factor.into())?;
    let skipped = intervals.apply_constant(Mul, whole, i64::from(factor) - 1)?;
    let threads = intervals.minus(count, skipped)?;
    let spare = intervals.apply_constant(Add, block, -1)?;
    let blocks = intervals.apply(Add, threads, spare).and_then(|it| intervals.apply(Div, it, block))?;
    // The index of a thread that has no work does not wrap either.
    plan.ranges.push(intervals.apply(Add, count, block)?);
    let [whole, skipped, count, plain_blocks] =
        [whole, skipped, count, plain_blocks].map(|it| plan.argument(Argument::Value, it));
    Some((blocks, Arguments { whole, skipped, count, plain_blocks }))
}
