//! What the host passes for each kind of kernel parameter.
//!
//! | Kernel parameter | Argument |
//! |---|---|
//! | `T`, any [`DeviceCopy`] type | `T` |
//! | `&[T]` | `&Buffer<T>` or `&mut Buffer<T>` |
//! | `Option<&[T]>` | `Some(&buffer)` or `None` |
//! | `&[AtomicU32]`, and so on | `&mut Buffer<u32>` |
//! | `Disjoint<T>`, with any partition | `&mut Buffer<T>` |
//! | `Disjoint<MaybeUninit<T>>` | `&mut Buffer<MaybeUninit<T>>`, or `&mut Buffer<T>` if `T` is [`Pod`] |
//! | `*const T` | `&Buffer<T>`, `&mut Buffer<T>` or a `u64` address |
//! | `*mut T` | `&mut Buffer<T>` or a `u64` address |
//!
//! Whatever a kernel can write is borrowed exclusively, so no buffer is both written and read through two parameters
//! of one launch. These traits cannot be implemented outside this crate; they are named only in generic code.

use std::mem::MaybeUninit;

use warpsmith_device::Disjoint;
use warpsmith_device::atomic::Atomic;
use warpsmith_device::disjoint::Partition;

pub(crate) use self::sealed::Lowered;
use crate::{Buffer, DeviceCopy, Pod};

/// The most PTX parameters of a typed launch: 24 slices.
pub(crate) const MAX_PARAMETERS: usize = 48;

mod sealed {
    use crate::Device;

    /// An argument, as the driver takes it. Other crates cannot name this type, which seals the traits that use it.
    pub enum Lowered<'a> {
        Value { start: *const u8, size: usize },
        Buffer { owner: Option<&'a Device>, address: u64, len: Option<u64> },
    }

    /// Selects the implementation for slices of atomics, which coherence cannot tell from that for plain slices.
    pub enum Atomics {}
}

impl Lowered<'_> {
    /// The start and size of each PTX parameter, valid while this and the argument are borrowed.
    #[inline]
    pub(crate) fn parameters(&self) -> impl Iterator<Item = (*const u8, usize)> {
        let word = |word: &u64| (std::ptr::from_ref(word).cast(), 8);
        let parts = match self {
            Self::Value { start, size } => [(*size > 0).then_some((*start, *size)), None],
            Self::Buffer { address, len, .. } => [Some(word(address)), len.as_ref().map(word)],
        };
        parts.into_iter().flatten()
    }

    /// What a contract reads: the value, or a buffer's length.
    #[inline]
    pub(crate) fn term(&self) -> *const u8 {
        match self {
            Self::Value { start, .. } => *start,
            Self::Buffer { len, .. } => len.as_ref().map_or(std::ptr::null(), std::ptr::from_ref).cast(),
        }
    }
}

fn value<T>(value: &T) -> Lowered<'_> {
    Lowered::Value { start: std::ptr::from_ref(value).cast(), size: size_of::<T>() }
}

fn slice<T: DeviceCopy>(buffer: &Buffer<T>) -> Lowered<'_> {
    Lowered::Buffer { owner: Some(buffer.device()), address: buffer.address(), len: Some(buffer.len() as u64) }
}

fn optional<'a, T: DeviceCopy>(buffer: &Option<&'a Buffer<T>>) -> Lowered<'a> {
    buffer.map_or(Lowered::Buffer { owner: None, address: 0, len: Some(0) }, slice)
}

fn pointer<T: DeviceCopy>(buffer: &Buffer<T>) -> Lowered<'_> {
    Lowered::Buffer { owner: Some(buffer.device()), address: buffer.address(), len: None }
}

/// An argument for a kernel parameter of type `P`. The compiler infers `Kind`.
#[diagnostic::on_unimplemented(
    message = "a kernel parameter of type `{P}` cannot be given `{Self}`",
    label = "this launch passes `{Self}` for `{P}`",
    note = "a value takes its own type; `&[T]` takes `&Buffer<T>`; `Disjoint<T>` and a slice of atomics take `&mut Buffer<T>`",
    note = "a kernel cannot read the host's memory: copy it with `device.upload(..)` first"
)]
pub trait Argument<P, Kind = ()> {
    #[doc(hidden)]
    fn lower(&self) -> Lowered<'_>;
}

macro_rules! arguments {
    ($([$($generics:tt)*] $argument:ty => $parameter:ty $(as $kind:ty)?, $lower:ident;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Argument<$parameter $(, $kind)?> for $argument {
            #[inline]
            fn lower(&self) -> Lowered<'_> {
                $lower(self)
            }
        }
    )*};
}

arguments! {
    [T: DeviceCopy] T => T, value;
    [T: DeviceCopy] &Buffer<T> => &'static [T], slice;
    [T: DeviceCopy] &mut Buffer<T> => &'static [T], slice;
    [A: Atomic] &mut Buffer<A::Value> => &'static [A] as sealed::Atomics, slice;
    [T: DeviceCopy] Option<&Buffer<T>> => Option<&'static [T]>, optional;
    [T: DeviceCopy, P: Partition] &mut Buffer<T> => Disjoint<'static, T, P>, slice;
    // Whatever the kernel leaves in device memory is some pattern of bits, and each is a valid `Pod`.
    [T: DeviceCopy + Pod, P: Partition] &mut Buffer<T> => Disjoint<'static, MaybeUninit<T>, P>, slice;
    [T: DeviceCopy] &Buffer<T> => *const T, pointer;
    [T: DeviceCopy] &mut Buffer<T> => *const T, pointer;
    [T: DeviceCopy] &mut Buffer<T> => *mut T, pointer;
    [T: DeviceCopy] u64 => *const T, value;
    [T: DeviceCopy] u64 => *mut T, value;
}

/// A tuple with one [`Argument`] for each type in the tuple `P`. The compiler infers `Kinds`.
#[diagnostic::on_unimplemented(
    message = "the kernel's parameters are `{P}`, but its arguments are `{Self}`",
    label = "expected a tuple with one argument for each parameter",
    note = "a single argument needs a comma, as in `(x,)`, and no arguments are `()`"
)]
pub trait Arguments<P, Kinds> {
    #[doc(hidden)]
    fn lower<R>(&self, then: impl FnOnce(&[Lowered<'_>]) -> R) -> R;
}

macro_rules! tuples {
    ([$($index:tt $A:ident $P:ident $K:ident)*]) => {
        #[doc(hidden)]
        impl<$($A: Argument<$P, $K>, $P, $K),*> Arguments<($($P,)*), ($($K,)*)> for ($($A,)*) {
            #[inline]
            fn lower<R>(&self, then: impl FnOnce(&[Lowered<'_>]) -> R) -> R {
                then(&[$(self.$index.lower()),*])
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
