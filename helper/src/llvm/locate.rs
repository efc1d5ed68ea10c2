//! Finds a shared LLVM. It is part of the helper's build script.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The library that a toolchain's rustc loads: its own in a toolchain from rustup, the system's in a distribution's.
pub fn of_toolchain(sysroot: &Path) -> Option<PathBuf> {
    match dependencies(&sysroot.join("bin/rustc")) {
        all if all.is_empty() => in_folder(&sysroot.join("lib")),
        all => all.into_iter().find(|file| name(file).starts_with("libLLVM")),
    }
}

/// The library with the highest version in its name. rustup's `libLLVM-22-*.so` is a linker script, which cannot be loaded.
pub fn in_folder(folder: &Path) -> Option<PathBuf> {
    let is_elf = |file: &PathBuf| {
        let mut start = [0; 4];
        fs::File::open(file).and_then(|mut it| std::io::Read::read_exact(&mut it, &mut start)).is_ok()
            && start == *b"\x7fELF"
    };
    let major = |file: &PathBuf| {
        let name = name(file);
        let version = name.strip_prefix("libLLVM.so.").or_else(|| name.strip_prefix("libLLVM-"))?;
        version.split(['.', '-']).next()?.parse::<u32>().ok()
    };
    let libraries = files(folder).filter(|file| major(file).is_some() || name(file) == "libLLVM.so");
    libraries.filter(is_elf).max_by_key(|file| (major(file), file.clone()))
}

/// The shared libraries that the loader finds for a program. None if `ldd` cannot tell.
fn dependencies(file: &Path) -> Vec<PathBuf> {
    let listing = Command::new("ldd").arg(file).output().map(|output| output.stdout).unwrap_or_default();
    paths_in(&String::from_utf8_lossy(&listing))
}

fn paths_in(listing: &str) -> Vec<PathBuf> {
    listing.lines().filter_map(|line| Some(line.split_once(" => ")?.1.rsplit_once(" (0x")?.0.into())).collect()
}

fn files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn name(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn paths_are_read_with_their_spaces() {
        let listing = "\tlinux-vdso.so.1 (0x01)\n\tlibLLVM.so.22.1 => /my (old) libs/libLLVM.so.22.1 (0x02)\n\tlibz.so => not found\n";
        assert_eq!(paths_in(listing), [Path::new("/my (old) libs/libLLVM.so.22.1")]);
    }

    #[test]
    fn a_toolchain_has_the_library_that_its_rustc_loads_and_no_other() {
        let root = std::env::temp_dir().join(format!("warpsmith-locate-{}", std::process::id()));
        let [programs, libraries] = ["bin", "lib"].map(|folder| root.join(folder));
        [&programs, &libraries].into_iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        for name in ["libLLVM-9.so", "libLLVM.so.22.1", "libLLVM.so.21.1", "libLLVMExtra.so"] {
            fs::write(libraries.join(name), "\x7fELF").unwrap();
        }
        fs::write(libraries.join("libLLVM-23-rust.so"), "INPUT(libLLVM.so.22.1)").unwrap();

        // Where `ldd` has no answer, the folder decides.
        assert_eq!(of_toolchain(&root), Some(libraries.join("libLLVM.so.22.1")));
        // A rustc with LLVM linked into it.
        std::os::unix::fs::symlink("/bin/sh", programs.join("rustc")).unwrap();
        assert_eq!(of_toolchain(&root), None);
        fs::remove_dir_all(root).unwrap();
    }
}
