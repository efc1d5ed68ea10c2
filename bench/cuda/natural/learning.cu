#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "natural.cuh"

constexpr int HEAD = 32;
constexpr int TILE = 32;

extern "C" __global__ void residual_relu(const half *__restrict__ x, const half *__restrict__ skip,
                                         half *__restrict__ out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = __float2half(fmaxf(__half2float(x[i]) + __half2float(skip[i]), 0.0f));
}

extern "C" __global__ void moving_average(const nv_bfloat16 *__restrict__ weights, float decay,
                                          nv_bfloat16 *__restrict__ average, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    average[i] = __float2bfloat16(decay * __bfloat162float(average[i]) + (1.0f - decay) * __bfloat162float(weights[i]));
}

extern "C" __global__ void embedding_bag(const float *__restrict__ table, const int *__restrict__ tokens, int bag_len,
                                         int dim, float *__restrict__ out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  int bag = i / dim, column = i % dim;
  float sum = 0.0f;
  for (int t = 0; t < bag_len; t++)
    sum += table[tokens[bag * bag_len + t] * dim + column];
  out[i] = sum / bag_len;
}

extern "C" __global__ void im2col(const float *__restrict__ image, int channels, int height, int width, int size,
                                  float *__restrict__ out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  int x = i % width, y = i / width % height;
  int row = i / (width * height);
  int dx = row % size, dy = row / size % size, channel = row / (size * size);
  int pad = size / 2;
  x += dx - pad;
  y += dy - pad;
  bool is_inside = channel < channels && x >= 0 && x < width && y >= 0 && y < height;
  out[i] = is_inside ? image[(channel * height + y) * width + x] : 0.0f;
}

extern "C" __global__ void max_pool(const float *__restrict__ x, int height, int width, int window, int stride,
                                    float *__restrict__ out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  int out_width = (width - window) / stride + 1;
  int out_height = (height - window) / stride + 1;
  int column = i % out_width, row = i / out_width % out_height, plane = i / (out_width * out_height);
  float largest = -INFINITY;
  for (int dy = 0; dy < window; dy++)
    for (int dx = 0; dx < window; dx++)
      largest = fmaxf(largest, x[(plane * height + row * stride + dy) * width + column * stride + dx]);
  out[i] = largest;
}

extern "C" __global__ void flash_attention(const float *__restrict__ q, const float *__restrict__ k,
                                           const float *__restrict__ v, int keys, float scale, float *__restrict__ out,
                                           int queries) {
  __shared__ float k_tile[TILE][HEAD], v_tile[TILE][HEAD];
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  float query[HEAD] = {}, sums[HEAD] = {};
  if (row < queries) {
#pragma unroll
    for (int d = 0; d < HEAD; d++)
      query[d] = q[row * HEAD + d];
  }
  float largest = -INFINITY, total = 0.0f;
  for (int start = 0; start < keys; start += TILE) {
    int count = min(TILE, keys - start);
    for (int i = threadIdx.x; i < count * HEAD; i += blockDim.x) {
      k_tile[i / HEAD][i % HEAD] = k[start * HEAD + i];
      v_tile[i / HEAD][i % HEAD] = v[start * HEAD + i];
    }
    __syncthreads();
    for (int key = 0; key < count; key++) {
      float score = 0.0f;
#pragma unroll
      for (int d = 0; d < HEAD; d++)
        score += query[d] * k_tile[key][d];
      score *= scale;
      float next = fmaxf(largest, score);
      float shrink = expf(largest - next), weight = expf(score - next);
#pragma unroll
      for (int d = 0; d < HEAD; d++)
        sums[d] = sums[d] * shrink + weight * v_tile[key][d];
      total = total * shrink + weight;
      largest = next;
    }
    __syncthreads();
  }
  if (row < queries) {
#pragma unroll
    for (int d = 0; d < HEAD; d++)
      out[row * HEAD + d] = sums[d] / total;
  }
}
