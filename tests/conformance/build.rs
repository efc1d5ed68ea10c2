//! Compiles each file in `cuda/` to PTX with nvcc, and lists the results for the tests to embed.
//!
//! A file is compiled for sm_75, and again for each architecture that it names in `__CUDA_ARCH__ >= N`. Unless it is
//! only a table of inline PTX, it is also compiled with `-G`. Without nvcc the list is empty, and the tests say so.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, thread};

struct Job {
    source: PathBuf,
    family: String,
    sm: u32,
    debug: bool,
    output: PathBuf,
}

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    println!("cargo::rerun-if-changed=cuda");
    let path = env::var_os("PATH").unwrap_or_default();
    let jobs = match env::split_paths(&path).map(|folder| folder.join("nvcc")).find(|nvcc| nvcc.is_file()) {
        Some(nvcc) => {
            println!("cargo::rerun-if-changed={}", nvcc.display());
            let jobs = jobs(&out);
            compile_all(&nvcc, &jobs);
            jobs
        }
        None => {
            // Cargo takes a missing file for a changed one, so it looks for nvcc again at every build.
            println!("cargo::rerun-if-changed={}", out.join("nvcc-was-missing").display());
            Vec::new()
        }
    };
    let mut list = String::new();
    for Job { family, sm, debug, output, .. } in &jobs {
        writeln!(list, "Image {{ family: {family:?}, sm: {sm}, debug: {debug}, ptx: include_str!({output:?}) }},")
            .unwrap();
    }
    fs::write(out.join("images.rs"), format!("&[\n{list}]")).expect("OUT_DIR is writable");
}

fn jobs(out: &Path) -> Vec<Job> {
    let mut jobs = Vec::new();
    for entry in fs::read_dir("cuda").expect("the package has a cuda folder") {
        let source = entry.expect("the cuda folder is readable").path();
        let Some(family) = source.file_name().and_then(|name| name.to_str()?.strip_suffix(".cu")) else { continue };
        let text = fs::read_to_string(&source).expect("sources are UTF-8");
        let named =
            text.split("__CUDA_ARCH__ >= ").skip(1).filter_map(|rest| rest.split_whitespace().next()?.parse().ok());
        let mut architectures: Vec<u32> = named.map(|arch: u32| arch / 10).chain([75]).collect();
        architectures.sort_unstable();
        architectures.dedup();
        for sm in architectures {
            for debug in [false, true].into_iter().filter(|debug| !debug || !text.contains("\"cases.cuh\"")) {
                let output = out.join(format!("{family}-sm_{sm}{}.ptx", if debug { "-debug" } else { "" }));
                jobs.push(Job { source: source.clone(), family: family.to_owned(), sm, debug, output });
            }
        }
    }
    jobs
}

fn compile_all(nvcc: &Path, jobs: &[Job]) {
    let queue = Mutex::new(jobs.iter());
    let next = || queue.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| std::iter::from_fn(next).for_each(|job| compile(nvcc, job)));
        }
    });
}

fn compile(nvcc: &Path, job: &Job) {
    let mut command = Command::new(nvcc);
    command.args(["-ptx", "-std=c++17", if job.debug { "-G" } else { "-O3" }, &format!("-arch=compute_{}", job.sm)]);
    let result = command.arg(&job.source).arg("-o").arg(&job.output).output().expect("nvcc starts");
    assert!(result.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&result.stderr));
}
