//! Running sums, and the bits of sums of floats.

use std::cell::OnceCell;

use crate::numbers::{Tested, test_each_number};
use crate::support::{Case, around, for_each_len, same, tile, tile_edges};

test_each_number! {
    running_sums_are_those_of_std: at_the_edges_of_tiles;
}

fn at_the_edges_of_tiles<T: Tested>() {
    for_each_len::<T>(tile_edges::<T>(), check::<T>);
}

#[test]
fn totals_pass_from_one_group_of_tiles_to_the_next() {
    for_each_len::<u64>(around([32 * tile::<u64>()]).into_iter().chain([65 * tile::<u64>()]), check::<u64>);
}

fn check<T: Tested>(case: &mut Case) {
    let (values, mut sums) = (T::summands(case), vec![T::default()]);
    values.iter().for_each(|&value| sums.push(sums[sums.len() - 1].plus(value)));
    let (mut data, (mut output, _), algorithms) = (case.place(&values), case.output::<T>(), case.algorithms);
    let (inclusive, exclusive) = (&sums[1..], &sums[..case.len]);
    if case.random.bool() {
        algorithms.inclusive_sum_into(data.view(), output.view_mut()).unwrap();
        algorithms.exclusive_sum(data.view_mut()).unwrap();
        std::mem::swap(&mut data, &mut output);
    } else {
        algorithms.exclusive_sum_into(data.view(), output.view_mut()).unwrap();
        algorithms.inclusive_sum(data.view_mut()).unwrap();
    }
    data.holds(inclusive);
    output.holds(exclusive);
}

#[test]
fn negative_zeros_add_up_to_one() {
    for_each_len::<f32>([1, 40_000], |case| {
        let (zeros, algorithms) = (vec![-0.0_f32; case.len], case.algorithms);
        let (mut data, offsets, mut sums) =
            (case.place(&zeros), case.place(&[0, 0, case.len as u32]), case.place(&[1.0; 2]));
        same(&[algorithms.sum(data.view()).unwrap()], &[zeros.iter().sum()]);
        algorithms.segmented_sum(data.view(), offsets.view(), sums.view_mut()).unwrap();
        sums.holds(&[0.0, -0.0]);
        algorithms.inclusive_sum(data.view_mut()).unwrap();
        data.holds(&zeros);
    });
}

#[test]
fn sums_of_floats_have_the_same_bits_on_each_gpu_and_in_any_order_and_place() {
    let (len, mut random) = (70 * tile::<f64>() + 5, fastrand::Rng::with_seed(1));
    let (values, first) = (Vec::from_iter((0..len).map(|_| random.f64() - 0.49)), OnceCell::new());
    for_each_len::<f64>([len; 5], |case| {
        let mut data = case.place(&values);
        let total = case.algorithms.sum(data.view()).unwrap();
        case.algorithms.inclusive_sum(data.view_mut()).unwrap();
        let mut sums = data.view().download().unwrap();
        sums.push(total);
        same(&sums, first.get_or_init(|| sums.clone()));
    });
    // They are sums, and the order in which they are added does matter.
    let (in_order, found) = (values.iter().sum::<f64>(), &first.get().unwrap()[len - 1..]);
    assert!(found.iter().all(|&sum| sum != in_order && (sum - in_order).abs() < 1e-8), "{found:?} and {in_order}");
}
