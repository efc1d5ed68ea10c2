//! The `f32` functions that come from `libm`.
//!
//! They tell a subnormal argument by its bits and then scale it, which under `.ftz(true)` makes zero of it halfway. So
//! there it is made zero first.

use super::hardware::{flush, keeps_subnormals};

macro_rules! functions {
    ($($name:ident($($argument:ident),*);)*) => {$(
        #[inline]
        pub fn $name($($argument: f32),*) -> f32 {
            libm::$name($(if keeps_subnormals() { $argument } else { flush($argument) }),*)
        }
    )*};
}

functions! {
    sinhf(x); coshf(x); asinhf(x); atanhf(x);
}
