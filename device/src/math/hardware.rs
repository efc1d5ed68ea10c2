//! The GPU's floating-point instructions, with a stand-in of each for the host.

/// Declares intrinsics that are always safe to call, by their names after `llvm.`, each with its value on the host.
macro_rules! instructions {
    ($($intrinsic:literal fn $name:ident($($argument:ident),*) -> $type:ty = $on_host:expr;)*) => {
        #[cfg(target_arch = "nvptx64")]
        unsafe extern "C" {
            $(
                #[link_name = warpsmith_abi::intrinsic_marker!($intrinsic)]
                pub safe fn $name($($argument: $type),*) -> $type;
            )*
        }

        $(
            #[cfg(not(target_arch = "nvptx64"))]
            #[inline]
            pub fn $name($($argument: $type),*) -> $type {
                $on_host
            }
        )*
    };
}

// Exact.
instructions! {
    "fma.f32" fn fma(a, b, c) -> f32 = libm::fmaf(a, b, c);
    "sqrt.f32" fn sqrt(x) -> f32 = libm::sqrtf(x);
    "maximum.f32" fn maximum(a, b) -> f32 = libm::fmaximumf(a, b);
    "floor.f32" fn floor(x) -> f32 = libm::floorf(x);
    "ceil.f32" fn ceil(x) -> f32 = libm::ceilf(x);
    "trunc.f32" fn trunc(x) -> f32 = libm::truncf(x);
    "roundeven.f32" fn round_even(x) -> f32 = libm::roundevenf(x);

    "fma.f64" fn fma_f64(a, b, c) -> f64 = libm::fma(a, b, c);
    "sqrt.f64" fn sqrt_f64(x) -> f64 = libm::sqrt(x);
    "floor.f64" fn floor_f64(x) -> f64 = libm::floor(x);
    "ceil.f64" fn ceil_f64(x) -> f64 = libm::ceil(x);
    "trunc.f64" fn trunc_f64(x) -> f64 = libm::trunc(x);
    "roundeven.f64" fn round_even_f64(x) -> f64 = libm::roundeven(x);
}

// Approximate.
instructions! {
    "nvvm.rsqrt.approx.f" fn rsqrt_with_subnormals(x) -> f32 = (1.0 / libm::sqrt(x.into())) as f32;
}

// Approximate, with subnormal arguments and results flushed to zero.
instructions! {
    "nvvm.ex2.approx.ftz.f32" fn ex2(x) -> f32 = flush(libm::exp2f(x));
    "nvvm.lg2.approx.ftz.f" fn lg2(x) -> f32 = libm::log2f(flush(x));
    "nvvm.sin.approx.ftz.f" fn sin(x) -> f32 = libm::sinf(flush(x));
    "nvvm.cos.approx.ftz.f" fn cos(x) -> f32 = libm::cosf(flush(x));
    "nvvm.rcp.approx.ftz.f" fn rcp(x) -> f32 = flush(1.0 / flush(x));
    "nvvm.rsqrt.approx.ftz.f" fn rsqrt(x) -> f32 = (1.0 / libm::sqrt(flush(x).into())) as f32;
    "nvvm.sqrt.approx.ftz.f" fn sqrt_approx(x) -> f32 = libm::sqrtf(flush(x));
}

// Approximate, from the high word of a normal argument to the high word of a normal result.
instructions! {
    "nvvm.rcp.approx.ftz.d" fn rcp_f64(x) -> f64 = f64::from_bits((1.0 / x).to_bits() & u64::MAX << 32);
}

#[inline]
pub fn flush(x: f32) -> f32 {
    if x.is_subnormal() { 0.0_f32.copysign(x) } else { x }
}

/// `tanh.approx`, on the targets that have it.
#[inline(always)]
#[cfg_attr(not(target_arch = "nvptx64"), allow(unused_variables))]
pub fn tanh(x: f32) -> Option<f32> {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: the marker has no requirements, and the instruction only reads and writes its registers.
    unsafe {
        if crate::sys::target_sm() >= 75 {
            let result;
            // LLVM has no intrinsic for it.
            core::arch::asm!("tanh.approx.f32 {}, {};", out(reg32) result, in(reg32) x, options(pure, nomem, nostack));
            return Some(result);
        }
    }
    None
}

/// Whether the build keeps `f32` subnormals. It is a constant in the PTX, with reflection off too.
#[inline(always)]
pub fn keeps_subnormals() -> bool {
    // SAFETY: the marker has no requirements.
    cfg!(not(target_arch = "nvptx64")) || unsafe { crate::sys::flushes_subnormals() } == 0
}
