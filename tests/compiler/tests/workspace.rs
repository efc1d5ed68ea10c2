//! What keeps the workspace quick to build.

use std::process::Command;

/// Each member is compiled, linked and linted on its own.
const MOST_MEMBERS: usize = 30;

/// Cargo also counts a path dependency that `members` leaves out.
#[test]
fn the_workspace_has_few_members() {
    let workspace = cargo_metadata::MetadataCommand::new().no_deps().exec().unwrap();
    let names = Vec::from_iter(workspace.workspace_packages().into_iter().map(|package| package.name.as_str()));
    assert!(
        names.len() <= MOST_MEMBERS,
        "the workspace has {} members, and may have {MOST_MEMBERS}: {names:?}\n\
         Add tests to a package that has what they need; docs/development.md lists the packages.",
        names.len()
    );
}

/// Cargo compiles it again for the tests if any of its dependencies has other features there than for build scripts.
#[test]
fn the_helper_is_compiled_once() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--locked", "--workspace", "--tests", "--unit-graph", "-Zunstable-options"]);
    let output = cargo.env("RUSTC_BOOTSTRAP", "1").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let graph: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let libraries = graph["units"].as_array().unwrap().iter().filter(|unit| unit["mode"] == "build");
    assert_eq!(
        libraries.filter(|unit| unit["target"]["name"] == "warpsmith_build").count(),
        1,
        "`cargo tree --workspace --duplicates --format '{{p}} {{f}}'` shows which features differ; \
         add them to tests/launch/Cargo.toml"
    );
}
