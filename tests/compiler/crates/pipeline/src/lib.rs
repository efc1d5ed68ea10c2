//! Kernels for passes, plugins and foreign code to work on. Most take one array, and have a thread for each element.
#![no_std]

#[cfg(not(any(
    feature = "foreign",
    feature = "gradient",
    feature = "libdevice",
    feature = "marker",
    feature = "nest",
    feature = "settings"
)))]
pub mod basic {
    //! Something for each stage to do.

    use warpsmith_device::{Disjoint, kernel, reflect};

    #[inline(never)]
    fn offset() -> f32 {
        if reflect!("__CUDA_ARCH") >= 800 { 80.0 } else { 75.0 }
    }

    /// Adds a number that depends on the target.
    #[kernel]
    pub fn shift(mut data: Disjoint<f32>) {
        if let Some((_, x)) = data.own() {
            *x = *x * 1234.0 + offset();
        }
    }

    /// A loop to unroll, and a bounds check.
    #[kernel]
    pub fn total(values: &[f32], mut out: Disjoint<f32>) {
        if let Some((i, out)) = out.own() {
            *out = values.iter().sum::<f32>() + values[i * 3];
        }
    }
}

#[cfg(feature = "settings")]
pub mod settings {
    //! Something for each NVPTX setting to change.

    use warpsmith_device::math::*;
    use warpsmith_device::{DeviceCopy, Disjoint, kernel, reflect, shared};

    /// Division, a square root and shared memory.
    #[kernel]
    pub fn divide(mut data: Disjoint<f32>) {
        if let Some((i, x)) = data.own() {
            *x = x.sqrt() + *x / shared!([f32; 8])[i % 8].get();
        }
    }

    /// What `__CUDA_PREC_SQRT` is, plus 7000.
    #[kernel]
    pub fn precision(mut data: Disjoint<i32>) {
        if let Some((_, x)) = data.own() {
            *x = 7000 + reflect!("__CUDA_PREC_SQRT");
        }
    }

    /// Four numbers that one instruction can load.
    #[derive(Clone, Copy, DeviceCopy)]
    #[repr(C, align(16))]
    pub struct Four([f32; 4]);

    /// Neighbouring loads, which are used in another order.
    ///
    /// # Safety
    /// Both pointers are valid.
    #[kernel]
    pub unsafe fn mix(from: *const Four, to: *mut f32) {
        // SAFETY: the caller's promise.
        unsafe {
            let four = &(*from).0;
            let (a, b, c, d) = (four[0], four[1], four[2], four[3]);
            let (p, q, r) = (a * b, c * d, a - d);
            *to = (r * q).max(p);
        }
    }
}

#[cfg(feature = "nest")]
pub mod nest {
    //! A loop nest for Polly.

    use warpsmith_device::kernel;

    const N: usize = 96;

    /// Adds the transpose of a matrix to another, in one thread.
    ///
    /// # Safety
    /// Each pointer is to `N * N` numbers, and they do not overlap.
    #[kernel]
    pub unsafe fn add_transposed(from: *const f32, to: *mut f32) {
        for row in 0..N {
            for column in 0..N {
                // SAFETY: the caller's promise.
                unsafe { *to.add(row * N + column) += *from.add(column * N + row) };
            }
        }
    }
}

#[cfg(feature = "marker")]
pub mod marker {
    //! Calls that only a plugin can make sense of.

    use warpsmith_device::math::*;
    use warpsmith_device::{Disjoint, kernel};

    unsafe extern "C" {
        safe fn __enzyme_autodiff(function: extern "C" fn(f32) -> f32, x: f32) -> f32;
        #[cfg(feature = "libdevice")]
        safe fn __nv_expf(x: f32) -> f32;
    }

    extern "C" fn wave(x: f32) -> f32 {
        #[cfg(feature = "libdevice")]
        return x.sin() * __nv_expf(x);
        #[cfg(not(feature = "libdevice"))]
        return x.sin() * x.exp();
    }

    /// The derivative of e^x sin x.
    #[kernel]
    pub fn slope(mut data: Disjoint<f32>) {
        if let Some((_, x)) = data.own() {
            *x = __enzyme_autodiff(wave, *x);
        }
    }

    /// The same, in a module of its own.
    #[cfg(feature = "group")]
    #[kernel(group = "apart")]
    pub fn slope_apart(mut data: Disjoint<f32>) {
        if let Some((_, x)) = data.own() {
            *x = __enzyme_autodiff(wave, *x);
        }
    }

    /// Math that the plugin leaves alone.
    #[kernel]
    pub fn other_math(mut data: Disjoint<f32>) {
        if let Some((_, x)) = data.own() {
            *x = x.sin_cos().1 + *x % 0.75 + f64::from(*x).tanh() as f32;
        }
    }
}

#[cfg(feature = "foreign")]
pub mod foreign {
    //! Calls of functions in other languages.

    use warpsmith_device::{Disjoint, kernel};

    unsafe extern "C" {
        safe fn foreign(x: f32) -> f32;
    }

    /// For the other language to call.
    #[unsafe(no_mangle)]
    pub extern "C" fn triple(x: f32) -> f32 {
        3.0 * x
    }

    /// Applies the foreign function.
    #[kernel]
    pub fn apply(mut data: Disjoint<f32>) {
        if let Some((_, x)) = data.own() {
            *x = foreign(*x);
        }
    }
}

#[cfg(all(feature = "libdevice", not(feature = "marker")))]
pub mod libdevice {
    //! Calls of libdevice.

    use warpsmith_device::{Disjoint, kernel};

    unsafe extern "C" {
        safe fn __nv_sqrtf(x: f32) -> f32;
        safe fn __nv_fadd_rz(x: f32, y: f32) -> f32;
        safe fn __nv_lgammaf(x: f32) -> f32;
    }

    /// Functions that are one instruction each, chosen by reflection.
    #[kernel]
    pub fn root(mut data: Disjoint<f32>) {
        if let Some((_, x)) = data.own() {
            *x = __nv_fadd_rz(__nv_sqrtf(*x), 1.0);
        }
    }

    /// A function that the device library lacks.
    #[kernel]
    pub fn log_gamma(mut data: Disjoint<f32>) {
        if let Some((_, x)) = data.own() {
            *x = __nv_lgammaf(*x);
        }
    }
}

#[cfg(feature = "gradient")]
pub mod gradient {
    //! A gradient with all that Enzyme is not to see: a bounds check, a tape, floats in integers and in memory, and a barrier.

    use warpsmith_device::math::*;
    use warpsmith_device::op::Sum;
    use warpsmith_device::{Disjoint, ad, block, kernel};

    /// Each of four threads' derivative of the sum of their x^5 + sin x.
    #[kernel(block = 4)]
    pub fn slope(mut data: Disjoint<f32>) {
        let count = data.len();
        let f = |&x: &f32| {
            ad::tape::<65536>();
            let mut powers = [x; 400];
            for k in 0..count {
                powers[k + 1] = powers[k] * x;
            }
            block::reduce(powers[count] + x.sin(), Sum) / 4.0
        };
        let x = data.own().map_or(0.0, |(_, x)| *x);
        let slope = ad::grad(f, x); // gradient
        data.own().into_iter().for_each(|(_, x)| *x = slope);
    }
}
