//! What a kernel's parameters are for, which tells a launch what to pass.

use fastrand::Rng;

/// As many as the prelude's `NEEDS` has.
pub const MAX_SLICES: usize = 12;
/// The indices that a slice holds are below this.
pub const INDEX_LIMIT: u64 = 23;

pub fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The columns of the output.
    Width,
    /// A stride, or the iterations of a loop.
    Size,
    Divisor,
    /// Near zero, and perhaps below.
    Offset,
    /// Near the length of the output.
    Count,
    /// The index of an element that fails an assertion, if there is one.
    Victim,
    Flag,
}

pub struct Scalar {
    pub role: Role,
    pub ty: &'static str,
    /// Whether it is in the kernel's struct, and no parameter of its own.
    pub is_field: bool,
    /// Whether the contract refuses zero.
    pub is_positive: bool,
}

/// What the lanes of an element hold. Floats are small, so that no NaN comes of them.
#[derive(Clone, Copy, PartialEq)]
pub enum Fill {
    Bits,
    F16,
    F32,
    F64,
    Indices,
    /// The starts of a sparse matrix's rows.
    Ascending,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Element {
    pub name: &'static str,
    pub size: usize,
    pub align: usize,
    pub fill: Fill,
}

impl Element {
    pub const WORD: Self = Self::number("u32", 4, Fill::Bits);
    pub const STARTS: Self = Self::number("u32", 4, Fill::Ascending);
    pub const INDICES: [Self; 4] = [
        Self::number("u32", 4, Fill::Indices),
        Self::number("i32", 4, Fill::Indices),
        Self::number("u64", 8, Fill::Indices),
        Self::number("u8", 1, Fill::Indices),
    ];
    pub const BYTE: Self = Self::number("u8", 1, Fill::Bits);
    pub const COMMON: [Self; 3] = [Self::number("f32", 4, Fill::F32), Self::WORD, Self::BYTE];
    pub const OTHERS: [Self; 13] = [
        Self::number("i8", 1, Fill::Bits),
        Self::number("u16", 2, Fill::Bits),
        Self::number("i16", 2, Fill::Bits),
        Self::number("i32", 4, Fill::Bits),
        Self::number("u64", 8, Fill::Bits),
        Self::number("F16", 2, Fill::F16),
        Self::number("f64", 8, Fill::F64),
        Self { name: "[u8; 4]", size: 4, align: 1, fill: Fill::Bits },
        Self { name: "[u16; 3]", size: 6, align: 2, fill: Fill::Bits },
        Self { name: "[f32; 4]", size: 16, align: 4, fill: Fill::F32 },
        Self { name: "Rgb", size: 3, align: 1, fill: Fill::Bits },
        Self { name: "Mixed", size: 8, align: 4, fill: Fill::Bits },
        Self { name: "Complex", size: 8, align: 4, fill: Fill::F32 },
    ];

    const fn number(name: &'static str, size: usize, fill: Fill) -> Self {
        Self { name, size, align: size, fill }
    }

    /// The bytes of `count` elements.
    pub fn contents(self, random: &mut Rng, count: usize) -> Vec<u8> {
        // To repeat a prime number of lanes is quicker than to draw them all, and hides no stride.
        let lanes = if self.fill == Fill::Ascending { count } else { 1021 };
        let mut start = 0;
        let lane = |_| {
            let real = f64::from(random.i16(-200..200)) / 16.0;
            let bits = match self.fill {
                Fill::Bits => random.u64(..),
                Fill::F16 => random.u64(0x3000..0x4c00) | random.u64(..2) << 15,
                Fill::F32 => (real as f32).to_bits().into(),
                Fill::F64 => real.to_bits(),
                Fill::Indices => random.u64(..INDEX_LIMIT),
                Fill::Ascending => {
                    start += pick(random, &[0, 1, 2, 3, 4, 5, 9]);
                    start
                }
            };
            bits.to_le_bytes().into_iter().take(self.align)
        };
        let period = Vec::from_iter((0..lanes).flat_map(lane));
        let mut bytes = period.repeat((count * self.size).div_ceil(period.len()));
        bytes.truncate(count * self.size);
        bytes
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Optional,
    Atomic,
    /// A `Disjoint`. The first slice always is one.
    Owned,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Length {
    /// About what the reference needed of a long slice.
    Measured,
    /// Any, since the kernel asks for it.
    Free,
    /// That of the output, times the scalar with this index if there is one. If `is_required`, the contract says so.
    Output { times: Option<usize>, is_required: bool },
}

#[derive(Clone, Copy)]
pub struct Slice {
    pub element: Element,
    pub access: Access,
    pub length: Length,
}
