use core::ops::Mul;

use warpsmith_device::{DeviceCopy, Disjoint, kernel, reflect, shared, thread, warp};

#[kernel(
    block = N,
    requires(x.len() == out.len(), x.len() % N == 0),
    instances(T = [f32, u64], N = [32, 64]),
    instances(T = core::primitive::i8, N = { 2 * 16 }, name = "scale_bytes", min_sm = 80)
)]
pub fn scale<T, const N: usize>(factor: T, x: &[T], mut out: Disjoint<T>)
where
    T: DeviceCopy + Mul<Output = T>,
{
    if let Some((i, out)) = out.own() {
        *out = factor * x[i];
    }
}

#[kernel(min_sm = 80, name = "warp_sums")]
pub fn needs_ampere(mut out: Disjoint<u32>) {
    let sum = warp::redux_add(warp::lane_id());
    if let Some((_, out)) = out.own() {
        *out = sum;
    }
}

fn through_tile<const N: usize>() -> u32 {
    let tile = shared!([u32; N]);
    tile[N - 1 - thread::thread_idx().x as usize].set(N as u32);
    thread::sync_block();
    tile[N - 1].get()
}

/// Both tiles together would be more than a kernel may have.
#[kernel(block = 32)]
pub fn tile_by_target(mut out: Disjoint<u32>) {
    let size = if reflect!("__CUDA_ARCH") >= 800 { through_tile::<12_000>() } else { through_tile::<6_000>() };
    if let Some((_, out)) = out.own() {
        *out = size;
    }
}
