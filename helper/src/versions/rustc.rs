//! What depends on the version of rustc.

/// The newest Rust, as `1.N`, on which `./dev toolchains` builds and runs kernels. The oldest is `rust-version`.
pub const NEWEST_TRIED: u32 = 96;

/// How every crate is compiled for the device, the sysroot included.
pub const DEVICE_FLAGS: [&str; 9] = [
    // rustc states what it knows about aliasing only when optimizing. LLVM's passes are the helper's to run.
    "-Copt-level=3",
    "-Cno-prepopulate-passes",
    // This pass copies a barrier into both arms of a branch.
    "-Zmir-enable-passes=-JumpThreading",
    // Diagnostics and FMA contraction both go by an instruction's source.
    "-Cdebuginfo=line-tables-only",
    // One module a crate lets the linker take only what is used, in one pass.
    "-Ccodegen-units=1",
    "-Csymbol-mangling-version=v0",
    "-Cdebug-assertions=off",
    "-Coverflow-checks=off",
    "-Cpanic=abort",
];

/// By default, compiling incrementally turns rustc's own inliner off.
pub const INCREMENTAL_FLAG: &str = "-Zinline-mir=yes";

/// In the toolchain's own sysroot rustc finds the sources of `core`, and would name them by their real paths.
pub const VIRTUAL_PATHS_FLAG: &str = "-Ztranslate-remapped-path-to-local-path=no";

/// Each crate's name, its root under `library`, and the configuration that its build script would give it.
pub const SYSROOT_CRATES: [(&str, &str, &[&str]); 2] = [
    ("core", "core/src/lib.rs", &[]),
    (
        "compiler_builtins",
        "compiler-builtins/compiler-builtins/src/lib.rs",
        &["feature=\"compiler-builtins\"", "feature=\"mem\"", "intrinsics_enabled", "optimizations_enabled"],
    ),
];
