//! The runtime inside a program that uses cudarc, and the bundle without the runtime.

use std::sync::Arc;

use cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL;
use cudarc::driver::sys::{self, CUgraphInstantiate_flags};
use cudarc::driver::{CudaContext, CudaGraph, CudaStream, LaunchConfig, PushKernelArg};
use warpsmith::{ComputeCapability, Device, DriverErrorKind, Error, Grid, Handle, Stream};
use warpsmith_stand_in_driver::{StandIn, in_child, on_real_gpu};

use crate::fixture::{self, KERNELS, Pair, handles, info};
use crate::on_stand_in;
use crate::support::refused;

fn with_cudarc(test: impl FnOnce(Arc<CudaContext>)) {
    let body = || test(CudaContext::new(0).unwrap());
    in_child("", |command| if on_real_gpu() { command } else { StandIn::new().apply(command) }, body);
}

/// In the mode that prohibits the most.
fn capture(stream: &Arc<CudaStream>, work: impl FnOnce()) -> CudaGraph {
    stream.begin_capture(CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
    work();
    stream.end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH).unwrap().unwrap()
}

#[test]
fn cudarcs_slices_and_views_are_arguments_and_keep_their_order() {
    with_cudarc(|context| {
        let [before, ours, after] = [(); 3].map(|()| context.new_stream().unwrap());
        let stream = Stream::from_cudarc(&ours).unwrap();
        assert_eq!(*stream.device(), Device::cuda(0).unwrap());
        let module = stream.device().load(&KERNELS).unwrap();
        let (x, mut y) = (before.clone_htod(&[1.0_f32, 2.0]).unwrap(), before.clone_htod(&[10.0_f32, 20.0]).unwrap());
        let mut own = stream.device().upload(&[100.0]).unwrap();

        module.launch_on(&stream, fixture::saxpy, Grid::cover(2), (1.0, &x, &mut y)).unwrap();
        module.launch_on(&stream, fixture::saxpy, Grid::cover(1), (1.0, &x.slice(1..), &mut own)).unwrap();
        module.launch_on(&stream, fixture::saxpy, Grid::cover(1), (1.0, &own, &mut y.slice_mut(1..))).unwrap();
        drop(x);
        before.synchronize().unwrap();
        assert_eq!(after.clone_dtoh(&y).unwrap(), [11.0, 124.0]);
        context.check_err().unwrap();

        let launch = module.launch(fixture::saxpy, Grid::cover(1), (1.0, &own, &mut y));
        assert!(matches!(refused(launch, &["Stream::from_cudarc"]), Error::ForeignSlice { ordinal: 0, .. }));
        assert_eq!(refused(Stream::from_cudarc(&context.per_thread_stream()), &["new_stream"]), Error::PerThreadStream);
    });
}

#[test]
fn a_slice_of_cudarc_arrives_aligned_and_not_null() {
    handles! {
        echo: Handle<fixture::Echo<&'static [u32]>> = info("echo", 50);
    }
    with_cudarc(|context| {
        let (theirs, one) = (context.default_stream(), Grid::new(1, 1));
        let stream = Stream::from_cudarc(&theirs).unwrap();
        let (module, mut out) = (stream.device().load(&KERNELS).unwrap(), stream.zeros(5).unwrap());
        let (empty, bytes) = (theirs.null::<u32>().unwrap(), theirs.alloc_zeros::<u8>(8).unwrap());
        module.launch_on(&stream, echo, one, (0, (), Pair(0, 0), &empty, &mut out)).unwrap();
        assert_eq!(out.download().unwrap()[3..], [4, 0]);

        let odd = bytes.slice(1..);
        // SAFETY: any four bytes are a `u32`, and the launch is refused.
        let odd = unsafe { odd.transmute::<u32>(1) }.unwrap();
        let launch = module.launch_on(&stream, echo, one, (0, (), Pair(0, 0), &odd, &mut out));
        assert!(matches!(launch, Err(Error::Misaligned { align: 4, .. })));
    });
}

#[test]
fn a_stream_may_be_wrapped_anew_for_each_launch() {
    with_cudarc(|context| {
        let (theirs, device) = (context.new_stream().unwrap(), Device::from_cudarc(&context).unwrap());
        let (module, mut counter) = (device.load(&KERNELS).unwrap(), device.zeros(1).unwrap());
        for _ in 0..20 {
            module
                .launch_on(&Stream::from_cudarc(&theirs).unwrap(), fixture::count, Grid::new(1, 1), (&mut counter,))
                .unwrap();
        }
        drop((theirs, context));
        assert_eq!(counter.download().unwrap(), [20]);
    });
}

#[test]
fn launching_is_legal_while_cudarc_captures() {
    with_cudarc(|context| {
        // SAFETY: cudarc's slices are used on one stream. Its events would tie the capture to work outside it.
        unsafe { context.disable_event_tracking() };
        let theirs = context.new_stream().unwrap();
        let stream = Stream::from_cudarc(&theirs).unwrap();
        let (device, mut y) = (stream.device(), theirs.alloc_zeros::<f32>(1).unwrap());
        let (module, mut x) = (device.load(&KERNELS).unwrap(), device.zeros(1).unwrap());
        let (spare, dropped_module) = (stream.zeros::<u8>(1).unwrap(), device.load(&KERNELS).unwrap());
        dropped_module.launch_on(&stream, fixture::nothing, Grid::cover(1), ()).unwrap();
        // This is still queued when the capture begins, and on another stream.
        let (three, other) = (device.upload(&[3.0]).unwrap(), device.new_stream().unwrap());
        other.copy(&three, &mut x).unwrap();

        let graph = capture(&theirs, || {
            module.launch_on(&stream, fixture::saxpy, Grid::cover(1), (2.0, &x, &mut y)).unwrap();
            for result in [stream.synchronize(), device.synchronize(), spare.download().map(drop), other.zero(&mut x)] {
                assert!(matches!(result, Err(Error::Capturing { .. })), "{result:?}");
            }
            drop((spare, dropped_module));
            assert_eq!(device.upload(&[1]).unwrap().download().unwrap(), [1]);
        });
        (0..2).for_each(|_| graph.launch().unwrap());
        assert_eq!(theirs.clone_dtoh(&y).unwrap(), [12.0]);
        device.synchronize().unwrap();
    });
}

#[test]
fn what_was_dropped_during_a_capture_is_freed_after_it() {
    on_stand_in(
        "",
        |machine| machine.memory(1000),
        |device| {
            let theirs = CudaContext::new(0).unwrap().new_stream().unwrap();
            let buffer = Stream::from_cudarc(&theirs).unwrap().zeros::<u8>(600).unwrap();
            capture(&theirs, || {
                drop(buffer);
                assert!(matches!(device.zeros::<u8>(600), Err(Error::OutOfMemory { .. })));
            });
            device.zeros::<u8>(600).unwrap();
        },
    );
}

#[test]
fn a_broken_rule_of_capture_is_a_typed_error() {
    with_cudarc(|context| {
        let theirs = context.new_stream().unwrap();
        let stream = Stream::from_cudarc(&theirs).unwrap();
        let (module, mut counter) = (stream.device().load(&KERNELS).unwrap(), theirs.alloc_zeros::<u32>(1).unwrap());
        theirs.begin_capture(CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        let launch = module.launch_on(&stream, fixture::count, Grid::new(1, 1), (&mut counter,));
        assert!(matches!(refused(launch, &["event tracking"]), Error::Driver { kind: DriverErrorKind::Capture, .. }));
    });
}

#[test]
fn a_context_that_is_not_the_primary_one_is_a_device_of_its_own() {
    with_cudarc(|primary| {
        type Create = unsafe extern "C" fn(*mut sys::CUcontext, u32, sys::CUdevice) -> u32;
        // SAFETY: that is the function's type, and cudarc takes the new context over. Its own way to make one depends on
        // its version of CUDA.
        let context = unsafe {
            let mut handle = std::ptr::null_mut();
            assert_eq!(sys::culib().get::<Create>(b"cuCtxCreate_v2").unwrap()(&mut handle, 0, primary.cu_device()), 0);
            CudaContext::from_raw_context(0, primary.cu_device(), handle).unwrap()
        };
        let theirs = context.default_stream();
        let (stream, device) = (Stream::from_cudarc(&theirs).unwrap(), Device::from_cudarc(&context).unwrap());
        assert!(*stream.device() == device && device != Device::from_cudarc(&primary).unwrap());

        let (module, one) = (device.load(&KERNELS).unwrap(), Grid::new(1, 1));
        let [mut own, mut foreign] = [&theirs, &primary.default_stream()].map(|it| it.alloc_zeros::<u32>(1).unwrap());
        module.launch_on(&stream, fixture::count, one, (&mut own,)).unwrap();
        assert_eq!(theirs.clone_dtoh(&own).unwrap(), [1]);
        let launch = module.launch_on(&stream, fixture::count, one, (&mut foreign,));
        assert!(matches!(launch, Err(Error::ForeignSlice { .. })));
    });
}

#[test]
fn bare_cudarc_launches_from_the_bundles_metadata() {
    with_cudarc(|context| {
        let (major, minor) = context.compute_capability().unwrap();
        let image = KERNELS.images_for(ComputeCapability { major: major as u32, minor: minor as u32 })[0];
        let info = fixture::shape_8_by_4().info().unwrap();
        assert!(image.entries().iter().any(|entry| (entry.name, entry.fingerprint) == (info.name, info.fingerprint)));
        let signatures = image.signatures();
        let signature = |name| signatures.iter().find(|signature| signature.name == name).unwrap();
        let layout: Vec<_> = signature("echo").parameters.iter().map(|it| (it.offset, it.size)).collect();
        assert_eq!(layout, [(0, 1), (16, 16), (32, 8), (40, 8), (48, 8), (56, 8)]);
        assert_eq!(signature("shape_at_most_64").max_block_threads, Some(64));

        let function = context.load_module(image.ptx().into()).unwrap().load_function(info.name).unwrap();
        let (stream, block) = (context.default_stream(), signature(info.name).required_block.unwrap());
        let mut out = stream.alloc_zeros::<u32>(6).unwrap();
        let config = LaunchConfig { grid_dim: (2, 1, 1), block_dim: (block.x, block.y, block.z), shared_mem_bytes: 0 };
        // SAFETY: the kernel takes a slice as address and length, and writes six words.
        unsafe { stream.launch_builder(&function).arg(&mut out).arg(&6_u64).launch(config) }.unwrap();
        assert_eq!(stream.clone_dtoh(&out).unwrap(), [2, 1, 1, 8, 4, 1]);
    });
}
