//! How the blocks of a reduction divide its input: into equal shares, or into the user's segments.

use warpsmith_device::{Params, Scatter, Shareable, block, thread, warp};

use super::Element;
use super::tile::THREADS;

/// The warps of a block.
pub const WARPS: u32 = THREADS as u32 / warp::SIZE;

/// This block's `share` of the values, and the index of the first.
#[inline(always)]
pub fn own_share<T>(values: &[T], share: u32) -> (u32, &[T]) {
    let first = thread::block_idx().x * share;
    let rest = &values[first as usize..];
    (first, &rest[..rest.len().min(share as usize)])
}

/// Each block reduces a share to one result. A second launch, of one block, reduces those.
#[derive(Debug, Params)]
pub struct Shares<'a, T: Element> {
    pub values: &'a [T],
    pub share: u32,
    pub results: Scatter<'a, T>,
}

impl<'a, T: Element> Shares<'a, T> {
    #[inline(always)]
    pub(crate) fn own(&self) -> (u32, &'a [T]) {
        own_share(self.values, self.share)
    }

    #[inline(always)]
    pub(crate) fn finish(&self, result: T) {
        if thread::index_in_block() == 0 {
            self.results.set(thread::block_idx().x as usize, result);
        }
    }
}

/// Each segment is reduced by a warp, or by a block.
#[derive(Debug, Params)]
pub struct Segments<'a, T: Element> {
    pub values: &'a [T],
    pub offsets: &'a [u32],
    pub is_by_blocks: bool,
    pub results: Scatter<'a, T>,
}

impl<'a, T: Element> Segments<'a, T> {
    /// A warp calls `of_part` with some neighbours and the place of the first in their segment. One thread for each
    /// segment gets its number, its values, and the results of all lanes combined.
    #[inline(always)]
    pub(crate) fn reduce<A: Shareable<S>, S>(
        &self,
        of_part: impl FnOnce(u32, &[T]) -> A,
        combine: impl Fn(A, A) -> A,
    ) -> Option<(usize, &'a [T], A)> {
        let (block, warp) = (thread::block_idx().x, warp::index_in_block());
        let segment = if self.is_by_blocks { block } else { block * WARPS + warp } as usize;
        let ends = self.offsets.get(segment..segment + 2);
        let values = ends.map_or(&[][..], |ends| {
            let Some(values) = self.values.get(ends[0] as usize..ends[1] as usize) else {
                panic!("the offsets of the segments decrease, or pass the end of the values")
            };
            values
        });

        let len = values.len() as u32;
        let (first, end) = match len.div_ceil(THREADS as u32) * warp::SIZE {
            part if self.is_by_blocks => ((warp * part).min(len), (warp * part + part).min(len)),
            _ => (0, len),
        };
        let own = of_part(first, &values[first as usize..end as usize]);
        let (result, is_first) = match self.is_by_blocks {
            true => (block::reduce::<A>(own, combine), thread::index_in_block() == 0),
            false => (warp::reduce::<A>(own, combine), warp::lane_id() == 0),
        };
        (is_first && ends.is_some()).then_some((segment, values, result))
    }
}
