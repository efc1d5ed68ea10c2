//! What `ptxas` can know about the registers of one function.

use std::collections::{HashMap, HashSet};

use warpsmith_ptx::syntax::{Instruction, Operand, Statement};

use super::super::code::{Body, literal, results, sources};

/// What a comparison takes 32 bits for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Signed,
    Unsigned,
    /// An integer, of which only equality is asked.
    Bits,
    Float,
}

impl Kind {
    pub fn of(test: &Instruction) -> Option<Self> {
        match test.modifiers[..] {
            [.., "f32"] => Some(Self::Float),
            [.., "b32" | "s32" | "u32"] if asks_for_equality(test) => Some(Self::Bits),
            [.., "s32"] => Some(Self::Signed),
            [.., "u32"] => Some(Self::Unsigned),
            _ => None,
        }
    }
}

fn asks_for_equality(test: &Instruction) -> bool {
    matches!(test.modifiers[..], ["eq" | "ne" | "equ" | "neu", ..])
}

/// Registers that copies or integer conversions connect form a family, since they may all hold one value.
#[derive(Default)]
pub struct Families<'p> {
    /// Leads from a register towards the one that stands for its family.
    parents: HashMap<&'p str, &'p str>,
    /// The families that a literal is copied into.
    constant: HashSet<&'p str>,
    /// The families that are compared for equality.
    tested: HashSet<&'p str>,
    /// The families that decide a branch.
    guards: HashSet<&'p str>,
    /// Each family that a branch compares, and as what type. With it is the literal that it is compared with, if any.
    compared: HashMap<(&'p str, Kind), HashSet<Option<u32>>>,
}

impl<'p> Families<'p> {
    pub fn of(body: &Body<'p>) -> Self {
        let (mut guards, mut comparisons, mut copies) = (Vec::new(), Vec::new(), Vec::new());
        for instruction in body.iter().filter_map(Statement::instruction) {
            match (&instruction.guard, instruction.mnemonic, &instruction.modifiers[..]) {
                (Some(Operand::Name(guard) | Operand::Not(guard)), ..) => guards.push(*guard),
                (_, "setp", _) => comparisons.push(instruction),
                (_, "mov", _) | (_, "not", ["pred"]) => copies.push(instruction),
                (_, "cvt", [to, ..]) if to.starts_with(['u', 's']) => copies.push(instruction),
                _ => {}
            }
        }

        let mut families = Self::default();
        families.join(&copies);
        for copy in copies.iter().filter(|it| sources(it).any(|source| literal(source).is_some())) {
            results(copy).for_each(|result| _ = families.constant.insert(families.family(result)));
        }
        families.guards = guards.into_iter().map(|guard| families.family(guard)).collect();
        for comparison in comparisons {
            let [to, a, b] = &comparison.operands[..] else { continue };
            let sides = families.sides(a, b);
            if asks_for_equality(comparison) {
                families.tested.extend(sides.iter().map(|&(family, _)| family));
            }
            if let Some(kind) = Kind::of(comparison).filter(|_| families.decides_a_branch(to)) {
                for (family, other) in sides {
                    families.compared.entry((family, kind)).or_default().insert(other);
                }
            }
        }
        families
    }

    /// The smaller family joins the larger, which keeps the ways through `parents` short.
    fn join(&mut self, copies: &[&Instruction<'p>]) {
        let mut sizes = HashMap::new();
        for copy in copies {
            let Some(first) = results(copy).next() else { continue };
            for other in results(copy).skip(1).chain(sources(copy).filter_map(Operand::name)) {
                let families = [first, other].map(|it| self.family(it));
                let [a, b] = families.map(|it| (sizes.get(it).copied().unwrap_or(1_usize), it));
                if a != b {
                    self.parents.insert(a.min(b).1, a.max(b).1);
                    sizes.insert(a.max(b).1, a.0 + b.0);
                }
            }
        }
    }

    fn family(&self, mut register: &'p str) -> &'p str {
        while let Some(parent) = self.parents.get(register) {
            register = parent;
        }
        register
    }

    /// The family of each register of a comparison, with the other operand if that is a literal.
    fn sides(&self, a: &Operand<'p>, b: &Operand<'p>) -> Vec<(&'p str, Option<u32>)> {
        [(a, b), (b, a)].into_iter().filter_map(|(it, other)| Some((self.family(it.name()?), literal(other)))).collect()
    }

    /// Whether it is a literal, or a register that may hold one, as in the first iteration of an unrolled loop.
    pub fn may_be_constant(&self, operand: &Operand<'p>) -> bool {
        operand.name().is_none_or(|name| self.constant.contains(self.family(name)))
    }

    pub fn may_be_one_value(&self, a: &Operand<'p>, b: &Operand<'p>) -> bool {
        a.name().zip(b.name()).is_some_and(|(a, b)| self.family(a) == self.family(b))
    }

    /// Whether a test for equality may tell `ptxas` its value.
    pub fn is_tested(&self, operand: &Operand<'p>) -> bool {
        operand.name().is_some_and(|name| self.tested.contains(self.family(name)))
    }

    pub fn decides_a_branch(&self, predicate: &Operand<'p>) -> bool {
        predicate.name().is_some_and(|name| self.guards.contains(self.family(name)))
    }

    /// Whether a branch may compare the same two values as this type.
    pub fn are_compared_as(&self, kind: Kind, a: &Operand<'p>, b: &Operand<'p>) -> bool {
        self.sides(a, b).into_iter().any(|(family, other)| {
            let others = self.compared.get(&(family, kind));
            others.is_some_and(|others| other.is_none() || others.contains(&other) || others.contains(&None))
        })
    }
}
