//! What a kernel is on the host: a function that returns a typed handle.

use core::marker::PhantomData;

/// What the host knows about a kernel, and checks before launching it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelInfo {
    /// The crate that defines the kernel.
    pub crate_name: &'static str,
    /// The name of the function, and of its PTX entry.
    pub name: &'static str,
    /// A hash of the kernel's path, its launch requirements and the nested layout of its parameters.
    pub fingerprint: u64,
    /// The block size that the kernel declares, and must be launched with.
    pub block: Option<[u32; 3]>,
    /// Whether the launch must be one-dimensional, with at most 2^32 threads.
    pub linear: bool,
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        pub struct $name<P> {
            info: &'static KernelInfo,
            // Invariant, so that no coercion changes the parameter types.
            params: PhantomData<fn(P) -> P>,
        }

        impl<P> $name<P> {
            /// # Safety
            /// `info` describes a kernel whose parameters are the tuple `P`.
            #[doc(hidden)]
            pub const unsafe fn new(info: &'static KernelInfo) -> Self {
                Self { info, params: PhantomData }
            }

            /// The kernel's name and launch requirements.
            pub const fn info(&self) -> &'static KernelInfo {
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
