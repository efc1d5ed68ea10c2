use std::process::Command;

use crate::{assert_equal, generator, run};

#[test]
fn toolkit_expressions_compute_what_the_host_does() {
    // Each run straddles two batches. Together they have every target, every opt-level and both sides of each switch.
    for first in [1750, 5750, 9750, 13750] {
        assert_equal(&format!("expressions {first} 500"), "500 expressions");
    }
}

/// Asserts that the generator finds a difference among some seeds with a remedy turned off, and that the remedy cures it.
fn assert_found_without(remedy: &str, seeds: &str, options: &str) {
    let without = |seeds: &str| {
        run(generator(&format!("expressions {seeds} {options}")).env("__WARPSMITH_WITHOUT_REMEDIES", remedy))
    };
    let (status, printed) = without(seeds);
    let seed = printed.lines().find_map(|line| line.strip_prefix("expression ")?.split_once(' '));
    let (Some(1), Some((seed, _))) = (status, seed) else { panic!("nothing differs without `{remedy}`:\n{printed}") };

    let (status, printed) = without(&format!("{seed} 1"));
    assert!(status == Some(1) && printed.contains(" on the host"), "it differs only beside others:\n{printed}");
    assert_equal(&format!("expressions {seed} 1 {options}"), "1 expressions");
}

/// Whether this is the LLVM that is known to have the faults. Without a fault there is nothing to find.
fn has_faulty_llvm() -> bool {
    let (_, version) = run(Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into())).arg("-vV"));
    let is_faulty = version.lines().any(|line| line == "LLVM version: 22.1.2");
    if !is_faulty {
        // The test harness would swallow `eprintln!`.
        std::io::Write::write_all(&mut std::io::stderr(), b"skipped: a test needs the faults of LLVM 22.1.2\n")
            .unwrap();
    }
    is_faulty
}

#[test]
fn toolkit_finds_the_guarded_shift() {
    if has_faulty_llvm() {
        assert_found_without("guarded-shift", "1000 500", "");
    }
}

#[test]
fn toolkit_finds_the_shift_into_the_sign() {
    if has_faulty_llvm() {
        assert_found_without("shift-into-the-sign", "500 500", "");
    }
}

#[test]
fn toolkit_finds_the_ftz_comparison() {
    assert_found_without("ftz-comparison", "0 500", "--ftz=true");
}

#[test]
fn toolkit_finds_the_short_pointer() {
    if has_faulty_llvm() {
        assert_found_without("short-pointer", "0 500", "");
    }
}

#[test]
fn toolkit_finds_the_selected_zero() {
    if has_faulty_llvm() {
        assert_found_without("selected-zero", "500 500", "");
    }
}
