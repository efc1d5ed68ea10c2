//! What the host passes for each kind of kernel parameter.
//!
//! | Kernel parameter | Argument |
//! |---|---|
//! | `T`, any [`DeviceCopy`] type | `T` |
//! | `&[T]` | `&Buffer<T>` or `&mut Buffer<T>` |
//! | `&[AtomicU32]`, and so on | `&mut Buffer<u32>` |
//! | `Disjoint<T>`, with any partition | `&mut Buffer<T>` |
//! | `Disjoint<MaybeUninit<T>>` | `&mut Buffer<MaybeUninit<T>>`, or `&mut Buffer<T>` if `T` is [`Pod`] |
//! | `Tensor<T, N>` | a [`TensorView`](crate::TensorView), or for one axis `&Buffer<T>` |
//! | `TensorMut<T, N>`, `Scatter<T, N>` | a [`TensorViewMut`](crate::TensorViewMut), or for one axis `&mut Buffer<T>` |
//! | `Tiled<S, N>`; `TiledMut<S, N>` | a `TensorView`; a `TensorViewMut` |
//! | `tma::TensorMap`; `tma::TensorMapMut` | a [`TensorMap`](crate::TensorMap); a [`TensorMapMut`](crate::TensorMapMut) |
//! | `Warpgroups<..>`, `GridBarrier` | `()` |
//! | `List<T, N>`; `ListMut<T, N>` | `&` or `&mut` of a slice, an array or a `Vec` of buffers, or of references to them |
//! | `Option` of any of those | `Some(..)` or `None` |
//! | `ad::Active<T>` | `(&values, &mut gradient)`, two `Buffer<T>`s of one length |
//! | a struct `Name` with `#[derive(Params)]` | a `NameArgs`, with an argument in each field |
//! | `Closure<F>` | the struct that `closure!` defines, with an argument for each capture |
//! | `*const T` | `&Buffer<T>`, `&mut Buffer<T>` or a `u64` address |
//! | `*mut T` | `&mut Buffer<T>` or a `u64` address |
//!
//! A [`View`] or [`ViewMut`] stands wherever a `Buffer` does, and on a stream from `Stream::from_cudarc` so
//! does a `CudaSlice`, `CudaView` or `CudaViewMut`. The exception is `Some`, which holds only one type for each
//! parameter, so that a bare `None` needs no annotation: a `Buffer`'s borrow as in `Some(&*view)`, a view for a tensor, or a slice
//! of `Buffer`s for a list. Any other memory is passed without the `Some`.
//!
//! Whatever a kernel can write is borrowed exclusively, so no buffer is both written and read through two parameters
//! of one launch. These traits cannot be implemented outside this crate; they are named only in generic code.
//!
//! ```compile_fail,E0502
//! # use {warpsmith::*, warpsmith_device::Disjoint};
//! # fn f(module: Module, copy: fn() -> Handle<(&'static [f32], Disjoint<'static, f32>)>, mut x: Buffer<f32>) -> Result<()> {
//! module.launch(copy, Grid::cover(1), (&x.slice(..1)?, &mut x))
//! # }
//! ```
//!
//! A shared view cannot be written:
//!
//! ```compile_fail,E0277
//! # use {warpsmith::*, warpsmith_device::Disjoint};
//! # fn f(module: Module, fill: fn() -> Handle<(Disjoint<'static, f32>,)>, x: Buffer<f32>) -> Result<()> {
//! module.launch(fill, Grid::cover(1), (&mut x.slice(..1)?,))
//! # }
//! ```
//!
//! A kernel may leave any bits in a `MaybeUninit`, which a `bool` cannot take:
//!
//! ```compile_fail,E0277
//! # use {std::mem::MaybeUninit, warpsmith::*, warpsmith_device::Disjoint};
//! # fn f(module: Module, fill: fn() -> Handle<(Disjoint<'static, MaybeUninit<bool>>,)>, mut x: Buffer<bool>) -> Result<()> {
//! module.launch(fill, Grid::cover(1), (&mut x,))
//! # }
//! ```

mod fields;
mod gradients;
mod lists;
pub(crate) mod lowered;
pub(crate) mod maps;
mod tensors;

use std::mem::MaybeUninit;

use warpsmith_device::__private::param_name;
use warpsmith_device::Disjoint;
use warpsmith_device::atomic::Atomic;
use warpsmith_device::disjoint::{Partition, cut_of};

use self::lowered::{Atomics, Lowered, Lowering, Memory, MemoryMut, Optional, Overwritten, Parts, Tracked, within};
use crate::{Buffer, DeviceCopy, KernelInfo, Pod, Result, Stream, View, ViewMut};

/// The most arguments of a typed launch.
pub(crate) const MAX_ARGUMENTS: usize = warpsmith_abi::param::MAX_PARAMS;

#[inline]
fn value<T>(value: &T) -> Lowered<'_> {
    Lowered::Value { start: std::ptr::from_ref(value).cast(), size: size_of::<T>() }
}

#[inline]
fn slice<T: DeviceCopy>(buffer: &Buffer<T>, write: bool) -> Lowered<'_> {
    let tracked = Some(Tracked { memory: &buffer.memory, span: buffer.span(), write });
    Lowered::Buffer { address: buffer.address(), len: Some(buffer.len() as u64), tracked, cut: None }
}

#[inline]
fn pointer(mut slice: Lowered<'_>) -> Lowered<'_> {
    if let Lowered::Buffer { len, .. } = &mut slice {
        *len = None;
    }
    slice
}

#[inline]
fn divided<P: Partition>(mut slice: Lowered<'_>) -> Lowered<'_> {
    if let Lowered::Buffer { cut, .. } = &mut slice {
        *cut = Some(cut_of::<P>());
    }
    slice
}

fn optional_value<'a, T>(it: Option<&'a T>, parts: &mut Parts<'a>) -> Lowering<'a> {
    parts.gather(|parts| {
        parts.push(value(if it.is_some() { &true } else { &false }));
        match it {
            Some(it) => parts.push(value(it)),
            None => _ = parts.store(size_of::<T>(), [], None),
        }
        Ok(())
    })
}

macro_rules! memory {
    ($([$($generics:tt)*] $memory:ty, |$it:ident, $parts:pat_param| $len:expr, $stream:expr, $read:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Memory<T> for $memory {
            #[inline]
            fn elements(&self) -> usize {
                let $it = self;
                $len
            }

            fn any_stream(&self) -> Result<Stream> {
                let $it = self;
                $stream
            }

            #[inline]
            fn read<'a>(&'a self, $parts: &mut Parts<'a>) -> Lowering<'a> {
                let $it = self;
                $read
            }
        }
    )*};
}

memory! {
    [T: DeviceCopy] Buffer<T>, |it, _| it.len(), Ok(it.device().default_stream()), Ok(slice(it, false));
    [T: DeviceCopy] View<'_, T>, |it, _| it.len(), Ok(it.device().default_stream()), Ok(slice(it, false));
    [T: DeviceCopy] ViewMut<'_, T>, |it, _| it.len(), Ok(it.device().default_stream()), Ok(slice(it, false));
    // What a list holds.
    [T, M: Memory<T>] &M, |it, parts| M::elements(it), M::any_stream(it), M::read(it, parts);
    [T, M: Memory<T>] &mut M, |it, parts| M::elements(it), M::any_stream(it), M::read(it, parts);
}

macro_rules! mutable_memory {
    ($([$($generics:tt)*] $memory:ty, |$it:ident, $parts:pat_param| $write:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> MemoryMut<T> for $memory {
            #[inline]
            fn write<'a>(&'a mut self, $parts: &mut Parts<'a>) -> Lowering<'a> {
                let $it = self;
                $write
            }
        }
    )*};
}

mutable_memory! {
    [T: DeviceCopy] Buffer<T>, |it, _| Ok(slice(it, true));
    [T: DeviceCopy] ViewMut<'_, T>, |it, _| Ok(slice(it, true));
    [T, M: MemoryMut<T>] &mut M, |it, parts| M::write(it, parts);
}

/// An argument for a kernel parameter of type `P`. The compiler infers `Kind`.
#[diagnostic::on_unimplemented(
    message = "a kernel parameter of type `{P}` cannot be given `{Self}`",
    label = "this launch passes `{Self}` for `{P}`",
    note = "a value takes its own type; `&[T]` takes `&Buffer<T>`; `Disjoint<T>` and a slice of atomics take `&mut Buffer<T>`",
    note = "`Tensor` and `Tiled` take `buffer.tensor(shape)?`, and `TensorMut` and `TiledMut` take `buffer.tensor_mut(shape)?`; a list takes a slice of buffers; a struct `Name` takes a `NameArgs`, and a `Closure` what `closure!` defines",
    note = "memory for an `Option` can be passed without `Some`; inside one, a tensor must be a view, and a list a slice of `Buffer`s",
    note = "a kernel cannot read the host's memory: copy it with `device.upload(..)` first"
)]
pub trait Argument<P, Kind = ()> {
    #[doc(hidden)]
    fn lower<'a>(&'a mut self, parts: &mut Parts<'a>) -> Lowering<'a>;
}

/// Implements [`Argument`]. After `or optional`, each argument also stands for `Some` of itself.
macro_rules! arguments {
    (or optional: $([$($generics:tt)*] $argument:ty => $parameter:ty $(as $kind:ty)?,
        |$it:ident, $parts:pat_param| $lower:expr;)*) => {$(
        arguments! {
            [$($generics)*] $argument => $parameter $(as $kind)?, |$it, $parts| $lower;
            [$($generics)*] $argument => Option<$parameter> $(as $kind)?, |$it, $parts| $lower;
        }
    )*};
    ($([$($generics:tt)*] $argument:ty => $parameter:ty $(as $kind:ty)?, |$it:ident, $parts:pat_param| $lower:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $crate::args::Argument<$parameter $(, $kind)?> for $argument {
            #[inline(always)]
            fn lower<'a>(&'a mut self, $parts: &mut Parts<'a>) -> $crate::args::lowered::Lowering<'a> {
                let $it = self;
                $lower
            }
        }
    )*};
}
use arguments;

arguments! {
    or optional:
    [T: DeviceCopy, M: Memory<T>] &M => &'static [T], |it, parts| M::read(it, parts);
    [T: DeviceCopy, M: Memory<T>] &mut M => &'static [T], |it, parts| M::read(it, parts);
    [A: Atomic, M: MemoryMut<A::Value>] &mut M => &'static [A] as Atomics, |it, parts| M::write(it, parts);
    [T: DeviceCopy, P: Partition, M: MemoryMut<T>] &mut M => Disjoint<'static, T, P>,
        |it, parts| M::write(it, parts).map(divided::<P>);
    // Whatever the kernel leaves in device memory is some pattern of bits, and each is a valid `Pod`.
    [T: DeviceCopy + Pod, P: Partition, M: MemoryMut<T>] &mut M => Disjoint<'static, MaybeUninit<T>, P> as Overwritten,
        |it, parts| M::write(it, parts).map(divided::<P>);
}

arguments! {
    [T: DeviceCopy] T => T, |it, _| Ok(value(it));
    [T: DeviceCopy] Option<T> => Option<T> as Optional, |it, parts| optional_value(it.as_ref(), parts);
    [T: DeviceCopy] Option<&Buffer<T>> => Option<&'static [T]>,
        |it, _| Ok(it.map_or(Lowered::untracked(0, 0), |buffer| slice(buffer, false)));
    [A: Atomic] Option<&mut Buffer<A::Value>> => Option<&'static [A]> as Atomics,
        |it, _| Ok(it.as_ref().map_or(Lowered::untracked(0, 0), |buffer| slice(buffer, true)));
    [T: DeviceCopy, P: Partition] Option<&mut Buffer<T>> => Option<Disjoint<'static, T, P>>,
        |it, _| Ok(it.as_ref().map_or(Lowered::untracked(0, 0), |buffer| divided::<P>(slice(buffer, true))));
    [T: DeviceCopy, M: Memory<T>] &M => *const T, |it, parts| M::read(it, parts).map(pointer);
    [T: DeviceCopy, M: Memory<T>] &mut M => *const T, |it, parts| M::read(it, parts).map(pointer);
    [T: DeviceCopy, M: MemoryMut<T>] &mut M => *mut T, |it, parts| M::write(it, parts).map(pointer);
    [T: DeviceCopy] u64 => *const T, |it, _| Ok(value(it));
    [T: DeviceCopy] u64 => *mut T, |it, _| Ok(value(it));
}

/// A tuple with one [`Argument`] for each type in the tuple `P`. The compiler infers `Kinds`.
#[diagnostic::on_unimplemented(
    message = "the kernel's parameters are `{P}`, but its arguments are `{Self}`",
    label = "expected a tuple with one argument for each parameter",
    note = "a single argument needs a comma, as in `(x,)`, and no arguments are `()`; `Warpgroups` and `GridBarrier` each take a `()` too"
)]
pub trait Arguments<P, Kinds> {
    #[doc(hidden)]
    fn lower<'a>(
        &'a mut self,
        kernel: &KernelInfo,
        parts: &mut Parts<'a>,
        then: impl FnOnce(&[Lowered<'a>], &Parts<'a>) -> Result<()>,
    ) -> Result<()>;
}

macro_rules! tuples {
    ([$($index:tt $A:ident $P:ident $K:ident)*]) => {
        #[doc(hidden)]
        impl<$($A: Argument<$P, $K>, $P, $K),*> Arguments<($($P,)*), ($($K,)*)> for ($($A,)*) {
            #[inline]
            #[allow(unused_variables, reason = "there may be no arguments")]
            fn lower<'a>(
                &'a mut self,
                kernel: &KernelInfo,
                parts: &mut Parts<'a>,
                then: impl FnOnce(&[Lowered<'a>], &Parts<'a>) -> Result<()>,
            ) -> Result<()> {
                let named = |error, index| *within(error, kernel.name, param_name(kernel, index));
                then(&[$(self.$index.lower(parts).map_err(|error| named(error, $index))?),*], parts)
            }
        }
    };
    ([$($done:tt)*] $index:tt $A:ident $P:ident $K:ident, $($rest:tt)*) => {
        tuples!([$($done)*]);
        tuples!([$($done)* $index $A $P $K] $($rest)*);
    };
}

tuples! {
    []
    0 A0 P0 K0, 1 A1 P1 K1, 2 A2 P2 K2, 3 A3 P3 K3, 4 A4 P4 K4, 5 A5 P5 K5, 6 A6 P6 K6, 7 A7 P7 K7,
    8 A8 P8 K8, 9 A9 P9 K9, 10 A10 P10 K10, 11 A11 P11 K11, 12 A12 P12 K12, 13 A13 P13 K13, 14 A14 P14 K14,
    15 A15 P15 K15, 16 A16 P16 K16, 17 A17 P17 K17, 18 A18 P18 K18, 19 A19 P19 K19, 20 A20 P20 K20,
    21 A21 P21 K21, 22 A22 P22 K22, 23 A23 P23 K23,
}

/// An argument of a raw launch: any [`DeviceCopy`] value, passed as its bytes.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an argument of a raw launch",
    note = "pass plain values: for a buffer, `&buffer.address()`, followed by `&buffer.len()` if the kernel takes a slice"
)]
pub trait RawArgument {
    #[doc(hidden)]
    fn lower(&self) -> Lowered<'_>;
}

#[diagnostic::do_not_recommend]
impl<T: DeviceCopy> RawArgument for T {
    fn lower(&self) -> Lowered<'_> {
        value(self)
    }
}
