//! What the tests need to know of each built-in number.

use std::fmt::Debug;

use warpsmith_algorithms::Number;

use crate::support::Case;

pub trait Tested: Number + Debug + PartialOrd + Default {
    /// Values at which comparisons go wrong.
    const SPECIAL: &[Self];

    /// Values whose sum is the same in any order.
    fn summands(case: &mut Case) -> Vec<Self>;
    fn plus(self, other: Self) -> Self;
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Tested for $type {
            const SPECIAL: &[Self] = &[Self::MAX, Self::MIN, 0, 1, !0, Self::MAX / 2 + 1];

            fn summands(case: &mut Case) -> Vec<Self> {
                case.bits()
            }

            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
        }
    )*};
}
integers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

macro_rules! floats {
    ($($type:ty),*) => {$(
        impl Tested for $type {
            const SPECIAL: &[Self] =
                &[Self::NAN, -Self::NAN, Self::INFINITY, Self::NEG_INFINITY, 0.0, -0.0, Self::from_bits(1), -1.5];

            fn summands(case: &mut Case) -> Vec<Self> {
                case.among(&[-3.0, -0.5, 0.25, 1.0, 2.5])
            }

            fn plus(self, other: Self) -> Self {
                self + other
            }
        }
    )*};
}
floats!(f32, f64);

/// Makes a test that calls a generic function with each built-in number.
macro_rules! test_each_number {
    ($($name:ident: $check:ident;)*) => {$(
        #[test]
        fn $name() {
            $crate::numbers::test_each_number!(@call $check: u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64);
        }
    )*};
    (@call $check:ident: $($type:ty),*) => { $($check::<$type>();)* };
}
pub(crate) use test_each_number;
