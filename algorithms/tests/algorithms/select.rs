//! Selections, partitions and runs.

use std::fmt::Debug;

use warpsmith_algorithms::kernels::Element;

use crate::numbers::{Tested, test_each_number};
use crate::support::{Case, around, for_each_len, tile, tile_edges};

#[test]
fn flagged_values_of_any_size_keep_their_order() {
    fn at_the_edges_of_tiles<T: Element + Debug>() {
        for_each_len::<T>(tile_edges::<T>(), flagged::<T>);
    }
    at_the_edges_of_tiles::<u8>();
    at_the_edges_of_tiles::<i16>();
    at_the_edges_of_tiles::<f32>();
    at_the_edges_of_tiles::<u64>();
    at_the_edges_of_tiles::<u128>();
    // These move as several words each, and a tile can end among them.
    for_each_len::<[u32; 3]>(around([1, tile::<u32>() / 3, tile::<u32>()]), flagged::<[u32; 3]>);
    for_each_len::<[u8; 2]>(around([1, tile::<u16>()]), flagged::<[u8; 2]>);
    for_each_len::<[u64; 40]>([1, 200], flagged::<[u64; 40]>);
}

fn flagged<T: Element + Debug>(case: &mut Case) {
    let density: &[u8] = [&[0][..], &[1], &[0, 1], &[0, 0, 0, 0, 255], &[0, 2]][case.random.usize(..5)];
    let (values, flags, algorithms) = (case.bits::<T>(), case.among(density), case.algorithms);
    let kept = |is_set| Vec::from_iter((0..case.len).filter(|&at| (flags[at] != 0) == is_set).map(|at| values[at]));
    let (wanted, others, values) = (kept(true), kept(false), case.place(&values));

    let (mut selected, old) = case.output();
    let booleans = case.device.upload(&Vec::from_iter(flags.iter().map(|&flag| flag != 0))).unwrap();
    assert_eq!(algorithms.select(values.view(), &booleans, selected.view_mut()).unwrap(), wanted.len());
    selected.starts_with(&wanted, &old);

    let ((mut selected, old), (mut rejected, old_rejected), flags) = (case.output(), case.output(), case.place(&flags));
    let count = algorithms.partition(values.view(), flags.view(), selected.view_mut(), rejected.view_mut());
    assert_eq!(count.unwrap(), wanted.len());
    selected.starts_with(&wanted, &old);
    rejected.starts_with(&others, &old_rejected);
}

test_each_number! {
    runs_are_those_of_chunk_by: runs_at_the_edges_of_tiles;
}

fn runs_at_the_edges_of_tiles<T: Tested>() {
    for_each_len::<T>(tile_edges::<T>().into_iter().chain([4 * tile::<T>()]), runs::<T>);
}

fn runs<T: Tested>(case: &mut Case) {
    // The longest runs leave whole tiles without a start.
    let (longest, mut values) = ([1, 8, 500, 30_000][case.random.usize(..4)], Vec::new());
    while values.len() < case.len {
        let value = T::SPECIAL[case.random.usize(..T::SPECIAL.len())];
        values.resize(case.len.min(values.len() + case.random.usize(1..=longest)), value);
    }
    let (expected, expected_lengths): (Vec<_>, Vec<_>) =
        values.chunk_by(T::eq).map(|run| (run[0], run.len() as u32)).unzip();
    let (values, (mut firsts, old), (mut lengths, old_lengths)) = (case.place(&values), case.output(), case.output());
    if case.random.u8(..3) == 0 {
        assert_eq!(case.algorithms.unique(values.view(), firsts.view_mut()).unwrap(), expected.len());
    } else {
        let count = case.algorithms.run_lengths(values.view(), firsts.view_mut(), lengths.view_mut());
        assert_eq!(count.unwrap(), expected.len());
        lengths.starts_with(&expected_lengths, &old_lengths);
    }
    firsts.starts_with(&expected, &old);
}

#[test]
fn counts_pass_from_one_group_of_tiles_to_the_next() {
    for_each_len::<u128>(around([32 * tile::<u128>()]), flagged::<u128>);
    for_each_len::<f64>(around([32 * tile::<f64>()]), runs::<f64>);
}
