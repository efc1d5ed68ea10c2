//! A newcomer follows the README, with the crates from their archives or from a git URL.

use std::fs;
use std::process::Command;

use crate::harness::{CRATES, Project, archive, builds, checkout, commit, run};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Saves each block of the README whose first line names a file of `folder`.
fn save_from_the_readme(folder: &str, name: &str, source: &str) -> Project {
    let project = Project::new(name);
    let readme = fs::read_to_string(checkout().join("README.md")).unwrap();
    for block in readme.split("```").skip(1).step_by(2) {
        let Some((_language, code)) = block.split_once('\n') else { continue };
        if let Some(file) =
            code.lines().next().unwrap().trim_start_matches(['#', '/', ' ']).strip_prefix(&format!("{folder}/"))
        {
            // Only the package's name differs, for the shared target folder.
            let code = code
                .replace("git = \"<URL>\"", source)
                .replace(&format!("name = {folder:?}"), &format!("name = {name:?}"));
            project.write(file, code);
        }
    }
    project
}

fn follow_the_readme(name: &str, source: &str) -> Project {
    let project = save_from_the_readme("hello", name, source);
    let printed = run(project.cargo(&["run"]).env_remove("WARPSMITH_DEVICE").env_remove("WARPSMITH_BUILD_DIR"));
    assert_eq!(printed.stdout, "[12.0, 24.0, 36.0]\n");
    assert!(!printed.stderr.contains("generated"), "there are warnings:\n{}", printed.stderr);
    project
}

#[track_caller]
fn assert_all_come_from(project: &Project, source: &str) {
    let lock = project.read("Cargo.lock");
    for name in CRATES.into_iter().filter(|&name| name != "warpsmith-algorithms") {
        assert!(lock.contains(&format!("name = \"{name}\"\nversion = \"{VERSION}\"\nsource = \"{source}")), "{lock}");
    }
}

#[test]
fn from_the_archives() {
    assert_all_come_from(&follow_the_readme("hello-registry", "version = \"0.1\""), "registry+");
}

#[test]
fn the_algorithms_run_from_their_archive_with_no_helper_and_no_sources_of_rust() {
    let project = save_from_the_readme("sorted", "sorted", "version = \"0.1\"");
    let mut cargo = project.cargo(&["run"]);
    cargo.env("WARPSMITH_RUST_SRC", "/dev/null/nothing").env("WARPSMITH_CACHE_DIR", "/dev/null/nothing");
    assert_eq!(run(cargo.env_remove("WARPSMITH_DEVICE")).stdout, "[-1.0, 2.0, 3.5], 4.5\n");
    assert!(!project.read("Cargo.lock").contains("warpsmith-build"));
    // The most that crates.io takes.
    assert!(fs::metadata(archive("warpsmith-algorithms", VERSION)).unwrap().len() < 10_000_000);
}

#[test]
#[ignore = "`./dev toolchains cargo` runs it"]
fn from_a_git_url() {
    fs::create_dir_all(builds()).unwrap();
    let url = commit(&checkout(), &builds().join("warpsmith.git"));
    assert_all_come_from(&follow_the_readme("hello-git", &format!("git = {url:?}")), "git+file:");
}

#[test]
fn the_archives_are_fit_to_publish() {
    let project = Project::new("archives");
    for name in CRATES {
        run(Command::new("tar").current_dir(&project.root).arg("-xzf").arg(archive(name, VERSION)));
        let read = |file| project.read(&format!("{name}-{VERSION}/{file}"));
        let manifest = read("Cargo.toml");
        for key in ["description", "license", "readme", "documentation", "keywords", "categories", "rust-version"] {
            assert!(manifest.contains(&format!("\n{key} = ")), "{name} has no {key}");
        }
        for licence in ["LICENSE-MIT", "LICENSE-APACHE"] {
            assert_eq!(read(licence), fs::read_to_string(checkout().join(licence)).unwrap());
        }
        assert!(read("README.md").starts_with(&format!("# {name}\n")));
    }
}
