//! Iterators, searches, rings and casts from floats give in a variant what they give on the host.

use launch_kernels::indices::*;
use warpsmith::Grid;
use warpsmith_test_support::words;

use crate::variants::{assert_panics_in, assert_starts, with_variants};

const SOURCE: &str = include_str!("../../kernels/src/indices.rs");
const FLOATS: [f64; 14] =
    [0.0, -0.5, -3.0, 0.99, 6.5, 7.0, 2147483648.0, 4294967040.0, 4294967296.0, 4294967298.0, 1e19, 1e30, INF, NAN];
const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

#[test]
fn a_binary_search_finds_each_place() {
    let keys = Vec::from_iter(0..100);
    with_variants(|device, module| {
        let (on_keys, mut out) = (device.upload(&keys).unwrap(), device.zeros(keys.len()).unwrap());
        for len in [0, 1, 2, 3, 16, 31] {
            let sorted = Vec::from_iter((0..len).map(|it| 3 * it + 1));
            let on_sorted = device.upload(&sorted).unwrap();
            assert_starts(device, "search$narrow", || {
                module.launch(search, Grid::cover(keys.len()), (&on_sorted, &on_keys, &mut out))
            });
            assert_eq!(out.download().unwrap(), Vec::from_iter(keys.iter().map(|&key| places(&sorted, key))));
        }
    });
}

#[test]
fn a_probe_goes_round_its_table() {
    let keys = words(1, 64);
    with_variants(|device, module| {
        let (on_keys, mut out) = (device.upload(&keys).unwrap(), device.zeros(keys.len()).unwrap());
        for (table, tries) in [(&[7][..], 3), (&[1, 0, 2, 3, 4], 9), (&[1; 6], 20), (&[1, 1, 0], 0)] {
            let on_table = device.upload(table).unwrap();
            assert_starts(device, "probe$narrow", || {
                module.launch(probe, Grid::cover(keys.len()), (&on_table, &on_keys, tries, &mut out))
            });
            assert_eq!(out.download().unwrap(), Vec::from_iter(keys.iter().map(|&key| free_slot(table, key, tries))));
        }
    });
}

#[test]
fn a_row_may_be_short_or_missing() {
    let x = Vec::from_iter(words(2, 45).into_iter().map(|it| it % 5));
    let cases = [(1, "summarize$narrow"), (7, "summarize$narrow"), (1 << 32, "summarize"), (1 << 63, "summarize")];
    with_variants(|device, module| {
        let (on_x, mut out) = (device.upload(&x).unwrap(), device.zeros(50).unwrap());
        for (width, entry) in cases {
            assert_starts(device, entry, || module.launch(summarize, Grid::cover(50), (&on_x, width, &mut out)));
            assert_eq!(out.download().unwrap(), Vec::from_iter((0..50).map(|row| row_summary(&x, width, row))));
        }
    });
}

#[test]
fn a_cast_saturates_before_it_is_clamped_or_checked() {
    let (table, doubles) = (words(3, 7), Vec::from_iter(FLOATS.into_iter().cycle().take(1 << 14)));
    let singles = Vec::from_iter(doubles.iter().map(|&it| it as f32));
    with_variants(|device, module| {
        let (on_table, on_singles) = (device.upload(&table).unwrap(), device.upload(&singles).unwrap());
        let (on_doubles, grid) = (device.upload(&doubles).unwrap(), Grid::cover(singles.len()));
        let mut out = device.zeros(singles.len()).unwrap();
        assert_starts(device, "bin$wide", || module.launch(bin, grid, (&on_table, &on_singles, &on_doubles, &mut out)));
        let expected = singles.iter().zip(&doubles).map(|(&single, &double)| binned(&table, single, double));
        assert!(out.download().unwrap() == Vec::from_iter(expected));

        let mut out = device.zeros(singles.len()).unwrap();
        module.launch(bin_and_keep, grid, (&on_table, &on_singles, &mut out)).unwrap();
        let expected = singles.iter().map(|&it| [table[(it as usize).min(6)] as usize, it as usize]);
        assert!(out.download().unwrap() == Vec::from_iter(expected));
    });
    assert!(!crate::entry(&crate::OPTIMIZED, "bin$wide").contains("cvt.rzi.u64"));
}

#[test]
fn a_cast_whose_low_half_is_in_bounds_panics() {
    assert_panics_in(SOURCE, "bin_or_panic", [0, 9], |device, module| {
        let x = device.upload(&Vec::from_iter((0..1 << 14).map(|i| if i == 9 { 4294967296.0 } else { 1.0 })))?;
        module.launch(bin_or_panic, Grid::cover(x.len()), (&device.zeros(2)?, &x, &mut device.zeros(x.len())?))
    });
}

#[test]
fn a_stride_of_any_size_ends_with_its_slice() {
    let all = words(4, 3 * 37);
    let (bytes, triples) = (Vec::from_iter(all.iter().map(|&it| it as u8)), all.as_chunks::<3>().0);
    with_variants(|device, module| {
        let (on_bytes, on_words) = (device.upload(&bytes).unwrap(), device.upload(&all).unwrap());
        let (on_triples, mut out) = (device.upload(triples).unwrap(), device.zeros(120).unwrap());
        for step in [1, 2, 5, 36, 37, 110, 111, 1 << 32, (1 << 62) + 1, usize::MAX / 12 + 2, usize::MAX] {
            module.launch(hash_columns, Grid::cover(120), (&on_bytes, &on_words, &on_triples, step, &mut out)).unwrap();
            let expected = (0..120).map(|first| columns(&bytes, &all, triples, first, step));
            assert_eq!(out.download().unwrap(), Vec::from_iter(expected), "{step}");
        }
    });
}

#[test]
fn an_iterator_visits_its_slice_wherever_that_starts() {
    let (all, spans) = (words(5, 64), [[0, 0], [0, 1], [3, 3], [2, 9], [5, 21], [21, 21]]);
    with_variants(|device, module| {
        let (on_words, on_spans) = (device.upload(&all).unwrap(), device.upload(&spans).unwrap());
        let mut out = device.zeros(spans.len()).unwrap();
        for (first, count, entry) in
            [(0, 0, "walk$narrow"), (4, 1, "walk$narrow"), (8, 10, "walk$narrow"), (1, 7, "walk")]
        {
            let records = &all.as_chunks().0[..count];
            let (view, on_records) = (on_words.slice(first..first + 21).unwrap(), device.upload(records).unwrap());
            assert_starts(device, entry, || {
                module.launch(walk, Grid::cover(spans.len()), (&view, &on_records, &on_spans, &mut out))
            });
            let expected = spans.map(|[start, end]| walks(&all[first..first + 21], records, start as _, end as _));
            assert_eq!(out.download().unwrap(), expected);
        }
    });
}

#[test]
fn neighbours_are_clamped_and_wrapped() {
    with_variants(|device, module| {
        for (n, shift) in [(1, 0), (2, -1), (5, 2), (7, -9), (7, 9)] {
            let x = words(6, n * n);
            let (on_x, mut out) = (device.upload(&x).unwrap(), device.zeros(n * n).unwrap());
            assert_starts(device, "look_around$narrow", || {
                module.launch(look_around, Grid::cover(n * n), (&on_x, n, shift, &mut out))
            });
            assert_eq!(out.download().unwrap(), Vec::from_iter((0..n * n).map(|i| neighbours(&x, n, shift, i))));
        }
    });
    assert!(!crate::entry(&crate::OPTIMIZED, "look_around$narrow").contains("trap"));
}

#[test]
fn a_loop_may_fill_its_array() {
    let text = Vec::from_iter(words(7, 40).into_iter().map(|it| it as u8 % 3));
    with_variants(|device, module| {
        let (on_text, mut out) = (device.upload(&text).unwrap(), device.zeros(text.len()).unwrap());
        for (len, entry) in
            [(0, "distances"), (1, "distances$narrow"), (6, "distances$narrow"), (32, "distances$narrow")]
        {
            assert_starts(device, entry, || {
                module.launch(distances, Grid::cover(text.len()), (&on_text, &on_text.slice(..len)?, &mut out))
            });
            let expected = (0..text.len()).map(|i| distance(&text[i..], &text[..len]));
            assert_eq!(out.download().unwrap(), Vec::from_iter(expected));
        }
    });
    // Unrolled wholly, each entry would have 32.
    for entry in ["distances", "distances$narrow"] {
        assert!(crate::entry(&crate::OPTIMIZED, entry).matches("ld.global.nc.b8").count() < 12);
    }
}

#[test]
fn a_loop_that_goes_past_its_array_panics() {
    assert_panics_in(SOURCE, "distance", [0, 0], |device, module| {
        module.launch(distances, Grid::new(1, 1), (&device.zeros(1)?, &device.zeros(33)?, &mut device.zeros(1)?))
    });
}

#[test]
fn a_gather_under_a_condition_skips_the_padding() {
    let (x, columns) = (words(8, 10), Vec::from_iter(words(9, 5 * 11).into_iter().map(|it| (it % 14) as i32 - 4)));
    with_variants(|device, module| {
        let (on_x, on_columns) = (device.upload(&x).unwrap(), device.upload(&columns).unwrap());
        let mut out = device.zeros(5).unwrap();
        for width in [0, 3, 4, 11] {
            module.launch(padded_rows, Grid::cover(5), (&on_columns, &on_x, width, &mut out)).unwrap();
            let expected = (0..5).map(|row| padded_row(&columns, &x, 5, width, row));
            assert_eq!(out.download().unwrap(), Vec::from_iter(expected));
        }
    });
}

#[test]
fn a_gather_under_a_condition_panics_in_its_own_thread() {
    assert_panics_in(SOURCE, "padded_row", [0, 1], |device, module| {
        let columns = device.upload(&[-1, 0, 0, -1, 0, 1, -1, -1])?;
        module.launch(padded_rows, Grid::new(1, 32), (&columns, &device.zeros(1)?, 4, &mut device.zeros(2)?))
    });
}

#[test]
fn no_load_overtakes_the_check_of_an_earlier_round() {
    assert_panics_in(SOURCE, "checks_ahead", [0, 0], |device, module| {
        module.launch(checks_ahead, Grid::new(1, 1), (&device.zeros(13)?, 17, &mut device.zeros(1)?))
    });
}
