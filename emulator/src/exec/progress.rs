//! Tells threads that wait from threads that work. It reads no clock, so it decides the same in every run.

use std::collections::VecDeque;
use std::hash::Hasher;

use rustc_hash::FxHashSet;

/// A poll that is surely part of a wait counts as this many.
const SURE_POLLS: u32 = 4;
/// A block that polls global memory in this many time slices, and writes none, may be waiting for one that has not started.
const PATIENCE: u32 = 4;
/// A loop that polls up to this many addresses in global memory is seen to do so in its second round.
const POLLED_ADDRESSES: usize = 64;

/// Addresses in global memory that were read in a way that could be a poll.
#[derive(Default)]
struct Reads {
    latest: VecDeque<u64>,
    /// One that is kept twice as long as the one before it, so that a loop of any length comes back to it in the end.
    kept: Option<u64>,
    count: u64,
}

impl Reads {
    fn contains(&self, address: u64) -> bool {
        self.kept == Some(address) || self.latest.contains(&address)
    }

    fn add(&mut self, address: u64) {
        self.latest.truncate(POLLED_ADDRESSES - 1);
        self.latest.push_front(address);
        self.count += 1;
        if self.count.is_power_of_two() {
            self.kept = Some(address);
        }
    }

    fn clear(&mut self) {
        self.latest.clear();
        (self.kept, self.count) = (None, 0);
    }
}

/// Signs of progress, and of waiting, in one time slice.
#[derive(Default)]
pub(crate) struct Activity {
    /// How often the running warp has polled in its turn.
    pub polls: u32,
    /// Whether one of those was surely part of a wait.
    pub is_waiting: bool,
    pub polled_global: bool,
    pub wrote_global: bool,
    /// Whether a warp has come to an instruction that needs the block's turn.
    pub is_at_gate: bool,
    /// The last addresses that were read in a way that could be a poll.
    recent: [u64; 4],
    /// A loop may poll many addresses, and one iteration may take several time slices.
    global: Reads,
}

impl Activity {
    /// A thread has failed to take a lock, or asked to sleep.
    pub fn poll(&mut self, is_global: bool) {
        self.polls = self.polls.saturating_add(SURE_POLLS);
        self.is_waiting = true;
        self.polled_global |= is_global;
    }

    /// A volatile or atomic read, which is a poll if it repeats a recent one.
    #[inline]
    pub fn read(&mut self, is_global: bool, address: u64) {
        let [a, b, c, _] = self.recent;
        if self.recent.contains(&address) || (is_global && self.global.contains(address)) {
            self.polls = self.polls.saturating_add(1);
            self.polled_global |= is_global;
        } else {
            self.recent = [address, a, b, c];
            if is_global {
                self.global.add(address);
            }
        }
    }
}

/// Watches one block while global memory stays the same.
#[derive(Default)]
pub(super) struct Watch {
    polling_slices: u32,
    /// What the last time slice left in [`Activity::global`].
    global: Reads,
    /// How many instructions the block had executed at the last look, or when global memory changed.
    looked_at: u64,
    states: FxHashSet<u64>,
    /// Whether it has come back to an earlier state, and so would for ever.
    pub is_circling: bool,
    pub has_polled_global: bool,
}

impl Watch {
    pub fn reset(&mut self, steps: u64) {
        (self.polling_slices, self.looked_at, self.is_circling, self.has_polled_global) = (0, steps, false, false);
        self.states.clear();
        self.global.clear();
    }

    pub fn begin_slice(&mut self) -> Activity {
        Activity { global: std::mem::take(&mut self.global), ..Activity::default() }
    }

    /// Records a time slice, and says whether [`look`](Self::look) is due, at most every `interval` instructions.
    pub fn note(&mut self, activity: &mut Activity, steps: u64, interval: u64) -> bool {
        if activity.wrote_global {
            self.reset(steps);
            return false;
        }
        self.global = std::mem::take(&mut activity.global);
        self.polling_slices = self.polling_slices.saturating_add(activity.polled_global.into());
        self.has_polled_global |= activity.polled_global;
        steps - self.looked_at >= interval
    }

    pub fn look(&mut self, steps: u64, state: u64) {
        (self.looked_at, self.is_circling) = (steps, !self.states.insert(state));
    }

    pub fn is_waiting(&self) -> bool {
        self.is_circling || self.polling_slices >= PATIENCE
    }
}

/// A hash that is quick on the kilobytes of a warp's registers.
#[derive(Default)]
pub(super) struct Fingerprint(u64);

impl Hasher for Fingerprint {
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        for word in words.iter().copied().map(u64::from_le_bytes).chain(rest.iter().copied().map(u64::from)) {
            let product = u128::from(self.0 ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
            self.0 = product as u64 ^ (product >> 64) as u64;
        }
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
