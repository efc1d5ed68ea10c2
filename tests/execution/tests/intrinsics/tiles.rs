//! Tensor cores, asynchronous copies and the elements of shared vectors, in safe code.

use execution_kernels::intrinsics::tiles as kernels;
use warpsmith::{Device, Error, Grid};
use warpsmith_device::float::{Bf16, F16, F16x2, Tf32};
use warpsmith_device::vector::{U32x4, Vector};
use warpsmith_test_support::{on_disposable_devices, refused};

use crate::support::{assert_same, built_for, each_build, words};

macro_rules! products {
    ($($kernel:ident: $sum:ty, from $least:literal, $make:expr;)*) => {$(
        /// The shapes have aligned rows, rows of which few are aligned, and a start that is not.
        #[test]
        fn $kernel() {
            for ([m, n, k], skipped) in [([32, 32, 64], 0), ([33, 19, 37], 0), ([5, 34, 48], 1), ([2, 2, 0], 0)] {
                let matrix = |seed, len| Vec::from_iter(words(seed, len).into_iter().map(|it| $least + (it >> 24) as i32));
                let (a, b) = (matrix(21, m * k), matrix(22, n * k));
                let element = |i: usize| (0..k).map(|d| a[i / n * k + d] * b[i % n * k + d]).sum::<i32>() + i as i32;
                each_build(|device, module| {
                    let upload = |it: &[i32]| {
                        device.upload(&Vec::from_iter([0; 1][..skipped].iter().chain(it).copied().map($make))).unwrap()
                    };
                    let (a, b) = (upload(&a), upload(&b));
                    let (a, b) = (a.slice(skipped..).unwrap(), b.slice(skipped..).unwrap());
                    let mut c = device.upload(&Vec::from_iter((0..m * n).map(|i| i as $sum))).unwrap();
                    let grid = Grid::new((n.div_ceil(32) as u32, m.div_ceil(32) as u32), (16, 8));
                    module.launch(kernels::$kernel, grid, (&a, &b, n as u32, k, &mut c)).unwrap();
                    assert_same(&c.download().unwrap(), &Vec::from_iter((0..m * n).map(|i| element(i) as $sum)));
                });
            }
        }
    )*};
}

products! {
    pipelined_f16: f32, from -128, |x| F16::from_f32(x as f32);
    pipelined_bf16: f32, from -128, |x| Bf16::from_f32(x as f32);
    pipelined_tf32: f32, from -128, |x| Tf32::from_f32(x as f32);
    pipelined_i8: i32, from -128, |x| x as i8;
    pipelined_u8: i32, from 0, |x| x as u8;
}

/// All is aligned at first. Then the rows are ragged and padded, and then each matrix is stored by columns.
#[test]
fn a_batch_of_tensors_with_any_strides() {
    for ([m, n, k], padding, is_by_rows) in [([32, 16, 32], 0, true), ([37, 19, 21], 3, true), ([9, 18, 10], 1, false)]
    {
        let layout = |rows: usize, columns: usize| {
            let [row, column] = if is_by_rows { [columns + padding, 1] } else { [1, rows + padding] };
            let strides = [(rows + padding) * (columns + padding), row, column];
            (2 * strides[0], strides.map(|it| it as isize), move |[i, j, k]: [usize; 3]| {
                i * strides[0] + j * row + k * column
            })
        };
        let [(a_len, a_strides, in_a), (b_len, b_strides, in_b), (c_len, c_strides, in_c)] =
            [layout(m, k), layout(k, n), layout(m, n)];
        let [a, b] = [(26, a_len), (27, b_len)]
            .map(|(seed, len)| Vec::from_iter(words(seed, len).iter().map(|it| (it >> 26) as f32)));
        let mut expected = vec![0.0; c_len];
        for [batch, y, x] in (0..2 * m * n).map(|i| [i / (m * n), i / n % m, i % n]) {
            expected[in_c([batch, y, x])] =
                1.0 + (0..k).map(|d| a[in_a([batch, y, d])] * b[in_b([batch, d, x])]).sum::<f32>();
        }
        each_build(|device, module| {
            let [a, b] =
                [&a, &b].map(|it| device.upload(&Vec::from_iter(it.iter().copied().map(Bf16::from_f32))).unwrap());
            let mut c = device.zeros(c_len).unwrap();
            let inputs = (a.strided([2, m, k], a_strides, 0).unwrap(), b.strided([2, k, n], b_strides, 0).unwrap());
            let output = c.strided_mut([2, m, n], c_strides, 0).unwrap();
            module.launch(kernels::batched, Grid::auto(), (inputs.0, inputs.1, output)).unwrap();
            assert_same(&c.download().unwrap(), &expected);
        });
    }
}

#[test]
fn a_sum_feeds_the_next_product() {
    const KEYS: usize = 11;
    let matrix =
        |seed, rows: usize| Vec::from_iter(words(seed, 16 * rows).iter().map(|it| (it >> 28) as f32 / 8.0 - 1.0));
    let (q, k, v) = (matrix(23, 16), matrix(24, KEYS), matrix(25, KEYS));
    let expect = |row: usize, column: usize| {
        let weight = |key: usize| (0..16).map(|d| q[16 * row + d] * k[16 * key + d]).sum::<f32>().exp();
        (0..KEYS).map(|key| weight(key) * v[16 * key + column]).sum::<f32>() / (0..KEYS).map(weight).sum::<f32>()
    };
    each_build(|device, module| {
        let cell = |values: &[f32; 8]| Vector::new(values.map(F16::from_f32));
        let [q, k, v] =
            [&q, &k, &v].map(|it| device.upload(&Vec::from_iter(it.as_chunks().0.iter().map(cell))).unwrap());
        let mut out = device.zeros::<F16x2>(128).unwrap();
        module.launch(kernels::attention, Grid::new(1, 32), (&q, &k, &v, &mut out)).unwrap();
        for (i, found) in out.download().unwrap().into_iter().flat_map(F16x2::to_f32).enumerate() {
            assert!((found - expect(i / 16, i % 16)).abs() < 2e-3, "element {i} is {found}");
        }
    });
}

/// With too many warps or blocks, a partial warp, rows of any alignment, and a last row that is short.
#[test]
fn each_element_of_a_tile_has_one_owner() {
    for (block, width, skipped) in [((128, 1), 40, 0), ((128, 1), 40, 1), ((50, 4), 33, 0), ((7, 19), 34, 0)] {
        let len = 66 * width + 5;
        let expect = |i: usize| (256 * (i / width) + i % width + 1) as u32;
        let kernel = match block {
            (128, _) => kernels::places::<128, 1>,
            (50, _) => kernels::places::<50, 4>,
            _ => kernels::places::<7, 19>,
        };
        let expected = [vec![0; skipped], (0..len).map(expect).collect(), vec![0; 3]].concat();
        each_build(|device, module| {
            let (mut sums, mut halves) = (device.zeros(expected.len()).unwrap(), device.zeros(expected.len()).unwrap());
            let views = (sums.slice_mut(skipped..skipped + len), halves.slice_mut(skipped..skipped + len));
            let arguments = (width as u32, &mut views.0.unwrap(), &mut views.1.unwrap());
            module.launch(kernel, Grid::new((3, 2), block), arguments).unwrap();
            assert_same(&sums.download().unwrap(), &expected);
            assert_same(&Vec::from_iter(halves.download().unwrap().into_iter().map(u32::from)), &expected);
        });
    }
}

#[test]
fn the_corner_of_a_tile_of_pairs_counts_sums() {
    each_build(|device, module| {
        let mut out = device.zeros(11).unwrap();
        module.launch(kernels::columns_of_pairs, Grid::auto(), (out.tensor_mut([1, 11]).unwrap(),)).unwrap();
        assert!(out.download().unwrap().into_iter().flat_map(|pair| *pair).eq(0..22));
    });
}

#[test]
fn a_launch_that_would_repeat_an_owner_or_split_a_warp_is_refused() {
    each_build(|device, module| {
        let (mut sums, mut halves) = (device.zeros(8).unwrap(), device.zeros(8).unwrap());
        refused(
            module.launch(kernels::places::<128, 1>, Grid::new((1, 1, 2), 128), (8, &mut sums, &mut halves)),
            &["dimension"],
        );
        let (counts, mut out) = (device.zeros(64).unwrap(), device.zeros(256).unwrap());
        refused(module.launch(kernels::counted, Grid::new(1, 48), (&counts, 0, &mut out)), &["64"]);
    });
}

#[test]
fn warps_go_their_own_ways() {
    for most in [[3, 1], [0, 2]] {
        each_build(|device, module| {
            let counts =
                device.upload(&Vec::from_iter((0..64).map(|t| most[t / 32] * u32::from(t % 32 == 9)))).unwrap();
            let mut out = device.zeros(256).unwrap();
            module.launch(kernels::counted, Grid::new(1, 64), (&counts, 0, &mut out)).unwrap();
            assert_same(&out.download().unwrap(), &Vec::from_iter((0..256).map(|i| 16.0 * most[i % 16 / 8] as f32)));
        });
    }
}

fn assert_panics(counts: [u32; 64], j: usize, message: &str) {
    on_disposable_devices(|device| {
        let (module, mut out) = (device.load(&built_for(75)).unwrap(), device.zeros(256).unwrap());
        module.launch(kernels::counted, Grid::new(1, 64), (&device.upload(&counts).unwrap(), j, &mut out)).unwrap();
        let Err(Error::Panic(panic)) = out.download() else { panic!("there was no panic") };
        assert!(panic.message == Some(message) && panic.location.file.ends_with("intrinsics/tiles.rs"), "{panic}");
    });
}

#[test]
fn a_panic_in_one_lane_ends_the_launch_before_the_product() {
    assert_panics(std::array::from_fn(|t| if t == 40 { 7 } else { 1 }), 0, "a count is never 7");
}

#[test]
fn a_warp_cannot_store_in_the_tile_of_the_next() {
    assert_panics([1; 64], 1, "the warp's tile has no such accumulator");
}

#[test]
fn a_uniform_value_is_that_of_the_first_lane_that_is_there() {
    for first in [0, 5] {
        let expect =
            |i: usize| std::array::from_fn(|byte| if i % 32 < first { 0 } else { (i / 32 * 32 + first + byte) as u8 });
        each_build(|device, module| {
            let mut out = device.zeros::<[u8; 7]>(50).unwrap();
            module.launch(kernels::first_lane, Grid::new(1, 50), (first as u32, &mut out)).unwrap();
            assert_same(&out.download().unwrap(), &Vec::from_iter((0..50).map(expect)));
        });
    }
}

#[test]
fn a_copy_can_come_from_anywhere() {
    each_build(|device, module| {
        let x = device.upload(&Vec::from_iter((200..232).map(U32x4::splat))).unwrap();
        let mut out = device.zeros(32).unwrap();
        module.launch(kernels::odd_sources, Grid::new(1, 32), (&x, U32x4::splat(9), &mut out)).unwrap();
        assert_same(
            &out.download().unwrap(),
            &Vec::from_iter((0..32).map(|t| [t, 7, 100 + t, 200 + t, 9].map(U32x4::splat))),
        );
    });
}

#[test]
fn a_missing_wait_is_reported_and_otherwise_only_stale() {
    let run = |checks| {
        let device = Device::emulator_with(None, |it| (it.checks, it.skip_checks) = (checks, Vec::new()))?;
        let (module, mut out) = (device.load(&built_for(80))?, device.zeros(128)?);
        module.launch(kernels::without_a_wait, Grid::new(1, 32), (&device.zeros(32)?, &mut out))?;
        out.download()
    };
    refused(run(true), &["an asynchronous copy has yet to fill"]);
    assert_eq!(run(false).unwrap(), [1; 128]);
}

macro_rules! transposes {
    ($($kernel:ident: $count:literal, $make:expr;)*) => {$(
        #[test]
        fn $kernel() {
            let x = Vec::from_iter((0..$count * $count).map($make));
            let line = |start: usize, step: usize| Vector::new(std::array::from_fn(|i| x[start + i * step]));
            each_build(|device, module| {
                let mut out = device.zeros($count).unwrap();
                module.launch(kernels::$kernel, Grid::new(1, 64), (&device.upload(&x).unwrap(), &mut out)).unwrap();
                assert_same(&out.download().unwrap(), &Vec::from_iter((0..$count).map(|i| [line(i, $count), line(i * $count, 1)])));
            });
        }
    )*};
}

transposes! {
    transpose_f16: 8, |i| F16::from_f32(i as f32 - 20.5);
    transpose_u8: 16, |i| i as u8 ^ 0x5a;
}
