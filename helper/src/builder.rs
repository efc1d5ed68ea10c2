//! The builder that a build script calls. It fills a [`Job`], and hands that to the driver.

use std::path::{Path, PathBuf};

use warpsmith_ptx::Version;

use crate::artifacts::Output;
use crate::driver::{Build, prebuilt};
use crate::job::{DeviceCode, ExtensionPoint, Job, Named, Nvptx, Pass, Plugin, Source, When};
use crate::passes::variants;
use crate::support::error::Error;

/// Compiles one kernel crate to PTX for each target, into `$OUT_DIR/warpsmith/<crate_name>/<target>.ptx`.
#[derive(Clone, Debug)]
#[must_use = "nothing is built until `compile` is called"]
pub struct Kernels {
    job: Job,
}

impl Kernels {
    /// The kernel crate is the dependency of this name in the host's `Cargo.toml`.
    pub fn new(dependency: impl Into<String>) -> Self {
        Self::of(Source::Dependency(dependency.into()))
    }

    /// The kernel crate is in this folder, relative to the host's `Cargo.toml`. It need not be a dependency.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self::of(Source::Folder(folder.into()))
    }

    fn of(source: Source) -> Self {
        Self { job: Job::new(source) }
    }

    /// The GPUs to compile for, such as `sm_80`, `sm_90a`, or `native` for those in this machine.
    ///
    /// The variable `WARPSMITH_TARGETS` wins over this. With neither, the targets are sm_75, sm_80 and sm_90.
    pub fn targets(mut self, targets: impl IntoIterator<Item = impl ToString>) -> Self {
        self.job.targets = Some(targets.into_iter().map(|target| target.to_string()).collect());
        self
    }

    /// How hard LLVM optimizes, from 0 to 3. The default is 3, in every Cargo profile.
    pub fn opt_level(mut self, level: u8) -> Self {
        self.job.settings.opt_level = level;
        self
    }

    /// Whether `a * b + c` may become one instruction that rounds once. On by default, as in nvcc. Turn it off for
    /// results that equal the host's bit for bit.
    pub fn fma(mut self, contract: bool) -> Self {
        self.job.settings.fma = contract;
        self
    }

    /// Whether `f32` arithmetic flushes subnormal values to zero. Off by default.
    pub fn ftz(mut self, flush: bool) -> Self {
        self.job.settings.ftz = Some(flush);
        self
    }

    /// Sets the value of `reflect!(key)` in the kernels.
    pub fn reflect(mut self, key: impl Into<String>, value: i32) -> Self {
        self.job.settings.reflect_keys.insert(key.into(), value);
        self
    }

    /// Whether reflection runs. On by default. With it off, a kernel that still reaches `reflect!` is an error.
    pub fn reflection(mut self, enabled: bool) -> Self {
        self.job.settings.reflection = enabled;
        self
    }

    /// Turns on Cargo features of the kernel crate, for the device build only.
    pub fn features(mut self, features: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.job.request.features.extend(features.into_iter().map(Into::into));
        self
    }

    /// Whether the device build also gets the kernel crate's default features and those that the host's `Cargo.toml`
    /// turns on. It does by default; turn this off where one of them needs `std`.
    pub fn inherit_features(mut self, inherit: bool) -> Self {
        self.job.request.inherit_features = inherit;
        self
    }

    /// Passes an option to LLVM, such as `-nvptx-sched4reg` or `-unroll-threshold=600`.
    pub fn llvm_arg(mut self, option: impl Into<String>) -> Self {
        self.job.settings.llvm_args.push(option.into());
        self
    }

    /// Replaces the optimizer's passes, Warpsmith's own among them, with a pipeline in the syntax of `opt -passes`.
    /// `default<O3>` is LLVM's stock pipeline.
    pub fn pipeline(mut self, passes: impl Into<String>) -> Self {
        self.job.settings.pipeline = Some(passes.into());
        self
    }

    /// Emits this PTX version. The default is the oldest that the target and the instructions in use allow, since
    /// drivers refuse newer ones.
    pub fn ptx_version(mut self, major: u8, minor: u8) -> Self {
        self.job.settings.ptx_version = Some(Version::new(major.into(), minor.into()));
        self
    }

    /// Whether the PTX has line tables, by which the emulator, Nsight and compute-sanitizer show Rust lines. On by default;
    /// the machine code is the same.
    pub fn line_tables(mut self, enabled: bool) -> Self {
        self.job.settings.line_tables = enabled;
        self
    }

    /// Whether the kernels test at run time what Warpsmith's passes prove or assume: each removed check, each narrowed
    /// index, the contract and so on. A false one is a panic that names the pass and the line. Off by default, since it
    /// makes kernels several times as long.
    ///
    /// The variable `WARPSMITH_AUDIT` turns it on too.
    pub fn audit(mut self, enabled: bool) -> Self {
        self.job.settings.audit = enabled;
        self
    }

    /// Whether a kernel may get a second entry, which a typed launch starts where its numbers allow: with 32-bit indices,
    /// fewer bounds checks, multiplications for divisions, and wider accesses. On by default.
    ///
    /// `WARPSMITH_DISABLE_PASSES=add-variants` turns them off too.
    pub fn variants(mut self, enabled: bool) -> Self {
        self.job.extensions.disabled.retain(|name| name != variants::NAME);
        if enabled { self } else { self.disable_pass(variants::NAME) }
    }

    /// Adds a pass at an extension point: a [`Pass`], or a string in the syntax of `opt -passes`. Passes at one point run
    /// in the order in which they were added, and the module is verified after each.
    pub fn pass(mut self, point: ExtensionPoint, pass: impl Into<Pass>) -> Self {
        self.job.extensions.passes.push((point, pass.into()));
        self
    }

    /// Turns off a pass or a plugin by its name in the printed pipeline: one of yours, Warpsmith's or LLVM's.
    ///
    /// The variable `WARPSMITH_DISABLE_PASSES` adds a list of names.
    pub fn disable_pass(mut self, name: impl Into<String>) -> Self {
        self.job.extensions.disabled.push(name.into());
        self
    }

    /// Applies settings of the NVPTX back end. Those for some targets win over those for all, later ones over earlier
    /// ones, and any over [`llvm_arg`](Self::llvm_arg).
    pub fn nvptx(mut self, settings: Nvptx) -> Self {
        self.job.extensions.nvptx.push(settings);
        self
    }

    /// Loads an LLVM pass plugin: a path, or a [`Plugin`]. Its passes run where it registers them. This needs an installed
    /// LLVM of rustc's major version, with its headers.
    pub fn plugin(mut self, plugin: impl Into<Plugin>) -> Self {
        self.job.extensions.plugins.push(plugin.into());
        self
    }

    /// Links a file of device functions into the kernels, which declare them in an `extern "C"` block: a path, or a
    /// [`DeviceCode`]. They are inlined and reflected like Rust's.
    pub fn device_code(mut self, code: impl Into<DeviceCode>) -> Self {
        self.job.extensions.device_code.push(code.into());
        self
    }

    /// Whether to link NVIDIA's libdevice, with its `__nv_` functions, from the installed CUDA toolkit. Off by default.
    pub fn libdevice(mut self, link: bool) -> Self {
        self.job.extensions.libdevice = link;
        self
    }

    /// Prints each target's passes in the order in which they run, and writes them to `pipeline.txt` among the dumps.
    ///
    /// `WARPSMITH_PRINT_PIPELINE=1` does the same.
    pub fn print_pipeline(mut self, print: bool) -> Self {
        self.job.extensions.observation.print = print;
        self
    }

    /// Writes out the IR before a stage, an [`ExtensionPoint`] or a pass, by its name in the printed
    /// pipeline. `all` stands for every stage and extension point.
    ///
    /// `WARPSMITH_DUMP=before:NAME` does the same.
    pub fn dump_before(self, name: impl ToString) -> Self {
        self.dump(When::Before, name.to_string())
    }

    /// As [`dump_before`](Self::dump_before), but after. `WARPSMITH_DUMP=after:NAME` does the same.
    pub fn dump_after(self, name: impl ToString) -> Self {
        self.dump(When::After, name.to_string())
    }

    fn dump(mut self, when: When, name: String) -> Self {
        self.job.extensions.observation.dumps.push((when, Named { name, variable: None }));
        self
    }

    /// Dumps go to `<crate_name>/<target>/` in this folder, in place of `$OUT_DIR/warpsmith-dumps`.
    ///
    /// The variable `WARPSMITH_DUMP_DIR` wins over this.
    pub fn dump_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.job.extensions.observation.folder = folder.into();
        self
    }

    /// Prints how long each stage and each added pass takes, and writes that to `times.txt` among the dumps.
    ///
    /// `WARPSMITH_TIME=1` does the same.
    pub fn time_stages(mut self, time: bool) -> Self {
        self.job.extensions.observation.time = time;
        self
    }

    /// Whether to report on each kernel for each target: its shared and local memory and the bounds checks that remain,
    /// and where `ptxas` is found, its registers, spills and occupancy.
    ///
    /// Cargo shows the report as warnings. It is also in `report.txt` beside the PTX, and in
    /// [`Output::report`]. The variable `WARPSMITH_REPORT`, `on` or `off`, wins over this.
    pub fn report(mut self, enabled: bool) -> Self {
        self.job.assembly.report = enabled;
        self
    }

    /// Whether a kernel that spills registers to local memory is an error. It needs `ptxas`.
    pub fn deny_spills(mut self, deny: bool) -> Self {
        self.job.assembly.deny_spills = deny;
        self
    }

    /// Whether to embed machine code beside the PTX, so that the driver compiles nothing on a GPU of a target's own
    /// generation. It needs `ptxas`.
    pub fn cubins(mut self, embed: bool) -> Self {
        self.job.assembly.cubins = embed;
        self
    }

    /// The name for `include_kernels!` and for the output folder, in place of the crate's. With it, one build script
    /// can build a crate in several ways.
    pub fn output_name(mut self, name: impl Into<String>) -> Self {
        self.job.output_name = Some(name.into());
        self
    }

    /// The folder to use in place of `$OUT_DIR`, for calls from outside a build script.
    pub fn out_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.job.out_dir = Some(folder.into());
        self
    }

    /// Builds. On failure it prints the error and ends the build script.
    ///
    /// With `DOCS_RS` or `WARPSMITH_SKIP_BUILD` set it compiles nothing, and leaves a bundle that does not load.
    pub fn compile(&self) {
        let mut build = Build::new(&self.job);
        match build.run() {
            Ok(_) => {}
            Err(error) if build.leave_to_cargo(&error) => {}
            Err(error) => {
                eprintln!("error: {error}");
                std::process::exit(1);
            }
        }
        build.tell_cargo();
    }

    /// Builds, and returns where the PTX is. After an error no image is left, not even an earlier build's. Nor is
    /// one after a build that is [skipped](Output::is_skipped).
    pub fn try_compile(&self) -> Result<Output, Error> {
        let mut build = Build::new(&self.job);
        let result = build.run();
        build.tell_cargo();
        result
    }

    /// Builds, and fails unless `file` holds just that bundle. Call it from a test of a library that embeds the file with
    /// `warpsmith::include_kernels!(prebuilt = "..")`, and whose users then compile no kernels.
    ///
    /// ```no_run
    /// # fn the_prebuilt_kernels_are_current() {
    /// warpsmith_build::Kernels::new("my-kernels").check_prebuilt("prebuilt/kernels.rs").unwrap();
    /// # }
    /// ```
    ///
    /// The path is relative to the package's `Cargo.toml`. With `WARPSMITH_UPDATE_PREBUILT=1` this writes the file, unless
    /// that is something else than a bundle. It ignores `WARPSMITH_TARGETS`, and is never skipped.
    pub fn check_prebuilt(&self, file: impl AsRef<Path>) -> Result<(), Error> {
        prebuilt::check(&self.job, file.as_ref())
    }
}
