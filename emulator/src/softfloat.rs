//! Exact IEEE 754 arithmetic in any format and rounding mode.
//!
//! The host rounds only to nearest, and has no 16-bit floats. Values are passed as their bits.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    NearestEven,
    NearestAway,
    Zero,
    Down,
    Up,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

/// The number `±significand * 2^exponent`.
#[derive(Clone, Copy)]
struct Exact {
    negative: bool,
    significand: u128,
    exponent: i32,
}

impl Exact {
    /// The same number with its highest set bit at position `top`, which must not be below where it is.
    fn normalized(self, top: u32) -> Self {
        let shift = top - self.significand.ilog2();
        Self { significand: self.significand << shift, exponent: self.exponent - shift as i32, ..self }
    }

    fn times(self, other: Self) -> Self {
        Self {
            negative: self.negative != other.negative,
            significand: self.significand * other.significand,
            exponent: self.exponent + other.exponent,
        }
    }

    /// The sum, with every bit too small to keep gathered in the lowest one, which is enough to round correctly.
    fn plus(self, other: Self, rounding: Rounding) -> Self {
        let zero = Self { negative: rounding == Rounding::Down, significand: 0, exponent: 0 };
        match (self.significand, other.significand) {
            (0, 0) if self.negative != other.negative => return zero,
            (_, 0) => return self,
            (0, _) => return other,
            _ => {}
        }
        let (a, b) = (self.normalized(125), other.normalized(125));
        let (large, small) = if (a.exponent, a.significand) >= (b.exponent, b.significand) { (a, b) } else { (b, a) };
        let shift = large.exponent.abs_diff(small.exponent).min(127);
        let kept = small.significand >> shift;
        let aligned = kept | u128::from(kept << shift != small.significand);
        let sum = if a.negative == b.negative { large.significand + aligned } else { large.significand - aligned };
        if sum == 0 { zero } else { Self { significand: sum, ..large } }
    }

    /// The magnitude in units of `2^unit`, rounded. The result must fit.
    fn in_units(self, unit: i32, rounding: Rounding) -> u128 {
        let shift = unit.abs_diff(self.exponent);
        if unit <= self.exponent {
            return self.significand << shift;
        }
        let kept = self.significand.unbounded_shr(shift);
        let rest = self.significand - kept.unbounded_shl(shift);
        let half = 1 << (shift - 1).min(127);
        let away = match rounding {
            Rounding::NearestEven => rest > half || (rest == half && kept & 1 == 1),
            Rounding::NearestAway => rest >= half,
            Rounding::Zero => false,
            Rounding::Down => rest != 0 && self.negative,
            Rounding::Up => rest != 0 && !self.negative,
        };
        kept + u128::from(away)
    }
}

impl Format {
    pub const F16: Self = Self { exponent_bits: 5, fraction_bits: 10 };
    pub const BF16: Self = Self { exponent_bits: 8, fraction_bits: 7 };
    pub const TF32: Self = Self { exponent_bits: 8, fraction_bits: 10 };
    pub const F32: Self = Self { exponent_bits: 8, fraction_bits: 23 };
    pub const F64: Self = Self { exponent_bits: 11, fraction_bits: 52 };

    pub fn sign(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    pub fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction_bits)
    }

    pub fn one(self) -> u64 {
        (self.bias() as u64) << self.fraction_bits
    }

    /// The NaN that a GPU makes.
    pub fn nan(self) -> u64 {
        if self == Self::F64 { 0xfff8 << 48 } else { self.sign() - 1 }
    }

    pub fn magnitude(self, x: u64) -> u64 {
        x & (self.sign() - 1)
    }

    pub fn is_negative(self, x: u64) -> bool {
        x & self.sign() != 0
    }

    pub fn is_nan(self, x: u64) -> bool {
        self.magnitude(x) > self.infinity()
    }

    pub fn is_finite(self, x: u64) -> bool {
        self.magnitude(x) < self.infinity()
    }

    /// `x`, or a zero of its sign if it is subnormal.
    pub fn flush(self, x: u64) -> u64 {
        if x & self.infinity() == 0 { x & self.sign() } else { x }
    }

    /// `x` clamped to [0, 1], with NaN as 0.
    pub fn saturate(self, x: u64) -> u64 {
        if self.is_nan(x) || self.is_negative(x) { 0 } else { x.min(self.one()) }
    }

    /// `x`, or 0 if it is negative.
    pub fn relu(self, x: u64) -> u64 {
        if self.is_negative(x) && !self.is_nan(x) { 0 } else { x }
    }

    /// Whether every value of `other` is one of this format.
    pub fn contains(self, other: Self) -> bool {
        self.exponent_bits >= other.exponent_bits && self.fraction_bits >= other.fraction_bits
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// The exponent of the smallest subnormal.
    fn least_exponent(self) -> i32 {
        1 - self.bias() - self.fraction_bits as i32
    }

    fn unpack(self, finite: u64) -> Exact {
        let above_least = (self.magnitude(finite) >> self.fraction_bits).saturating_sub(1);
        Exact {
            negative: self.is_negative(finite),
            significand: (self.magnitude(finite) - (above_least << self.fraction_bits)).into(),
            exponent: self.least_exponent() + above_least as i32,
        }
    }

    fn round(self, x: Exact, rounding: Rounding) -> u64 {
        let sign = if x.negative { self.sign() } else { 0 };
        let Some(top) = x.significand.checked_ilog2() else { return sign };
        let unit = (x.exponent + top as i32 - self.fraction_bits as i32).max(self.least_exponent());
        // The leading bit of a normal number, and a carry out of it, add to the exponent field.
        let bits = (((unit - self.least_exponent()) as u128) << self.fraction_bits) + x.in_units(unit, rounding);
        let stays_finite = match rounding {
            Rounding::NearestEven | Rounding::NearestAway => false,
            Rounding::Zero => true,
            Rounding::Down => !x.negative,
            Rounding::Up => x.negative,
        };
        sign | bits.min((self.infinity() - u64::from(stays_finite)).into()) as u64
    }

    /// `x` of format `from` in this one.
    pub fn convert(self, from: Self, x: u64, rounding: Rounding) -> u64 {
        if from.is_finite(x) {
            self.round(from.unpack(x), rounding)
        } else if from.is_nan(x) {
            self.nan()
        } else {
            self.infinity() | if from.is_negative(x) { self.sign() } else { 0 }
        }
    }

    /// The value of `x`, exactly.
    pub fn value(self, x: u64) -> f64 {
        match self {
            Self::F64 => f64::from_bits(x),
            Self::F32 => f32::from_bits(x as u32).into(),
            _ => f64::from_bits(Self::F64.convert(self, x, Rounding::Zero)),
        }
    }

    pub fn nearest(self, value: f64) -> u64 {
        match self {
            Self::F32 if !value.is_nan() => (value as f32).to_bits().into(),
            _ => self.convert(Self::F64, value.to_bits(), Rounding::NearestEven),
        }
    }

    pub fn integer(self, value: i128, rounding: Rounding) -> u64 {
        self.round(Exact { negative: value < 0, significand: value.unsigned_abs(), exponent: 0 }, rounding)
    }

    pub fn add(self, a: u64, b: u64, rounding: Rounding) -> u64 {
        if !(self.is_finite(a) && self.is_finite(b)) {
            return self.nearest(self.value(a) + self.value(b));
        }
        self.round(self.unpack(a).plus(self.unpack(b), rounding), rounding)
    }

    pub fn mul(self, a: u64, b: u64, rounding: Rounding) -> u64 {
        if !(self.is_finite(a) && self.is_finite(b)) {
            return self.nearest(self.value(a) * self.value(b));
        }
        self.round(self.unpack(a).times(self.unpack(b)), rounding)
    }

    pub fn fma(self, a: u64, b: u64, c: u64, rounding: Rounding) -> u64 {
        if ![a, b, c].iter().all(|&x| self.is_finite(x)) {
            return self.nearest(self.value(a).mul_add(self.value(b), self.value(c)));
        }
        self.round(self.unpack(a).times(self.unpack(b)).plus(self.unpack(c), rounding), rounding)
    }

    pub fn div(self, a: u64, b: u64, rounding: Rounding) -> u64 {
        if [a, b].iter().any(|&x| !self.is_finite(x) || self.magnitude(x) == 0) {
            return self.nearest(self.value(a) / self.value(b));
        }
        let (a, b) = (self.unpack(a).normalized(125), self.unpack(b));
        let significand = (a.significand / b.significand) | u128::from(a.significand % b.significand != 0);
        let negative = a.negative != b.negative;
        self.round(Exact { negative, significand, exponent: a.exponent - b.exponent }, rounding)
    }

    pub fn sqrt(self, a: u64, rounding: Rounding) -> u64 {
        if !self.is_finite(a) || self.is_negative(a) || a == 0 {
            return self.nearest(self.value(a).sqrt());
        }
        let a = self.unpack(a).normalized(124);
        let square = a.significand << (a.exponent & 1);
        let root = square.isqrt();
        let significand = root | u128::from(root * root != square);
        self.round(Exact { negative: false, significand, exponent: a.exponent >> 1 }, rounding)
    }
}
