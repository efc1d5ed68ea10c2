//! Selections and runs: each tile gathers the elements that it keeps, and writes them behind those of earlier tiles.

use warpsmith_device::atomic::AtomicU64;
use warpsmith_device::block::Staging;
use warpsmith_device::{Params, Scatter, Shared, shared, staging, thread, unroll, warp};

use super::Element;
use super::look_back::Progress;
use super::tile::{self, THREADS, with_items};

/// A launch has a block for each tile.
#[derive(Debug, Params)]
pub struct Selection<'a, T: Element> {
    pub values: &'a [T],
    pub selected: Scatter<'a, T>,
    pub rejected: Option<Scatter<'a, T>>,
    pub count: Scatter<'a, u32>,
    /// How many of `values` count as one.
    pub width: u32,
    pub progress: &'a [AtomicU64],
}

/// A launch has a block for each tile.
#[derive(Debug, Params)]
pub struct Runs<'a, T: Element> {
    pub values: &'a [T],
    pub firsts: Scatter<'a, T>,
    pub lengths: Option<Scatter<'a, u32>>,
    pub count: Scatter<'a, u32>,
    pub progress: &'a [AtomicU64],
}

struct Tile<T: 'static, const ITEMS: usize> {
    staging: Staging<T, THREADS, ITEMS>,
    /// The index of its first element.
    first: u32,
    len: u32,
    /// The place in it of this thread's first item.
    own: u32,
    items: [T; ITEMS],
}

impl<T: Element, const ITEMS: usize> Tile<T, ITEMS> {
    const LEN: u32 = (THREADS * ITEMS) as u32;

    #[inline(always)]
    fn load(values: &[T], number: u32) -> Self {
        let (staging, first) = (staging!(T, THREADS, ITEMS), number * Self::LEN);
        let rest = &values[first as usize..];
        let len = rest.len().min(Self::LEN as usize) as u32;
        // The padding is a real element, since the user's operation sees it.
        let items = staging.load(rest, if len < Self::LEN { rest[0] } else { T::zeroed() });
        Self { staging, first, len, own: thread::index_in_block() * ITEMS as u32, items }
    }

    /// A bit for each of this thread's items that is no padding.
    #[inline(always)]
    fn real(&self) -> u32 {
        !(u32::MAX << self.len.saturating_sub(self.own).min(ITEMS as u32))
    }
}

/// Writes what `make` gives for each cell, from `start` on. A warp's places are aligned to 32, so that its stores fill
/// whole sectors.
#[inline(always)]
fn write_run<C: Element, T: Element>(
    output: Scatter<T>,
    start: u32,
    cells: &[Shared<C>],
    make: impl Fn(usize, C) -> T,
) {
    assert!(
        output.strides() == [1] && start as usize + cells.len() <= output.len(),
        "an output is as long as the input"
    );
    let mut place = thread::index_in_block().wrapping_sub(start % warp::SIZE) as usize % THREADS;
    while let Some(cell) = cells.get(place) {
        output.set(start as usize + place, make(place, cell.get()));
        place += THREADS;
    }
}

impl<T: Element> Selection<'_, T> {
    /// `prepare` gets the index of the tile's first element, while its items take no registers yet. What it returns gets this
    /// thread's items, and gives a bit for each that is selected.
    #[inline(always)]
    pub(crate) fn run<const ITEMS: usize, C: FnOnce(&[T; ITEMS]) -> u32>(&self, prepare: impl FnOnce(u32) -> C) {
        let progress = Progress::start(self.progress);
        let choose = prepare(progress.tile * Tile::<T, ITEMS>::LEN);
        let tile = Tile::<T, ITEMS>::load(self.values, progress.tile);
        let chosen = choose(&tile.items) & tile.real();
        let prefix = progress.scan(chosen.count_ones(), 0, u32::wrapping_add);
        let (start, count) = (prefix.before_tile, prefix.tile_total);

        // The rejected follow the selected, and the padding comes last.
        let (mut next, rejected) = (prefix.in_tile, count + tile.own);
        for item in 0..ITEMS {
            unroll!();
            let is_chosen = chosen & 1 << item != 0;
            let place = if is_chosen { next } else { rejected + item as u32 - next };
            tile::cell(&tile.staging, place).set(tile.items[item]);
            next += u32::from(is_chosen);
        }
        thread::sync_block();

        let write = |output, start, from: u32, count: u32| {
            write_run(output, start, &tile.staging[from as usize..][..count as usize], |_, value| value);
        };
        write(self.selected, start, 0, count);
        if let Some(rejected) = self.rejected {
            write(rejected, tile.first - start, count, tile.len - count);
        }
        if progress.is_last() && thread::index_in_block() == 0 {
            self.count.set(0, (start + count) / self.width);
        }
    }
}

impl<T: Element> Runs<'_, T> {
    /// Unless `TAKES_ANY`, `is_same` is shown only neighbours, and never the padding.
    #[inline(always)]
    pub(crate) fn run<const TAKES_ANY: bool>(&self, is_same: impl Fn(T, T) -> bool) {
        with_items!(T, ITEMS => self.find_runs::<ITEMS, TAKES_ANY>(is_same));
    }

    #[inline(always)]
    fn find_runs<const ITEMS: usize, const TAKES_ANY: bool>(&self, is_same: impl Fn(T, T) -> bool) {
        let progress = Progress::start(self.progress);
        let tile = Tile::<T, ITEMS>::load(self.values, progress.tile);
        let previous = match tile.own {
            0 => self.values[tile.first.saturating_sub(1) as usize],
            own => tile.staging[own as usize - 1].get(),
        };
        let before = |item: usize| if item == 0 { previous } else { tile.items[item - 1] };
        let followers = tile.real() & !u32::from(tile.first + tile.own == 0);
        let same = tile::mask::<ITEMS>(|item| {
            (TAKES_ANY || followers & 1 << item != 0) && is_same(before(item), tile.items[item])
        });
        let heads = tile.real() & !(same & followers);

        // How many runs have begun, and where the latest did.
        let own = [heads.count_ones(), heads.checked_ilog2().map_or(0, |item| tile.first + tile.own + item)];
        let prefix = progress.scan(own, [0; 2], |a, b| [a[0] + b[0], a[1].max(b[1])]);
        let ([start, latest], [count, latest_here]) = (prefix.before_tile, prefix.tile_total);

        // Where in the tile each run begins.
        let origins = shared!([[u16; THREADS]; ITEMS]).as_flattened();
        let (mut rest, mut next) = (heads, prefix.in_tile[0] + heads.count_ones());
        while let Some(item) = rest.checked_ilog2() {
            (rest, next) = (rest ^ 1 << item, next - 1);
            tile::cell(origins, next).set((tile.own + item) as u16);
        }
        thread::sync_block();

        let origins = &origins[..count as usize];
        write_run(self.firsts, start, origins, |_, origin| tile::cell(&tile.staging, origin.into()).get());
        // A run's length is known where the next one begins.
        if let (Some(lengths), [first, later @ ..]) = (self.lengths, origins) {
            write_run(lengths, start, later, |run, origin| u32::from(origin - origins[run].get()));
            if start > 0 && thread::index_in_block() == 0 {
                lengths.set(start as usize - 1, tile.first + u32::from(first.get()) - latest);
            }
        }
        if progress.is_last() && thread::index_in_block() == 0 {
            self.count.set(0, start + count);
            if let Some(lengths) = self.lengths {
                lengths.set((start + count - 1) as usize, tile.first + tile.len - latest.max(latest_here));
            }
        }
    }
}
