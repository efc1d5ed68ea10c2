//! Libraries with kernels, in an application that knows nothing of Warpsmith.

use std::sync::LazyLock;

use crate::harness::{Project, builds, package, run};
use crate::plain::{Plain, stored};

/// Its parameter has another layout with the feature `wide`.
const KERNELS: &str = r#"#![no_std]
use warpsmith_device::{DeviceCopy, Disjoint, kernel};

#[derive(Clone, Copy, Default, DeviceCopy)]
#[repr(C)]
pub struct Scale {
    #[cfg(feature = "wide")]
    pub offset: u64,
    pub factor: u32,
}

#[kernel]
pub fn scale(by: Scale, x: &[u32], mut y: Disjoint<u32>) {
    if let Some((i, y)) = y.own() {
        *y = by.factor * x[i] + TERM;
    }
}
"#;

const LIBRARY: &str = r#"use warpsmith::{Bundle, Device, Grid};
static KERNELS: Bundle = warpsmith::include_kernels!(kernels);

pub fn scale(factor: u32, numbers: &[u32]) -> Result<Vec<u32>, Box<dyn std::error::Error>> {
    let device = Device::auto()?;
    let (x, mut y) = (device.upload(numbers)?, device.upload(numbers)?);
    let by = kernels::Scale { factor, ..Default::default() };
    device.load(&KERNELS)?.launch(kernels::scale, Grid::cover(y.len()), (by, &x, &mut y))?;
    Ok(y.download()?)
}

pub fn ptx() -> &'static str {
    KERNELS.images()[0].ptx()
}
"#;

const APPLICATION: &str = r#"fn main() {
    for result in [alpha::scale(2, &[1, 2]), beta::scale(3, &[1, 2])] {
        result.map_or_else(|error| println!("{error}"), |numbers| println!("{numbers:?}"));
    }
    print!("{}{}", alpha::ptx(), beta::ptx());
}
"#;

/// A workspace of a library and its kernel crate. Every library's kernel has the same name.
fn library(name: &str, term: u32) -> Project {
    let project = Project::new(name);
    let manifest =
        "[dependencies]\nkernels.workspace = true\nwarpsmith = '0.1'\n[build-dependencies]\nwarpsmith-build = '0.1'\n";
    let kernels = format!("kernels = {{ package = '{name}-kernels', version = '0.1', path = 'kernels' }}");
    project.write("Cargo.toml", format!("[workspace]\nresolver = '3'\nmembers = ['host']\ndependencies.{kernels}\n"));
    project.write("host/Cargo.toml", package(name) + manifest);
    let script = "fn main() { warpsmith_build::Kernels::new(\"kernels\").targets([\"sm_75\"]).compile(); }";
    project.write("host/build.rs", script);
    project.write("host/src/lib.rs", LIBRARY);
    let manifest = "[features]\nwide = []\n[dependencies]\nwarpsmith-device = '0.1'\n";
    project.write("kernels/Cargo.toml", package(&format!("{name}-kernels")) + manifest);
    project.write("kernels/src/lib.rs", KERNELS.replace("TERM", &term.to_string()));
    project
}

/// `alpha` is in the registry and `beta` in a repository, whose URL this is. Both have lock files.
static BETA: LazyLock<String> = LazyLock::new(|| {
    let alpha = library("alpha", 900);
    alpha.publish("alpha-kernels");
    alpha.publish("alpha");
    // A fix that came after the library's lock file.
    alpha.edit("kernels/Cargo.toml", "0.1.0", "0.1.1");
    alpha.edit("kernels/src/lib.rs", "900", "100");
    alpha.publish("alpha-kernels");

    let beta = library("beta", 200);
    run(&mut beta.cargo(&["generate-lockfile"]));
    beta.commit()
});

fn application(name: &str) -> Project {
    let (beta, project) = (&*BETA, Project::new(name));
    let manifest = format!("[workspace]\n[dependencies]\nalpha = '0.1'\nbeta.git = '{beta}'\n");
    project.write("Cargo.toml", package(name) + &manifest);
    project.write("src/main.rs", APPLICATION);
    project
}

const RESULTS: &str = "[102, 104]\n[203, 206]\n";

#[test]
fn from_a_registry_and_from_git() {
    let project = application("application");
    let printed = run(&mut project.cargo(&["run"])).stdout;
    assert!(printed.starts_with(RESULTS), "{printed}");
    assert!(!run(&mut project.cargo(&["build"])).did_work());
}

/// As a distribution builds: all sources read-only, no downloads, and flags for every crate.
#[test]
#[ignore = "`./dev toolchains cargo` runs it"]
fn vendored_sources_give_the_same_code() {
    let project = application("distributed");
    let expected = run(&mut project.cargo(&["run"])).stdout;
    assert!(expected.starts_with(RESULTS), "{expected}");

    let sources = run(&mut project.cargo(&["vendor", "--respect-source-config"])).stdout;
    let empty_home = Project::new("another-user");
    project.write(".cargo/config.toml", format!("build.build-dir = {:?}\n{sources}", builds().join("vendored")));
    let before = project.snapshot();
    // Cargo takes vendored sources never to change.
    let _ = std::fs::remove_dir_all(builds().join("vendored"));
    project.set_writable(false);
    let mut cargo = project.cargo(&["run", "--release", "--frozen"]);
    cargo.env("CARGO_HOME", &empty_home.root).env("USER", "another").env("RUSTFLAGS", "-Ctarget-cpu=native");
    // In the shared folder, these sources would displace what other tests have built from the registry's.
    cargo.env("WARPSMITH_BUILD_DIR", builds().join("vendored/device"));
    cargo.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0").env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "16");
    assert_eq!(run(cargo.env("CARGO_TARGET_DIR", empty_home.root.join("target"))).stdout, expected);
    assert!(project.snapshot() == before, "the build wrote to the sources");
}

#[test]
fn a_feature_that_changes_a_layout_refuses_the_launch() {
    let project = application("wider");
    project.edit("Cargo.toml", "alpha = ", "alpha-kernels = { version = '0.1', features = ['wide'] }\nalpha = ");
    let printed = run(&mut project.cargo(&["run"])).stdout;
    let (refusal, _) = printed.split_once("[203, 206]\n").expect("the other library still works");
    assert!(["`scale`", "alpha_kernels", "feature"].iter().all(|word| refusal.contains(word)), "{refusal}");
}

#[test]
fn a_library_is_packaged_before_its_kernel_crate_is_in_any_registry() {
    // Cargo packages a workspace only for a registry that it could upload to.
    let index = Project::new("empty-index");
    index.write("config.json", r#"{ "dl": "file:///nowhere" }"#);
    let project = Plain::new("unpublished");
    project.write(".cargo/config.toml", format!("registries.own.index = '{}'", index.commit()));
    project.edit("Cargo.toml", "path = 'kernels'", "path = 'kernels', version = '0.1', registry = 'own'");
    project.edit("kernels/Cargo.toml", "version = '0.1' }", "version = '0.1', path = '../numbers', registry = 'own' }");
    let printed = run(&mut project.cargo(&["package", "--workspace", "--registry=own"]));
    assert!(printed.stderr.contains("Verifying unpublished v0.1.0"), "{}", printed.stderr);
}

#[test]
fn a_library_at_a_path_keeps_to_its_own_lock_file() {
    let library = Plain::new("neighbour");
    library.take_numbers_from_the_registry();
    library.write("src/lib.rs", library.read("src/main.rs").replace("fn main", "pub fn main"));
    let project = Project::new("beside-neighbour");
    project.write("Cargo.toml", package("beside-neighbour") + "[dependencies]\nneighbour.path = '../neighbour'\n");
    project.write("src/main.rs", "fn main() { neighbour::main() }");
    let before = library.snapshot();
    assert_eq!(stored(&run(&mut project.cargo(&["run"])).stdout), 2);
    assert!(library.snapshot() == before, "the build wrote to the library");

    run(&mut library.cargo(&["generate-lockfile"]));
    run(&mut library.cargo(&["update", "neighbour-numbers", "--precise=0.1.0"]));
    library.append("build.rs", "\n");
    assert_eq!(stored(&run(&mut project.cargo(&["run"])).stdout), 1);
}

#[test]
fn a_program_is_installed_from_the_registry() {
    let program = Plain::new("installed");
    program.take_numbers_from_the_registry();
    program.edit("Cargo.toml", "path = 'kernels'", "path = 'kernels', version = '0.1'");
    program.publish("installed-kernels");
    program.publish("installed");
    // `cargo install` ignores the folder that it is started in.
    let shell = Project::new("installing");
    shell.write(".cargo/config.toml", "patch.crates-io.installed-numbers.path = 'nowhere'");
    run(&mut shell.cargo(&["install", "installed", "--debug", "--root=."]));
    assert_eq!(stored(&run(&mut shell.command(shell.root.join("bin/installed"))).stdout), 2);
}
