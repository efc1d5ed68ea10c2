//! The attributes and the `DeviceCopy` derive of Warpsmith.
//!
//! Do not depend on this crate. `warpsmith-device` re-exports all of it and has the examples, and the expansions work only
//! with the same version of that crate.

mod closure;
mod contract;
mod device_copy;
mod differentiable;
mod function;
mod instances;
mod instantiate;
mod kernel;
mod options;
mod params;
mod properties;
mod ptx;
mod shareable;
mod source_hash;
mod variable;

use proc_macro::TokenStream;
use warpsmith_abi::descriptor::{Section, VERSION};

fn or_error(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The `link_section` by which the build helper finds a descriptor.
fn section_name(section: Section) -> String {
    format!("{}{VERSION}", section.prefix)
}

/// Tokens as text for a fingerprint. Where rustc prints spaces and line breaks depends on its version, so it has none.
fn tight(tokens: &dyn quote::ToTokens) -> String {
    tokens.to_token_stream().to_string().split_whitespace().collect()
}

#[doc(hidden)]
#[proc_macro]
pub fn ptx_on_host(arguments: TokenStream) -> TokenStream {
    or_error(ptx::expand(arguments.into()))
}

/// Makes a function a GPU kernel.
///
/// On the device it becomes a PTX entry of the same name. On the host the name is a typed handle for
/// `Module::launch`; the body is type-checked there and never run.
///
/// | Parameter | The host passes | PTX parameters |
/// |---|---|---|
/// | a `DeviceCopy` value | the value | one, or none if it has no bytes |
/// | `&[T]` | `&Buffer<T>` | pointer, 64-bit length |
/// | `Option<&[T]>` | `Some(&buffer)` or `None` | the same, with a null pointer for `None` |
/// | `Disjoint<T>`, with any partition | `&mut Buffer<T>` | pointer, 64-bit length |
/// | `&[AtomicU32]` and the like | `&mut Buffer<u32>` | pointer, 64-bit length |
/// | `Tensor<T, N>`; `Scatter<T, N>` | `buffer.tensor(shape)?`; `buffer.tensor_mut(shape)?` | pointer, shape and strides |
/// | `TensorMut<T, N>`, with any partition | `buffer.tensor_mut(shape)?` | the same, and the numbering of its owners |
/// | `Tiled<S, N>`; `TiledMut<S, N>` | `buffer.tensor(shape)?`; `buffer.tensor_mut(shape)?` | a tensor map, shape and strides |
/// | `tma::TensorMap`, `tma::TensorMapMut` | the runtime's type of that name | a tensor map |
/// | `Warpgroups<..>`, `GridBarrier` | `()` | none |
/// | `List<T, N>`, `ListMut<T, N>` | a slice of buffers | tables of addresses and lengths |
/// | `Option` of a value, a tensor or an output | `Some(..)` or `None` | a flag and the value, or a null pointer for `None` |
/// | a struct with `#[derive(Params)]`; `Closure<F>` | its `..Args`; the captures | those of its fields |
/// | `*const T`, `*mut T`, in an `unsafe fn` | a buffer or an address | pointer |
///
/// # Options
///
/// Numbers are constant expressions, and may use the kernel's generic parameters.
///
/// | Option | Meaning |
/// |---|---|
/// | `block = 256`, `block = (32, 8)` | The block size. `Grid::cover` uses it, and any other is refused. |
/// | `dims = 2` | Grid and block have at most so many dimensions. A partition sets it, and any other is an error. |
/// | `requires(x.len() == y.len(), ..)` | Conditions that each launch checks, and the optimizer relies on. |
/// | `max_threads = 256` | The largest block, which lets a thread have more registers. |
/// | `min_blocks = 2` | So many blocks should fit on a multiprocessor. It needs `block` or `max_threads`. |
/// | `max_registers = 64` | The most registers of a thread. |
/// | `cluster = 2`, `cluster = (2, 2)` | The cluster of every launch, of up to 8 blocks. It implies `min_sm = 90`. |
/// | `cooperative` | All blocks of a launch run at once, or it is refused. |
/// | `dependent` | It may start before the kernel ahead of it has ended, and waits for that before its own code. |
/// | `min_sm = 80` | The kernel is left out of the images for older GPUs. |
/// | `needs = "wgmma"`, `needs = ["tma", "wgmma"]` | The kernel is left out of the images whose target lacks one of these features. `has_feature!` takes the same names. |
/// | `name = "scale_{T}"` | The entry's name. `{T}` stands for an instance's generic argument. |
/// | `group = "scale_{T}"` | The kernels of a group are a PTX module of their own, which is loaded when one is first used. |
/// | `instances(T = [f32, f64], N = [64, 128])` | An entry for each combination, named like `scale_f32_64`. |
///
/// `instances` may be given several times, each with its own `min_sm`, `needs`, `name` and `group`. Any crate can add more with
/// [`instantiate!`], and `instances()` leaves them all to that.
///
/// A condition compares terms, joined by `&&` and `||`. A term is made with `+ - * / %` and `.div_ceil()` from integer
/// parameters, their fields and elements, constants, `.len()`, `.shape()[axis]`, `.strides()[axis]`,
/// `grid_dim().x`, `block_dim().x` and
/// `dynamic_shared_bytes()`. Its arithmetic is exact, so it needs no casts; a term that is negative or exceeds 64 bits
/// breaks the contract. Constants may also be shifted, and are exact too: `1 << 31` is 2^31. The condition `small_indices()`
/// requires every buffer's length, and the grid's threads along x, to be at most 2^31, so that indices fit in 32 bits.
/// Other conditions are `a.shape() == b.shape()`, `a.shape() == [m, _, k]`, `a.lens() == b.lens()`, `.is_some()` and `.is_none()`.
/// `#[width(term)]` on a `Disjoint` parameter gives the width of its rows.
///
/// # Names
///
/// An entry's name has no module path, so it must be unique among the kernels and statics of the crate and its
/// dependencies. It is made of ASCII letters, digits and `_`. A function with any other name needs the `name` option.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, function: TokenStream) -> TokenStream {
    or_error(kernel::expand(options.into(), function.into()))
}

/// Puts a static in constant memory, where the host can set it between launches: CUDA's `__constant__`.
///
/// The type is `DeviceCopy`, and the static becomes a `Variable` of it. A module has 64 KiB of constant memory, which is
/// fast when all threads of a warp read the same address.
#[proc_macro_attribute]
pub fn constant(options: TokenStream, item: TokenStream) -> TokenStream {
    or_error(variable::expand("constant", options.into(), item.into()))
}

/// Lets the host set and read a static in global memory between launches: CUDA's `__device__`.
///
/// The type is `DeviceCopy`, an atomic or an array of atomics, and the static becomes a `Variable` of it.
#[proc_macro_attribute]
pub fn global(options: TokenStream, item: TokenStream) -> TokenStream {
    or_error(variable::expand("global", options.into(), item.into()))
}

/// Implements `DeviceCopy` for a `#[repr(C)]` or `#[repr(transparent)]` struct whose fields all do, or for an enum
/// without fields that has an integer `repr`.
#[proc_macro_derive(DeviceCopy)]
pub fn derive_device_copy(item: TokenStream) -> TokenStream {
    or_error(device_copy::expand(item.into()))
}

/// Makes a struct that holds slices, tensors, outputs and values one parameter of a kernel.
///
/// Beside a struct `Name` it defines `NameArgs`, with the same fields, which the host fills with an argument for each. A contract can
/// name the fields. A field cannot have a `#[width(..)]`, so a matrix there is a `TensorMut`.
#[proc_macro_derive(Params)]
pub fn derive_params(item: TokenStream) -> TokenStream {
    or_error(params::derive::expand(item.into()))
}

/// Gives a generic kernel of any crate one more entry, in this crate's bundle: `instantiate!(library::scale::<MyFloat, 4>)`.
///
/// The host launches it as it would any instance, by the kernel's own path with those arguments. It keeps the kernel's options and
/// contract. After the path may come `name = ".."` and `group = ".."`; by default it is named like `my_crate_scale_MyFloat_4`.
///
/// A generic argument may be a [`closure!`], written in place.
#[proc_macro]
pub fn instantiate(tokens: TokenStream) -> TokenStream {
    or_error(instantiate::expand(tokens.into()))
}

/// Defines an operation for a kernel's `Closure` parameter: `closure!(pub Affine { a: f32, b: f32 } |x: f32| -> f32 { a * x + b })`.
///
/// The braces declare its captures, and may be left out. A capture is a value, a slice, a `Tensor`, a `List`, a `Scatter` or an
/// `Option` of one. `Affine` is then the generic argument, and the host passes `Affine { a: 2.0, b: 1.0 }`, with an argument for each
/// capture.
#[proc_macro]
pub fn closure(tokens: TokenStream) -> TokenStream {
    or_error(closure::define(tokens.into()).map(|(_, items)| items))
}

/// Implements `Shareable` for a struct whose fields all do, so that it can be shuffled, reduced, scanned and kept in
/// `shared!`. It may have padding, and needs no `repr`.
#[proc_macro_derive(Shareable)]
pub fn derive_shareable(item: TokenStream) -> TokenStream {
    or_error(shareable::expand(item.into()))
}

/// Implements `ad::Differentiable` for a struct. A field marked `#[inactive]` does not vary, and needs only `Default`.
#[proc_macro_derive(Differentiable, attributes(inactive))]
pub fn derive_differentiable(item: TokenStream) -> TokenStream {
    or_error(differentiable::expand(item.into()))
}
