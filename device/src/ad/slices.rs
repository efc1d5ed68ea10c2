//! Buffers of variables.

use core::fmt;
use core::marker::PhantomData;

use warpsmith_abi::param::{ParamDescriptor, ParamKind};

use super::Differentiable;
use crate::contract::Length;
use crate::fingerprint::Fingerprint;
use crate::param::{Param, Slots, terms_of_slice};
use crate::shareable::for_each_tuple;
use crate::{DeviceCopy, sys};

/// A kernel parameter for [`accumulate`](super::accumulate): a slice of variables, and the buffer that their gradient is added to.
///
/// The host passes `(&values, &mut gradient)`, and the launch checks that the two have one length. It does not clear the
/// gradient. The additions are atomic, so their order, and with it the last bits of a sum, can change from run to run.
pub struct Active<'a, T> {
    values: &'a [T],
    gradient: *mut T,
    borrow: PhantomData<&'a mut [T]>,
}

impl<'a, T> Active<'a, T> {
    /// The values, as constants.
    #[inline(always)]
    #[must_use]
    pub fn values(self) -> &'a [T] {
        self.values
    }
}

impl<T> Copy for Active<'_, T> {}

impl<T> Clone for Active<'_, T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: fmt::Debug> fmt::Debug for Active<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Active").field(&self.values).finish()
    }
}

// SAFETY: it is a slice, and the address of as many more elements.
#[diagnostic::do_not_recommend]
unsafe impl<T: DeviceCopy + Differentiable> Param for Active<'static, T> {
    const DESCRIPTOR: ParamDescriptor = ParamDescriptor::of_parts(
        &[<&[T]>::DESCRIPTOR, ParamDescriptor::of::<T>(ParamKind::Elements, 0, 0)],
        Fingerprint::of("active").number(T::LAYOUT).finish(),
    );
    type Local<'launch> = Active<'launch, T>;
    terms_of_slice!();

    #[inline(always)]
    unsafe fn arrive(slots: Slots<'_>) -> Active<'_, T> {
        // SAFETY: the caller's promise, and a slice has two slots.
        unsafe { Active { values: <&[T]>::arrive(slots), gradient: slots.skip(2).address(), borrow: PhantomData } }
    }
}

/// An [`Active`], or a tuple of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no buffer for a gradient",
    note = "make the kernel's parameter an `ad::Active<T>`, and pass that or a tuple of them"
)]
pub trait Slices {
    /// The same with a `&[T]` for each.
    type Values<'v>;

    /// # Safety
    /// `'v` ends before the derivative does.
    #[doc(hidden)]
    unsafe fn variables<'v>(self) -> Self::Values<'v>;
}

impl<T: Differentiable + 'static> Slices for Active<'_, T> {
    type Values<'v> = &'v [T];

    #[inline(always)]
    unsafe fn variables<'v>(self) -> Self::Values<'v> {
        let (first, [singles, doubles]) = (self.values.as_ptr().cast(), const { T::FLOATS.masks });
        // SAFETY: the marker returns `first`. The gradient has as many elements, which get only atomic additions to their floats.
        unsafe {
            let first = sys::input_slice(first, self.gradient.cast(), const { T::FLOATS.period }, singles, doubles);
            core::slice::from_raw_parts(first.cast(), self.values.len())
        }
    }
}

macro_rules! tuple {
    ($($index:tt $type:ident $unused:ident),*) => {
        impl<$($type: Slices),*> Slices for ($($type,)*) {
            type Values<'v> = ($($type::Values<'v>,)*);

            #[inline(always)]
            unsafe fn variables<'v>(self) -> Self::Values<'v> {
                // SAFETY: the caller's promise.
                unsafe { ($(self.$index.variables(),)*) }
            }
        }
    };
}
for_each_tuple!(tuple);
