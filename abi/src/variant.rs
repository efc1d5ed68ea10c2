//! Variants: second entries of kernels, which are faster and suit only some launches.
//!
//! Each has a short program that the host runs on the numbers of a launch. If every step succeeds, the variant does what the
//! plain entry would, and the steps give its further arguments. Prebuilt bundles spell out these types' names, so what they
//! mean may not change.

/// Stands between a kernel's name and the word for its variant, in the name of an entry. No Rust name has it.
pub const SEPARATOR: char = '$';
/// The most steps of a variant.
pub const MAX_STEPS: usize = 256;
/// The most arguments that a variant takes after the kernel's own.
pub const MAX_ARGUMENTS: usize = 32;
/// The bytes of the widest access, to which [`Step::Misalignment`] refers.
pub const WIDEST_ACCESS: u64 = 16;

/// When to launch a second entry in place of a kernel's, and how.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    /// The name of the plain entry.
    pub kernel: &'static str,
    /// The name of the variant's.
    pub entry: &'static str,
    /// Its steps and arguments as `Debug` writes them, and its blocks. As a text they cost the host's compiler next to nothing.
    pub program: &'static str,
}

/// A part of a variant's program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    /// Each gives one number. A step fails if that does not fit in an `i32`.
    Step(Step),
    /// What follows the kernel's own arguments.
    Argument(Argument),
    /// The step that gives the blocks along x, if the variant needs fewer. It is written as `blocks 7`.
    Blocks(u16),
}

impl Variant {
    /// The program, with `None` for an item that is damaged.
    pub fn items(&self) -> impl Iterator<Item = Option<Item>> {
        let mut words = self.program.split([' ', ',', '(', ')', '[', ']']).filter(|word| !word.is_empty());
        core::iter::from_fn(move || words.next().map(|name| Item::read(name, &mut words)))
    }
}

impl Item {
    fn read<'a>(name: &str, words: &mut impl Iterator<Item = &'a str>) -> Option<Self> {
        macro_rules! next {
            () => {
                words.next()?.parse().ok()?
            };
        }
        Some(match name {
            "Constant" => Self::Step(Step::Constant(next!())),
            "Read" => Self::Step(Step::Read(next!(), next!(), next!())),
            "IsZero" => Self::Step(Step::IsZero(next!(), next!(), next!())),
            "Misalignment" => Self::Step(Step::Misalignment(next!())),
            "Blocks" => Self::Step(Step::Blocks(next!())),
            "Threads" => Self::Step(Step::Threads(next!())),
            "Apply" => Self::Step(Step::Apply(Operation::named(words.next()?)?, next!(), next!())),
            "Value" => Self::Argument(Argument::Value(next!())),
            "Shift" => Self::Argument(Argument::Shift(next!())),
            "Multiplier" => Self::Argument(Argument::Multiplier(next!())),
            "WideMultiplier" => Self::Argument(Argument::WideMultiplier(next!())),
            "blocks" => Self::Blocks(next!()),
            _ => return None,
        })
    }
}

/// One number. A place is a PTX parameter's index, an offset into it, and a size of 1, 2, 4 or 8 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// This one.
    Constant(i32),
    /// The integer at a place. It is signed if it has 4 or 8 bytes.
    Read(u8, u16, u8),
    /// 1 if the integer or the address at a place is zero, and else 0.
    IsZero(u8, u16, u8),
    /// The address in a parameter, modulo [`WIDEST_ACCESS`].
    Misalignment(u8),
    /// The grid's blocks along an axis.
    Blocks(u8),
    /// A block's threads along an axis.
    Threads(u8),
    /// An operation on the numbers of two earlier steps.
    Apply(Operation, u16, u16),
}

/// What a step makes of two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// The sum.
    Add,
    /// The difference.
    Sub,
    /// The product.
    Mul,
    /// The quotient, rounded towards zero. A division by zero gives `i32::MAX`.
    Div,
    /// The remainder of that. A division by zero gives 0.
    Rem,
    /// The smaller.
    Min,
    /// The larger.
    Max,
    /// The bits that both have.
    And,
    /// 1 if the first is smaller, and else 0.
    Less,
    /// 1 if they are equal, and else 0.
    Equal,
    /// The first. The step fails if that is smaller than the second.
    AtLeast,
}

impl Operation {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "Add" => Self::Add,
            "Sub" => Self::Sub,
            "Mul" => Self::Mul,
            "Div" => Self::Div,
            "Rem" => Self::Rem,
            "Min" => Self::Min,
            "Max" => Self::Max,
            "And" => Self::And,
            "Less" => Self::Less,
            "Equal" => Self::Equal,
            "AtLeast" => Self::AtLeast,
            _ => return None,
        })
    }

    /// `None` if the step fails.
    #[inline]
    pub fn apply(self, a: i32, b: i32) -> Option<i32> {
        match self {
            Self::Add => a.checked_add(b),
            Self::Sub => a.checked_sub(b),
            Self::Mul => a.checked_mul(b),
            Self::Div if b == 0 => Some(i32::MAX),
            Self::Div => a.checked_div(b),
            Self::Rem => Some(a.checked_rem(b).unwrap_or(0)),
            Self::Min => Some(a.min(b)),
            Self::Max => Some(a.max(b)),
            Self::And => Some(a & b),
            Self::Less => Some((a < b).into()),
            Self::Equal => Some((a == b).into()),
            Self::AtLeast => (a >= b).then_some(a),
        }
    }
}

/// An argument that is made from the number of a step.
///
/// The last three replace a division of `n` by that number `d`, by the method of Granlund and Montgomery. With `t` the high
/// half of `n` times the multiplier, the quotient is `(t + n) >> shift`, where the sum has one bit more than `n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// The number itself, in 32 bits.
    Value(u16),
    /// The exponent of the least power of two that is at least `d`, in 32 bits.
    Shift(u16),
    /// The multiplier for an `n` of 32 bits.
    Multiplier(u16),
    /// The multiplier for an `n` of 64 bits, which has as many itself.
    WideMultiplier(u16),
}

impl Argument {
    /// Its bits, given the numbers of all steps.
    #[inline]
    pub fn value(self, numbers: &[i32]) -> u64 {
        let (Self::Value(step) | Self::Shift(step) | Self::Multiplier(step) | Self::WideMultiplier(step)) = self;
        let number = numbers[usize::from(step)].cast_unsigned();
        // A kernel panics before it divides by zero, so any divisor serves for that.
        let divisor = u64::from(number.max(1));
        let power = divisor.next_power_of_two();
        match self {
            Self::Value(_) => number.into(),
            Self::Shift(_) => power.trailing_zeros().into(),
            Self::Multiplier(_) => ((power - divisor) << 32) / divisor + 1,
            Self::WideMultiplier(_) => ((u128::from(power - divisor) << 64) / u128::from(divisor)) as u64 + 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_multipliers_divide_exactly() {
        let around = |n: u128| [n.saturating_sub(1), n, n + 1];
        let divisors = (0..31).flat_map(|bits| around(1 << bits)).chain([7, 641, 1_000_003, i32::MAX as u128]);
        for d in divisors.filter(|&d| d > 0) {
            let argument = |kind: fn(u16) -> Argument| u128::from(kind(0).value(&[d as i32]));
            for (bits, multiplier) in [(32, argument(Argument::Multiplier)), (64, argument(Argument::WideMultiplier))] {
                let max = (1_u128 << bits) - 1;
                assert!(multiplier <= max);
                for n in [0, d, max / 2, max / d * d, max].into_iter().flat_map(around).filter(|&n| n <= max) {
                    assert_eq!((((n * multiplier) >> bits) + n) >> argument(Argument::Shift), n / d, "{n} / {d}");
                }
            }
        }
    }
}
