//! Each check of the emulator, on a Rust kernel that trips it and on the same kernel without its mistake.

use checked_kernels as kernels;
use warpsmith::{Buffer, Bundle, Device, Error, Grid, Module, Result, include_kernels};
use warpsmith_test_support::in_child;

static OPTIMIZED: Bundle = include_kernels!(checked_kernels);
static UNOPTIMIZED: Bundle = include_kernels!(unoptimized);

fn open(bundle: &Bundle, seed: Option<u64>) -> (Device, Module) {
    let device = Device::emulator_with(None, |it| (it.checks, it.seed, it.step_limit) = (true, seed, Some(2_000_000)));
    let device = device.unwrap();
    let module = device.load(bundle).unwrap();
    (device, module)
}

fn report(result: Result<()>) -> String {
    match result {
        Err(Error::Fault { description, .. }) => description,
        other => panic!("expected a report, got {other:?}"),
    }
}

/// `run` launches with `wrong` as given. With 0 there must be no report, whatever the schedule. With 1 it must have
/// `words`, and name the kernel and the lines that have `marks`.
fn twins(words: &str, marks: &[&str], run: impl Fn(&Device, &Module, u32) -> Result<()>) {
    let attempt = |bundle, seed, wrong| {
        let (device, module) = open(bundle, seed);
        run(&device, &module, wrong).and_then(|()| device.synchronize())
    };
    for (bundle, seed) in [(&OPTIMIZED, None), (&OPTIMIZED, Some(1)), (&OPTIMIZED, Some(2)), (&UNOPTIMIZED, None)] {
        attempt(bundle, seed, 0).unwrap();
    }
    for bundle in [&OPTIMIZED, &UNOPTIMIZED] {
        let report = report(attempt(bundle, None, 1));
        let kernel = marks[0].split(':').next().unwrap();
        assert!(report.contains(words) && report.contains(&format!("in kernel `{kernel}`, block (")), "{report}");
        for mark in marks {
            let source = include_str!("../kernels/src/lib.rs");
            let line = 1 + source.lines().position(|line| line.ends_with(&format!("[{mark}]"))).unwrap();
            assert!(report.contains(&format!("at tests/checks/kernels/src/lib.rs:{line} ")), "not at {mark}: {report}");
        }
    }
}

fn counting(device: &Device, len: u32) -> Result<Buffer<u32>> {
    device.upload(&Vec::from_iter(0..len))
}

#[test]
fn one_byte_past_a_buffer() {
    twins("offset 5 in an allocation of 5 bytes", &["overrun"], |device, module, wrong| {
        let bytes = device.zeros::<u8>(5)?;
        // SAFETY: the emulator stops the write that is out of bounds.
        unsafe { module.launch_unsafe(kernels::overrun, Grid::cover(5), (wrong, bytes.address(), 5)) }
    });
}

#[test]
fn misaligned_freed_and_uninitialized_memory() {
    for (words, marks) in [("misaligned read", 1), ("use after free", 1), ("uninitialized read", 2)] {
        twins(words, &["read_word", "read_word: use"][..marks], |device, module, wrong| {
            let (from, to, unwritten) = (counting(device, 2)?, counting(device, 1)?, device.uninit::<u32>(1)?);
            let address = match words {
                _ if wrong == 0 => from.address(),
                "misaligned read" => from.address() + 2,
                "use after free" => counting(device, 1)?.address(),
                _ => unwritten.address(),
            };
            // SAFETY: the emulator stops each wrong read.
            unsafe { module.launch_unsafe(kernels::read_word, Grid::new(1, 1), (address, to.address())) }
        });
    }
}

#[test]
fn a_cell_that_no_thread_set() {
    twins(
        "uninitialized read of 4 bytes at offset 252",
        &["half_filled", "half_filled: use"],
        |device, module, wrong| {
            module.launch(kernels::half_filled, Grid::cover(64), (wrong, &mut counting(device, 64)?))
        },
    );
}

#[test]
fn a_race_between_warps() {
    twins("another warp's", &["reverse: write", "reverse: read"], |device, module, wrong| {
        let mut data = counting(device, 64)?;
        module.launch(kernels::reverse, Grid::cover(64), (wrong, &mut data))?;
        data.download().map(|data| assert_eq!(data, Vec::from_iter((0..64).rev())))
    });
}

#[test]
fn a_race_within_a_warp() {
    twins("another lane's", &["swap_pairs: write", "swap_pairs: read"], |device, module, wrong| {
        module.launch(kernels::swap_pairs, Grid::cover(64), (wrong, &mut counting(device, 64)?))
    });
}

#[test]
fn a_spin_lock_that_does_not_release() {
    twins("data race", &["locked_count"], |device, module, wrong| {
        let (mut lock, total) = (device.zeros::<u32>(1)?, device.zeros::<u32>(1)?);
        // SAFETY: `total` has one word, and the emulator stops a race.
        unsafe { module.launch_unsafe(kernels::locked_count, Grid::new(5, 70), (wrong, &mut lock, total.address())) }?;
        total.download().map(|total| assert_eq!(total, [350]))
    });
}

#[test]
fn a_scan_that_looks_back_without_acquiring() {
    twins("another block's write", &["scan: write", "scan: read"], |device, module, wrong| {
        let (input, mut states) = (counting(device, 6400)?, device.zeros::<u32>(101)?);
        let (sums, out) = (device.uninit::<[u32; 2]>(100)?, counting(device, 6400)?);
        let arguments = (wrong, &input, &mut states, sums.address(), out.address());
        // SAFETY: the buffers have room for 100 blocks, and the emulator stops a race.
        unsafe { module.launch_unsafe(kernels::scan, Grid::cover(6400), arguments) }?;
        out.download().map(|out| assert_eq!(out, Vec::from_iter((0..6400).map(|i| i * (i + 1) / 2))))
    });
}

#[test]
fn a_copy_that_is_read_before_its_wait() {
    twins("an asynchronous copy has yet to fill", &["staged: read", "staged: copy"], |device, module, wrong| {
        module.launch(kernels::staged, Grid::cover(32), (wrong, &counting(device, 32)?, &mut counting(device, 32)?))
    });
}

#[test]
fn a_mask_that_names_too_many() {
    twins("names lanes 0xffff0000", &["half_votes", "half_votes: next"], |device, module, wrong| {
        module.launch(kernels::half_votes, Grid::cover(32), (wrong, &mut counting(device, 32)?))
    });
}

#[test]
fn a_barrier_that_some_pass_by() {
    twins("divergent barrier", &["some_wait", "some_wait: next"], |device, module, wrong| {
        module.launch(kernels::some_wait, Grid::cover(64), (wrong, &mut counting(device, 64)?))
    });
}

#[test]
fn blocks_that_wait_in_a_circle() {
    twins("deadlock", &["relay"], |device, module, wrong| {
        module.launch(kernels::relay, Grid::cover(20), (wrong, &mut device.zeros::<u32>(20)?))
    });
}

#[test]
fn an_endless_loop() {
    twins("step limit", &["count_to"], |_, module, wrong| {
        module.launch(kernels::count_to, Grid::cover(1), (wrong, 1000))
    });
}

#[test]
fn padding_is_copied_without_a_report() -> Result<()> {
    for bundle in [&OPTIMIZED, &UNOPTIMIZED] {
        let (device, module) = open(bundle, None);
        let (mut first, mut second) = (device.uninit(100)?, device.uninit(100)?);
        module.launch(kernels::make_padded, Grid::cover(100), (&mut first,))?;
        // SAFETY: the kernel has written every element.
        let first = unsafe { first.assume_init() };
        module.launch(kernels::reverse_padded, Grid::cover(100), (&first, &mut second))?;
        // SAFETY: as above.
        assert_eq!(unsafe { second.assume_init() }.download()?[1].value, 98);
    }
    Ok(())
}

#[test]
fn the_environment_sets_the_options() {
    let options = || {
        let mut found = None;
        Device::emulator_with(None, |it| found = Some((it.checks, it.seed, it.step_limit))).map(|_| found.unwrap())
    };
    let set = [("WARPSMITH_CHECKS", "off"), ("WARPSMITH_SEED", "7"), ("WARPSMITH_STEP_LIMIT", "off")];
    in_child(
        "set",
        |command| command.envs(set),
        || {
            assert_eq!(options().unwrap(), (false, Some(7), Some(u64::MAX)));
            let device = Device::emulator(None).unwrap();
            let mut data = counting(&device, 64).unwrap();
            device.load(&OPTIMIZED).unwrap().launch(kernels::reverse, Grid::cover(64), (1, &mut data)).unwrap();
            assert!(data.download().unwrap().contains(&0xcdcd_cdcd), "the race goes unreported, and does its harm");
        },
    );
    for variable in ["WARPSMITH_SEED", "WARPSMITH_STEP_LIMIT"] {
        in_child(
            variable,
            |command| command.env(variable, "-1"),
            || {
                assert!(options().unwrap_err().to_string().contains(variable));
            },
        );
    }
}
