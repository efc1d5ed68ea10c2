//! The local registry: Warpsmith's archives, the tests' own libraries, and what the checkout's cargo has downloaded.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::{Metadata, MetadataCommand, Package};
use serde_json::json;
use walkdir::WalkDir;

use super::{builds, checkout, home, run, write};

pub const CRATES: [&str; 8] = [
    "warpsmith",
    "warpsmith-abi",
    "warpsmith-algorithms",
    "warpsmith-build",
    "warpsmith-device",
    "warpsmith-emulator",
    "warpsmith-macros",
    "warpsmith-ptx",
];

fn folder() -> PathBuf {
    builds().join("registry")
}

pub fn archive(name: &str, version: &str) -> PathBuf {
    folder().join(format!("{name}-{version}.crate"))
}

pub fn create() {
    // The profile only shortens the builds. The other tests run those two crates with their assertions.
    let configuration = format!(
        "source.crates-io.replace-with = 'local'\nsource.local.local-registry = {:?}\n\
         [profile.dev]\ndebug = false\nincremental = false\n\
         package.warpsmith-build.debug-assertions = false\npackage.warpsmith-emulator.debug-assertions = false\n",
        folder()
    );
    write(&home().join("config.toml"), configuration);
    // The home outlives a clone, so what cargo has unpacked there may be another commit's.
    let _ = fs::remove_dir_all(home().join("registry"));
    let _ = fs::remove_dir_all(folder().join("index"));
    fs::create_dir_all(folder()).unwrap();

    let cargo = |arguments: &[&str]| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(checkout()).args(arguments).arg("--locked");
        cargo
    };
    let graph = metadata(&mut cargo(&["metadata", "--format-version=1", "--all-features"]));
    for package in graph.packages.iter().filter(|package| package.source.is_some()) {
        // From `registry/src/INDEX/NAME-VERSION/Cargo.toml`.
        let [unpacked, index, _, root] = [1, 2, 3, 4].map(|up| package.manifest_path.ancestors().nth(up).unwrap());
        let file = format!("cache/{}/{}.crate", index.file_name().unwrap(), unpacked.file_name().unwrap());
        add(package, root.join(file).as_ref());
    }
    publish(cargo, &CRATES);
}

fn metadata(cargo: &mut Command) -> Metadata {
    MetadataCommand::parse(run(cargo).stdout).unwrap()
}

pub fn publish(cargo: impl Fn(&[&str]) -> Command, names: &[&str]) {
    let target = builds().join("packages").join(names[0]);
    let mut command = cargo(&["package", "--no-verify", "--allow-dirty", "--offline"]);
    run(command.args(names.iter().flat_map(|name| ["--package", name])).arg("--target-dir").arg(&target));
    let workspace = metadata(&mut cargo(&["metadata", "--format-version=1", "--no-deps"]));
    for package in workspace.packages.iter().filter(|package| names.contains(&package.name.as_str())) {
        add(package, &target.join(format!("package/{}-{}.crate", package.name, package.version)));
    }
}

fn add(package: &Package, made: &Path) {
    let (name, version) = (package.name.as_str(), package.version.to_string());
    let (bytes, kept) = (fs::read(made).unwrap(), archive(name, &version));
    if fs::read(&kept).is_ok_and(|earlier| earlier != bytes) && sources(&kept) != sources(made) {
        forget(name);
    }
    fs::write(&kept, bytes).unwrap();

    let dependencies = package.dependencies.iter().map(|it| {
        json!({
            "name": it.rename.as_ref().unwrap_or(&it.name), "package": it.name, "req": it.req, "kind": it.kind,
            "features": it.features, "optional": it.optional, "default_features": it.uses_default_features,
            "target": it.target,
        })
    });
    let checksum = run(Command::new("sha256sum").stdin(fs::File::open(&kept).unwrap())).stdout;
    let entry = json!({
        "name": name, "vers": version, "deps": Vec::from_iter(dependencies), "cksum": checksum[..64], "v": 2,
        "features": {}, "features2": package.features, "links": package.links,
    });
    let name = name.to_lowercase();
    let index = folder().join("index").join(match name.len() {
        short @ ..3 => format!("{short}/{name}"),
        3 => format!("3/{}/{name}", &name[..1]),
        _ => format!("{}/{}/{name}", &name[..2], &name[2..4]),
    });
    write(&index, format!("{}{entry}\n", fs::read_to_string(&index).unwrap_or_default()));
}

/// Without the files that each commit changes.
fn sources(archive: &Path) -> String {
    run(Command::new("tar").args(["--exclude=.cargo_vcs_info.json", "--exclude=Cargo.lock", "-xzOf"]).arg(archive))
        .stdout
}

/// Cargo takes a published version to be fixed for good. So when one changes between runs, this removes the records by
/// which cargo would keep what it built from it.
fn forget(name: &str) {
    for entry in WalkDir::new(builds()).into_iter().flatten() {
        // A record is `.fingerprint/NAME-HASH`, or in the layout of Cargo 1.100 `NAME/HASH/fingerprint`.
        let parts = Vec::from_iter(entry.path().iter().map(|part| part.to_str().unwrap_or_default()));
        let package = match parts[..] {
            [.., ".fingerprint", unit] => unit.rsplit_once('-').map(|(package, _hash)| package),
            [.., package, _hash, "fingerprint"] => Some(package),
            _ => None,
        };
        if package == Some(name) {
            fs::remove_dir_all(entry.path()).unwrap();
        }
    }
}
