//! Checks that are merged or taken out of a loop give the same results, and a thread that fails reports the first that it fails.

use launch_kernels::checks::*;
use warpsmith::{Device, Error, Grid, Module};
use warpsmith_test_support::{on_disposable_devices, words};

use crate::{OPTIMIZED, devices, everywhere, line_of};

fn assert_panics_at(comment: &str, launch: impl Fn(&Device, &Module) -> warpsmith::Result<()>) {
    on_disposable_devices(|device| {
        let module = device.load(&OPTIMIZED).unwrap();
        let Err(Error::Panic(panic)) = launch(device, &module).and_then(|()| device.synchronize()) else {
            panic!("there was no panic")
        };
        assert_eq!(panic.location.line, line_of(include_str!("../../kernels/src/checks.rs"), comment));
    });
}

#[test]
fn rows_of_every_length_are_summed_in_order() {
    let ends = Vec::from_iter((0..=12).map(|row| row * (row + 1) / 2 - row));
    let [columns, weights, x] =
        [(1, 66), (2, 66), (3, 9)].map(|(seed, len)| Vec::from_iter(words(seed, len).iter().map(|it| it % 9)));
    let sum = |row: &[u32]| {
        (row[0] as usize..row[1] as usize).fold(0, |sum, at| 3 * sum + x[columns[at] as usize] * weights[at])
    };
    everywhere(|device, module| {
        let [a, b, c, d] = [&ends, &columns, &weights, &x].map(|it| device.upload(it).unwrap());
        let mut out = device.zeros(12).unwrap();
        module.launch(sparse_dot, Grid::cover(12), (&a, &b, &c, &d, &mut out)).unwrap();
        assert_eq!(out.download().unwrap(), Vec::from_iter(ends.windows(2).map(sum)));
    });
}

/// A row of 20 elements, with so many columns and weights, and a column that is too large at this place.
macro_rules! faults_in_a_loop {
    ($($name:ident: $columns:literal, $weights:literal, $bad:literal => $comment:literal;)*) => {$(
        #[test]
        fn $name() {
            assert_panics_at($comment, |device, module| {
                let columns = device.upload(&Vec::from_iter((0..$columns).map(|at| u32::from(at == $bad))))?;
                let (ends, weights, x) = (device.upload(&[0, 20])?, device.zeros($weights)?, device.zeros(1)?);
                module.launch(sparse_dot, Grid::cover(1), (&ends, &columns, &weights, &x, &mut device.zeros(1)?))
            });
        }
    )*};
}

faults_in_a_loop! {
    the_shorter_of_two_slices_is_reported: 7, 6, 99 => "weights";
    of_two_equal_slices_the_first_is_reported: 6, 6, 99 => "columns";
    bad_data_is_reported_before_a_later_end: 20, 7, 5 => "x";
    an_end_is_reported_before_later_bad_data: 20, 5, 6 => "weights";
    bad_data_is_found_at_the_end_of_a_group: 20, 20, 11 => "x";
}

#[test]
fn merged_checks_pass_together() {
    everywhere(|device, module| {
        let (places, x) = (device.upload(&[[2, 0, 1]]).unwrap(), device.upload(&[4, 5, 6]).unwrap());
        let mut out = device.zeros(1).unwrap();
        module.launch(three_gathers, Grid::cover(1), (&places, &x, &mut out)).unwrap();
        assert_eq!(out.download().unwrap(), [645]);
    });
}

macro_rules! faults_in_a_row {
    ($($name:ident: $places:expr => $comment:literal;)*) => {$(
        #[test]
        fn $name() {
            assert_panics_at($comment, |device, module| {
                let (places, x) = (device.upload(&[$places])?, device.zeros(3)?);
                module.launch(three_gathers, Grid::cover(1), (&places, &x, &mut device.zeros(1)?))
            });
        }
    )*};
}

faults_in_a_row! {
    of_three_merged_checks_the_first_is_reported: [3, 3, 3] => "first";
    of_three_merged_checks_the_second_is_reported: [0, 3, 3] => "second";
    of_three_merged_checks_the_third_is_reported: [0, 2, 3] => "third";
}

#[test]
fn small_arrays_and_large_parameters_give_what_the_host_does() {
    let coefficients: [u32; 200] = words(7, 200).try_into().unwrap();
    everywhere(|device, module| {
        let mut out = device.upload(&Vec::from_iter(0..16)).unwrap();
        module.launch(small_array, Grid::cover(16), (&mut out,)).unwrap();
        assert_eq!(out.download().unwrap(), Vec::from_iter((0..16).map(choose)));
        for (skipped, end) in [(0, 200), (3, 14), (200, 200)] {
            let mut out = device.upload(&[5]).unwrap();
            module.launch(large_parameter, Grid::cover(1), (coefficients, skipped, end, &mut out)).unwrap();
            assert_eq!(out.download().unwrap(), [polynomial(&coefficients[skipped..end], 5)]);
        }
    });
}

#[test]
fn a_difference_that_is_not_chosen_bounds_nothing() {
    assert_panics_at("difference", |device, module| {
        module.launch(zero_for_a_difference, Grid::cover(1), (2, 1000, 1, &device.zeros(4)?, &mut device.zeros(1)?))
    });
}

#[test]
fn a_remainder_that_is_not_computed_bounds_nothing() {
    assert_panics_at("remainder", |device, module| {
        module.launch(remainder_in_one_arm, Grid::new(1, 1), (0, &device.zeros(0)?, &mut device.zeros(1)?))
    });
}

#[test]
fn a_quotient_of_bytes_does_not_bound_that_of_words() {
    assert_panics_at("quotient", |device, module| {
        module.launch(quotients_of_two_widths, Grid::new(1, 1), (3000, 3, &device.zeros(256)?, &mut device.zeros(1)?))
    });
}

#[test]
fn a_warp_is_not_gathered_while_some_lanes_wait_in_a_call() {
    for device in devices() {
        let (ones, mut out) = (device.upload(&[1; 32]).unwrap(), device.zeros(32).unwrap());
        device.load(&OPTIMIZED).unwrap().launch(votes_apart, Grid::cover(32), (&ones, &ones, &mut out)).unwrap();
        assert_eq!(out.download().unwrap()[0], [0x5555_ffff, 0xffff_5555]);
    }
}

#[test]
fn a_small_array_may_hold_its_own_indices() {
    everywhere(|device, module| {
        let (x, mut out) = (device.upload(&[1, 2, 3, 0]).unwrap(), device.zeros(4).unwrap());
        module.launch(permuted_twice, Grid::cover(4), (&x, &mut out)).unwrap();
        assert_eq!(out.download().unwrap(), [2, 3, 0, 1]);
    });
}

#[test]
fn a_chain_of_bytes_may_be_longer_than_any_pass_follows() {
    everywhere(|device, module| {
        let (rows, mut out) =
            (device.upload(&[std::array::from_fn(|i| 200 - i as u8)]).unwrap(), device.upload(&[7]).unwrap());
        for (limit, expected) in [(199, 1), (200, 0)] {
            module.launch(long_chain_of_bytes, Grid::cover(1), (limit, 1, &rows, &mut out)).unwrap();
            assert_eq!(out.download().unwrap(), [expected]);
        }
    });
}

#[test]
fn the_way_to_a_panic_sees_what_was_written_before() {
    assert_panics_at("after the addition", |device, module| {
        let (x, mut flag) = (device.upload(&[1; 4])?, device.zeros(1)?);
        module.launch(reads_before_it_panics, Grid::cover(1), (0, 9, &x, &mut flag, &mut device.zeros(1)?))
    });
}

#[test]
fn an_inclusive_loop_takes_each_value_once() {
    let around = |start: u32| (0..100).map(move |it| [start + it / 10, start + it % 10]);
    let (x, ends) = (words(8, 16), Vec::from_iter([0, (1 << 31) - 5, u32::MAX - 9].into_iter().flat_map(around)));
    everywhere(|device, module| {
        let (on_x, on_ends) = (device.upload(&x).unwrap(), device.upload(&ends).unwrap());
        let mut out = device.zeros(ends.len()).unwrap();
        module.launch(inclusive_loops, Grid::cover(ends.len()), (&on_x, &on_ends, &mut out)).unwrap();
        assert_eq!(out.download().unwrap(), Vec::from_iter(ends.iter().map(|it| inclusive_sums(&x, it[0], it[1]))));
    });
}

#[test]
fn a_loop_ends_although_its_next_counter_would_be_small() {
    let ends = Vec::from_iter((0..9).map(|steps| [u32::MAX - 10 - 50_000 * steps, u32::MAX - 20]));
    everywhere(|device, module| {
        let (ends, x, mut out) =
            (device.upload(&ends).unwrap(), device.upload(&[1; 64]).unwrap(), device.zeros(9).unwrap());
        module.launch(stops_before_it_wraps, Grid::cover(9), (&ends, &x, &mut out)).unwrap();
        assert_eq!(out.download().unwrap(), Vec::from_iter(1..=9));
    });
}

#[test]
fn other_threads_see_what_was_written_on_the_way_to_a_panic() {
    assert_panics_at("after the barriers", |device, module| {
        module.launch(waits_before_it_panics, Grid::cover(64), (0, 9, &device.upload(&[1; 4])?, &mut device.zeros(64)?))
    });
}
