//! Warp and block operations.

use execution_kernels::intrinsics::groups::{self as kernels, START, compose, function};
use warpsmith::Grid;
use warpsmith_test_support::on_disposable_devices;

use crate::support::{assert_same, built_for, each_build, words};

#[test]
fn shuffles_move_values_of_any_size_within_their_segment() {
    let values: Vec<[u8; 7]> = bytemuck::cast_slice(&words(1, 7 * 16)).to_vec();
    each_build(|device, module| {
        for operand in [0, 3, 9, 31, 37] {
            let mut out = device.zeros(64).unwrap();
            let arguments = (&device.upload(&values).unwrap(), operand, &mut out);
            module.launch(kernels::shuffles, Grid::new(1, 64), arguments).unwrap();
            let expect = |i: usize| {
                let step = operand as usize % 32;
                let sources = [32, 8].map(|width| {
                    let first = i / width * width;
                    let within = |other: usize| if (first..first + width).contains(&other) { other } else { i };
                    let partner = if i ^ step < first + width { i ^ step } else { i };
                    [first + step % width, within(i.wrapping_sub(step)), within(i + step), partner]
                });
                std::array::from_fn(|index| values[sources[index / 4][index % 4]])
            };
            assert_same(&out.download().unwrap(), &(0..64).map(expect).collect::<Vec<_>>());
        }
    });
}

/// The reduction, the inclusive scan and the exclusive scan for the element at `rank`.
pub fn compositions(values: &[u32], rank: usize) -> [u32; 6] {
    let fold = |start, values: &[u32]| values.iter().map(|&value| function(value)).fold(start, compose);
    bytemuck::cast([fold([1, 0], values), fold([1, 0], &values[..=rank]), fold(START, &values[..rank])])
}

pub fn sum(values: &[u32]) -> u32 {
    values.iter().fold(0, |sum, &value| sum.wrapping_add(value))
}

fn survey(members: &[usize], i: usize, all_values: &[u32]) -> [u32; 20] {
    let values: Vec<_> = members.iter().map(|&member| all_values[member]).collect();
    let mask_where = |test: &dyn Fn(u32) -> bool| -> u32 {
        members.iter().filter(|&&member| test(all_values[member])).map(|member| 1 << (member % 32)).sum()
    };
    let (mask, votes) = (mask_where(&|_| true), mask_where(&|value| value & 12 != 0));
    let alike = |bits: u32| mask_where(&|value| (value ^ all_values[i]) & bits == 0);
    let rank = members.iter().position(|&member| member == i).unwrap();
    let counts = [mask, members.len() as u32, rank as u32, votes, (votes == mask).into(), (votes != mask).into()];
    let matches = [alike(17), alike(0x81), (alike(17) == mask).into(), values[0]];
    let least = values.iter().min_by_key(|&&value| value as i32).unwrap();
    let sums = [sum(&values), *least, *values.iter().max().unwrap(), sum(&values[..=rank])];
    [&counts[..], &matches, &sums, &compositions(&values, rank)].concat().try_into().unwrap()
}

#[test]
fn any_set_of_lanes_votes_matches_reduces_and_scans() {
    // Two whole warps, the second unanimous; then ever more groups; then a warp of 11 lanes.
    let count = 6 * 32 + 11;
    let group = |(i, word): (usize, u32)| if i < 64 { 1 } else { word % [2, 3, 6, 40, 2][i / 32 - 2] };
    let groups: Vec<_> = words(2, count).into_iter().enumerate().map(group).collect();
    let mut values = words(3, count);
    values[32..64].iter_mut().for_each(|value| *value |= 0x1f);
    let expect = |i: usize| {
        [32, 8].map(|width| {
            let members: Vec<_> = (0..count).filter(|&j| j / width == i / width && groups[j] == groups[i]).collect();
            if groups[i] == 0 { [0; 20] } else { survey(&members, i, &values) }
        })
    };
    let expected: Vec<_> = (0..count).map(expect).collect();
    each_build(|device, module| {
        let mut out = device.zeros(count).unwrap();
        let arguments = (&device.upload(&groups).unwrap(), &device.upload(&values).unwrap(), &mut out);
        module.launch(kernels::among_lanes, Grid::new(1, count as u32), arguments).unwrap();
        assert_same(&out.download().unwrap(), &expected);
    });
}

#[test]
fn named_operations_reduce_a_warp() {
    let values = words(4, 128);
    let expect = |warp: &[u32]| {
        let all = || warp.iter().copied();
        let results = [
            sum(warp),
            all().fold(1, |product: u32, value| product.wrapping_mul(value | 1)),
            all().min().unwrap(),
            all().max().unwrap(),
            all().min_by_key(|&value| value as i32).unwrap(),
            all().max_by_key(|&value| value as i32).unwrap(),
            all().fold(!0, |bits, value| bits & (value | 0xf0f0)),
            all().fold(0, |bits, value| bits | value & 0xf0f0),
            all().fold(0, |bits, value| bits ^ value),
            all().map(|value| value as i8).min().unwrap() as u32,
            sum(warp) & 0xff,
            (all().map(u64::from).sum::<u64>() >> 8) as u32,
            (all().map(u64::from).sum::<u64>() >> 8) as u32,
            all().map(|value| value >> 16).sum(),
            all().filter(|value| value % 2 == 1).max().unwrap() >> 16,
        ];
        [results; 32]
    };
    each_build(|device, module| {
        let mut out = device.zeros(128).unwrap();
        let arguments = (&device.upload(&values).unwrap(), &mut out);
        module.launch(kernels::named_operations, Grid::new(2, 64), arguments).unwrap();
        assert_same(&out.download().unwrap(), &values.chunks(32).flat_map(expect).collect::<Vec<_>>());
    });
}

#[test]
fn active_lanes_share_one_atomic_operation() {
    each_build(|device, module| {
        let (mut next, mut tickets) = (device.zeros::<u32>(1).unwrap(), device.zeros::<u32>(300).unwrap());
        module.launch(kernels::aggregated_tickets, Grid::new(4, 80), (&mut next, &mut tickets)).unwrap();
        let mut tickets = tickets.download().unwrap();
        tickets.sort();
        assert_same(&tickets, &(0..300).collect::<Vec<_>>());
    });
}

#[test]
fn blocks_of_any_shape_reduce_scan_and_vote_again_and_again() {
    const ROUNDS: u32 = 3;
    for [x, y, z] in [[1, 1, 1], [31, 1, 1], [33, 1, 1], [7, 5, 3], [32, 8, 1], [288, 1, 1], [512, 1, 1], [16, 8, 8]] {
        let size = (x * y * z) as usize;
        let values = words(5, size);
        let mut expected = vec![[0; 11]; size];
        for round in 0..ROUNDS {
            let values: Vec<_> = values.iter().map(|value| value.wrapping_add(round)).collect();
            let (sum, count) = (sum(&values), values.iter().filter(|&value| value % 3 == 0).count() as u32);
            for (t, expected) in expected.iter_mut().enumerate() {
                let rest = [sum, count, (size <= 40).into(), (size > 99).into(), t as u32 / 32];
                let results = compositions(&values, t).into_iter().chain(rest);
                expected.iter_mut().zip(results).for_each(|(word, result)| *word ^= result);
            }
        }
        each_build(|device, module| {
            let mut out = device.zeros::<u32>(11 * size).unwrap();
            let arguments = (&device.upload(&values).unwrap(), ROUNDS, &mut out);
            module.launch(kernels::in_any_block, Grid::new(1, [x, y, z]), arguments).unwrap();
            assert_same(bytemuck::cast_slice(&out.download().unwrap()), &expected);
        });
    }
}

#[test]
fn blocks_of_a_declared_size_reduce_and_scan() {
    let values: Vec<_> = words(6, 700).into_iter().map(|word| word >> 20).collect();
    let sums: Vec<_> = values.chunks(256).flat_map(|block| vec![sum(block) as f32; block.len()]).collect();
    let scans: Vec<_> = (0..700).map(|i| sum(&values[i / 256 * 256..=i])).collect();
    each_build(|device, module| {
        let mut floats = device.upload(&values.iter().map(|&value| value as f32).collect::<Vec<_>>()).unwrap();
        module.launch(kernels::sum_of_256, Grid::cover(700), (&mut floats,)).unwrap();
        assert_same(&floats.download().unwrap(), &sums);
        let mut integers = device.upload(&values).unwrap();
        module.launch(kernels::scan_of_256, Grid::cover(700), (&mut integers,)).unwrap();
        assert_same(&integers.download().unwrap(), &scans);
    });
}

#[test]
fn too_few_cells_for_the_block_is_a_panic() {
    on_disposable_devices(|device| {
        let module = device.load(&built_for(75)).unwrap();
        let run = |threads: u32| {
            let mut values = device.upload(&(0..threads).collect::<Vec<_>>())?;
            module.launch(kernels::max_of_two_warps, Grid::new(1, threads), (&mut values,))?;
            values.download()
        };
        assert_eq!(run(64).unwrap(), [63; 64]);
        let error = run(65).unwrap_err().to_string();
        assert!(error.contains("needs a cell for each warp"), "{error}");
    });
}
