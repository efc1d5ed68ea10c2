//! Lets the threads of a block store the same value to the same address with nothing to order them.
//!
//! Libraries do so when they clamp an index, or raise a flag from every thread. The outcome is the same in any order.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::stamp::{Cell, Judge, Layout, Stamp};
use crate::exec::{Class, Context, LANE_BITS, Mask, Shape, Targets, Word, first, lanes};

/// A history forgets its agreements when it has so many.
const MAX_AGREEMENTS: usize = 1 << 16;
const SPAN_BYTES: u64 = 4096;

/// The lanes of a store that cannot change memory.
#[derive(Clone, Copy, Default)]
pub(super) struct Redundant {
    /// They store what is there already.
    pub idle: Mask,
    /// They store the same as the first lane with their address, and enter the history with it.
    pub repeating: Mask,
}

/// The lanes of one store that have the same address as another.
#[derive(Default)]
pub(super) struct Duplicates {
    /// Those that have the same value as the first lane with their address.
    pub repeating: Mask,
    /// Those that have another value than the first lane, and those first lanes.
    pub clashing: Mask,
}

impl Duplicates {
    pub fn find(context: &Context, targets: &Targets, addresses: &[u64; 32], mask: Mask) -> Self {
        let mut found = Self::default();
        if targets.shape == Shape::Dense {
            return found;
        }
        // Only a lane whose hash another has had can repeat an address.
        let (mut seen, mut rest) = ([0u64; 16], 0);
        for lane in lanes(mask) {
            let hash = (addresses[lane].wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54) as usize;
            rest |= Mask::from(seen[hash / 64] >> (hash % 64) & 1 != 0) << lane;
            seen[hash / 64] |= 1 << (hash % 64);
        }
        let (flow, registers) = (&context.step.flow, &context.warp.registers);
        let unused = 64 - 8 * (targets.access.bytes / flow.stored.len() as u64);
        while rest != 0 {
            let address = addresses[first(rest)];
            let same = mask & lanes_where(|lane| addresses[lane] == address);
            let leader = first(same);
            for lane in lanes(same & !(1 << leader)) {
                let differs = |reg| (registers.get(reg, lane) ^ registers.get(reg, leader)) << unused != 0;
                if flow.stored.iter().copied().any(differs) {
                    found.clashing |= 1 << lane | 1 << leader;
                } else {
                    found.repeating |= 1 << lane;
                }
            }
            rest &= !same;
        }
        found
    }
}

/// Tests all 32 lanes, in a way that vectorizes.
#[inline(always)]
pub(super) fn lanes_where(test: impl Fn(usize) -> bool) -> Mask {
    (0..32).fold(0, |mask, lane| mask | if test(lane) { LANE_BITS[lane] } else { 0 })
}

/// The lanes for which the present store, which has yet to happen, leaves memory as it is.
pub(super) fn unchanged(context: &Context, targets: &Targets) -> Mask {
    let (stored, registers) = (&context.step.flow.stored, &context.warp.registers);
    let size = targets.access.bytes as usize / stored.len();
    let mut same = Mask::MAX;
    for (index, &reg) in stored.iter().enumerate() {
        same &= if reg.class == Class::Wide {
            let (old, new) = (targets.load(index * size, size, |bits| bits), u64::row(registers, reg));
            lanes_where(|lane| (old[lane] ^ new[lane]) << (64 - 8 * size) == 0)
        } else {
            let (old, new) = (targets.load(index * size, size, |bits| bits as u32), u32::row(registers, reg));
            lanes_where(|lane| (old[lane] ^ new[lane]) << (32 - 8 * size) == 0)
        };
        if same == 0 {
            break;
        }
    }
    same
}

/// Lanes of one warp that have stored together.
#[derive(Clone, Copy)]
struct Writers {
    /// The stamp that lane 0 would have.
    stamp: Stamp,
    lanes: Mask,
}

impl Writers {
    /// The lane that made `write`, and its `peers`.
    fn new(layout: Layout, write: Stamp, peers: Mask) -> Self {
        let lane = layout.thread_of(write) % 32;
        Self { stamp: write - u64::from(lane) * layout.lane(), lanes: peers | 1 << lane }
    }

    fn stamps(self, layout: Layout) -> impl Iterator<Item = Stamp> {
        lanes(self.lanes).map(move |lane| self.stamp + lane as u64 * layout.lane())
    }

    fn is_in_warp_of(self, layout: Layout, access: Stamp) -> bool {
        let warp = |stamp| (layout.block_of(stamp), layout.thread_of(stamp) / 32);
        warp(self.stamp) == warp(access)
    }

    fn has_thread_of(self, layout: Layout, access: Stamp) -> bool {
        self.is_in_warp_of(layout, access) && self.lanes >> (layout.thread_of(access) % 32) & 1 != 0
    }
}

/// Threads that have stored the same in a cell, each with its latest write.
#[derive(Clone)]
struct Agreement {
    /// It counts only while this is the write that the cell holds.
    latest: Stamp,
    writers: Vec<Writers>,
}

#[derive(Default)]
pub(super) struct Agreements {
    by_offset: FxHashMap<u64, Agreement>,
    /// The spans in which some were dropped. There, any thread of the block that wrote a cell may be among its writers.
    forgotten: FxHashSet<u64>,
}

impl Agreements {
    pub fn clear(&mut self) {
        self.by_offset.clear();
        self.forgotten.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.by_offset.is_empty()
    }

    fn insert(&mut self, offset: u64, agreement: Agreement) {
        if self.by_offset.len() >= MAX_AGREEMENTS {
            self.forgotten.extend(self.by_offset.drain().map(|(offset, _)| offset / SPAN_BYTES));
        }
        self.by_offset.insert(offset, agreement);
    }

    fn may_have_forgotten(&self, judge: &Judge, offset: u64, write: Stamp) -> bool {
        self.forgotten.contains(&(offset / SPAN_BYTES)) && judge.is_same_block(write)
    }

    /// The cells in `range` are cut from `old` bytes each to `new`.
    pub fn divide(&mut self, range: Range<u64>, old: usize, new: usize) {
        for offset in range.step_by(old) {
            let Some(agreement) = self.by_offset.get(&offset).cloned() else { continue };
            self.by_offset.extend((offset..offset + old as u64).step_by(new).map(|part| (part, agreement.clone())));
        }
    }

    /// Enters the read `own`, which nothing orders after `earlier`, if it follows another write of the same value.
    #[cold]
    pub fn read(
        &self,
        judge: &Judge,
        (offset, cell): (u64, &mut Cell),
        [earlier, own]: [Stamp; 2],
    ) -> Result<(), Stamp> {
        let layout = judge.layout();
        let agreement = self.by_offset.get(&offset).filter(|it| it.latest == earlier);
        let writers = agreement.map_or(&[][..], |it| &it.writers);
        let is_definite = writers.iter().any(|it| it.has_thread_of(layout, own))
            || self.may_have_forgotten(judge, offset, earlier)
            || writers.iter().flat_map(|it| it.stamps(layout)).any(|write| judge.follows(write, own));
        is_definite.then(|| cell.others[1] = own).ok_or(earlier)
    }

    /// Enters the write `own` with those of its `peers`, or returns the access that it races with. It `is_idle` if it
    /// stores what is there already. Any other must follow all the equal writes, save those that its peers replace.
    #[cold]
    pub fn write(
        &mut self,
        judge: &Judge,
        (offset, cell): (u64, &mut Cell),
        (own, peers): (Stamp, Mask),
        is_idle: bool,
    ) -> Result<(), Stamp> {
        let layout = judge.layout();
        let (group, mut after) = (Writers::new(layout, own, peers), *cell);
        let is_open = |it: &&mut Agreement| it.latest == cell.write && !judge.is_before_barrier(it.latest);
        let is_forgotten = self.may_have_forgotten(judge, offset, cell.write);
        let agreement = self.by_offset.get_mut(&offset).filter(is_open);
        if (agreement.is_some() || is_forgotten) && peers != 0 && group.has_thread_of(layout, cell.write) {
            after.write = 0;
        }
        let rival = (agreement.iter().flat_map(|it| &it.writers).flat_map(|it| it.stamps(layout)))
            .find(|&write| !group.has_thread_of(layout, write) && !judge.is_harmless(write, own));
        match rival.map_or_else(|| judge.visit(&mut after, own), Err) {
            Ok(()) if peers == 0 => _ = self.by_offset.remove(&offset),
            Ok(()) => self.insert(offset, Agreement { latest: own, writers: vec![group] }),
            // Blocks run on several cores, so what one of them finds in global memory may depend on timing.
            Err(earlier) if is_idle && judge.is_same_block(earlier) => {
                let only = Some(cell.write).filter(|&write| write != 0).map(|write| Writers::new(layout, write, 0));
                let mut writers = agreement.map_or_else(|| Vec::from_iter(only), |it| std::mem::take(&mut it.writers));
                writers.retain_mut(|it| {
                    it.lanes &= if it.is_in_warp_of(layout, own) { !group.lanes } else { Mask::MAX };
                    it.lanes != 0
                });
                writers.push(group);
                self.insert(offset, Agreement { latest: own, writers });
                after.write = own;
            }
            Err(earlier) => return Err(earlier),
        }
        *cell = after;
        Ok(())
    }
}
