//! A quick run of the generator, and proof that it can fail.

use std::process::{Command, Output};

fn generator(arguments: &[&str], temporary: &std::path::Path) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpsmith-generator"));
    let Output { status, stdout, stderr } = command.args(arguments).env("TMPDIR", temporary).output().unwrap();
    (status.code(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

#[test]
fn toolkit_programs_compute_what_the_host_does() {
    // These seeds lie in two batches, one for each target.
    let (status, printed) = generator(&["10", "20"], env!("CARGO_TARGET_TMPDIR").as_ref());
    assert_eq!(status, Some(0), "{printed}");
    assert!(printed.ends_with("20 programs, 0 differences or failures\n"), "{printed}");
}

#[test]
fn toolkit_indices_compute_what_the_host_does() {
    let (status, printed) = generator(&["1000000", "20"], env!("CARGO_TARGET_TMPDIR").as_ref());
    assert_eq!(status, Some(0), "{printed}");
    assert!(printed.ends_with("20 programs, 0 differences or failures\n"), "{printed}");
}

#[test]
fn toolkit_fused_arithmetic_is_found_to_differ() {
    let folder = tempfile::tempdir().unwrap();
    let (status, printed) = generator(&["47", "2", "--fma"], folder.path());
    assert_eq!(status, Some(1), "{printed}");
    assert!(printed.contains("at opt-level 3 gives"), "{printed}");
}

#[test]
fn bad_arguments_get_the_usage() {
    for arguments in [&[][..], &["1"], &["1", "0"], &["x", "1"], &["1", "1", "-x"], &["18446744073709551615", "2"]] {
        let (status, printed) = generator(arguments, env!("CARGO_TARGET_TMPDIR").as_ref());
        assert!(status == Some(2) && printed.starts_with("usage:"), "{arguments:?}: {printed}");
    }
}
