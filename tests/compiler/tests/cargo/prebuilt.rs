//! A library that ships its bundle, as `docs/libraries.md` says, and an application that uses it.

use std::process::Command;

use crate::harness::{HELPER_ALONE, Project, fails, package, run};

const FILE: &str = "prebuilt/kernels.rs";

const KERNELS: &str = r#"#![no_std]
#[cfg(not(feature = "wide"))]
pub type Number = u32;
#[cfg(feature = "wide")]
pub type Number = u64;

#[warpsmith_device::kernel]
pub fn add(term: Number, mut out: warpsmith_device::Disjoint<Number>) {
    if let Some((_, out)) = out.own() {
        *out = term + 100;
    }
}
"#;

const MANIFEST: &str = "[features]\nrebuild = ['dep:warpsmith-build']\nwide = ['kernels/wide']\n\
    [dependencies]\nkernels = { package = 'shipped-kernels', version = '=0.1.0', path = 'kernels' }\nwarpsmith = '0.1'\n\
    [build-dependencies]\nwarpsmith-build = { version = '0.1', optional = true }\n\
    [dev-dependencies]\nwarpsmith-build = '0.1'\nshipped-features.path = 'features'\n[workspace]\n";

const SCRIPT: &str = r#"fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "rebuild")]
    warpsmith_build::Kernels::new("kernels").targets(["sm_75"]).compile();
}
"#;

const LIBRARY: &str = r#"#![forbid(unsafe_code)]
#[cfg(feature = "rebuild")]
static KERNELS: warpsmith::Bundle = warpsmith::include_kernels!(kernels);
#[cfg(not(feature = "rebuild"))]
static KERNELS: warpsmith::Bundle = warpsmith::include_kernels!(prebuilt = "prebuilt/kernels.rs");

pub fn add(term: u8) -> warpsmith::Result<kernels::Number> {
    let device = warpsmith::Device::auto()?;
    let mut out = device.zeros(1)?;
    device.load(&KERNELS)?.launch(kernels::add, warpsmith::Grid::cover(1), (kernels::Number::from(term), &mut out))?;
    Ok(out.download()?[0])
}
"#;

const TESTS: &str = r#"use warpsmith_build::Kernels;
#[test]
fn is_current() {
    Kernels::new("kernels").targets(["sm_75", "sm_90"]).check_prebuilt("prebuilt/kernels.rs").unwrap();
}
#[test]
fn native() {
    Kernels::new("kernels").targets(["native"]).check_prebuilt("prebuilt/native.rs").unwrap();
}
"#;

const PROGRAM: &str = "fn main() { shipped::add(1).map_or_else(|it| print!(\"{it}\"), |it| print!(\"{it}\")); }";

#[track_caller]
fn assert_has(text: &str, words: &[&str]) {
    words.iter().for_each(|word| assert!(text.contains(word), "`{word}` is not in:\n{text}"));
}

fn check(library: &Project) -> Command {
    library.cargo(&["test", "--test=prebuilt", "is_current"])
}

#[test]
fn a_library_writes_checks_and_ships_its_bundle() {
    let library = Project::new("shipped");
    library.write("Cargo.toml", package("shipped") + MANIFEST);
    library.write("build.rs", SCRIPT);
    library.write("src/lib.rs", "");
    library.write("tests/prebuilt.rs", TESTS);
    let manifest = "[features]\nwide = []\n[dependencies]\nwarpsmith-device = '0.1'\n";
    library.write("kernels/Cargo.toml", package("shipped-kernels") + manifest);
    library.write("kernels/src/lib.rs", KERNELS);
    library.write("prebuilt/README", "mine");
    // With the helper among some crate's build dependencies, cargo gives the test the one that other projects have built.
    library.write("features/Cargo.toml", package("shipped-features") + HELPER_ALONE);
    library.write("features/src/lib.rs", "");

    let command = "WARPSMITH_UPDATE_PREBUILT=1 cargo test -p shipped is_current";
    assert_has(&fails(&mut check(&library)).stdout, &[FILE, "no such file", command]);
    assert!(!library.root.join(FILE).exists());
    run(library.command("sh").args(["-c", command]));
    assert_eq!(library.read("prebuilt/README"), "mine");

    // As git checks it out on Windows.
    library.write(FILE, library.read(FILE).replace('\n', "\r\n"));
    library.write("src/lib.rs", LIBRARY);
    library.write("examples/add.rs", PROGRAM);
    run(check(&library).envs([("WARPSMITH_TARGETS", "sm_80"), ("WARPSMITH_SKIP_BUILD", "1"), ("DOCS_RS", "1")]));
    assert_has(&fails(check(&library).env("WARPSMITH_DISABLE_PASSES", "gvn")).stdout, &["DISABLE_PASSES", "unset it"]);
    assert_has(&fails(&mut library.cargo(&["test", "--test=prebuilt", "native"])).stdout, &["cannot be for `native`"]);

    library.publish("shipped-kernels");
    library.publish("shipped");
    an_application_uses_it();
    it_goes_stale(&library);
}

fn an_application_uses_it() {
    let application = Project::new("shipped-user");
    application.write("Cargo.toml", package("shipped-user") + "[workspace]\n[dependencies]\nshipped = '0.1'\n");
    application.write("src/main.rs", PROGRAM);
    let mut cargo = application.cargo(&["run"]);
    cargo.env("WARPSMITH_RUST_SRC", "/dev/null/nothing").env("WARPSMITH_CACHE_DIR", "/dev/null/nothing");
    assert_eq!(run(&mut cargo).stdout, "101");
    assert!(!application.read("Cargo.lock").contains("warpsmith-build"));
    assert_has(
        &run(cargo.env("WARPSMITH_DEVICE", "emulator:sm_70")).stdout,
        &["sm_75, sm_90", "prebuilt", "\"sm_70\""],
    );

    let with_features = |features| run(&mut application.cargo(&["run", "--features", features])).stdout;
    assert_has(&with_features("shipped/wide"), &["`add` of `shipped_kernels`", "turned on a feature", "is prebuilt"]);
    assert_eq!(with_features("shipped/wide,shipped/rebuild"), "101");
}

fn it_goes_stale(library: &Project) {
    let (shipped, example) = (library.read(FILE), || library.cargo(&["run", "--example=add"]));
    library.edit("kernels/src/lib.rs", "100", "200");
    let report = fails(&mut check(library)).stdout;
    let differences = "current:\n   - the code of `add` differs for sm_75, sm_90\n   \
        - the source or signature of `add` differs for sm_75, sm_90\n   = help";
    assert!(report.contains(differences), "{report}");
    assert_has(&run(&mut example()).stdout, &["differently", "its source", "WARPSMITH_UPDATE_PREBUILT=1"]);

    // The kernel's source and the parameter's size are as they were shipped, so only the type's fingerprint can tell.
    library.edit("kernels/src/lib.rs", "200", "100");
    library.edit("kernels/src/lib.rs", "u32", "i32");
    assert_has(&run(&mut example()).stdout, &["differently", "WARPSMITH_UPDATE_PREBUILT=1"]);
    assert_has(&fails(&mut check(library)).stdout, &["signature of `add` differs"]);
    assert_eq!(library.read(FILE), shipped);
    library.edit("kernels/src/lib.rs", "100", "200");
    run(check(library).env("WARPSMITH_UPDATE_PREBUILT", "1"));
    assert_eq!(run(&mut example()).stdout, "201");

    library.write(FILE, shipped.replace("format: 3,", "format: 4, anything: new,"));
    assert_has(&fails(&mut example()).stderr, &["format 4, from a newer Warpsmith", "cargo update warpsmith"]);
    library.write(FILE, shipped.replace("ptx_version", "=======\nptx_version"));
    assert_has(&fails(&mut example()).stderr, &["is damaged", "version control"]);
}
