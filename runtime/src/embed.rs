//! The macros that turn what the build helper wrote into a [`Bundle`](crate::Bundle).
//!
//! Libraries publish prebuilt bundles, so **every later release must read formats 1 to 3**. All that such a file names is
//! `warpsmith_bundle!`, with the grammar below. A format also takes in what its code expects of the runtime: the
//! fingerprints, how parameters are passed, the checks before a launch, and the panic record. `tests/frozen` holds bundles
//! that pin them. A change to any of them needs a new [`Format`](warpsmith_abi::bundle::Format).

/// Embeds the compiled kernels of a crate, as a constant [`Bundle`](crate::Bundle).
///
/// The argument is the kernel crate's name as Rust code spells it, with underscores. If a file that this includes is
/// missing, the build script has not called `warpsmith_build::Kernels::compile` for a crate of that name.
///
/// ```ignore
/// static KERNELS: warpsmith::Bundle = warpsmith::include_kernels!(example_kernel);
/// ```
///
/// With `prebuilt`, it embeds the file that `warpsmith_build::Kernels::check_prebuilt` wrote, and needs no build script.
/// The path is relative to the package's `Cargo.toml`.
///
/// ```ignore
/// static KERNELS: warpsmith::Bundle = warpsmith::include_kernels!(prebuilt = "prebuilt/kernels.rs");
/// ```
#[macro_export]
macro_rules! include_kernels {
    (prebuilt = $file:literal $(,)?) => {
        $crate::__private::prebuilt($crate::__include_bundle!(::core::env!("CARGO_MANIFEST_DIR"), "/", $file))
    };
    ($name:ident $(,)?) => {{
        // A skipped build does not run cargo, so it cannot know the names. One file says for all of them what happened.
        macro_rules! warpsmith_outcome {
            (built) => {
                $crate::__include_bundle!(
                    ::core::env!("OUT_DIR"),
                    "/warpsmith/",
                    ::core::stringify!($name),
                    "/bundle.rs"
                )
            };
            (skipped for $variable:literal) => {
                $crate::__private::skipped(::core::stringify!($name), $variable)
            };
        }
        ::core::include!(::core::concat!(
            ::core::env!("OUT_DIR", "`include_kernels!` needs a build.rs that calls `warpsmith_build::Kernels`"),
            "/warpsmith-build/outcome.rs"
        ))
    }};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __include_bundle {
    ($($path:tt)*) => {{
        #[allow(unused_imports)]
        use $crate::__bundle as warpsmith_bundle;
        ::core::include!(::core::concat!($($path)*))
    }};
}

/// The `unsafe` block is here and not in the file, so that the user's crate may forbid unsafe code.
#[doc(hidden)]
#[macro_export]
macro_rules! __bundle {
    (format: 1, $($rest:tt)*) => {
        $crate::__bundle!(@contents One $($rest)*)
    };
    (format: 2, $($rest:tt)*) => {
        $crate::__bundle!(@contents Two $($rest)*)
    };
    (format: 3, $($rest:tt)*) => {
        $crate::__bundle!(@contents Three $($rest)*)
    };
    (
        @contents $format:ident
        name: $name:literal,
        crates: [$($crates:literal),*],
        $(target $target:literal { default $default:tt $(group $group:literal $module:tt)* })*
    ) => {{
        const IMAGES: &[$crate::Image] = &[$(
            $crate::__bundle!(@image $format $target $default)
                .groups(const { &[$($crate::__bundle!(@image $format $target $module).group($group).finish()),*] })
                .finish()
        ),*];
        // SAFETY: the build helper read each entry, its fingerprint and its signature from the code in these images.
        unsafe { $crate::__private::bundle_of_format($crate::__private::Format::$format, $name, &[$($crates),*], IMAGES) }
    }};
    (@image $format:ident $target:literal {
        ptx_version: ($major:literal, $minor:literal),
        $(kernel $kernel:literal = $kernel_fingerprint:literal,)*
        $(variable $variable:literal = $variable_fingerprint:literal,)*
        $(signature $entry:literal $parameters:tt $(reqntid $block:tt)? $(maxntid $threads:literal)?,)*
        $(variant $variant:literal of $plain:literal $program:literal,)*
        $(stack_bytes: $stack:literal,)?
        $(location ($file:literal, $line:literal, $column:literal),)*
        $(message $message:literal,)*
        ptx: $ptx:expr,
        $(cubin: $cubin:expr,)?
    }) => {
        $crate::__private::ImageBuilder::new($target, ($major, $minor), $ptx)
            .entries(const { &[$($crate::__private::entry($kernel, $kernel_fingerprint)),*] })
            .variables(const { &[$($crate::__private::entry($variable, $variable_fingerprint)),*] })
            .launch_data(
                $crate::__private::Format::$format,
                &[$($crate::__private::StoredSignature {
                    name: $entry,
                    parameters: &$parameters,
                    required_block: $crate::__option!($($block)?),
                    max_block_threads: $crate::__option!($($threads)?),
                }),*],
                $crate::__option!($($stack)?),
            )
            .variants(&[$($crate::__private::variant::Variant { kernel: $plain, entry: $variant, program: $program }),*])
            .panics(&[$($crate::Location { file: $file, line: $line, column: $column }),*], &[$($message),*])
            $(.cubin(const { &$crate::__private::Aligned(*$cubin) }))?
    };
    (format: $format:literal $($rest:tt)*) => {
        ::core::compile_error!(::core::concat!(
            "this bundle of kernels has format ",
            $format,
            ", from a newer Warpsmith, and this version of `warpsmith` reads formats 1 to 3; run ",
            "`cargo update warpsmith`, or depend on the version of `warpsmith` that the bundle's warpsmith-build has"
        ))
    };
    ($($rest:tt)*) => {
        ::core::compile_error!(
            "this bundle of kernels is damaged; restore the file from version control, and let `check_prebuilt` rewrite it"
        )
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __option {
    () => {
        ::core::option::Option::None
    };
    ($value:tt) => {
        ::core::option::Option::Some($value)
    };
}
