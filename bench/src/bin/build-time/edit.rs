//! From an edit of a kernel crate to PTX for four targets, beside nvcc on the same kernels in CUDA C++.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process::succeed;
use crate::project::{Build, Project, TARGETS, entries};
use crate::{Result, median, verdict};

/// In each, nvcc runs once, every kernel is edited once, a third of them are edited one by one, and each file gets a comment.
const ROUNDS: usize = 3;

/// Each crate's description, its sources, and those of its C++.
const CRATES: [[&str; 3]; 2] = [
    ["Sixteen kernels of a transformer", "bench/model/kernels/src", "bench/cuda/model"],
    ["The twins of the reference kernels", "bench/twins/kernels/src", "bench/cuda"],
];

/// A source file of the crate, cut behind the brace that opens each kernel's body.
struct Source {
    path: PathBuf,
    pieces: Vec<String>,
    /// What has been added to each kernel.
    additions: Vec<String>,
}

impl Source {
    fn read(folder: &Path, path: PathBuf) -> Result<Self> {
        let (mut pieces, mut in_head) = (vec![String::new()], false);
        for line in fs::read_to_string(folder.join(&path))?.split_inclusive('\n') {
            pieces.last_mut().ok_or("there is a piece")?.push_str(line);
            in_head |= line.starts_with("#[kernel");
            if in_head && line.ends_with("{\n") {
                pieces.push(String::new());
                in_head = false;
            }
        }
        Ok(Self { path, additions: vec![String::new(); pieces.len() - 1], pieces })
    }

    fn write(&self, project: &Project) -> Result<()> {
        let additions = self.additions.iter().map(String::as_str).chain([""]);
        let text: String = self.pieces.iter().zip(additions).flat_map(|(piece, added)| [piece, added]).collect();
        project.write(Path::new("kernels/src").join(&self.path), &text)
    }

    /// Moves every line of the file.
    fn add_comment(&mut self) {
        self.pieces[0].insert_str(0, "// A comment.\n");
    }

    /// Puts a statement with this number first in a kernel, in place of the last edit's. The body grows by a line each
    /// time, so all that follows in the file moves.
    fn edit(&mut self, kernel: usize, number: u32) {
        let blank = "\n".repeat(self.additions[kernel].lines().count());
        self.additions[kernel] = format!("{blank}    assert!(warpsmith_device::thread::block_idx().x != {number});\n");
    }
}

fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for file in fs::read_dir(folder)? {
        let (path, name) = file.map(|file| (file.path(), PathBuf::from(file.file_name())))?;
        if path.extension().is_some_and(|it| it == extension) {
            files.push(name);
        }
    }
    files.sort();
    Ok(files)
}

/// How many entries of the newest target hold the number, and how many do not.
fn count_edited(build: &Build, number: u32) -> (usize, usize) {
    let ptx = build.ptx.last().map_or("", String::as_str);
    let edited = entries(ptx).filter(|entry| entry.contains(&number.to_string())).count();
    (edited, entries(ptx).count() - edited)
}

/// `-ptx` takes one target, so this asks for a fat binary that holds only PTX.
fn nvcc(source: &Path, scratch: &Path) -> Result<f64> {
    let mut nvcc = Command::new("nvcc");
    nvcc.current_dir(scratch).args(["-t0", "-O3", "-std=c++17", "-fatbin"]).arg(source);
    Ok(succeed(nvcc.args(TARGETS.map(|sm| format!("-gencode=arch=compute_{sm},code=compute_{sm}"))))?.seconds)
}

pub fn print(checkout: &Path, scratch: &Path) -> Result<()> {
    CRATES.into_iter().try_for_each(|[what, rust, cuda]| {
        println!("{what}, with Cargo's default profile:");
        measure(checkout, scratch, [rust, cuda], "")
    })
}

/// Shows what a helper that is compiled with optimization would save, and what it would cost.
pub fn print_optimized(checkout: &Path, scratch: &Path) -> Result<()> {
    let [what, rust, cuda] = CRATES[0];
    println!("{what}, with the helper and the other build dependencies optimized:");
    measure(checkout, scratch, [rust, cuda], "[profile.dev.build-override]\nopt-level = 2\n")
}

fn measure(checkout: &Path, scratch: &Path, folders: [&str; 2], profile: &str) -> Result<()> {
    let [rust, cuda] = folders.map(|folder| checkout.join(folder));
    let joined = scratch.join("joined.cu");
    let include = |name: &PathBuf| format!("#include {:?}\n", cuda.join(name));
    fs::write(&joined, String::from_iter(files_in(&cuda, "cu")?.iter().map(include)))?;
    let read = |name| Source::read(&rust, name);
    let mut sources = files_in(&rust, "rs")?.into_iter().map(read).collect::<Result<Vec<_>>>()?;
    let of_file = |(file, source): (usize, &Source)| (0..source.additions.len()).map(move |kernel| (file, kernel));
    let kernels: Vec<_> = sources.iter().enumerate().flat_map(of_file).collect();

    let project = Project::create(checkout, scratch)?;
    project.extend_manifest(profile)?;
    project.clean()?;
    sources.iter().try_for_each(|source| source.write(&project))?;
    let first = project.build()?.cost.seconds;

    let mut numbers = 7_000_001..;
    let ([mut theirs, mut host], [mut all, mut one, mut comment]) =
        ([const { Vec::new() }; 2], [const { Vec::new() }; 3]);
    for round in 0..ROUNDS {
        theirs.push(nvcc(&joined, scratch)?);

        let number = numbers.next().ok_or("there are numbers")?;
        kernels.iter().for_each(|&(file, kernel)| sources[file].edit(kernel, number));
        sources.iter().try_for_each(|source| source.write(&project))?;
        let build = project.build()?;
        if !matches!(count_edited(&build, number), (1.., 0)) {
            return Err("an edit to every kernel did not reach every entry".into());
        }
        all.push(build);

        for (&(file, kernel), number) in kernels.iter().skip(round).step_by(ROUNDS).zip(&mut numbers) {
            sources[file].edit(kernel, number);
            sources[file].write(&project)?;
            let build = project.build()?;
            if count_edited(&build, number).0 == 0 {
                return Err(format!("an edit in {} did not reach the PTX", sources[file].path.display()).into());
            }
            one.push(build);
        }

        for source in sources.iter_mut().filter(|source| !source.additions.is_empty()) {
            source.add_comment();
            source.write(&project)?;
            comment.push(project.build()?);
        }

        project.build_host_only()?;
        let (file, kernel) = kernels[kernels.len() / 2];
        sources[file].edit(kernel, numbers.next().ok_or("there are numbers")?);
        sources[file].write(&project)?;
        host.push(project.build_host_only()?.seconds);
        project.build()?;
    }

    let theirs = median(theirs);
    println!("  {first:5.1} s  the first build");
    println!("  {theirs:5.2} s  nvcc -t0 on their C++ in one file, to PTX for four targets");
    let row = |what: &str, builds: &[Build], seconds: fn(&Build) -> f64, times: f64| {
        let ours = median(builds.iter().map(seconds).collect());
        let target = verdict(theirs / ours >= times, &format!("{times} times"));
        println!("  {ours:5.2} s  {what}: {:.1} times as fast {target}", theirs / ours);
    };
    for (edit, builds) in [("a comment", &comment), ("an edit to one kernel", &one)] {
        row(&format!("from {edit} to PTX"), builds, |build| build.seconds_to_ptx, 5.0);
        row("  and to the linked program", builds, |build| build.cost.seconds, 3.0);
    }
    row(&format!("from an edit to all {} kernels to PTX", kernels.len()), &all, |build| build.seconds_to_ptx, 2.0);
    let host = median(host);
    println!(
        "  {host:5.2} s  from an edit to one kernel to a program without kernels: {:.1} times as fast",
        theirs / host
    );
    Ok(())
}
