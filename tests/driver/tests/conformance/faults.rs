//! What is left after a kernel has failed.

use std::ptr::null_mut;

use crate::support::*;

#[test]
fn a_fault_is_reported_by_the_next_wait_and_then_by_everything() {
    let faults = [
        ("trap", c"store_and_trap", Some(0), CUDA_ERROR_LAUNCH_FAILED),
        ("null", c"store", None, CUDA_ERROR_ILLEGAL_ADDRESS),
        ("misaligned", c"store", Some(2), CUDA_ERROR_MISALIGNED_ADDRESS),
    ];
    for (case, kernel, offset, fault) in faults {
        in_context(case, || {
            let (module, place, mut word) = (load_kernels(), allocate(8), 0_u32);
            let nothing = function(module, c"nothing");
            succeeds!(launch_store(function(module, kernel), offset.map_or(0, |offset| place + offset), 1));
            returns!(cuMemcpyDtoH_v2((&raw mut word).cast(), place, 4), fault);

            returns!(cuCtxSynchronize(), fault);
            returns!(cuStreamSynchronize(null_mut()), fault);
            returns!(launch(nothing, [1; 3], [1; 3], 0), fault);
            returns!(cuMemAlloc_v2(&mut 0, 4), fault);
            returns!(cuMemsetD8_v2(place, 0, 4), fault);
            returns!(cuModuleLoadData(&mut null_mut(), KERNELS.as_ptr().cast()), fault);
            returns!(cuEventCreate(&mut null_mut(), 0), fault);
            returns!(cuMemFree_v2(place), fault);
            returns!(cuModuleUnload(module), fault);
            assert_eq!(device_attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE), 32);
        });
    }
}

#[test]
fn mapped_host_memory_keeps_what_was_written_before_a_trap() {
    in_context("", || {
        let (mut host, mut place) = (null_mut(), 0);
        succeeds!(cuMemHostAlloc(&mut host, 4, CU_MEMHOSTALLOC_DEVICEMAP));
        succeeds!(cuMemHostGetDevicePointer_v2(&mut place, host, 0));
        succeeds!(launch_store(function(load_kernels(), c"store_and_trap"), place, 42));
        returns!(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
        // SAFETY: the memory has not been freed.
        assert_eq!(unsafe { host.cast::<u32>().read_volatile() }, 42);
    });
}

#[test]
fn a_new_context_is_no_way_out() {
    in_context("", || {
        let mut context = null_mut();
        succeeds!(launch_store(function(load_kernels(), c"store_and_trap"), allocate(4), 1));
        returns!(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
        succeeds!(cuCtxGetCurrent(&mut context));
        succeeds!(cuCtxSetCurrent(context));
        succeeds!(cuDevicePrimaryCtxRetain(&mut context, 0));
        returns!(cuMemAlloc_v2(&mut 0, 4), CUDA_ERROR_LAUNCH_FAILED);

        succeeds!(cuDevicePrimaryCtxRelease_v2(0));
        succeeds!(cuDevicePrimaryCtxRelease_v2(0));
        succeeds!(cuInit(0));
        returns!(cuDevicePrimaryCtxRetain(&mut context, 0), CUDA_ERROR_LAUNCH_FAILED);
        returns!(cuMemAlloc_v2(&mut 0, 4), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    });
}
