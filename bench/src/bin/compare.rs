//! The command line of the comparison with nvcc. `./dev compare` builds and starts it.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use warpsmith_bench::compare::plan::{Choice, Set};
use warpsmith_bench::compare::timing::Mode;
use warpsmith_bench::compare::{Result, details, measure, publish, report, timing, verdicts};
use warpsmith_bench::twins::Build;
use warpsmith_bench::{algorithms, hopper};

/// Compares Warpsmith's code with nvcc's, and checks the results of both. With no command it prints the counts, which
/// need no GPU.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    counts: Counts,
}

#[derive(Args)]
struct Counts {
    #[command(flatten)]
    choice: Choice,
    /// Only these of sm_80, sm_90 and sm_120
    #[arg(short, long = "target", value_name = "SM", value_delimiter = ',')]
    targets: Vec<String>,
    /// Leave out the build with LLVM's stock pipeline
    #[arg(short, long)]
    no_stock: bool,
    /// Also list the opcodes whose weighted counts differ from nvcc's
    #[arg(short, long)]
    opcodes: bool,
    /// Also write each kernel's PTX and machine code into this folder
    #[arg(short, long, value_name = "FOLDER")]
    dump: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Time the kernels on the first GPU
    Time {
        #[command(flatten)]
        choice: Choice,
        /// Take the same steps at small sizes, for the stand-in driver
        #[arg(long)]
        rehearse: bool,
        /// Save each kernel's times in this folder, and go on from those that are there
        #[arg(long, value_name = "FOLDER")]
        results: Option<PathBuf>,
    },
    /// Count the main loops of the kernels for an H100, and of their twins
    Hopper {
        /// Time them on the first GPU instead, beside cuBLAS
        #[arg(long)]
        time: bool,
        /// Take the same steps at small sizes, for the stand-in driver
        #[arg(long, requires = "time")]
        rehearse: bool,
    },
    /// Compare warpsmith-algorithms with CUB
    Algorithms(algorithms::command::Options),
    /// Rewrite bench/counts.csv, and the tables and the chart of docs/performance.md
    Publish,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let result = match arguments.command {
        None => count(&arguments.counts).and_then(print),
        Some(Command::Hopper { time: true, rehearse }) => hopper::timing::print(rehearse),
        Some(Command::Hopper { .. }) => hopper::code::table().and_then(print),
        Some(Command::Algorithms(options)) => algorithms::command::run(&options).and_then(print),
        Some(Command::Publish) => publish::publish().and_then(print),
        Some(Command::Time { choice, rehearse, results }) => {
            let mode = if rehearse { Mode::Rehearsal } else { Mode::Full };
            timing::print(&choice.with_unseen(), mode, results.as_deref())
        }
    };
    result.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn count(options: &Counts) -> Result<String> {
    let builds = &Build::ALL[..if options.no_stock { 2 } else { 3 }];
    let mut rows = measure::measure(&options.choice, &measure::targets(&options.targets)?, builds)?;
    let verdicts = verdicts::text(&rows);
    // Whoever works on the passes may follow the means of the unseen kernels, and nothing else of them.
    rows.retain(|row| row.set != Set::Unseen);
    if let Some(folder) = &options.dump {
        details::dump(&rows, folder)?;
    }
    let opcodes = if options.opcodes { details::opcodes(&rows) } else { String::new() };
    Ok(format!("{opcodes}These are counts, not times.\n{}\n{verdicts}", report::table(&rows)))
}

/// The reader may stop early, as `head` does.
fn print(text: String) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
