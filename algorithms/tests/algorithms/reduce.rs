//! Sums, minima and maxima, whole and by segments.

use std::cmp::Ordering;

use warpsmith_test_support::{on_disposable_devices, refused};

use crate::numbers::{Tested, test_each_number};
use crate::support::{Case, around, for_each_len, same};

test_each_number! {
    sums_are_those_of_std: sums;
    extremes_are_the_first_of_their_value_and_pass_over_nan: extremes;
    each_segment_is_reduced_as_if_it_were_alone: segments;
}

/// Around a block's threads, one round of its wide accesses, and its share.
fn edges<T>() -> Vec<usize> {
    around([1, 256, 8192.min(32_768 / size_of::<T>()), 16_384, 32_768])
}

fn sum<T: Tested>(values: &[T]) -> T {
    values.iter().fold(T::default(), |sum, &value| sum.plus(value))
}

fn sums<T: Tested>() {
    for_each_len::<T>(edges::<T>(), |case| {
        let values = T::summands(case);
        same(&[case.algorithms.sum(case.place(&values).view()).unwrap()], &[sum(&values)]);
    });
}

/// The first index whose value no other beats.
fn best<T: Tested>(values: &[T], wanted: Ordering) -> Option<usize> {
    let numbers = (0..values.len()).filter(|&at| values[at].partial_cmp(&values[at]).is_some());
    let best = numbers.reduce(|best, at| if values[at].partial_cmp(&values[best]) == Some(wanted) { at } else { best });
    best.or((!values.is_empty()).then_some(0))
}

/// Any bits, or few values, or one special value with at most one other among its copies.
fn contenders<T: Tested>(case: &mut Case) -> Vec<T> {
    match case.random.u8(..4) {
        0 => case.bits(),
        1 => case.among(T::SPECIAL),
        kind => {
            let first = case.random.usize(..T::SPECIAL.len() / 2);
            let mut values = vec![T::SPECIAL[first]; case.len];
            if kind == 2 && case.len > 0 {
                values[case.random.usize(..case.len)] = T::SPECIAL[first + 2];
            }
            values
        }
    }
}

#[track_caller]
fn equal_or_nan<T: Tested>(found: Option<T>, expected: Option<T>) {
    let number = |value: Option<T>| value.map(|value| value.partial_cmp(&value).map(|_| value));
    assert_eq!(number(found), number(expected));
}

fn extremes<T: Tested>() {
    for_each_len::<T>(edges::<T>(), |case| {
        let values = contenders::<T>(case);
        let (placed, algorithms) = (case.place(&values), case.algorithms);
        let (least, greatest) = (best(&values, Ordering::Less), best(&values, Ordering::Greater));
        equal_or_nan(algorithms.min(placed.view()).unwrap(), least.map(|at| values[at]));
        equal_or_nan(algorithms.max(placed.view()).unwrap(), greatest.map(|at| values[at]));
        for (found, expected) in
            [(algorithms.arg_min(placed.view()), least), (algorithms.arg_max(placed.view()), greatest)]
        {
            let (index, value) = found.unwrap().unzip();
            assert_eq!(index, expected);
            same(value.as_slice(), expected.map(|at| values[at]).as_slice());
        }
    });
}

fn segments<T: Tested>() {
    // A warp takes each of the short ones, and a block each of the long ones. Both have empty segments among them.
    for_each_len::<T>([0, 700, 13_000], |case| {
        let count = if case.len > 1000 { 5 } else { 17 };
        let mut offsets = Vec::from_iter((0..count).map(|_| case.random.u32(..=case.len as u32)));
        offsets.push(offsets[0]);
        offsets.sort();
        let ranges = Vec::from_iter(offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize));
        let (offsets, algorithms) = (case.place(&offsets), case.algorithms);
        let (mut results, mut indices) = (case.device.zeros::<T>(count).unwrap(), case.device.zeros(count).unwrap());

        let values = T::summands(case);
        algorithms.segmented_sum(case.place(&values).view(), offsets.view(), &mut results).unwrap();
        same(&results.download().unwrap(), &Vec::from_iter(ranges.iter().map(|range| sum(&values[range.clone()]))));

        let values = contenders::<T>(case);
        let placed = case.place(&values);
        let (mut found, all, offsets) = (case.device.zeros::<T>(count).unwrap(), placed.view(), offsets.view());
        // A minimum of nothing is the first special value, and a maximum the second.
        for (wanted, of_nothing) in [Ordering::Less, Ordering::Greater].into_iter().zip(T::SPECIAL) {
            if wanted.is_lt() {
                algorithms.segmented_min(&all, &offsets, &mut results).unwrap();
                algorithms.segmented_arg_min(&all, &offsets, &mut found, &mut indices).unwrap();
            } else {
                algorithms.segmented_max(&all, &offsets, &mut results).unwrap();
                algorithms.segmented_arg_max(&all, &offsets, &mut found, &mut indices).unwrap();
            }
            let (results, found, indices) =
                (results.download().unwrap(), found.download().unwrap(), indices.download().unwrap());
            for (segment, range) in ranges.iter().enumerate() {
                let expected = best(&values[range.clone()], wanted);
                assert_eq!(indices[segment], expected.map_or(u32::MAX, |at| at as u32));
                for value in [results[segment], found[segment]] {
                    equal_or_nan(Some(value), Some(expected.map_or(*of_nothing, |at| values[range.start + at])));
                }
            }
        }
    });
}

#[test]
fn the_lesser_zero_is_the_negative_one() {
    for_each_len::<f32>([300], |case| {
        let zeros = case.among(&[0.0_f32, -0.0]);
        let zeros = case.place(&zeros);
        let found = [case.algorithms.min(zeros.view()), case.algorithms.max(zeros.view())];
        same(&found.map(|zero| zero.unwrap().unwrap()), &[-0.0, 0.0]);
    });
}

#[test]
fn offsets_that_decrease_are_a_panic_that_says_so() {
    on_disposable_devices(|device| {
        let algorithms = warpsmith_algorithms::Algorithms::new(device).unwrap();
        let (values, offsets) = (device.upload(&[1, 2, 3]).unwrap(), device.upload(&[0, 3, 2]).unwrap());
        algorithms.segmented_sum(&values, &offsets, &mut device.zeros(2).unwrap()).unwrap();
        refused(device.synchronize(), &["offsets of the segments decrease"]);
    });
}
