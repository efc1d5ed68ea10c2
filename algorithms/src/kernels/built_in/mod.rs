//! The kernels of the prebuilt bundle. A group holds what one call needs for one type.
//!
//! Types share a kernel where the host can cast: signed integers are added, compared for equality and moved as unsigned
//! ones. Where `min_blocks` is 4, `ptxas` would otherwise spill a register to fit one more block.

pub mod histogram;
pub mod reduce;
pub mod select;
pub mod sort;

use warpsmith_device::kernel;
use warpsmith_device::op::{Max, Min, Operation, Sum};

use super::Element;
use super::prefixes::Scan;

/// A number for which there are kernels.
pub trait Primitive: Element + PartialOrd {
    /// The zero that changes nothing when it is added. For floats that is -0.
    const ZERO: Self;
    /// What a minimum starts from. For floats that is NaN, which loses against every number.
    const ABOVE_ALL: Self;
    /// What a maximum starts from.
    const BELOW_ALL: Self;

    fn sum(self, other: Self) -> Self;
    fn least(self, other: Self) -> Self;
    fn greatest(self, other: Self) -> Self;
    /// Inverts the bits that `mask` has.
    fn flip(self, mask: Self) -> Self;
}

macro_rules! primitives {
    ($($type:ty as $bits:ty),* => $zero:expr, $above:ident, $below:ident) => {$(
        impl Primitive for $type {
            const ZERO: Self = $zero;
            const ABOVE_ALL: Self = Self::$above;
            const BELOW_ALL: Self = Self::$below;

            #[inline(always)]
            fn sum(self, other: Self) -> Self {
                Sum.combine(self, other)
            }

            #[inline(always)]
            fn least(self, other: Self) -> Self {
                Min.combine(self, other)
            }

            #[inline(always)]
            fn greatest(self, other: Self) -> Self {
                Max.combine(self, other)
            }

            #[inline(always)]
            fn flip(self, mask: Self) -> Self {
                bytemuck::cast(bytemuck::cast::<_, $bits>(self) ^ bytemuck::cast::<_, $bits>(mask))
            }
        }
    )*};
}
primitives!(u8 as u8, u16 as u16, u32 as u32, u64 as u64, i8 as u8, i16 as u16, i32 as u32, i64 as u64 => 0, MAX, MIN);
primitives!(f32 as u32, f64 as u64 => -0.0, NAN, NAN);

#[kernel(block = 256, min_blocks = 4, dims = 1, group = "scan_{T}", instances(T = [u8, u16, u32, u64, f32, f64]))]
pub fn scan_sum<T: Primitive>(scan: Scan<T>) {
    // An exclusive scan shows its start.
    let start = if scan.is_exclusive { T::zeroed() } else { T::ZERO };
    scan.run(start, T::sum);
}
