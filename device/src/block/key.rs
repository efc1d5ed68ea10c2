//! What a radix sort can order.

use bytemuck::Pod;

use crate::float::{Bf16, F16};

/// A value that sorts as some unsigned integer does. Integers are in their own order, and floats in that of
/// `total_cmp`.
///
/// A struct that is [`Pod`] can have any order that way:
///
/// ```
/// # #[derive(Clone, Copy)] #[repr(C)] struct Hit { distance: f32, triangle: u32 }
/// # unsafe impl warpsmith_device::Zeroable for Hit {}
/// # unsafe impl warpsmith_device::Pod for Hit {}
/// use warpsmith_device::block::Key;
///
/// impl Key for Hit {
///     const BITS: u32 = 32;
///
///     fn ordered(self) -> u128 {
///         self.distance.ordered()
///     }
/// }
/// assert!(Hit { distance: -1.0, triangle: 7 }.ordered() < Hit { distance: 0.5, triangle: 2 }.ordered());
/// ```
pub trait Key: Pod {
    /// How many low bits of [`ordered`](Self::ordered) count.
    const BITS: u32;

    /// A number that is less for a key that comes earlier.
    fn ordered(self) -> u128;
}

macro_rules! keys {
    ($($type:ty as $bits:ty),* => |$word:ident| $ordered:expr) => {$(
        impl Key for $type {
            const BITS: u32 = <$bits>::BITS;

            #[inline(always)]
            fn ordered(self) -> u128 {
                #[allow(dead_code)]
                const SIGN: $bits = 1 << (<$bits>::BITS - 1);
                let $word: $bits = bytemuck::cast(self);
                ($ordered) as u128
            }
        }
    )*};
}
keys!(u8 as u8, u16 as u16, u32 as u32, u64 as u64, u128 as u128, usize as usize => |word| word);
keys!(i8 as u8, i16 as u16, i32 as u32, i64 as u64, i128 as u128, isize as usize => |word| word ^ SIGN);
keys!(F16 as u16, Bf16 as u16, f32 as u32, f64 as u64 => |word| if word & SIGN == 0 { word ^ SIGN } else { !word });
#[cfg(feature = "half")]
keys!(half::f16 as u16, half::bf16 as u16 => |word| if word & SIGN == 0 { word ^ SIGN } else { !word });
