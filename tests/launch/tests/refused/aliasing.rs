use launch_kernels::params::copy_backwards;
use launch_kernels::saxpy;
use warpsmith::{Buffer, Grid, Module};

fn one_buffer_read_and_written(module: &Module, mut y: Buffer<f32>) {
    _ = module.launch(saxpy, Grid::cover(1), (2.0, &y, &mut y));
}

fn unsafe_kernel_without_unsafe(module: &Module) {
    _ = module.launch_unsafe(copy_backwards, Grid::cover(1), (0_u64, 0_u64, 1));
}

fn main() {}
