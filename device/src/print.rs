//! Printing from kernels, through the driver's `vprintf`.

use core::fmt::{self, Write};

use crate::sys;

/// Prints to the host's standard output, with all of `core`'s formatting.
///
/// The text appears when the host next waits for the device, and not at all if the launch fails. Up to 255 bytes come
/// out in one piece; the threads' pieces come in any order. The driver keeps about 1 MB between waits.
///
/// It costs what formatting does, in code and in stack, so it is for debugging. On the host it panics.
#[macro_export]
macro_rules! print {
    ($($arguments:tt)*) => {
        $crate::__private::print(::core::format_args!($($arguments)*), "")
    };
}

/// [`print!`] with a line break at the end.
#[macro_export]
macro_rules! println {
    () => {
        $crate::print!("\n")
    };
    ($($arguments:tt)*) => {
        $crate::__private::print(::core::format_args!($($arguments)*), "\n")
    };
}

const PIECE: usize = 255;

struct Output {
    /// With room for a NUL at the end.
    bytes: [u8; PIECE + 1],
    len: usize,
}

impl Output {
    fn flush(&mut self) {
        self.bytes[core::mem::take(&mut self.len)] = 0;
        let arguments = [self.bytes.as_ptr()];
        // SAFETY: the format takes one C string, and that is the one argument.
        unsafe { sys::vprintf(c"%s".as_ptr().cast(), arguments.as_ptr().cast()) };
    }
}

impl Write for Output {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // A C string cannot hold a NUL.
        for byte in text.bytes().filter(|&byte| byte != 0) {
            // A character's first byte tells its length, and it stays in one piece.
            if self.len + (byte.leading_ones() as usize).max(1) > PIECE {
                self.flush();
            }
            self.bytes[self.len] = byte;
            self.len += 1;
        }
        Ok(())
    }
}

/// Inlined, so that printing a literal brings no formatting code along.
#[inline(always)]
pub fn print(text: fmt::Arguments, end: &str) {
    let mut output = Output { bytes: [0; PIECE + 1], len: 0 };
    // Only a `Display` implementation can fail, and what it wrote until then is still printed.
    let _ = match text.as_str() {
        Some(literal) => output.write_str(literal),
        None => output.write_fmt(text),
    };
    let _ = output.write_str(end);
    output.flush();
}
