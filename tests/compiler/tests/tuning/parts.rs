//! What the parts of a program have their own copy of, and what they may not.

use std::fs;

use crate::Crate;
use crate::reuse::{MOVE_ALL, check_edits};

/// That of the default group.
fn ptx_for_sm_80(name: &str, source: &str) -> String {
    let output = Crate::new(name, source).kernels().targets(["sm_80"]).try_compile().unwrap();
    fs::read_to_string(output.images().next().unwrap().1).unwrap()
}

#[test]
fn kernels_that_share_only_small_things_are_compiled_apart() {
    let source = r#"#![no_std]
        use warpsmith_device::math::*;
        use warpsmith_device::{Disjoint, block, kernel, op::Sum};

        const WEIGHTS: [f32; 3] = [0.5, 0.25, 900.0];
        fn total(x: &[f32]) -> f32 {
            assert!(x.len() > 2, "only {} numbers: {x:?}", x.len());
            assert_eq!(x[0], x[1]);
            x[2].clamp(x[0], x[3]).powf(WEIGHTS[x.len() % 3])
        }
        #[kernel]
        pub fn first(x: &[f32], mut y: Disjoint<f32>) { if let Some((_, y)) = y.own() { *y = total(x) + 100.0; } }
        #[kernel]
        pub fn second(x: &[f32], mut y: Disjoint<f32>) { if let Some((_, y)) = y.own() { *y = block::reduce(total(x), Sum); } }
        #[kernel]
        pub fn third(x: &[f32], mut y: Disjoint<f32>) {
            if let Some((_, y)) = y.own() { *y = block::reduce(x[0].clamp(x[1], 300.0), Sum); }
        }"#;
    check_edits(
        "sharing",
        source,
        |kernels| kernels,
        &[
            MOVE_ALL,
            ("100", "101", &["first"]),
            ("300", "301", &["third"]),
            ("900", "901", &["first", "second"]),
            // This leaves `total` one caller, which LLVM's inliner would notice.
            ("total(x) + 101", "x[0] + 101", &["first"]),
            ("x[0] + 101", "total(x) + 101", &["first"]),
            ("fn total", "#[inline(never)] fn total", &["first", "second"]),
            ("101", "102", &["first", "second"]),
        ],
    );
}

#[test]
fn each_copy_of_a_function_that_stays_is_named_after_it() {
    let mut source = "#![no_std]
        use warpsmith_device::{Disjoint, kernel};
        fn step2(x: u32) -> u32 { if x < 2 { 1 } else { step2(x - 1) * 3 + step2(x / 2) } }"
        .to_owned();
    // So many parts are linked again in two levels.
    for number in 100..140 {
        source += &format!(
            "#[kernel] pub fn k{number}(mut y: Disjoint<u32>) {{ y.own().map(|(_, y)| *y = step2(*y) + {number}); }}"
        );
    }
    check_edits("copied", &source, |kernels| kernels, &[("+ 139", "+ 7", &["k139"])]);
}

#[test]
fn all_kernels_see_one_address_in_a_static() {
    let source = r#"#![no_std]
        use warpsmith_device::{Disjoint, kernel};

        #[derive(Clone, Copy)]
        #[repr(C, packed)]
        struct Packed(u32);
        static POINTER: &Packed = &Packed(77);
        #[kernel]
        pub fn compares(mut y: Disjoint<usize>) { if let Some((_, y)) = y.own() { *y = &raw const *POINTER as usize; } }
        #[kernel]
        pub fn reads(mut y: Disjoint<u32>) {
            if let Some((_, y)) = y.own() { *y = unsafe { core::ptr::read_volatile(POINTER) }.0; }
        }"#;
    let ptx = ptx_for_sm_80("one_address", source);
    assert_eq!(ptx.matches("= {77").count(), 1, "{ptx}");
}

#[test]
fn an_intrinsic_is_judged_after_inlining() {
    let source = r#"#![no_std]
        unsafe extern "C" {
            #[link_name = "__warpsmith_llvm.nvvm.cp.async.wait.group"]
            fn wait_group(pending: i32);
        }
        fn wait(pending: i32) { unsafe { wait_group(pending) } }
        #[warpsmith_device::kernel]
        pub fn waits(_pending: i32) { wait(1) }"#;
    assert!(ptx_for_sm_80("immediate", source).contains("cp.async.wait_group \t1;"));
    let variable = Crate::new("not_immediate", &source.replace("wait(1)", "wait(_pending)"));
    assert!(variable.kernels().targets(["sm_80"]).try_compile().unwrap_err().to_string().contains("immarg"));
}

#[test]
fn a_fault_in_a_function_of_several_kernels_is_reported_once() {
    let source = r#"#![no_std]
        use warpsmith_device::{kernel, ptx};
        fn wait() { unsafe { ptx!("cp.async.wait_all;") } }
        #[kernel]
        pub fn one() { wait() }
        #[kernel]
        pub fn other() { wait() }"#;
    let error = Crate::new("told_once", source).kernels().targets(["sm_75"]).try_compile().unwrap_err().to_string();
    assert_eq!(error.matches("needs sm_80").count(), 1, "{error}");
}

#[test]
fn the_times_name_what_a_rebuild_compiles() {
    let source = "#![no_std]
        use warpsmith_device::kernel;
        #[kernel] pub fn stays(x: u32) { assert!(x != 100) }
        #[kernel] pub fn changes(x: u32) { assert!(x != 200) }";
    let (krate, folder) = (Crate::new("named", source), crate::out_dir().join("named-times"));
    let kernels = krate.kernels().targets(["sm_80"]).time_stages(true).dump_dir(&folder);
    kernels.try_compile().unwrap();
    krate.write(&source.replace("200", "201"));
    for lap in ["targets, only for changes\n", "targets, with nothing changed\n"] {
        kernels.try_compile().unwrap();
        let times = fs::read_to_string(folder.join("named/times.txt")).unwrap();
        assert!(times.contains(lap), "{times}");
    }
}

#[test]
fn groups_can_share_the_tables_of_libdevice_toolkit() {
    let source = r#"#![no_std]
        use warpsmith_device::{Disjoint, kernel};
        unsafe extern "C" { safe fn __nv_sinf(x: f32) -> f32; }
        #[kernel]
        pub fn one(mut y: Disjoint<f32>) { if let Some((_, y)) = y.own() { *y = __nv_sinf(*y); } }
        #[kernel(group = "apart")]
        pub fn other(mut y: Disjoint<f32>) { if let Some((_, y)) = y.own() { *y = __nv_sinf(*y); } }"#;
    let output = Crate::new("sines", source).kernels().targets(["sm_80"]).libdevice(true).try_compile().unwrap();
    assert!(fs::read_to_string(output.images().next().unwrap().1).unwrap().contains(".global .align"));
}

/// One kernel could call the function through a pointer that another has stored, and must then see the same memory.
#[test]
fn shared_memory_that_a_function_pointer_leads_to_is_not_copied() {
    let source = r#"#![no_std]
        use warpsmith_device::{Disjoint, Shared, kernel, shared};

        fn cell() -> &'static Shared<u32> { shared!(u32) }
        fn read() -> u32 { cell().get() }
        #[kernel]
        pub fn stores(mut y: Disjoint<usize>) { if let Some((_, y)) = y.own() { *y = read as *const () as usize; } }
        #[kernel]
        pub unsafe fn calls(address: usize, mut y: Disjoint<u32>) {
            cell().set(100);
            if let Some((_, y)) = y.own() { *y = unsafe { core::mem::transmute::<usize, fn() -> u32>(address) }(); }
        }"#;
    let ptx = ptx_for_sm_80("pointed_at", source);
    assert_eq!(ptx.matches(".shared .align").count(), 1, "{ptx}");
    assert!(ptx.contains("], 100;"), "the store must stay, since the function reads it: {ptx}");
}

#[test]
fn a_group_does_not_use_a_static_that_inlining_rules_out() {
    let source = r#"#![no_std]
        use warpsmith_device::atomic::{AtomicU32, Ordering};
        use warpsmith_device::{global, kernel};

        #[global]
        pub static COUNT: AtomicU32 = AtomicU32::new(0);
        fn add(x: &[AtomicU32], is_counted: bool) {
            x.iter().for_each(|x| _ = x.fetch_add(x.fetch_max(7, Ordering::Relaxed) / 3, Ordering::Relaxed));
            if is_counted { COUNT.fetch_add(100, Ordering::Relaxed); }
        }
        #[kernel]
        pub fn counts(x: &[AtomicU32]) { add(x, true) }
        #[kernel(group = "apart")]
        pub fn quiet(x: &[AtomicU32]) { add(x, false) }"#;
    check_edits("ruled_out", source, |kernels| kernels, &[("100", "101", &["counts"])]);

    // Both tables would not fit in one group.
    let source = r#"#![no_std]
        use warpsmith_device::{Disjoint, constant, kernel};

        #[constant]
        pub static FIRST: [u32; 10_000] = [1; 10_000];
        #[constant]
        pub static SECOND: [u32; 10_000] = [2; 10_000];
        fn look(is_first: bool, i: usize) -> u32 { if is_first { FIRST[i] } else { SECOND[i] } }
        #[kernel]
        pub fn first(mut y: Disjoint<u32>) { if let Some((i, y)) = y.own() { *y = look(true, i); } }
        #[kernel(group = "apart")]
        pub fn second(mut y: Disjoint<u32>) { if let Some((i, y)) = y.own() { *y = look(false, i); } }"#;
    let ptx = ptx_for_sm_80("tables_ruled_out", source);
    assert!(ptx.contains("FIRST") && !ptx.contains("SECOND"), "{ptx}");
}
