//! Which types may be copied between host and device.

use core::marker::PhantomData;
use core::mem::MaybeUninit;

use crate::fingerprint::Fingerprint;

/// A type whose bytes mean the same on the host and on the device.
///
/// Derive it for a `#[repr(C)]` struct, or for an enum without fields that has an integer `repr`:
///
/// ```
/// use warpsmith_device::DeviceCopy;
///
/// #[derive(Clone, Copy, DeviceCopy)]
/// #[repr(C)]
/// pub struct Body {
///     pub position: [f32; 3],
///     pub mass: f32,
/// }
/// ```
///
/// # Safety
/// The type has a layout that does not depend on the compilation, and holds no reference, no function pointer and no
/// interior mutability. With an implementation by hand, a launch compares only the size and the alignment that the type
/// has on each side.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be copied between host and device",
    note = "numbers, `bool`, `char` and arrays of them can; give a struct `#[repr(C)]` and `#[derive(DeviceCopy)]`"
)]
pub unsafe trait DeviceCopy: Copy + Send + Sync + 'static {
    /// A hash of the nested layout.
    #[doc(hidden)]
    const LAYOUT: u64 = Fingerprint::of_type::<Self>("opaque").finish();
}

macro_rules! primitives {
    ($($type:ty),*) => {$(
        // SAFETY: a primitive is plain data. The launch compares its size and alignment on both sides.
        unsafe impl DeviceCopy for $type {
            const LAYOUT: u64 = Fingerprint::of_type::<Self>(stringify!($type)).finish();
        }
    )*};
}
primitives!((), bool, char, u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);

// SAFETY: an array is its elements, one after the other.
unsafe impl<T: DeviceCopy, const N: usize> DeviceCopy for [T; N] {
    const LAYOUT: u64 = Fingerprint::of("array").number(N as u64).number(T::LAYOUT).finish();
}

// SAFETY: it is laid out as `T`. As `Disjoint<MaybeUninit<T>>` it is an output that the kernel cannot read.
unsafe impl<T: DeviceCopy> DeviceCopy for MaybeUninit<T> {
    const LAYOUT: u64 = Fingerprint::of("maybe uninit").number(T::LAYOUT).finish();
}

// SAFETY: it has no bytes.
unsafe impl<T: Send + Sync + 'static> DeviceCopy for PhantomData<T> {}
