//! What a byte of a value or of memory may hold.
//!
//! rustc moves floats in integers: two in an `i64`, one beside an enum's tag, half of one in a shuffle. So the analysis follows
//! bytes. A float's derivative travels with its *head*, which is the byte with its sign.

use inkwell::context::Context;
use inkwell::types::{AnyTypeEnum, FloatType};

use crate::llvm::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Half,
    BFloat,
    Single,
    Double,
}

impl Format {
    pub const ALL: [Self; 4] = [Self::Half, Self::BFloat, Self::Single, Self::Double];

    /// That of a float, or of a vector's elements.
    pub fn of(value: Value) -> Option<Self> {
        let ty = match value.ty() {
            AnyTypeEnum::FloatType(ty) => ty,
            AnyTypeEnum::VectorType(ty) => ty.get_element_type().try_into().ok()?,
            _ => return None,
        };
        match ty.get_bit_width() {
            16 => Some(if ty == ty.get_context().f16_type() { Self::Half } else { Self::BFloat }),
            32 => Some(Self::Single),
            64 => Some(Self::Double),
            _ => None,
        }
    }

    pub fn bytes(self) -> usize {
        [2, 2, 4, 8][self as usize]
    }

    /// The type of its derivative.
    pub fn tangent(self, context: &Context) -> FloatType<'_> {
        if self == Self::Double { context.f64_type() } else { context.f32_type() }
    }

    /// Itself, and any other whose upper bytes mean the same.
    pub fn kin(self) -> &'static [Self] {
        match self {
            Self::Half => &[Self::Half],
            Self::BFloat | Self::Single => &[Self::BFloat, Self::Single],
            Self::Double => &[Self::Double],
        }
    }

    /// The label of the byte that is so far below the head.
    pub fn byte<'c>(self, depth: usize) -> Label<'c> {
        let floats = if depth < self.bytes() { 1 << ([0, 2, 4, 8][self as usize] + depth) } else { 0 };
        Label { floats, loss: None }
    }

    /// The labels of a whole float, from its first byte.
    pub fn labels<'c>(self) -> impl Iterator<Item = Label<'c>> + Clone {
        (0..self.bytes()).rev().map(move |depth| self.byte(depth))
    }
}

/// The default is a byte that does not depend on the variables.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Label<'c> {
    /// A bit for each byte of each format.
    floats: u16,
    /// Set if it depends on them in a way that has no derivative. That is an error only if a result needs it.
    pub loss: Option<Loss<'c>>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Loss<'c> {
    pub culprit: Value<'c>,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Bits,
    Mixed,
    ShortFloat,
    Outside,
    Escape,
    Operation,
    Interference,
}

impl<'c> Label<'c> {
    pub fn lost(culprit: Value<'c>, cause: Cause) -> Self {
        Self { floats: 0, loss: Some(Loss { culprit, cause }) }
    }

    pub fn varies(self) -> bool {
        self != Self::default()
    }

    pub fn or(self, other: Self) -> Self {
        Self { floats: self.floats | other.floats, loss: self.loss.or(other.loss) }
    }

    /// Adds another's possibilities, and returns whether any is new.
    pub fn add(&mut self, other: Self) -> bool {
        std::mem::replace(self, self.or(other)) != *self
    }

    /// What is left after an operation that has no derivative.
    pub fn spoiled(self, culprit: Value<'c>, cause: Cause) -> Self {
        Self { floats: 0, loss: self.loss.or(self.varies().then_some(Loss { culprit, cause })) }
    }

    pub fn without_floats(self) -> Self {
        Self { floats: 0, ..self }
    }

    pub fn may_be(self, other: Self) -> bool {
        self.floats & other.floats != 0
    }

    pub fn can_only_be(self, other: Self) -> bool {
        self.floats & !other.floats == 0
    }

    pub fn is_ambiguous(self) -> bool {
        self.floats.count_ones() > 1
    }
}

/// The floats whose heads are among these bytes.
pub fn heads<'a>(labels: &'a [Label]) -> impl Iterator<Item = (usize, Format)> + 'a {
    let all = (0..labels.len()).flat_map(|index| Format::ALL.map(|format| (index, format)));
    all.filter(|&(index, format)| labels[index].may_be(format.byte(0)))
}
