//! The options of `./dev compare algorithms`.

use std::path::PathBuf;

use clap::{Args, value_parser};

use super::counts::{self, Scale};
use super::{baseline, cases, cub, details, report, timing};
use crate::compare::Result;
use crate::compare::timing::Mode;

/// What to compare with CUB, and how.
#[derive(Args)]
pub struct Options {
    /// Only the cases whose names start with one of these
    #[arg(short, long = "case", value_name = "NAME", value_delimiter = ',')]
    cases: Vec<String>,
    /// Take 2 to this power elements [default: 20, and 28 with --time]
    #[arg(short, long, value_name = "POWER", value_parser = value_parser!(u32).range(..=30))]
    size: Option<u32>,
    /// Tell CUB of so many multiprocessors, by which it sizes some grids
    #[arg(short, long, value_name = "COUNT", default_value_t = Scale::USUAL.multiprocessors)]
    #[arg(conflicts_with = "task", value_parser = value_parser!(u32).range(1..=1024))]
    multiprocessors: u32,
    /// Also list the opcodes whose weighted counts differ from CUB's
    #[arg(short, long, conflicts_with = "task")]
    opcodes: bool,
    /// Also write each case's PTX and machine code into this folder
    #[arg(short, long, value_name = "FOLDER", conflicts_with = "task")]
    dump: Option<PathBuf>,
    /// Time the cases on the first GPU instead
    #[arg(long, groups = ["task", "for_a_gpu"])]
    time: bool,
    /// Take the same steps at a small size, for the stand-in driver
    #[arg(long, requires = "for_a_gpu")]
    rehearse: bool,
    /// Take CUB from this folder, which --export has filled, and do not compile it
    #[arg(long, value_name = "FOLDER", requires = "time")]
    libraries: Option<PathBuf>,
    /// Only compile CUB into this folder, for a machine without nvcc
    #[arg(long, value_name = "FOLDER", groups = ["task", "for_a_gpu"], conflicts_with = "size")]
    export: Option<PathBuf>,
    /// Rewrite bench/cub.csv, and the table of docs/algorithms.md
    #[arg(long, group = "task", conflicts_with_all = ["cases", "size"])]
    publish: bool,
}

/// Does what the options ask for, and returns what is left to print.
pub fn run(options: &Options) -> Result<String> {
    let cases = cases::choose(&options.cases)?;
    let mode = if options.rehearse { Mode::Rehearsal } else { Mode::Full };
    if options.publish {
        return baseline::publish();
    }
    if let Some(folder) = &options.export {
        return cub::export(&cases, mode, folder).map(|()| String::new());
    }
    if options.time {
        return timing::print(&cases, mode, options.size, options.libraries.as_deref()).map(|()| String::new());
    }
    let log_len = options.size.unwrap_or(Scale::USUAL.log_len);
    let scale = Scale { log_len, multiprocessors: options.multiprocessors };
    let rows = counts::measure(&cases, scale)?;
    if let Some(folder) = &options.dump {
        details::dump(&rows, folder)?;
    }
    let opcodes = if options.opcodes { details::opcodes(&rows) } else { String::new() };
    Ok(opcodes + &report::text(&rows, scale))
}
