//! Each `format-N.bundle` stands for the prebuilt bundles that libraries have published. None is ever rewritten: if one of
//! these tests fails, those libraries break, and the change needs a new format beside the old ones.
#![forbid(unsafe_code)]

use frozen_kernels::{Line, OFFSET, Sign, VISITS, affine, recurse, refuse, signatures, sources, variants};
use warpsmith::{Bundle, Device, Dim, Error, Grid, Image, include_kernels};
use warpsmith_test_support::{devices, on_disposable_devices, on_real_gpu};

static FORMAT_1: Bundle = include_kernels!(prebuilt = "../frozen/format-1.bundle");
static FORMAT_2: Bundle = include_kernels!(prebuilt = "../frozen/format-2.bundle");
static FORMAT_3: Bundle = include_kernels!(prebuilt = "../frozen/format-3.bundle");

fn each_format_on_each_device() -> impl Iterator<Item = (&'static Bundle, Device)> {
    [&FORMAT_1, &FORMAT_2, &FORMAT_3]
        .into_iter()
        .flat_map(|bundle| devices().into_iter().map(move |device| (bundle, device)))
}

#[test]
fn every_fingerprint_is_what_it_was() {
    for (bundle, device) in each_format_on_each_device() {
        let module = device.load(bundle).unwrap();
        module.preload(signatures::values).unwrap();
        module.preload(signatures::lists).unwrap();
        module.preload(signatures::rows).unwrap();
        module.preload(signatures::tiles).unwrap();
        module.preload(signatures::contract).unwrap();
        module.preload(signatures::generic::<[u16; 2], -4>).unwrap();
    }
}

#[test]
fn the_hash_of_a_source_is_what_it_was() {
    for device in devices() {
        let module = device.load(&FORMAT_2).unwrap();
        module.preload(sources::fragments).unwrap();
        module.preload(sources::tokens::<2>).unwrap();
    }
}

#[test]
fn a_program_without_the_runtime_can_compare_fingerprints() {
    let info = affine().info().unwrap();
    for bundle in [&FORMAT_1, &FORMAT_2] {
        let entry = bundle.images()[0].entries().iter().find(|entry| entry.name == info.name).unwrap();
        assert_eq!(entry.fingerprint, bundle.fingerprint_of(info));
    }
    assert_eq!([&FORMAT_1, &FORMAT_2].map(|it| it.fingerprint_of(info) == info.fingerprint), [false, true]);
}

#[test]
fn format_2_stores_the_signatures_and_the_stack_that_format_1_has_only_in_its_ptx() {
    let [old, new] = [&FORMAT_1, &FORMAT_2].map(|bundle| &bundle.images()[0]);
    let affine = |image: &Image| image.signatures().into_iter().find(|it| it.name == "affine").unwrap();
    assert_eq!(affine(new), affine(old));
    assert_eq!(affine(new).required_block, Some(32.into()));
    assert_eq!(Vec::from_iter(affine(new).parameters.iter().map(|it| it.offset)), [0, 16, 48, 56, 64, 72, 80, 88]);
    assert_eq!(new.signatures().iter().find(|it| it.name == "fragments").unwrap().max_block_threads, Some(64));

    let stacks = |image: &Image| Vec::from_iter([image].into_iter().chain(image.groups()).map(Image::stack_bytes));
    assert_eq!([stacks(old), stacks(new)], [[None, None, Some(4096)]; 2]);
    assert!(!new.groups()[1].ptx().contains("stack"));
}

#[test]
fn parameters_and_statics_arrive_and_the_contract_is_checked() {
    for (bundle, device) in each_format_on_each_device() {
        let mut module = device.load(bundle).unwrap();
        let line = Line { sign: Sign::Minus, slope: 2.0, r#in: [1, 2, 30] };
        let (x, bias) = (device.upload(&[1.0, 2.0]).unwrap(), device.upload(&[100.0]).unwrap());
        let mut y = device.zeros(2).unwrap();
        module.launch(affine, Grid::cover(2), (4, line, &x, None, &mut y)).unwrap();
        assert_eq!(y.download().unwrap(), [32.5, 30.5]);
        module.set(&OFFSET, &0.25).unwrap();
        module.launch(affine, Grid::cover(2), (4, line, &x, Some(&bias), &mut y)).unwrap();
        assert_eq!((y.download().unwrap(), module.get(&VISITS).unwrap()), (vec![132.25, 130.25], 4));

        let too_short = module.launch(affine, Grid::cover(2), (4, line, &x.slice(..1).unwrap(), None, &mut y));
        assert!(matches!(too_short, Err(Error::Contract { .. })));
    }
}

fn gets_its_stack(bundle: &Bundle) {
    on_disposable_devices(|device| {
        let (module, mut out) = (device.load(bundle).unwrap(), device.zeros(1).unwrap());
        assert!(device.stack_size().unwrap() >= 4096);
        module.launch(recurse, Grid::cover(1), (6, &mut out)).unwrap();
        assert_eq!(out.download().unwrap(), [5]);
    });
}

#[test]
fn a_group_of_format_1_gets_its_stack() {
    gets_its_stack(&FORMAT_1);
}

#[test]
fn a_group_of_format_2_gets_its_stack() {
    gets_its_stack(&FORMAT_2);
}

fn reports_a_panic(bundle: &Bundle) {
    on_disposable_devices(|device| {
        device.load(bundle).unwrap().launch(refuse, Grid::new((2, 3, 4), (8, 4, 2)), ()).unwrap();
        let Err(Error::Panic(panic)) = device.synchronize() else { panic!("there was no panic") };
        assert!(panic.location.to_string().ends_with("kernels/src/lib.rs:47:5"), "{}", panic.location);
        assert_eq!(panic.message, Some("a \"literal\" café"));
        assert_eq!((panic.block, panic.thread), (Dim::from([1, 2, 3]), Dim::from([3, 2, 1])));
    });
}

#[test]
fn a_panic_in_format_1_is_reported() {
    reports_a_panic(&FORMAT_1);
}

#[test]
fn a_panic_in_format_2_is_reported() {
    reports_a_panic(&FORMAT_2);
}

#[test]
fn a_panic_in_format_3_is_reported() {
    reports_a_panic(&FORMAT_3);
}

#[test]
fn the_conditions_and_arguments_of_variants_mean_what_they_did() {
    const LEN: usize = (1 << 14) + 6;
    let (bytes, numbers) = (Vec::from_iter((0..=LEN).map(|i| i as u8)), Vec::from_iter((0..7000).map(|i| !i)));
    for device in devices() {
        let module = device.load(&FORMAT_3).unwrap();
        let starts = |entry: &str, launch: &mut dyn FnMut() -> warpsmith::Result<()>| {
            device.start_profile();
            launch().unwrap();
            assert!(on_real_gpu() || device.take_profile().unwrap().entries.contains(entry), "{entry}");
        };
        let (x, mut y) = (device.upload(&bytes).unwrap(), device.zeros(LEN).unwrap());
        for (start, bias, entry) in [(0, None, "add$wide"), (0, Some(&x), "add$wide"), (1, None, "add")] {
            starts(entry, &mut || module.launch(variants::add, Grid::cover(LEN), (&x.slice(start..)?, bias, &mut y)));
            let sum = |i: usize| bytes[start + i].wrapping_add(bias.map_or(1, |_| bytes[i]));
            assert!(y.download().unwrap() == Vec::from_iter((0..LEN).map(sum)));
        }

        let (x, mut y) = (device.upload(&numbers).unwrap(), device.zeros(LEN).unwrap());
        starts("divide$wide", &mut || module.launch(variants::divide, Grid::cover(LEN), (&x, 5, 2, 7, true, &mut y)));
        assert!(y.download().unwrap() == Vec::from_iter((0..LEN).map(|i| numbers[i / 7 * 2 + 5] / 7)));

        let (x, mut y) = (device.upload(&[1; 32]).unwrap(), device.zeros(1).unwrap());
        for (threads, entry) in [(32, "total$narrow"), (20, "total")] {
            starts(entry, &mut || module.launch(variants::total, Grid::new(1, threads), (&x, &mut y)));
            assert_eq!(y.download().unwrap(), [threads]);
        }
    }
}

/// Written by hand, since a real cubin is the work of NVIDIA's assembler.
#[test]
fn cubins_and_several_targets_are_read() {
    let images = include_kernels!(prebuilt = "../frozen/format-1-cubin.bundle").images();
    let read = Vec::from_iter(images.iter().map(|image| (image.target(), image.cubin())));
    assert_eq!(read, [("sm_75", None), ("sm_90a", Some(&b"\x7fELF"[..]))]);
    assert!(images[1].cubin().unwrap().as_ptr().addr().is_multiple_of(16));
}
