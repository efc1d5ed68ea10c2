//! Barriers, shared memory, shuffles and atomics at run time.

use launch_kernels::barriers::*;
use warpsmith::{Device, Error, Grid};
use warpsmith_test_support::toolkit;

use crate::{OPTIMIZED, UNOPTIMIZED, everywhere};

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

#[test]
fn a_branch_that_the_threads_take_alike_may_lead_to_a_barrier_on_every_target() {
    everywhere(|device, module| {
        let mut values = device.upload(&Vec::from_iter(0..70)).unwrap();
        module.launch(halve_until_done, Grid::new(1, 96), (&mut values,)).unwrap();
        assert_eq!(values.download().unwrap(), [600 + 69; 70]);

        let mut out = device.zeros(20).unwrap();
        module.launch(vote_in_each_arm, Grid::cover(20), (20, &mut out)).unwrap();
        assert_eq!(out.download().unwrap(), [0xf_ffff; 20]);
    });
}

#[test]
fn threads_meet_in_different_calls_on_every_target() {
    // The threads part between warps, and within one.
    for split in [32, 5] {
        let mut values = Vec::from_iter(0..64);
        for round in 0..3 {
            let sent = |t: u32| values[t as usize] * if t < split { 1 } else { 3 };
            let next =
                |(t, value): (u32, &u32)| if t < split { value + round * sent(63 - t) } else { value ^ sent(63 - t) };
            values = (0..).zip(&values).map(next).collect();
        }
        let expect = |(t, &value): (u32, &u32)| if t < split { [value, 6, 0, 1] } else { [1, 0, 6, value] };
        everywhere(|device, module| {
            let mut out = device.zeros(64).unwrap();
            module.launch(barrier_in_each_arm, Grid::cover(64), (split, &mut out)).unwrap();
            assert_eq!(out.download().unwrap(), Vec::from_iter((0..64).map(|t| if t < split { 2 } else { 1 })));

            let mut out = device.zeros(64).unwrap();
            module.launch(votes_in_each_arm, Grid::cover(64), (split, 3, &mut out)).unwrap();
            assert_eq!(out.download().unwrap(), Vec::from_iter((0..).zip(&values).map(expect)));
        });
    }
}

#[test]
fn toolkit_has_one_instruction_for_votes_in_different_calls() {
    let cubin = toolkit::try_assemble_with(OPTIMIZED.images().last().unwrap().ptx(), &["-arch", "sm_90"]);
    let code = cubin.unwrap().unwrap().kernels().remove("votes_in_each_arm").unwrap().instructions;
    assert_eq!(code.iter().filter(|it| it.contains("BAR.RED")).count(), 1, "{code:#?}");
}

#[test]
fn lanes_may_return_inside_the_branch_that_leads_to_a_reduction() {
    let (low, high): (u32, u32) = ((0..16).filter(|lane| lane % 3 != 0).sum(), (16..32).sum());
    let expect = |lane: u32| match lane {
        16.. => 100 * 4 * high + 26,
        _ if lane.is_multiple_of(3) => 0,
        _ => 100 * low + 26,
    };
    everywhere(|device, module| {
        let mut out = device.zeros(32).unwrap();
        module.launch(sums_of_halves, Grid::cover(32), (4, &mut out)).unwrap();
        assert_eq!(out.download().unwrap(), Vec::from_iter((0..32).map(expect)));
    });
}

#[test]
fn lanes_may_return_through_a_switch() {
    everywhere(|device, module| {
        for (tag, expect) in [(1, (|_| 0x5555_5555) as fn(u32) -> u32), (7, |lane| lane ^ 2)] {
            let (tags, mut out) = (device.upload(&[tag, -3].repeat(16)).unwrap(), device.zeros(32).unwrap());
            module.launch(vote_by_tag, Grid::cover(32), (&tags, &mut out)).unwrap();
            let expected = (0..32).map(|lane| if lane % 2 == 0 { expect(lane) } else { 0 });
            assert_eq!(out.download().unwrap(), Vec::from_iter(expected));
        }
    });
}

#[test]
fn lanes_that_part_before_a_vote_panic_before_sm_70() {
    let kernels = [vote_in_each_arm(), vote_in_other_rounds()];
    for (bundle, kernel) in [&OPTIMIZED, &UNOPTIMIZED].into_iter().flat_map(|it| kernels.map(|kernel| (it, kernel))) {
        // The GPU is newer than the image, whose target decides.
        let device = Device::emulator("sm_70").unwrap();
        let (module, mut out) = (device.load(bundle).unwrap(), device.zeros(32).unwrap());
        assert_eq!(module.target(), "sm_61");
        let launched = module.launch(|| kernel, Grid::cover(32), (5, &mut out));
        let error = launched.and_then(|()| device.synchronize()).unwrap_err();
        let Error::Panic(panic) = &error else { panic!("{error}") };
        let source = include_str!("../../kernels/src/barriers.rs");
        assert!(source.lines().nth(panic.location.line as usize - 1).unwrap().contains("[vote]"), "{error}");
        assert!(panic.message.unwrap().contains("the same warp operation"), "{error}");
    }
}

#[test]
fn dynamic_shared_memory_holds_arrays_of_two_word_sizes() {
    everywhere(|device, module| {
        let mut out = device.zeros(40).unwrap();
        module.launch(numbers_and_flags, Grid::cover(40).shared_bytes(5 * 40), (40, &mut out)).unwrap();
        assert_eq!(out.download().unwrap(), Vec::from_iter((0..40).rev().map(|t| 1000 * t + t % 2)));
    });
}
