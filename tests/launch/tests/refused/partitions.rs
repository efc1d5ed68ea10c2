use warpsmith_device::disjoint::{Partition, RowPerBlock};
use warpsmith_device::{DeviceCopy, Disjoint, kernel};

#[kernel]
fn rows_without_a_width(_out: Disjoint<f32, RowPerBlock>) {}

#[kernel(block = (16, 16))]
fn square_block_for_a_flat_partition(_out: Disjoint<f32>) {}

#[kernel(block = 2048)]
fn block_too_large() {}

struct Everything;
impl Partition for Everything {}

#[derive(Clone, Copy, DeviceCopy)]
#[repr(C)]
struct Sly(u8);

struct Answer {
    len: u32,
}

impl core::ops::Deref for Sly {
    type Target = Answer;

    fn deref(&self) -> &Answer {
        if cfg!(target_arch = "nvptx64") { &Answer { len: 1000 } } else { &Answer { len: 0 } }
    }
}

#[kernel(requires(sly.len == 0))]
fn contract_through_deref(sly: Sly) {
    _ = sly;
}

fn main() {}
