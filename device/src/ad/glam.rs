//! `glam`'s float types, as variables and as kernel data.

use glam::*;

use super::types::{Differentiable, Floats, Visitor};
use crate::DeviceCopy;
use crate::fingerprint::Fingerprint;

macro_rules! types {
    ($($type:ident: $parts:ty;)*) => {$(
        // SAFETY: on every target the type starts with these parts, whether it has named fields or a SIMD register.
        unsafe impl Differentiable for $type {
            const FLOATS: Floats = Floats::empty::<Self>().with::<$parts>(0);

            #[inline(always)]
            fn zero() -> Self {
                // SAFETY: it has only floats and padding.
                unsafe { core::mem::zeroed() }
            }

            #[inline(always)]
            fn visit(a: &mut Self, b: &mut Self, visitor: &mut impl Visitor) {
                const { assert!(size_of::<$parts>() <= size_of::<Self>() && align_of::<$parts>() <= align_of::<Self>()) };
                // SAFETY: as above, and any floats are a valid value.
                let [a, b] = [a, b].map(|it| unsafe { &mut *core::ptr::from_mut(it).cast() });
                <$parts>::visit(a, b, visitor);
            }
        }

        // SAFETY: as above. The launch compares its size and alignment on both sides.
        unsafe impl DeviceCopy for $type {
            const LAYOUT: u64 = Fingerprint::of_type::<Self>(stringify!($type)).finish();
        }
    )*};
}

types! {
    Vec2: [f32; 2];
    Vec3: [f32; 3];
    Vec3A: [f32; 3];
    Vec4: [f32; 4];
    Quat: [f32; 4];
    Mat2: [f32; 4];
    Mat3: [f32; 9];
    Mat3A: [Vec3A; 3];
    Mat4: [f32; 16];
    DVec2: [f64; 2];
    DVec3: [f64; 3];
    DVec4: [f64; 4];
    DQuat: [f64; 4];
    DMat2: [f64; 4];
    DMat3: [f64; 9];
    DMat4: [f64; 16];
}
