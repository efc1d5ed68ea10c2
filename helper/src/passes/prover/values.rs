//! Finds the polynomial that equals an integer, read as unsigned.

use super::polynomial::{Monomial, Polynomial, Unknown};
use super::{Meaning, Prover, UnknownInfo};
use crate::analysis::SpecialRegister;
use crate::llvm::{Opcode, Value};

/// A longer chain of arithmetic is unlikely to be an index, and is not followed.
const MAX_DEPTH: usize = 24;

/// What is known of a value.
enum Known {
    Equal(Polynomial),
    /// It is at most each of these.
    AtMost(Vec<Polynomial>),
}

impl<'c> Prover<'_, 'c> {
    /// The polynomial that equals a value. `None` unless that is an integer of up to 64 bits.
    pub(super) fn exact(&mut self, value: Value<'c>) -> Option<Polynomial> {
        // The answer is cached for the whole function, so it must not depend on what is supposed at one point.
        let supposed = std::mem::take(&mut self.supposed);
        let polynomial = self.evaluate(value, 0);
        self.supposed = supposed;
        polynomial
    }

    fn evaluate(&mut self, value: Value<'c>, depth: usize) -> Option<Polynomial> {
        let max = (1 << value.bits().filter(|&bits| bits <= 64)?) - 1;
        if value.is_constant() {
            // Each use of `undef` may differ, so it cannot be an unknown.
            return value.integer().map(|number| Polynomial::constant(number.into()));
        }
        if let Some(known) = self.values.get(&value) {
            return Some(known.clone());
        }
        let known = match self.aliases.get(&value) {
            _ if depth == MAX_DEPTH => None,
            Some(&alias) => self.evaluate(alias, depth + 1).map(Known::Equal),
            None if value.is_instruction() => self.interpret(value, max, depth + 1),
            None => None,
        };
        let polynomial = match known.unwrap_or(Known::AtMost(Vec::new())) {
            Known::Equal(polynomial) => polynomial,
            Known::AtMost(bounds) => {
                let max = bounds.iter().map(|bound| self.max(bound).max(0)).fold(max, i128::min);
                self.unknown(Meaning::Value(value), max, |it| {
                    bounds.iter().filter_map(|bound| bound.minus(it)).collect()
                })?
            }
        };
        self.values.insert(value, polynomial.clone());
        Some(polynomial)
    }

    fn interpret(&mut self, instruction: Value<'c>, max: i128, depth: usize) -> Option<Known> {
        use Opcode::*;
        let (flow, opcode, block) = (self.flow, instruction.opcode()?, self.flow.block_of(instruction)?);
        let mut operand = |index| self.evaluate(instruction.operand(index), depth);
        let constant = || instruction.operand(1).integer().map(i128::from);
        let power = || constant().filter(|&shift| shift < 64).map(|shift| 1 << shift);
        Some(match opcode {
            LLVMZExt => Known::Equal(operand(0)?),
            LLVMSExt => {
                let (a, largest) = (operand(0)?, (1 << (instruction.operand(0).bits()? - 1)) - 1);
                self.proves(Polynomial::constant(largest).minus(&a), block).then_some(Known::Equal(a))?
            }
            // LLVM subtracts a constant by adding its complement.
            LLVMAdd if !instruction.never_wraps() && constant().is_some_and(|number| number > max / 2) => {
                let difference = operand(0)?.plus_constant(constant()? - max - 1)?;
                self.proves(Some(difference.clone()), block).then_some(Known::Equal(difference))?
            }
            LLVMSub => {
                let difference = operand(0)?.minus(&operand(1)?)?;
                let is_exact = instruction.never_wraps() || self.proves(Some(difference.clone()), block);
                is_exact.then_some(Known::Equal(difference))?
            }
            LLVMAdd | LLVMMul | LLVMShl | LLVMTrunc => {
                let result = match opcode {
                    LLVMAdd => operand(0)?.plus(&operand(1)?)?,
                    LLVMMul => operand(0)?.times(&operand(1)?)?,
                    LLVMShl => power().and_then(|power| operand(0)?.scaled(power))?,
                    _ => operand(0)?,
                };
                let fits = instruction.never_wraps() || self.proves(Polynomial::constant(max).minus(&result), block);
                // A result that wraps is smaller than the exact one.
                if fits { Known::Equal(result) } else { Known::AtMost(vec![result]) }
            }
            LLVMOr if instruction.is_disjoint_or() => Known::Equal(operand(0)?.plus(&operand(1)?)?),
            LLVMOr | LLVMXor => {
                let larger = operand(0).zip(operand(1)).map(|(a, b)| self.max(&a).max(self.max(&b)))?;
                Known::AtMost(vec![Polynomial::constant(
                    (larger.clamp(0, max) as u128 + 1).next_power_of_two() as i128 - 1,
                )])
            }
            LLVMAnd => {
                let [a, b] = [operand(0)?, operand(1)?];
                // A mask may clear only the bits below its lowest.
                let unit = constant().filter(|&mask| mask != 0).map(|mask| (mask & -mask, mask));
                match unit
                    .filter(|&(unit, mask)| (mask + unit).count_ones() == 1 && self.max(&a).min(max) < mask + unit)
                {
                    Some((unit, _)) => Known::Equal(self.quotient(&a, unit)?.scaled(unit)?),
                    None => Known::AtMost(vec![a, b]),
                }
            }
            LLVMLShr | LLVMUDiv => {
                let a = operand(0)?;
                match if opcode == LLVMLShr { power() } else { constant().filter(|&divisor| divisor != 0) } {
                    Some(divisor) => Known::Equal(self.quotient(&a, divisor)?),
                    None if opcode == LLVMUDiv => {
                        let divisor = operand(1)?;
                        Known::Equal(self.ratio(&a, &divisor)?)
                    }
                    None => Known::AtMost(vec![a]),
                }
            }
            LLVMURem => Known::AtMost(vec![operand(1)?.plus_constant(-1)?, operand(0)?]),
            LLVMSelect if (1..3).any(|arm| instruction.operand(arm).integer() == Some(0)) => {
                let other = operand(1)?.plus(&operand(2)?)?;
                // Where zero is chosen the other arm may be poison, and its polynomial negative.
                match self.is_natural(&other, block) {
                    true => Known::AtMost(vec![other]),
                    false => self.one_of([instruction.operand(1), instruction.operand(2)], depth)?,
                }
            }
            LLVMSelect => self.one_of([instruction.operand(1), instruction.operand(2)], depth)?,
            // An unknown stands for one iteration's value, so no bound is taken from a back edge.
            LLVMPHI if flow.blocks[block].predecessors.iter().all(|&from| from < block) => {
                self.one_of(instruction.operands(), depth)?
            }
            LLVMCall => match &*instruction.intrinsic()? {
                "umin" => Known::AtMost(vec![operand(0)?, operand(1)?]),
                "usub.sat" => Known::AtMost(vec![operand(0)?]),
                "umax" => self.one_of(instruction.arguments(), depth)?,
                _ => Known::Equal(self.register(SpecialRegister::read_by(instruction)?)?),
            },
            _ => return None,
        })
    }

    fn one_of(&mut self, values: impl IntoIterator<Item = Value<'c>>, depth: usize) -> Option<Known> {
        let max = values
            .into_iter()
            .try_fold(0, |max, value| self.evaluate(value, depth).map(|it| self.max(&it).max(max)))?;
        Some(Known::AtMost(vec![Polynomial::constant(max)]))
    }

    /// Whether a polynomial is a natural number in a block, on whichever way that was reached.
    pub(super) fn is_natural(&self, polynomial: &Polynomial, block: usize) -> bool {
        polynomial.terms().iter().all(|&(_, coefficient)| coefficient > 0) && self.has_value(polynomial, block)
    }

    /// Whether the definitions of a polynomial's unknowns hold in a block. That of `i % d` says that `d` is not zero, and that of
    /// `min(a - b, c)` that `a >= b`, so they hold only where those are computed, and are not poison.
    pub(super) fn has_value(&self, polynomial: &Polynomial, block: usize) -> bool {
        polynomial.unknowns().all(|unknown| match &self.unknowns[usize::from(unknown)] {
            UnknownInfo { meaning: Meaning::Register(_), .. } => true,
            UnknownInfo { meaning: Meaning::Ratio(..), .. } => false,
            UnknownInfo { meaning: Meaning::Quotient(dividend, _), .. } => self.is_natural(dividend, block),
            UnknownInfo { meaning: Meaning::Value(value), definition, .. } => {
                definition.is_empty() && self.flow.block_of(*value).is_none_or(|at| self.flow.dominates(at, block))
            }
        })
    }

    fn register(&mut self, register: SpecialRegister) -> Option<Polynomial> {
        let (index, extent, max) = SpecialRegister::GEOMETRY
            .into_iter()
            .find(|&(index, extent, _)| register == index || register == extent)?;
        let max = i128::from(max);
        let count = self.unknown(Meaning::Register(extent), max, |it| Vec::from_iter(it.plus_constant(-1)))?;
        if register == extent {
            return Some(count);
        }
        let below_count = |it: &Polynomial| Vec::from_iter(count.minus(it).and_then(|gap| gap.plus_constant(-1)));
        self.unknown(Meaning::Register(index), max - 1, below_count)
    }

    /// `dividend / divisor`, rounded down.
    pub(super) fn quotient(&mut self, dividend: &Polynomial, divisor: i128) -> Option<Polynomial> {
        let (mut whole, mut rest) = dividend.divide(divisor, Monomial::ONE);
        // The quotient of the rest becomes an unknown, so it must not be negative.
        if rest.terms().iter().any(|&(_, coefficient)| coefficient < 0) {
            (whole, rest) = (Polynomial::default(), dividend.clone());
        }
        let max = self.max(&rest);
        if max < divisor {
            return Some(whole);
        }
        let bounds = |it: &Polynomial| {
            let remainder = rest.add_multiple(-divisor, Monomial::ONE, it);
            let gap = remainder.as_ref().and_then(|remainder| Polynomial::constant(divisor - 1).minus(remainder));
            remainder.into_iter().chain(gap).collect()
        };
        let max = if max == i128::MAX { max } else { max / divisor };
        whole.plus(&self.unknown(Meaning::Quotient(rest.clone(), divisor), max, bounds)?)
    }

    /// The same for a divisor that varies. Divisions of several widths may share the result, so no type limits it.
    fn ratio(&mut self, dividend: &Polynomial, divisor: &Polynomial) -> Option<Polynomial> {
        let bounds = |it: &Polynomial| {
            let remainder = it.times(divisor).and_then(|multiple| dividend.minus(&multiple));
            let gap = remainder.as_ref().and_then(|remainder| divisor.minus(remainder)?.plus_constant(-1));
            dividend.minus(it).into_iter().chain(remainder).chain(gap).collect()
        };
        self.unknown(Meaning::Ratio(dividend.clone(), divisor.clone()), self.max(dividend).max(0), bounds)
    }

    fn unknown(
        &mut self,
        meaning: Meaning<'c>,
        max: i128,
        define: impl FnOnce(&Polynomial) -> Vec<Polynomial>,
    ) -> Option<Polynomial> {
        if let Some(&number) = self.numbers.get(&meaning) {
            return Some(Polynomial::unknown(number));
        }
        let number = Unknown::try_from(self.unknowns.len()).ok()?;
        let unknown = Polynomial::unknown(number);
        let mut definition = define(&unknown);
        // A constant limit is in `max` already.
        definition.retain(|fact| {
            fact.terms().first().is_some_and(|term| term.1 > 0) || fact.unknowns().any(|other| other != number)
        });
        self.unknowns.push(UnknownInfo { meaning: meaning.clone(), max, definition, facts: Default::default() });
        self.numbers.insert(meaning, number);
        Some(unknown)
    }
}
