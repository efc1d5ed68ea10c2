//! Arithmetic on ranges whose ends are numbers of the launch.

use rustc_hash::FxHashSet;
use warpsmith_abi::variant::Operation::{self, *};

use crate::passes::variants::steps::{Number, Steps};

/// The least and the greatest value of an integer, read as signed. Both fit in an `i32`.
///
/// It holds in the launches for which the host can evaluate its ends, and those of all ranges that it was made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: Number,
    pub high: Number,
    /// Whether some thread is likely to reach each end. Only then does a condition on an end suit the usual launches.
    pub is_tight: bool,
    /// Whether the value may fall as a thread's index or a loop's counter rises.
    pub falls: bool,
    id: usize,
}

impl Range {
    pub fn is_exact(self) -> bool {
        self.low == self.high
    }

    pub fn tight_if(self, is_tight: bool) -> Self {
        Self { is_tight, ..self }
    }
}

/// All ranges of a kernel. An operation gives `None` where the result would not fit in the usual launches.
#[derive(Default)]
pub struct Intervals {
    pub steps: Steps,
    /// Each range's ends, and the ranges that it was made from.
    made: Vec<([Number; 2], Vec<usize>)>,
}

impl Intervals {
    pub fn new_range(&mut self, [low, high]: [Number; 2], from: &[Range]) -> Range {
        self.made.push(([low, high], from.iter().map(|range| range.id).collect()));
        let (is_tight, falls) = (from.iter().all(|it| it.is_tight), from.iter().any(|it| it.falls));
        Range { low, high, is_tight: is_tight || low == high, falls: falls && low != high, id: self.made.len() - 1 }
    }

    /// The same range, which holds only together with `others`.
    pub fn given(&mut self, range: Range, others: &[Range]) -> Range {
        Range { id: self.new_range([range.low, range.high], &[&[range], others].concat()).id, ..range }
    }

    /// All that these ranges were made from.
    pub fn sources(&self, ranges: impl IntoIterator<Item = Range>) -> Sources {
        let (mut pending, mut seen) = (Vec::from_iter(ranges.into_iter().map(|it| it.id)), FxHashSet::default());
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                pending.extend(&self.made[id].1);
            }
        }
        Sources { ends: seen.iter().flat_map(|&id| self.made[id].0).collect(), ids: seen }
    }

    pub fn constant(&mut self, number: i64) -> Option<Range> {
        let number = self.steps.constant(number)?;
        Some(self.new_range([number; 2], &[]))
    }

    /// For a value of which only its type is known.
    pub fn between(&mut self, low: i64, high: i64) -> Option<Range> {
        let ends = [self.steps.constant(low)?, self.steps.constant(high)?];
        Some(self.new_range(ends, &[]).tight_if(false))
    }

    pub fn is_not_negative(&self, range: Range) -> bool {
        self.steps.limits(range.low)[0] >= 0
    }

    /// The range of a value that is read as unsigned. If that seems to be so in the usual launches, the host makes sure that
    /// it is not negative.
    pub fn unsigned(&mut self, range: Range) -> Option<Range> {
        if self.is_not_negative(range) {
            return Some(range);
        }
        (range.is_exact() || range.is_tight && self.steps.trial(range.low) >= 0).then_some(())?;
        let zero = self.steps.constant(0)?;
        let low = self.steps.apply(AtLeast, range.low, zero)?;
        Some(self.new_range([low, if range.is_exact() { low } else { range.high }], &[range]))
    }

    /// An operation that rises with both operands, or any operation on two exact ranges.
    pub fn apply(&mut self, operation: Operation, a: Range, b: Range) -> Option<Range> {
        let ends = [self.steps.apply(operation, a.low, b.low)?, self.steps.apply(operation, a.high, b.high)?];
        Some(self.new_range(ends, &[a, b]))
    }

    pub fn apply_constant(&mut self, operation: Operation, a: Range, number: i64) -> Option<Range> {
        let b = self.constant(number)?;
        self.apply(operation, a, b)
    }

    pub fn minus(&mut self, a: Range, b: Range) -> Option<Range> {
        let ends = [self.steps.apply(Sub, a.low, b.high)?, self.steps.apply(Sub, a.high, b.low)?];
        let range = self.new_range(ends, &[a, b]);
        Some(Range { falls: range.falls || !b.is_exact(), ..range })
    }

    pub fn scaled(&mut self, a: Range, factor: i64) -> Option<Range> {
        let product = self.apply_constant(Mul, a, factor.checked_abs()?)?;
        if factor >= 0 { Some(product) } else { self.constant(0).and_then(|zero| self.minus(zero, product)) }
    }

    pub fn times(&mut self, a: Range, b: Range) -> Option<Range> {
        let (a, b) = if a.is_exact() { (b, a) } else { (a, b) };
        match self.steps.as_constant(b.low).filter(|_| b.is_exact()) {
            Some(factor) => self.scaled(a, factor).map(|product| self.given(product, &[b])),
            None if a.is_exact() => self.apply(Mul, a, b),
            // A factor that is the same in all threads is a size, and hardly ever negative.
            None if b.is_exact() => self.unsigned(b).and_then(|b| self.apply(Mul, a, b)),
            None if self.is_not_negative(a) && self.is_not_negative(b) => self.apply(Mul, a, b),
            None => None,
        }
    }

    /// The quotient of two ranges that are not negative. A division by zero is never reached.
    pub fn over(&mut self, a: Range, b: Range) -> Option<Range> {
        let zero = self.steps.constant(0)?;
        let low = if a.low == zero { zero } else { self.steps.apply(Div, a.low, b.high)? };
        let high = if b.is_exact() && a.high != zero { self.steps.apply(Div, a.high, b.low)? } else { a.high };
        let range = self.new_range([low, high], &[a, b]);
        Some(range.tight_if(range.is_tight && b.is_exact()))
    }

    /// From 0 to `margin` below the top of another range.
    pub fn up_to(&mut self, limit: Range, margin: i64) -> Option<Range> {
        let (zero, top) = (self.steps.constant(0)?, self.apply_constant(Sub, limit, margin)?);
        Some(self.new_range([zero, top.high], &[top]))
    }

    /// The range of a value that has one of two.
    pub fn either(&mut self, a: Range, b: Range) -> Option<Range> {
        let ends = [self.steps.apply(Min, a.low, b.low)?, self.steps.apply(Max, a.high, b.high)?];
        Some(self.new_range(ends, &[a, b]))
    }

    /// The same, where the launch decides by an exact range of 0 or 1.
    pub fn choose(&mut self, condition: Range, yes: Range, no: Range) -> Option<Range> {
        let opposite = self.constant(1).and_then(|one| self.minus(one, condition))?;
        let (yes, no) = (self.apply(Mul, yes, condition)?, self.apply(Mul, no, opposite)?);
        self.apply(Add, yes, no)
    }

    /// The part of a range that is not below the bottom of `floor`, and not above the top of `ceiling`.
    pub fn cut(&mut self, range: Range, floor: Option<Range>, ceiling: Option<Range>) -> Option<Range> {
        let low = floor.map_or(Some(range.low), |floor| self.steps.apply(Max, range.low, floor.low))?;
        let high = ceiling.map_or(Some(range.high), |ceiling| self.steps.apply(Min, range.high, ceiling.high))?;
        let from = Vec::from_iter([range].into_iter().chain(floor).chain(ceiling));
        Some(Range { falls: range.falls, ..self.new_range([low, high], &from) })
    }

    /// The bottom or the top of a range, as an exact one.
    pub fn end(&mut self, range: Range, end: Number) -> Range {
        self.new_range([end; 2], &[range])
    }
}

/// Some ranges, with all that they were made from.
pub struct Sources {
    ids: FxHashSet<usize>,
    pub ends: FxHashSet<Number>,
}

impl Sources {
    pub fn has(&self, range: Range) -> bool {
        self.ids.contains(&range.id)
    }
}
