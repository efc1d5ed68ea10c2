//! Steps on graphs in compressed rows: vertex `v` has the edges from `offsets[v]` to `offsets[v + 1]`.

use core::cmp::Ordering::{Equal, Greater, Less};

use warpsmith_device::atomic::AtomicU32;
use warpsmith_device::atomic::Ordering::Relaxed;
use warpsmith_device::{Disjoint, kernel, thread};

/// The level of a vertex that the search has not reached.
pub const UNREACHED: u32 = u32::MAX;

fn neighbours<'a>(offsets: &[u32], edges: &'a [u32], vertex: usize) -> &'a [u32] {
    &edges[offsets[vertex] as usize..offsets[vertex + 1] as usize]
}

/// One round of PageRank, in which each vertex pulls from those that link to it.
#[kernel(requires(offsets.len() == out.len() + 1, ranks.len() == out.len(), degrees.len() == out.len()))]
pub fn page_rank(offsets: &[u32], edges: &[u32], ranks: &[f32], degrees: &[u32], damping: f32, mut out: Disjoint<f32>) {
    let Some((vertex, out)) = out.own() else { return };
    let share = |&from: &u32| ranks[from as usize] / degrees[from as usize] as f32;
    let sum: f32 = neighbours(offsets, edges, vertex).iter().map(share).sum();
    *out = (1.0 - damping) / ranks.len() as f32 + damping * sum;
}

/// One level of a breadth-first search.
#[kernel]
pub fn bfs_step(offsets: &[u32], edges: &[u32], level: u32, levels: &[AtomicU32]) {
    let vertex = thread::global_x();
    if vertex >= levels.len() || levels[vertex].load(Relaxed) != level {
        return;
    }
    for &next in neighbours(offsets, edges, vertex) {
        if levels[next as usize].load(Relaxed) == UNREACHED {
            levels[next as usize].store(level + 1, Relaxed);
        }
    }
}

/// For each vertex, the neighbours that it shares with each of its neighbours. The edges of a vertex are sorted.
#[kernel(requires(offsets.len() == out.len() + 1))]
pub fn count_triangles(offsets: &[u32], edges: &[u32], mut out: Disjoint<u32>) {
    let Some((vertex, out)) = out.own() else { return };
    let mine = neighbours(offsets, edges, vertex);
    let mut count = 0;
    for &other in mine {
        let theirs = neighbours(offsets, edges, other as usize);
        let (mut a, mut b) = (0, 0);
        while a < mine.len() && b < theirs.len() {
            match mine[a].cmp(&theirs[b]) {
                Less => a += 1,
                Greater => b += 1,
                Equal => {
                    count += 1;
                    a += 1;
                    b += 1;
                }
            }
        }
    }
    *out = count;
}
