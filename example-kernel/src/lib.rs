//! Three GPU kernels. `example-host` compiles, launches and checks them.
#![no_std]

use warpsmith_device::atomic::{AtomicU32, Ordering};
use warpsmith_device::{DeviceCopy, Disjoint, kernel, reflect, shared, thread, warp};

/// `y += a * x`, an element per thread.
#[kernel]
pub fn saxpy(a: f32, x: &[f32], mut y: Disjoint<f32>) {
    if let Some((i, y)) = y.own() {
        *y += a * x[i];
    }
}

const WARPS: usize = 8;

/// Adds the wrapping sum of `values` to `total[0]`, with one atomic operation per block.
#[kernel(block = WARPS as u32 * warp::SIZE)]
pub fn block_sum(values: &[u32], total: &[AtomicU32]) {
    let warp_totals = shared!([u32; WARPS]);
    let t = thread::thread_idx().x;

    let sum = warp_sum(values.get(thread::global_x()).copied().unwrap_or(0));
    if warp::lane_id() == 0 {
        warp_totals[(t / warp::SIZE) as usize].set(sum);
    }
    thread::sync_block();

    if t < warp::SIZE {
        let sum = warp_sum(if (t as usize) < WARPS { warp_totals[t as usize].get() } else { 0 });
        if t == 0 {
            total[0].fetch_add(sum, Ordering::Relaxed);
        }
    }
}

/// Each target gets only one of the two arms.
fn warp_sum(value: u32) -> u32 {
    if reflect!("__CUDA_ARCH") >= 800 {
        warp::redux_add(value)
    } else {
        [16, 8, 4, 2, 1].into_iter().fold(value, |sum, step| sum.wrapping_add(warp::shuffle_xor(sum, step)))
    }
}

/// The part of the complex plane that a picture shows. Host and device share the type and its methods.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
pub struct View {
    /// The point at the top left.
    pub corner: [f32; 2],
    /// The distance between pixels.
    pub step: f32,
    /// The pixels in a row.
    pub width: u32,
    /// The iterations after which a point counts as inside the set.
    pub limit: u32,
}

impl View {
    /// How many iterations a pixel's point takes to escape, or `limit`.
    pub fn escape_time(&self, pixel: u32) -> u32 {
        let re = self.corner[0] + (pixel % self.width) as f32 * self.step;
        let im = self.corner[1] - (pixel / self.width) as f32 * self.step;
        let (mut x, mut y, mut count) = (0.0, 0.0, 0);
        while count < self.limit && x * x + y * y <= 4.0 {
            (x, y) = (x * x - y * y + re, 2.0 * x * y + im);
            count += 1;
        }
        count
    }
}

/// The Mandelbrot set's escape times, a pixel per thread.
#[kernel]
pub fn mandelbrot(view: View, mut times: Disjoint<u32>) {
    if let Some((pixel, time)) = times.own() {
        *time = view.escape_time(pixel as u32);
    }
}
