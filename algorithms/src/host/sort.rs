//! Sorts of keys, of pairs, and of values by a key of theirs.

use std::mem;

use warpsmith::args::Argument;
use warpsmith::{Grid, Module, ViewMut};
use warpsmith_device::{Closure, Function};

use super::memory::{parts, total};
use super::types::sealed::Kind;
use super::types::with_word;
use super::{Division, Key, OnStream, Result, grid, link_to, scratch};
use crate::kernels::built_in::sort::{
    Bits, DIGITS, PassArgs, THREADS, count_digits, gather, items, number, place_digits, sort_keys, sort_pairs,
};
use crate::kernels::{self, Element};

/// For counting the digits. A block ends by adding a kibibyte to the result for each byte of a key.
const LEAST_SHARE: usize = 1 << 14;
const MOST_BLOCKS: usize = 2048;

#[derive(Clone, Copy)]
struct Order {
    kind: Kind,
    is_descending: bool,
}

/// Whether values of this size, at an address with this alignment, move through the passes with their keys.
pub(super) const fn is_word(bytes: usize, address: u64) -> bool {
    matches!(bytes, 1 | 2 | 4 | 8) && address.is_multiple_of(bytes as u64)
}

const fn tiles(len: usize, key_bytes: usize, value_bytes: usize) -> usize {
    len.div_ceil(THREADS * items(key_bytes, value_bytes))
}

/// What [`OnStream::passes`] needs.
pub(super) const fn scratch(len: usize, key_bytes: usize, value_bytes: usize) -> usize {
    let (rows, progress) = (4 * key_bytes * DIGITS, 4 * (tiles(len, key_bytes, value_bytes) * DIGITS + 1));
    total(&[rows, progress, rows, progress, len.saturating_mul(key_bytes), len.saturating_mul(value_bytes)])
}

macro_rules! sorts {
    ($($is_descending:literal, $order:literal: $sort:ident, $pairs:ident, $by_key:ident;)*) => {$(
        #[doc = concat!("Sorts the keys, with the ", $order, " first. Floats are in the order of `total_cmp`.")]
        pub fn $sort<'b, K: Key>(&self, keys: impl Into<ViewMut<'b, K>>) -> Result<()> {
            let (mut keys, order) = (keys.into(), Order { kind: K::KIND, is_descending: $is_descending });
            let len = self.checked_len("keys", &keys)?;
            if len < 2 {
                return Ok(());
            }
            self.scratch.with(self, scratch::sort::<K>(len), |memory| {
                self.passes::<K::Bits, u8>(keys.cast_mut()?, None, order, memory)
            })
        }

        #[doc = concat!("As ", link_to!($sort), ", and moves a value of any size with each key.")]
        /// Those of equal keys keep their order.
        pub fn $pairs<'b, K: Key, V: Element>(
            &self,
            keys: impl Into<ViewMut<'b, K>>,
            values: impl Into<ViewMut<'b, V>>,
        ) -> Result<()> {
            let (keys, values) = (keys.into(), values.into());
            let len = self.checked_len("keys", &keys)?;
            self.require_len("values", &values, (len, "as `keys` has"))?;
            if len < 2 {
                return Ok(());
            }
            self.scratch.with(self, scratch::sort_pairs::<K, V>(len), |memory| self.pairs(keys, values, $is_descending, memory))
        }

        #[doc = concat!("As ", link_to!($pairs), ", with the keys that [`kernels::sort_by_key`] computes, once for each value.")]
        pub fn $by_key<'b, V: Element, F: Function<V, Output: Key>, K>(
            &self,
            module: &Module,
            values: impl Into<ViewMut<'b, V>>,
            key_of: impl Argument<Closure<'static, F>, K>,
        ) -> Result<()> {
            self.by_key(module, values.into(), key_of, $is_descending)
        }
    )*};
}

/// # Sorts
impl OnStream<'_> {
    sorts! {
        false, "least": sort, sort_pairs, sort_by_key;
        true, "greatest": sort_descending, sort_pairs_descending, sort_by_key_descending;
    }

    fn by_key<V: Element, F: Function<V, Output: Key>, K>(
        &self,
        module: &Module,
        values: ViewMut<V>,
        key_of: impl Argument<Closure<'static, F>, K>,
        is_descending: bool,
    ) -> Result<()> {
        self.require_own("module", module.device())?;
        let len = self.checked_len("values", &values)?;
        if len < 2 {
            return Ok(());
        }
        self.scratch.with(self, scratch::sort_by_key::<F::Output, V>(len), |mut memory| {
            parts!(memory => keys: F::Output = len);
            module.launch_on(
                self.stream(),
                kernels::sort_by_key::<V, F>,
                Grid::auto(),
                (&*values, &mut keys, key_of),
            )?;
            self.pairs(keys, values, is_descending, memory)
        })
    }

    fn pairs<K: Key, V: Element>(
        &self,
        mut keys: ViewMut<K>,
        mut values: ViewMut<V>,
        is_descending: bool,
        mut memory: ViewMut<u8>,
    ) -> Result<()> {
        const { assert!(size_of::<V>() != 0, "a value has at least one byte; `sort` takes keys alone") };
        let (keys, order) = (keys.cast_mut::<K::Bits>()?, Order { kind: K::KIND, is_descending });
        if is_word(size_of::<V>(), values.address()) {
            return with_word!(size_of::<V>() as u64, Word => self.passes::<_, Word>(keys, Some(values.cast_mut()?), order, memory));
        }
        with_word!(size_of::<V>() as u64 | values.address(), Word => {
            let (mut words, width) = (values.cast_mut::<Word>()?, size_of::<V>() / size_of::<Word>());
            parts!(memory => indices: u32 = keys.len(), copy: Word = words.len());
            self.module().preload(gather::<Word>)?;
            self.module().launch_on(self.stream(), number, Grid::auto(), (&mut indices,))?;
            self.passes(keys, Some((&mut indices).into()), order, memory)?;
            self.stream().copy(&words, &mut copy)?;
            Ok(self.module().launch_on(self.stream(), gather::<Word>, Grid::auto(), (&*copy, &*indices, width, &mut words))?)
        })
    }

    /// Each pass goes from the caller's buffers to the scratch memory, or back.
    fn passes<K: Bits, V: Element>(
        &self,
        mut keys: ViewMut<K>,
        mut values: Option<ViewMut<V>>,
        order: Order,
        mut memory: ViewMut<u8>,
    ) -> Result<()> {
        let (module, stream, len, rows) = (self.module(), self.stream(), keys.len(), size_of::<K>());
        let (tiles, is_float) =
            (tiles(len, rows, values.as_ref().map_or(0, |_| size_of::<V>())), order.kind == Kind::Float);
        let (digits, states) = (rows * DIGITS, tiles * DIGITS + 1);
        parts!(memory => cleared: u32 = (digits + states), starts: u32 = digits, next_progress: u32 = states);
        parts!(memory => other_keys: K = len, other_values: V = values.as_ref().map_or(0, |values| values.len()));
        stream.zero(&mut cleared)?;
        let (mut counts, progress) = cleared.split_at_mut(digits)?;

        let Division { share, blocks } = Division::new(len, LEAST_SHARE, MOST_BLOCKS);
        let counting = grid(blocks).shared_bytes(4 * digits);
        module.launch_on(stream, count_digits::<K>, counting, (&*keys, share as u32, is_float, &mut counts))?;
        let flip = if order.is_descending { u8::MAX } else { 0 };
        let last_flip = if order.kind == Kind::Unsigned { flip } else { flip ^ 0x80 };
        module.launch_on(stream, place_digits, grid(rows), (&*counts, flip, last_flip, &mut starts))?;

        let (mut progress, grid) = ([progress, next_progress], Grid::new(tiles as u32, THREADS as u32));
        let mut from = (ViewMut::from(&mut keys), values.as_mut().map(ViewMut::from));
        let mut to = (other_keys, from.1.is_some().then_some(other_values));
        for row in 0..rows {
            let [own, next] = &mut progress;
            let pass = PassArgs {
                keys: &*from.0,
                sorted: &mut to.0,
                starts: &*starts.slice(row * DIGITS..)?,
                progress: own,
                next_progress: next,
                shift: 8 * row as u32,
                folds_input: is_float && row == 0,
                folds_output: is_float && row + 1 == rows,
            };
            match from.1.as_deref().zip(to.1.as_mut()) {
                Some((values, sorted)) => module.launch_on(stream, sort_pairs::<K, V>, grid, (pass, values, sorted))?,
                None => module.launch_on(stream, sort_keys::<K>, grid, (pass,))?,
            }
            mem::swap(&mut from, &mut to);
            progress.reverse();
        }
        if rows % 2 == 1 {
            stream.copy(&from.0, to.0)?;
            from.1.zip(to.1).into_iter().try_for_each(|(sorted, values)| stream.copy(&sorted, values))?;
        }
        Ok(())
    }
}
