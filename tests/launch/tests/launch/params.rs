//! What crosses in a launch arrives intact, and what the two sides see differently is refused.

use std::fmt::Debug;

use launch_kernels::params::*;
use launch_kernels::saxpy;
use warpsmith::{DeviceCopy, Error, Grid};
use warpsmith_test_support::devices;

use crate::{UNUSUAL, everywhere, refused};

fn assert_echoes<T: DeviceCopy + PartialEq + Debug>(value: T, other: T) {
    everywhere(|device, module| {
        let (mut out, mut bytes) = (device.upload(&[other]).unwrap(), device.zeros(1).unwrap());
        module.launch(echo::<T>, Grid::cover(1), (0xa1, value, 0xb2, &mut out, &mut bytes)).unwrap();
        assert_eq!((out.download().unwrap(), bytes.download().unwrap()), (vec![value], vec![[0xa1, 0xb2]]));
    });
}

const PADDED: Padded = Padded { a: 201, b: -1.5e300, c: [1, 0x8000, 0xffff] };
const BLANK: Padded = Padded { a: 0, b: 0.0, c: [0; 3] };

#[test]
fn scalars() {
    assert_echoes(true, false);
    assert_echoes('🦀', 'a');
    assert_echoes(-100_i8, 0);
    assert_echoes(0xfedc_u16, 0);
    assert_echoes(f32::MIN_POSITIVE / 4.0, 0.0);
    assert_echoes(-1e-310_f64, 0.0);
    assert_echoes(i128::MIN + 5, 0);
    assert_echoes(Mode::On, Mode::Off);
    assert_echoes((), ());
}

#[test]
fn structs_with_padding() {
    assert_echoes(PADDED, BLANK);
    assert_echoes(Nested([BLANK, PADDED], Mode::On), Nested([BLANK; 2], Mode::Off));
    assert_echoes(Packed(7, 0xdead_beef), Packed(0, 0));
    assert_echoes([1_u8, 2, 3], [0; 3]);
}

#[test]
fn aligned_structs_after_a_byte() {
    assert_echoes(Aligned(u64::MAX - 1, 1 << 40), Aligned(0, 0));
    assert_echoes(OverAligned([4, 5, 6]), OverAligned([0; 3]));
}

#[test]
fn a_128_bit_field_has_the_same_place_on_both_sides() {
    assert_echoes(Wide { a: -3, b: i128::MAX - 9 }, Wide { a: 0, b: 0 });
    assert_eq!([size_of::<Wide>(), align_of::<Wide>(), std::mem::offset_of!(Wide, b)], [32, 16, 16]);
    everywhere(|device, module| {
        let mut out = device.zeros(1).unwrap();
        module.launch(wide_layout, Grid::cover(1), (&mut out,)).unwrap();
        assert_eq!(out.download().unwrap(), [[32, 16, 16]]);
    });
}

#[test]
fn literals_take_their_parameters_types() {
    everywhere(|device, module| {
        let mut out = device.zeros(1).unwrap();
        module.launch(literals, Grid::cover(1), (20.0, 0.1, 200, -5_000_000_000, &mut out)).unwrap();
        assert_eq!(out.download().unwrap(), [[20.0, 0.1, 200.0, -5e9]]);
    });
}

#[test]
fn an_empty_buffer_or_grid_is_no_error() {
    everywhere(|device, module| {
        let (empty, mut nothing) = (device.upload::<f32>(&[]).unwrap(), device.upload::<f32>(&[]).unwrap());
        let mut y = device.upload(&[1.0]).unwrap();
        module.launch(saxpy, Grid::cover(0), (2.0, &empty, &mut nothing)).unwrap();
        module.launch(saxpy, Grid::cover(100), (2.0, &empty, &mut nothing)).unwrap();
        // Any thread that ran would fail its bounds check.
        module.launch(saxpy, Grid::new(0, 32), (2.0, &empty, &mut y)).unwrap();
        module.launch(saxpy, Grid::new(3, 0), (2.0, &empty, &mut y)).unwrap();
        assert_eq!((nothing.download().unwrap(), y.download().unwrap()), (vec![], vec![1.0]));
    });
}

#[test]
fn a_slice_is_a_pointer_and_a_length_in_a_raw_launch() {
    everywhere(|device, module| {
        let (x, y) = (device.upload(&[1.0_f32, 2.0, 3.0]).unwrap(), device.upload(&[10.0_f32; 3]).unwrap());
        // SAFETY: these are two separate slices, and the grid has one dimension.
        unsafe {
            module.launch_raw("saxpy", Grid::new(1, 32), &[&2.0_f32, &x.address(), &3_u64, &y.address(), &2_u64])
        }
        .unwrap();
        assert_eq!(y.download().unwrap(), [12.0, 14.0, 10.0]);
    });
}

#[test]
fn an_optional_slice_and_an_uninitialized_output() {
    everywhere(|device, module| {
        let [x, bias, empty] = [&[1.0, 2.0][..], &[10.0, 20.0], &[]].map(|data| device.upload::<f32>(data).unwrap());
        let mut results = Vec::new();
        for case in 0..3 {
            let mut out = device.uninit::<f32>(2).unwrap();
            match case {
                0 => module.launch(add_bias, Grid::cover(2), (&x, Some(&bias), &mut out)).unwrap(),
                1 => module.launch(add_bias, Grid::cover(2), (&x, Some(&empty), &mut out)).unwrap(),
                _ => module.launch(add_bias, Grid::cover(2), (&x, None, &mut out)).unwrap(),
            }
            // SAFETY: the kernel wrote both elements.
            results.push(unsafe { out.assume_init() }.download().unwrap());
        }
        assert_eq!(results, [[31.0, 32.0], [1.0, 2.0], [0.0, 1.0]]);
    });
}

#[test]
fn an_unsafe_kernel_takes_pointers() {
    everywhere(|device, module| {
        let (from, mut to) = (device.upload(&[1, 2, 3]).unwrap(), device.zeros(3).unwrap());
        // SAFETY: both have three elements, and there is one thread.
        unsafe { module.launch_unsafe(copy_backwards, Grid::new(1, 1), (&from, &mut to, 3)) }.unwrap();
        assert_eq!(to.download().unwrap(), [3, 2, 1]);
    });
}

#[test]
fn a_layout_that_a_feature_changes_is_refused() {
    everywhere(|device, module| {
        module.launch(depends_on_feature, Grid::cover(1), (&device.upload(&[Outer::default()]).unwrap(),)).unwrap();
    });
    for device in devices() {
        let (module, data) = (device.load(&UNUSUAL).unwrap(), device.upload(&[Outer::default()]).unwrap());
        let error =
            refused(module.launch(depends_on_feature, Grid::cover(1), (&data,)), &["depends_on_feature", "features"]);
        assert!(matches!(error, Error::FingerprintMismatch { .. }));
    }
}
