//! Events, raw and as a benchmark uses them through cudarc's safe layer.

use std::ptr::null_mut;

use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg, result};

use crate::support::*;

/// cudarc picks the version of `cuEventElapsedTime` that goes with its version of CUDA.
fn elapsed(start: CUevent, end: CUevent) -> CUresult {
    // SAFETY: the events are alive.
    unsafe { result::event::elapsed(start, end) }.map_or_else(|error| error.0, |_| CUDA_SUCCESS)
}

#[test]
fn only_recorded_and_timed_events_have_a_time() {
    in_context("", || {
        let [mut start, mut end, mut untimed] = [null_mut(); 3];
        returns!(cuEventCreate(&mut start, 0x100), CUDA_ERROR_INVALID_VALUE);
        succeeds!(cuEventCreate(&mut start, 0));
        succeeds!(cuEventCreate(&mut end, 0));
        succeeds!(cuEventCreate(&mut untimed, CUevent_flags::CU_EVENT_DISABLE_TIMING as u32));
        succeeds!(cuEventSynchronize(end));
        returns!(elapsed(start, end), CUDA_ERROR_INVALID_HANDLE);

        for event in [start, untimed, end] {
            succeeds!(cuEventRecord(event, null_mut()));
        }
        if !on_real_gpu() {
            returns!(elapsed(start, end), CUDA_ERROR_NOT_READY);
        }
        succeeds!(cuEventSynchronize(end));
        succeeds!(cuEventQuery(end));
        succeeds!(elapsed(start, end));
        returns!(elapsed(start, untimed), CUDA_ERROR_INVALID_HANDLE);
    });
}

#[test]
fn cudarc_launches_and_times_a_kernel() {
    in_new_process("", || {
        let context = CudaContext::new(0).unwrap();
        let store = context.load_module(KERNELS.trim_end_matches('\0').into()).unwrap().load_function("store").unwrap();
        for stream in [context.default_stream(), context.new_stream().unwrap()] {
            let mut words = stream.clone_htod(&[1_u32, 2]).unwrap();
            let mut launch = stream.launch_builder(&store);
            launch.arg(&mut words).arg(&7_u32).record_kernel_launch(CUevent_flags::CU_EVENT_DEFAULT);
            let one_thread = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
            // SAFETY: the kernel takes an address and a value, and writes one word.
            let (start, end) = unsafe { launch.launch(one_thread) }.unwrap().unwrap();
            assert!(start.elapsed_ms(&end).unwrap() > 0.0);
            assert_eq!(stream.clone_dtoh(&words).unwrap(), [7, 2]);
            assert_eq!(stream.clone_dtoh(&stream.alloc_zeros::<u8>(3).unwrap()).unwrap(), [0; 3]);
        }
        context.check_err().unwrap();
    });
}
