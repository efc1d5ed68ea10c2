//! Follows values that were read from unwritten memory, or from a lane that took no part in a shuffle.
//!
//! Reading one is no fault: Rust copies padding, and compilers load ahead of a test. Using one is: as a condition, an
//! address or an operand of an atomic, or by writing it to global memory, unless it may be padding that is only copied.
//! A warp pays for this only while it holds such a value. This file follows them through memory and calls.

use rustc_hash::FxHashMap;

use super::Check;
use super::races::describe;
use super::taint::{Cause, Mark, Origin, Taint};
use crate::FaultKind;
use crate::exec::{Context, Direction, Failure, Mask, Reg, Spot, Targets, WarpState, first, lanes};
use crate::flow::Rule;
use crate::memory::{MARKED, UNWRITTEN};
use crate::program::{CallSlot, Site};
use crate::types::{Space, SpaceExt};

/// The marks of the bytes of an aligned word. They share the origin of the last one that was stored.
struct Word {
    origin: Origin,
    bits: [u8; 4],
    is_firm: [bool; 4],
}

/// The undefined values that a block has stored in shared and local memory, by generic address and thread. An entry
/// counts only for bytes whose state is [`MARKED`], so none has to be removed.
#[derive(Default)]
pub(crate) struct Undefined(FxHashMap<(u64, u32), Word>);

/// A byte's generic address, and its thread if it is on a stack.
type Key = (u64, u32);

fn key(warp: &WarpState, space: Space, address: u64, lane: usize) -> Key {
    (address | space.window(), if space == Space::Local { (32 * warp.position.slot + lane) as u32 } else { 0 })
}

impl Undefined {
    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    fn get(&self, (address, thread): Key) -> Option<Mark> {
        let (word, at) = (self.0.get(&(address / 4, thread))?, address as usize % 4);
        Some(Mark { origin: word.origin, is_firm: word.is_firm[at], bits: word.bits[at].into() })
    }

    fn insert(&mut self, (address, thread): Key, Mark { origin, is_firm, bits }: Mark) {
        let word = self.0.entry((address / 4, thread)).or_insert(Word { origin, bits: [0; 4], is_firm: [false; 4] });
        let at = address as usize % 4;
        (word.origin, word.bits[at], word.is_firm[at]) = (origin, bits as u8, is_firm);
    }

    /// The mark of each byte of the arguments or results of a call. Mostly there is nothing.
    pub fn collect(&self, warp: &mut WarpState, lane: usize, places: &[CallSlot]) -> Vec<Option<Mark>> {
        let mut marks = Vec::new();
        if self.0.is_empty() && !warp.taints.is_active() {
            return marks;
        }
        for &place in places {
            match place {
                CallSlot::Register { reg, bytes } => {
                    let mark = warp.taints.get(warp.registers.window, reg).mark(lane);
                    marks.extend((0..bytes).map(|index| mark?.byte(index)));
                }
                CallSlot::Frame { offset, bytes } => {
                    let start = warp.registers.get(Reg::FRAME, lane) + offset;
                    marks.extend((start..start + bytes).map(|address| {
                        let is_marked = warp.local.states(lane, address, 1)[0] == MARKED;
                        is_marked.then(|| self.get(key(warp, Space::Local, address, lane)))?
                    }));
                }
            }
        }
        marks
    }

    /// The reverse of [`collect`](Self::collect), once the values are delivered.
    pub fn deliver(&mut self, warp: &mut WarpState, lane: usize, places: &[CallSlot], mut marks: &[Option<Mark>]) {
        for &place in places {
            let Some((own, rest)) = marks.split_at_checked(place.bytes() as usize) else { return };
            marks = rest;
            match place {
                CallSlot::Register { reg, .. } => {
                    let mark = Mark::of_bytes(own.iter().copied()).and_then(|mark| mark.in_register(reg.class));
                    warp.taints.set(warp.registers.window, reg, Taint::new(1 << lane, |_| mark), 1 << lane);
                }
                CallSlot::Frame { offset, .. } => {
                    let addresses = warp.registers.get(Reg::FRAME, lane) + offset..;
                    for (address, mark) in addresses.zip(own).filter_map(|(address, mark)| Some((address, (*mark)?))) {
                        warp.local.states(lane, address, 1)[0] = MARKED;
                        self.insert(key(warp, Space::Local, address, lane), mark);
                    }
                }
            }
        }
    }
}

/// The mark of a byte whose state is [`MARKED`].
pub(super) fn stored_at(context: &Context, space: Space, address: u64, lane: usize) -> Option<Mark> {
    context.checks.as_ref()?.undefined.get(key(context.warp, space, address, lane))
}

/// A load leaves `reg` with these marks in the lanes of `mask`.
pub(super) fn load(
    context: &mut Context,
    reg: Reg,
    mask: Mask,
    mut mark: impl FnMut(&mut Context, usize) -> Option<Mark>,
) {
    let taint = Taint::new(mask, |lane| mark(context, lane)?.in_register(reg.class));
    context.warp.taints.set(context.warp.registers.window, reg, taint, mask);
}

/// Looks at the values that a store or an atomic writes.
pub(super) fn store(context: &mut Context, targets: &Targets, addresses: &[u64; 32], mask: Mask) {
    let (step, space) = (context.step, targets.area.space);
    let size = (targets.access.bytes / step.flow.sources.len().max(1) as u64).min(8);
    for (offset, &(_, reg)) in (0..).map(|index| index * size).zip(&step.flow.sources) {
        let Some(reg) = reg else { continue };
        let taint = context.taint(reg).within(mask);
        if targets.access.direction == Direction::Update {
            // An atomic may exchange a value that has padding.
            context.require_defined(reg, taint.whole | taint.firm, step.site, "given to an atomic");
        }
        if step.flow.rule != Rule::Store {
            continue;
        }
        for (lane, index) in lanes(taint.lanes).flat_map(|lane| (0..size).map(move |index| (lane, index))) {
            let Some(mark) = taint.mark(lane).and_then(|mark| mark.byte(index)) else { continue };
            if space != Space::Global {
                targets.mark_lane(lane, offset + index, 1, MARKED);
                let key = key(context.warp, space, addresses[lane] + offset + index, lane);
                context.checks.iter_mut().for_each(|checks| checks.undefined.insert(key, mark));
            } else if mark.is_firm {
                suspect(context, &mark.origin, Some((context.spot(lane), "written to global memory")));
            } else if mark.bits == 0xff {
                // The copy is as unwritten as the original, so a later use of it is still found.
                targets.mark_lane(lane, offset + index, 1, UNWRITTEN);
            }
        }
    }
}

/// Notes the block's first use of an undefined value: where it was, if not in the read itself, and what it was.
#[cold]
pub(super) fn suspect(context: &mut Context, origin: &Origin, used: Option<(Spot, &str)>) {
    let check = if let Cause::Absent(_) = origin.cause { Check::WarpMasks } else { Check::Uninitialized };
    if !context.plan.options.has(check) {
        return;
    }
    let Some(suspicion @ None) = context.checks.as_mut().map(|checks| &mut checks.suspicion) else { return };
    let (kind, read) = match origin.cause {
        Cause::Unwritten { space, offset, len, bytes } => {
            (FaultKind::Uninitialized, format!("uninitialized read of {}", describe(space, offset, len, bytes)))
        }
        Cause::Absent(lane) => {
            (FaultKind::WarpMask, format!("a shuffle reads lane {lane}, which has exited or is not in its mask"))
        }
    };
    let failure = match used {
        Some((spot, how)) => Failure::new(kind, 0, format!("{read}; the value is {how}")).with("the use".into(), spot),
        None => Failure::new(kind, 0, format!("{read}, by an atomic")),
    };
    *suspicion = Some(context.plan.fault(failure, origin.spot));
}

impl Context<'_> {
    pub fn taint(&self, reg: Reg) -> Taint {
        self.warp.taints.get(self.warp.registers.window, reg)
    }

    /// The lanes of `mask` use `reg` in a way that needs its value.
    pub fn require_defined(&mut self, reg: Reg, mask: Mask, site: Site, how: &str) {
        let undefined = self.warp.taints.lanes(self.warp.registers.window, reg) & mask;
        let lane = first(undefined);
        if undefined != 0
            && let Some(mark) = self.taint(reg).mark(lane)
        {
            let spot = Spot { site: self.plan.locate(site, self.caller), ..self.spot(lane) };
            suspect(self, &mark.origin, Some((spot, how)));
        }
    }
}
