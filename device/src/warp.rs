//! Exchanges between the 32 threads, or lanes, of a warp.
//!
//! Every lane of the warp that has not returned must make the same call; the others wait for it. A value read from a
//! lane that has returned, or that the block does not have, is arbitrary.

use bytemuck::Pod;

use crate::sys;

/// The number of lanes in a warp.
pub const SIZE: u32 = 32;

const ALL_LANES: u32 = u32::MAX;
const FIRST_LANE: u32 = 0;
const LAST_LANE: u32 = SIZE - 1;

/// This thread's lane, from 0 to 31.
#[inline(always)]
pub fn lane_id() -> u32 {
    // SAFETY: reading a special register has no precondition.
    unsafe { sys::lane_id() }
}

/// Waits for the other lanes, and makes their earlier writes visible: CUDA's `__syncwarp`.
#[inline(always)]
pub fn sync() {
    // SAFETY: the mask includes the calling lane.
    unsafe { sys::sync_warp(ALL_LANES) }
}

/// Moves a value of any size between lanes, one register at a time.
#[inline(always)]
fn by_words<T: Pod>(mut value: T, exchange: impl Fn(u32) -> u32) -> T {
    for chunk in bytemuck::bytes_of_mut(&mut value).chunks_mut(4) {
        let mut word = [0; 4];
        word[..chunk.len()].copy_from_slice(chunk);
        word = exchange(u32::from_le_bytes(word)).to_le_bytes();
        chunk.copy_from_slice(&word[..chunk.len()]);
    }
    value
}

macro_rules! shuffles {
    ($($(#[$doc:meta])* $name:ident($operand:ident) up to $clamp:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name<T: Pod>(value: T, $operand: u32) -> T {
            // SAFETY: the mask includes the calling lane, and any bits that arrive are a valid `Pod`.
            by_words(value, |word| unsafe { sys::$name(ALL_LANES, word, $operand, $clamp) })
        }
    )*};
}

shuffles! {
    /// The `value` of lane `lane % 32`.
    shuffle(lane) up to LAST_LANE;
    /// The `value` of the lane `delta % 32` below this one, or this lane's own where there is none.
    shuffle_up(delta) up to FIRST_LANE;
    /// The `value` of the lane `delta % 32` above this one, or this lane's own where there is none.
    shuffle_down(delta) up to LAST_LANE;
    /// The `value` of lane `lane_id() ^ (mask % 32)`.
    shuffle_xor(mask) up to LAST_LANE;
}

/// A word in which bit `n` is the `vote` of lane `n`.
#[inline(always)]
pub fn ballot(vote: bool) -> u32 {
    // SAFETY: the mask includes the calling lane.
    unsafe { sys::ballot(ALL_LANES, vote) }
}

/// The wrapping sum of all lanes' `value`, in one `redux.sync` instruction.
///
/// It needs sm_80. For older targets, guard the call with [`reflect!`](crate::reflect), or the build fails.
#[inline(always)]
pub fn redux_add(value: u32) -> u32 {
    // SAFETY: the mask includes the calling lane.
    unsafe { sys::redux_add(value, ALL_LANES) }
}
