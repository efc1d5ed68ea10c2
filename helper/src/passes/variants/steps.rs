//! Builds the program that the host runs on a launch's numbers.

use rustc_hash::FxHashMap;
use warpsmith_abi::variant::{Operation, Step};

/// What a step gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Number(pub u16);

struct Node {
    step: Step,
    /// The least and the greatest number that it can give, if the steps before it succeed.
    limits: [i64; 2],
    /// Its number in a made-up launch of modest size. A step that fails even there is of no use.
    trial: i32,
}

/// Steps that a variant may come to need. Each is there once, and after its operands.
#[derive(Default)]
pub struct Steps {
    nodes: Vec<Node>,
    numbers: FxHashMap<Step, Number>,
}

impl Steps {
    pub fn constant(&mut self, number: i64) -> Option<Number> {
        let trial = number.try_into().ok()?;
        self.input(Step::Constant(trial), [number; 2], trial)
    }

    pub fn input(&mut self, step: Step, [min, max]: [i64; 2], trial: i32) -> Option<Number> {
        if let Some(&number) = self.numbers.get(&step) {
            return Some(number);
        }
        let number = Number(self.nodes.len().try_into().ok()?);
        self.nodes.push(Node { step, limits: [min.max(i32::MIN.into()), max.min(i32::MAX.into())], trial });
        self.numbers.insert(step, number);
        Some(number)
    }

    pub fn step(&self, number: Number) -> Step {
        self.nodes[usize::from(number.0)].step
    }

    pub fn limits(&self, number: Number) -> [i64; 2] {
        self.nodes[usize::from(number.0)].limits
    }

    pub fn trial(&self, number: Number) -> i32 {
        self.nodes[usize::from(number.0)].trial
    }

    /// Gives an input another number in the made-up launch, before any step has used it.
    pub fn set_trial(&mut self, number: Number, trial: i32) {
        self.nodes[usize::from(number.0)].trial = trial;
    }

    pub fn as_constant(&self, number: Number) -> Option<i64> {
        let [min, max] = self.limits(number);
        (min == max).then_some(min)
    }

    /// `None` for a step that would fail in most launches. The result may not depend on an operand, so whoever relies on
    /// that operand's limits must see to it that the host evaluates it.
    pub fn apply(&mut self, operation: Operation, a: Number, b: Number) -> Option<Number> {
        use Operation::*;
        let commutes = matches!(operation, Add | Mul | Min | Max | And | Equal);
        let (a, b) = if commutes && (self.as_constant(a).is_some(), b) > (self.as_constant(b).is_some(), a) {
            (b, a)
        } else {
            (a, b)
        };
        if let Some(simpler) = self.simplify(operation, a, b) {
            return Some(simpler);
        }
        if let (Some(first), Some(second)) = (self.as_constant(a), self.as_constant(b)) {
            return self.constant(operation.apply(first as i32, second as i32)?.into());
        }
        let ([a_min, a_max], [b_min, b_max]) = (self.limits(a), self.limits(b));
        let limits = match operation {
            Add => [a_min + b_min, a_max + b_max],
            Sub => [a_min - b_max, a_max - b_min],
            Mul => {
                let products = [a_min * b_min, a_min * b_max, a_max * b_min, a_max * b_max];
                [products.into_iter().min()?, products.into_iter().max()?]
            }
            Div if a_min >= 0 && b_min > 0 => [a_min / b_max, a_max / b_min],
            Div if a_min >= 0 && b_min == 0 => [0, i64::MAX],
            Rem if a_min >= 0 => [0, a_max],
            And if a_min >= 0 || b_min >= 0 => [0, if b_min >= 0 { b_max } else { a_max }],
            Div | Rem | And => [i64::MIN, i64::MAX],
            Min => [a_min.min(b_min), a_max.min(b_max)],
            Max => [a_min.max(b_min), a_max.max(b_max)],
            Less if a_max < b_min => return self.constant(1),
            Less if a_min >= b_max || a == b => return self.constant(0),
            Equal if a == b => return self.constant(1),
            Equal if a_max < b_min || b_max < a_min => return self.constant(0),
            Less | Equal => [0, 1],
            AtLeast if a_max < b_min => return None,
            AtLeast => [a_min.max(b_min), a_max],
        };
        let (first, second) = (self.trial(a), self.trial(b));
        let trial = match operation {
            // The made-up launch need not meet the kernel's conditions.
            AtLeast => first.max(second),
            Div if second == 0 => first,
            _ => operation.apply(first, second)?,
        };
        self.input(Step::Apply(operation, a.0, b.0), limits, trial)
    }

    /// An earlier step that gives the same.
    fn simplify(&mut self, operation: Operation, a: Number, b: Number) -> Option<Number> {
        use Operation::*;
        let ([a_min, a_max], [b_min, b_max], constant) = (self.limits(a), self.limits(b), self.as_constant(b));
        let undone = |outer: Number, other: Number, inner| match self.step(outer) {
            Step::Apply(it, x, y) if it == inner && y == other.0 => Some(Number(x)),
            Step::Apply(Add, x, y) if inner == Add && x == other.0 => Some(Number(y)),
            _ => None,
        };
        match (operation, constant) {
            (Add | Sub, Some(0)) | (Mul | Div, Some(1)) => Some(a),
            (Mul, Some(0)) => Some(b),
            (Sub, _) if a == b => self.constant(0),
            (Sub, Some(number)) => self.constant(-number).and_then(|negated| self.apply(Add, a, negated)),
            (Add, Some(number)) => match self.step(a) {
                Step::Apply(Add, inner, other) => {
                    let sum = self.constant(self.as_constant(Number(other))? + number)?;
                    self.apply(Add, Number(inner), sum)
                }
                Step::Apply(Sub, ..) => undone(a, b, Sub),
                _ => None,
            },
            (Add, _) => undone(a, b, Sub).or_else(|| undone(b, a, Sub)).or_else(|| self.regroup(Add, a, b)),
            (Sub, _) => undone(a, b, Add).or_else(|| self.regroup(Sub, a, b)),
            (Min | Max, _) if a == b => Some(a),
            (Min, _) if a_max <= b_min => Some(a),
            (Min, _) if b_max <= a_min => Some(b),
            (Max | AtLeast, _) if a_min >= b_max => Some(a),
            (Max, _) if b_min >= a_max => Some(b),
            _ => None,
        }
    }

    /// A number as another and a constant that is added to it.
    pub fn split(&self, number: Number) -> (Number, i64) {
        match self.step(number) {
            Step::Apply(Operation::Add, a, b) => self.as_constant(Number(b)).map_or((number, 0), |it| (Number(a), it)),
            _ => (number, 0),
        }
    }

    /// Adds the constants of a sum or a difference last, so that the taps of a stencil share the rest.
    fn regroup(&mut self, operation: Operation, a: Number, b: Number) -> Option<Number> {
        use Operation::{Add, Sub};
        let [(a, first), (b, second)] = [a, b].map(|it| self.split(it));
        if first != 0 || second != 0 {
            let constant = self.constant(if operation == Add { first + second } else { first - second })?;
            return self.apply(operation, a, b).and_then(|rest| self.apply(Add, rest, constant));
        }
        let negated = |it: Number| match self.step(it) {
            Step::Apply(Sub, zero, it) if operation == Add && self.as_constant(Number(zero)) == Some(0) => {
                Some(Number(it))
            }
            _ => None,
        };
        let (a, b) = negated(b).map(|b| (a, b)).or_else(|| negated(a).map(|a| (b, a)))?;
        self.apply(Sub, a, b)
    }

    /// How many steps have been tried.
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    /// The steps that these numbers need, in order.
    pub fn needed_by(&self, numbers: impl IntoIterator<Item = Number>) -> Vec<Number> {
        let mut is_needed = vec![false; self.nodes.len()];
        numbers.into_iter().for_each(|number| is_needed[usize::from(number.0)] = true);
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if let (true, Step::Apply(_, a, b)) = (is_needed[index], node.step) {
                (is_needed[usize::from(a)], is_needed[usize::from(b)]) = (true, true);
            }
        }
        (0..).zip(is_needed).filter(|&(_, is_needed)| is_needed).map(|(index, _)| Number(index)).collect()
    }

    /// Whether the host must evaluate a step even if no other uses its number.
    pub fn can_fail(&self, number: Number) -> bool {
        use Operation::*;
        match self.step(number) {
            Step::Read(_, _, bytes) => bytes == 8,
            Step::Apply(Add | Sub | Mul, ..) => {
                let [min, max] = self.limits(number);
                min <= i32::MIN.into() || max >= i32::MAX.into()
            }
            Step::Apply(operation, ..) => matches!(operation, AtLeast | Div),
            _ => false,
        }
    }
}
