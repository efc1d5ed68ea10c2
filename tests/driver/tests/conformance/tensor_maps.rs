//! The rules of the encoder of tensor maps.

use std::ptr::without_provenance_mut;

use crate::support::CUtensorMapDataType::*;
use crate::support::CUtensorMapFloatOOBfill::*;
use crate::support::CUtensorMapSwizzle::*;
use crate::support::*;

#[derive(Clone, Copy)]
struct Map {
    /// How far the result lies past a multiple of 128.
    misalignment: usize,
    element: CUtensorMapDataType,
    rank: u32,
    address: CUdeviceptr,
    size: u64,
    stride: u64,
    box_size: u32,
    step: u32,
    swizzle: CUtensorMapSwizzle,
    fill: CUtensorMapFloatOOBfill,
}

impl Map {
    fn valid() -> Self {
        Self {
            misalignment: 0,
            element: CU_TENSOR_MAP_DATA_TYPE_UINT32,
            rank: 2,
            address: allocate(64 * 256),
            size: 64,
            stride: 256,
            box_size: 16,
            step: 1,
            swizzle: CU_TENSOR_MAP_SWIZZLE_NONE,
            fill: CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        }
    }

    fn encode(self) -> CUresult {
        #[repr(C, align(128))]
        struct Room([u8; 256]);
        let mut room = Room([0; _]);
        // SAFETY: the result fits in the room, and each array has a number for more axes than any test gives.
        unsafe {
            cuTensorMapEncodeTiled(
                room.0[self.misalignment..].as_mut_ptr().cast(),
                self.element,
                self.rank,
                without_provenance_mut(self.address as usize),
                [self.size; 8].as_ptr(),
                [self.stride; 8].as_ptr(),
                [self.box_size; 8].as_ptr(),
                [self.step; 8].as_ptr(),
                CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                self.swizzle,
                CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                self.fill,
            )
        }
    }
}

#[test]
fn each_rule_is_checked() {
    on_hopper("", || {
        let (map, nan) = (Map::valid(), CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA);
        succeeds!(map.encode());
        succeeds!(Map { misalignment: 64, address: map.address + 16, step: 8, ..map }.encode());
        succeeds!(Map { swizzle: CU_TENSOR_MAP_SWIZZLE_64B, ..map }.encode());
        succeeds!(Map { element: CU_TENSOR_MAP_DATA_TYPE_FLOAT32, fill: nan, ..map }.encode());
        // The runtime passes the strides of broadcast and of overlapping inputs.
        succeeds!(Map { stride: 0, ..map }.encode());
        succeeds!(Map { stride: 16, ..map }.encode());

        let refused = CUDA_ERROR_INVALID_VALUE;
        // `cuda.h` demands the alignment, but NVIDIA's driver does not check it.
        if !on_real_gpu() {
            returns!(Map { misalignment: 32, ..map }.encode(), refused);
        }
        returns!(Map { rank: 0, ..map }.encode(), refused);
        returns!(Map { rank: 6, ..map }.encode(), refused);
        returns!(Map { address: map.address + 8, ..map }.encode(), refused);
        returns!(Map { size: 0, ..map }.encode(), refused);
        returns!(Map { size: (1 << 32) + 1, ..map }.encode(), refused);
        returns!(Map { stride: 264, ..map }.encode(), refused);
        returns!(Map { stride: 1 << 40, ..map }.encode(), refused);
        returns!(Map { box_size: 0, ..map }.encode(), refused);
        returns!(Map { box_size: 260, ..map }.encode(), refused);
        returns!(Map { box_size: 6, ..map }.encode(), refused);
        returns!(Map { step: 0, ..map }.encode(), refused);
        returns!(Map { step: 9, ..map }.encode(), refused);
        returns!(Map { swizzle: CU_TENSOR_MAP_SWIZZLE_32B, ..map }.encode(), refused);
        returns!(Map { fill: nan, ..map }.encode(), refused);
    });
}

#[test]
fn an_old_gpu_has_none() {
    if on_real_gpu() {
        return;
    }
    on_machine("", StandIn::new().gpus("sm_89"), || {
        enter(0);
        returns!(Map::valid().encode(), CUDA_ERROR_NOT_SUPPORTED);
    });
}
