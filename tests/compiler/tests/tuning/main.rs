//! The report, the error for spills, the search for `ptxas`, and what a build takes from the one before.

mod budgets;
mod names;
mod nulls;
mod parts;
mod report;
mod reuse;

use std::fs;
use std::path::{Path, PathBuf};

use warpsmith_build::Kernels;

/// A kernel crate of one file.
struct Crate(PathBuf);

impl Crate {
    fn new(name: &str, source: &str) -> Self {
        let krate = Self(out_dir().join("crates").join(name));
        let device = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../device");
        fs::create_dir_all(krate.0.join("src")).unwrap();
        let manifest =
            format!("[package]\nname = '{name}'\nedition = '2024'\n[dependencies]\nwarpsmith-device.path = {device:?}");
        fs::write(krate.0.join("Cargo.toml"), manifest).unwrap();
        krate.write(source);
        krate
    }

    fn write(&self, source: &str) {
        fs::write(self.0.join("src/lib.rs"), source).unwrap();
    }

    fn kernels(&self) -> Kernels {
        Kernels::at(&self.0).out_dir(out_dir()).targets(["sm_80"])
    }
}

/// The fixtures' folder, whose nested cargo has already built the device crate.
fn out_dir() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("fixtures")
}

#[track_caller]
fn refused(kernels: Kernels, words: &[&str]) -> String {
    warpsmith_test_support::refused(kernels.try_compile(), words).to_string()
}
