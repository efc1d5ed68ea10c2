//! The settings of Cargo 1.97 and the build layout of 1.100. rustup's nightly cargo stands in for those, with this rustc.
//!
//! All of these tests use the new layout, so that they need only one more build of the helper.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::{Project, builds, fails, home, package, run};
use crate::plain::{Plain, numbers, stored};

const NEW_LAYOUT: &str = "--config=unstable.build-dir-new-layout=true";

struct Nightly(PathBuf);

impl Nightly {
    /// Without one the test is skipped aloud.
    fn find() -> Option<Self> {
        let mut rustup = Command::new("rustup");
        let answer = rustup.args(["which", "--toolchain", "nightly", "cargo"]).env("RUSTUP_AUTO_INSTALL", "0").output();
        let path = answer.ok().filter(|answer| answer.status.success()).map(|answer| answer.stdout);
        if path.is_none() {
            // Unlike `eprintln!`, this gets past the test harness.
            let test = std::thread::current().name().unwrap().to_owned();
            let _ = writeln!(std::io::stderr(), "SKIPPED {test}: rustup has no nightly cargo");
        }
        Some(Self(String::from_utf8(path?).unwrap().trim_end().into()))
    }

    fn target_dir() -> PathBuf {
        builds().join("new-layout")
    }

    /// The helper hands the option for the layout on to the nested cargo.
    fn cargo(&self, project: &Project, arguments: &[&str]) -> Command {
        let mut cargo = project.command(&self.0);
        cargo.arg(NEW_LAYOUT).args(arguments).env("RUSTC", Path::new(env!("CARGO")).with_file_name("rustc"));
        // A later `--config` or an alias would lose the option, and build the helper again in the old layout.
        cargo.env("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true");
        cargo.env("CARGO_TARGET_DIR", Self::target_dir()).env_remove("WARPSMITH_BUILD_DIR");
        cargo
    }

    /// Writes a lock file in which the crate of numbers has the version that holds 1, which is not its newest.
    fn pin(&self, project: &Project, numbers: &str, file: &str) {
        let place = format!("--config=resolver.lockfile-path='{file}'");
        run(&mut self.cargo(project, &["update", &place, numbers, "--precise", "0.1.0"]));
    }
}

#[test]
#[ignore = "`./dev toolchains cargo` runs it"]
fn a_lock_file_in_another_place_is_read_and_never_written() {
    let Some(nightly) = Nightly::find() else { return };
    let project = Plain::new("moved-lock");
    project.take_numbers_from_the_registry();
    // The lock file in the usual place gives 2.
    run(&mut nightly.cargo(&project, &["generate-lockfile"]));
    nightly.pin(&project, "moved-lock-numbers", "pins/Cargo.lock");
    let locks = || ["Cargo.lock", "pins/Cargo.lock"].map(|file| project.read(file));
    let before = locks();
    let check = |cargo: &mut Command, number: u32| {
        let found = stored(&run(cargo).stdout);
        assert!(locks() == before, "{cargo:?} changed a lock file");
        assert_eq!(found, number, "{cargo:?}");
    };
    // Cargo does not rerun a build script for a new option or a new configuration file.
    let rebuilt = |arguments: &[&str]| {
        project.append("build.rs", "\n");
        nightly.cargo(&project, arguments)
    };
    let setting = "resolver.lockfile-path = 'pins/Cargo.lock'";

    project.write(".cargo/config.toml", setting);
    check(&mut rebuilt(&["run"]), 1);
    check(nightly.cargo(&project, &["run"]).env("CARGO_RESOLVER_LOCKFILE_PATH", "Cargo.lock"), 2);
    check(&mut nightly.cargo(&project, &["run"]), 1);
    project.write(".cargo/config.toml", "");
    check(&mut nightly.cargo(&project, &["run"]), 2);
    check(&mut rebuilt(&["run", "--config", setting]), 1);

    // A path in a file starts from the folder above the file's own.
    project.write("more/lock/included.toml", "resolver.lockfile-path = '../pins/Cargo.lock'");
    project.write(".cargo/config.toml", "include = ['../more/lock/included.toml']");
    check(rebuilt(&["run", "-m", "../../Cargo.toml"]).current_dir(project.root.join("kernels/src")), 1);
    project.write(".cargo/config.toml", "alias.pinned = 'run --config more/lock/included.toml'");
    check(&mut rebuilt(&["pinned"]), 1);

    // An update of that file reaches the kernels.
    run(&mut nightly.cargo(&project, &["update", "--config", setting]));
    assert_eq!(stored(&run(&mut nightly.cargo(&project, &["pinned"])).stdout), 2);

    // A cargo that ignores the setting has the kernels ignore it too.
    nightly.pin(&project, "moved-lock-numbers", "pins/Cargo.lock");
    project.write(".cargo/config.toml", setting);
    let printed = run(&mut project.cargo(&["run"]));
    assert_eq!(stored(&printed.stdout), if printed.stderr.contains("lockfile-path") { 2 } else { 1 });
}

#[test]
#[ignore = "`./dev toolchains cargo` runs it"]
fn a_library_takes_the_moved_lock_file_and_the_patches_of_its_application() {
    let Some(nightly) = Nightly::find() else { return };
    let (library, application) = (Plain::new("moved-library"), Project::new("moved-application"));
    library.take_numbers_from_the_registry();
    library.write("src/lib.rs", format!("pub {}", library.read("src/main.rs")));
    let dependencies = "[dependencies]\nmoved-library.path = '../moved-library'\n[workspace]\n";
    application.write("Cargo.toml", package("moved-application") + dependencies);
    application.write("src/main.rs", "fn main() { moved_library::main() }");
    application.write(".cargo/config.toml", "resolver.lockfile-path = 'pins/Cargo.lock'");
    nightly.pin(&application, "moved-library-numbers", "pins/Cargo.lock");
    let before = [application.snapshot(), library.snapshot()];
    assert_eq!(stored(&run(&mut nightly.cargo(&application, &["run"])).stdout), 1);
    assert!([application.snapshot(), library.snapshot()] == before);

    library.write("numbers/src/lib.rs", numbers(3));
    let patch = "[patch.crates-io]\nmoved-library-numbers.path = '../moved-library/numbers'\n";
    application.write("Cargo.toml", application.read("Cargo.toml") + patch);
    assert_eq!(stored(&run(&mut nightly.cargo(&application, &["run"])).stdout), 3);
}

#[test]
#[ignore = "`./dev toolchains cargo` runs it"]
fn no_setting_has_the_nested_build_write_elsewhere() {
    let Some(nightly) = Nightly::find() else { return };
    let project = Plain::new("contained");
    project.append("kernels/src/lib.rs", "#[cfg(target_arch = \"nvptx64\")]\nfn unused() {}");
    project.write("kernels/build.rs", "fn main() {}");
    // To cargo, braces in the name of a lock file or a build folder are a template.
    let in_braces = r#"let folder = std::env::var("OUT_DIR").unwrap() + "/{out}";
        warpsmith_build::Kernels::new("gpu").targets(["sm_80"]).out_dir(folder).compile();"#;
    project.edit("build.rs", "fn main() {", &format!("fn main() {{ {in_braces}"));
    let leak = format!("rustflags = [{:?}]", format!("--emit=llvm-ir={}", project.root.join("leaked.ll").display()));
    let configuration = format!(
        "unstable = {{ profile-rustflags = true, build-analysis = true }}\n\
         resolver.lockfile-path = 'pins/Cargo.lock'\n\
         [profile.release]\n{leak}\nbuild-override.{leak}\npackage.'contained-numbers@0.1.0'.{leak}\n\
         [build]\nbuild-dir = {:?}\nwarnings = 'deny'\nanalysis.enabled = true\n",
        Nightly::target_dir(),
    );
    project.write(".cargo/config.toml", configuration);
    run(&mut nightly.cargo(&project, &["generate-lockfile"]));
    let logs = || fs::read_dir(home().join("log")).map_or(0, Iterator::count);
    let (before, logs_before) = (project.snapshot(), logs());

    let device = Project::new("contained-{device}");
    let mut cargo = nightly.cargo(&project, &["run"]);
    assert_eq!(stored(&run(cargo.env("WARPSMITH_BUILD_DIR", "../contained-{device}")).stdout), 1);
    assert!(device.root.join("nvptx64-nvidia-cuda").exists());
    assert!(project.snapshot() == before, "{:#?}", project.snapshot().keys());
    assert_eq!(logs(), logs_before + 1, "only the outer cargo keeps a log");
    assert!(!Nightly::target_dir().join("nvptx64-nvidia-cuda").exists());
}

#[test]
#[ignore = "`./dev toolchains cargo` runs it"]
fn build_std_in_a_file_is_refused_with_its_cure() {
    let Some(nightly) = Nightly::find() else { return };
    let project = Plain::new("own-std");
    // The outer cargo would build `std` too, so the file appears only once that has read its configuration.
    let write = r#"std::fs::write(".cargo/config.toml", "unstable.build-std = ['core']").unwrap();"#;
    project.edit("build.rs", "fn main() {", &format!("fn main() {{ {write}"));
    project.write(".cargo/config.toml", "");
    let refusal = fails(&mut nightly.cargo(&project, &["build"])).stderr;
    assert!(refusal.contains("`unstable.build-std`") && refusal.contains("`-Zbuild-std`"), "{refusal}");
}

#[test]
#[ignore = "`./dev toolchains cargo` runs it"]
fn what_build_scripts_and_macros_read_is_watched_in_the_new_layout() {
    let Some(nightly) = Nightly::find() else { return };
    let project = Plain::new("laid-out");
    let script = r#"fn main() {
        println!("cargo::rerun-if-changed=../../laid-out-inputs/declared.txt");
        println!("cargo::rustc-env=DECLARED={}", std::fs::read_to_string("../../laid-out-inputs/declared.txt").unwrap());
    }"#;
    let inputs = Project::new("laid-out-inputs");
    project.write("kernels/build.rs", script);
    project.add_term("env!(\"DECLARED\").len() as u32 + include!(\"../../../laid-out-inputs/included.txt\")");
    inputs.write("declared.txt", "ab");
    inputs.write("included.txt", "10");
    let device = project.root.join("device");
    let build = || run(nightly.cargo(&project, &["run"]).env("WARPSMITH_BUILD_DIR", &device));

    assert_eq!(stored(&build().stdout), 13);
    assert!(device.join("nvptx64-nvidia-cuda/warpsmith/build/laid-out-kernels").exists(), "the layout is the old one");
    assert!(!build().did_work());
    inputs.write("declared.txt", "abc");
    assert_eq!(stored(&build().stdout), 14);
    inputs.write("included.txt", "20");
    assert_eq!(stored(&build().stdout), 24);
}
