// Operations from a tensor library.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "common.cuh"

constexpr u32 MAX_RANK = 6;

// Below 2^31, n / extent is (umulhi(n, magic) + n) >> shift.
struct Axis { u32 extent, magic, shift, a_stride, b_stride; };

// The output's axes, the one that varies fastest first. A stride of 0 broadcasts.
struct Layout { u32 rank; Axis axes[MAX_RANK]; };

template <class T>
__device__ inline void strided_add(const Layout& layout, const T* __restrict__ a, const T* __restrict__ b,
                                   T* __restrict__ out, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  u32 rest = i, in_a = 0, in_b = 0;
#pragma unroll
  for (u32 d = 0; d < MAX_RANK; d++) {
    if (d == layout.rank) break;
    const Axis& axis = layout.axes[d];
    u32 quotient = (__umulhi(rest, axis.magic) + rest) >> axis.shift, position = rest - quotient * axis.extent;
    in_a += position * axis.a_stride, in_b += position * axis.b_stride, rest = quotient;
  }
  out[i] = a[in_a] + b[in_b];
}

#define STRIDED_ADD(name, T) \
  KERNEL(256) name(Layout layout, const T* __restrict__ a, const T* __restrict__ b, T* __restrict__ out, u32 n) { \
    strided_add(layout, a, b, out, n); \
  }

STRIDED_ADD(strided_add_f32, float)
STRIDED_ADD(strided_add_f64, double)
STRIDED_ADD(strided_add_f16, half)
STRIDED_ADD(strided_add_bf16, nv_bfloat16)

// What 32 quantized activations are multiplied by, and the sum of those integers.
struct __align__(8) GroupInfo { float scale; int sum; };

// One warp per row. A group is 32 weights, each stored plus 8: byte j has weight j low and weight 16 + j high.
KERNEL(256) q4_matvec(const uint4* __restrict__ weights, const half* __restrict__ scales, const int4* __restrict__ x,
                      const GroupInfo* __restrict__ x_info, float* __restrict__ y, u32 rows, u32 groups) {
  u32 row = global_x() / 32, lane = threadIdx.x % 32;
  if (row >= rows) return;
  weights += size_t(row) * groups, scales += size_t(row) * groups;
  float sum = 0;
  for (u32 g = lane; g < groups; g += 32) {
    uint4 w = weights[g];
    int4 low = x[2 * size_t(g)], high = x[2 * size_t(g) + 1];
    GroupInfo info = x_info[g];
    int dot = -8 * info.sum;
    auto add = [&](u32 nibbles, int first, int second) {
      dot = __dp4a(int(nibbles & 0x0f0f0f0f), first, dot);
      dot = __dp4a(int(nibbles >> 4 & 0x0f0f0f0f), second, dot);
    };
    add(w.x, low.x, high.x), add(w.y, low.y, high.y), add(w.z, low.z, high.z), add(w.w, low.w, high.w);
    sum += dot * (__half2float(scales[g]) * info.scale);
  }
  sum = warp_reduce(sum, Sum{});
  if (lane == 0) y[row] = sum;
}

// Unsigned integers in IEEE 754's total order of the floats.
__device__ inline u32 sort_key(float value) {
  u32 bits = __float_as_uint(value);
  return bits ^ (u32(int(bits) >> 31) | 0x80000000);
}

// A stable bitonic argsort, one block per row. `padded` is a power of two that is at least `columns`, and the block has
// 8 bytes of dynamic shared memory for each.
KERNEL(256) argsort(const float* __restrict__ x, u32* __restrict__ order, u32 columns, u32 padded) {
  extern __shared__ unsigned long long entries[];
  x += size_t(blockIdx.x) * columns, order += size_t(blockIdx.x) * columns;
  for (u32 i = threadIdx.x; i < padded; i += 256)
    entries[i] = i < columns ? (unsigned long long)sort_key(x[i]) << 32 | i : ~0ull;
  __syncthreads();
  for (u32 run = 2; run <= padded; run *= 2)
    for (u32 gap = run / 2; gap > 0; gap /= 2) {
      for (u32 pair = threadIdx.x; pair < padded / 2; pair += 256) {
        u32 low = 2 * pair - (pair & (gap - 1)), high = low + gap;
        auto first = entries[low], second = entries[high];
        if ((first > second) == ((low & run) == 0)) entries[low] = second, entries[high] = first;
      }
      __syncthreads();
    }
  for (u32 i = threadIdx.x; i < columns; i += 256) order[i] = u32(entries[i]);
}
