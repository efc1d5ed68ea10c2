//! Histograms against exact arithmetic.

use std::ops::Bound::{Excluded, Included};

use warpsmith_algorithms::Error;
use warpsmith_test_support::refused;

use crate::numbers::{Tested, test_each_number};
use crate::support::{around, for_each_len};

fn counted(bins: usize, places: impl Iterator<Item = Option<usize>>) -> Vec<u32> {
    let mut counts = vec![0; bins];
    places.flatten().for_each(|bin| counts[bin] += 1);
    counts
}

fn integers<T: Tested + TryFrom<i128> + Into<i128>>() {
    for_each_len::<T>(around([1, 256, 8192, 16_384]), |case| {
        // Either side of what fits in shared memory, and more bins than a narrow range has values.
        let bins = [1, 7, 256, 1000, 12_287, 12_288][case.random.usize(..6)];
        let mut samples = case.bits::<T>();
        let mut end = || T::try_from(case.random.i128(..) >> (128 - 8 * size_of::<T>())).unwrap_or_default().into();
        let (a, b): (i128, i128) = (end(), end());
        let all = (T::SPECIAL[1].into(), T::SPECIAL[0].into());
        let (low, last) = [all, (a.min(b), a.max(b)), (a, all.1.min(a + 100))][case.random.usize(..3)];
        let width = last - low + 1;
        // Half the samples are next to an edge.
        for sample in samples.iter_mut().step_by(2) {
            let edge = low + (case.random.i128(0..=bins as i128) * width) / bins as i128;
            *sample = T::try_from(edge + case.random.i128(-1..=1)).unwrap_or_default();
        }
        let bin = |&sample: &T| {
            (low..=last).contains(&sample.into()).then(|| ((sample.into() - low) * bins as i128 / width) as usize)
        };
        let narrow = |end| T::try_from(end).ok();
        let start = narrow(low - 1).filter(|_| case.random.bool()).map_or(Included(narrow(low).unwrap()), Excluded);
        let end = narrow(last + 1).filter(|_| case.random.bool()).map_or(Included(narrow(last).unwrap()), Excluded);
        let mut counts = case.place(&vec![9; bins]);
        case.algorithms.histogram_even(case.place(&samples).view(), (start, end), counts.view_mut()).unwrap();
        counts.holds(&counted(bins, samples.iter().map(bin)));
    });
}

#[test]
fn each_integer_gets_its_exact_bin() {
    macro_rules! check {
        ($($type:ty),*) => { $(integers::<$type>();)* };
    }
    check!(u8, u16, u32, u64, i8, i16, i32, i64);
}

#[test]
fn a_float_on_an_edge_is_in_the_bin_above_and_the_end_is_as_the_range_says() {
    macro_rules! check {
        ($($type:ty),*) => {$(
            // No multiple of the nearest float to 1/49 or 1/41 is what it should be.
            for_each_len::<$type>([41, 49, 64, 9000], |case| {
                let (step, algorithms) = (case.len as i32, case.algorithms);
                let whole = Vec::from_iter(-step - 2..=2 * step + 2);
                let samples = Vec::from_iter(whole.iter().map(|&it| it as $type).chain([<$type>::NAN, <$type>::INFINITY]));
                let (samples, mut bins) = (case.place(&samples), case.place(&[9; 3]));
                let (low, high, each) = (-step as $type, 2.0 * step as $type, step as u32);
                algorithms.histogram_even(&samples.view(), low..high, bins.view_mut()).unwrap();
                bins.holds(&[each; 3]);
                algorithms.histogram_even(&samples.view(), low..=high, bins.view_mut()).unwrap();
                bins.holds(&[each, each, each + 1]);
            });
        )*};
    }
    check!(f32, f64);
}

test_each_number! {
    a_sample_is_in_the_bin_between_its_edges: between_edges;
}

fn between_edges<T: Tested>() {
    for_each_len::<T>([0, 1, 257, 3000], |case| {
        let samples = [case.bits::<T>(), case.among(T::SPECIAL)].concat();
        let numbers = samples.iter().step_by(97).chain(&T::SPECIAL[2..]).filter(|it| it.partial_cmp(it).is_some());
        let mut edges = Vec::from_iter(numbers.copied());
        edges.sort_by(|a, b| a.partial_cmp(b).unwrap());
        let mut bins = case.place(&vec![9; edges.len() - 1]);
        let (on_device, placed) = (case.place(&edges), case.place(&samples));
        case.algorithms.histogram_edges(placed.view(), on_device.view(), bins.view_mut()).unwrap();
        let bin = |sample| edges.windows(2).position(|ends| (ends[0]..ends[1]).contains(sample));
        bins.holds(&counted(edges.len() - 1, samples.iter().map(bin)));
    });
}

#[test]
#[expect(clippy::reversed_empty_ranges, reason = "they are the bad input")]
fn a_range_without_bins_is_refused() {
    for_each_len::<()>([1], |case| {
        let (integers, floats, mut bins) = (case.place(&[1_i32]), case.place(&[1.0_f32]), case.place(&[9; 2]));
        let (integers, floats, algorithms) = (integers.view(), floats.view(), case.algorithms);
        for (result, problem) in [
            (algorithms.histogram_even(&integers, 3..3, bins.view_mut()), "is empty"),
            (algorithms.histogram_even(&integers, 3..=-3, bins.view_mut()), "is empty"),
            (algorithms.histogram_even(&integers, ..i32::MIN, bins.view_mut()), "is empty"),
            (algorithms.histogram_even(&floats, 1.0..=1.0, bins.view_mut()), "has no width"),
            (algorithms.histogram_even(&floats, 0.0.., bins.view_mut()), "lacks an end"),
            (algorithms.histogram_even(&floats, 0.0..f32::NAN, bins.view_mut()), "no finite width"),
            (algorithms.histogram_even(&floats, f32::MIN..f32::MAX, bins.view_mut()), "no finite width"),
            (algorithms.histogram_even(&floats, 0.0..1e-42, bins.view_mut()), "too narrow"),
        ] {
            assert!(matches!(refused(result, &[problem]), Error::Range { .. }));
        }
        bins.holds(&[9; 2]);
    });
}
