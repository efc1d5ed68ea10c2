//! Everything that can go wrong, each with its cause and its cure.

mod advice;
mod driver;
mod grid;
mod managed;
mod tensor;
mod tensor_map;

use std::fmt;

use self::advice::{CONTEXT_LOST, argument_mismatch, list, or_emulate, or_list_instance};
pub use self::driver::DriverErrorKind;
pub use self::grid::GridError;
pub use self::managed::ManagedError;
pub use self::tensor::{ArgumentError, ShapeError};
pub use self::tensor_map::TensorMapError;
use crate::{ComputeCapability, Finding, KernelPanic, Version};

/// The result of a runtime call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error of the runtime. `Debug` prints the same message as `Display`, so that `?` in `main` shows the cure too.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An environment variable has a value that means nothing.
    #[error("{variable} is set to `{value}`, which is not understood; set it to {expected}, or unset it")]
    #[non_exhaustive]
    Environment {
        /// Its name.
        variable: &'static str,
        /// Its value.
        value: String,
        /// The values that it may have, in words.
        expected: &'static str,
    },

    /// The emulator was asked to be a GPU that it does not know.
    #[error("the emulator knows no GPU called `{name}`; choose one of {}", list(known))]
    #[non_exhaustive]
    UnknownGpu {
        /// What was asked for.
        name: String,
        /// The GPUs that it can be.
        known: Vec<ComputeCapability>,
    },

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
    #[error(
        "the CUDA driver has no `{symbol}`; install a driver for CUDA {} or later{}",
        advice::cuda_with(symbol),
        or_emulate()
    )]
    #[non_exhaustive]
    MissingSymbol {
        /// The function's name.
        symbol: &'static str,
    },

    /// The driver works, but sees no GPU.
    #[error("the CUDA driver finds no GPU; check `nvidia-smi` and CUDA_VISIBLE_DEVICES{}", or_emulate())]
    NoGpu,

    /// There is no GPU with that number.
    #[error(
        "there is no GPU number {ordinal}: the CUDA driver finds {count}, numbered from 0; choose one of those, or \
         check CUDA_VISIBLE_DEVICES"
    )]
    #[non_exhaustive]
    NoSuchGpu {
        /// The number that was asked for.
        ordinal: usize,
        /// How many GPUs there are.
        count: usize,
    },

    /// A call into the CUDA driver failed.
    #[error("the CUDA driver failed in `{call}` with {description}; {}", kind.cure())]
    #[non_exhaustive]
    Driver {
        /// The driver's function.
        call: &'static str,
        /// What the status means.
        kind: DriverErrorKind,
        /// The `CUresult`.
        code: u32,
        /// The driver's words for it.
        description: String,
    },

    /// The emulator refused a request that the runtime had checked.
    #[error("the emulator refused a request: {message}; please report this as a bug in Warpsmith")]
    #[non_exhaustive]
    Emulator {
        /// The emulator's reason.
        message: String,
    },

    /// A buffer would be larger than any memory.
    #[error("{len} elements of {element_bytes} bytes are more than an address space holds; check the length")]
    #[non_exhaustive]
    SizeOverflow {
        /// The number of elements.
        len: usize,
        /// The size of an element.
        element_bytes: usize,
    },

    /// The device has too little free memory.
    #[error(
        "{device} is out of memory: {bytes} bytes were asked for{}; drop buffers that are no longer needed, or work \
         in smaller pieces",
        free_bytes.map(|free| format!(" and {free} are free")).unwrap_or_default()
    )]
    #[non_exhaustive]
    OutOfMemory {
        /// The device, as it displays itself.
        device: String,
        /// How much was asked for.
        bytes: usize,
        /// How much is free, if the device can tell.
        free_bytes: Option<usize>,
    },

    /// The device cannot give each thread the stack that a module or [`Device::set_stack_size`](crate::Device::set_stack_size)
    /// asks for.
    #[error(
        "{device} cannot give each thread a stack of {bytes} bytes: the limit is 512 KiB, and the driver reserves \
         it for every thread that the GPU can hold; free some of its memory, or move large local arrays to buffers in the \
         kernels that recurse, print or call through pointers"
    )]
    #[non_exhaustive]
    StackTooLarge {
        /// The device, as it displays itself.
        device: String,
        /// What was asked for.
        bytes: usize,
    },

    /// [`Device::set_heap_size`](crate::Device::set_heap_size) came after the launch of a kernel that allocates.
    #[error(
        "the heap of {device} cannot change its size, since a kernel that allocates has been launched; call \
         `set_heap_size` before you load its module"
    )]
    #[non_exhaustive]
    HeapInUse {
        /// The device, as it displays itself.
        device: String,
    },

    /// The host has too little free memory for a download, or for pinned or managed memory.
    #[error("the host has no room for {bytes} bytes; free some memory, or work in smaller buffers")]
    #[non_exhaustive]
    OutOfHostMemory {
        /// How much was asked for.
        bytes: usize,
    },

    /// A copy was asked for between a buffer and a slice or buffer of another length.
    #[error("the buffer has {buffer} elements and the other side has {slice}; a copy needs equal lengths")]
    #[non_exhaustive]
    LengthMismatch {
        /// The buffer's length.
        buffer: usize,
        /// The length of the other side.
        slice: usize,
    },

    /// A view was asked for that does not lie in its buffer.
    #[error("{start}..{end} is not a range in a buffer of {len} elements; it must run forwards, and end by {len}")]
    #[non_exhaustive]
    OutOfRange {
        /// The range's first index.
        start: usize,
        /// The index after its last.
        end: usize,
        /// The buffer's length.
        len: usize,
    },

    /// A tensor was asked for that cannot be made.
    #[error("cannot make a tensor: {0}")]
    Shape(ShapeError),

    /// A tensor map was asked for that cannot be made.
    #[error("cannot encode a tensor map: its tensor {0}")]
    TensorMap(ArgumentError),

    /// Managed memory cannot be made, or a buffer is not managed.
    #[error(transparent)]
    Managed(ManagedError),

    /// Memory was to be used as elements that it is not aligned for.
    #[error(
        "address {address:#x} is not aligned for `{element}`; start the view at a multiple of {align} bytes, or copy \
         the bytes to a buffer of their own"
    )]
    #[non_exhaustive]
    Misaligned {
        /// The element's type.
        element: &'static str,
        /// Where the memory starts.
        address: u64,
        /// The alignment that the element needs.
        align: usize,
    },

    /// A cast would leave bytes over, or is to a type that has none.
    #[error(
        "{bytes} bytes are not a whole number of `{element}`, which has {element_bytes}; take a slice that is, and cast \
         that"
    )]
    #[non_exhaustive]
    UnevenCast {
        /// The element's type.
        element: &'static str,
        /// The size of the memory.
        bytes: usize,
        /// The size of an element.
        element_bytes: usize,
    },

    /// A stream, event, buffer or pinned memory was used with something of another device.
    #[error("the {what} belongs to another device, {owner}; make it with the `Device` that it is used on, {device}")]
    #[non_exhaustive]
    WrongDevice {
        /// The kind of thing, such as `stream`.
        what: &'static str,
        /// The device that it belongs to.
        owner: String,
        /// The device that it was used on.
        device: String,
    },

    /// A launch was given a cudarc slice, but not a cudarc stream of its context.
    #[error(
        "an argument is cudarc's memory on GPU {ordinal}, and the launch is not on a cudarc stream of the same context, \
         so cudarc could not keep its uses in order; use `launch_on` with `Stream::from_cudarc(slice.stream())`"
    )]
    #[non_exhaustive]
    ForeignSlice {
        /// The GPU that holds the slice.
        ordinal: usize,
    },

    /// cudarc's per-thread stream was given to the runtime.
    #[error(
        "the per-thread stream is another stream on each thread, so buffers could not wait for it; use \
         `context.new_stream()` or `context.default_stream()`"
    )]
    PerThreadStream,

    /// Something was asked for that a graph cannot hold. It was not done, and the capture is intact.
    #[error("cannot {action} while that is being captured into a graph; do it before or after the capture")]
    #[non_exhaustive]
    Capturing {
        /// What was asked for, in words.
        action: &'static str,
    },

    /// A launch was given a buffer of another device.
    #[error(
        "argument {argument} of kernel `{kernel}` is a buffer of another device, {owner}; make it with the `Device` \
         that loaded the module"
    )]
    #[non_exhaustive]
    ForeignBuffer {
        /// The kernel's name.
        kernel: &'static str,
        /// The argument's position, from 1.
        argument: usize,
        /// The device that it belongs to.
        owner: String,
    },

    /// The bundle has no code, because the environment told the build script to skip the kernels.
    #[error(
        "the kernels of `{crate_name}` were not compiled, because {variable} was set when this program was built; \
         unset it, in Cargo's `[env]` too, and build again"
    )]
    #[non_exhaustive]
    Skipped {
        /// The kernel crate.
        crate_name: &'static str,
        /// The environment variable that was set.
        variable: &'static str,
    },

    /// No image of a bundle runs on the device.
    #[error(
        "`{crate_name}` was built for {}, and none of that runs on {device}; {}",
        list(targets),
        advice::add_target(capability, *prebuilt)
    )]
    #[non_exhaustive]
    NoImage {
        /// The kernel crate.
        crate_name: &'static str,
        /// The targets that the bundle has.
        targets: Vec<&'static str>,
        /// The device, as it displays itself.
        device: String,
        /// The device's generation.
        capability: ComputeCapability,
        /// Whether the bundle is a prebuilt one.
        prebuilt: bool,
    },

    /// PTX text has a `.target` that does not run on the device.
    #[error("the PTX is for {target}, which does not run on {device}; compile it for {capability}")]
    #[non_exhaustive]
    WrongTarget {
        /// The PTX's target.
        target: String,
        /// The device, as it displays itself.
        device: String,
        /// The device's generation.
        capability: ComputeCapability,
    },

    /// The code fits the GPU, but its version of PTX is newer than the driver.
    #[error(
        "the code for {target} is PTX {ptx}, but the driver is for CUDA {driver} and cannot read that; update the \
         NVIDIA driver{}, or build for an older target or PTX version as well",
        ptx.first_cuda().map(|cuda| format!(" to one for CUDA {cuda} or later")).unwrap_or_default()
    )]
    #[non_exhaustive]
    DriverTooOld {
        /// The code's target.
        target: String,
        /// The code's version of PTX.
        ptx: Version,
        /// The version of CUDA that the driver is for.
        driver: Version,
    },

    /// The driver's compiler or the emulator refused the PTX.
    #[error("{device} refused the PTX; correct it, or report a bug if Warpsmith compiled it:\n{log}")]
    #[non_exhaustive]
    InvalidPtx {
        /// The device, as it displays itself.
        device: String,
        /// What its compiler said.
        log: String,
    },

    /// A raw launch named an entry that the module lacks.
    #[error("the module has no entry `{name}`; its entries are: {}", list(entries))]
    #[non_exhaustive]
    UnknownEntry {
        /// What was asked for.
        name: String,
        /// The entries that the module has.
        entries: Vec<String>,
    },

    /// A [`RawModule`](crate::RawModule) was asked for a variable that it lacks.
    #[error("the module has no variable `{name}`; use the name that its PTX declares in `.global` or `.const`")]
    #[non_exhaustive]
    UnknownVariable {
        /// What was asked for.
        name: String,
    },

    /// Elements do not fill a variable of a [`RawModule`](crate::RawModule) exactly.
    #[error(
        "variable `{name}` has {bytes} bytes, and the elements are {len} of {element_bytes} bytes; use the type and the \
         length that its PTX declares"
    )]
    #[non_exhaustive]
    VariableSize {
        /// The variable's name.
        name: String,
        /// The variable's size.
        bytes: usize,
        /// The number of elements.
        len: usize,
        /// The size of an element.
        element_bytes: usize,
    },

    /// A kernel was launched on the module of another crate.
    #[error(
        "kernel `{kernel}` belongs to `{kernel_crate}`, but this module holds `{module_crate}`; launch it on the \
         module loaded from `include_kernels!({kernel_crate})`"
    )]
    #[non_exhaustive]
    ForeignKernel {
        /// The kernel's name.
        kernel: &'static str,
        /// The crate that defines it.
        kernel_crate: &'static str,
        /// The crate that the module was built from.
        module_crate: &'static str,
    },

    /// The host knows a kernel that was not compiled for the device.
    #[error(
        "kernel `{kernel}` is not in the {target} image of `{crate_name}`, which has: {}\n{}",
        list(kernels),
        advice::compiled_differently(crate_name, *prebuilt)
    )]
    #[non_exhaustive]
    MissingKernel {
        /// The kernel's name.
        kernel: &'static str,
        /// The kernel crate.
        crate_name: &'static str,
        /// The target of the image that was loaded.
        target: &'static str,
        /// The kernels that the image has.
        kernels: Vec<&'static str>,
        /// Whether the bundle is a prebuilt one.
        prebuilt: bool,
    },

    /// A generic kernel was launched with generic arguments that it has no instance for.
    #[error(
        "`{}` was not compiled; {}write `instantiate!` for it in your kernel crate, and name that crate in this \
         program, if only by `use .. as _`",
        advice::as_written(kernel),
        or_list_instance(instances)
    )]
    #[non_exhaustive]
    MissingInstance {
        /// The kernel, with the generic arguments that were asked for.
        kernel: &'static str,
        /// The generic arguments of each instance that it has.
        instances: &'static [&'static str],
    },

    /// The kernel declares a `min_sm` that is newer than the GPU.
    #[error("kernel `{kernel}` needs sm_{min_sm} or later, and {device} is older; use a newer GPU, or another kernel")]
    #[non_exhaustive]
    GpuTooOld {
        /// The kernel's name.
        kernel: &'static str,
        /// What the kernel declares.
        min_sm: u32,
        /// The device, as it displays itself.
        device: String,
    },

    /// The GPU is new enough for the kernel's `min_sm`, but the image that was loaded is not.
    #[error(
        "kernel `{kernel}` needs sm_{min_sm} or later, so it is not in the {target} image that was loaded on {device}; {}",
        advice::load_other_target(&format_args!("sm_{min_sm}"), *prebuilt)
    )]
    #[non_exhaustive]
    ImageTooOld {
        /// The kernel's name.
        kernel: &'static str,
        /// What the kernel declares.
        min_sm: u32,
        /// The target of the image that was loaded.
        target: &'static str,
        /// The device, as it displays itself.
        device: String,
        /// Whether the bundle is a prebuilt one.
        prebuilt: bool,
    },

    /// The kernel `needs` a feature that no target for this GPU has.
    #[error(
        "kernel `{kernel}` needs `{feature}`, which {device} lacks; use a GPU that runs {first_target}, or another kernel"
    )]
    #[non_exhaustive]
    GpuLacksFeature {
        /// The kernel's name.
        kernel: &'static str,
        /// The feature's name.
        feature: &'static str,
        /// The device, as it displays itself.
        device: String,
        /// The oldest target that has all that the kernel needs.
        first_target: String,
    },

    /// The GPU has a feature that the kernel `needs`, but the target of the image that was loaded does not.
    #[error(
        "kernel `{kernel}` needs `{feature}`, so it is not in the {target} image that was loaded; {}",
        advice::load_other_target(suitable_target, *prebuilt)
    )]
    #[non_exhaustive]
    ImageLacksFeature {
        /// The kernel's name.
        kernel: &'static str,
        /// The feature's name.
        feature: &'static str,
        /// The target of the image that was loaded.
        target: &'static str,
        /// A target for this GPU whose image would have the kernel.
        suitable_target: String,
        /// Whether the bundle is a prebuilt one.
        prebuilt: bool,
    },

    /// A tensor or a list does not suit its parameter. Nothing ran, and the device is unharmed.
    #[error("cannot launch `{kernel}`: `{parameter}` {problem}")]
    #[non_exhaustive]
    Argument {
        /// The kernel's name.
        kernel: &'static str,
        /// The parameter's name, and the field's if it is a struct.
        parameter: String,
        /// What is wrong.
        problem: ArgumentError,
    },

    /// The launch breaks a condition that the kernel declares. Nothing ran, and the device is unharmed.
    #[error("cannot launch `{kernel}`: it requires `{condition}`, but {finding}; correct the arguments or the grid")]
    #[non_exhaustive]
    Contract {
        /// The kernel's name.
        kernel: &'static str,
        /// The condition, as the kernel's source has it.
        condition: &'static str,
        /// What was found instead.
        finding: Finding,
    },

    /// A static is not in the module.
    #[error(
        "static `{variable}` of `{variable_crate}` is not in this module of `{module_crate}`, which has: {}; use the \
         module that was built from its crate, with the features that it needs",
        list(variables)
    )]
    #[non_exhaustive]
    MissingVariable {
        /// The static's name.
        variable: &'static str,
        /// The crate that defines it.
        variable_crate: &'static str,
        /// The crate that the module was built from.
        module_crate: &'static str,
        /// The statics that the module has.
        variables: Vec<&'static str>,
    },

    /// Host and device disagree about a static's type.
    #[error(
        "host and device compiled static `{variable}` of `{crate_name}` differently (fingerprints {host:016x} and \
         {device:016x}), so they may not agree on its type\n{}",
        advice::compiled_differently(crate_name, *prebuilt)
    )]
    #[non_exhaustive]
    VariableMismatch {
        /// The static's name.
        variable: &'static str,
        /// The kernel crate.
        crate_name: &'static str,
        /// The host's fingerprint.
        host: u64,
        /// The device's fingerprint.
        device: u64,
        /// Whether the bundle is a prebuilt one.
        prebuilt: bool,
    },

    /// Host and device disagree about a kernel's parameters, contract or source.
    #[error(
        "host and device compiled kernel `{kernel}` of `{crate_name}` differently (fingerprints {host:016x} and \
         {device:016x}), so they do not agree on its source, its contract or the layout of its parameters\n{}",
        advice::compiled_differently(crate_name, *prebuilt)
    )]
    #[non_exhaustive]
    FingerprintMismatch {
        /// The kernel's name.
        kernel: &'static str,
        /// The kernel crate.
        crate_name: &'static str,
        /// The host's fingerprint.
        host: u64,
        /// The device's fingerprint.
        device: u64,
        /// Whether the bundle is a prebuilt one.
        prebuilt: bool,
    },

    /// The arguments of a raw launch differ from the entry's parameters in number or in size.
    #[error("{}", argument_mismatch(entry, expected_sizes, given_sizes))]
    #[non_exhaustive]
    Arguments {
        /// The entry's name.
        entry: String,
        /// The bytes of each parameter.
        expected_sizes: Vec<usize>,
        /// The bytes of each argument.
        given_sizes: Vec<usize>,
    },

    /// The grid breaks a limit of the device or of the kernel. Nothing ran, and the device is unharmed.
    #[error("cannot launch `{kernel}`: {problem}")]
    #[non_exhaustive]
    Grid {
        /// The kernel's name.
        kernel: String,
        /// The limit that is broken.
        problem: GridError,
    },

    /// A library that is built on the runtime refused a call. Its own error converts into this, so that `?` passes it on.
    #[error("{0}")]
    Library(String),

    /// A kernel panicked. Every later call on the device returns this error.
    #[error("{0}\n{CONTEXT_LOST}")]
    Panic(Box<KernelPanic>),

    /// A kernel trapped, used a bad address or failed a check of the emulator, or the driver has ended the context for a
    /// cause outside the program. Every later call on the device returns this error.
    #[error("a kernel failed: {description}\n{CONTEXT_LOST}")]
    #[non_exhaustive]
    Fault {
        /// What the driver or the emulator reports.
        description: String,
    },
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
