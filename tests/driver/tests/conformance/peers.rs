//! Access to other GPUs, and copies between them.

use std::ptr::null_mut;

use crate::support::*;

/// Runs `body` with the contexts of two GPUs, of which the first is current, and whether it can reach the second. A real
/// machine with one GPU skips it.
fn with_two(gpus: &str, body: impl FnOnce([CUcontext; 2], bool)) {
    on_machine(gpus, StandIn::new().gpus(gpus), || {
        let (mut count, mut can_access) = (0, 0);
        succeeds!(cuInit(0));
        succeeds!(cuDeviceGetCount(&mut count));
        if count > 1 {
            let [far, near] = [1, 0].map(enter);
            succeeds!(cuDeviceCanAccessPeer(&mut can_access, 0, 1));
            body([near, far], can_access != 0);
        }
    });
}

#[test]
fn a_gpu_is_not_its_own_peer() {
    in_new_process("", || {
        let (own, mut can_access) = (enter(0), 1);
        succeeds!(cuDeviceCanAccessPeer(&mut can_access, 0, 0));
        assert_eq!(can_access, 0);
        returns!(cuDeviceCanAccessPeer(&mut can_access, 0, 999), CUDA_ERROR_INVALID_DEVICE);
        returns!(cuCtxEnablePeerAccess(own, 0), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    });
}

#[test]
fn access_is_enabled_once_and_in_one_direction() {
    for gpus in ["sm_90,sm_90", "sm_90,sm_75"] {
        with_two(gpus, |[near, far], can_access| {
            assert!(on_real_gpu() || can_access == (gpus == "sm_90,sm_90"));
            if !can_access {
                return returns!(cuCtxEnablePeerAccess(far, 0), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
            }
            returns!(cuCtxEnablePeerAccess(far, 1), CUDA_ERROR_INVALID_VALUE);
            returns!(cuCtxDisablePeerAccess(far), CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
            succeeds!(cuCtxEnablePeerAccess(far, 0));
            returns!(cuCtxEnablePeerAccess(far, 0), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
            succeeds!(cuCtxDisablePeerAccess(far));
            succeeds!(cuCtxEnablePeerAccess(far, 0));
            succeeds!(cuCtxSetCurrent(far));
            succeeds!(cuCtxEnablePeerAccess(near, 0));
        });
    }
}

#[test]
fn a_pool_has_its_own_list_of_gpus() {
    with_two("sm_90,sm_90", |[_, far], can_access| {
        if !can_access {
            return;
        }
        let mut pool = null_mut();
        succeeds!(cuDeviceGetMemPool(&mut pool, 1));
        // A location is a kind, of which 1 is a device, and a number. A descriptor adds the flags.
        let access = || {
            let mut flags = CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_MAX;
            succeeds!(cuMemPoolGetAccess(&mut flags, pool, [1, 0].as_mut_ptr().cast()));
            flags as u32
        };
        succeeds!(cuCtxEnablePeerAccess(far, 0));
        assert_eq!(access(), 0);
        for wrong in [[0, 0, 3], [1, 999, 3], [1, 0, 2]] {
            returns!(cuMemPoolSetAccess(pool, wrong.as_ptr().cast(), 1), CUDA_ERROR_INVALID_VALUE);
        }
        succeeds!(cuMemPoolSetAccess(pool, [1, 0, 3].as_ptr().cast(), 1));
        assert_eq!(access(), 3);
    });
}

#[test]
fn a_copy_needs_no_access_and_waits_only_for_its_stream() {
    with_two("sm_90,sm_75", |[near, far], _| {
        let to = allocate(4);
        succeeds!(cuCtxSetCurrent(far));
        let from = allocate(4);
        succeeds!(cuMemsetD8_v2(from, 1, 4));
        succeeds!(cuCtxSynchronize());
        if !on_real_gpu() {
            succeeds!(cuMemsetD8_v2(from, 2, 4));
            returns!(cuMemcpyPeerAsync(to, near, from, far, 5, null_mut()), CUDA_ERROR_INVALID_VALUE);
            returns!(cuMemcpyPeerAsync(to, near, from, null_mut(), 4, null_mut()), CUDA_ERROR_INVALID_CONTEXT);
        }
        succeeds!(cuCtxSetCurrent(near));
        succeeds!(cuMemcpyPeerAsync(to, near, from, far, 4, null_mut()));
        assert_eq!(read_word(to), 0x0101_0101);
    });
}
