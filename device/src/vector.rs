//! Short arrays that are aligned to their size, so that one instruction loads or stores them: CUDA's `float4`.

use core::fmt;
use core::ops::{Add, AddAssign, Deref, DerefMut, Div, DivAssign, Mul, MulAssign, Sub, SubAssign};

use bytemuck::{Pod, Zeroable};

use crate::DeviceCopy;
use crate::fingerprint::Fingerprint;
use crate::float::{Bf16, Bf16x2, E4M3, E5M2, F16, F16x2, Tf32};

/// `N` numbers that fill 2, 4, 8 or 16 bytes, aligned to that size. It dereferences to the array, and its operators
/// work element by element.
///
/// ```
/// use warpsmith_device::vector::F32x4;
///
/// let body = F32x4::new([1.0, 2.0, 3.0, 0.5]) + F32x4::splat(1.0);
/// let [x, _, _, mass] = *body;
/// assert_eq!((x, mass, body[1]), (2.0, 1.5, 3.0));
/// ```
#[repr(C)]
pub struct Vector<T, const N: usize>
where
    [T; N]: Packed,
{
    elements: [T; N],
    alignment: [<[T; N] as Packed>::Alignment; 0],
}

/// The arrays that a [`Vector`] can hold. No other crate can add one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a vector",
    note = "a vector holds two or more numbers that together fill 2, 4, 8 or 16 bytes"
)]
pub trait Packed: sealed::Packed<Self::Alignment> {
    /// A type that is aligned to the array's size.
    #[doc(hidden)]
    type Alignment: Copy + Send + Sync + 'static;
}

mod sealed {
    pub trait Packed<Alignment>: bytemuck::Pod + crate::DeviceCopy {}

    #[derive(Clone, Copy, Debug)]
    #[repr(align(16))]
    pub struct Align16;

    #[derive(Clone, Copy, Debug)]
    #[repr(align(8))]
    pub struct Align8;
}
use sealed::{Align8, Align16};

macro_rules! packed {
    ($($type:ty),+ => $lengths:tt) => { $(packed!(@one $type, $lengths);)+ };
    (@one $type:ty, { $($length:literal: $alignment:ty),* }) => {$(
        impl sealed::Packed<$alignment> for [$type; $length] {}

        impl Packed for [$type; $length] {
            type Alignment = $alignment;
        }
    )*};
}
packed!(u8, i8, E4M3, E5M2 => { 2: u16, 4: u32, 8: Align8, 16: Align16 });
packed!(u16, i16, F16, Bf16 => { 2: u32, 4: Align8, 8: Align16 });
#[cfg(feature = "half")]
packed!(half::f16, half::bf16 => { 2: u32, 4: Align8, 8: Align16 });
packed!(u32, i32, f32, F16x2, Bf16x2, Tf32 => { 2: Align8, 4: Align16 });
packed!(u64, i64, f64 => { 2: Align16 });

macro_rules! aliases {
    ($($name:ident = [$type:ty; $length:literal] $cuda:literal;)*) => {$(
        #[doc = concat!("CUDA's `", $cuda, "`.")]
        pub type $name = Vector<$type, $length>;
    )*};
}

aliases! {
    F32x2 = [f32; 2] "float2";
    F32x4 = [f32; 4] "float4";
    F64x2 = [f64; 2] "double2";
    I32x2 = [i32; 2] "int2";
    I32x4 = [i32; 4] "int4";
    U32x2 = [u32; 2] "uint2";
    U32x4 = [u32; 4] "uint4";
    U8x4 = [u8; 4] "uchar4";
}

impl<T: Pod, const N: usize> Vector<T, N>
where
    [T; N]: Packed,
{
    /// A vector of these elements.
    #[inline(always)]
    pub const fn new(elements: [T; N]) -> Self {
        Self { elements, alignment: [] }
    }

    /// A vector with `value` in every place.
    #[inline(always)]
    pub const fn splat(value: T) -> Self {
        Self::new([value; N])
    }

    /// Views a slice as the elements before the first aligned address, whole vectors, and the rest.
    #[inline(always)]
    pub fn split(slice: &[T]) -> (&[T], &[Self], &[T]) {
        bytemuck::pod_align_to(slice)
    }

    /// As [`split`](Self::split), for writing.
    #[inline(always)]
    pub fn split_mut(slice: &mut [T]) -> (&mut [T], &mut [Self], &mut [T]) {
        bytemuck::pod_align_to_mut(slice)
    }
}

/// Writes out the bounds that all implementations share.
macro_rules! implement {
    ($([$($trait:tt)*] $(where T: $bound:path)? { $($items:tt)* })*) => {$(
        impl<T: Pod $(+ $bound)?, const N: usize> $($trait)* for Vector<T, N> where [T; N]: Packed {
            $($items)*
        }
    )*};
}

implement! {
    [Copy] {}
    [Clone] {
        #[inline(always)]
        fn clone(&self) -> Self { *self }
    }
    [Default] {
        #[inline(always)]
        fn default() -> Self { Self::zeroed() }
    }
    [Deref] {
        type Target = [T; N];

        #[inline(always)]
        fn deref(&self) -> &[T; N] { &self.elements }
    }
    [DerefMut] {
        #[inline(always)]
        fn deref_mut(&mut self) -> &mut [T; N] { &mut self.elements }
    }
    [From<[T; N]>] {
        #[inline(always)]
        fn from(elements: [T; N]) -> Self { Self::new(elements) }
    }
    [PartialEq] where T: PartialEq {
        #[inline(always)]
        fn eq(&self, other: &Self) -> bool { self.iter().zip(other.iter()).all(|(a, b)| a == b) }
    }
    [fmt::Debug] where T: fmt::Debug {
        fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result { self.elements.fmt(f) }
    }
}

// SAFETY: the elements are `Pod`.
unsafe impl<T: Pod, const N: usize> Zeroable for Vector<T, N> where [T; N]: Packed {}

// SAFETY: the elements are `Pod`, and `Packed` is sealed to arrays that fill their alignment, so there is no padding.
unsafe impl<T: Pod, const N: usize> Pod for Vector<T, N> where [T; N]: Packed {}

// SAFETY: it is an array of `DeviceCopy` elements with a fixed alignment.
unsafe impl<T: Pod, const N: usize> DeviceCopy for Vector<T, N>
where
    [T; N]: Packed,
    T: Send + Sync,
{
    const LAYOUT: u64 = Fingerprint::of_type::<Self>("vector").number(<[T; N]>::LAYOUT).finish();
}

macro_rules! operators {
    ($($trait:ident $method:ident, $assign:ident $assign_method:ident;)*) => {$(
        implement! {
            [$trait] where T: $trait<Output = T> {
                type Output = Self;

                #[inline(always)]
                fn $method(mut self, other: Self) -> Self {
                    for index in 0..N {
                        self[index] = self[index].$method(other[index]);
                    }
                    self
                }
            }
            [$assign] where T: $trait<Output = T> {
                #[inline(always)]
                fn $assign_method(&mut self, other: Self) { *self = self.$method(other) }
            }
        }
    )*};
}

operators! {
    Add add, AddAssign add_assign;
    Sub sub, SubAssign sub_assign;
    Mul mul, MulAssign mul_assign;
    Div div, DivAssign div_assign;
}
