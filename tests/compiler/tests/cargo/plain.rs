//! The smallest project that uses the helper: no runtime and no device library, so it builds in a second or two.

use std::ops::Deref;
use std::process::Command;

use crate::harness::{HELPER_ALONE, Project, package, run};

/// Stores `NUMBER`. The flags of the host's build would change its code.
pub const KERNEL: &str = r#"#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx))]
pub const NUMBER: u32 = numbers::NUMBER;
#[cfg(target_arch = "nvptx64")]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn store(out: *mut u32, sum: *mut u64) {
    unsafe {
        *out = NUMBER;
        *sum = numbers::next(*sum) + cfg!(debug_assertions) as u64 + cfg!(target_feature = "sm_90") as u64;
    }
}
"#;

pub const SCRIPT: &str = r#"fn main() { warpsmith_build::Kernels::new("gpu").targets(["sm_80"]).compile(); }"#;
const HOST: &str = r#"fn main() { print!("{}", include_str!(concat!(env!("OUT_DIR"), "/warpsmith/gpu/sm_80.ptx"))); }"#;

pub fn numbers(number: u32) -> String {
    format!("#![no_std]\npub const NUMBER: u32 = {number};\npub fn next(x: u64) -> u64 {{ x + 7 }}\n")
}

/// A host that prints its PTX, a kernel crate that it renames to `gpu`, and a crate `numbers` that comes by `[patch]`.
pub struct Plain(Project);

impl Plain {
    pub fn new(name: &str) -> Self {
        let project = Project::new(name);
        let host = format!(
            "[dependencies]\ngpu = {{ package = '{name}-kernels', path = 'kernels' }}\n\
             {HELPER_ALONE}\
             [patch.crates-io]\n{name}-numbers.path = 'numbers'\n\
             [workspace]\n"
        );
        project.write("Cargo.toml", package(name) + &host);
        project.write("build.rs", SCRIPT);
        project.write("src/main.rs", HOST);
        let dependencies = format!("[dependencies]\nnumbers = {{ package = '{name}-numbers', version = '0.1' }}\n");
        project.write("kernels/Cargo.toml", package(&format!("{name}-kernels")) + &dependencies);
        project.write("kernels/src/lib.rs", KERNEL);
        project.write("numbers/Cargo.toml", package(&format!("{name}-numbers")));
        project.write("numbers/src/lib.rs", numbers(1));
        Self(project)
    }

    /// With the nested build in its default place.
    pub fn cargo(&self, arguments: &[&str]) -> Command {
        let mut cargo = self.0.cargo(arguments);
        cargo.env_remove("WARPSMITH_BUILD_DIR");
        cargo
    }

    /// Builds, and returns the number that the embedded kernel stores.
    #[track_caller]
    pub fn stored(&self) -> u32 {
        stored(&run(&mut self.cargo(&["run"])).stdout)
    }

    /// Publishes 1 as version 0.1.0 and 2 as 0.1.1.
    pub fn take_numbers_from_the_registry(&self) {
        let name = format!("{}-numbers", self.root.file_name().unwrap().display());
        let published = Project::new(&name);
        for (version, number) in [("0.1.0", 1), ("0.1.1", 2)] {
            published.write("Cargo.toml", package(&name).replace("0.1.0", version));
            published.write("src/lib.rs", numbers(number));
            published.publish(&name);
        }
        self.edit("Cargo.toml", &format!("{name}.path = 'numbers'"), "");
    }

    pub fn append(&self, file: &str, text: &str) {
        self.write(file, self.read(file) + text);
    }

    /// Adds a term to the number that the kernel stores.
    pub fn add_term(&self, term: &str) {
        self.edit("kernels/src/lib.rs", "u32 = ", &format!("u32 = {term} + "));
    }
}

impl Deref for Plain {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.0
    }
}

#[track_caller]
pub fn stored(ptx: &str) -> u32 {
    let store = ptx.lines().find(|line| line.trim_start().starts_with("st.") && line.contains(".b32"));
    let number = store.and_then(|line| line.rsplit(' ').next()?.trim_end_matches(';').parse().ok());
    number.unwrap_or_else(|| panic!("this stores no number:\n{ptx}"))
}
