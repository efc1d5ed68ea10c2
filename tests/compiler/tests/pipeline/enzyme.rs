//! What Enzyme is given, and what becomes of its failures. `inputs/toy_enzyme.cpp` stands in for it.

use std::fs;
use std::path::PathBuf;

use warpsmith_build::{Kernels, Plugin};
use warpsmith_test_support::{line_of, refused, toolkit};

use crate::support::*;

const XS: [f32; 4] = [-1.0, 0.0, 0.5, 2.0];

fn toy() -> Plugin {
    Plugin::enzyme(input("toy_enzyme.cpp"))
}

fn gradient() -> Kernels {
    kernels(&["gradient"])
}

#[track_caller]
fn assert_differentiates(kernels: &Kernels) {
    let ptx = ptx(kernels);
    assert_near(&run(&ptx, "slope", &XS), XS.map(|x| 5.0 * x.powi(4) + x.cos()));
    toolkit::check_quickly(&ptx).unwrap();
}

#[test]
fn enzyme_is_given_only_arithmetic_and_calls_toolkit() {
    let Some(_) = installed_llvm() else { return };
    let file = scratch().join("given.ll");
    assert_differentiates(&gradient().plugin(toy().arg(format!("-toy-save={}", file.display()))));
    let given = read(file);
    for unwanted in
        [" load ", " store ", " alloca ", " bitcast ", "atomicrmw", "@llvm.", "nvptx", "addrspace(3) global"]
    {
        assert!(!given.contains(unwanted), "`{unwanted}` is in:\n{given}");
    }
    // The call before an `unreachable` is a panic's, and must not be `nounwind`.
    let lines = Vec::from_iter(given.lines());
    let panic = lines.windows(2).find(|pair| pair[1].trim() == "unreachable").expect("the bounds check is there")[0];
    let name = panic.split(['@', '(']).nth(1).unwrap();
    let declaration =
        lines.iter().find(|line| line.starts_with("declare") && line.contains(&format!("@{name}("))).unwrap();
    let group = format!("attributes {} =", declaration.rsplit(' ').next().unwrap());
    let attributes = lines.iter().find(|line| line.starts_with(&group)).unwrap();
    assert!(attributes.contains("enzyme_inactive") && !attributes.contains("nounwind"), "{attributes}");
}

#[test]
fn enzyme_is_found_by_its_file_name_among_other_plugins_toolkit() {
    let Some(_) = installed_llvm() else { return };
    let plugin = match std::env::var_os("WARPSMITH_ENZYME").filter(|path| !path.is_empty()) {
        Some(real) => real.into(),
        None => {
            // A build that takes no derivative leaves the toy's library, and the name of that has a hash.
            ptx(&kernels(&[]).plugin(toy()));
            let is_toy =
                |file: &PathBuf| file.to_string_lossy().contains("toy_enzyme-") && file.extension().unwrap() == "so";
            let libraries = files(&out_dir().join("warpsmith-build/plugins")).into_iter().filter(is_toy);
            let newest = libraries.max_by_key(|file| file.metadata().unwrap().modified().unwrap()).unwrap();
            let copy = scratch().join("LLVMEnzyme-22.so");
            fs::copy(newest, &copy).unwrap();
            copy
        }
    };
    assert_differentiates(&gradient().plugin(plugin));
}

#[test]
fn a_failure_of_enzymes_is_a_few_lines_at_the_users_call() {
    let Some(_) = installed_llvm() else { return };
    let line = format!("lib.rs:{}:", line_of(include_str!("../../crates/pipeline/src/lib.rs"), "gradient"));
    for (option, cause) in [
        ("-toy-fault=fail", "the toy was told to fail"),
        ("-enzyme-loop-invariant-cache=1", "would read ahead"),
        ("-toy-fault=abort", "SIGABRT"),
        ("-toy-fault=drop-effect", "has dropped or repeated a check"),
        ("-toy-fault=drop-adjoint", "has left out a part of the derivative"),
    ] {
        let error =
            refused(gradient().plugin(toy().arg(option)).try_compile(), &[cause, &line, "`ad::jvp`"]).to_string();
        assert!(error.lines().count() < 8, "{error}");
        let log = read(error.split_whitespace().find(|word| word.ends_with(".log")).unwrap());
        assert!(log.contains(option) && log.contains("@__enzyme_autodiff"), "{log}");
    }
}

#[test]
fn what_is_not_enzyme_is_refused() {
    let Some(_) = installed_llvm() else { return };
    let text = scratch().join("LLVMEnzyme-22.so");
    fs::write(&text, "This is a page that says `Not Found`.").unwrap();
    // With the flags of the other tests it is not compiled again.
    let stranger = Plugin::enzyme(input("toy.cpp")).flag("-Wall").flag("-Werror");
    for other in [stranger, Plugin::enzyme(text), toy().arg("-enzyme-nothing")] {
        assert_fails(
            &gradient().plugin(other),
            &["cannot be loaded as Enzyme", "`LLVMEnzyme-22.so` that was built for"],
        );
    }
    assert_fails(&gradient().plugin(Plugin::enzyme("missing.so")), &["there is no plugin at", "LLVMEnzyme-*.so"]);
    assert_fails(&gradient().plugin(toy()).plugin(toy()), &["Enzyme is loaded twice"]);
    assert_fails(&gradient().plugin(toy().targets(["sm_75"])), &["needs Enzyme, which is not loaded for sm_80"]);
}

#[test]
fn enzymes_own_markers_point_to_ad() {
    let Some(_) = installed_llvm() else { return };
    assert_fails(&kernels(&["marker"]).plugin(toy()), &["`__enzyme_autodiff`", "`warpsmith_device::ad`"]);
}
