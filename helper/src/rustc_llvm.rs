//! Which LLVM rustc uses, whether the helper can use it too, and where it is. Shared with the helper's build script.

use std::path::{Path, PathBuf};
use std::{fmt, fs};

/// The LLVM whose C API the helper is compiled against.
const SUPPORTED_MAJOR: u32 = 22;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(pub [u32; 3]);

impl Version {
    /// Reads the output of `rustc -vV`.
    pub fn of_rustc(verbose_version: &str) -> Result<Self, String> {
        let numbers = verbose_version
            .lines()
            .find_map(|line| line.strip_prefix("LLVM version:"))
            .ok_or("this rustc has no LLVM back end\n   = help: use a toolchain from rustup")?;
        let mut numbers = numbers.trim().split('.').map(|number| number.parse().unwrap_or(0));
        Ok(Self(std::array::from_fn(|_| numbers.next().unwrap_or(0))))
    }

    /// An error for an LLVM that is too old, a warning for one that is newer than any that was tried.
    pub fn check(self) -> Result<Option<String>, String> {
        let major = self.0[0];
        if major < SUPPORTED_MAJOR {
            return Err(format!(
                "this rustc uses LLVM {self}, and Warpsmith needs LLVM {SUPPORTED_MAJOR}\n   \
                 = help: update to Rust 1.95 or later with `rustup update`"
            ));
        }
        Ok((major > SUPPORTED_MAJOR)
            .then(|| format!("Warpsmith is tested with LLVM {SUPPORTED_MAJOR}, and this rustc uses LLVM {self}")))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(f, "{major}.{minor}.{patch}")
    }
}

/// The toolchain's shared LLVM. The `libLLVM-22-*.so` beside it is a linker script, which the loader cannot open.
#[cfg_attr(not(test), allow(dead_code, reason = "only the build script calls it"))]
pub fn find_library(sysroot: &Path) -> Result<PathBuf, String> {
    let folder = sysroot.join("lib");
    let files = fs::read_dir(&folder).into_iter().flatten().flatten();
    let libraries = files.filter(|file| file.file_name().to_string_lossy().starts_with("libLLVM.so."));
    libraries.map(|file| file.path()).max().ok_or_else(|| {
        format!(
            "this Rust toolchain has no shared LLVM: there is no libLLVM.so.* in {}\n   \
             = help: use a Linux toolchain from rustup; Windows toolchains and those of Linux distributions ship none",
            folder.display()
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_llvm_is_an_error_and_a_new_one_a_warning() {
        let check = |version: &str| Version::of_rustc(&format!("rustc 1.0\nLLVM version: {version}\n"))?.check();
        assert!(check("20.1.8").unwrap_err().contains("LLVM 20.1.8"));
        assert_eq!(check("22.1.2"), Ok(None));
        assert!(check("23.0.0").unwrap().unwrap().contains("LLVM 23.0.0"));
        assert!(Version::of_rustc("rustc 1.95.0\nCranelift version: 0.1").unwrap_err().contains("no LLVM"));
    }

    #[test]
    fn a_toolchain_without_a_shared_llvm_is_named() {
        let error = find_library(Path::new("/no/such/toolchain")).unwrap_err();
        assert!(error.contains("/no/such/toolchain/lib") && error.contains("rustup"), "{error}");
    }
}
