//! Compares a gradient with finite differences.

use core::fmt;

use super::types::{Differentiable, Scalar, Visitor};

/// Each step is half of the one before, from a quarter of the value. They span every scale at which an `f32` can be told apart.
const STEPS: usize = 22;
/// How many roundings of the function's value count as its noise.
const NOISE: f64 = 4.0;
/// The share of the gradient's largest entry by which an estimate may be uncertain, and still confirm one.
const COARSEST: f64 = 0.05;
/// A smooth function changes a million times less over the narrowest step than over the widest. One that changes by this share has
/// details that no step resolves.
const ROUGH: f64 = 1e-3;
/// The steps of a smaller value may be too narrow to change the function.
const SMALL: f64 = 0.01;

/// An entry of a gradient that finite differences do not confirm.
#[derive(Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Mismatch {
    /// Which of the floats that vary it is, counted from 0 in the order of fields and elements.
    pub index: usize,
    /// The gradient's entry.
    pub given: f64,
    /// What finite differences give.
    pub estimate: f64,
    /// How far from that the entry may be.
    pub tolerance: f64,
}

impl Mismatch {
    /// Whether the estimate is too coarse to tell, because the function is not smooth here or its value drowns its changes.
    #[must_use]
    pub fn is_inconclusive(&self) -> bool {
        !self.tolerance.is_finite() || (self.given - self.estimate).abs() <= self.tolerance
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { index, given, estimate, tolerance } = self;
        write!(
            f,
            "entry {index} of the gradient is {given:e}, and finite differences give {estimate:.6e} ± {tolerance:.1e}"
        )?;
        if self.is_inconclusive() {
            f.write_str("; that is too coarse to tell, so test where the function is smooth and finite, or in `f64`")?;
        }
        Ok(())
    }
}

/// The same as `Display`, so that `unwrap` shows it.
impl fmt::Debug for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl core::error::Error for Mismatch {}

/// Compares a gradient with finite differences of `f` around `x`. It runs on the host too, so a test can check what a kernel
/// has computed. It chooses the steps and the tolerance, and calls `f` up to 88 times for each float.
///
/// ```
/// use warpsmith_device::ad;
///
/// let area = |&[width, height]: &[f32; 2]| width * height;
/// ad::check(area, [2.0, 3.0], [3.0, 2.0]).unwrap();
/// assert_eq!(ad::check(area, [2.0, 3.0], [3.0, 2.01]).unwrap_err().index, 1);
/// ```
///
/// # Errors
/// The first entry that is wrong, or else one that [cannot be told](Mismatch::is_inconclusive).
pub fn check<X: Differentiable, S: Scalar>(mut f: impl FnMut(&X) -> S, x: X, gradient: X) -> Result<(), Mismatch> {
    check_slice(|x| f(&x[0]), &mut [x], &[gradient])
}

/// [`check`] for a function of a slice, which it changes and restores.
///
/// # Errors
/// As for `check`.
///
/// # Panics
/// If the lengths differ.
#[track_caller]
pub fn check_slice<X: Differentiable, S: Scalar>(
    mut f: impl FnMut(&[X]) -> S,
    x: &mut [X],
    gradient: &[X],
) -> Result<(), Mismatch> {
    assert!(x.len() == gradient.len(), "the gradient and the slice differ in length");
    let (mut index, mut largest, mut coarsest, center) = (0, 0.0_f64, None::<Mismatch>, f(x).to_wide());
    let mut steepest = 0.0_f64;
    for (element, mut entry) in gradient.iter().copied().enumerate() {
        for float in 0.. {
            let Some((given, epsilon)) = nth(&mut entry, float, None) else { break };
            let original = x[element];
            let value = nth(&mut x[element], float, None).map_or(0.0, |(value, _)| value);
            let epsilon = epsilon.max(S::EPSILON);
            let mut from_step = |widest: f64| {
                let mut wide = 0..2;
                differentiate(value, widest, center, epsilon, |moved| {
                    let rounded = nth(&mut x[element], float, Some(moved)).map_or(moved, |(value, _)| value);
                    let result = f(x).to_wide();
                    // The first two steps are the widest.
                    steepest = steepest.max(wide.next().map_or(0.0, |_| ((result - center) / (rounded - value)).abs()));
                    (rounded, result)
                })
            };
            // A small value may be near zero by chance, or be on a small scale.
            let mut slope = from_step(if value == 0.0 { 0.25 } else { 0.25 * value.abs() });
            if value != 0.0 && value.abs() < SMALL && !slope.is_precise() {
                slope = core::cmp::min_by(slope, from_step(0.25 * SMALL), |a, b| a.error.total_cmp(&b.error));
            }
            let Slope { estimate, error, is_rough } = slope;
            x[element] = original;

            // The gradient has rounding errors of its own.
            let tolerance = 4.0 * error + 1000.0 * epsilon * estimate.abs();
            let mut found = Mismatch { index, given, estimate, tolerance };
            if !found.is_inconclusive() {
                if !is_rough {
                    return Err(found);
                }
                found.tolerance = f64::INFINITY;
            }
            coarsest = coarsest.filter(|it| it.tolerance >= found.tolerance).or(Some(found));
            (index, largest) = (index + 1, largest.max(estimate.abs()));
        }
    }
    // At a minimum there is no entry to compare with, but there are the slopes around it. A constant has not even those.
    let around = if steepest == 0.0 { 1.0 } else { steepest };
    let scale = |it: &Mismatch| if largest <= it.tolerance { around } else { largest };
    coarsest.filter(|it| !it.tolerance.is_finite() || it.tolerance > COARSEST * scale(it)).map_or(Ok(()), Err)
}

struct Slope {
    estimate: f64,
    error: f64,
    /// Whether the estimate is only the function's trend, which says nothing against a derivative.
    is_rough: bool,
}

impl Slope {
    fn is_precise(&self) -> bool {
        self.error < COARSEST * COARSEST * self.estimate.abs()
    }
}

/// `at` returns its argument as it was rounded, and the function's value there.
fn differentiate(x: f64, mut step: f64, center: f64, epsilon: f64, mut at: impl FnMut(f64) -> (f64, f64)) -> Slope {
    // Each row has a central difference, its noise, and how much the slopes on the two sides differ.
    let mut rows = [[0.0; 3]; STEPS];
    let (mut change, mut largest_change) = (0.0, 0.0_f64);
    for row in &mut rows {
        let [(low, below), (high, above)] = [at(x - step), at(x + step)];
        change = (above - center).abs().max((below - center).abs());
        largest_change = largest_change.max(change);
        // Near a root the value is a difference of terms that are about as large as `x` times the slope.
        let slope = (above - below) / (high - low);
        let noise = NOISE * epsilon * center.abs().max(below.abs()).max(above.abs()).max((x * slope).abs() / 16.0)
            / (high - low);
        *row = [slope, noise, (above - center) / (high - x) - (center - below) / (x - low)];
        step /= 2.0;
    }
    // The error of a central difference falls with the square of the step, so two of them give a better one.
    let extrapolate = |wide: [f64; 3], narrow: [f64; 3]| (4.0 * narrow[0] - wide[0]) / 3.0;
    let mut best = (f64::NAN, f64::INFINITY);
    for three in rows.windows(3).rev() {
        let (coarse, fine) = (extrapolate(three[0], three[1]), extrapolate(three[1], three[2]));
        // On a smooth function the two sides' difference halves with the step. At a kink it stays.
        let kink = (2.0 * three[2][2] - three[1][2]).abs();
        let error = (fine - coarse).abs() + three[2][1] + kink;
        // Wide steps can agree with each other and miss a fine detail, so they must also agree with the narrow ones.
        let contradicts = (fine - best.0).abs() > 16.0 * (best.1 + error) && best.1 < 0.01 * best.0.abs();
        if error < best.1 && !contradicts {
            best = (fine, error);
        }
    }
    let is_rough = change > ROUGH * largest_change && ROUGH * change > epsilon * center.abs();
    Slope { estimate: best.0, error: best.1, is_rough }
}

/// One float of a value, after it has been set to `new`, with its type's epsilon.
fn nth<X: Differentiable>(x: &mut X, index: usize, new: Option<f64>) -> Option<(f64, f64)> {
    struct Nth {
        to_skip: Option<usize>,
        new: Option<f64>,
        found: Option<(f64, f64)>,
    }
    impl Visitor for Nth {
        fn float<S: Scalar>(&mut self, value: &mut S, _: &mut S) {
            if self.to_skip == Some(0) {
                *value = self.new.map_or(*value, S::from_f64);
                self.found = Some((value.to_wide(), S::EPSILON));
            }
            self.to_skip = self.to_skip.and_then(|count| count.checked_sub(1));
        }
    }
    let mut visitor = Nth { to_skip: Some(index), new, found: None };
    X::visit(x, &mut X::zero(), &mut visitor);
    visitor.found
}
