//! The types that can vary, and where their floats are.

use core::marker::PhantomData;
use core::mem::{MaybeUninit, offset_of};

use crate::declaration::require;
use crate::math::Float;
use crate::shareable::for_each_tuple;
use crate::sys;
use crate::vector::{Packed, Vector};

/// A value whose floats can vary: `f32`, `f64`, and arrays, tuples, [`Vector`]s and derived structs of them. With the feature
/// `glam`, so are that crate's vectors, quaternions and matrices.
///
/// Integers and `bool` are constant, and so is a field marked `#[inactive]`, which can have any type with `Copy` and
/// `Default`. In a gradient or a tangent, those have their default.
///
/// ```
/// use warpsmith_device::ad::Differentiable;
///
/// #[derive(Clone, Copy, Differentiable)]
/// struct Spring {
///     stiffness: f32,
///     ends: [[f32; 3]; 2],
///     #[inactive]
///     rest_length: f32,
///     id: u32,
/// }
/// ```
///
/// # Safety
/// Use the derive. `FLOATS` names only floats of the type, and `visit` passes on only references into its arguments.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be differentiated",
    note = "`f32`, `f64`, and arrays and tuples of them can; give a struct `#[derive(Differentiable)]`, and mark a field that \
            does not vary `#[inactive]`",
    note = "`glam` 0.34's types need the feature `glam` of warpsmith-device; a slice needs `ad::accumulate`"
)]
pub unsafe trait Differentiable: Copy {
    #[doc(hidden)]
    const FLOATS: Floats;

    /// The gradient of a constant function.
    fn zero() -> Self;

    /// Passes each float that varies in `a`, with the same float in `b`.
    #[doc(hidden)]
    fn visit(a: &mut Self, b: &mut Self, visitor: &mut impl Visitor);
}

/// What [`Differentiable::visit`] calls.
pub trait Visitor {
    /// Takes one float of each value.
    fn float<S: Scalar>(&mut self, a: &mut S, b: &mut S);
}

/// Where a type's floats are, as the marker for a slice takes that. Only the elements of a slice are asked for it.
#[derive(Clone, Copy, Debug)]
pub struct Floats {
    /// The bytes after which it repeats.
    pub(super) period: usize,
    /// A bit for each 4 bytes at which an `f32` starts, and the same for an `f64`.
    pub(super) masks: [u64; 2],
}

impl Floats {
    /// That of a `T` without floats.
    pub const fn empty<T>() -> Self {
        Self { period: size_of::<T>(), masks: [0; 2] }
    }

    /// Adds a field at an offset.
    pub const fn with<F: Differentiable>(mut self, mut offset: usize) -> Self {
        let (field, end) = (F::FLOATS, offset + size_of::<F>());
        while offset < end && field.masks[0] | field.masks[1] != 0 {
            require(
                self.period <= 256,
                "a struct in an `Active` slice has at most 256 bytes; pass its arrays as slices",
            );
            self.masks[0] |= field.masks[0] << (offset / 4);
            self.masks[1] |= field.masks[1] << (offset / 4);
            offset += field.period;
        }
        self
    }
}

/// `f32` or `f64`.
pub trait Scalar: Differentiable + Float + markers::Markers {}

pub(super) mod markers {
    /// The markers of the same names, for either float.
    pub trait Markers: Sized {
        const EPSILON: f64;

        /// # Safety
        /// The slot is valid, and nothing else uses it, until the end of the derivative.
        unsafe fn input(self, slot: *mut Self) -> Self;
        /// # Safety
        /// As for `input`.
        unsafe fn output(self, slot: *mut Self);
        fn constant(bytes: core::mem::MaybeUninit<Self>) -> core::mem::MaybeUninit<Self>;
        fn follow(self, of: Self, slope: Self) -> Self;
        fn to_wide(self) -> f64;
    }
}

macro_rules! scalars {
    ($($type:ident $masks:expr, $input:ident $output:ident $constant:ident $follow:ident;)*) => {$(
        impl Scalar for $type {}

        // SAFETY: it is one float.
        unsafe impl Differentiable for $type {
            const FLOATS: Floats = Floats { period: size_of::<Self>(), masks: $masks };

            #[inline(always)]
            fn zero() -> Self {
                0.0
            }

            #[inline(always)]
            fn visit(a: &mut Self, b: &mut Self, visitor: &mut impl Visitor) {
                visitor.float(a, b);
            }
        }

        impl markers::Markers for $type {
            const EPSILON: f64 = $type::EPSILON as f64;

            #[inline(always)]
            unsafe fn input(self, slot: *mut Self) -> Self {
                // SAFETY: the caller's promise.
                unsafe { sys::$input(self, slot) }
            }

            #[inline(always)]
            unsafe fn output(self, slot: *mut Self) {
                // SAFETY: the caller's promise.
                unsafe { sys::$output(self, slot) }
            }

            #[inline(always)]
            fn constant(bytes: MaybeUninit<Self>) -> MaybeUninit<Self> {
                // SAFETY: the marker has no precondition.
                unsafe { sys::$constant(bytes) }
            }

            #[inline(always)]
            fn follow(self, of: Self, slope: Self) -> Self {
                // SAFETY: the marker has no precondition.
                if sys::ON_DEVICE { unsafe { sys::$follow(self, of, slope) } } else { self }
            }

            #[inline(always)]
            fn to_wide(self) -> f64 {
                self.into()
            }
        }
    )*};
}

scalars! {
    f32 [1, 0], input_f32 output_f32 constant_f32 follow_f32;
    f64 [0, 1], input_f64 output_f64 constant_f64 follow_f64;
}

macro_rules! constants {
    ($($type:ty $(where $generic:ident)?),*) => {$(
        // SAFETY: it has no floats.
        unsafe impl $(<$generic>)? Differentiable for $type {
            const FLOATS: Floats = Floats::empty::<Self>();

            #[inline(always)]
            fn zero() -> Self {
                Self::default()
            }

            #[inline(always)]
            fn visit(_: &mut Self, _: &mut Self, _: &mut impl Visitor) {}
        }
    )*};
}
constants!((), bool, PhantomData<T> where T, u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

// SAFETY: it is its elements, one after the other.
unsafe impl<T: Differentiable, const N: usize> Differentiable for [T; N] {
    const FLOATS: Floats = T::FLOATS;

    #[inline(always)]
    fn zero() -> Self {
        [T::zero(); N]
    }

    #[inline(always)]
    fn visit(a: &mut Self, b: &mut Self, visitor: &mut impl Visitor) {
        let mut index = 0;
        while index < N {
            T::visit(&mut a[index], &mut b[index], visitor);
            index += 1;
        }
    }
}

// SAFETY: it starts with the array.
unsafe impl<T: Differentiable + crate::Pod, const N: usize> Differentiable for Vector<T, N>
where
    [T; N]: Packed,
{
    const FLOATS: Floats = Floats::empty::<Self>().with::<[T; N]>(0);

    #[inline(always)]
    fn zero() -> Self {
        Self::new(Differentiable::zero())
    }

    #[inline(always)]
    fn visit(a: &mut Self, b: &mut Self, visitor: &mut impl Visitor) {
        <[T; N]>::visit(a, b, visitor);
    }
}

macro_rules! tuple {
    ($($index:tt $type:ident $unused:ident),*) => {
        // SAFETY: it consists of its fields.
        unsafe impl<$($type: Differentiable),*> Differentiable for ($($type,)*) {
            const FLOATS: Floats = Floats::empty::<Self>()$(.with::<$type>(offset_of!(Self, $index)))*;

            #[inline(always)]
            fn zero() -> Self {
                ($($type::zero(),)*)
            }

            #[inline(always)]
            fn visit(a: &mut Self, b: &mut Self, visitor: &mut impl Visitor) {
                $($type::visit(&mut a.$index, &mut b.$index, visitor);)*
            }
        }
    };
}
for_each_tuple!(tuple);
