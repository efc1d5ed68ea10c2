//! The order between streams, and the rules of capture.

use std::ptr::null_mut;

use cudarc::driver::sys::CUstreamCaptureMode::*;

use crate::support::*;

const BLOCKING: u32 = 0;
const NON_BLOCKING: u32 = 1;

fn stream(flags: u32) -> CUstream {
    let mut stream = null_mut();
    succeeds!(cuStreamCreate(&mut stream, flags));
    stream
}

fn record(stream: CUstream) -> CUevent {
    let mut event = null_mut();
    succeeds!(cuEventCreate(&mut event, 0));
    succeeds!(cuEventRecord(event, stream));
    event
}

fn fill(place: CUdeviceptr, byte: u8, stream: CUstream) {
    succeeds!(cuMemsetD8Async(place, byte, 4, stream));
}

#[test]
fn events_and_the_legacy_stream_order_work() {
    in_context("", || {
        let (place, first, second) = (allocate(4), stream(NON_BLOCKING), stream(NON_BLOCKING));
        fill(place, 1, first);
        succeeds!(cuStreamWaitEvent(second, record(first), 0));
        fill(place, 2, second);
        succeeds!(cuStreamDestroy_v2(first));
        succeeds!(cuStreamSynchronize(second));
        succeeds!(cuCtxSynchronize());
        assert_eq!(read_word(place), 0x0202_0202);
        fill(place, 3, stream(BLOCKING));
        assert_eq!(read_word(place), 0x0303_0303);
    });
}

#[test]
fn nothing_else_orders_work_on_the_stand_in() {
    if on_real_gpu() {
        return;
    }
    in_context("", || {
        let (mut place, mut host, first, second) = (0, null_mut(), stream(NON_BLOCKING), stream(NON_BLOCKING));
        succeeds!(cuMemAllocAsync(&mut place, 4, first));
        succeeds!(cuMemHostAlloc(&mut host, 4, 0));
        succeeds!(cuMemcpyHtoDAsync_v2(place, host, 4, first));
        fill(place, 2, second);
        succeeds!(cuStreamSynchronize(second));
        assert_eq!(read_word(place), 0x0202_0202);
        // SAFETY: the memory has four bytes, and the stand-in has not begun to copy them.
        unsafe { host.cast::<u32>().write(7) };
        returns!(cuStreamQuery(first), CUDA_ERROR_NOT_READY);
        succeeds!(cuStreamQuery(first));
        assert_eq!(read_word(place), 7);

        fill(place, 3, first);
        succeeds!(cuMemFreeAsync(place, second));
        returns!(cuStreamSynchronize(first), CUDA_ERROR_ILLEGAL_ADDRESS);
    });
}

#[test]
fn captured_work_runs_when_its_graph_is_launched() {
    in_context("", || {
        let (place, origin, fork) = (allocate(4), stream(NON_BLOCKING), stream(NON_BLOCKING));
        let (mut graph, mut executable) = (null_mut(), null_mut());
        fill(place, 1, null_mut());
        succeeds!(cuStreamBeginCapture_v2(origin, CU_STREAM_CAPTURE_MODE_GLOBAL));
        succeeds!(cuStreamWaitEvent(fork, record(origin), 0));
        fill(place, 2, fork);
        succeeds!(cuStreamWaitEvent(origin, record(fork), 0));
        succeeds!(cuStreamEndCapture(origin, &mut graph));
        succeeds!(cuCtxSynchronize());
        assert_eq!(read_word(place), 0x0101_0101);

        succeeds!(cuGraphInstantiateWithFlags(&mut executable, graph, 0));
        succeeds!(cuGraphDestroy(graph));
        succeeds!(cuGraphLaunch(executable, null_mut()));
        succeeds!(cuGraphExecDestroy(executable));
        assert_eq!(read_word(place), 0x0202_0202);
    });
}

#[test]
fn a_prohibited_call_spoils_the_capture() {
    type Call = fn(CUstream, CUevent);
    let calls: [(&str, u32, Call); 7] = [
        ("stream", NON_BLOCKING, |own, _| returns!(cuStreamSynchronize(own), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)),
        ("context", NON_BLOCKING, |_, _| returns!(cuCtxSynchronize(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)),
        ("allocate", NON_BLOCKING, |_, _| returns!(cuMemAlloc_v2(&mut 0, 4), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)),
        ("outside", NON_BLOCKING, |own, earlier| {
            returns!(cuStreamWaitEvent(own, earlier, 0), CUDA_ERROR_STREAM_CAPTURE_ISOLATION)
        }),
        ("query", NON_BLOCKING, |own, _| returns!(cuEventQuery(record(own)), CUDA_ERROR_CAPTURED_EVENT)),
        ("legacy", BLOCKING, |_, earlier| {
            returns!(cuEventRecord(earlier, null_mut()), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
        }),
        ("thread", NON_BLOCKING, |_, _| {
            let other = || {
                let mut context = null_mut();
                succeeds!(cuDevicePrimaryCtxRetain(&mut context, 0));
                succeeds!(cuCtxSetCurrent(context));
                returns!(cuMemAlloc_v2(&mut 0, 4), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
            };
            std::thread::spawn(other).join().unwrap();
        }),
    ];
    for (case, flags, call) in calls {
        in_context(case, || {
            let (own, earlier) = (stream(flags), record(stream(NON_BLOCKING)));
            succeeds!(cuStreamBeginCapture_v2(own, CU_STREAM_CAPTURE_MODE_GLOBAL));
            call(own, earlier);
            returns!(cuStreamEndCapture(own, &mut null_mut()), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
            succeeds!(cuStreamSynchronize(own));
        });
    }
}

#[test]
fn a_relaxed_thread_may_allocate_and_wait_beside_a_capture() {
    in_context("", || {
        let (own, other, mut mode) = (stream(NON_BLOCKING), stream(NON_BLOCKING), CU_STREAM_CAPTURE_MODE_RELAXED);
        succeeds!(cuStreamBeginCapture_v2(own, CU_STREAM_CAPTURE_MODE_GLOBAL));
        succeeds!(cuThreadExchangeStreamCaptureMode(&mut mode));
        assert_eq!(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
        fill(allocate(4), 1, other);
        succeeds!(cuStreamSynchronize(other));
        succeeds!(cuStreamEndCapture(own, &mut null_mut()));
    });
}

#[test]
fn a_fork_must_be_joined() {
    in_context("", || {
        let (place, origin, fork) = (allocate(4), stream(NON_BLOCKING), stream(NON_BLOCKING));
        succeeds!(cuStreamBeginCapture_v2(origin, CU_STREAM_CAPTURE_MODE_GLOBAL));
        succeeds!(cuStreamWaitEvent(fork, record(origin), 0));
        fill(place, 1, fork);
        returns!(cuStreamEndCapture(origin, &mut null_mut()), CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
    });
}
