//! Compiles `bench/cuda/algorithms` when it is needed, since that takes nvcc a minute or more for each architecture.
//!
//! The sources are not named `.cu`, so that `./dev lint` does not compile them. Their warnings are errors here.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use warpsmith_test_support::toolkit;

use crate::compare::Result;

/// The calls that are compiled into one library.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Family {
    pub name: &'static str,
    source: &'static str,
}

macro_rules! family {
    ($name:literal) => {
        Self { name: $name, source: include_str!(concat!("../../../cuda/algorithms/", $name, ".cuh")) }
    };
}

impl Family {
    pub const REDUCE: Self = family!("reduce");
    pub const SEGMENTED: Self = family!("segmented");
    pub const SCAN: Self = family!("scan");
    pub const SORT: Self = family!("sort");
    pub const SELECT: Self = family!("select");
    pub const HISTOGRAM: Self = family!("histogram");

    pub fn file_name(self, sm: u32) -> String {
        format!("{}.sm_{sm}.so", self.name)
    }
}

const INTERFACE: &str = include_str!("../../../cuda/algorithms/interface.h");
const RUNTIME: &str = include_str!("../../../cuda/algorithms/runtime.cpp");

/// The library needs only the C library, and exports only what `interface.h` marks.
const OPTIONS: &str = "-shared -std=c++17 -O3 -cudart none -cudadevrt none --no-compress -DCCCL_DISABLE_NVTX \
    -Werror all-warnings -Xcompiler -fPIC,-fvisibility=hidden,-static-libstdc++,-static-libgcc \
    -Xlinker -z,defs,-Bsymbolic,--gc-sections,--exclude-libs,ALL,-s";

/// The family's library for an architecture. It is kept beside this program, which is in Cargo's target folder.
pub fn library(family: Family, sm: u32) -> Result<PathBuf> {
    let version = toolkit::version().ok_or("nvcc is not on PATH; `./dev compare` installs it and puts it there")?;
    let mut hasher = DefaultHasher::new();
    (family, sm, version, INTERFACE, RUNTIME, OPTIONS).hash(&mut hasher);
    let folder = env::current_exe()?.with_file_name("cub").join(format!("{:016x}", hasher.finish()));
    let library = folder.join(family.file_name(sm));
    if !library.exists() {
        eprintln!("Compiling CUB's {} for sm_{sm}", family.name);
        compile(family, sm, &folder, &library).map_err(|error| format!("{}: {error}", library.display()))?;
    }
    Ok(library)
}

fn compile(family: Family, sm: u32, folder: &Path, library: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    // The library appears whole, even if this program is killed or runs twice at once.
    let scratch = tempfile::tempdir_in(folder)?;
    let source = format!("{}.cu", family.name);
    for (name, text) in [(source.as_str(), family.source), ("interface.h", INTERFACE), ("runtime.cpp", RUNTIME)] {
        fs::write(scratch.path().join(name), text)?;
    }
    let target = [format!("-arch=compute_{sm}"), format!("-code=compute_{sm}"), format!("-DTARGET_SM={sm}")];
    let mut nvcc = Command::new("nvcc");
    nvcc.args(OPTIONS.split_whitespace()).args(target).args([&source, "runtime.cpp", "-o", "new.so"]);
    let output = nvcc.current_dir(&scratch).output().map_err(|error| format!("cannot run nvcc: {error}"))?;
    if !output.status.success() {
        return Err(format!("nvcc failed:\n{}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(fs::rename(scratch.path().join("new.so"), library)?)
}
