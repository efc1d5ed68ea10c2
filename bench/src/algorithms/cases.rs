//! What is compared. Each case has a `CASE` of its name in `bench/cuda/algorithms`.

use std::cmp::Ordering;
use std::ops::Add;

use warpsmith::{Device, Result};
use warpsmith_algorithms::Algorithms;

use super::cub::Family;
use super::expected::{self, Results};
use super::inputs::{Inputs, any, real, runs, summand};
use super::problem::Outputs;

/// What a call takes and gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Reduce,
    ReduceWithIndex,
    Segmented,
    Scan,
    Sort,
    Select,
    Partition,
    RunLengths,
    Histogram { bins: usize },
}

/// One algorithm on one type.
pub struct Case {
    /// As `--case` takes it.
    pub name: &'static str,
    pub shape: Shape,
    pub inputs: fn(&Device, usize) -> Result<Inputs>,
    pub ours: fn(&Algorithms, &Inputs, &mut Outputs) -> warpsmith_algorithms::Result<()>,
    pub expected: fn(&Inputs) -> Result<Results>,
}

impl Case {
    pub fn family(&self) -> Family {
        match self.shape {
            Shape::Reduce | Shape::ReduceWithIndex => Family::REDUCE,
            Shape::Segmented => Family::SEGMENTED,
            Shape::Scan => Family::SCAN,
            Shape::Sort => Family::SORT,
            Shape::Select | Shape::Partition | Shape::RunLengths => Family::SELECT,
            Shape::Histogram { .. } => Family::HISTOGRAM,
        }
    }
}

/// The cases whose names start with one of these, or all if there is none.
pub fn choose(names: &[String]) -> crate::compare::Result<Vec<&'static Case>> {
    if let Some(name) = names.iter().find(|name| !CASES.iter().any(|case| case.name.starts_with(*name))) {
        let known = Vec::from_iter(CASES.iter().map(|case| case.name)).join(", ");
        return Err(format!("no case's name starts with `{name}`; choose from {known}").into());
    }
    Ok(CASES.iter().filter(|case| names.is_empty() || names.iter().any(|name| case.name.starts_with(name))).collect())
}

macro_rules! reduce {
    ($name:literal, $method:ident, $type:ty, $value:expr, $combine:expr) => {
        Case {
            name: $name,
            shape: Shape::Reduce,
            inputs: |device, len| Inputs::new::<$type>(device, len, $value),
            ours: |it, inputs, out| it.$method(&*inputs.values.cast::<$type>()?, out.first.cast_mut::<$type>()?),
            expected: |inputs| expected::reduce::<$type>(inputs, $combine),
        }
    };
}

macro_rules! reduce_with_index {
    ($name:literal, $method:ident, $type:ty, $value:expr, $beats:expr) => {
        Case {
            name: $name,
            shape: Shape::ReduceWithIndex,
            inputs: |device, len| Inputs::new::<$type>(device, len, $value),
            ours: |it, inputs, out| {
                let (best, index) = (out.first.cast_mut::<$type>()?, out.second.cast_mut::<u32>()?);
                it.$method(&*inputs.values.cast::<$type>()?, best, index)
            },
            expected: |inputs| expected::best::<$type>(inputs, $beats),
        }
    };
}

macro_rules! segmented {
    ($name:literal, $method:ident, $type:ty, $value:expr, $mean_len:literal, $combine:expr) => {
        Case {
            name: $name,
            shape: Shape::Segmented,
            inputs: |device, len| Inputs::new::<$type>(device, len, $value)?.with_segments($mean_len),
            ours: |it, inputs, out| {
                it.$method(&*inputs.values.cast::<$type>()?, &inputs.offsets, out.first.cast_mut::<$type>()?)
            },
            expected: |inputs| expected::segments::<$type>(inputs, $combine),
        }
    };
}

macro_rules! in_place {
    ($name:literal, $shape:ident, $method:ident, $type:ty, $value:expr, $expected:expr) => {
        Case {
            name: $name,
            shape: Shape::$shape,
            inputs: |device, len| Inputs::new::<$type>(device, len, $value),
            ours: |it, _, out| it.$method(out.first.cast_mut::<$type>()?),
            expected: $expected,
        }
    };
}

macro_rules! sort_pairs {
    ($name:literal, $type:ty) => {
        Case {
            name: $name,
            shape: Shape::Sort,
            inputs: |device, len| Inputs::new(device, len, any::<$type>)?.with_payloads(any::<$type>),
            ours: |it, _, out| it.sort_pairs(out.first.cast_mut::<$type>()?, out.second.cast_mut::<$type>()?),
            expected: expected::sort_pairs::<$type>,
        }
    };
}

/// `histogram.cuh` has the same ranges.
macro_rules! histogram {
    ($name:literal, $type:ty, $value:expr, $range:expr, $bins:literal, $bin:expr) => {
        Case {
            name: $name,
            shape: Shape::Histogram { bins: $bins },
            inputs: |device, len| Inputs::new::<$type>(device, len, $value),
            ours: |it, inputs, out| {
                it.histogram_even(&*inputs.values.cast::<$type>()?, $range, out.first.cast_mut::<u32>()?)
            },
            expected: |inputs| expected::histogram::<$type>(inputs, $bins, $bin),
        }
    };
}

/// Those of a family are together.
static CASES: [Case; 25] = [
    reduce!("sum_u32", sum_into, u32, any, u32::wrapping_add),
    reduce!("sum_f32", sum_into, f32, summand, |a, b| a + b),
    reduce!("sum_f64", sum_into, f64, summand, |a, b| a + b),
    reduce!("min_f32", min_into, f32, real, f32::min),
    reduce!("max_i32", max_into, i32, any, i32::max),
    reduce_with_index!("arg_min_f32", arg_min_into, f32, real, f32::lt),
    reduce_with_index!("arg_max_u32", arg_max_into, u32, any, u32::gt),
    segmented!("segmented_sum_f32", segmented_sum, f32, summand, 1000, |a, b| a + b),
    segmented!("segmented_min_i32", segmented_min, i32, any, 50, i32::min),
    in_place!("inclusive_sum_u32", Scan, inclusive_sum, u32, any, |it| expected::scan(it, None, u32::wrapping_add)),
    in_place!("exclusive_sum_f32", Scan, exclusive_sum, f32, summand, |it| expected::scan(it, Some(0_f32), f32::add)),
    in_place!("inclusive_sum_u64", Scan, inclusive_sum, u64, any, |it| expected::scan(it, None, u64::wrapping_add)),
    in_place!("sort_u32", Sort, sort, u32, any, |it| expected::sort(it, u32::cmp)),
    in_place!("sort_descending_f32", Sort, sort_descending, f32, real, |it| expected::sort(it, descending)),
    in_place!("sort_u64", Sort, sort, u64, any, |it| expected::sort(it, u64::cmp)),
    in_place!("sort_u16", Sort, sort, u16, any, |it| expected::sort(it, u16::cmp)),
    sort_pairs!("sort_pairs_u32", u32),
    sort_pairs!("sort_pairs_u64", u64),
    Case {
        name: "select_u32",
        shape: Shape::Select,
        inputs: |device, len| Inputs::new(device, len, any::<u32>)?.with_flags(),
        ours: |it, inputs, out| {
            it.select_into(&*inputs.values.cast::<u32>()?, &inputs.flags, out.first.cast_mut::<u32>()?, &mut out.count)
        },
        expected: expected::select,
    },
    Case {
        name: "partition_u32",
        shape: Shape::Partition,
        inputs: |device, len| Inputs::new(device, len, any::<u32>)?.with_flags(),
        ours: |it, inputs, out| {
            let (selected, rejected) = (out.first.cast_mut::<u32>()?, out.second.cast_mut::<u32>()?);
            it.partition_into(&*inputs.values.cast::<u32>()?, &inputs.flags, selected, rejected, &mut out.count)
        },
        expected: expected::partition,
    },
    Case {
        name: "unique_u32",
        shape: Shape::Select,
        inputs: |device, len| Inputs::new(device, len, runs()),
        ours: |it, inputs, out| {
            it.unique_into(&*inputs.values.cast::<u32>()?, out.first.cast_mut::<u32>()?, &mut out.count)
        },
        expected: expected::unique,
    },
    Case {
        name: "run_lengths_u32",
        shape: Shape::RunLengths,
        inputs: |device, len| Inputs::new(device, len, runs()),
        ours: |it, inputs, out| {
            let (firsts, lengths) = (out.first.cast_mut::<u32>()?, out.second.cast_mut::<u32>()?);
            it.run_lengths_into(&*inputs.values.cast::<u32>()?, firsts, lengths, &mut out.count)
        },
        expected: expected::run_lengths,
    },
    histogram!("histogram_u8", u8, any, 0..=255, 256, usize::from),
    histogram!("histogram_f32", f32, fastrand::Rng::f32, 0.0..1.0, 256, |it| (it * 256.0) as usize),
    histogram!("histogram_i32", i32, |random| random.i32(0..1_000_000), 0..1_000_000, 1000, |it| it as usize / 1000),
];

fn descending(a: &f32, b: &f32) -> Ordering {
    b.total_cmp(a)
}
