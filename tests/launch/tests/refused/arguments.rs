use launch_kernels::barriers::count_bytes;
use launch_kernels::params::copy_backwards;
use launch_kernels::saxpy;
use warpsmith::{Buffer, Grid, Module};

fn launch(module: &Module, grid: Grid, x: &Buffer<f32>, y: &mut Buffer<f32>, bytes: &Buffer<u8>, bins: &Buffer<u32>) {
    // A missing argument, a host slice, another element type, another value type.
    module.launch(saxpy, grid, (2.0, x));
    module.launch(saxpy, grid, (2.0, &[1.0_f32][..], y));
    module.launch(saxpy, grid, (2.0, bytes, y));
    module.launch(saxpy, grid, (2.0_f64, x, y));
    // A shared borrow for what the kernel writes.
    module.launch(saxpy, grid, (2.0, x, x));
    module.launch(count_bytes, grid, (bytes, bins, y));
    // An unsafe kernel through the safe launch.
    module.launch(copy_backwards, grid, (0_u64, 0_u64, 1));
}

fn main() {}
