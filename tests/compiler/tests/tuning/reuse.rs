use std::fs;
use std::path::PathBuf;

use warpsmith_build::{Kernels, Output};

use crate::{Crate, out_dir};

/// Parts of every kind: kernels alone, with a table in common, with a function, and with a static.
const SOURCE: &str = r#"#![no_std]
use warpsmith_device::atomic::{AtomicU32, Ordering};
use warpsmith_device::{Disjoint, global, kernel, reflect, shared, thread};

static TABLE: [u32; 5] = [3, 1, 4, 1, 500];
#[global]
pub static COUNT: AtomicU32 = AtomicU32::new(600);

#[inline(never)]
fn mix(x: u32) -> u32 { x.rotate_left(x) ^ 700 }

#[kernel]
pub fn zebra(x: &[u32], mut y: Disjoint<u32>) {
    if let Some((i, y)) = y.own() { *y = TABLE[x[i] as usize] + 100; }
}
#[kernel]
pub fn alone(x: &[u32], mut y: Disjoint<u32>) {
    if let Some((_, y)) = y.own() { *y = x[800]; }
}
#[kernel(block = 64)]
pub fn apple(x: &[u32], mut y: Disjoint<u32>) {
    let (tile, t) = (shared!([u32; 64]), thread::thread_idx().x as usize);
    tile[t].set(x.iter().fold(200, |sum, &x| sum ^ TABLE[x as usize]));
    unsafe { warpsmith_device::ptx!("membar.cta;") };
    thread::sync_block();
    if let Some((_, y)) = y.own() { *y = tile[63 - t].get(); }
}
#[kernel(min_sm = 80)]
pub fn mixes(x: u32) { COUNT.fetch_add(mix(x) + 300, Ordering::Relaxed); }
#[kernel]
pub fn mixes_too(x: u32, mut y: Disjoint<u32>) {
    if let Some((_, y)) = y.own() { *y = mix(x) + reflect!("KEY") as u32; }
}
#[kernel(group = "apart")]
pub fn grouped(mut y: Disjoint<u32>) {
    if let Some((_, y)) = y.own() { *y = 400; }
}
"#;

/// Every file of the output, by name.
fn contents(output: &Output) -> Vec<(PathBuf, String)> {
    let folder = output.images().next().unwrap().1.with_file_name("");
    let read = |path: PathBuf| (PathBuf::from(path.file_name().unwrap()), fs::read_to_string(path).unwrap());
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|file| read(file.unwrap().path())).collect();
    files.sort();
    files
}

fn work_dir(output_name: &str) -> PathBuf {
    let mut folders = fs::read_dir(out_dir().join("warpsmith-build")).unwrap().map(|folder| folder.unwrap().path());
    folders.find(|folder| fs::read_to_string(folder.join("output-name")).is_ok_and(|it| it == output_name)).unwrap()
}

/// The kernels that the last build of this output name gave its workers for sm_80.
fn compiled(output_name: &str) -> Vec<String> {
    let read = |label: &str| fs::read_to_string(work_dir(output_name).join(format!("{label}.task.json"))).ok();
    let tasks = ["sm_80", "sm_80.apart"].into_iter().filter_map(read);
    let parts =
        |task: String| serde_json::from_str::<serde_json::Value>(&task).unwrap()["work"]["Program"]["parts"].take();
    let symbols = tasks.flat_map(|task| serde_json::from_value::<Vec<Vec<String>>>(parts(task)).unwrap()).flatten();
    let mut kernels = Vec::from_iter(symbols.filter(|name| name.starts_with(char::is_lowercase)));
    kernels.sort();
    kernels
}

/// Makes each edit on top of the last. Each rebuild must compile just the listed kernels, and equal a first build.
pub fn check_edits(name: &str, source: &str, set: fn(Kernels) -> Kernels, edits: &[(&str, &str, &[&str])]) {
    let (krate, mut source) = (Crate::new(name, source), source.to_owned());
    let kernels = set(krate.kernels().targets(["sm_80"]));
    let (again, first) = (format!("{name}_again"), format!("{name}_first"));
    kernels.clone().output_name(&again).try_compile().unwrap();
    for (index, &(from, to, expected)) in (0..).zip(edits) {
        assert!(source.contains(from), "{from}");
        source = source.replace(from, to);
        krate.write(&source);
        let rebuilt = contents(&kernels.clone().output_name(&again).try_compile().unwrap());
        assert_eq!(compiled(&again), expected, "after the edit of `{from}`");
        // A key that no kernel reads makes this a build with nothing to reuse.
        let built = contents(&kernels.clone().reflect("UNREAD", index).output_name(&first).try_compile().unwrap());
        assert!(!compiled(&first).is_empty());
        assert_eq!(rebuilt, built, "after the edit of `{from}`");
    }
}

pub const MOVE_ALL: (&str, &str, &[&str]) = ("#![no_std]", "// A comment.\n\n#![no_std]", &[]);

#[test]
fn after_an_edit_only_what_changed_is_compiled_and_the_output_is_that_of_a_first_build() {
    check_edits(
        "edited",
        SOURCE,
        |kernels| kernels.targets(["sm_75", "sm_80"]),
        &[
            MOVE_ALL,
            ("+ 100;", "+ 101\n / x[1];", &["apple", "zebra"]),
            ("400", "401", &["grouped"]),
            ("500", "501", &["apple", "zebra"]),
            ("600", "601", &["mixes", "mixes_too"]),
            ("700", "701", &["mixes", "mixes_too"]),
            ("#[kernel(min_sm", "\n#[kernel(min_sm", &[]),
            // The new panic comes first, and so renumbers those of all other kernels.
            ("x[800]", "x[800] +\n x[x[801] as usize]", &["alone"]),
            ("x[800] +\n", "x[800] +", &["alone"]),
            ("#[kernel]\npub fn alone", "#[cfg(false)]\npub fn alone", &[]),
        ],
    );
}

#[test]
fn settings_keep_the_reuse() {
    let edits = [MOVE_ALL, ("x[800]", "x[800] /\n x[801]", &["alone"])];
    check_edits("flushing", SOURCE, |kernels| kernels.ftz(true), &edits);
    check_edits("with_options", SOURCE, |kernels| kernels.llvm_arg("-unroll-threshold=600"), &edits);
    check_edits("reported", SOURCE, |kernels| kernels.report(true), &edits);
    check_edits("audited", SOURCE, |kernels| kernels.audit(true), &edits);
}

#[test]
fn a_change_of_settings_or_an_option_that_prints_has_everything_compiled() {
    let everything = ["alone", "apple", "grouped", "mixes", "mixes_too", "zebra"];
    let kernels = Crate::new("resettled", SOURCE).kernels().targets(["sm_80"]);
    let printing = kernels.clone().llvm_arg("-pass-remarks=inline").llvm_arg("-print-pass-numbers");
    for kernels in [kernels.clone(), kernels.fma(false), printing.clone(), printing] {
        kernels.try_compile().unwrap();
        assert_eq!(compiled("resettled"), everything);
    }
}

#[test]
fn a_kernel_that_can_see_its_line_is_compiled_again_when_it_moves() {
    let source = r#"#![no_std]
        use warpsmith_device::{Disjoint, kernel};

        #[kernel]
        pub fn by_macro(mut y: Disjoint<u32>) { if let Some((_, y)) = y.own() { *y = line!(); } }
        #[kernel]
        pub fn by_location(mut y: Disjoint<u32>) {
            if let Some((_, y)) = y.own() { *y = core::panic::Location::caller().line(); }
        }
        #[inline(never)]
        #[track_caller]
        fn checked(x: u32) -> u32 { assert!(x != 7); x }
        #[kernel]
        pub fn passes_it_on(mut y: Disjoint<u32>) {
            if let Some((_, y)) = y.own() { *y = checked(*y)
                + checked(*y >> 1); }
        }
        #[kernel]
        pub fn blind(x: &[u32], mut y: Disjoint<u32>) { if let Some((_, y)) = y.own() { *y = x[100]; } }"#;
    let moved = (MOVE_ALL.0, MOVE_ALL.1, &["by_location", "by_macro", "passes_it_on"][..]);
    check_edits("seeing", source, |kernels| kernels, &[moved, ("x[100]", "x[101]", &["blind"])]);
}

#[test]
fn what_holds_for_a_whole_module_follows_an_edit_to_one_kernel() {
    let source = r#"#![no_std]
        use warpsmith_device::{Disjoint, constant, kernel};

        #[constant]
        pub static FIRST: [u8; 40_000] = [1; 40_000];
        #[constant]
        pub static SECOND: [u8; 100] = [2; 100];
        #[kernel]
        pub fn newer() { unsafe { warpsmith_device::ptx!("membar.cta;") } }
        #[kernel]
        pub fn other(x: &[u32], mut y: Disjoint<u32>) { if let Some((_, y)) = y.own() { *y = x[100]; } }"#;
    // The module's PTX version rises, holds while another kernel changes, and falls again.
    check_edits(
        "whole",
        source,
        |kernels| kernels,
        &[
            ("membar.cta;", "fence.proxy.alias;", &["newer", "other"]),
            ("x[100]", "x[101]", &["other"]),
            ("fence.proxy.alias;", "membar.gl;", &["newer", "other"]),
        ],
    );
    let krate = Crate::new("overflowing", source);
    krate.kernels().try_compile().unwrap();
    krate.write(&source.replace("100] = [2; 100]", "30_000] = [2; 30_000]"));
    assert!(krate.kernels().try_compile().unwrap_err().to_string().contains("bytes of constant memory"));
}

#[test]
fn a_constant_that_is_a_function_pointer_has_one_name_in_every_build() {
    let source = r#"#![no_std]
        use warpsmith_device::{Disjoint, kernel};

        #[kernel]
        pub fn before(x: &[u32], mut y: Disjoint<u32>) { if let Some((i, y)) = y.own() { *y = x[i] } }
        const TRIPLE: fn(u32) -> u32 = |x| x * 3;
        #[kernel]
        pub fn calls(mut y: Disjoint<u32>) {
            if let Some((_, y)) = y.own() { *y = core::hint::black_box(&TRIPLE)(*y) + 100 }
        }"#;
    check_edits("pointing", source, |kernels| kernels, &[("100", "101", &["calls"])]);
}

/// Each of the other kernels brings on a round of passes, which a rebuild of the last one alone would go without.
#[test]
fn a_kernel_does_not_show_what_it_was_optimized_with() {
    let source = r#"#![no_std]
        use warpsmith_device::{DeviceCopy, Disjoint, kernel, reflect};

        fn recurses(x: u32) -> u32 { if x < 2 { x } else { recurses(x - 1) ^ recurses(x / 2) << 3 } }
        #[kernel]
        pub fn calls(mut y: Disjoint<u32>) { if let Some((_, y)) = y.own() { *y = recurses(*y); } }
        #[kernel]
        pub fn asks(mut y: Disjoint<i32>) { if let Some((_, y)) = y.own() { *y = reflect!("KEY"); } }
        #[kernel]
        pub fn copies(x: &[[u32; 500]], mut y: Disjoint<[u32; 500]>) { if let Some((_, y)) = y.own() { *y = x[0]; } }

        #[derive(Clone, Copy, DeviceCopy)]
        #[repr(C)]
        pub struct Wide(i64, i128);
        #[kernel]
        pub fn edited(before: u8, value: Wide, mut out: Disjoint<Wide>, mut bytes: Disjoint<[u8; 2]>) {
            if let (Some((_, out)), Some((_, bytes))) = (out.own(), bytes.own()) {
                (*out, *bytes) = (value, [before, before ^ 100]);
            }
        }"#;
    let krate = Crate::new("neighbours", source);
    krate.kernels().try_compile().unwrap();
    krate.write(&source.replace("100", "101"));
    let again = contents(&krate.kernels().try_compile().unwrap());
    assert_eq!(again, contents(&krate.kernels().reflect("UNREAD", 1).try_compile().unwrap()));
}

/// LLVM's back end writes what a variable points to before the variable, in the order of their addresses in its own memory.
#[test]
fn tables_of_pointers_are_the_same_in_every_build() {
    let source = r#"#![no_std]
        use warpsmith_device::{Disjoint, kernel};

        const TAPS: [&[f32]; 6] = [&[1.0], &[2.0; 2], &[3.0; 3], &[4.0; 4], &[5.0; 5], &[6.0; 6]];
        static WORDS: [&[&str]; 3] = [&["a", "bb", "ccc"], &["dddd", "a", "eeeee"], &["ffffff", "ggggggg"]];
        #[kernel]
        pub fn filter(x: &[usize], mut y: Disjoint<f32>) {
            if let Some((_, y)) = y.own() { *y = TAPS[x[0]][x[1]] + WORDS[x[2]][x[3]].as_bytes()[x[4]] as f32; }
        }"#;
    let kernels = Crate::new("pointers", source).kernels();
    for kernels in [kernels.clone(), kernels.opt_level(0)] {
        let builds = [1, 2, 3].map(|key| contents(&kernels.clone().reflect("UNREAD", key).try_compile().unwrap()));
        assert!(builds.iter().all(|build| *build == builds[0]), "{builds:#?}");
    }
}

/// LLVM merges equal constants into one, which gets the name of either and the larger alignment.
#[test]
fn a_merged_constant_does_not_show_which_kernel_was_edited() {
    let mut source = r#"#![no_std]
        use warpsmith_device::{Disjoint, kernel};

        macro_rules! lookup { ($name:ident, |$i:ident| $value:expr) => {
            #[kernel]
            pub fn $name(x: &[usize], mut y: Disjoint<u32>) {
                if let Some((_, y)) = y.own() { let $i = x[0]; *y = $value; }
            }
        } }
        lookup!(first_match, |i| match i { 0 => 7, 1 => 93, 2 => 15, 3 => 61, 4 => 2, _ => 0 } + 100);
        lookup!(second_match, |i| match i { 0 => 7, 1 => 93, 2 => 15, 3 => 61, 4 => 2, _ => 0 } + 200);

        static ONE: [u32; 3] = [5, 6, 9];
        static TWO: [u32; 3] = [5, 6, 9];
        lookup!(first_static, |i| ONE[i] + 300);
        lookup!(second_static, |i| TWO[i] + 400);

        const BYTES: [u8; 12] = [1, 0, 0, 0, 2, 0, 0, 0, 4, 0, 0, 0];
        const WORDS: [u32; 3] = [1, 2, 4];
        lookup!(bytes, |i| BYTES[i] as u32);
        lookup!(words, |i| WORDS[i] + 500);

        static LONG_BYTES: [u8; 444] = { let mut all = [0; 444]; all[4] = 9; all };
        static LONG_WORDS: [u32; 111] = { let mut all = [0; 111]; all[1] = 9; all };
        lookup!(long_bytes, |i| LONG_BYTES[i] as u32 + 800);
        lookup!(long_words, |i| LONG_WORDS[i]);

        static PLACED: [u32; 3] = [8, 3, 7];
        lookup!(address, |i| (PLACED.as_ptr() as usize >> i) as u32 + 600);
        lookup!(unplaced, |i| [8, 3, 7][i] + 700);"#
        .to_owned();
    let krate = Crate::new("merged", &source);
    let build = |kernels: Kernels, name: &str| contents(&kernels.output_name(name).try_compile().unwrap());
    build(krate.kernels(), "merged_again");
    let edits = ["100", "200", "300", "400", "600", "700", "800"].map(|number| (number, number.replace("00", "01")));
    let mut different = Vec::new();
    for (key, (from, to)) in (0..).zip(edits.into_iter().chain([("WORDS[i] + 500", "i as u32".to_owned())])) {
        source = source.replace(from, &to);
        krate.write(&source);
        if build(krate.kernels(), "merged_again") != build(krate.kernels().reflect("UNREAD", key), "merged_first") {
            different.push(from);
        }
    }
    assert!(different.is_empty(), "a rebuild differs from a first build after the edits of {different:?}");
}

#[test]
fn what_is_damaged_is_compiled_again() {
    let kernels = Crate::new("damaged", SOURCE).kernels();
    let first = contents(&kernels.try_compile().unwrap());
    let store = work_dir("damaged").with_extension("store");
    let damages: [fn(&mut Vec<u8>); 2] = [|bytes| bytes.truncate(bytes.len() / 2), |bytes| bytes[1000] ^= 1];
    for damage in damages {
        let mut bytes = fs::read(store.join("apart.parts")).unwrap();
        damage(&mut bytes);
        fs::write(store.join("apart.parts"), bytes).unwrap();
        assert_eq!(contents(&kernels.try_compile().unwrap()), first);
        assert_eq!(compiled("damaged"), ["grouped"]);
    }
    fs::remove_dir_all(&store).unwrap();
    fs::write(&store, "no folder").unwrap();
    assert_eq!(contents(&kernels.try_compile().unwrap()), first);
}
