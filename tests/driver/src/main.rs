//! Runs a program against the stand-in driver: `with-stand-in-driver PROGRAM [ARGUMENT]...`.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use warpsmith_stand_in_driver::StandIn;

fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    let Some(program) = arguments.next() else {
        eprintln!("usage: with-stand-in-driver PROGRAM [ARGUMENT]...");
        return ExitCode::from(2);
    };
    let error = StandIn::new().apply(Command::new(&program).args(arguments)).exec();
    eprintln!("with-stand-in-driver: cannot run {}: {error}", program.display());
    ExitCode::from(127)
}
