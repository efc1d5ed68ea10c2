//! Inline PTX, for a crate that has no `#![feature]` and also compiles for the host.

/// Inline PTX, with the syntax of [`core::arch::asm!`]. Like that, it needs an `unsafe` block.
///
/// The register classes are `reg16`, `reg32` and `reg64`, for integers, floats and pointers alike. Literal braces are
/// doubled. A predicate lives in a block of its own: `{{ .reg .pred p; ... }}`.
///
/// The assembly is never copied into the arms of a branch, and an instruction that a target lacks is a build error. On
/// the host the operands are type-checked, and running it panics.
///
/// ```
/// use warpsmith_device::ptx;
///
/// fn multiprocessor() -> u32 {
///     let id: u32;
///     // SAFETY: it reads a special register and writes only its output.
///     unsafe { ptx!("mov.u32 {id}, %smid;", id = out(reg32) id, options(nomem, nostack)) };
///     id
/// }
/// ```
#[macro_export]
macro_rules! ptx {
    ($($arguments:tt)+) => {
        $crate::__ptx!($($arguments)+)
    };
}

#[cfg(target_arch = "nvptx64")]
#[doc(hidden)]
#[macro_export]
#[allow_internal_unstable(asm_experimental_arch)]
macro_rules! __ptx {
    ($($arguments:tt)+) => {
        ::core::arch::asm!($($arguments)+)
    };
}

/// Reads each input and assigns each output, so that the compiler's lints see the same uses as on the device.
#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __ptx {
    (@operands [$($done:tt)*] [$($end:tt)*]) => {{
        $crate::__private::needs_gpu::<()>();
        $($done)*
        $($end)*
    }};
    (@operands [$($done:tt)*] $end:tt in($class:ident) $input:expr $(, $($rest:tt)*)?) => {
        $crate::__ptx!(@operands [let _ = &$input; $($done)*] $end $($($rest)*)?)
    };
    (@operands $done:tt $end:tt $name:ident = $($rest:tt)+) => {
        $crate::__ptx!(@operands $done $end $($rest)+)
    };
    (@operands $done:tt $end:tt lateout $($rest:tt)+) => { $crate::__ptx!(@operands $done $end out $($rest)+) };
    (@operands $done:tt $end:tt inlateout $($rest:tt)+) => { $crate::__ptx!(@operands $done $end inout $($rest)+) };
    (@operands $done:tt $end:tt out($class:ident) _ $(, $($rest:tt)*)?) => {
        $crate::__ptx!(@operands $done $end $($($rest)*)?)
    };
    (@operands [$($done:tt)*] $end:tt out($class:ident) $output:expr $(, $($rest:tt)*)?) => {
        $crate::__ptx!(@operands [$($done)* $output = $crate::__private::needs_gpu();] $end $($($rest)*)?)
    };
    (@operands $done:tt $end:tt inout($class:ident) $input:expr => _ $(, $($rest:tt)*)?) => {
        $crate::__ptx!(@operands $done $end in($class) $input $(, $($rest)*)?)
    };
    (@operands $done:tt $end:tt inout($class:ident) $input:expr => $output:expr $(, $($rest:tt)*)?) => {
        $crate::__ptx!(@operands $done $end in($class) $input, out($class) $output $(, $($rest)*)?)
    };
    (@operands [$($done:tt)*] $end:tt inout($class:ident) $place:expr $(, $($rest:tt)*)?) => {
        $crate::__ptx!(@operands [$($done)* $place = ::core::hint::black_box($place);] $end $($($rest)*)?)
    };
    (@operands [$($done:tt)*] $end:tt const $value:expr $(, $($rest:tt)*)?) => {
        $crate::__ptx!(@operands [let _ = const { $value }; $($done)*] $end $($($rest)*)?)
    };
    (@operands [$($done:tt)*] $end:tt sym $item:path $(, $($rest:tt)*)?) => {
        $crate::__ptx!(@operands [let _ = &$item; $($done)*] $end $($($rest)*)?)
    };
    (@operands $done:tt $end:tt options(noreturn $($options:tt)*) $(, $($rest:tt)*)?) => {
        $crate::__ptx!(@operands $done [::core::unreachable!()] $($($rest)*)?)
    };
    (@operands $done:tt $end:tt options($($option:ident $(, $($options:tt)*)?)?) $(, $($rest:tt)*)?) => {
        $crate::__ptx!(@operands $done $end $($(options($($options)*),)?)? $($($rest)*)?)
    };
    (@operands [$($done:tt)*] $end:tt $template:expr $(, $($rest:tt)*)?) => {
        $crate::__ptx!(@operands [let _: &::core::primitive::str = $template; $($done)*] $end $($($rest)*)?)
    };
    (@operands $($malformed:tt)*) => {
        ::core::compile_error!("`ptx!` takes templates, operands and options, as `core::arch::asm!` does")
    };
    ($($arguments:tt)+) => {
        $crate::__ptx!(@operands [] [] $($arguments)+)
    };
}

/// What inline PTX does on the host.
///
/// # Safety
/// None. It is `unsafe` so that the block around the assembly is needed on the host too.
#[cfg(not(target_arch = "nvptx64"))]
#[track_caller]
pub unsafe fn needs_gpu<T>() -> T {
    panic!("inline PTX needs a GPU: call this code from a kernel, and launch that")
}
