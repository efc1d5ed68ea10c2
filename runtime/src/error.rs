//! Everything that can go wrong, each with its cause and its cure.

use std::fmt;

use crate::target::first_cuda_for;
use crate::{ComputeCapability, Dim, Finding, KernelPanic, Version};

/// The result of a runtime call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

const CONTEXT_LOST: &str = "The device's context is lost, with all its buffers and modules. To use a GPU again, start \
    a new process; on the emulator, a new `Device` is enough";

/// An error of the runtime. `Debug` prints the same message as `Display`, so that `?` in `main` shows the cure too.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the message of each variant shows what its fields mean")]
pub enum Error {
    /// An environment variable has a value that means nothing.
    #[error("{variable} is set to `{value}`, which is not understood; set it to {expected}, or unset it")]
    Environment { variable: &'static str, value: String, expected: &'static str },

    /// The emulator was asked to be a GPU that it does not know.
    #[error("the emulator knows no GPU called `{name}`; choose one of {}", list(known))]
    UnknownGpu { name: String, known: Vec<ComputeCapability> },

    /// The emulator was asked for in a program built without it.
    #[error("this program was built without the emulator; turn on the `emulator` feature of `warpsmith`, or use a GPU")]
    EmulatorLeftOut,

    /// The CUDA driver's library was not found.
    #[error(
        "no CUDA driver was found (libcuda.so.1, or nvcuda.dll on Windows); install NVIDIA's driver or, in a \
         container, pass the GPU in{}",
        or_emulate()
    )]
    NoDriver,

    /// The driver's library lacks a function that the runtime needs.
    #[error("the CUDA driver has no `{symbol}`; install a driver for CUDA 11.0 or later{}", or_emulate())]
    MissingSymbol { symbol: &'static str },

    /// The driver works, but sees no GPU.
    #[error("the CUDA driver finds no GPU; check `nvidia-smi` and CUDA_VISIBLE_DEVICES{}", or_emulate())]
    NoGpu,

    /// There is no GPU with that number.
    #[error(
        "there is no GPU number {ordinal}: the CUDA driver finds {count}, numbered from 0; choose one of those, or \
         check CUDA_VISIBLE_DEVICES"
    )]
    NoSuchGpu { ordinal: usize, count: usize },

    /// A call into the CUDA driver failed. `code` is its `CUresult`.
    #[error("the CUDA driver failed in `{call}` with {description}; {}", driver_cure(*code))]
    Driver { call: &'static str, code: u32, description: String },

    /// The emulator refused a request that the runtime had checked.
    #[error("the emulator refused a request: {message}; please report this as a bug in Warpsmith")]
    Emulator { message: String },

    /// A buffer would be larger than any memory.
    #[error("{len} elements of {element_bytes} bytes are more than an address space holds; check the length")]
    SizeOverflow { len: usize, element_bytes: usize },

    /// The device has too little free memory.
    #[error(
        "{device} is out of memory: {bytes} bytes were asked for{}; drop buffers that are no longer needed, or work \
         in smaller pieces",
        free_bytes.map(|free| format!(" and {free} are free")).unwrap_or_default()
    )]
    OutOfMemory { device: String, bytes: usize, free_bytes: Option<usize> },

    /// The host has too little free memory for a download.
    #[error("the host has no room for a download of {bytes} bytes; free some memory, or work in smaller buffers")]
    OutOfHostMemory { bytes: usize },

    /// A copy was asked for between a buffer and a slice of another length.
    #[error("the buffer has {buffer} elements and the slice has {slice}; a copy needs equal lengths")]
    LengthMismatch { buffer: usize, slice: usize },

    /// A launch was given a buffer of another device. Arguments count from 1.
    #[error(
        "argument {argument} of kernel `{kernel}` is a buffer of another device, {owner}; make it with the `Device` \
         that loaded the module"
    )]
    ForeignBuffer { kernel: &'static str, argument: usize, owner: String },

    /// No image of a bundle runs on the device.
    #[error(
        "`{crate_name}` was built for {}, and none of that runs on {device}; add \"{capability}\" to `.targets()` in \
         build.rs, or build with WARPSMITH_TARGETS={capability}",
        list(targets)
    )]
    NoImage { crate_name: &'static str, targets: Vec<&'static str>, device: String, capability: ComputeCapability },

    /// PTX text has a `.target` that does not run on the device.
    #[error("the PTX is for {target}, which does not run on {device}; compile it for {capability}")]
    WrongTarget { target: String, device: String, capability: ComputeCapability },

    /// The code fits the GPU, but its version of PTX is newer than the driver.
    #[error(
        "the code for {target} is PTX {ptx}, but the driver is for CUDA {driver} and cannot read that; update the \
         NVIDIA driver{}, or build for an older target or PTX version as well",
        first_cuda_for(*ptx).map(|cuda| format!(" to one for CUDA {cuda} or later")).unwrap_or_default()
    )]
    DriverTooOld { target: String, ptx: Version, driver: Version },

    /// The driver's compiler or the emulator refused the PTX.
    #[error("{device} refused the PTX; correct it, or report a bug if Warpsmith compiled it:\n{log}")]
    InvalidPtx { device: String, log: String },

    /// A raw launch named an entry that the module lacks.
    #[error("the module has no entry `{name}`; its entries are: {}", list(entries))]
    UnknownEntry { name: String, entries: Vec<String> },

    /// A kernel was launched on the module of another crate.
    #[error(
        "kernel `{kernel}` belongs to `{kernel_crate}`, but this module holds `{module_crate}`; launch it on the \
         module loaded from `include_kernels!({kernel_crate})`"
    )]
    ForeignKernel { kernel: &'static str, kernel_crate: &'static str, module_crate: &'static str },

    /// The host knows a kernel that was not compiled for the device.
    #[error(
        "kernel `{kernel}` is not in the {target} image of `{crate_name}`, which has: {}; if a feature or a `cfg` \
         guards it, turn that on for the device too, with `.features([..])` in build.rs",
        list(kernels)
    )]
    MissingKernel { kernel: &'static str, crate_name: &'static str, target: &'static str, kernels: Vec<&'static str> },

    /// A generic kernel was launched with generic arguments that it has no instance for.
    #[error(
        "`{kernel}` was not compiled; the kernel's instances are: {}; use one of those, or add this one to its \
         `instances(..)`",
        list(&instances.iter().map(|instance| format!("<{instance}>")).collect::<Vec<_>>())
    )]
    MissingInstance { kernel: &'static str, instances: &'static [&'static str] },

    /// The kernel declares a `min_sm` that is newer than the GPU.
    #[error("kernel `{kernel}` needs sm_{min_sm} or later, and {device} is older; use a newer GPU, or another kernel")]
    GpuTooOld { kernel: &'static str, min_sm: u32, device: String },

    /// The GPU is new enough for the kernel's `min_sm`, but the image that was loaded is not.
    #[error(
        "kernel `{kernel}` needs sm_{min_sm} or later, so it is not in the {target} image that was loaded on {device}; \
         add \"sm_{min_sm}\" to `.targets()` in build.rs or to WARPSMITH_TARGETS, or if the bundle has such a target, \
         update the driver, which could not read it"
    )]
    ImageTooOld { kernel: &'static str, min_sm: u32, target: &'static str, device: String },

    /// The launch breaks a condition that the kernel declares. Nothing ran, and the device is unharmed.
    #[error(
        "cannot launch `{kernel}`: it requires `{condition}`, but {}; correct the arguments or the grid",
        found(finding)
    )]
    Contract { kernel: &'static str, condition: &'static str, finding: Finding },

    /// A static is not in the module.
    #[error(
        "static `{variable}` of `{variable_crate}` is not in this module of `{module_crate}`, which has: {}; use the \
         module that was built from its crate, with the features that it needs",
        list(variables)
    )]
    MissingVariable {
        variable: &'static str,
        variable_crate: &'static str,
        module_crate: &'static str,
        variables: Vec<&'static str>,
    },

    /// Host and device disagree about a static's type.
    #[error(
        "host and device compiled static `{variable}` of `{crate_name}` differently (fingerprints {host:016x} and \
         {device:016x}), so they may not agree on its type; give the crate the same features in build.rs, with \
         `.features([..])`, as it has on the host, and check that both use the same versions of it and its dependencies"
    )]
    VariableMismatch { variable: &'static str, crate_name: &'static str, host: u64, device: u64 },

    /// Host and device disagree about a kernel's parameters or contract.
    #[error(
        "host and device compiled kernel `{kernel}` of `{crate_name}` differently (fingerprints {host:016x} and \
         {device:016x}), so they may not agree on its parameters; give the crate the same features in build.rs, with \
         `.features([..])`, as it has on the host, and check that both use the same versions of it and its dependencies"
    )]
    FingerprintMismatch { kernel: &'static str, crate_name: &'static str, host: u64, device: u64 },

    /// The arguments of a raw launch differ from the entry's parameters in number or in size.
    #[error("{}", argument_mismatch(entry, expected_sizes, given_sizes))]
    Arguments { entry: String, expected_sizes: Vec<usize>, given_sizes: Vec<usize> },

    /// The grid breaks a limit of the device or of the kernel. Nothing ran, and the device is unharmed.
    #[error("cannot launch `{kernel}`: {problem}")]
    Grid { kernel: String, problem: GridError },

    /// A kernel panicked. Every later call on the device returns this error.
    #[error("{0}\n{CONTEXT_LOST}")]
    Panic(Box<KernelPanic>),

    /// A kernel trapped, used a bad address or failed a check of the emulator. Every later call on the device returns
    /// this error.
    #[error("a kernel failed: {description}\n{CONTEXT_LOST}")]
    Fault { description: String },
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The limit that a [`Grid`](crate::Grid) breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the message of each variant shows what its fields mean")]
pub enum GridError {
    /// A block has more threads than the device allows.
    #[error("a block of {block} threads is more than the device's limit of {limit} in all; use more, smaller blocks")]
    BlockTooLarge { block: Dim, limit: u32 },

    /// A block has more threads than the kernel's registers or launch bounds allow.
    #[error(
        "a block of {block} threads is more than this kernel's limit of {limit} in all, which follows from its launch \
         bounds or the registers it uses; use more, smaller blocks"
    )]
    BlockTooLargeForKernel { block: Dim, limit: u32 },

    /// A block is too long on one axis.
    #[error("a block has {threads} threads along {axis}, and the device's limit is {limit}; put the long side along x")]
    BlockTooLong { axis: char, threads: u32, limit: u32 },

    /// The kernel declares another block size.
    #[error("it declares blocks of {required} threads, and the grid has {block}; use the declared size")]
    WrongBlock { block: Dim, required: Dim },

    /// `Grid::cover` met a kernel whose declared block has several dimensions.
    #[error("it declares blocks of {required} threads, and `Grid::cover` has one dimension; use `Grid::new`")]
    CoverNeedsLinearBlock { required: Dim },

    /// The grid is too long on one axis.
    #[error(
        "the grid has {blocks} blocks along {axis}, and the device's limit is {limit}; use larger blocks, or split the \
         work into several launches"
    )]
    TooManyBlocks { axis: char, blocks: u32, limit: u32 },

    /// One dimension does not hold that many threads.
    #[error("{threads} threads are more than its limit of {limit}; split the work into several launches")]
    TooManyThreads { threads: u64, limit: u64 },

    /// The kernel needs a grid of one dimension.
    #[error(
        "it gives each thread an element by its index along x, so it needs one dimension, and the grid has {blocks} \
         blocks of {block} threads; use `Grid::cover`"
    )]
    NotLinear { blocks: Dim, block: Dim },

    /// The kernel needs a grid of at most two dimensions.
    #[error(
        "it finds a thread's place along x and y, so it needs at most two dimensions, and the grid has {blocks} blocks \
         of {block} threads; make both 1 along z"
    )]
    NotFlat { blocks: Dim, block: Dim },

    /// A block needs more shared memory than the device has.
    #[error(
        "{dynamic_bytes} bytes of dynamic shared memory and the kernel's own {static_bytes} are more than the \
         device's limit of {limit} per block; ask for less in `.shared_bytes()`"
    )]
    TooMuchSharedMemory { dynamic_bytes: usize, static_bytes: u32, limit: u32 },
}

fn list(items: &[impl ToString]) -> String {
    if items.is_empty() {
        "nothing".into()
    } else {
        items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    }
}

fn found(finding: &Finding) -> String {
    match finding {
        Finding::Sides(left, right) => format!("the left side is {left} and the right side is {right}"),
        Finding::False => "that is false".into(),
        Finding::OutOfRange => "a term of that is negative, exceeds 64 bits or divides by zero".into(),
    }
}

fn or_emulate() -> &'static str {
    if cfg!(feature = "emulator") {
        ", or set WARPSMITH_DEVICE=emulator to run on the CPU"
    } else {
        ", or turn on the `emulator` feature of `warpsmith` to run on the CPU"
    }
}

fn argument_mismatch(entry: &str, expected: &[usize], given: &[usize]) -> String {
    match expected.iter().zip(given).position(|(expected, given)| expected != given) {
        Some(index) if expected.len() == given.len() => format!(
            "parameter {} of entry `{entry}` has {} bytes, and its argument has {}; give the argument the \
             parameter's type, and a literal its suffix, as in `2.0f32`",
            index + 1,
            expected[index],
            given[index]
        ),
        _ => format!(
            "entry `{entry}` takes {} parameters (their bytes: {}), and was given {}; pass one argument for each, \
             and a slice as two: its address and its length",
            expected.len(),
            list(expected),
            given.len()
        ),
    }
}

fn driver_cure(code: u32) -> String {
    let cure = match code {
        2 => "free some of the GPU's memory; `nvidia-smi` shows who holds it",
        3 => "CUDA does not survive `fork`: open the device in the child alone, or start a new program",
        4 => "the process is exiting; finish the GPU's work before that",
        34 => "the libcuda that was found is the toolkit's stub; take its `stubs` folder out of LD_LIBRARY_PATH",
        46 => "another process holds the GPU exclusively; wait for it, or choose another GPU",
        221 => "the driver's PTX compiler, libnvidia-ptxjitcompiler, is missing; reinstall the NVIDIA driver",
        223 => "unset CUDA_DISABLE_PTX_JIT",
        701 => "use smaller blocks, or fewer parameters",
        803 | 804 => "the driver's library and its kernel module do not match; reboot, or reinstall the NVIDIA driver",
        _ => return format!("check that `nvidia-smi` works{}", or_emulate()),
    };
    cure.to_owned()
}
