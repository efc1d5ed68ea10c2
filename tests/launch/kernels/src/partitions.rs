//! Each kernel adds, to every element that it owns, one more than the index that it was told. So the result shows an
//! element that was missed, one that had two owners, and a wrong position.

use warpsmith_device::disjoint::{BlockTile, Chunks, GridStride, PerThread2d, Place, RowPerBlock, RowPerWarp, Tile};
use warpsmith_device::{Disjoint, kernel};

fn mark(element: &mut u32, index: usize) {
    *element += index as u32 + 1;
}

#[kernel]
pub fn whole_chunks(mut out: Disjoint<u32, Chunks<3>>) {
    if let Some((i, chunk)) = out.own() {
        chunk.iter_mut().enumerate().for_each(|(j, element)| mark(element, 3 * i + j));
    }
}

#[kernel]
pub fn partial_chunks(mut out: Disjoint<u32, Chunks<3>>) {
    let (i, chunk) = out.own_partial();
    chunk.iter_mut().enumerate().for_each(|(j, element)| mark(element, 3 * i + j));
}

#[kernel]
pub fn grid_stride(mut out: Disjoint<u32, GridStride>) {
    out.own().for_each(|(i, element)| mark(element, i));
}

#[kernel]
pub fn row_per_block(width: usize, #[width(width)] mut out: Disjoint<u32, RowPerBlock>) {
    if let Some((row, elements)) = out.own() {
        elements.for_each(|(column, element)| mark(element, row * width + column));
    }
}

#[kernel]
pub fn row_per_warp(width: usize, #[width(width)] mut out: Disjoint<u32, RowPerWarp>) {
    if let Some((row, elements)) = out.own() {
        elements.for_each(|(column, element)| mark(element, row * width + column));
    }
}

#[kernel]
pub fn per_thread_2d(width: usize, #[width(width)] mut out: Disjoint<u32, PerThread2d>) {
    if let Some(((x, y), element)) = out.own() {
        mark(element, y * width + x);
    }
}

#[kernel]
pub fn whole_tiles(width: usize, #[width(width)] mut out: Disjoint<u32, Tile<3, 2>>) {
    if let Some(((x, y), rows)) = out.own() {
        for (dy, row) in rows.into_iter().enumerate() {
            row.iter_mut().enumerate().for_each(|(dx, element)| mark(element, (y + dy) * width + x + dx));
        }
    }
}

#[kernel]
pub fn partial_tiles(width: usize, #[width(width)] mut out: Disjoint<u32, Tile<3, 2>>) {
    out.for_each(|Place { x, y, dx, dy }, element| {
        assert!((x % 3, y % 2) == (dx, dy));
        mark(element, y * width + x);
    });
}

#[kernel]
pub fn block_tiles(width: usize, #[width(width)] mut out: Disjoint<u32, BlockTile<10, 6>>) {
    out.for_each(|Place { x, y, dx, dy }, element| {
        assert!((x % 10, y % 6) == (dx, dy));
        mark(element, y * width + x);
    });
}
