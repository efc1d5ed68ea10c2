//! Times builds under a real cargo: a cold one, one after an edit beside nvcc, ones of many kernels and of long ones.
//! It also measures the PTX that variants add.
//!
//! Usage: `warpsmith-bench-build-time CHECKOUT SCRATCH [cold] [edit] [scale] [growth] [variants] [optimized]`. With no
//! part named it runs all but the last.

mod cold;
mod edit;
mod growth;
mod process;
mod project;
mod scale;
mod variants;

use std::path::Path;
use std::process::ExitCode;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
/// Takes the checkout and the scratch folder.
type Part = fn(&Path, &Path) -> Result<()>;

const PARTS: [(&str, Part); 6] = [
    ("cold", cold::print),
    ("edit", edit::print),
    ("scale", scale::print),
    ("growth", growth::print),
    ("variants", variants::print),
    ("optimized", edit::print_optimized),
];
const USAGE: &str =
    "usage: warpsmith-bench-build-time CHECKOUT SCRATCH [cold] [edit] [scale] [growth] [variants] [optimized]";

fn main() -> ExitCode {
    cold::run_as_wrapper().unwrap_or_else(|| run().map(|()| ExitCode::SUCCESS)).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [checkout, scratch, wanted @ ..] = &arguments[..] else { return Err(USAGE.into()) };
    if wanted.iter().any(|word| PARTS.iter().all(|(name, _)| name != word)) {
        return Err(USAGE.into());
    }
    std::fs::create_dir_all(scratch)?;
    let (checkout, scratch) = (Path::new(checkout).canonicalize()?, Path::new(scratch).canonicalize()?);
    println!("Build times on {} cores", std::thread::available_parallelism()?);
    for (_, part) in PARTS
        .iter()
        .filter(|(name, _)| wanted.is_empty() && *name != "optimized" || wanted.iter().any(|word| word == name))
    {
        println!();
        part(&checkout, &scratch)?;
    }
    Ok(())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// A figure beside its target. A miss is printed, and is no failure: a busy machine causes one too.
fn verdict(is_met: bool, target: &str) -> String {
    format!("(target: {target}; {})", if is_met { "met" } else { "MISSED" })
}
