//! Both sides of each plain pair against the CPU: on the emulator, or with `WARPSMITH_DEVICE=cuda` on a GPU.

use warpsmith::Bundle;
use warpsmith_bench::pairs::suite;
use warpsmith_test_support::{devices, on_real_gpu};

#[test]
fn both_sides_match_the_cpu() {
    let faults = Vec::from_iter(devices().iter().flat_map(|device| suite().faults(device).unwrap()));
    assert!(faults.is_empty(), "{faults:#?}");
}

/// A false proof stops the kernel, even where no result would show it.
#[test]
fn every_fact_of_the_passes_holds_at_run_time() {
    static AUDITED: Bundle = warpsmith::include_kernels!(pairs_audited);
    suite().audit(&AUDITED, &devices().pop().unwrap()).unwrap();
    // The GPU pack has no build folder.
    if on_real_gpu() {
        return;
    }
    // A test that is in the code has its message in the bundle.
    let bundle = std::fs::read_to_string(concat!(env!("OUT_DIR"), "/warpsmith/pairs_audited/bundle.rs")).unwrap();
    let early = ["link", "prover", "thread-jumps", "step-without-division", "decide-checks"];
    for pass in early.into_iter().chain(["narrow-indices", "shorten-idioms", "spell-out-multiplies"]) {
        assert!(bundle.contains(&format!("audit of `{pass}`")), "nothing of `{pass}` is tested");
    }
}

#[test]
fn every_entry_of_either_side_has_a_case() {
    suite().check_entries().unwrap();
}
