//! Build-time values that differ from target to target.

/// The value of a reflection key for the target being compiled, as an `i32`.
///
/// The call becomes a constant and the branches that it rules out are deleted, at every opt-level, so one arm may use
/// an instruction that older targets lack.
///
/// | Key | Value |
/// |---|---|
/// | `__CUDA_ARCH` | ten times the sm number: 800 for sm_80 |
/// | `__CUDA_FTZ` | 1 with `.ftz(true)`, else 0 |
/// | `__CUDA_PREC_SQRT` | 1, unless `.reflect()` sets it |
/// | a key given to `.reflect()` | its value |
/// | any other | 0 |
///
/// ```
/// use warpsmith_device::reflect;
///
/// fn tile_width() -> u32 {
///     if reflect!("__CUDA_ARCH") >= 800 { 128 } else { 64 }
/// }
/// ```
#[macro_export]
macro_rules! reflect {
    ($key:literal) => {{
        const KEY: &::core::primitive::str = ::core::concat!($key, "\0");
        // SAFETY: the key is a NUL-terminated constant.
        unsafe { $crate::__private::reflect(KEY.as_ptr()) }
    }};
}
