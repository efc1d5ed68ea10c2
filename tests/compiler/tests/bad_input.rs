//! What is wrong around the kernels, rather than in them, gets an error that names the cause and the cure.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use warpsmith_build::{Error, Kernels};
use warpsmith_test_support::{StandIn, in_child, toolkit};

const EXAMPLE: &str = "../../example-kernel";

/// The fixtures' folder, whose nested cargo has already built the device crate.
fn out_dir() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("fixtures")
}

/// Tests run at once, so each names its output.
fn example(name: &str) -> Kernels {
    Kernels::at(EXAMPLE).out_dir(out_dir()).output_name(name)
}

#[track_caller]
fn refused(kernels: Kernels, words: &[&str]) -> Error {
    warpsmith_test_support::refused(kernels.try_compile(), words)
}

fn built_targets(kernels: Kernels) -> String {
    let images: Vec<_> = kernels.try_compile().unwrap().images().collect();
    for (target, path) in &images {
        let ptx = fs::read_to_string(path).unwrap();
        assert!(path.ends_with(format!("{target}.ptx")) && ptx.contains(&format!(".target {target}\n")));
        toolkit::assemble(&ptx);
    }
    images.iter().map(|(target, _)| target.to_string()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_missing_kernel_crate() {
    let error = refused(Kernels::new("no-such-kernels").out_dir(out_dir()), &["`no-such-kernels`", "[dependencies]"]);
    assert!(matches!(error, Error::MissingCrate { .. }));
    refused(Kernels::at("no/such/folder").out_dir(out_dir()), &["no/such/folder", "no Cargo.toml", "Kernels::at"]);
    refused(Kernels::at("../..").out_dir(out_dir()), &["no [package]"]);

    let program = tempfile::tempdir().unwrap();
    fs::write(program.path().join("Cargo.toml"), "package.name = 'program'\nbin = [{ name = 'p', path = 'p.rs' }]")
        .unwrap();
    refused(
        Kernels::at(program.path()).out_dir(program.path().join("out")),
        &["`program` has no library", "src/lib.rs"],
    );
}

#[test]
fn a_missing_feature_or_a_bad_output_name() {
    refused(example("feature").features(["warp-speed"]), &["example-kernel", "warp-speed"]);
    refused(example("../up"), &["`../up`", "identifier"]);
}

#[test]
fn a_mistyped_or_empty_list_of_targets() {
    in_child(
        "variable",
        |child| child.env("WARPSMITH_TARGETS", ""),
        || {
            refused(example("mistyped"), &["empty", "WARPSMITH_TARGETS"]);
        },
    );
    refused(example("mistyped").targets(["sm_80", "sm_9O"]), &["`sm_9O`", "sm_89, sm_90, sm_90a"]);
    refused(example("mistyped").targets([""; 0]), &["empty", "sm_89, sm_90, sm_90a"]);
}

#[test]
fn the_variable_wins_over_the_builder_which_wins_over_the_default() {
    in_child(
        "variable",
        |child| child.env("WARPSMITH_TARGETS", "SM_90; 8.6 compute_90"),
        || {
            assert_eq!(built_targets(example("precedence").targets(["sm_75"])), "sm_86 sm_90");
        },
    );
    assert_eq!(built_targets(example("precedence")), "sm_75 sm_80 sm_90");
    assert_eq!(built_targets(example("precedence").targets(["90", "9.0", "sm90"])), "sm_90");
    assert!(!out_dir().join("warpsmith/precedence/sm_75.ptx").exists());
}

#[test]
fn native_asks_the_driver() {
    let native = || example("native").targets(["native"]);
    in_child(
        "gpus",
        |child| StandIn::new().gpus("sm_86,sm_75,sm_86").apply(child),
        || {
            assert_eq!(built_targets(native()), "sm_75 sm_86");
        },
    );
    in_child(
        "none",
        |child| StandIn::new().gpus("none").apply(child),
        || {
            refused(native(), &["`native`", "no GPU", "WARPSMITH_TARGETS="]);
        },
    );
    in_child(
        "broken",
        |child| StandIn::new().init_error(803).apply(child),
        || {
            refused(native(), &["`native`", "803"]);
        },
    );
}

#[test]
fn no_rust_src() {
    let empty = tempfile::tempdir().unwrap();
    in_child(
        "",
        |child| child.env("WARPSMITH_CACHE_DIR", empty.path()).env("WARPSMITH_RUST_SRC", empty.path()),
        || {
            let error = refused(example("no_sources"), &["rustup component add rust-src", "WARPSMITH_RUST_SRC"]);
            assert!(matches!(error, Error::MissingRustSrc { .. }));
        },
    );
}

#[test]
fn a_cache_that_cannot_be_written() {
    in_child(
        "",
        |child| child.env("WARPSMITH_CACHE_DIR", "Cargo.toml/cache"),
        || {
            refused(example("no_cache"), &["Cargo.toml/cache", "WARPSMITH_CACHE_DIR"]);
        },
    );
}

#[test]
fn an_llvm_that_the_helper_cannot_use() {
    let folder = tempfile::tempdir().unwrap();
    for (version, words) in
        [("19.1.7", ["LLVM 19.1.7", "rustup update"]), ("22.99.0", ["LLVM 22.99.0", "one toolchain"])]
    {
        let rustc = folder.path().join(version);
        let prepare = |child: &mut Command| {
            // Written by a shell: a file that this process had open while another test forks could not be run.
            let script = format!("#!/bin/sh\necho 'LLVM version: {version}'");
            assert!(
                Command::new("sh")
                    .args(["-c", "echo \"$1\" >\"$0\""])
                    .arg(&rustc)
                    .arg(script)
                    .status()
                    .unwrap()
                    .success()
            );
            fs::set_permissions(&rustc, fs::Permissions::from_mode(0o755)).unwrap();
            child.env("RUSTC", &rustc);
        };
        in_child(
            version,
            |child| {
                prepare(child);
                child
            },
            || {
                assert!(matches!(refused(example("other_llvm"), &words), Error::UnusableLlvm(_)));
            },
        );
    }
}

#[test]
fn a_failed_build_leaves_no_image() {
    let folder = out_dir().join("warpsmith/stale");
    let failures: [fn(Kernels) -> Kernels; 3] =
        [|it| it.targets(["sm_9O"]), |it| it.features(["missing"]), |it| it.reflection(false)];
    for spoil in failures {
        example("stale").targets(["sm_75"]).try_compile().unwrap();
        assert!(folder.join("bundle.rs").exists());
        spoil(example("stale")).try_compile().unwrap_err();
        assert_eq!(fs::read_dir(&folder).into_iter().flatten().count(), 0);
    }
}
