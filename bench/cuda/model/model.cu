// Sixteen kernels that train and run a transformer. bench/model/kernels has the same in Rust, and says what each does.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../common.cuh"

constexpr float EPSILON = 1e-5f;
constexpr u32 HEAD = 64;

template <u32 WARPS, class T, class Op> __device__ inline T reduce(T value, Op op) {
  __shared__ T partial[WARPS];
  for (int step = 16; step > 0; step /= 2) value = op(value, __shfl_xor_sync(ALL_LANES, value, step));
  __syncthreads();
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  value = partial[0];
  for (u32 warp = 1; warp < WARPS; warp++) value = op(value, partial[warp]);
  return value;
}

template <class T> __device__ inline T* row(T* matrix, u32 index, u32 width) { return matrix + size_t(index) * width; }

KERNEL(256) embed(const u32* __restrict__ tokens, const nv_bfloat16* __restrict__ table,
                  const nv_bfloat16* __restrict__ positions, float* __restrict__ out, u32 width) {
  table = row(table, tokens[blockIdx.x], width), positions = row(positions, blockIdx.x, width);
  out = row(out, blockIdx.x, width);
  for (u32 i = threadIdx.x; i < width; i += 256) out[i] = float(table[i]) + float(positions[i]);
}

KERNEL(256) embed_backward(const u32* __restrict__ tokens, const float* __restrict__ gradient, float* table, u32 width) {
  gradient = row(gradient, blockIdx.x, width), table = row(table, tokens[blockIdx.x], width);
  for (u32 i = threadIdx.x; i < width; i += 256) atomicAdd(table + i, gradient[i]);
}

__device__ inline float2 moments(const float* x, u32 width) {
  float sum = 0, squares = 0;
  for (u32 i = threadIdx.x; i < width; i += 256) sum += x[i];
  float mean = reduce<8>(sum, Sum{}) / width;
  for (u32 i = threadIdx.x; i < width; i += 256) squares += (x[i] - mean) * (x[i] - mean);
  return {mean, rsqrtf(reduce<8>(squares, Sum{}) / width + EPSILON)};
}

KERNEL(256) layer_norm(const float* __restrict__ x, const float* __restrict__ weight, const float* __restrict__ bias,
                       float* __restrict__ out, u32 width) {
  x = row(x, blockIdx.x, width), out = row(out, blockIdx.x, width);
  auto [mean, scale] = moments(x, width);
  for (u32 i = threadIdx.x; i < width; i += 256) out[i] = (x[i] - mean) * scale * weight[i] + bias[i];
}

KERNEL(256) layer_norm_backward(const float* __restrict__ x, const float* __restrict__ weight,
                                const float* __restrict__ gradient, float* __restrict__ out, u32 width) {
  x = row(x, blockIdx.x, width), gradient = row(gradient, blockIdx.x, width), out = row(out, blockIdx.x, width);
  auto [mean, scale] = moments(x, width);
  float plain = 0, weighted = 0;
  for (u32 i = threadIdx.x; i < width; i += 256) {
    plain += gradient[i] * weight[i];
    weighted += gradient[i] * weight[i] * (x[i] - mean) * scale;
  }
  plain = reduce<8>(plain, Sum{}) / width;
  weighted = reduce<8>(weighted, Sum{}) / width;
  for (u32 i = threadIdx.x; i < width; i += 256)
    out[i] = (gradient[i] * weight[i] - plain - (x[i] - mean) * scale * weighted) * scale;
}

KERNEL(256) add_rms_norm(const half2* __restrict__ x, const half2* __restrict__ residual,
                         const half2* __restrict__ weight, half2* __restrict__ out, u32 pairs) {
  x = row(x, blockIdx.x, pairs), residual = row(residual, blockIdx.x, pairs), out = row(out, blockIdx.x, pairs);
  float squares = 0;
  for (u32 i = threadIdx.x; i < pairs; i += 256) {
    float2 v = __half22float2(__hadd2(x[i], residual[i]));
    squares += v.x * v.x + v.y * v.y;
  }
  float scale = rsqrtf(reduce<8>(squares, Sum{}) / (2 * pairs) + EPSILON);
  for (u32 i = threadIdx.x; i < pairs; i += 256) {
    float2 v = __half22float2(__hadd2(x[i], residual[i]));
    out[i] = __hmul2(__floats2half2_rn(v.x * scale, v.y * scale), weight[i]);
  }
}

KERNEL(256) linear(const nv_bfloat16* __restrict__ x, const nv_bfloat16* __restrict__ weight,
                   const float* __restrict__ bias, float* __restrict__ out, u32 n, u32 k) {
  __shared__ float x_tile[16][17], weight_tile[16][17];
  u32 tx = threadIdx.x, ty = threadIdx.y, y = blockIdx.y * 16 + ty;
  x = row(x, y, k), weight = row(weight, blockIdx.x * 16 + ty, k);
  float sum = 0;
  for (u32 step = 0; step < k / 16; step++) {
    x_tile[ty][tx] = float(x[16 * step + tx]);
    weight_tile[ty][tx] = float(weight[16 * step + tx]);
    __syncthreads();
    for (u32 d = 0; d < 16; d++) sum += x_tile[ty][d] * weight_tile[tx][d];
    __syncthreads();
  }
  row(out, y, n)[global_x()] = sum + bias[global_x()];
}

KERNEL(256) gelu(const float* __restrict__ x, nv_bfloat16* __restrict__ out, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  float v = x[i];
  out[i] = __float2bfloat16(0.5f * v * (1 + tanhf(0.7978846f * (v + 0.044715f * v * v * v))));
}

KERNEL(256) swiglu(const half2* __restrict__ gate, const half2* __restrict__ up, half2* __restrict__ out, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  float2 v = __half22float2(gate[i]);
  out[i] = __hmul2(__floats2half2_rn(v.x / (1 + expf(-v.x)), v.y / (1 + expf(-v.y))), up[i]);
}

KERNEL(256) rope(float* x, u32 pairs, float theta, u32 n) {
  u32 i = global_x();
  if (i >= n / 2) return;
  float sin, cos, a = x[2 * i], b = x[2 * i + 1];
  sincosf(i / pairs * powf(theta, -2.0f * (i % (HEAD / 2)) / HEAD), &sin, &cos);
  x[2 * i] = a * cos - b * sin, x[2 * i + 1] = a * sin + b * cos;
}

KERNEL(64) attention(const float* __restrict__ queries, const half* __restrict__ keys, const half* __restrict__ values,
                     float* __restrict__ out, u32 tokens) {
  extern __shared__ float scores[];
  const float* query = row(queries, blockIdx.x, HEAD);
  keys = row(keys, blockIdx.x, tokens * HEAD), values = row(values, blockIdx.x, tokens * HEAD);
  float top = -INFINITY, total = 0, sum = 0;
  for (u32 t = threadIdx.x; t < tokens; t += 64) {
    float score = 0;
    for (u32 d = 0; d < HEAD; d++) score += query[d] * float(keys[t * HEAD + d]);
    scores[t] = score * 0.125f;
    top = fmaxf(top, score * 0.125f);
  }
  top = reduce<2>(top, Max{});
  for (u32 t = threadIdx.x; t < tokens; t += 64) total += scores[t] = expf(scores[t] - top);
  total = reduce<2>(total, Sum{});
  for (u32 t = 0; t < tokens; t++) sum += scores[t] * float(values[t * HEAD + threadIdx.x]);
  out[global_x()] = sum / total;
}

KERNEL(256) cross_entropy(const float* __restrict__ logits, const u32* __restrict__ targets, float* __restrict__ losses,
                          float* __restrict__ gradient, u32 words) {
  logits = row(logits, blockIdx.x, words), gradient = row(gradient, blockIdx.x, words);
  u32 target = targets[blockIdx.x];
  float top = -INFINITY, total = 0;
  for (u32 i = threadIdx.x; i < words; i += 256) top = fmaxf(top, logits[i]);
  top = reduce<8>(top, Max{});
  for (u32 i = threadIdx.x; i < words; i += 256) total += expf(logits[i] - top);
  total = reduce<8>(total, Sum{});
  if (threadIdx.x == 0) losses[blockIdx.x] = logf(total) + top - logits[target];
  for (u32 i = threadIdx.x; i < words; i += 256) gradient[i] = expf(logits[i] - top) / total - (i == target);
}

struct Adam { float rate, beta[2], decay, step; };

KERNEL(256) adamw(Adam adam, const float* __restrict__ gradient, float* __restrict__ weights, float* __restrict__ first,
                  float* __restrict__ second, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  float g = gradient[i], b1 = adam.beta[0], b2 = adam.beta[1];
  float m = first[i] = b1 * first[i] + (1 - b1) * g, v = second[i] = b2 * second[i] + (1 - b2) * g * g;
  float mean = m / (1 - powf(b1, adam.step)), variance = v / (1 - powf(b2, adam.step));
  weights[i] -= adam.rate * (mean / (sqrtf(variance) + 1e-8f) + adam.decay * weights[i]);
}

__device__ inline uint4 philox(u32 counter, uint2 key) {
  constexpr u32 FIRST = 0xd2511f53, SECOND = 0xcd9e8d57;
  uint4 x{counter, 0, 0, 0};
  for (int round = 0; round < 10; round++) {
    x = {__umulhi(x.z, SECOND) ^ x.y ^ key.x, x.z * SECOND, __umulhi(x.x, FIRST) ^ x.w ^ key.y, x.x * FIRST};
    key = {key.x + 0x9e3779b9, key.y + 0xbb67ae85};
  }
  return x;
}

KERNEL(256) dropout(float* x, float share, u32 seed, u32 n) {
  u32 i = global_x();
  if (i >= n / 4) return;
  uint4 random = philox(i, {seed, 0});
  u32 bits[4] = {random.x, random.y, random.z, random.w};
  for (u32 j = 0; j < 4; j++) x[4 * i + j] = float(bits[j] >> 8) < share * 16777216.0f ? 0 : x[4 * i + j] / (1 - share);
}

KERNEL(256) quantize(const float* __restrict__ x, signed char* __restrict__ bytes, float* __restrict__ scales, u32 width) {
  x = row(x, blockIdx.x, width), bytes = row(bytes, blockIdx.x, width);
  float top = EPSILON;
  for (u32 i = threadIdx.x; i < width; i += 256) top = fmaxf(top, fabsf(x[i]));
  float scale = reduce<8>(top, Max{}) / 127;
  for (u32 i = threadIdx.x; i < width; i += 256) bytes[i] = __float2int_rn(x[i] / scale);
  if (threadIdx.x == 0) scales[blockIdx.x] = scale;
}

KERNEL(256) q8_matvec(const int4* __restrict__ weights, const float* __restrict__ scales, const int4* __restrict__ x,
                      float* __restrict__ y, u32 chunks, u32 rows) {
  u32 index = global_x() / 32, lane = threadIdx.x % 32;
  if (index >= rows) return;
  weights = row(weights, index, chunks);
  int sum = 0;
  for (u32 c = lane; c < chunks; c += 32) {
    int4 w = weights[c], v = x[c];
    sum = __dp4a(w.w, v.w, __dp4a(w.z, v.z, __dp4a(w.y, v.y, __dp4a(w.x, v.x, sum))));
  }
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(ALL_LANES, sum, step);
  if (lane == 0) y[index] = sum * scales[index];
}

KERNEL(256) argmax(const float* __restrict__ logits, u32* __restrict__ tokens, u32 words) {
  logits = row(logits, blockIdx.x, words);
  float best = -INFINITY;
  u32 column = ~0u;
  for (u32 i = threadIdx.x; i < words; i += 256)
    if (logits[i] > best) best = logits[i], column = i;
  float top = reduce<8>(best, Max{});
  column = reduce<8>(best == top ? column : ~0u, [](u32 a, u32 b) { return min(a, b); });
  if (threadIdx.x == 0) tokens[blockIdx.x] = column;
}
