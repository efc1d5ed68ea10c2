use warpsmith_device::atomic::{AtomicF32, AtomicU32, Ordering};
use warpsmith_device::{Disjoint, Pod, dynamic_shared, kernel, shared, thread, warp};

/// The first row of the known faults: two barriers in place of one would let threads read too early.
#[kernel]
pub fn first_thread_writes(value: u32, mut out: Disjoint<u32>) {
    let cell = shared!(u32);
    let first = if thread::thread_idx().x == 0 {
        cell.set(value + thread::block_idx().x);
        true
    } else {
        false
    };
    thread::sync_block();
    let result = if first { 0 } else { cell.get() };
    if let Some((_, out)) = out.own() {
        *out = result;
    }
}

/// Each thread reads a cell before the barrier and again after its owner has changed it.
#[kernel(block = 96)]
pub fn pass_along(rounds: u32, mut out: Disjoint<u32>) {
    let cells = shared!([u32; 96]);
    let t = thread::thread_idx().x as usize;
    cells[t].set(t as u32);
    thread::sync_block();
    for _ in 0..rounds {
        let taken = cells[(t + 37) % 96].get();
        thread::sync_block();
        cells[t].set(taken);
        thread::sync_block();
    }
    if let Some((_, out)) = out.own() {
        *out = cells[t].get();
    }
}

#[kernel]
pub fn shuffle_after_branch(mut out: Disjoint<u64>) {
    let lane = warp::lane_id();
    let mine = if lane == 0 { 1 << 40 } else { u64::from(lane) };
    let theirs = warp::shuffle_xor(mine, 1);
    if let Some((_, out)) = out.own() {
        *out = if lane == 0 { theirs + 100 } else { theirs };
    }
}

fn reversed<T: Pod, const N: usize>(value: T) -> T {
    let cells = shared!([T; N]);
    let t = thread::thread_idx().x as usize;
    cells[t].set(value);
    thread::sync_block();
    cells[N - 1 - t].get()
}

fn cell<T: Pod, const TAG: u32>() -> &'static warpsmith_device::Shared<T> {
    shared!(T)
}

/// One array for each instantiation, and the same one for each call of an instantiation.
#[kernel(block = 64)]
pub fn generic_shared(mut out: Disjoint<[u64; 5]>) {
    let t = thread::thread_idx().x;
    if t == 0 {
        cell::<u32, 1>().set(11);
        cell::<u32, 2>().set(22);
    }
    let (small, large) = (reversed::<u8, 64>(t as u8), reversed::<[u64; 2], 64>([t.into(), 1 << 50]));
    if let Some((_, out)) = out.own() {
        *out = [small.into(), large[0], large[1], cell::<u32, 1>().get().into(), cell::<u32, 2>().get().into()];
    }
}

/// Fills all of the dynamic shared memory, and sums it the other way round.
#[kernel]
pub fn sum_dynamic(mut out: Disjoint<[u64; 2]>) {
    let (cells, beside) = (dynamic_shared::<u32>(), shared!(u32));
    let (t, threads) = (thread::thread_idx().x as usize, thread::block_dim().x as usize);
    beside.set(7);
    for i in (t..cells.len()).step_by(threads) {
        cells[i].set(i as u32);
    }
    thread::sync_block();
    if let Some((_, out)) = out.own() {
        *out = [cells.iter().map(|cell| u64::from(cell.get())).sum(), beside.get().into()];
    }
}

#[kernel(block = 128)]
pub fn count_bytes(bytes: &[u8], bins: &[AtomicU32], total: &[AtomicF32]) {
    let local = shared!([u32; 4]);
    let t = thread::thread_idx().x as usize;
    if t < 4 {
        local[t].set(0);
    }
    thread::sync_block();
    if let Some(&byte) = bytes.get(thread::global_x()) {
        local[usize::from(byte) % 4].fetch_add(1);
        total[0].fetch_add(byte.into(), Ordering::Relaxed);
    }
    thread::sync_block();
    if t < 4 {
        bins[t].fetch_add(local[t].get(), Ordering::SeqCst);
    }
}
