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

same_in_cpp!(u8, u32, f32);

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

/// The `launch` of a [`problem`](crate::twins::problem), which owns the buffers that it names.
///
/// With `|out| (a, b) + [c]`, the Rust gets `(a, b)`, and the C++ gets each of `a`, `b` and `c` as a [`Cpp`].
macro_rules! launch {
    ($from:ident::$kernel:ident, $grid:expr, |$out:ident| ($($argument:expr),*) $(+ [$($length:expr),*])?) => {
        $crate::twins::launch::launch!(
            @either $kernel, $grid, |module, grid, $out| module.launch($from::$kernel, grid, ($($argument,)*)),
            [$($argument),* $($(, $length)*)?]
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
