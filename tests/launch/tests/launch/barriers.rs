//! Barriers, shared memory, shuffles and atomics at run time.

use launch_kernels::barriers::*;
use warpsmith::Grid;

use crate::everywhere;

#[test]
fn all_threads_see_what_the_first_wrote_before_the_barrier() {
    everywhere(|device, module| {
        let mut out = device.zeros(3 * 200).unwrap();
        module.launch(first_thread_writes, Grid::new(3, 200), (50, &mut out)).unwrap();
        let expected: Vec<u32> = (0..600).map(|i| if i % 200 == 0 { 0 } else { 50 + i / 200 }).collect();
        assert_eq!(out.download().unwrap(), expected);
    });
}

#[test]
fn a_load_stays_behind_its_barrier() {
    everywhere(|device, module| {
        let mut out = device.zeros(96).unwrap();
        module.launch(pass_along, Grid::cover(96), (5, &mut out)).unwrap();
        assert_eq!(out.download().unwrap(), (0..96).map(|t| (t + 5 * 37) % 96).collect::<Vec<_>>());
    });
}

#[test]
fn lanes_that_branched_meet_in_one_shuffle() {
    everywhere(|device, module| {
        let mut out = device.zeros(32).unwrap();
        module.launch(shuffle_after_branch, Grid::new(1, 32), (&mut out,)).unwrap();
        let expected: Vec<u64> = [101, 1 << 40].into_iter().chain((2..32).map(|lane| lane ^ 1)).collect();
        assert_eq!(out.download().unwrap(), expected);
    });
}

#[test]
fn each_instantiation_has_its_own_shared_memory() {
    everywhere(|device, module| {
        let mut out = device.zeros(64).unwrap();
        module.launch(generic_shared, Grid::cover(64), (&mut out,)).unwrap();
        assert_eq!(out.download().unwrap(), (0..64).rev().map(|t| [t, t, 1 << 50, 11, 22]).collect::<Vec<_>>());
    });
}

#[test]
fn dynamic_shared_memory_has_the_size_of_the_launch() {
    everywhere(|device, module| {
        let most = if module.target() == "sm_61" { 40_000 } else { 60_000 };
        for bytes in [0, 3, 1001, most] {
            let mut out = device.zeros(1).unwrap();
            module.launch(sum_dynamic, Grid::new(1, 64).shared_bytes(bytes), (&mut out,)).unwrap();
            assert_eq!(out.download().unwrap(), [[(0..bytes as u64 / 4).sum(), 7]]);
        }
    });
}

#[test]
fn atomics_count_across_blocks() {
    let bytes: Vec<u8> = (0..5000_u32).map(|i| (i * i % 251) as u8).collect();
    let expected = [0, 1, 2, 3].map(|bin| bytes.iter().filter(|&byte| byte % 4 == bin).count() as u32);
    everywhere(|device, module| {
        let (mut bins, mut total) = (device.zeros(4).unwrap(), device.zeros(1).unwrap());
        let data = device.upload(&bytes).unwrap();
        module.launch(count_bytes, Grid::cover(bytes.len()), (&data, &mut bins, &mut total)).unwrap();
        assert_eq!(bins.download().unwrap(), expected);
        assert_eq!(total.download().unwrap(), [bytes.iter().map(|&byte| f32::from(byte)).sum::<f32>()]);
    });
}

#[test]
fn the_examples_reduction_is_right_by_either_method() {
    let values: Vec<u32> = (0..1000_u32).map(|i| i.wrapping_mul(0x9e37_79b9)).collect();
    everywhere(|device, module| {
        let (data, mut total) = (device.upload(&values).unwrap(), device.zeros(1).unwrap());
        module.launch(launch_kernels::block_sum, Grid::cover(values.len()), (&data, &mut total)).unwrap();
        assert_eq!(total.download().unwrap(), [values.iter().fold(0, |sum: u32, &value| sum.wrapping_add(value))]);
    });
    let uses_redux: Vec<_> =
        crate::UNOPTIMIZED.images().iter().map(|image| image.ptx().contains("redux.sync")).collect();
    assert_eq!(uses_redux, [false, false, true]);
}
