//! Takes sums apart, so that a fact about `x + dx - pad` bounds an index in which LLVM has put those terms in another order.

use warpsmith_abi::variant::Operation::Add;

use super::{Context, Range, Ranges};
use crate::llvm::{Opcode, Value};

/// A sum with more parts is not taken further apart.
const MAX_PARTS: usize = 32;
/// A thread's index times more than this is a hash, and no index.
const MAX_FACTOR: i64 = 1 << 16;

/// Values with their factors.
pub type Terms<'c> = Vec<(Value<'c>, i64)>;

/// What an integer equals, modulo two to the power of its width.
#[derive(Default)]
pub struct Sum<'c> {
    /// In the kernel's order.
    pub varying: Terms<'c>,
    pub uniform: Terms<'c>,
}

/// `a` and `d` of `a - a / d * d`.
pub fn as_remainder(value: Value) -> Option<[Value; 2]> {
    let operands = |it: Value<'_>, opcode| (it.is_instruction() && it.is(opcode)).then_some(());
    operands(value, Opcode::LLVMSub)?;
    operands(value.operand(1), Opcode::LLVMMul)?;
    let (dividend, product) = (value.operand(0), value.operand(1));
    [(0, 1), (1, 0)].into_iter().find_map(|(first, second)| {
        let (quotient, divisor) = (product.operand(first), product.operand(second));
        operands(quotient, Opcode::LLVMUDiv)?;
        quotient.operands().eq([dividend, divisor]).then_some([dividend, divisor])
    })
}

/// `a` and `d` of `a - a % d`, which is what LLVM makes of `a / d * d`.
pub fn as_rounded(value: Value) -> Option<[Value; 2]> {
    let is = |it: &Value, opcode| it.is_instruction() && it.is(opcode);
    let rest = is(&value, Opcode::LLVMSub).then(|| value.operand(1))?;
    let rest = Some(if is(&rest, Opcode::LLVMFreeze) { rest.operand(0) } else { rest })
        .filter(|it| is(it, Opcode::LLVMURem))?;
    (rest.operand(0) == value.operand(0)).then(|| [rest.operand(0), rest.operand(1)])
}

/// The terms of one instruction, if it is a sum or a multiple.
fn parts(value: Value) -> Option<Terms> {
    use Opcode::*;
    value.is_instruction().then_some(())?;
    let (operand, constant) = (|index| value.operand(index), || value.operand(1).signed_integer());
    Some(match value.opcode()? {
        LLVMAdd => vec![(operand(0), 1), (operand(1), 1)],
        LLVMOr if value.is_disjoint_or() => vec![(operand(0), 1), (operand(1), 1)],
        LLVMSub if as_remainder(value).or(as_rounded(value)).is_none() => vec![(operand(0), 1), (operand(1), -1)],
        LLVMXor if constant() == Some(-1) => vec![(operand(0), -1), (operand(1), 1)],
        LLVMMul => constant().map(|factor| vec![(operand(0), factor)]).or_else(|| distributed(value))?,
        LLVMShl => vec![(operand(0), 1 << constant().filter(|shift| (0..31).contains(shift))?)],
        LLVMFreeze => vec![(operand(0), 1)],
        _ => return None,
    })
}

/// `(row + 1) * width` as `row * width + width`, if the kernel has that product too.
fn distributed(product: Value) -> Option<Terms> {
    [(0, 1), (1, 0)].into_iter().find_map(|(first, second)| {
        let (sum, width) = (product.operand(first), product.operand(second));
        let rows = (sum.is_instruction() && sum.is(Opcode::LLVMAdd)).then(|| sum.operand(1).signed_integer())??;
        let row = Some(sum.operand(0)).filter(|it| it.is_instruction())?;
        let is_product = |it: &Value| {
            it.is(Opcode::LLVMMul) && [[row, width], [width, row]].contains(&[it.operand(0), it.operand(1)])
        };
        let products = Vec::from_iter(row.users().into_iter().filter(is_product));
        // The order of a value's users may depend on other kernels.
        if let [only] = products[..] { Some(vec![(only, 1), (width, rows)]) } else { None }
    })
}

/// The common factor of some terms, and the terms without it. The first of those is positive.
pub fn without_factor<'c>(terms: &Terms<'c>) -> Option<(i64, Terms<'c>)> {
    let gcd = |mut a: i64, mut b: i64| {
        while b != 0 {
            (a, b) = (b, a % b);
        }
        a
    };
    let factor = terms.iter().fold(0, |common, term| gcd(common, term.1.abs())) * terms.first()?.1.signum();
    Some((factor, terms.iter().map(|&(value, own)| (value, own / factor)).collect()))
}

/// The factor by which `part` occurs among `terms`.
fn occurrence<'c>(part: &Terms<'c>, terms: &Terms<'c>) -> Option<i64> {
    let factor = terms.iter().find(|term| term.0 == part[0].0)?.1 / part[0].1;
    part.iter().all(|&(value, own)| terms.contains(&(value, own * factor))).then_some(factor)
}

impl<'c> Ranges<'_, 'c> {
    pub(super) fn sum(&self, value: Value<'c>) -> Sum<'c> {
        self.sum_of(vec![(value, 1)])
    }

    pub(super) fn sum_of(&self, mut pending: Terms<'c>) -> Sum<'c> {
        let (mut sum, mut count) = (Sum::default(), 0);
        while let Some((value, factor)) = pending.pop() {
            count += 1;
            let is_uniform = self.is_uniform(value);
            let is_modest =
                |parts: &Terms| parts.iter().all(|part| part.1.saturating_mul(factor).saturating_abs() <= MAX_FACTOR);
            if let Some(parts) = parts(value).filter(|parts| !is_uniform && count < MAX_PARTS && is_modest(parts)) {
                pending.extend(parts.into_iter().map(|(part, own)| (part, own * factor)));
                continue;
            }
            let terms = if is_uniform { &mut sum.uniform } else { &mut sum.varying };
            match terms.iter_mut().find(|term| term.0 == value) {
                Some(term) => term.1 += factor,
                None => terms.push((value, factor)),
            }
        }
        for terms in [&mut sum.varying, &mut sum.uniform] {
            terms.retain(|term| term.1 != 0);
            terms.sort_by_key(|term| self.order.get(&term.0));
        }
        sum
    }

    pub(super) fn of_sum(&mut self, sum: &Sum<'c>, context: Context) -> Option<Range> {
        let (varying, offset) = (self.of_terms(&sum.varying, context)?, self.offset(sum)?);
        self.intervals.apply(Add, varying, offset)
    }

    /// The total of the terms that do not vary.
    pub(super) fn offset(&mut self, sum: &Sum<'c>) -> Option<Range> {
        sum.uniform.iter().try_fold(self.intervals.constant(0)?, |total, &(value, factor)| {
            let term = self.of(value, Context::START).and_then(|it| self.intervals.scaled(it, factor))?;
            self.intervals.apply(Add, total, term)
        })
    }

    /// Uses the facts about the largest groups of these terms.
    pub(super) fn of_terms(&mut self, terms: &Terms<'c>, context: Context) -> Option<Range> {
        let (mut rest, mut groups) = (terms.clone(), Vec::new());
        while let Some(&(first, factor)) = rest.first() {
            let matches =
                self.bounds(context).filter_map(|(part, range)| Some((part, range, occurrence(part, &rest)?)));
            // Of equal ones this takes the first, which is the newest.
            let (part, range, factor) = match matches.min_by_key(|(part, ..)| std::cmp::Reverse(part.len())) {
                Some((part, range, factor)) => (part.clone(), range, factor),
                None => {
                    let range = self.of_operation(first, context).or_else(|| self.of_type(first.bits()?))?;
                    (vec![(first, 1)], range, factor)
                }
            };
            rest.retain(|term| part.iter().all(|it| it.0 != term.0));
            let roots = part.iter().fold(0, |roots, term| roots | self.roots(term.0));
            groups.push((self.intervals.scaled(range, factor)?, roots));
        }
        let total =
            groups.iter().try_fold(self.intervals.constant(0)?, |sum, it| self.intervals.apply(Add, sum, it.0))?;
        // No thread reaches the ends of `i - i / 2`.
        let cancel = |a: &(Range, u64), b: &(Range, u64)| a.0.falls != b.0.falls && a.1 & b.1 != 0;
        Some(total.tight_if(total.is_tight && !groups.iter().any(|a| groups.iter().any(|b| cancel(a, b)))))
    }

    /// Whether a product is too large to be part of an index.
    pub fn is_hash(&self, product: Value<'c>) -> bool {
        let factor = product.operand(1).signed_integer();
        let is_large = |it: i64| if product.is(Opcode::LLVMShl) { it > 16 } else { it.saturating_abs() > MAX_FACTOR };
        factor.is_some_and(is_large)
    }
}
