//! Each generic kernel against `std`.

use execution_kernels::algorithms::*;
use warpsmith::Module;
use warpsmith_test_support::refused;

use crate::KERNELS;
use crate::support::{Case, around, for_each_len, tile, tile_edges};

const SAME: Affine = [1, 0];

fn module(case: &Case) -> Module {
    case.device.load(&KERNELS).unwrap()
}

/// With odd factors, so that no map forgets those before it.
fn maps(case: &mut Case) -> Vec<Affine> {
    Vec::from_iter(case.bits::<Affine>().into_iter().map(|[a, b]| [a | 1, b]))
}

/// The identity, and then each value combined with those before it.
fn running<T: Copy>(values: &[T], identity: T, combine: impl Fn(T, T) -> T) -> Vec<T> {
    values.iter().fold(vec![identity], |mut all, &value| {
        all.push(combine(all[all.len() - 1], value));
        all
    })
}

#[test]
fn a_reduction_keeps_the_order_of_its_operands() {
    for_each_len::<Affine>(tile_edges::<Affine>().into_iter().chain(around([16_384, 32_768])), |case| {
        let maps = maps(case);
        let found = case.algorithms.reduce(&module(case), case.place(&maps).view(), SAME, Compose);
        assert_eq!(found.unwrap(), maps.into_iter().fold(SAME, compose));
    });
}

#[test]
fn so_does_one_by_segments() {
    for_each_len::<Affine>([0, 300, 3000, 30_000, 30_001], |case| {
        let (maps, mut results) = (maps(case), case.place(&[[9; 2]; 11]));
        let mut offsets = Vec::from_iter((0..12).map(|_| case.random.u32(..=case.len as u32)));
        offsets.sort();
        let (values, ends) = (case.place(&maps), case.place(&offsets));
        case.algorithms
            .segmented_reduce(&module(case), values.view(), ends.view(), SAME, Compose, results.view_mut())
            .unwrap();
        let of_segment = |ends: &[u32]| maps[ends[0] as usize..ends[1] as usize].iter().copied().fold(SAME, compose);
        results.holds(&Vec::from_iter(offsets.windows(2).map(of_segment)));
    });
}

#[test]
fn and_a_scan() {
    for_each_len::<Affine>(tile_edges::<Affine>(), |case| {
        let (maps, module) = (maps(case), module(case));
        let (mut data, (mut output, _), expected) = (case.place(&maps), case.output(), running(&maps, SAME, compose));
        case.algorithms.exclusive_scan_into(&module, data.view(), SAME, Compose, output.view_mut()).unwrap();
        case.algorithms.inclusive_scan(&module, data.view_mut(), SAME, Compose).unwrap();
        output.holds(&expected[..case.len]);
        data.holds(&expected[1..]);
    });
}

/// One round of a poll then takes the emulator several time slices.
#[test]
fn unoptimized_tiles_wait_for_each_other_under_any_schedule() {
    for_each_len::<Affine>([14 * tile::<Affine>(); 5], |case| {
        let (maps, module) =
            (maps(case), case.device.load(&warpsmith::include_kernels!(algorithms_unoptimized)).unwrap());
        let mut data = case.place(&maps);
        case.algorithms.inclusive_scan(&module, data.view_mut(), SAME, Compose).unwrap();
        data.holds(&running(&maps, SAME, compose)[1..]);
    });
}

#[test]
fn a_scan_takes_an_odd_size_and_a_capture() {
    for_each_len::<[u8; 3]>(around([tile::<[u8; 3]>(), 2 * tile::<[u8; 3]>()]), |case| {
        let values = case.among(&[[1, 2, 3], [250, 0, 7], [0, 99, 200]]);
        let mut data = case.place(&values);
        case.algorithms.exclusive_scan(&module(case), data.view_mut(), [0; 3], AddModulo { modulus: 251 }).unwrap();
        let add = |a: [u8; 3], b: [u8; 3]| [0, 1, 2].map(|at| ((u32::from(a[at]) + u32::from(b[at])) % 251) as u8);
        data.holds(&running(&values, [0; 3], add)[..case.len]);
    });
}

/// Its tiles are small, so that there are several groups of them, and a total has nine words, which may be read while
/// they are written.
#[test]
fn tiles_that_wait_for_each_other_combine_in_order() {
    let profiles = std::cell::RefCell::new(Vec::new());
    for_each_len::<Matrix>([130 * tile::<Matrix>() + 1; 5], |case| {
        // Neither loses anything of its operand, since each has a determinant of 1.
        let lower = |[a, b, c]: [u32; 3]| [1, 0, 0, a, 1, 0, b, c, 1];
        let upper = |[a, b, c]: [u32; 3]| [1, a, b, 0, 1, c, 0, 0, 1];
        let values = Vec::from_iter(case.bits().into_iter().map(|[a, b]: [_; 2]| multiply(lower(a), upper(b))));
        let (data, (mut output, _), identity) = (case.place(&values), case.output(), upper([0; 3]));
        case.device.start_profile();
        case.algorithms.inclusive_scan_into(&module(case), data.view(), identity, Multiply, output.view_mut()).unwrap();
        output.holds(&running(&values, identity, multiply)[1..]);
        profiles.borrow_mut().extend(case.device.take_profile());
    });
    if let profiles @ [_, ..] = &profiles.borrow()[..] {
        assert!(profiles.iter().any(|it| it.count("nanosleep") > 0), "no schedule made a tile wait");
        // Only the loop over the groups that have no running total yet varies in its shuffles.
        let shuffles = Vec::from_iter(profiles.iter().map(|it| it.count("shfl.sync.idx")));
        assert!(shuffles.iter().any(|&it| it != shuffles[0]), "no tile looked past the nearest group: {shuffles:?}");
        let most = profiles.iter().map(|it| it.warp_instructions).max();
        assert!(most < Some(30_000_000), "the emulator takes waiting tiles for working ones");
    }
}

fn particles(case: &mut Case) -> Vec<Particle> {
    let particle = |id| Particle { cell: case.random.u32(1..=4), depth: case.random.i8(..).into(), id };
    Vec::from_iter((0..case.len as u32).map(particle))
}

#[test]
fn an_operation_selects_and_sees_only_real_values() {
    for_each_len::<Particle>(tile_edges::<Particle>(), |case| {
        let (particles, module, in_use) = (particles(case), module(case), [true, false, false, true]);
        let (wanted, others): (Vec<_>, Vec<_>) = particles.iter().partition(|it| in_use[it.cell as usize - 1]);
        let (values, cells) = (case.place(&particles), case.device.upload(&in_use).unwrap());
        let ((mut selected, old), (mut rejected, old_rejected), is_wanted) =
            (case.output(), case.output(), IsInUse { cells: &cells });
        let count = if case.random.bool() {
            case.algorithms.select_if(&module, values.view(), is_wanted, selected.view_mut())
        } else {
            let count = case.algorithms.partition_if(
                &module,
                values.view(),
                is_wanted,
                selected.view_mut(),
                rejected.view_mut(),
            );
            rejected.starts_with(&others, &old_rejected);
            count
        };
        assert_eq!(count.unwrap(), wanted.len());
        selected.starts_with(&wanted, &old);
    });
}

#[test]
fn an_operation_joins_a_value_and_the_next_into_a_run() {
    for_each_len::<Particle>(tile_edges::<Particle>(), |case| {
        let (particles, module) = (particles(case), module(case));
        let runs = particles.chunk_by(|a, b| b.cell == a.cell + 1);
        let (expected, expected_lengths): (Vec<_>, Vec<_>) = runs.map(|run| (run[0], run.len() as u32)).unzip();
        let (values, (mut firsts, old), (mut lengths, old_lengths)) =
            (case.place(&particles), case.output(), case.output());
        let count =
            case.algorithms.run_lengths_by(&module, values.view(), Follows, firsts.view_mut(), lengths.view_mut());
        assert_eq!(count.unwrap(), expected.len());
        firsts.starts_with(&expected, &old);
        lengths.starts_with(&expected_lengths, &old_lengths);
        assert_eq!(
            case.algorithms.unique_by(&module, values.view(), Follows, firsts.view_mut()).unwrap(),
            expected.len()
        );
    });
}

#[test]
fn an_operation_gives_bins_and_keys() {
    for_each_len::<Particle>([0, 1, 2, 700, 701], |case| {
        let (mut particles, module, mut bins) = (particles(case), module(case), case.place(&[9; 4]));
        let mut values = case.place(&particles);
        let table = case.device.upload(&[0, 1, 2, 3, u32::MAX]).unwrap();
        case.algorithms.histogram_by(&module, values.view(), BinOf { bins: &table }, bins.view_mut()).unwrap();
        bins.holds(&[0, 1, 2, 3].map(|cell| particles.iter().filter(|it| it.cell == cell).count() as u32));

        case.algorithms.sort_by_key_descending(&module, values.view_mut(), DepthOf).unwrap();
        particles.sort_by(|a, b| b.depth.total_cmp(&a.depth));
        values.holds(&particles);
        case.algorithms.sort_by_key(&module, values.view_mut(), DepthOf).unwrap();
        particles.sort_by(|a, b| a.depth.total_cmp(&b.depth));
        values.holds(&particles);
    });
}

#[test]
fn a_missing_instance_or_a_captured_buffer_of_another_device_is_an_error_that_changes_nothing() {
    for_each_len::<Particle>([100], |case| {
        let particles = particles(case);
        let (mut values, mut bins) = (case.place(&particles), case.place(&[9; 4]));
        refused(
            case.algorithms.sort_by_key(&module(case), values.view_mut(), CellOf),
            &["`warpsmith_algorithms::kernels::sort_by_key::<", "instantiate!"],
        );
        refused(case.algorithms.histogram_by(&module(case), values.view(), CellOf, bins.view_mut()), &["histogram_by"]);
        let foreign = BinOf { bins: &warpsmith::Device::emulator(None).unwrap().zeros(5).unwrap() };
        refused(
            case.algorithms.histogram_by(&module(case), values.view(), foreign, bins.view_mut()),
            &["another device"],
        );
        values.holds(&particles);
        bins.holds(&[9; 4]);
    });
}
