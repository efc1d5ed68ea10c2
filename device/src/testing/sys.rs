//! Stands for `sys` in a host build with the feature `testing`. The functions here work in a thread that
//! [`testing`](crate::testing) has started. In any other they panic, as all the rest do.
//!
//! The host counts as the oldest target, so the library needs only that target's instructions.

#[path = "../sys.rs"]
mod without_gpu;

use core::any::TypeId;
use core::ffi::CStr;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

pub use without_gpu::*;

use crate::testing::{Meeting, Thread, stop_if_failed};
use crate::warp::SIZE;

const OLDEST_SM: u32 = 50;

macro_rules! on_host {
    ($(fn $name:ident($thread:pat $(, $argument:ident: $type:ty)*) $(-> $result:ty)? $body:block)*) => {$(
        /// # Safety
        /// That of the instruction or marker of the same name.
        #[track_caller]
        pub unsafe fn $name($($argument: $type),*) $(-> $result)? {
            match Thread::current() {
                Some($thread) => $body,
                // SAFETY: it only panics.
                None => unsafe { without_gpu::$name($($argument),*) },
            }
        }
    )*};
}

on_host! {
    fn thread_idx_x(thread) -> u32 { thread.position().x }
    fn thread_idx_y(thread) -> u32 { thread.position().y }
    fn thread_idx_z(thread) -> u32 { thread.position().z }
    fn block_idx_x(thread) -> u32 { thread.block.shape.index.x }
    fn block_idx_y(thread) -> u32 { thread.block.shape.index.y }
    fn block_idx_z(thread) -> u32 { thread.block.shape.index.z }
    fn block_dim_x(thread) -> u32 { thread.block.shape.size.x }
    fn block_dim_y(thread) -> u32 { thread.block.shape.size.y }
    fn block_dim_z(thread) -> u32 { thread.block.shape.size.z }
    fn grid_dim_x(thread) -> u32 { thread.block.shape.grid.x }
    fn grid_dim_y(thread) -> u32 { thread.block.shape.grid.y }
    fn grid_dim_z(thread) -> u32 { thread.block.shape.grid.z }
    fn lane_id(thread) -> u32 { thread.index % SIZE }
    fn dynamic_shared_bytes(thread) -> u32 { thread.block.shape.shared_bytes }

    fn target_sm(_) -> u32 { OLDEST_SM }
    fn reflect(_, _key: *const u8) -> i32 { 0 }
    fn is_whole_warp(_) -> bool { false }
    fn is_whole_block(_) -> bool { false }

    fn aligned_barrier(thread, _id: u32) { vote_in_block(&thread, "`sync_block`", true); }
    fn aligned_barrier_count(thread, _id: u32, vote: bool) -> u32 {
        vote_in_block(&thread, "`sync_block_count`, or a reduction or scan of the block", vote)
    }
    fn aligned_barrier_all(thread, _id: u32, vote: bool) -> bool { vote_in_block(&thread, "`sync_block_all`", !vote) == 0 }
    fn aligned_barrier_any(thread, _id: u32, vote: bool) -> bool { vote_in_block(&thread, "`sync_block_any`", vote) != 0 }

    fn active_mask(thread) -> u32 { 1 << (thread.index % SIZE) }
    fn sync_warp(thread, lanes: u32) { vote_in_warp(&thread, "`warp::sync`", lanes, true); }
    // Most operations start with a ballot, which finds the lanes that have not returned.
    fn ballot(thread, lanes: u32, vote: bool) -> u32 { vote_in_warp(&thread, "a warp operation", lanes, vote) }
    fn vote_all(thread, lanes: u32, vote: bool) -> bool { vote_in_warp(&thread, "`warp::all`", lanes, !vote) == 0 }
    fn vote_any(thread, lanes: u32, vote: bool) -> bool { vote_in_warp(&thread, "`warp::any`", lanes, vote) != 0 }
    fn redux_add(thread, value: u32, lanes: u32) -> u32 {
        let values = thread.meet(Meeting::Warp { name: "`warp::redux_add`", lanes }, value);
        values.iter().flatten().fold(0, |sum, &value| sum.wrapping_add(value))
    }

    fn shuffle(thread, lanes: u32, value: u32, lane: u32, clamp: u32) -> u32 {
        Shuffle::Indexed.run(&thread, lanes, value, lane, clamp).unwrap_or(value)
    }
    fn shuffle_up(thread, lanes: u32, value: u32, delta: u32, clamp: u32) -> u32 {
        Shuffle::Up.run(&thread, lanes, value, delta, clamp).unwrap_or(value)
    }
    fn shuffle_down(thread, lanes: u32, value: u32, delta: u32, clamp: u32) -> u32 {
        Shuffle::Down.run(&thread, lanes, value, delta, clamp).unwrap_or(value)
    }
    fn shuffle_xor(thread, lanes: u32, value: u32, mask: u32, clamp: u32) -> u32 {
        Shuffle::Xor.run(&thread, lanes, value, mask, clamp).unwrap_or(value)
    }
    fn try_shuffle_up(thread, lanes: u32, value: u32, delta: u32, clamp: u32) -> u64 {
        Shuffle::Up.run(&thread, lanes, value, delta, clamp).map_or(value.into(), |below| 1 << 32 | u64::from(below))
    }

    fn dynamic_shared_memory(thread, align: usize, word_bytes: usize) -> *mut u8 {
        thread.block.memory.dynamic(thread.block.shape.shared_bytes as usize, align, word_bytes)
    }
    fn shared_address(_, place: *const u8) -> u32 {
        place.addr() as u32
    }
    fn load_quad(_, to: *mut [u32; 4], from: *const [u32; 4]) {
        stop_if_failed();
        // SAFETY: both are aligned quads, and all access to shared memory is atomic.
        unsafe { to.write((*from.cast::<[AtomicU32; 4]>()).each_ref().map(|word| word.load(Relaxed))) }
    }
    fn store_quad(_, to: *mut [u32; 4], from: *const [u32; 4]) {
        // SAFETY: as above.
        let (cells, words) = unsafe { (&*to.cast::<[AtomicU32; 4]>(), from.read()) };
        cells.iter().zip(words).for_each(|(cell, word)| cell.store(word, Relaxed));
    }

    fn vprintf(_, _format: *const u8, arguments: *const u8) -> i32 {
        // SAFETY: `print` is the one caller, and passes one C string.
        std::print!("{}", unsafe { CStr::from_ptr(arguments.cast::<*const core::ffi::c_char>().read()) }.to_string_lossy());
        1
    }
}

/// The marker `shared_memory`, which on the host must be told which call it is.
///
/// # Safety
/// The memory is used only by this thread, and so ends after its use.
#[track_caller]
pub unsafe fn shared_memory_of(site: TypeId, size: usize, align: usize) -> *mut u8 {
    match Thread::current() {
        Some(thread) => thread.block.memory.variable(site, size, align),
        // SAFETY: it only panics.
        None => unsafe { shared_memory(size, align) },
    }
}

/// How many threads vote `true`.
fn vote_in_block(thread: &Thread, name: &'static str, vote: bool) -> u32 {
    thread.meet(Meeting::Block { name }, vote.into()).iter().flatten().sum()
}

/// The lanes that vote `true`.
fn vote_in_warp(thread: &Thread, name: &'static str, lanes: u32, vote: bool) -> u32 {
    let votes = thread.meet(Meeting::Warp { name, lanes }, vote.into());
    (0..SIZE).zip(&*votes).fold(0, |mask, (lane, vote)| mask | vote.unwrap_or(0) << lane)
}

/// The modes of PTX's `shfl`.
#[derive(Clone, Copy)]
enum Shuffle {
    Indexed,
    Up,
    Down,
    Xor,
}

impl Shuffle {
    /// `None` if the source is out of range, or takes no part.
    fn run(self, thread: &Thread, lanes: u32, value: u32, operand: u32, clamp: u32) -> Option<u32> {
        let (own, operand, segment) = (thread.index % SIZE, operand % SIZE, (clamp >> 8) % SIZE);
        let bound = (own & segment) | ((clamp % SIZE) & !segment);
        let up_to_bound = |source: u32| (source <= bound).then_some(source);
        let (name, source) = match self {
            Self::Indexed => ("`shuffle`", up_to_bound((own & segment) | (operand & !segment))),
            Self::Up => ("`shuffle_up` or a scan", own.checked_sub(operand).filter(|&source| source >= bound)),
            Self::Down => ("`shuffle_down`", up_to_bound(own + operand)),
            Self::Xor => ("`shuffle_xor` or a reduction", up_to_bound(own ^ operand)),
        };
        let values = thread.meet(Meeting::Warp { name, lanes }, value);
        values[source? as usize]
    }
}
