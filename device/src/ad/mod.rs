//! Derivatives of ordinary Rust functions, computed when the kernel is built.
//!
//! ```
//! use warpsmith_device::math::*;
//! use warpsmith_device::{Disjoint, ad, kernel};
//!
//! fn height(&[x, y]: &[f32; 2]) -> f32 {
//!     x.sin() * (-y * y).exp()
//! }
//!
//! #[kernel]
//! pub fn slopes(points: &[[f32; 2]], mut out: Disjoint<[f32; 2]>) {
//!     if let Some((i, out)) = out.own() {
//!         *out = ad::grad(height, points[i]);
//!     }
//! }
//! ```
//!
//! | To get | Call | Needs Enzyme |
//! |---|---|---|
//! | the gradient of a number | [`value_and_grad`], [`grad`] | yes |
//! | that of a weighted sum of several | [`vjp`] | yes |
//! | a gradient for whole buffers | [`accumulate`] | yes |
//! | the derivative along one direction | [`jvp`] | no |
//!
//! Only the closure's argument varies. What it captures is constant. Where a derivative would be lost, as in a float's bits
//! or in inline PTX, the build fails at that line, and a [`rule`] or [`constant`] says what is meant.
//!
//! The functions in the table panic on the host. [`check`] tests their results there.

mod check;
#[cfg(feature = "glam")]
mod glam;
#[cfg(target_arch = "nvptx64")]
mod rules;
mod slices;
mod types;

use core::mem::MaybeUninit;
use core::panic::Location;

pub use check::{Mismatch, check, check_slice};
pub use slices::{Active, Slices};
pub use types::{Differentiable, Scalar};
pub use warpsmith_macros::Differentiable;

use self::types::Visitor;
use crate::sys;

/// For the derive and the build helper. Not part of the API.
#[doc(hidden)]
pub mod __private {
    #[cfg(target_arch = "nvptx64")]
    pub use super::rules::Rules;
    pub use super::types::{Floats, Visitor};
}

/// `f(&x)` and its gradient: the derivative by each float of `x`, in that float's place.
#[inline(always)]
#[track_caller]
pub fn value_and_grad<X: Differentiable, S: Scalar>(f: impl FnOnce(&X) -> S, x: X) -> (S, X) {
    vjp(f, x, S::from_f64(1.0))
}

/// The gradient alone.
#[inline(always)]
#[track_caller]
pub fn grad<X: Differentiable, S: Scalar>(f: impl FnOnce(&X) -> S, x: X) -> X {
    value_and_grad(f, x).1
}

/// `f(&x)`, and the gradient of the sum of its floats, each times its weight: the product of a vector and the Jacobian.
#[inline(always)]
#[track_caller]
pub fn vjp<X: Differentiable, Y: Differentiable>(f: impl FnOnce(&X) -> Y, x: X, mut weights: Y) -> (Y, X) {
    let mut gradient = X::zero();
    let y = differentiate(true, &mut weights, || f(&variable(x, &mut gradient)));
    (y, gradient)
}

/// `f(&x)`, and how fast it changes when `x` moves along `direction`: the product of the Jacobian and a vector.
#[inline(always)]
#[track_caller]
pub fn jvp<X: Differentiable, Y: Differentiable>(f: impl FnOnce(&X) -> Y, x: X, mut direction: X) -> (Y, Y) {
    let mut tangent = Y::zero();
    let y = differentiate(false, &mut tangent, || f(&variable(x, &mut direction)));
    (y, tangent)
}

/// Returns `f` of the slices, and adds its gradient to their gradient buffers. `slices` is an [`Active`], or a tuple of them.
///
/// ```
/// use warpsmith_device::{Disjoint, ad, kernel};
///
/// #[kernel]
/// pub fn squared_errors(weights: ad::Active<f32>, x: &[f32], y: &[f32], mut loss: Disjoint<f32>) {
///     if let Some((i, loss)) = loss.own() {
///         let predict = |weights: &[f32]| weights.iter().fold(0.0, |sum, weight| sum * x[i] + weight);
///         *loss = ad::accumulate(|weights| (predict(weights) - y[i]) * (predict(weights) - y[i]), weights);
///     }
/// }
/// ```
#[inline(always)]
#[track_caller]
pub fn accumulate<A: Slices, S: Scalar>(f: impl for<'v> FnOnce(A::Values<'v>) -> S, slices: A) -> S {
    // SAFETY: `f` cannot keep the slices.
    differentiate(true, &mut S::from_f64(1.0), || f(unsafe { slices.variables() }))
}

/// The same value, with a derivative of zero.
#[inline(always)]
pub fn constant<X: Differentiable>(x: X) -> X {
    /// It goes by bytes, since any field may hold a float's bits.
    #[inline(always)]
    fn by_words<X: Copy, S: Scalar>(x: X) -> X {
        let (mut copy, mut done) = (MaybeUninit::<X>::uninit(), 0);
        while done < size_of::<X>() {
            let (mut word, bytes) = (MaybeUninit::<S>::uninit(), size_of::<S>().min(size_of::<X>() - done));
            // SAFETY: the bytes are within both values and the word, whose type allows any.
            unsafe {
                word.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping((&raw const x).cast::<u8>().add(done), bytes);
                word = S::constant(word);
                copy.as_mut_ptr().cast::<u8>().add(done).copy_from_nonoverlapping(word.as_ptr().cast(), bytes);
            }
            done += size_of::<S>();
        }
        // SAFETY: it has all the bytes of `x`.
        unsafe { copy.assume_init() }
    }
    match align_of::<X>() {
        _ if !sys::ON_DEVICE => x,
        ..8 => by_words::<X, f32>(x),
        _ => by_words::<X, f64>(x),
    }
}

/// `value(&x)`, with a derivative of your own. `derivative(&x, &y, &dx)` returns the change of the result `y` for a small
/// change `dx` of `x`, so it is linear in `dx`. It serves both directions.
///
/// `value` may do anything with `x`, as may `derivative` with `x` and `y`. A varying value that `value` captures is followed as
/// usual; `derivative` must use [`constant`] of it.
///
/// ```
/// use warpsmith_device::ad;
///
/// fn quick_rsqrt(x: f32) -> f32 {
///     let estimate = |x: &f32| f32::from_bits(0x5f37_59df - (x.to_bits() >> 1));
///     ad::rule(x, estimate, |x, y, dx| -0.5 * y / x * dx)
/// }
///
/// assert!((quick_rsqrt(4.0) - 0.5).abs() < 0.02);
/// ```
#[inline(always)]
pub fn rule<X: Differentiable, Y: Differentiable>(
    mut x: X,
    value: impl FnOnce(&X) -> Y,
    derivative: impl Fn(&X, &Y, &X) -> Y,
) -> Y {
    /// Adds the second value's derivative to the first one's.
    struct Follow;
    impl Visitor for Follow {
        #[inline(always)]
        fn float<S: Scalar>(&mut self, value: &mut S, of: &mut S) {
            *value = value.follow(*of, S::from_f64(1.0));
        }
    }
    /// Shows the build the results of both calls of `derivative`.
    struct Compare;
    impl Visitor for Compare {
        #[inline(always)]
        fn float<S: Scalar>(&mut self, varying: &mut S, fixed: &mut S) {
            // SAFETY: the marker has no precondition.
            unsafe { sys::changes(varying.to_wide(), fixed.to_wide()) }
        }
    }
    /// Gives each float another value, so that no test for zero in `derivative` holds.
    struct Scatter(f64);
    impl Visitor for Scatter {
        #[inline(always)]
        fn float<S: Scalar>(&mut self, value: &mut S, _: &mut S) {
            self.0 += 1.0;
            *value = S::from_f64(1.0 / self.0);
        }
    }
    let fixed = constant(x);
    let mut y = value(&fixed);
    if sys::ON_DEVICE {
        // A linear function has the same slopes everywhere.
        let (result, mut anywhere) = (constant(y), X::zero());
        X::visit(&mut anywhere, &mut X::zero(), &mut Scatter(core::f64::consts::PI));
        let mut dx = anywhere;
        X::visit(&mut dx, &mut x, &mut Follow);
        let mut dy = derivative(&fixed, &result, &dx);
        Y::visit(&mut dy, &mut derivative(&fixed, &result, &anywhere), &mut Compare);
        Y::visit(&mut y, &mut dy, &mut Follow);
    }
    y
}

/// Inside a closure that is differentiated in reverse, gives each thread so many bytes of stack for the values that its loops
/// must keep. The default is 4096, and a thread that needs more panics.
#[inline(always)]
pub fn tape<const BYTES: usize>() {
    const { crate::declaration::require(BYTES <= 500_000, "a tape has at most 500,000 bytes, as it is on a thread's stack") };
    if sys::ON_DEVICE {
        // SAFETY: the marker has no precondition.
        unsafe { sys::tape(BYTES) }
    }
}

/// Runs `f` between the two markers. `slots` has the weights of its result, or is given the tangent.
#[inline(always)]
#[track_caller]
fn differentiate<Y: Differentiable>(is_reverse: bool, slots: &mut Y, f: impl FnOnce() -> Y) -> Y {
    struct Output;
    impl Visitor for Output {
        #[inline(always)]
        fn float<S: Scalar>(&mut self, value: &mut S, slot: &mut S) {
            // SAFETY: the slot is borrowed until after the end.
            unsafe { value.output(slot) }
        }
    }
    if !sys::ON_DEVICE {
        panic!("only a kernel can take a derivative; on the host, `ad::check` tests one");
    }
    // SAFETY: the location is static, and the end is given what the start returned.
    unsafe {
        let start = sys::begin_derivative(is_reverse.into(), core::ptr::from_ref(Location::caller()).cast());
        let mut y = f();
        Y::visit(&mut y, slots, &mut Output);
        sys::end_derivative(start);
        y
    }
}

/// Each caller keeps `slots` in place, and does not read it, until [`differentiate`] has returned.
#[inline(always)]
fn variable<X: Differentiable>(mut x: X, slots: &mut X) -> X {
    struct Input;
    impl Visitor for Input {
        #[inline(always)]
        fn float<S: Scalar>(&mut self, value: &mut S, slot: &mut S) {
            // SAFETY: see above.
            *value = unsafe { value.input(slot) };
        }
    }
    X::visit(&mut x, slots, &mut Input);
    x
}
