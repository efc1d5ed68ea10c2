//! A contract's terms and conditions on the host.

use super::Breach;
use crate::disjoint::MAX_WIDTH;
use crate::launch::Finding;

macro_rules! operations {
    ($($name:ident $checked:ident;)*) => {$(
        /// One step of a term.
        #[inline(always)]
        pub fn $name(a: u64, b: u64) -> Option<u64> {
            a.$checked(b)
        }
    )*};
}
operations! {
    add checked_add;
    sub checked_sub;
    mul checked_mul;
    div checked_div;
    rem checked_rem;
}

/// One step of a term.
#[inline(always)]
pub fn div_ceil(a: u64, b: u64) -> Option<u64> {
    (b != 0).then(|| a.div_ceil(b))
}

/// Takes the outcome of one condition, which is `None` if a term was out of range.
#[inline(always)]
pub fn require(condition: &'static str, outcome: Option<(bool, Finding)>) -> Result<(), Breach> {
    match outcome {
        Some((true, _)) => Ok(()),
        Some((false, finding)) => Err(Breach { condition, finding }),
        None => Err(Breach { condition, finding: Finding::OutOfRange }),
    }
}

/// Takes the term of a `#[width(..)]`.
#[inline(always)]
pub fn width(condition: &'static str, term: Option<u64>) -> Result<u32, Breach> {
    require(condition, term.map(|width| (width <= MAX_WIDTH, Finding::Sides(width, MAX_WIDTH))))?;
    Ok(term.unwrap_or_default() as u32)
}
