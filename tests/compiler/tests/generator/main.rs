//! Quick runs of the generator, and proof that it can fail.

mod expressions;
mod gradients;
mod launches;
mod programs;
mod replay;

use std::process::{Command, Output};

/// The exit status, and all that it printed.
fn run(command: &mut Command) -> (Option<i32>, String) {
    // The files of a batch that differs are kept in this folder.
    let temporary = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let Output { status, stdout, stderr } = command.env("TMPDIR", temporary.path()).output().unwrap();
    (status.code(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

fn generator(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpsmith-generator"));
    command.args(arguments.split_whitespace()).env_remove("WARPSMITH_TARGETS");
    command
}

/// Asserts that a run ends well, after so many programs or expressions.
#[track_caller]
fn assert_equal(arguments: &str, cases: &str) {
    let (status, printed) = run(&mut generator(arguments));
    assert_eq!(status, Some(0), "{printed}");
    assert!(printed.ends_with(&format!("\n{cases}, 0 differences or failures\n")), "{printed}");
}

#[test]
fn bad_arguments_get_the_usage() {
    let bad_seeds = ["", "1", "1 0", "x 1", "18446744073709551615 2", "expressions 1", "export 1 1"];
    let bad_options = ["1 1 -x", "1 1 --opt-level=4", "1 1 --ftz=true", "expressions 1 1 --ftz=on"];
    let bad_launches = ["launches 1", "export folder launches 1 1", "launches 1 1 --fma"];
    for arguments in bad_seeds.into_iter().chain(bad_options).chain(bad_launches) {
        let (status, printed) = run(&mut generator(arguments));
        assert!(status == Some(2) && printed.starts_with("usage:"), "{arguments}: {printed}");
    }
}
