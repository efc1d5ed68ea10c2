//! Expressions. Each is written so that it can stand as an operand or a method's receiver.

use super::interesting_bits;
use super::program::Program;
use super::types::{Type, U32};

/// In these patterns `A`, `B` and `C` are operands of the result's type `T`, `K` is a literal of it, and `N` a `u32`.
#[rustfmt::skip]
const INTEGER: &[&str] = &[
    "A.wrapping_add(B)", "A.wrapping_sub(B)", "A.wrapping_mul(B)",
    "A.wrapping_mul(B).wrapping_add(C)", "A.wrapping_neg()",
    "(A & B)", "(A | B)", "(A ^ B)", "(!A)", "(A & K)",
    "(A.wrapping_shr(N) & K)", "(A.wrapping_shl(N) | B.wrapping_shr(N))",
    "A.wrapping_shl(N)", "A.wrapping_shr(N)", "A.unbounded_shl(N)", "A.unbounded_shr(N)", "A.rotate_left(N)",
    "A.rotate_right(N)", "A.saturating_add(B)", "A.saturating_sub(B)", "A.saturating_mul(B)", "A.min(B)", "A.max(B)",
    "A.checked_add(B).unwrap_or(C)", "A.checked_sub(B).unwrap_or(C)", "A.checked_mul(B).unwrap_or(C)",
    "A.checked_div(B).unwrap_or(C)", "A.checked_rem(B).unwrap_or(C)", "A.checked_div(K).unwrap_or(B)",
    "A.checked_rem_euclid(K).unwrap_or(B)", "A.swap_bytes()", "A.reverse_bits()", "(A.count_ones() as T)",
    "(A.leading_zeros() as T)", "(A.trailing_zeros() as T)",
    "(A.abs_diff(B) as T)", "A.midpoint(B)", "(A.cmp(&B) as T)",
    "A.wrapping_pow(N % 5)", "(((A as i128).wrapping_mul(B as i128) >> (T::BITS % 128)) as T)",
];
const SIGNED: &[&str] = &["A.wrapping_abs()", "A.signum()", "A.saturating_neg()", "(A.unsigned_abs() as T)"];
/// Adding zero makes either zero positive.
#[rustfmt::skip]
const FLOAT: &[&str] = &[
    "(A + B)", "(A - B)", "(A * B)", "(A / B)", "(A * B + C)",
    "(A - B * C)", "(A * K + B)", "(A / K)", "(A % B)", "(-A)",
    "A.abs()", "(A.min(B) + 0.0)", "(A.max(B) + 0.0)",
    "A.copysign(B.tame())", "A.clamp(0.0, 1.0)", "A.signum()", "A.recip()",
];
#[rustfmt::skip]
const FLOAT_LITERALS: &[&str] = &[
    "0.0", "-0.0", "1.0", "-1.0", "0.5", "2.0", "0.1", "-3.7",
    "255.5", "65536.0", "2147483648.0", "1e-40", "3e38", "-1e19",
];
/// What a program that is differentiated has too, and its literals.
#[rustfmt::skip]
const SMOOTH: &[&str] = &[
    "A.sin()", "A.cos()", "A.tanh()", "A.atan2(B.abs() + 0.5)", "A.clamp(-3.0, 3.0).exp()", "(A.abs() + 0.5).ln()", "A.sqrt()",
    "(A * A + 1.0).rsqrt()", "A.hypot(1.5)", "A.powi(3)", "(A.abs() + 0.5).powf(B.sin())", "A.mul_add(B, C)", "(A - B.floor())",
];
const SMOOTH_LITERALS: &[&str] = &["0.0", "1.0", "-1.0", "0.5", "2.0", "0.1", "-3.7"];
const COMPARISONS: &[&str] = &["(A < B)", "(A <= B)", "(A > B)", "(A >= B)", "(A == B)", "(A != B)"];

impl Program {
    pub fn expression(&mut self, ty: &Type, depth: u32) -> String {
        let Some(below) = depth.checked_sub(1) else { return self.leaf(ty) };
        let general = match self.random.u8(..16) {
            0 => Some(self.leaf(ty)),
            1 => {
                let condition = self.expression(&Type::Bool, 1);
                Some(format!("(if {condition} {})", self.fill("{ A } else { B }", ty, below)))
            }
            2 => Some(self.matching(|this| this.expression(ty, below))),
            3..6 => self.call(ty, below),
            6 | 7 => self.fold(ty, below),
            _ => None,
        };
        general.unwrap_or_else(|| self.operation(ty, below))
    }

    fn operation(&mut self, ty: &Type, depth: u32) -> String {
        let pattern = match ty {
            Type::Integer { .. } | Type::Float { .. } if self.one_in(4) => return self.cast(ty, depth),
            Type::Integer { signed: true, .. } if self.one_in(10) => self.pick(SIGNED),
            Type::Integer { .. } => self.pick(INTEGER),
            Type::Float { .. } if self.is_smooth && self.one_in(3) => self.pick(SMOOTH),
            Type::Float { .. } => self.pick(FLOAT),
            Type::Bool if depth > 0 && self.one_in(2) => self.pick(&["(A && B)", "(A || B)", "(A ^ B)", "(!A)"]),
            Type::Bool => {
                let (pattern, operand) = (self.pick(COMPARISONS), self.number());
                return self.fill(pattern, &operand, depth);
            }
            _ => return self.construct(ty, depth),
        };
        self.fill(pattern, ty, depth)
    }

    pub fn fill(&mut self, pattern: &str, ty: &Type, depth: u32) -> String {
        let mut text = String::new();
        for word in pattern.split_inclusive(|c: char| !c.is_ascii_alphabetic()) {
            let (name, rest) = word.split_at(word.trim_end_matches(|c: char| !c.is_ascii_alphabetic()).len());
            text += &match name {
                "A" => self.expression(ty, depth),
                "B" | "C" => {
                    let depth = self.random.u32(..=depth);
                    self.expression(ty, depth)
                }
                "N" if self.one_in(2) => {
                    format!("{}u32", self.pick(&[1, 3, 7, 8, 15, 16, 24, 31, 32, 33, 63, 64, 100]))
                }
                "N" => self.leaf(&U32),
                "K" => self.literal(ty),
                "T" => ty.to_string(),
                _ => name.to_owned(),
            };
            text += rest;
        }
        text
    }

    fn cast(&mut self, ty: &Type, depth: u32) -> String {
        let from = if matches!(ty, Type::Integer { .. }) && self.one_in(8) { Type::Bool } else { self.number() };
        let value = self.expression(&from, depth);
        match (from, ty) {
            (Type::Float { .. }, Type::Integer { .. }) if self.one_in(if self.is_smooth { 30 } else { 3 }) => {
                format!("({value}.tame().to_bits() as {ty})")
            }
            (Type::Integer { .. }, Type::Float { bits }) if !self.is_smooth && self.one_in(4) => {
                format!("{ty}::from_bits({value} as u{bits}).tame()")
            }
            _ => format!("({value} as {ty})"),
        }
    }

    fn construct(&mut self, ty: &Type, depth: u32) -> String {
        match ty {
            Type::Array(element, len) => {
                format!("[{}]", self.repeat(*len as u32, *len as u32, ", ", |this| this.expression(element, depth)))
            }
            Type::Struct(definition) => {
                let field = |(i, part)| format!("f{i}: {}, ", self.expression(part, depth));
                format!("({ty} {{ {}}})", definition.parts.iter().enumerate().map(field).collect::<String>())
            }
            Type::Enum(definition) => {
                let [yes, no] = [(); 2].map(|()| {
                    let variant = self.random.usize(..=definition.parts.len());
                    match definition.parts.get(variant) {
                        Some(part) => format!("{ty}::V{variant}({})", self.expression(part, depth)),
                        None => format!("{ty}::Empty"),
                    }
                });
                format!("(if {} {{ {yes} }} else {{ {no} }})", self.operation(&Type::Bool, 0))
            }
            _ => self.literal(ty),
        }
    }

    fn literal(&mut self, ty: &Type) -> String {
        match *ty {
            Type::Integer { bits, .. } => format!("({:#x}_u{bits} as {ty})", interesting_bits(&mut self.random, bits)),
            Type::Float { .. } => {
                format!("({}{ty})", self.pick(if self.is_smooth { SMOOTH_LITERALS } else { FLOAT_LITERALS }))
            }
            _ => self.random.bool().to_string(),
        }
    }

    /// A variable or a part of one where there is any, so that little is known at compile time.
    fn leaf(&mut self, ty: &Type) -> String {
        let is_number = |ty: &Type| matches!(ty, Type::Integer { .. } | Type::Float { .. });
        if is_number(ty) && self.one_in(7) {
            self.literal(ty)
        } else if let Some((place, _)) = self.place(false, |found| found == ty) {
            place
        } else if let Some((place, _)) = is_number(ty).then(|| self.place(false, is_number)).flatten() {
            format!("({place} as {ty})")
        } else {
            self.construct(ty, 0)
        }
    }

    /// A variable, an element or a field. A field may be packed, so it is read as a copy and is never borrowed.
    pub fn place(&mut self, mutable: bool, wanted: impl Fn(&Type) -> bool) -> Option<(String, Type)> {
        let mut places = Vec::new();
        for variable in self.variables.clone().into_iter().filter(|variable| variable.mutable || !mutable) {
            let name = &variable.name;
            match &variable.ty {
                Type::Array(element, len) => {
                    places.push((format!("{name}[{}]", self.index(*len)), Type::clone(element)))
                }
                Type::Struct(definition) => {
                    for (i, part) in definition.parts.iter().enumerate() {
                        let field = format!("{name}.f{i}");
                        places.push((if mutable { field } else { format!("({{ {field} }})") }, part.clone()));
                    }
                }
                _ => {}
            }
            places.push((variable.name, variable.ty));
        }
        places.retain(|(_, ty)| wanted(ty));
        self.pick_if_any(&places)
    }

    /// A `usize` below `len`.
    fn index(&mut self, len: usize) -> String {
        let mut integers = self.variables.clone();
        integers.retain(|variable| matches!(variable.ty, Type::Integer { .. }));
        match self.pick_if_any(&integers) {
            Some(variable) if !self.one_in(3) => format!("{} as usize % {len}", variable.name),
            _ => self.random.usize(..len).to_string(),
        }
    }

    /// Part of an array variable, with bounds that are chosen at run time, and the type of its elements.
    pub fn slice(&mut self, mutable: bool) -> Option<(String, Type)> {
        let mut arrays = self.variables.clone();
        arrays.retain(|variable| matches!(variable.ty, Type::Array(..)) && (variable.mutable || !mutable));
        let variable = self.pick_if_any(&arrays)?;
        let Type::Array(element, len) = variable.ty else { return None };
        let bound = self.index(len + 1);
        let range = if self.random.bool() { format!("..{bound}") } else { format!("{bound}..") };
        Some((format!("{}[{range}]", variable.name), Type::clone(&element)))
    }

    fn fold(&mut self, ty: &Type, depth: u32) -> Option<String> {
        let (slice, element) = self.slice(false)?;
        let (start, order) = (self.leaf(ty), self.pick(&["", ".rev()", ".step_by(2)", ".skip(1)"]));
        Some(self.scoped(|this| {
            let (total, item) = (this.declare(ty, false), this.declare(&element, false));
            let step = this.operation(ty, depth);
            format!("{slice}.iter(){order}.fold({start}, |{total}: {ty}, &{item}| {{ {item}.note(d); {step} }})")
        }))
    }

    pub fn call(&mut self, ty: &Type, depth: u32) -> Option<String> {
        let mut functions = self.functions.clone();
        functions.retain(|function| function.result == *ty);
        let function = self.pick_if_any(&functions)?;
        let argument = |(ty, by_reference): &(Type, bool)| {
            format!(", {}{}", if *by_reference { "&" } else { "" }, self.expression(ty, depth))
        };
        Some(format!("{}(d{})", function.name, function.params.iter().map(argument).collect::<String>()))
    }

    /// A `match` on an enum, or on an integer with dense cases or with ranges and a guard.
    pub fn matching(&mut self, mut arm: impl FnMut(&mut Self) -> String) -> String {
        if let Some((subject, Type::Enum(definition))) = self.place(false, |ty| matches!(ty, Type::Enum(_))) {
            let name = &definition.name;
            let variant = |(i, part)| {
                self.scoped(|this| format!("{name}::V{i}({}) => {}, ", this.declare(part, false), arm(this)))
            };
            let arms: String = definition.parts.iter().enumerate().map(variant).collect();
            return format!("(match {subject} {{ {arms}{name}::Empty => {} }})", arm(self));
        }
        let ty = self.integer();
        let (reduction, patterns) = match self.random.u8(..3) {
            0 => (" & 7", ["0", "1 | 6", "2", "3..=4"].map(String::from).to_vec()),
            1 => (" % 3", vec!["0".into(), "1".into()]),
            _ => ("", vec!["0..=9".into(), format!("{ty}::MAX"), format!("_ if {}", self.operation(&Type::Bool, 0))]),
        };
        let subject = self.leaf(&ty);
        let arms: String = patterns.iter().map(|pattern| format!("{pattern} => {}, ", arm(self))).collect();
        format!("(match {subject}{reduction} {{ {arms}_ => {} }})", arm(self))
    }
}
