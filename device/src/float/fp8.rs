//! The two 8-bit formats. They are for storage: convert them to compute.

use super::format::Format;
use super::{F16, F16x2, plain_bits};
use crate::vector::Vector;
use crate::{ptx, sys};

const FIRST_SM: u32 = 89;

/// A float with 4 bits of exponent and 3 of fraction, up to 448, without infinities: CUDA's `__nv_fp8_e4m3`.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct E4M3(u8);

/// A float with 5 bits of exponent and 2 of fraction, up to 57344: CUDA's `__nv_fp8_e5m2`.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct E5M2(u8);

plain_bits!(E4M3(u8), E5M2(u8));

impl E4M3 {
    const FORMAT: Format = Format { exponent: 4, fraction: 3, ceiling: 0x7e };

    #[inline(always)]
    fn widen_in_software(self) -> F16 {
        let (sign, magnitude) = (u16::from(self.0 & 0x80) << 8, u16::from(self.0 & 0x7f));
        // The same fields in an `F16` are too small by the difference between the biases, for subnormals too.
        let scaled = F16::from_bits(sign | magnitude << 7) * const { F16::from_f32_const(256.0) };
        if magnitude == 0x7f { F16::from_bits(0x7fff) } else { scaled }
    }
}

impl E5M2 {
    const FORMAT: Format = Format { exponent: 5, fraction: 2, ceiling: 0x7b };

    #[inline(always)]
    fn widen_in_software(self) -> F16 {
        F16::from_bits(u16::from(self.0) << 8)
    }
}

macro_rules! conversions {
    ($($name:ident: $narrow:ident, $widen:literal;)*) => {$(
        impl $name {
            /// Rounds to nearest, ties to even. What is too large, even infinity, becomes the largest number.
            #[inline(always)]
            pub fn from_f32(value: f32) -> Self {
                Self::pair_from_f32([value, 0.0])[0]
            }

            /// The same value.
            #[inline(always)]
            pub fn to_f32(self) -> f32 {
                self.to_f16().to_f32()
            }

            /// The same value.
            #[inline(always)]
            pub fn to_f16(self) -> F16 {
                Self::pair_to_f16(Vector::new([self, Self(0)])).to_array()[0]
            }

            /// [`from_f32`](Self::from_f32) for two values, in one instruction.
            #[inline(always)]
            pub fn pair_from_f32([low, high]: [f32; 2]) -> Vector<Self, 2> {
                if sys::since(FIRST_SM) {
                    // SAFETY: it is plain arithmetic.
                    bytemuck::cast(unsafe { sys::$narrow(high, low) })
                } else {
                    Vector::new([Self(Self::FORMAT.encode(low) as u8), Self(Self::FORMAT.encode(high) as u8)])
                }
            }

            /// [`to_f16`](Self::to_f16) for two values, in one instruction.
            #[inline(always)]
            pub fn pair_to_f16(pair: Vector<Self, 2>) -> F16x2 {
                if sys::since(FIRST_SM) {
                    let (narrow, wide): (u16, u32);
                    narrow = bytemuck::cast(pair);
                    // SAFETY: it is plain arithmetic.
                    unsafe { ptx!($widen, out(reg32) wide, in(reg16) narrow, options(pure, nomem, nostack)) };
                    F16x2::from_bits(wide)
                } else {
                    F16x2::new([pair[0].widen_in_software(), pair[1].widen_in_software()])
                }
            }
        }
    )*};
}

conversions! {
    E4M3: e4m3x2_narrow, "cvt.rn.f16x2.e4m3x2 {}, {};";
    E5M2: e5m2x2_narrow, "cvt.rn.f16x2.e5m2x2 {}, {};";
}
