//! A typed launch starts a kernel's variant where its numbers allow, and either entry gives the same.

use launch_kernels::variants::*;
use warpsmith::{Device, Error, Grid, Module};
use warpsmith_test_support::{on_disposable_devices, on_real_gpu, words};

use crate::{AUDITED, OPTIMIZED, devices, line_of};

const SOURCE: &str = include_str!("../../kernels/src/variants.rs");
/// The fewest threads for which a wide variant is started.
const MANY: usize = 1 << 14;

pub fn with_variants(test: impl Fn(&Device, &Module)) {
    let audited = (devices().remove(0), &AUDITED);
    for (device, bundle) in devices().into_iter().map(|device| (device, &OPTIMIZED)).chain([audited]) {
        test(&device, &device.load(bundle).unwrap());
    }
}

/// Only the emulator can tell which entry has run.
#[track_caller]
pub fn assert_starts(device: &Device, entry: &str, launch: impl FnOnce() -> warpsmith::Result<()>) {
    device.start_profile();
    launch().and_then(|()| device.synchronize()).unwrap();
    if !on_real_gpu() {
        assert_eq!(Vec::from_iter(device.take_profile().unwrap().entries), [entry]);
    }
}

fn assert_panics(comment: &str, place: [u32; 2], launch: impl Fn(&Device, &Module) -> warpsmith::Result<()>) {
    assert_panics_in(SOURCE, comment, place, launch);
}

/// The launch must end in a panic at the line with this comment, in the thread at this place in the grid.
pub fn assert_panics_in(
    source: &str,
    comment: &str,
    [block, thread]: [u32; 2],
    launch: impl Fn(&Device, &Module) -> warpsmith::Result<()>,
) {
    on_disposable_devices(|device| {
        let module = device.load(&OPTIMIZED).unwrap();
        let Err(Error::Panic(panic)) = launch(device, &module).and_then(|()| device.synchronize()) else {
            panic!("there was no panic")
        };
        assert_eq!((panic.location.line, panic.block.x, panic.thread.x), (line_of(source, comment), block, thread));
    });
}

fn bytes(seed: u64, len: usize) -> Vec<u8> {
    words(seed, len).into_iter().map(|word| word as u8).collect()
}

#[test]
fn a_wide_variant_writes_just_what_its_threads_would() {
    const LEN: usize = MANY + 100;
    let [a, b, before] = [1, 2, 3].map(|seed| bytes(seed, LEN));
    // Where the view of `a` starts, the elements of the output, the grid, and the entry for that.
    let cases = [
        (0, MANY, (64, 256), "darker$wide"),
        (0, MANY + 1, (65, 256), "darker$wide"),
        (16, MANY + 47, (999, 100), "darker$wide"),
        (0, LEN, (2347, 7), "darker$wide"),
        (0, MANY - 1, (64, 256), "darker"),
        (0, LEN, (63, 256), "darker"),
        (8, MANY, (64, 256), "darker"),
    ];
    with_variants(|device, module| {
        let [on_a, on_b] = [&a, &b].map(|it| device.upload(it).unwrap());
        for (start, len, (blocks, threads), entry) in cases {
            let (mut out, grid) = (device.upload(&before).unwrap(), Grid::new(blocks, threads));
            assert_starts(device, entry, || {
                module.launch(darker, grid, (&on_a.slice(start..)?, &on_b, &mut out.slice_mut(..len)?))
            });
            let written = len.min((blocks * threads) as usize);
            let added = |i: usize| if i < written { a[start + i].min(b[i]) } else { 0 };
            assert!(
                out.download().unwrap() == Vec::from_iter((0..LEN).map(|i| before[i].wrapping_add(added(i)))),
                "{len}"
            );
        }
    });
}

#[test]
fn an_input_that_is_one_short_panics_in_the_last_thread() {
    assert_panics("darker", [64, 0], |device, module| {
        let (long, short) = (device.zeros(MANY + 1)?, device.zeros(MANY)?);
        module.launch(darker, Grid::new(65, 256), (&long, &short, &mut device.zeros(MANY + 1)?))
    });
}

#[test]
fn a_wide_variant_reads_tables_and_optional_inputs() {
    let (codes, table) = (bytes(4, MANY + 3), Vec::from_iter((0..256_u16).map(f32::from)));
    with_variants(|device, module| {
        let (on_table, on_codes) = (device.upload(&table).unwrap(), device.upload(&codes).unwrap());
        let (halves, mut out) = (device.upload(&vec![0.5; codes.len()]).unwrap(), device.zeros(codes.len()).unwrap());
        for (bias, added) in [(None, 0.0), (Some(&halves), 0.5)] {
            assert_starts(device, "decode$wide", || {
                module.launch(decode, Grid::cover(codes.len()), (&on_table, &on_codes, bias, &mut out))
            });
            assert!(out.download().unwrap() == Vec::from_iter(codes.iter().map(|&code| f32::from(code) + added)));
        }
    });
}

fn decode_with_a_bad_code_at(place: usize) {
    assert_panics("decode", [place as u32 / 100, place as u32 % 100], |device, module| {
        let codes = device.upload(&Vec::from_iter((0..MANY + 3).map(|i| if i == place { 10 } else { 9 })))?;
        module.launch(decode, Grid::new(200, 100), (&device.zeros(10)?, &codes, None, &mut device.zeros(MANY + 3)?))
    });
}

#[test]
fn a_wide_variant_names_the_thread_that_would_have_panicked() {
    decode_with_a_bad_code_at(12_346);
}

#[test]
fn so_it_does_at_the_ragged_end() {
    decode_with_a_bad_code_at(MANY + 1);
}

#[test]
fn a_wide_variant_reads_the_indices_of_the_plain_launch() {
    with_variants(|device, module| {
        let mut out = device.zeros(MANY + 5).unwrap();
        assert_starts(device, "whereabouts$wide", || module.launch(whereabouts, Grid::new(300, 96), (&mut out,)));
        assert!(
            out.download().unwrap()
                == Vec::from_iter((0..MANY as u32 + 5).map(|i| (300 << 20) + ((i / 96) << 8) + i % 96))
        );
    });
}

#[test]
fn a_wide_variant_leaves_a_partial_chunk_alone() {
    let before = bytes(5, 3 * (MANY + 7) + 2);
    let mut expected = before.clone();
    expected.as_chunks_mut::<3>().0.iter_mut().for_each(|pixel| pixel.rotate_left(1));
    with_variants(|device, module| {
        let mut pixels = device.upload(&before).unwrap();
        assert_starts(device, "rotate_channels$wide", || {
            module.launch(rotate_channels, Grid::new(70, 256), (&mut pixels,))
        });
        assert!(pixels.download().unwrap() == expected);
    });
}

#[test]
fn every_kind_of_division_is_exact() {
    let edges = [0, 1 << 31, 1 << 32, 1 << 63].into_iter().flat_map(|it: u64| [it.wrapping_sub(1), it, it + 1]);
    let values =
        Vec::from_iter(edges.chain(words(6, 104).chunks(2).map(|it| u64::from(it[0]) << 32 | u64::from(it[1]))));
    with_variants(|device, module| {
        let (on_device, mut out) = (device.upload(&values).unwrap(), device.zeros(values.len()).unwrap());
        for divisor in [1, 2, 3, 7, 64, 641, 1_000_003, (1 << 30) + 1, (1 << 31) - 1, 1 << 31, u32::MAX] {
            let entry = if divisor < 1 << 31 { "divide$narrow" } else { "divide" };
            assert_starts(device, entry, || {
                module.launch(divide, Grid::cover(values.len()), (&on_device, divisor, &mut out))
            });
            let expected = values.iter().enumerate().map(|(i, &value)| quotients(i, value, divisor));
            assert_eq!(out.download().unwrap(), Vec::from_iter(expected), "{divisor}");
        }
    });
}

#[test]
fn a_division_by_zero_still_panics() {
    on_disposable_devices(|device| {
        let module = device.load(&OPTIMIZED).unwrap();
        module.launch(divide, Grid::new(1, 1), (&device.zeros(1).unwrap(), 0, &mut device.zeros(1).unwrap())).unwrap();
        let Err(Error::Panic(panic)) = device.synchronize() else { panic!("there was no panic") };
        assert_eq!(panic.message, Some("attempt to divide by zero"));
    });
}

#[test]
fn numbers_that_do_not_fit_get_the_plain_entry() {
    let cases = [
        (1, 3, "strided$narrow", [1, 4, 7, 10]),
        (0, 0, "strided$narrow", [0; 4]),
        (9, usize::MAX - 2, "strided", [9, 6, 3, 0]),
        (5, 1 << 63, "strided", [5, 0, 0, 0]),
    ];
    with_variants(|device, module| {
        let x = device.upload(&Vec::from_iter(0..11)).unwrap();
        for (start, stride, entry, expected) in cases {
            let (mut out, threads) = (device.zeros(4).unwrap(), if stride == 1 << 63 { 1 } else { 32 });
            assert_starts(device, entry, || {
                module.launch(strided, Grid::new(1, threads), (&x, start, stride, &mut out))
            });
            assert_eq!(out.download().unwrap(), expected);
        }
    });
}

fn strided_panics(start: isize, stride: usize, thread: u32) {
    assert_panics("strided", [0, thread], |device, module| {
        module.launch(strided, Grid::new(1, 32), (&device.zeros(11)?, start, stride, &mut device.zeros(2)?))
    });
}

#[test]
fn an_index_whose_low_half_is_in_bounds_panics() {
    strided_panics(0, 1 << 32, 1);
}

#[test]
fn an_index_just_below_zero_panics() {
    strided_panics(-1, 1, 0);
}

#[test]
fn an_index_just_past_the_end_panics() {
    strided_panics(1, 10, 1);
}

#[test]
fn a_table_is_checked_by_rows_if_it_has_whole_ones() {
    with_variants(|device, module| {
        let (tokens, mut out) = (device.upload(&[2, 0]).unwrap(), device.zeros(6).unwrap());
        for (len, entry) in [(9, "embed$narrow"), (10, "embed")] {
            let table = device.upload(&Vec::from_iter(0..len)).unwrap();
            assert_starts(device, entry, || module.launch(embed, Grid::new(1, 32), (&table, &tokens, 3, &mut out)));
            assert_eq!(out.download().unwrap(), [6, 7, 8, 0, 1, 2]);
        }
    });
}

#[test]
fn a_row_past_a_table_panics() {
    assert_panics("embed", [0, 3], |device, module| {
        module.launch(embed, Grid::new(1, 32), (&device.zeros(9)?, &device.upload(&[2, 3])?, 3, &mut device.zeros(4)?))
    });
}

#[test]
fn a_block_that_ends_in_part_of_a_warp_gets_the_plain_entry() {
    with_variants(|device, module| {
        let x = device.upload(&Vec::from_iter((0..3 * 20_u8).map(f32::from))).unwrap();
        for (threads, entry) in [(128, "row_totals$narrow"), (84, "row_totals")] {
            let mut out = device.zeros(3).unwrap();
            assert_starts(device, entry, || module.launch(row_totals, Grid::new(1, threads), (&x, 20, &mut out)));
            assert_eq!(out.download().unwrap(), [190.0, 590.0, 990.0]);
        }
    });
}

#[test]
fn a_raw_launch_gets_the_plain_entry_with_the_parameters_that_it_had() {
    with_variants(|device, module| {
        let out = device.zeros::<u32>(MANY).unwrap();
        // SAFETY: these are the kernel's parameters and its block.
        let launch = || unsafe { module.launch_raw("whereabouts", Grid::new(200, 96), &[&out.address(), &MANY]) };
        assert_starts(device, "whereabouts", launch);
    });
    assert!(OPTIMIZED.images()[0].ptx().contains(".entry whereabouts$wide("));
    assert!(OPTIMIZED.images()[0].signatures().iter().all(|signature| !signature.name.contains('$')));
}

#[test]
fn a_quotient_is_small_only_if_its_divisor_has_not_wrapped() {
    assert_panics("buckets", [0, 5], |device, module| {
        let hashes = device.upload(&Vec::from_iter((0..MANY).map(|i| if i == 5 { 0x8000_0001 } else { 0 })))?;
        let (x, sizes) = (device.zeros(4)?, device.upload(&[1; MANY])?);
        module.launch(buckets, Grid::cover(MANY), (&x, &hashes, &sizes, 3_u32.wrapping_neg(), &mut device.zeros(MANY)?))
    });
}

#[test]
fn an_index_may_have_48_bits() {
    with_variants(|device, module| {
        let (x, keys) = (
            device.upload(&[0, 1, 2, 3, 4]).unwrap(),
            device.upload(&[[2, 0, 0, 0, 0, 0], [1, 0, 0, 0, 0, 0]]).unwrap(),
        );
        let mut out = device.zeros(2).unwrap();
        module.launch(keys_of_48_bits, Grid::cover(2), (&x, &keys, 2, &mut out)).unwrap();
        assert_eq!(out.download().unwrap(), [4, 3]);
    });
}

#[test]
fn a_variant_computes_what_it_has_no_argument_for() {
    let (table, places) = (words(9, 23), std::array::from_fn(|at| at as u32));
    with_variants(|device, module| {
        let (on_device, mut out) = (device.upload(&table).unwrap(), device.zeros(MANY).unwrap());
        module.launch(many_numbers, Grid::cover(MANY), (&on_device, places, 3, &mut out)).unwrap();
        assert!(out.download().unwrap() == Vec::from_iter((0..MANY).map(|i| mix(&table, places, 3, i))));
    });
}

#[test]
fn bytes_are_read_as_words_only_where_each_record_is_aligned() {
    let records = bytes(10, 1300);
    with_variants(|device, module| {
        let (on_device, mut out) = (device.upload(&records).unwrap(), device.zeros(64).unwrap());
        for (start, size, entry) in [(4, 20, "hash_records$narrow"), (0, 18, "hash_records"), (2, 20, "hash_records")] {
            let view = on_device.slice(start..).unwrap();
            assert_starts(device, entry, || {
                module.launch(hash_records, Grid::cover(64), (&view, size, 1009, &mut out))
            });
            let expected = records[start..].chunks(size).take(64).map(|record| slot(record, 1009));
            assert_eq!(out.download().unwrap(), Vec::from_iter(expected));
        }
    });
    assert!(!crate::entry(&OPTIMIZED, "hash_records$narrow").contains("ld.global.nc.b8"));
}
