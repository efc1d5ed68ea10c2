//! Runs nvcc from a build script, so that a test can embed its PTX and run on a machine that has only a GPU.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, thread};

/// One file to compile for one architecture.
pub struct Job {
    /// The CUDA C++.
    pub source: PathBuf,
    /// 90 for sm_90.
    pub sm: u32,
    /// What follows that in the target's name, such as `a`.
    pub suffix: &'static str,
    /// Whether to compile with `-G` in place of `-O3`.
    pub debug: bool,
    /// Where the PTX goes.
    pub output: PathBuf,
}

/// Does the jobs in parallel and returns them. Without nvcc on `PATH` it returns none, so the workspace still builds. Nor
/// does it compile under `WARPSMITH_SKIP_BUILD=1`.
///
/// The caller tells Cargo about its sources.
///
/// # Panics
/// If nvcc fails, or outside a build script.
pub fn compile_if_installed(jobs: Vec<Job>) -> Vec<Job> {
    println!("cargo::rerun-if-env-changed=WARPSMITH_SKIP_BUILD");
    if env::var_os("WARPSMITH_SKIP_BUILD").is_some_and(|value| value == "1") {
        return Vec::new();
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let Some(nvcc) = env::split_paths(&path).map(|folder| folder.join("nvcc")).find(|nvcc| nvcc.is_file()) else {
        // Cargo takes a missing file for a changed one, so it looks for nvcc again at every build.
        let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
        println!("cargo::rerun-if-changed={}", out.join("nvcc-was-missing").display());
        return Vec::new();
    };
    println!("cargo::rerun-if-changed={}", nvcc.display());
    let queue = Mutex::new(jobs.iter());
    let next = || queue.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| std::iter::from_fn(next).for_each(|job| compile(&nvcc, job)));
        }
    });
    jobs
}

fn compile(nvcc: &Path, job: &Job) {
    let mut command = Command::new(nvcc);
    command.args([
        "-ptx",
        "-std=c++17",
        if job.debug { "-G" } else { "-O3" },
        &format!("-arch=compute_{}{}", job.sm, job.suffix),
    ]);
    let result = command.arg(&job.source).arg("-o").arg(&job.output).output().expect("nvcc starts");
    assert!(result.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&result.stderr));
}
