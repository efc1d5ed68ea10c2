//! A kernel for each function whose machine code is counted. `one_liners.cu` has the same in CUDA C++.

use warpsmith_device::math::*;
use warpsmith_device::{kernel, thread};

macro_rules! one_liners {
    ($($name:ident: $type:ty = $function:ident($($argument:ident),*);)*) => {$(
        /// # Safety
        /// Each pointer is to an element for each thread of the one block.
        #[kernel]
        pub unsafe fn $name($($argument: *const $type,)* result: *mut $type) {
            let i = thread::thread_idx().x as usize;
            // SAFETY: the caller promises that `i` is in bounds.
            unsafe { *result.add(i) = <$type as Float>::$function($(*$argument.add(i)),*) }
        }
    )*};
}

one_liners! {
    exp_f32: f32 = exp(x);
    exp2_f32: f32 = exp2(x);
    ln_f32: f32 = ln(x);
    log2_f32: f32 = log2(x);
    sin_f32: f32 = sin(x);
    cos_f32: f32 = cos(x);
    tanh_f32: f32 = tanh(x);
    erf_f32: f32 = erf(x);
    powf_f32: f32 = powf(x, y);
    rsqrt_f32: f32 = rsqrt(x);
    atan2_f32: f32 = atan2(x, y);
    atan_f32: f32 = atan(x);
    acos_f32: f32 = acos(x);
    asin_f32: f32 = asin(x);
    hypot_f32: f32 = hypot(x, y);
    ln_1p_f32: f32 = ln_1p(x);
    exp_m1_f32: f32 = exp_m1(x);
    log10_f32: f32 = log10(x);
    tan_f32: f32 = tan(x);
    cbrt_f32: f32 = cbrt(x);

    exp_f64: f64 = exp(x);
    exp2_f64: f64 = exp2(x);
    ln_f64: f64 = ln(x);
    log2_f64: f64 = log2(x);
    sin_f64: f64 = sin(x);
    cos_f64: f64 = cos(x);
    erf_f64: f64 = erf(x);
    tanh_f64: f64 = tanh(x);
    powf_f64: f64 = powf(x, y);
    atan2_f64: f64 = atan2(x, y);

    sqrt_f32: f32 = sqrt(x);
    sqrt_f64: f64 = sqrt(x);
    mul_add_f32: f32 = mul_add(x, y, z);
    mul_add_f64: f64 = mul_add(x, y, z);
    floor_f32: f32 = floor(x);
    floor_f64: f64 = floor(x);
    ceil_f32: f32 = ceil(x);
    ceil_f64: f64 = ceil(x);
    trunc_f32: f32 = trunc(x);
    trunc_f64: f64 = trunc(x);
    round_ties_even_f32: f32 = round_ties_even(x);
    round_ties_even_f64: f64 = round_ties_even(x);
}

/// # Safety
/// Each pointer is to an element for each thread of the one block.
#[kernel]
pub unsafe fn sin_cos_f64(x: *const f64, sine: *mut f64, cosine: *mut f64) {
    let i = thread::thread_idx().x as usize;
    // SAFETY: the caller promises that `i` is in bounds.
    unsafe { (*sine.add(i), *cosine.add(i)) = Float::sin_cos(*x.add(i)) }
}

/// A normal deviate from two uniform ones, in which three functions meet.
///
/// # Safety
/// Each pointer is to an element for each thread of the one block.
#[kernel]
pub unsafe fn box_muller_f64(u: *const f64, v: *const f64, result: *mut f64) {
    let i = thread::thread_idx().x as usize;
    // SAFETY: the caller promises that `i` is in bounds.
    unsafe { *result.add(i) = (-2.0 * (*u.add(i)).ln()).sqrt() * (core::f64::consts::TAU * *v.add(i)).cos() }
}
