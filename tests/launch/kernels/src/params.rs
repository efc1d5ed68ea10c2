use core::mem::MaybeUninit;

use warpsmith_device::{DeviceCopy, Disjoint, kernel};

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
#[repr(C)]
pub struct Padded {
    pub a: u8,
    pub b: f64,
    pub c: [u16; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
#[repr(C, align(16))]
pub struct Aligned(pub u64, pub u64);

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
#[repr(C, align(64))]
pub struct OverAligned(pub [u8; 3]);

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
#[repr(C)]
pub struct Wide {
    pub a: i64,
    pub b: i128,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
#[repr(C, packed)]
pub struct Packed(pub u8, pub u32);

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
#[repr(u16)]
pub enum Mode {
    Off = 3,
    On = 300,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
#[repr(C)]
pub struct Nested<T>(pub [T; 2], pub Mode);

/// Each returns its value. The bytes before and after it leave it to the entry to align it.
#[kernel(instances(T = [
    bool, char, i8, u16, f32, f64, i128, (), [u8; 3], Padded, Aligned, OverAligned, Wide, Packed, Mode, Nested<Padded>
]))]
pub fn echo<T: DeviceCopy>(before: u8, value: T, after: u8, mut out: Disjoint<T>, mut bytes: Disjoint<[u8; 2]>) {
    if let (Some((_, out)), Some((_, bytes))) = (out.own(), bytes.own()) {
        (*out, *bytes) = (value, [before, after]);
    }
}

#[kernel]
pub fn wide_layout(mut out: Disjoint<[usize; 3]>) {
    if let Some((_, out)) = out.own() {
        *out = [size_of::<Wide>(), align_of::<Wide>(), core::mem::offset_of!(Wide, b)];
    }
}

#[kernel]
pub fn literals(a: f32, b: f64, c: u8, d: i64, mut out: Disjoint<[f64; 4]>) {
    if let Some((_, out)) = out.own() {
        *out = [a.into(), b, c.into(), d as f64];
    }
}

#[kernel]
pub fn add_bias(x: &[f32], bias: Option<&[f32]>, mut out: Disjoint<MaybeUninit<f32>>) {
    if let Some((i, out)) = out.own() {
        out.write(x[i] + bias.map_or(-1.0, |bias| bias.iter().sum()));
    }
}

/// # Safety
/// Both point to `len` elements.
#[kernel]
pub unsafe fn copy_backwards(from: *const u32, to: *mut u32, len: usize) {
    for i in 0..len {
        // SAFETY: the caller's promise.
        unsafe { *to.add(i) = *from.add(len - 1 - i) };
    }
}

#[derive(Clone, Copy, Default, DeviceCopy)]
#[repr(C)]
pub struct Inner {
    // The same size either way, so only the nested layout tells them apart.
    #[cfg(feature = "wide")]
    pub value: u32,
    #[cfg(not(feature = "wide"))]
    pub value: [u16; 2],
}

#[derive(Clone, Copy, Default, DeviceCopy)]
#[repr(C)]
pub struct Outer(pub [Inner; 2]);

#[kernel]
pub fn depends_on_feature(_: &[Outer]) {}
