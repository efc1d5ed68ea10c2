//! The `#[kernel]` attribute and the `DeviceCopy` derive. Use them through `warpsmith-device`.

mod device_copy;
mod kernel;
mod options;
mod params;

use proc_macro::TokenStream;

/// Makes a function a GPU kernel.
///
/// On the device it becomes a PTX entry of the same name. On the host the name is a typed handle for
/// `Module::launch`; the body is type-checked there and never run.
///
/// | Parameter | The host passes | PTX parameters |
/// |---|---|---|
/// | a `DeviceCopy` value | the value | one, or none if it has no bytes |
/// | `&[T]` | `&Buffer<T>` | pointer, 64-bit length |
/// | `Disjoint<T>` | `&mut Buffer<T>` | pointer, 64-bit length |
/// | `&[AtomicU32]` and the like | `&mut Buffer<u32>` | pointer, 64-bit length |
/// | `*const T`, `*mut T`, in an `unsafe fn` | a buffer or an address | pointer |
///
/// `#[kernel(block = 256)]` or `#[kernel(block = (32, 8))]` declares the block size, as constant expressions.
/// `Grid::cover` then uses it, a launch with any other is refused, and the optimizer relies on it.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, function: TokenStream) -> TokenStream {
    kernel::expand(options.into(), function.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Implements `DeviceCopy` for a `#[repr(C)]` or `#[repr(transparent)]` struct whose fields all do, or for an enum
/// without fields that has an integer `repr`.
#[proc_macro_derive(DeviceCopy)]
pub fn derive_device_copy(item: TokenStream) -> TokenStream {
    device_copy::expand(item.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}
