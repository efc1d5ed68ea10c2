//! What a kernel is on the host: a function that returns a typed handle.

use core::marker::PhantomData;

/// What the host knows about a kernel, and checks before launching it.
#[derive(Clone, Copy, Debug)]
pub struct KernelInfo {
    /// The crate that defines the kernel.
    pub crate_name: &'static str,
    /// The name of its PTX entry.
    pub name: &'static str,
    /// A hash of the kernel's path, its generic arguments, its contract and the nested layout of its parameters.
    pub fingerprint: u64,
    /// The block size that the kernel declares, and must be launched with.
    pub block: Option<[u32; 3]>,
    /// If set, grid and block have an extent of 1 beyond this many dimensions, and at most 2^32 threads along x.
    pub dimensions: Option<u32>,
    /// The oldest sm whose images have the kernel, or 0.
    pub min_sm: u32,
    /// The relations that the kernel requires between its arguments.
    pub contract: Option<Contract>,
}

impl KernelInfo {
    /// A kernel that asks nothing of its launch.
    #[doc(hidden)]
    pub const fn new(crate_name: &'static str, name: &'static str, fingerprint: u64) -> Self {
        Self { crate_name, name, fingerprint, block: None, dimensions: None, min_sm: 0, contract: None }
    }
}

/// Checks a launch. It gets a pointer for each parameter of the kernel: to the value, or to a buffer's length as a
/// `u64`, which is 0 for `None`. That of a raw pointer parameter is not read.
pub type Contract = unsafe fn(&[*const u8], &Shape) -> Result<(), Breach>;

/// The geometry of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The blocks along x, y and z.
    pub grid: [u32; 3],
    /// A block's threads along x, y and z.
    pub block: [u32; 3],
    /// A block's bytes of dynamic shared memory.
    pub shared_bytes: u32,
}

/// The part of a contract that a launch breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Breach {
    /// The condition as it is written.
    pub condition: &'static str,
    /// What it came to.
    pub finding: Finding,
}

/// Why a condition does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    /// It compares two numbers, and they are these.
    Sides(u64, u64),
    /// It is made of several comparisons, and false.
    False,
    /// A term is negative, exceeds 64 bits or divides by zero.
    OutOfRange,
}

/// A generic kernel was named with arguments that none of its instances has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MissingInstance {
    /// The kernel with the arguments asked for.
    pub kernel: &'static str,
    /// The arguments of each instance that there is, such as `f32, 64`.
    pub instances: &'static [&'static str],
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        pub struct $name<P> {
            info: Result<&'static KernelInfo, MissingInstance>,
            // Invariant, so that no coercion changes the parameter types.
            params: PhantomData<fn(P) -> P>,
        }

        impl<P> $name<P> {
            /// # Safety
            /// `info` describes a kernel whose parameters are the tuple `P`.
            #[doc(hidden)]
            pub const unsafe fn new(info: &'static KernelInfo) -> Self {
                Self { info: Ok(info), params: PhantomData }
            }

            #[doc(hidden)]
            pub const fn missing(instance: MissingInstance) -> Self {
                Self { info: Err(instance), params: PhantomData }
            }

            /// The kernel's name and launch requirements.
            pub const fn info(&self) -> Result<&'static KernelInfo, MissingInstance> {
                self.info
            }
        }
    )*};
}

handles! {
    /// A safe kernel whose parameters are the tuple `P`.
    Handle;
    /// An `unsafe fn` kernel whose parameters are the tuple `P`. Launching it is unsafe.
    UnsafeHandle;
}
