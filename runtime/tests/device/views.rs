//! Ranges, halves and casts of buffers, and copies between them.

use warpsmith::{DeviceCopy, Error, Grid, Handle, Pod, Zeroable};

use crate::fixture::{self, KERNELS, Pair, handles, info};
use crate::on_each_device;
use crate::support::refused;

#[test]
fn views_stand_where_buffers_do() {
    on_each_device(|device| {
        let module = device.load(&KERNELS).unwrap();
        let mut buffer = device.upload(&[1.0, 2.0, 3.0, 10.0, 20.0, 30.0]).unwrap();
        let (mut low, mut high) = buffer.split_at_mut(3).unwrap();
        let arguments = (2.0, &low.slice(1..).unwrap(), &mut high.slice_mut(..=1).unwrap());
        module.launch(fixture::saxpy, Grid::cover(2), arguments).unwrap();
        assert_eq!(high.download().unwrap(), [14.0, 26.0, 30.0]);
        low.copy_from(&high).unwrap();
        high.slice_mut(2..).unwrap().copy_from_slice(&[7.0]).unwrap();
        device.default_stream().zero(low.slice_mut(1..2).unwrap()).unwrap();
        assert_eq!(buffer.download().unwrap(), [14.0, 0.0, 30.0, 14.0, 26.0, 7.0]);

        let mut counters = device.zeros(3).unwrap();
        module.launch(fixture::count, Grid::new(1, 5), (&mut counters.slice_mut(1..).unwrap(),)).unwrap();
        assert_eq!(counters.download().unwrap(), [0, 5, 0]);
    });
}

#[test]
fn a_range_lies_in_its_buffer() {
    on_each_device(|device| {
        let (buffer, four) = (device.zeros::<u64>(3).unwrap(), 4);
        let error = refused(buffer.slice(1..4), &["1..4", "3 elements"]);
        assert!(matches!(error, Error::OutOfRange { start: 1, end: 4, len: 3, .. }));
        for result in [buffer.slice(four..2), buffer.slice(4..), buffer.slice(..=usize::MAX), buffer.slice(1 << 61..)] {
            assert!(matches!(result, Err(Error::OutOfRange { .. })), "{result:?}");
        }
        assert!(buffer.split_at(4).is_err() && buffer.slice(1..).unwrap().slice(..3).is_err());
        assert_eq!(buffer.split_at(3).unwrap().1.download().unwrap(), []);
    });
}

#[test]
fn bytes_are_viewed_as_structs_where_they_fit() {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
    #[repr(C)]
    struct Block(u32, [u8; 4]);
    // SAFETY: it is integers without padding.
    unsafe impl Zeroable for Block {}
    // SAFETY: likewise.
    unsafe impl Pod for Block {}
    handles! {
        echo: Handle<fixture::Echo<&'static [Block]>> = info("echo", 50);
    }

    on_each_device(|device| {
        let mut bytes = device.upload(&(0..20).collect::<Vec<u8>>()).unwrap();
        let tail = bytes.slice(4..).unwrap();
        let (blocks, mut out) = (tail.cast::<Block>().unwrap(), device.zeros::<u8>(40).unwrap());
        assert_eq!(blocks.download().unwrap()[0], Block(0x0706_0504, [8, 9, 10, 11]));
        let arguments = (0, (), Pair(0, 0), &blocks, &mut out.cast_mut().unwrap());
        device.load(&KERNELS).unwrap().launch(echo, Grid::new(1, 1), arguments).unwrap();
        assert_eq!(out.cast::<u64>().unwrap().download().unwrap()[3..], [bytes.address() + 4, 2]);

        let error = refused(bytes.slice(2..18).unwrap().cast::<Block>(), &["Block`", "multiple of 4"]);
        assert!(matches!(error, Error::Misaligned { align: 4, .. }));
        assert!(matches!(refused(bytes.cast_mut::<Block>(), &["20 bytes", "has 8"]), Error::UnevenCast { .. }));
        assert!(matches!(bytes.cast::<()>(), Err(Error::UnevenCast { .. })));
    });
}
