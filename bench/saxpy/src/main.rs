//! The example's saxpy beside nvcc's, and the time from an edit to embedded PTX. `./dev bench` runs each part.

mod counts;
mod edit;
mod time;

use std::path::Path;
use std::process::ExitCode;

use warpsmith::Bundle;

static KERNELS: Bundle = warpsmith::include_kernels!(example_kernel);

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: warpsmith-bench-saxpy counts CUDA_SOURCE | edit CHECKOUT SCRATCH_FOLDER | time NVCC_PTX";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let result = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["counts", source] => counts::print(Path::new(source)),
        ["edit", checkout, scratch] => edit::print(Path::new(checkout), Path::new(scratch)),
        ["time", ptx] => time::print(Path::new(ptx)),
        _ => Err(USAGE.into()),
    };
    result.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
