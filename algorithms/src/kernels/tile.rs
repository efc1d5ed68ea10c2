//! The tile that a block of a scan or a selection works on.

use warpsmith_device::{Shared, unroll};

/// The threads of a block. Each kernel's attribute repeats it.
pub const THREADS: usize = 256;

/// The elements that a thread holds. The usual sizes fill 112 bytes, which as an odd multiple of 16 have no bank
/// conflicts.
pub const fn items<T>() -> usize {
    match size_of::<T>() {
        1..=4 => 28,
        5..=8 => 14,
        9..=16 => 7,
        17..=32 => 3,
        33..=128 => 1,
        _ => panic!("an element has from 1 to 128 bytes; for larger ones, work on their indices"),
    }
}

/// Evaluates `$body` with `$items` as a constant of the value [`items`], which an array's length cannot call in generic
/// code.
macro_rules! with_items {
    ($type:ty, $items:ident => $body:expr) => {
        with_items!(@among $type, $items, $body, 28 14 7 3 1)
    };
    (@among $type:ty, $items:ident, $body:expr, $($count:literal)*) => {
        $(if const { $crate::kernels::tile::items::<$type>() == $count } {
            const $items: usize = $count;
            $body
        })else*
    };
}
pub(crate) use with_items;

/// The cell at an index that is known to be among them. A clamp is cheaper than a check.
#[inline(always)]
pub fn cell<T>(cells: &[Shared<T>], index: u32) -> &Shared<T> {
    &cells[index.min(cells.len() as u32 - 1) as usize]
}

/// A word whose bit `item` is `is_set(item)`.
#[inline(always)]
pub fn mask<const ITEMS: usize>(is_set: impl Fn(usize) -> bool) -> u32 {
    let mut mask = 0;
    for item in 0..ITEMS {
        unroll!();
        mask |= u32::from(is_set(item)) << item;
    }
    mask
}
