//! Everything that can go wrong, each with its cause and its cure.

mod advice;
mod driver;
mod grid;

use std::fmt;

pub use self::driver::DriverErrorKind;
pub use self::grid::GridError;
use crate::target::first_cuda_for;
use crate::{ComputeCapability, Finding, KernelPanic, Version};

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
    #[error("the CUDA driver has no `{symbol}`; install a driver for CUDA 11.4 or later{}", or_emulate())]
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
    #[error("the CUDA driver failed in `{call}` with {description}; {}", kind.cure())]
    Driver { call: &'static str, kind: DriverErrorKind, code: u32, description: String },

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

    /// The host has too little free memory for a download or for pinned memory.
    #[error("the host has no room for {bytes} bytes; free some memory, or work in smaller buffers")]
    OutOfHostMemory { bytes: usize },

    /// A copy was asked for between a buffer and a slice or buffer of another length.
    #[error("the buffer has {buffer} elements and the other side has {slice}; a copy needs equal lengths")]
    LengthMismatch { buffer: usize, slice: usize },

    /// A view was asked for that does not lie in its buffer.
    #[error("{start}..{end} is not a range in a buffer of {len} elements; it must run forwards, and end by {len}")]
    OutOfRange { start: usize, end: usize, len: usize },

    /// Memory was to be used as elements that it is not aligned for.
    #[error(
        "address {address:#x} is not aligned for `{element}`; start the view at a multiple of {align} bytes, or copy \
         the bytes to a buffer of their own"
    )]
    Misaligned { element: &'static str, address: u64, align: usize },

    /// A cast would leave bytes over, or is to a type that has none.
    #[error(
        "{bytes} bytes are not a whole number of `{element}`, which has {element_bytes}; take a slice that is, and cast \
         that"
    )]
    UnevenCast { element: &'static str, bytes: usize, element_bytes: usize },

    /// A stream, event, buffer or pinned memory was used with something of another device.
    #[error("the {what} belongs to another device, {owner}; make it with the `Device` that it is used on, {device}")]
    WrongDevice { what: &'static str, owner: String, device: String },

    /// A launch was given a cudarc slice, but not a cudarc stream of its context.
    #[error(
        "an argument is cudarc's memory on GPU {ordinal}, and the launch is not on a cudarc stream of the same context, \
         so cudarc could not keep its uses in order; use `launch_on` with `Stream::from_cudarc(slice.stream())`"
    )]
    ForeignSlice { ordinal: usize },

    /// cudarc's per-thread stream was given to the runtime.
    #[error(
        "the per-thread stream is another stream on each thread, so buffers could not wait for it; use \
         `context.new_stream()` or `context.default_stream()`"
    )]
    PerThreadStream,

    /// Something was asked for that a graph cannot hold. It was not done, and the capture is intact.
    #[error("cannot {action} while that is being captured into a graph; do it before or after the capture")]
    Capturing { action: &'static str },

    /// A launch was given a buffer of another device. Arguments count from 1.
    #[error(
        "argument {argument} of kernel `{kernel}` is a buffer of another device, {owner}; make it with the `Device` \
         that loaded the module"
    )]
    ForeignBuffer { kernel: &'static str, argument: usize, owner: String },

    /// The bundle has no code, because `variable` told the build script to skip the kernels.
    #[error(
        "the kernels of `{crate_name}` were not compiled, because {variable} was set when this program was built; \
         unset it, in Cargo's `[env]` too, and build again"
    )]
    Skipped { crate_name: &'static str, variable: &'static str },

    /// No image of a bundle runs on the device.
    #[error(
        "`{crate_name}` was built for {}, and none of that runs on {device}; {}",
        list(targets),
        advice::add_target(capability, *prebuilt)
    )]
    NoImage {
        crate_name: &'static str,
        targets: Vec<&'static str>,
        device: String,
        capability: ComputeCapability,
        prebuilt: bool,
    },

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
        "kernel `{kernel}` is not in the {target} image of `{crate_name}`, which has: {}\n{}",
        list(kernels),
        advice::compiled_differently(crate_name, *prebuilt)
    )]
    MissingKernel {
        kernel: &'static str,
        crate_name: &'static str,
        target: &'static str,
        kernels: Vec<&'static str>,
        prebuilt: bool,
    },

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
         {}; or if the bundle has such a target, update the driver, which could not read it",
        advice::add_target(&format_args!("sm_{min_sm}"), *prebuilt)
    )]
    ImageTooOld { kernel: &'static str, min_sm: u32, target: &'static str, device: String, prebuilt: bool },

    /// The launch breaks a condition that the kernel declares. Nothing ran, and the device is unharmed.
    #[error("cannot launch `{kernel}`: it requires `{condition}`, but {finding}; correct the arguments or the grid")]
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
         {device:016x}), so they may not agree on its type\n{}",
        advice::compiled_differently(crate_name, false)
    )]
    VariableMismatch { variable: &'static str, crate_name: &'static str, host: u64, device: u64 },

    /// Host and device disagree about a kernel's parameters or contract.
    #[error(
        "host and device compiled kernel `{kernel}` of `{crate_name}` differently (fingerprints {host:016x} and \
         {device:016x}), so they may not agree on the layout of its parameters or on its contract\n{}",
        advice::compiled_differently(crate_name, *prebuilt)
    )]
    FingerprintMismatch { kernel: &'static str, crate_name: &'static str, host: u64, device: u64, prebuilt: bool },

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

impl Error {
    /// Whether a kernel has failed, after which nothing runs on its device.
    pub(crate) fn ends_device(&self) -> bool {
        matches!(self, Self::Panic(_) | Self::Fault { .. })
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn list(items: &[impl ToString]) -> String {
    if items.is_empty() {
        "nothing".into()
    } else {
        items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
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
