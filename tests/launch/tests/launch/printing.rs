//! `println!` in a kernel reaches the process's standard output.

use launch_kernels::printing::greet;
use warpsmith::Grid;
use warpsmith_test_support::{devices, printed_in_child};

use crate::UNUSUAL;

fn print() {
    for device in devices() {
        let module = device.load(&UNUSUAL).unwrap();
        println!("\nstart");
        module.launch(greet, Grid::new(1, 2), (&device.upload(&[1.0, -2.125]).unwrap(),)).unwrap();
        device.synchronize().unwrap();
        // SAFETY: flushing all of C's streams, where the driver writes, has no precondition.
        unsafe { fflush(std::ptr::null_mut()) };
        println!("end");
    }
}

unsafe extern "C" {
    fn fflush(stream: *mut std::ffi::c_void) -> i32;
}

#[test]
fn kernels_print_with_cores_formatting() {
    let printed = printed_in_child("", |command| command, print).unwrap();
    let runs: Vec<_> = printed.split("\nstart\n").skip(1).map(|run| run.split_once("end\n").unwrap().0).collect();
    assert!(!runs.is_empty(), "{printed}");
    for run in runs {
        let mut lines: Vec<_> = run.lines().collect();
        lines[..2].sort();
        let long = format!("long: {}", "é".repeat(300));
        let greetings = ["thread  0 has 1.00 of [1.0, -2.125], 100%s", "thread  1 has -2.12 of [1.0, -2.125], 100%s"];
        assert_eq!(lines, [greetings[0], greetings[1], &long, "literal"]);
    }
}
