// Each kernel here has a Rust side in bench/natural/kernels, which says what it does. It takes the same arguments in
// the same order, with a pointer for a slice and an int for a usize, and then the lengths that it needs.
#pragma once

#include <cmath>
#include <cstdint>

__device__ inline float warp_sum(float value) {
#pragma unroll
  for (int offset = 16; offset > 0; offset /= 2)
    value += __shfl_xor_sync(0xffffffff, value, offset);
  return value;
}

// For a block of whole warps. Every thread gets the result.
__device__ inline float block_sum(float value) {
  __shared__ float partial[32];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  value = warp_sum(value);
  __syncthreads();
  if (lane == 0)
    partial[warp] = value;
  __syncthreads();
  return warp_sum(lane < blockDim.x / 32 ? partial[lane] : 0.0f);
}

__device__ inline unsigned mix(unsigned key) {
  key = (key ^ (key >> 16)) * 0x7feb352du;
  key = (key ^ (key >> 15)) * 0x846ca68bu;
  return key ^ (key >> 16);
}
