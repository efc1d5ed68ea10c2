//! The limits and the parameters of a launch.

use std::ptr::{null_mut, without_provenance_mut};

use crate::support::*;

#[test]
fn the_shape_is_checked_and_a_refusal_does_no_harm() {
    in_context("", || {
        let module = load_kernels();
        let nothing = function(module, c"nothing");
        returns!(launch(nothing, [0, 1, 1], [1; 3], 0), CUDA_ERROR_INVALID_VALUE);
        returns!(launch(nothing, [1; 3], [1, 0, 1], 0), CUDA_ERROR_INVALID_VALUE);
        returns!(launch(nothing, [1; 3], [1025, 1, 1], 0), CUDA_ERROR_INVALID_VALUE);
        returns!(launch(nothing, [1; 3], [32, 33, 1], 0), CUDA_ERROR_INVALID_VALUE);
        returns!(launch(nothing, [1; 3], [1, 1, 65], 0), CUDA_ERROR_INVALID_VALUE);
        returns!(launch(nothing, [1 << 31, 1, 1], [1; 3], 0), CUDA_ERROR_INVALID_VALUE);
        returns!(launch(nothing, [1, 65536, 1], [1; 3], 0), CUDA_ERROR_INVALID_VALUE);
        succeeds!(launch(nothing, [1; 3], [4, 4, 64], 0));

        returns!(launch(function(module, c"at_most_64"), [1; 3], [65, 1, 1], 0), CUDA_ERROR_INVALID_VALUE);
        succeeds!(launch(function(module, c"at_most_64"), [1; 3], [8, 8, 1], 0));
        returns!(launch(function(module, c"exactly_8_by_4"), [1; 3], [32, 1, 1], 0), CUDA_ERROR_INVALID_VALUE);
        succeeds!(launch(function(module, c"exactly_8_by_4"), [1; 3], [8, 4, 1], 0));
        returns!(launch(null_mut(), [1; 3], [1; 3], 0), CUDA_ERROR_INVALID_HANDLE);
        succeeds!(cuCtxSynchronize());
    });
}

#[test]
fn shared_memory_beyond_48_kib_must_be_asked_for() {
    in_context("", || {
        let kernel = function(load_kernels(), c"shares_1024");
        let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        succeeds!(launch(kernel, [1; 3], [1; 3], 47 << 10));
        returns!(launch(kernel, [1; 3], [1; 3], (47 << 10) + 1), CUDA_ERROR_INVALID_VALUE);

        let most = device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) - 1024;
        returns!(cuFuncSetAttribute(kernel, attribute, most + 1), CUDA_ERROR_INVALID_VALUE);
        succeeds!(cuFuncSetAttribute(kernel, attribute, most));
        succeeds!(launch(kernel, [1; 3], [1; 3], most as u32));
        returns!(launch(kernel, [1; 3], [1; 3], most as u32 + 1), CUDA_ERROR_INVALID_VALUE);
        succeeds!(cuCtxSynchronize());
    });
}

#[test]
fn parameters_come_as_pointers_or_as_one_buffer_of_the_right_size() {
    in_context("", || {
        let (store, place) = (function(load_kernels(), c"store"), allocate(4));
        succeeds!(launch_store(store, place, 7));
        assert_eq!(read_word(place), 7);
        returns!(launch_one(store, null_mut(), null_mut()), CUDA_ERROR_INVALID_VALUE);

        let buffer = [place, 8, 0];
        let extra = |size: &usize| {
            [without_provenance_mut(1), erased(&buffer), without_provenance_mut(2), erased(size), null_mut()]
        };
        succeeds!(launch_one(store, null_mut(), extra(&12).as_mut_ptr()));
        assert_eq!(read_word(place), 8);
        returns!(launch_one(store, null_mut(), extra(&24).as_mut_ptr()), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
        let mut pointers = [erased(&place), erased(&9_u32)];
        returns!(launch_one(store, pointers.as_mut_ptr(), extra(&12).as_mut_ptr()), CUDA_ERROR_INVALID_VALUE);

        // NVIDIA's driver accepts a buffer that is too short, and leaves the rest of the parameters undefined.
        if !on_real_gpu() {
            returns!(launch_one(store, null_mut(), extra(&8).as_mut_ptr()), CUDA_ERROR_INVALID_VALUE);
            returns!(
                launch_one(store, [erased(&place), null_mut()].as_mut_ptr(), null_mut()),
                CUDA_ERROR_INVALID_VALUE
            );
        }
        assert_eq!(read_word(place), 8);
    });
}
