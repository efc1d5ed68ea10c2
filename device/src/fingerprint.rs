//! A hash that host and device each compute at compile time, to learn whether they compiled the same thing.

/// 64-bit FNV-1a. It detects accidents, and is no defence against a forged bundle.
#[derive(Clone, Copy)]
pub struct Fingerprint(u64);

impl Fingerprint {
    /// Starts from the name of what is described.
    pub const fn of(name: &str) -> Self {
        Self(0xcbf2_9ce4_8422_2325).text(name)
    }

    /// Starts from the name, size and alignment of a type.
    pub const fn of_type<T>(name: &str) -> Self {
        Self::of(name).number(size_of::<T>() as u64).number(align_of::<T>() as u64)
    }

    /// Adds a string, with its length so that neighbouring strings cannot run together.
    pub const fn text(self, text: &str) -> Self {
        self.number(text.len() as u64).bytes(text.as_bytes())
    }

    /// Adds a number, or another fingerprint.
    pub const fn number(self, number: u64) -> Self {
        self.bytes(&number.to_le_bytes())
    }

    /// Adds a list of numbers, with its length.
    pub const fn numbers(mut self, mut numbers: &[u32]) -> Self {
        self = self.number(numbers.len() as u64);
        while let [number, rest @ ..] = numbers {
            self = self.number(*number as u64);
            numbers = rest;
        }
        self
    }

    /// The hash.
    pub const fn finish(self) -> u64 {
        self.0
    }

    const fn bytes(mut self, mut bytes: &[u8]) -> Self {
        while let [byte, rest @ ..] = bytes {
            self.0 = (self.0 ^ *byte as u64).wrapping_mul(0x100_0000_01b3);
            bytes = rest;
        }
        self
    }
}
