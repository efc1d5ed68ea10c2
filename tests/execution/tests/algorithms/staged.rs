//! The block's loads, stores, ranks and sorts.

use std::fmt::Debug;

use execution_kernels::staged::*;
use warpsmith::{Device, DeviceCopy, Grid, Pod};
use warpsmith_device::block::Key;
use warpsmith_device::{staging, testing};
use warpsmith_test_support::refused;

use crate::KERNELS;
use crate::support::{around, for_each_len, same};

#[test]
fn a_thread_gets_its_neighbours_at_any_length_and_alignment() {
    fn check<T: DeviceCopy + Pod + Debug, const ITEMS: usize, const LEN: usize>() {
        for_each_len::<T>(around([2, THREADS, LEN, 2 * LEN, 3 * LEN]), |case| {
            let (mut values, (mut out, old)) = (case.bits::<T>(), case.output());
            let (input, module) = (case.place(&values), case.device.load(&KERNELS).unwrap());
            module
                .launch(reverse_items::<T, ITEMS, LEN>, Grid::auto(), (&input.view(), old[0], &mut out.view_mut()))
                .unwrap();
            values.resize(case.len.next_multiple_of(ITEMS), old[0]);
            values.chunks_mut(ITEMS).for_each(<[T]>::reverse);
            out.holds(&values[..case.len]);
        });
    }
    check::<u8, 5, 480>();
    check::<f64, 6, 576>();
    check::<[u8; 3], 16, 1536>();
}

#[test]
fn whole_aligned_tiles_move_in_wide_accesses_without_conflicts() {
    let device = Device::emulator(None).unwrap();
    let (module, input, mut out) =
        (device.load(&KERNELS).unwrap(), device.zeros(576).unwrap(), device.zeros(576).unwrap());
    device.start_profile();
    module.launch(reverse_items::<f64, 6, 576>, Grid::auto(), (&input, 0.0, &mut out)).unwrap();
    let profile = device.take_profile().unwrap();
    assert_eq!([profile.count("ld.global"), profile.count("st.global"), profile.bank_conflicts], [9, 9, 0]);

    // One round of 32 threads, each with four accesses of eight elements. LLVM cuts the first at a bounds check.
    let (values, mut out) = (device.zeros(1024).unwrap(), device.zeros(1024).unwrap());
    device.start_profile();
    module.launch(visit, Grid::new(1, 32), (&values, &mut out)).unwrap();
    assert!((4..=6).contains(&device.take_profile().unwrap().count("ld.global")));
}

#[test]
fn each_element_is_visited_by_the_same_thread_at_any_alignment() {
    let device = Device::emulator(None).unwrap();
    let (module, values) = (device.load(&KERNELS).unwrap(), Vec::from_iter(0..3000));
    let all = device.upload(&values).unwrap();
    let [aligned, shifted] = [0, 3].map(|start| {
        let mut out = device.zeros(2900).unwrap();
        module.launch(visit, Grid::new(1, (7, 5)), (&all.slice(start..start + 2900).unwrap(), &mut out)).unwrap();
        let (found, threads): (Vec<_>, Vec<_>) = out.download().unwrap().into_iter().map(<(u16, u16)>::from).unzip();
        same(&found, &values[start..][..2900]);
        threads
    });
    same(&aligned, &shifted);
}

#[test]
fn a_block_sorts_its_tile_stably() {
    for_each_len::<i64>(around([768, 1536]), |case| {
        let (mut keys, module) = (case.bits::<i64>(), case.device.load(&KERNELS).unwrap());
        let mut data = case.place(&keys);
        module.launch(sort_runs, Grid::auto(), (&mut data.view_mut(),)).unwrap();
        keys.chunks_mut(768).for_each(<[i64]>::sort);
        data.holds(&keys);

        let (keys, values) =
            (case.among(&[0.0, -0.0, f32::NAN, -f32::NAN, 1.5, -1.5, 1.25, f32::MIN]), case.bits::<u16>());
        let (mut key_data, mut value_data) = (case.place(&keys), case.place(&values));
        module
            .launch(sort_runs_of_pairs, Grid::auto(), (&mut key_data.view_mut(), &mut value_data.view_mut()))
            .unwrap();
        let mut pairs = Vec::from_iter(keys.into_iter().zip(values));
        pairs.chunks_mut(384).for_each(|run| run.sort_by(|a, b| a.0.total_cmp(&b.0)));
        let (keys, values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        key_data.holds(&keys);
        value_data.holds(&values);
    });
}

#[test]
fn ranks_are_the_places_in_a_stable_sort_by_the_low_bits() {
    for_each_len::<u8>([192; 5], |case| {
        let (digits, (mut ranks, _), mut bins) = (case.bits::<u8>(), case.output(), case.place(&[[0; 2]; 8]));
        let (module, placed) = (case.device.load(&KERNELS).unwrap(), case.place(&digits));
        module
            .launch(rank, Grid::new(1, (32, 2)), (&placed.view(), &mut ranks.view_mut(), &mut bins.view_mut()))
            .unwrap();
        let below = |digit, at| (0..192).filter(|&other| (digits[other] % 8, other) < (digit, at)).count() as u32;
        ranks.holds(&Vec::from_iter((0..192).map(|at| below(digits[at] % 8, at))));
        bins.holds(&Vec::from_iter((0..8).map(|digit| [below(digit, 0), below(digit + 1, 0) - below(digit, 0)])));
    });
}

#[test]
fn a_key_of_ones_own_sorts_on_the_host_too() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(transparent)]
    struct LowBits(u16);
    // SAFETY: it is a `u16`.
    unsafe impl warpsmith::Zeroable for LowBits {}
    // SAFETY: as above.
    unsafe impl Pod for LowBits {}
    impl Key for LowBits {
        const BITS: u32 = 6;

        fn ordered(self) -> u128 {
            self.0.into()
        }
    }
    let mut keys = Vec::from_iter((0..64).map(|at| LowBits(at * 1018)));
    let sorted = testing::run_block(32, |at| staging!(LowBits, 32, 2).sort([keys[2 * at], keys[2 * at + 1]]));
    keys.sort_by_key(|key| key.0 % 64);
    assert_eq!(sorted.concat(), keys);
}

#[test]
fn a_staging_for_another_block_or_run_or_with_threads_missing_panics() {
    let launch = |start: &dyn Fn(warpsmith::Module, &mut warpsmith::Buffer<u32>) -> warpsmith::Result<()>| {
        let device = Device::emulator(None)?;
        start(device.load(&KERNELS)?, &mut device.zeros(256)?).and_then(|()| device.synchronize())
    };
    launch(&|module, out| module.launch(misuse::<128>, Grid::new(2, 64), (64, out))).unwrap();
    refused(
        launch(&|module, out| module.launch(misuse::<128>, Grid::new(2, 32), (64, out))),
        &["block of another size"],
    );
    refused(launch(&|module, out| module.launch(misuse::<100>, Grid::new(2, 64), (64, out))), &["differ in length"]);
    refused(launch(&|module, out| module.launch(misuse::<128>, Grid::new(2, 64), (50, out))), &["let none return"]);
}
