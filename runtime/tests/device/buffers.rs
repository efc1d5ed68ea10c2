//! Making, copying and dropping buffers.

use warpsmith::{DeviceCopy, Error, Grid};

use crate::fixture::{self, KERNELS};
use crate::on_each_device;
use crate::support::refused;

#[test]
fn elements_come_back_as_they_went() {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
    #[repr(C)]
    struct Padded(u8, f64, [u16; 3]);

    on_each_device(|device| {
        let padded: Vec<_> = (0..10_000).map(|i| Padded(i as u8, f64::from(i), [i, 1, 2])).collect();
        let buffer = device.upload(&padded).unwrap();
        assert_eq!((buffer.len(), buffer.is_empty(), buffer.device()), (10_000, false, &device));
        assert_eq!(buffer.download().unwrap(), padded);

        let mut words = device.zeros::<u32>(3).unwrap();
        assert_eq!(words.download().unwrap(), [0; 3]);
        words.copy_from_slice(&[4, 5, 6]).unwrap();
        let error = refused(words.copy_from_slice(&[1]), &["3", "1"]);
        assert!(matches!(error, Error::LengthMismatch { buffer: 3, slice: 1, .. }));
        assert_eq!(words.download().unwrap(), [4, 5, 6]);
    });
}

#[test]
fn a_buffer_may_have_no_bytes() {
    on_each_device(|device| {
        let empty = device.upload::<f64>(&[]).unwrap();
        assert!(empty.is_empty() && empty.download().unwrap().is_empty());
        assert!(empty.address() != 0 && empty.address() % 256 == 0);
        assert!(device.zeros::<u8>(0).unwrap().download().unwrap().is_empty());
        assert_eq!(device.zeros::<()>(usize::MAX).unwrap().download().unwrap().len(), usize::MAX);
    });
}

#[test]
fn elements_are_aligned_beyond_what_the_device_gives() {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
    #[repr(C, align(4096))]
    struct Page([u8; 4096]);

    on_each_device(|device| {
        let mut alive = Vec::new();
        for pages in [&[][..], &[Page([1; 4096])], &[Page([2; 4096]), Page([3; 4096])]] {
            let (spacer, buffer) = (device.zeros::<u8>(1).unwrap(), device.upload(pages).unwrap());
            assert!(buffer.address() != 0 && buffer.address() % 4096 == 0, "{buffer:?}");
            assert_eq!(buffer.download().unwrap(), pages);
            alive.push((spacer, buffer));
        }
    });
}

#[test]
fn a_size_that_cannot_be_had_is_an_error_that_does_no_harm() {
    on_each_device(|device| {
        for len in [usize::MAX, 1 << 60] {
            let error = refused(device.zeros::<u64>(len), &["check the length"]);
            assert!(matches!(error, Error::SizeOverflow { len: it, element_bytes: 8, .. } if it == len));
        }
        for len in [1 << 44, isize::MAX as usize] {
            let error = refused(device.zeros::<u8>(len), &[device.name(), "out of memory", "are free", "drop buffers"]);
            assert!(matches!(error, Error::OutOfMemory { bytes, .. } if bytes == len));
        }
        assert_eq!(device.upload(&[1]).unwrap().download().unwrap(), [1]);
    });
}

#[test]
fn what_a_kernel_uses_may_be_dropped_right_after_the_launch() {
    on_each_device(|device| {
        let (module, x) = (device.load(&KERNELS).unwrap(), device.upload(&[1.0; 1000]).unwrap());
        let mut y = device.zeros(1000).unwrap();
        module.launch(fixture::saxpy, Grid::cover(1000), (2.0, &x, &mut y)).unwrap();
        drop((x, module, device));
        assert_eq!(y.download().unwrap(), [2.0; 1000]);
    });
}

#[test]
fn overwriting_waits_for_kernels_that_read() {
    on_each_device(|device| {
        let module = device.load(&KERNELS).unwrap();
        let (mut x, mut y) = (device.upload(&[1.0]).unwrap(), device.zeros(1).unwrap());
        module.launch(fixture::saxpy, Grid::cover(1), (2.0, &x, &mut y)).unwrap();
        x.copy_from_slice(&[100.0]).unwrap();
        assert_eq!(y.download().unwrap(), [2.0]);
    });
}
