//! Capturing work, and launching it again.

use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use warpsmith::{CaptureStatus, Error, Grid, Result};

use crate::fixture::{self, KERNELS};
use crate::on_each_device;
use crate::support::refused;

#[test]
fn a_graph_runs_when_it_is_launched_and_in_the_order_of_its_buffers() {
    on_each_device(|device| {
        let (module, [one, other]) = (device.load(&KERNELS).unwrap(), [(); 2].map(|()| device.new_stream().unwrap()));
        let [mut x, mut scratch, mut y] = [1.0, 50.0, 0.0].map(|value| device.upload(&[value]).unwrap());
        let mut word = device.zeros(1).unwrap();
        let graph = device.capture(|stream| {
            stream.zero(&mut scratch)?;
            module.launch_on(stream, fixture::saxpy, Grid::cover(1), (2.0, &x, &mut scratch))?;
            module.launch_on(stream, fixture::saxpy, Grid::cover(1), (1.0, &scratch, &mut y))?;
            module.launch_on(stream, fixture::share, Grid::new(1, 1).shared_bytes(60 << 10), (0, &mut word))
        });
        let mut graph = graph.unwrap();
        drop((scratch, module));
        assert_eq!(y.download().unwrap(), [0.0]);

        let ten = device.upload(&[10.0]).unwrap();
        // SAFETY: there is no other thread.
        unsafe {
            graph.launch(&one).unwrap();
            other.copy(&ten, &mut x).unwrap();
            graph.launch(&device.default_stream()).unwrap();
        }
        drop((graph, x));
        assert_eq!((y.download().unwrap(), word.download().unwrap()), (vec![22.0], vec![5]));
    });
}

#[test]
fn what_a_graph_cannot_hold_is_refused_and_does_no_harm() {
    on_each_device(|device| {
        let (source, mut target) = (device.upload(&[7]).unwrap(), device.zeros(1).unwrap());
        let mut empty = device.capture(|_| Result::<()>::Ok(())).unwrap();
        let event = device.default_stream().record().unwrap();
        let graph = device.capture(|stream| {
            for result in [
                stream.synchronize(),
                stream.is_idle().map(drop),
                stream.record().map(drop),
                stream.wait(&event),
                stream.zeros::<u8>(1).map(drop),
                stream.copy_to_host(&source, device.pinned(&[0])?).map(drop),
                // SAFETY: it uses nothing.
                unsafe { empty.launch(stream) },
            ] {
                assert!(matches!(refused(result, &["before or after the capture"]), Error::Capturing { .. }));
            }
            // The rest of the device goes on.
            assert_eq!(device.upload(&[1])?.download()?, [1]);
            device.synchronize()?;
            stream.copy(&source, &mut target)
        });
        // SAFETY: there is no other thread.
        unsafe { graph.unwrap().launch(&device.default_stream()) }.unwrap();
        assert_eq!(target.download().unwrap(), [7]);
    });
}

#[test]
fn a_graph_keeps_the_memory_that_its_capture_allocates() {
    on_each_device(|device| {
        let (mut source, mut target) = (device.upload(&[MaybeUninit::new(0)]).unwrap(), device.uninit(1).unwrap());
        let graph = device.capture(|stream| {
            let statuses = [stream.capture_status()?, device.default_stream().capture_status()?];
            assert_eq!(statuses, [CaptureStatus::Own, CaptureStatus::None]);
            let mut between = stream.uninit::<u32>(1)?;
            stream.copy(&source, &mut between)?;
            stream.copy(&between, &mut target)
        });
        source.copy_from_slice(&[MaybeUninit::new(7)]).unwrap();
        // SAFETY: there is no other thread.
        unsafe { graph.unwrap().launch(&device.new_stream().unwrap()) }.unwrap();
        // SAFETY: the graph has written it.
        assert_eq!(unsafe { target.assume_init() }.download().unwrap(), [7]);
    });
}

#[test]
fn a_capture_that_fails_or_panics_runs_nothing() {
    on_each_device(|device| {
        let mut words = device.upload(&[1, 2]).unwrap();
        let failed = device.capture(|stream| stream.zero(&mut words).and_then(|()| words.slice(3..).map(drop)));
        assert!(matches!(failed, Err(Error::OutOfRange { .. })));
        let panics = || device.capture(|stream| stream.zero(&mut words).map(|()| panic!("on purpose")));
        assert!(catch_unwind(AssertUnwindSafe(panics)).is_err());
        assert_eq!(words.download().unwrap(), [1, 2]);
    });
}
