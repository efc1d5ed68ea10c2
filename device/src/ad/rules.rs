//! The derivatives of the math functions, whose own code works on a float's bits.
//!
//! In code that is differentiated, the build helper sends each call of such a function through the rule that has its name in C,
//! whether the function is this crate's, `libm`'s or libdevice's. The rule is given the function, so the value stays the same.

use core::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10, LOG2_E, LOG10_E};

use super::types::markers::Markers;
use crate::math::Float;

macro_rules! rules {
    (
        unary { $($name:ident: |$x:pat_param, $y:pat_param| $slope:expr;)* }
        binary { $($binary:ident: |$a:ident, $b:ident, $result:pat_param| $slopes:expr;)* }
    ) => {
        /// Each method returns `f` of its other arguments.
        #[allow(missing_docs)]
        pub trait Rules: Sized {
            $(fn $name(f: fn(Self) -> Self, x: Self) -> Self;)*
            $(fn $binary(f: fn(Self, Self) -> Self, a: Self, b: Self) -> Self;)*
            fn ldexp(f: fn(Self, i32) -> Self, x: Self, n: i32) -> Self;
            fn sincos(f: fn(Self) -> (Self, Self), x: Self) -> (Self, Self);
        }
        rules!(@impl f32 { $($name $x, $y, $slope;)* } { $($binary $a $b $result, $slopes;)* });
        rules!(@impl f64 { $($name $x, $y, $slope;)* } { $($binary $a $b $result, $slopes;)* });
    };
    (
        @impl $type:ty { $($name:ident $x:pat_param, $y:pat_param, $slope:expr;)* }
        { $($binary:ident $a:ident $b:ident $result:pat_param, $slopes:expr;)* }
    ) => {
        // Were they inlined, rustc would emit no symbol for the helper to call.
        impl Rules for $type {
            $(
                #[inline(never)]
                fn $name(f: fn(Self) -> Self, x: Self) -> Self {
                    let y = f(x);
                    let ($x, $y) = (x, y);
                    y.follow(x, $slope)
                }
            )*
            $(
                #[inline(never)]
                fn $binary(f: fn(Self, Self) -> Self, $a: Self, $b: Self) -> Self {
                    let y = f($a, $b);
                    let $result = y;
                    let (by_first, by_second) = $slopes;
                    y.follow($a, by_first).follow($b, by_second)
                }
            )*

            #[inline(never)]
            fn ldexp(f: fn(Self, i32) -> Self, x: Self, n: i32) -> Self {
                f(x, n).follow(x, f(1.0, n))
            }

            #[inline(never)]
            fn sincos(f: fn(Self) -> (Self, Self), x: Self) -> (Self, Self) {
                let (sin, cos) = f(x);
                (sin.follow(x, cos), cos.follow(x, -sin))
            }
        }
    };
}

rules! {
    unary {
        acos: |x, _| -((1.0 - x) * (1.0 + x)).rsqrt();
        acosh: |x, _| (x - 1.0).rsqrt() * (x + 1.0).rsqrt();
        asin: |x, _| ((1.0 - x) * (1.0 + x)).rsqrt();
        asinh: |x, _| 1.0 / Float::hypot(x, 1.0);
        atan: |x, _| 1.0 / (1.0 + x * x);
        atanh: |x, _| 1.0 / ((1.0 - x) * (1.0 + x));
        cbrt: |_, y| 1.0 / (3.0 * y * y);
        cos: |x, _| -Float::sin(x);
        cosh: |x, _| Float::sinh(x);
        erf: |x, _| FRAC_2_SQRT_PI as Self * Float::exp(-x * x);
        erfc: |x, _| -FRAC_2_SQRT_PI as Self * Float::exp(-x * x);
        exp: |_, y| y;
        exp10: |_, y| y * LN_10 as Self;
        exp2: |_, y| y * LN_2 as Self;
        // Here `y + 1` would lose all digits far below zero, as would `1 - y * y` for `tanh`.
        expm1: |x, _| Float::exp(x);
        log: |x, _| 1.0 / x;
        log10: |x, _| LOG10_E as Self / x;
        log1p: |x, _| 1.0 / (1.0 + x);
        log2: |x, _| LOG2_E as Self / x;
        sin: |x, _| Float::cos(x);
        sinh: |x, _| Float::cosh(x);
        tan: |_, y| 1.0 + y * y;
        tanh: |x, _| {
            let small = Float::exp(-2.0 * x.abs());
            4.0 * small / ((1.0 + small) * (1.0 + small))
        };
    }
    binary {
        atan2: |y, x, _| {
            let inverse = 1.0 / Float::hypot(x, y);
            (x * inverse * inverse, -y * inverse * inverse)
        };
        fmod: |a, b, rest| (1.0, -((a - rest) / b).round_ties_even());
        hypot: |a, b, length| (a / length, b / length);
        pow: |x, n, y| (if n == 0.0 { 0.0 } else { n * x.powf(n - 1.0) }, if y == 0.0 { 0.0 } else { y * x.ln() });
    }
}
