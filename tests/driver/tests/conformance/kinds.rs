//! Launch attributes: clusters, cooperative launches and dependent ones.

use std::ptr::{null, null_mut};

use crate::support::*;

const CLUSTERED: &std::ffi::CStr = c".version 7.8\n.target sm_90\n.address_size 64
    .visible .entry any() { ret; }
    .visible .entry pairs() .reqnctapercluster 2, 1, 1 { ret; }
    .visible .entry explicit() .explicitcluster { ret; }
    .visible .entry at_most_pairs() .maxclusterrank 2 { ret; }";

/// A `CUlaunchAttribute` as words, so that a test can give any id.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Attribute([u32; 18]);

fn attribute(id: u32, value: &[u32]) -> Attribute {
    let mut words = [0; 18];
    words[0] = id;
    words[2..][..value.len()].copy_from_slice(value);
    Attribute(words)
}

fn cluster(blocks: [u32; 3]) -> Attribute {
    attribute(CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION as u32, &blocks)
}

fn cooperative(is_on: bool) -> Attribute {
    attribute(CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE as u32, &[is_on.into()])
}

/// So many blocks of 256 threads.
fn config(blocks: u32, attributes: &[Attribute]) -> CUlaunchConfig {
    CUlaunchConfig {
        gridDimX: blocks,
        gridDimY: 1,
        gridDimZ: 1,
        blockDimX: 256,
        blockDimY: 1,
        blockDimZ: 1,
        sharedMemBytes: 0,
        hStream: null_mut(),
        attrs: attributes.as_ptr().cast_mut().cast(),
        numAttrs: attributes.len() as u32,
    }
}

/// # Safety
///
/// The function takes no parameters.
unsafe fn launch_with(function: CUfunction, blocks: u32, attributes: &[Attribute]) -> CUresult {
    // SAFETY: as the caller promises.
    unsafe { cuLaunchKernelEx(&config(blocks, attributes), function, null_mut(), null_mut()) }
}

fn clustered() -> [CUfunction; 4] {
    let mut module = null_mut();
    succeeds!(cuModuleLoadData(&mut module, CLUSTERED.as_ptr().cast()));
    [c"any", c"pairs", c"explicit", c"at_most_pairs"].map(|name| function(module, name))
}

#[test]
fn attributes_are_checked() {
    on_hopper("", || {
        let [any, ..] = clustered();
        let dependent = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION as u32;
        succeeds!(launch_with(any, 1, &[]));
        succeeds!(launch_with(any, 1, &[attribute(0, &[9]), attribute(dependent, &[1])]));
        returns!(launch_with(any, 1, &[attribute(9999, &[])]), CUDA_ERROR_INVALID_VALUE);
        returns!(launch_with(any, 0, &[]), CUDA_ERROR_INVALID_VALUE);
        if !on_real_gpu() {
            returns!(cuLaunchKernelEx(null(), any, null_mut(), null_mut()), CUDA_ERROR_INVALID_VALUE);
            let no_list = CUlaunchConfig { attrs: null_mut(), numAttrs: 1, ..config(1, &[]) };
            returns!(cuLaunchKernelEx(&no_list, any, null_mut(), null_mut()), CUDA_ERROR_INVALID_VALUE);
        }
        succeeds!(cuCtxSynchronize());
    });
}

#[test]
fn a_cluster_must_suit_the_grid_and_the_kernel() {
    on_hopper("", || {
        let [any, pairs, explicit, at_most_pairs] = clustered();
        succeeds!(launch_with(any, 16, &[cluster([8, 1, 1])]));
        returns!(launch_with(any, 16, &[cluster([16, 1, 1])]), CUDA_ERROR_INVALID_CLUSTER_SIZE);
        returns!(launch_with(any, 16, &[cluster([3, 1, 1])]), CUDA_ERROR_INVALID_CLUSTER_SIZE);
        returns!(launch_with(any, 16, &[cluster([1, 2, 1])]), CUDA_ERROR_INVALID_CLUSTER_SIZE);

        succeeds!(launch(pairs, [4, 1, 1], [1; 3], 0));
        succeeds!(launch_with(pairs, 4, &[cluster([2, 1, 1])]));
        returns!(launch(pairs, [3, 1, 1], [1; 3], 0), CUDA_ERROR_INVALID_CLUSTER_SIZE);
        returns!(launch_with(pairs, 4, &[cluster([4, 1, 1])]), CUDA_ERROR_INVALID_CLUSTER_SIZE);
        returns!(launch(explicit, [1; 3], [1; 3], 0), CUDA_ERROR_INVALID_CLUSTER_SIZE);
        returns!(launch_with(at_most_pairs, 4, &[cluster([4, 1, 1])]), CUDA_ERROR_INVALID_CLUSTER_SIZE);
        succeeds!(cuCtxSynchronize());

        let required = |function| {
            [
                CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
                CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
                CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH,
            ]
            .map(|attribute| {
                let mut value = -1;
                succeeds!(cuFuncGetAttribute(&mut value, attribute, function));
                value
            })
        };
        assert_eq!([any, pairs].map(required), [[0; 3], [2, 1, 1]]);
    });
}

#[test]
fn the_occupancy_of_clusters_depends_on_their_size() {
    on_hopper("", || {
        let ([any, pairs, ..], mut counts) = (clustered(), [0; 3]);
        let (two, eight) = ([cluster([2, 1, 1])], [cluster([8, 1, 1])]);
        succeeds!(cuOccupancyMaxActiveClusters(&mut counts[0], any, &config(8, &eight)));
        succeeds!(cuOccupancyMaxActiveClusters(&mut counts[1], any, &config(2, &two)));
        succeeds!(cuOccupancyMaxActiveClusters(&mut counts[2], pairs, &config(2, &[])));
        assert!(0 < counts[0] && counts[0] < counts[1] && counts[1] == counts[2], "{counts:?}");
        succeeds!(cuOccupancyMaxActiveClusters(&mut 0, any, &config(2, &[])));
        returns!(cuOccupancyMaxActiveClusters(&mut 0, pairs, &config(8, &eight)), CUDA_ERROR_INVALID_CLUSTER_SIZE);
    });
}

#[test]
fn a_cooperative_grid_must_fit_at_once() {
    in_context("", || {
        if device_attribute(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) == 0 {
            return;
        }
        let (nothing, mut blocks) = (function(load_kernels(), c"nothing"), 0);
        succeeds!(cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, nothing, 256, 0));
        let most = (blocks * device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)) as u32;
        succeeds!(launch_with(nothing, most, &[cooperative(true)]));
        returns!(launch_with(nothing, most + 1, &[cooperative(true)]), CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
        succeeds!(launch_with(nothing, most + 1, &[cooperative(false)]));
        succeeds!(cuCtxSynchronize());

        succeeds!(cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, nothing, 256, 49 << 10));
        assert_eq!(blocks, 0, "so much shared memory has not been asked for");
    });
}

#[test]
fn an_old_gpu_has_neither_clusters_nor_cooperative_launches() {
    if on_real_gpu() {
        return;
    }
    on_machine("", StandIn::new().gpus("sm_52"), || {
        enter(0);
        let nothing = function(load_kernels(), c"nothing");
        returns!(launch_with(nothing, 2, &[cluster([2, 1, 1])]), CUDA_ERROR_INVALID_CLUSTER_SIZE);
        returns!(launch_with(nothing, 1, &[cooperative(true)]), CUDA_ERROR_NOT_SUPPORTED);
    });
}
