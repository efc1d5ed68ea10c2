#include "natural.cuh"

extern "C" __global__ void alpha_blend(const uint8_t *__restrict__ front, const uint8_t *__restrict__ alpha,
                                       uint8_t *__restrict__ back, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  unsigned a = alpha[i];
  back[i] = (front[i] * a + back[i] * (255 - a) + 127) / 255;
}

extern "C" __global__ void motion_mask(const uint8_t *__restrict__ before, const uint8_t *__restrict__ after,
                                       uint8_t threshold, uint8_t *__restrict__ mask, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    mask[i] = abs(before[i] - after[i]) > threshold ? 255 : 0;
}

extern "C" __global__ void median_filter(const uint8_t *__restrict__ image, int width, int height,
                                         uint8_t *__restrict__ out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height)
    return;
  uint8_t window[9];
#pragma unroll
  for (int dy = 0; dy < 3; dy++) {
#pragma unroll
    for (int dx = 0; dx < 3; dx++) {
      int row = min(max(y + dy - 1, 0), height - 1);
      int column = min(max(x + dx - 1, 0), width - 1);
      window[dy * 3 + dx] = image[row * width + column];
    }
  }
#pragma unroll
  for (int i = 0; i < 5; i++) {
#pragma unroll
    for (int j = i + 1; j < 9; j++) {
      uint8_t low = min(window[i], window[j]), high = max(window[i], window[j]);
      window[i] = low;
      window[j] = high;
    }
  }
  out[y * width + x] = window[4];
}

extern "C" __global__ void blur_rows(const float *__restrict__ image, const float *__restrict__ weights, int width,
                                     float *__restrict__ out, int height, int taps) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height)
    return;
  const float *row = image + y * width;
  int radius = taps / 2;
  float sum = 0.0f;
  for (int tap = 0; tap < taps; tap++)
    sum += weights[tap] * row[min(max(x + tap - radius, 0), width - 1)];
  out[y * width + x] = sum;
}

extern "C" __global__ void row_contrast(const float *__restrict__ image, int width, float *__restrict__ out) {
  const float *row = image + blockIdx.x * width;
  float sum = 0.0f;
  for (int x = threadIdx.x; x < width; x += blockDim.x)
    sum += row[x];
  float mean = block_sum(sum) / width;
  float squares = 0.0f;
  for (int x = threadIdx.x; x < width; x += blockDim.x)
    squares += (row[x] - mean) * (row[x] - mean);
  float variance = block_sum(squares) / width;
  if (threadIdx.x == 0)
    out[blockIdx.x] = sqrtf(variance);
}
