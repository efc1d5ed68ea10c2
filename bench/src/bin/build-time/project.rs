//! A user's project outside the workspace: a kernel crate, and a host that embeds it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::Result;
use crate::process::{Cost, cargo_build, succeed};

pub const TARGETS: [u32; 4] = [75, 80, 90, 120];

const MAIN: &str = "static KERNELS: warpsmith::Bundle = warpsmith::include_kernels!(kernels);
fn main() {
    println!(\"{}\", KERNELS.images().len());
}";

pub struct Project {
    root: PathBuf,
    target_dir: PathBuf,
}

pub struct Build {
    /// From the start of `cargo build` until the PTX is written.
    pub seconds_to_ptx: f64,
    /// Of the whole of `cargo build`.
    pub cost: Cost,
    /// For each of the [`TARGETS`], with all of its groups.
    pub ptx: Vec<String>,
}

impl Project {
    /// The kernel crate has no sources yet.
    pub fn create(checkout: &Path, scratch: &Path) -> Result<Self> {
        let project = Self { root: scratch.join("project"), target_dir: scratch.join("project-target") };
        if project.root.exists() {
            fs::remove_dir_all(&project.root)?;
        }
        let [runtime, helper, device] = ["runtime", "helper", "device"].map(|folder| checkout.join(folder));
        let package = |name: &str| format!("[package]\nname = '{name}'\nedition = '2024'\n[dependencies]\n");
        let host = format!(
            "kernels.path = 'kernels'\nwarpsmith = {{ path = {runtime:?}, default-features = false }}\n\
             [build-dependencies]\nwarpsmith-build.path = {helper:?}\n[workspace]\n"
        );
        project.write("Cargo.toml", &(package("host") + &host))?;
        project.write("Cargo.lock", &fs::read_to_string(checkout.join("Cargo.lock"))?)?;
        project.write_script("")?;
        project.write("src/main.rs", MAIN)?;
        project.write("kernels/Cargo.toml", &format!("{}warpsmith-device.path = {device:?}\n", package("kernels")))?;
        Ok(project)
    }

    /// `settings` are further calls on `Kernels`.
    pub fn write_script(&self, settings: &str) -> Result<()> {
        let targets = TARGETS.map(|sm| format!("sm_{sm}"));
        let kernels = format!("warpsmith_build::Kernels::new(\"kernels\").targets({targets:?}){settings}");
        self.write("build.rs", &format!("fn main() {{ {kernels}.compile() }}"))
    }

    pub fn extend_manifest(&self, text: &str) -> Result<()> {
        self.write("Cargo.toml", &(fs::read_to_string(self.root.join("Cargo.toml"))? + text))
    }

    /// Removes all that earlier builds made.
    pub fn clean(&self) -> Result<()> {
        if self.target_dir.exists() {
            fs::remove_dir_all(&self.target_dir)?;
        }
        Ok(())
    }

    pub fn write(&self, file: impl AsRef<Path>, text: &str) -> Result<()> {
        let path = self.root.join(file);
        fs::create_dir_all(path.parent().ok_or("a file has a folder")?)?;
        Ok(fs::write(path, text)?)
    }

    /// What a build would cost if compiling for the GPU took no time.
    pub fn build_host_only(&self) -> Result<Cost> {
        succeed(cargo_build(&self.root, &self.target_dir).env("WARPSMITH_SKIP_BUILD", "1"))
    }

    /// Fails unless it writes PTX.
    pub fn build(&self) -> Result<Build> {
        let start = SystemTime::now();
        let cost = succeed(&mut cargo_build(&self.root, &self.target_dir))?;
        let scripts = fs::read_dir(self.target_dir.join("debug/build"))?.flatten();
        // The bundle is written last.
        let written = |folder: PathBuf| Some((fs::metadata(folder.join("bundle.rs")).ok()?.modified().ok()?, folder));
        let newest = scripts.map(|script| script.path().join("out/warpsmith/kernels")).filter_map(written).max();
        let (time, folder) = newest.filter(|&(time, _)| time > start).ok_or("the build wrote no PTX")?;
        let ptx = TARGETS.iter().map(|sm| read_groups(&folder, *sm)).collect::<Result<_>>()?;
        Ok(Build { seconds_to_ptx: time.duration_since(start)?.as_secs_f64(), cost, ptx })
    }
}

fn read_groups(folder: &Path, sm: u32) -> Result<String> {
    let mut text = String::new();
    for file in fs::read_dir(folder)? {
        let file = file?;
        if file.file_name().to_string_lossy().starts_with(&format!("sm_{sm}.")) {
            text += &fs::read_to_string(file.path())?;
        }
    }
    Ok(text)
}

/// The text of each kernel's plain entry.
pub fn entries(ptx: &str) -> impl Iterator<Item = &str> {
    let is_plain = |rest: &&str| rest.split('(').next().is_some_and(|name| !name.contains('$'));
    ptx.split(".entry ").skip(1).filter(is_plain).filter_map(|rest| rest.split("\n}\n").next())
}
