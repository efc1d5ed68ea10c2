// The start of each batch of kernels. It is not a module of the generator.

use core::mem::MaybeUninit;

use warpsmith_device::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use warpsmith_device::disjoint::*;
pub use warpsmith_device::float::F16;
use warpsmith_device::{DeviceCopy, Disjoint, Pod, Zeroable, block, global, kernel, op, thread};

/// The length that each slice has needed. Only the reference records it.
#[global]
pub static NEEDS: [AtomicU64; 12] = [const { AtomicU64::new(0) }; 12];
/// If the first is 1, the reference runs only the thread with this block's x and y, and this x and y in it.
#[global]
pub static PICKED: [AtomicU32; 5] = [const { AtomicU32::new(0) }; 5];

/// The start of `count` elements of a slice.
#[inline(always)]
fn span(slice: usize, start: usize, count: usize) -> usize {
    if cfg!(feature = "probe") {
        NEEDS[slice].fetch_max(start.saturating_add(count) as u64, Relaxed);
    }
    start
}

#[inline(always)]
fn at(slice: usize, index: usize) -> usize {
    span(slice, index, 1)
}

#[inline(always)]
fn one_is_picked() -> bool {
    cfg!(feature = "probe") && PICKED[0].load(Relaxed) == 1
}

#[inline(always)]
fn is_left_out() -> bool {
    cfg!(feature = "probe") && one_is_picked() && {
        let (block, thread, picked) = (thread::block_idx(), thread::thread_idx(), |k: usize| PICKED[k].load(Relaxed));
        (block.x, block.y, thread.x, thread.y) != (picked(1), picked(2), picked(3), picked(4))
    }
}

/// What a kernel accumulates, which is a `u32` or an `f32`, from and to what a buffer holds.
pub trait Element: Copy {
    fn word(self) -> u32;
    fn real(self) -> f32;
    fn of_word(word: u32) -> Self;
    fn of_real(real: f32) -> Self;
}

macro_rules! elements {
    ($($type:ty: |$it:ident| $word:expr, $real:expr, $of_word:expr, $of_real:expr;)*) => {$(
        impl Element for $type {
            #[inline(always)]
            fn word(self) -> u32 { let $it = self; $word }
            #[inline(always)]
            fn real(self) -> f32 { let $it = self; $real }
            #[inline(always)]
            fn of_word($it: u32) -> Self { $of_word }
            #[inline(always)]
            fn of_real($it: f32) -> Self { $of_real }
        }
    )*};
}

macro_rules! numbers {
    ($($type:ty),*) => { elements! { $($type: |it| it as u32, it as f32, it as $type, it as $type;)* } };
}

macro_rules! structs {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {$(
        #[derive(Clone, Copy, DeviceCopy)]
        #[repr(C)]
        pub struct $name { $($field: $type),* }
        // SAFETY: the fields are numbers.
        unsafe impl Zeroable for $name {}
        // SAFETY: and there is no padding between them.
        unsafe impl Pod for $name {}
    )*};
}

numbers!(u8, i8, u16, i16, u32, i32, u64, f32, f64);

structs! {
    Rgb { r: u8, g: u8, b: u8 }
    Mixed { tag: u8, sign: i8, half: u16, word: u32 }
    Complex { re: f32, im: f32 }
}

elements! {
    F16: |it| it.to_f32().to_bits(), it.to_f32(), F16::from_f32((it % 2048) as f32), F16::from_f32(it);
    [u8; 4]: |it| u32::from_be_bytes(it), it[0] as f32 - it[3] as f32, it.to_le_bytes(), [it as u8, 1, 2, -it as u8];
    [u16; 3]: |it| it[0] as u32 + 3 * it[2] as u32, it[1] as f32, [it as u16, 7, (it >> 16) as u16], [it as u16; 3];
    [f32; 4]: |it| it[1].to_bits() ^ it[2].to_bits(), it[0] + it[1] * it[2] - it[3], [it as f32; 4], [it, 1.0, -it, it + 1.0];
    Rgb: |it| 77 * it.r as u32 + 150 * it.g as u32 + 29 * it.b as u32, it.g as f32,
        Rgb { r: it as u8, g: (it >> 8) as u8, b: (it >> 16) as u8 }, Rgb { r: it as u8, g: 0, b: 255 };
    Mixed: |it| if it.tag > 100 { it.word } else { (it.half as i32 * it.sign as i32) as u32 }, it.half as f32,
        Mixed { tag: it as u8, sign: -1, half: (it >> 3) as u16, word: it },
        Mixed { tag: 1, sign: it as i8, half: it as u16, word: it as u32 };
    Complex: |it| it.im.to_bits(), it.re * it.im, Complex { re: it as f32, im: 0.5 }, Complex { re: it, im: it * 0.5 };
}
