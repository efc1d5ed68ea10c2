//! Statics that the host can set and read: `#[constant]` and `#[global]`.

use core::cell::UnsafeCell;
use core::ops::Deref;

use crate::DeviceCopy;
use crate::atomic::*;
use crate::fingerprint::Fingerprint;

/// A type that a `#[global]` static can have: a [`DeviceCopy`] type, which kernels only read, or an atomic or an array
/// of atomics.
///
/// # Safety
/// The type has the size, alignment and valid values of `Value`, and kernels can share it.
#[diagnostic::on_unimplemented(
    message = "the host cannot set or read a static of type `{Self}`",
    note = "use a `DeviceCopy` type, or in a `#[global]` an atomic or an array of atomics"
)]
pub unsafe trait Resident: Sync + 'static {
    /// What the host sets and reads.
    type Value: DeviceCopy;
}

// SAFETY: it is its own value.
unsafe impl<T: DeviceCopy> Resident for T {
    type Value = T;
}

macro_rules! atomics {
    ($($atomic:ident: $value:ty),*) => {$(
        // SAFETY: an atomic is laid out as its value.
        unsafe impl Resident for $atomic {
            type Value = $value;
        }

        // SAFETY: so is each element.
        unsafe impl<const N: usize> Resident for [$atomic; N] {
            type Value = [$value; N];
        }
    )*};
}
for_each_atomic!(atomics);

/// What the host knows about a static.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VariableInfo {
    /// The crate that defines it.
    pub crate_name: &'static str,
    /// Its name, in Rust and in the PTX.
    pub name: &'static str,
    /// A hash of its path and of its type's nested layout.
    pub fingerprint: u64,
}

impl VariableInfo {
    #[doc(hidden)]
    pub const fn new<T: Resident>(crate_name: &'static str, module: &str, name: &'static str) -> Self {
        assert!(size_of::<T>() != 0, "a static that the host can set has at least one byte");
        let fingerprint = Fingerprint::of("static").text(module).text(name).number(T::Value::LAYOUT).finish();
        Self { crate_name, name, fingerprint }
    }
}

/// What `#[constant]` and `#[global]` make of a static. It dereferences to its contents.
///
/// Each loaded module has its own copy, which the host sets and reads through that module between launches. Host code
/// that dereferences the static sees a copy of its own, which no module changes.
#[repr(C)]
pub struct Variable<T> {
    // The cell keeps rustc from taking the initial value for the only one.
    contents: UnsafeCell<T>,
    #[cfg(not(target_arch = "nvptx64"))]
    info: VariableInfo,
}

// SAFETY: it gives out only `&T`, and the host writes it only while no kernel of its module runs.
unsafe impl<T: Sync> Sync for Variable<T> {}

impl<T: Resident> Variable<T> {
    /// # Safety
    /// `info` was made for `T`, and for the static that this initializes.
    #[doc(hidden)]
    #[cfg_attr(target_arch = "nvptx64", expect(unused_variables))]
    pub const unsafe fn new(contents: T, info: VariableInfo) -> Self {
        Self {
            contents: UnsafeCell::new(contents),
            #[cfg(not(target_arch = "nvptx64"))]
            info,
        }
    }

    /// The static's name and fingerprint.
    #[cfg(not(target_arch = "nvptx64"))]
    pub const fn info(&self) -> &VariableInfo {
        &self.info
    }
}

impl<T> Deref for Variable<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: nothing writes through the cell itself while a kernel runs.
        unsafe { &*self.contents.get() }
    }
}

/// One static, as `helper/src/link/variables.rs` reads it from the device's bitcode.
#[repr(C)]
pub struct VariableDescriptor {
    variable: *const (),
    name: *const u8,
    name_len: u64,
    fingerprint: u64,
    is_constant: u64,
}

// SAFETY: no program reads the pointers.
unsafe impl Sync for VariableDescriptor {}

impl VariableDescriptor {
    /// Describes a static in global memory.
    pub const fn global<T>(variable: *const Variable<T>, info: &VariableInfo) -> Self {
        let VariableInfo { name, fingerprint, .. } = *info;
        Self {
            variable: variable.cast(),
            name: name.as_ptr(),
            name_len: name.len() as u64,
            fingerprint,
            is_constant: 0,
        }
    }

    /// Describes a static in constant memory, which no kernel can write.
    pub const fn constant<T: DeviceCopy>(variable: *const Variable<T>, info: &VariableInfo) -> Self {
        Self { is_constant: 1, ..Self::global(variable, info) }
    }
}
