//! Both sides of each natural pair against the CPU: on the emulator, or with `WARPSMITH_DEVICE=cuda` on a GPU.

use warpsmith::Bundle;
use warpsmith_bench::natural::suite;
use warpsmith_test_support::devices;

#[test]
fn both_sides_match_the_cpu() {
    let faults = Vec::from_iter(devices().iter().flat_map(|device| suite().faults(device).unwrap()));
    assert!(faults.is_empty(), "{faults:#?}");
}

/// A false proof stops the kernel, even where no result would show it.
#[test]
fn every_fact_of_the_passes_holds_at_run_time() {
    static AUDITED: Bundle = warpsmith::include_kernels!(natural_audited);
    suite().audit(&AUDITED, &devices().pop().unwrap()).unwrap();
}

#[test]
fn every_entry_of_either_side_has_a_case() {
    suite().check_entries().unwrap();
}
