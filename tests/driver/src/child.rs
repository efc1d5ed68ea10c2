//! Runs part of a test in a process of its own.
//!
//! A process loads one driver, reads its environment once, and does not get over a kernel's fault.

use std::process::Command;
use std::{env, thread};

const CASE: &str = "WARPSMITH_TEST_CHILD";
const FINISHED: &str = "the child process finished its case";

/// Whether `WARPSMITH_DEVICE` asks for tests to run on a real GPU, in place of the stand-in and the emulator.
pub fn on_real_gpu() -> bool {
    env::var("WARPSMITH_DEVICE").is_ok_and(|device| device.trim().to_ascii_lowercase().starts_with("cuda"))
}

/// Starts the current `#[test]` again in a process that `prepare` sets up, runs `body` there, and returns what that
/// wrote to standard error.
///
/// A test may call this several times, each with its own `case`. In a child, the calls for other cases return `None`.
///
/// # Panics
///
/// If `body` does, or is never reached.
pub fn in_child(case: &str, prepare: impl FnOnce(&mut Command) -> &mut Command, body: impl FnOnce()) -> Option<String> {
    run(case, prepare, body).map(|[_, stderr]| stderr)
}

/// Like [`in_child`], but returns the standard output, where kernels print and build scripts talk to cargo.
pub fn printed_in_child(
    case: &str,
    prepare: impl FnOnce(&mut Command) -> &mut Command,
    body: impl FnOnce(),
) -> Option<String> {
    run(case, prepare, body).map(|[stdout, _]| stdout)
}

fn run(case: &str, prepare: impl FnOnce(&mut Command) -> &mut Command, body: impl FnOnce()) -> Option<[String; 2]> {
    if let Some(wanted) = env::var_os(CASE) {
        if wanted == case {
            body();
            println!("{FINISHED}");
            std::process::exit(0);
        }
        return None;
    }
    let test = thread::current().name().expect("the test harness names each thread after its test").to_owned();
    let mut command = Command::new(env::current_exe().expect("a running program has a path"));
    command.args([&test, "--exact", "--include-ignored", "--nocapture"]).env(CASE, case);
    let output = prepare(&mut command).output().expect("the test program can be started again");
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && stdout.contains(FINISHED), "case `{case}`: {}\n{stderr}", output.status);
    Some([stdout.into_owned(), stderr.into_owned()])
}
