//! Starts either side of a pair: the Rust by a typed launch, and the C++ by its name.

use warpsmith::args::RawArgument;
use warpsmith::{Buffer, DeviceCopy};

/// The arguments of a C++ kernel so far.
pub type CppArguments = Vec<Box<dyn RawArgument>>;

/// What stands for one or more parameters of a C++ kernel.
pub trait Cpp {
    fn push_to(&self, arguments: &mut CppArguments);
}

/// A value that has the same bytes in both languages.
macro_rules! same_in_cpp {
    ($($type:ty),*) => {$(
        impl $crate::twins::launch::Cpp for $type {
            fn push_to(&self, arguments: &mut $crate::twins::launch::CppArguments) {
                arguments.push(Box::new(*self));
            }
        }
    )*};
}
pub(crate) use same_in_cpp;

same_in_cpp!(u8, u16, i32, u32, u64, f32, f64, [[f32; 4]; 4]);

/// An `int` or an `unsigned`.
impl Cpp for usize {
    fn push_to(&self, arguments: &mut CppArguments) {
        arguments.push(Box::new(i32::try_from(*self).expect("a case's sizes fit in an int")));
    }
}

/// A pointer.
impl<T: DeviceCopy> Cpp for Buffer<T> {
    fn push_to(&self, arguments: &mut CppArguments) {
        arguments.push(Box::new(self.address()));
    }
}

/// A pointer and a `size_t`.
pub struct Slice<'a, T: DeviceCopy>(pub &'a Buffer<T>);

impl<T: DeviceCopy> Cpp for Slice<'_, T> {
    fn push_to(&self, arguments: &mut CppArguments) {
        self.0.push_to(arguments);
        arguments.push(Box::new(self.0.len()));
    }
}

/// A pointer and a `size_t`, which are 0 for `None`.
impl<T: DeviceCopy> Cpp for Option<Slice<'_, T>> {
    fn push_to(&self, arguments: &mut CppArguments) {
        match self {
            Some(slice) => slice.push_to(arguments),
            None => [0_u64; 2].iter().for_each(|zero| zero.push_to(arguments)),
        }
    }
}

/// The `launch` of a [`problem`](crate::twins::problem), which owns the buffers that it names.
///
/// With `|out| (a, b) + [c]`, the Rust gets `(a, b)`, and the C++ gets each of `a`, `b` and `c` as a [`Cpp`]. With
/// `|out| (a, b), [c, d]`, each side has a list of its own, and `unsafe` may come before the kernel.
macro_rules! launch {
    (unsafe $from:ident::$kernel:ident, $grid:expr, |$out:ident| $arguments:expr, $cpp:tt) => {
        $crate::twins::launch::launch!(@either $kernel, $grid, |module, grid, $out| {
            let arguments = $arguments;
            // SAFETY: only cases use this, and each makes its buffers, counts and grid from one size, as its kernel
            // asks.
            unsafe { module.launch_unsafe($from::$kernel, grid, arguments) }
        }, $cpp)
    };
    ($from:ident::$kernel:ident, $grid:expr, |$out:ident| $arguments:tt, $cpp:tt) => {
        $crate::twins::launch::launch!(
            @either $kernel, $grid, |module, grid, $out| module.launch($from::$kernel, grid, $arguments), $cpp
        )
    };
    ($from:ident::$kernel:ident, $grid:expr, |$out:ident| ($($argument:expr),*) $(+ [$($length:expr),*])?) => {
        $crate::twins::launch::launch!(
            $from::$kernel, $grid, |$out| ($($argument,)*), [$($argument),* $($(, $length)*)?]
        )
    };
    (@either $kernel:ident, $grid:expr, |$module:ident, $on:ident, $out:ident| $rust:expr, [$($cpp:expr),*]) => {{
        let $on = $grid;
        move |side: &$crate::twins::Loaded, $out: &mut warpsmith::Buffer<_>| match side {
            $crate::twins::Loaded::Rust($module) => $rust,
            $crate::twins::Loaded::Nvcc(module) => {
                use $crate::twins::launch::Cpp as _;
                let mut arguments = Vec::new();
                $($cpp.push_to(&mut arguments);)*
                module.launch(stringify!($kernel), $on, &Vec::from_iter(arguments.iter().map(|it| &**it)))
            }
        }
    }};
}
pub(crate) use launch;
