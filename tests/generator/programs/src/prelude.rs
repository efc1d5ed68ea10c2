// What the generated programs share. This file is text to the generator, and is compiled with its output.

use core::cell::Cell;

macro_rules! kernel {
    ($name:ident, $run:path) => {
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn $name(inputs: *const [u64; 8], digests: *mut u64) {
            // SAFETY: the launch has one thread for each input and digest.
            unsafe {
                let thread = core::arch::nvptx::_thread_idx_x() as usize;
                *digests.add(thread) = $run(&*inputs.add(thread));
            }
        }
    };
}

/// Mixes a value into the digest. Each step is a bijection, so one wrong word always changes the result.
trait Note: Copy {
    fn note(self, digest: &Cell<u64>);
}

impl Note for u64 {
    fn note(self, digest: &Cell<u64>) {
        digest.set((digest.get().rotate_left(23) ^ self).wrapping_mul(0x9e37_79b9));
    }
}

macro_rules! notes {
    ($($type:ty),* => |$value:ident| $word:expr) => {$(
        impl Note for $type {
            fn note(self, digest: &Cell<u64>) {
                let $value = self;
                $word.note(digest);
            }
        }
    )*};
}
notes!(bool, u8, i8, u16, i16, u32, i32, i64, usize, isize => |value| value as u64);
notes!(u128, i128 => |value| [value as u64, (value >> 64) as u64]);
notes!(f32, f64 => |value| value.tame().to_bits());

impl<T: Note, const N: usize> Note for [T; N] {
    fn note(self, digest: &Cell<u64>) {
        for element in self {
            element.note(digest);
        }
    }
}

/// Replaces any NaN with a number, since its bits are unspecified.
trait Tame {
    fn tame(self) -> Self;
}

impl Tame for f32 {
    fn tame(self) -> Self {
        if self.is_nan() { 0.123 } else { self }
    }
}

impl Tame for f64 {
    fn tame(self) -> Self {
        if self.is_nan() { 0.123 } else { self }
    }
}
