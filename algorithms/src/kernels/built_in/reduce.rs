//! Reductions whose operands may be exchanged, so that neighbouring lanes can read neighbouring elements.

use warpsmith_device::op::{Max, Min, Sum};
use warpsmith_device::{Scatter, block, kernel, thread};

use super::Primitive;
use crate::kernels::shares::{Segments, Shares};

/// The index in an empty input.
pub const NO_INDEX: u32 = u32::MAX;

/// [`Sum`], [`Min`] or [`Max`], on any number.
pub trait Fold: 'static {
    fn identity<T: Primitive>() -> T;
    fn combine<T: Primitive>(a: T, b: T) -> T;
    /// The result of no values.
    fn of_nothing<T: Primitive>() -> T;
}

macro_rules! folds {
    ($($name:ident = $method:ident from $identity:expr, or $nothing:expr;)*) => {$(
        impl Fold for $name {
            #[inline(always)]
            fn identity<T: Primitive>() -> T {
                $identity
            }

            #[inline(always)]
            fn combine<T: Primitive>(a: T, b: T) -> T {
                a.$method(b)
            }

            #[inline(always)]
            fn of_nothing<T: Primitive>() -> T {
                $nothing
            }
        }
    )*};
}

folds! {
    Sum = sum from T::ZERO, or T::zeroed();
    Min = least from T::ABOVE_ALL, or T::ABOVE_ALL;
    Max = greatest from T::BELOW_ALL, or T::BELOW_ALL;
}

#[kernel(block = 256, dims = 1, group = "{F}_{T}",
    instances(T = [u8, u16, u32, u64, f32, f64], F = Sum),
    instances(T = [u8, u16, u32, u64, i8, i16, i32, i64, f32, f64], F = [Min, Max]))]
pub fn fold<T: Primitive, F: Fold>(shares: Shares<T>) {
    let mut own = if shares.values.is_empty() { F::of_nothing() } else { F::identity() };
    block::for_each(shares.own().1, |_, value| own = F::combine(own, value));
    shares.finish(block::reduce(own, F::combine));
}

#[kernel(block = 256, dims = 1, group = "segmented_{F}_{T}",
    instances(T = [u8, u16, u32, u64, f32, f64], F = Sum),
    instances(T = [u8, u16, u32, u64, i8, i16, i32, i64, f32, f64], F = [Min, Max]))]
pub fn fold_segments<T: Primitive, F: Fold>(segments: Segments<T>) {
    let of_part =
        |_, part: &[T]| thread::warp_stride(part.len()).map(|index| part[index]).fold(F::identity(), F::combine);
    if let Some((segment, values, result)) = segments.reduce(of_part, F::combine) {
        segments.results.set(segment, if values.is_empty() { F::of_nothing() } else { result });
    }
}

/// The least value so far, and its first index.
type Best<T> = (T, u32);

/// NaN is less than nothing, and every number is less than it.
#[inline(always)]
#[allow(clippy::eq_op, clippy::neg_cmp_op_on_partial_ord, reason = "both comparisons are about NaN")]
fn is_less<T: PartialOrd>(a: T, b: T) -> bool {
    !(a >= b) & (a == a)
}

/// Takes in an element that comes after all that `best` has seen.
#[inline(always)]
fn step<T: Primitive>(best: Best<T>, next: Best<T>) -> Best<T> {
    if is_less(next.0, best.0) { next } else { best }
}

#[inline(always)]
fn better<T: Primitive>(a: Best<T>, b: Best<T>) -> Best<T> {
    if is_less(b.0, a.0) | (b.0 == a.0) & (b.1 < a.1) { b } else { a }
}

/// Undoes the flip. If no element was less than the start, the first is as good as any.
#[inline(always)]
fn settle<T: Primitive>(best: Best<T>, values: &[T], flip: T) -> Best<T> {
    match values.first() {
        Some(&first) if best.1 == NO_INDEX => (first, 0),
        _ => (best.0.flip(flip), best.1),
    }
}

/// Finds the least of each share, with the bits of `flip` inverted. That makes it a maximum, or one of signed integers.
///
/// The second launch reads the indices of the first from `earlier`.
#[kernel(block = 256, dims = 1, group = "find_{T}", instances(T = [u8, u16, u32, u64, f32, f64]))]
pub fn find<T: Primitive>(shares: Shares<T>, flip: T, earlier: Option<&[u32]>, indices: Scatter<u32>) {
    let ((first, values), mut own) = (shares.own(), (T::ABOVE_ALL, NO_INDEX));
    block::for_each(values, |index, value| own = step(own, (value.flip(flip), index as u32)));
    let best = block::reduce(own, better);
    if thread::index_in_block() == 0 {
        let (value, index) = settle(best, values, flip);
        shares.finish(value);
        indices.set(thread::block_idx().x as usize, earlier.map_or(first + index, |earlier| earlier[index as usize]));
    }
}

#[kernel(block = 256, dims = 1, group = "segmented_find_{T}", instances(T = [u8, u16, u32, u64, f32, f64]))]
pub fn find_in_segments<T: Primitive>(segments: Segments<T>, flip: T, indices: Scatter<u32>) {
    let of_part = |first, part: &[T]| {
        let candidates = thread::warp_stride(part.len()).map(|index| (part[index].flip(flip), first + index as u32));
        candidates.fold((T::ABOVE_ALL, NO_INDEX), step)
    };
    if let Some((segment, values, best)) = segments.reduce(of_part, better) {
        let (value, index) = settle(best, values, flip);
        segments.results.set(segment, value);
        indices.set(segment, index);
    }
}
