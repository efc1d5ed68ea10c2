#include "natural.cuh"

constexpr int SIDE = 16;
constexpr int REACH = 2;
constexpr int BUCKET = 4;
constexpr unsigned MISSING = 0;

extern "C" __global__ void quantized_add(const int8_t *__restrict__ a, const int8_t *__restrict__ b, float a_scale,
                                         float b_scale, int8_t *__restrict__ out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  float sum = a[i] * a_scale + b[i] * b_scale;
  out[i] = (int8_t)fminf(fmaxf(roundf(sum), -128.0f), 127.0f);
}

extern "C" __global__ void cosine_similarity(const float *__restrict__ rows, const float *__restrict__ query,
                                             float *__restrict__ out, int dim) {
  const float *row = rows + blockIdx.x * dim;
  float dot = 0.0f, row_norm = 0.0f, query_norm = 0.0f;
  for (int i = threadIdx.x; i < dim; i += blockDim.x) {
    dot += row[i] * query[i];
    row_norm += row[i] * row[i];
    query_norm += query[i] * query[i];
  }
  dot = block_sum(dot);
  row_norm = block_sum(row_norm);
  query_norm = block_sum(query_norm);
  if (threadIdx.x == 0)
    out[blockIdx.x] = dot / fmaxf(sqrtf(row_norm * query_norm), 1e-8f);
}

extern "C" __global__ void pixel_shuffle(const float *__restrict__ x, int height, int width, int factor,
                                         float *__restrict__ out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  int out_width = width * factor, out_height = height * factor;
  int column = i % out_width, row = i / out_width % out_height, channel = i / (out_width * out_height);
  int plane = (channel * factor + row % factor) * factor + column % factor;
  out[i] = x[(plane * height + row / factor) * width + column / factor];
}

extern "C" __global__ void subtract_dark(const uint16_t *__restrict__ raw, const uint16_t *__restrict__ dark,
                                         unsigned gain, uint16_t *__restrict__ out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  unsigned signal = max(raw[i] - dark[i], 0);
  out[i] = min((signal * gain) >> 8, 65535u);
}

extern "C" __global__ void dilate(const float *__restrict__ image, int width, int height, float *__restrict__ out) {
  constexpr int SPAN = SIDE + 2 * REACH;
  __shared__ float tile[SPAN][SPAN];
  int tx = threadIdx.x, ty = threadIdx.y;
  int left = blockIdx.x * SIDE, top = blockIdx.y * SIDE;
  for (int i = ty * SIDE + tx; i < SPAN * SPAN; i += SIDE * SIDE) {
    int x = min(max(left + i % SPAN - REACH, 0), width - 1);
    int y = min(max(top + i / SPAN - REACH, 0), height - 1);
    tile[i / SPAN][i % SPAN] = image[y * width + x];
  }
  __syncthreads();
  int x = left + tx, y = top + ty;
  if (x >= width || y >= height)
    return;
  float brightest = -INFINITY;
#pragma unroll
  for (int dy = 0; dy <= 2 * REACH; dy++) {
#pragma unroll
    for (int dx = 0; dx <= 2 * REACH; dx++)
      brightest = fmaxf(brightest, tile[ty + dy][tx + dx]);
  }
  out[y * width + x] = brightest;
}

extern "C" __global__ void signal_speed(const float *__restrict__ density, const float *__restrict__ momentum,
                                        const float *__restrict__ energy, float gamma, float *__restrict__ out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  float velocity = momentum[i] / density[i];
  float pressure = (gamma - 1.0f) * (energy[i] - 0.5f * momentum[i] * velocity);
  out[i] = fabsf(velocity) + sqrtf(gamma * pressure / density[i]);
}

extern "C" __global__ void advect_tracers(const float2 *__restrict__ flow, int width, int height, int steps, float dt,
                                          float2 *__restrict__ tracers, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  float2 p = tracers[i];
  for (int step = 0; step < steps; step++) {
    float2 velocity = flow[(int)p.y * width + (int)p.x];
    p.x = fminf(fmaxf(p.x + velocity.x * dt, 0.0f), width - 1);
    p.y = fminf(fmaxf(p.y + velocity.y * dt, 0.0f), height - 1);
  }
  tracers[i] = p;
}

extern "C" __global__ void relax_edges(const int *__restrict__ from, const int *__restrict__ to,
                                       const unsigned *__restrict__ lengths, const unsigned *__restrict__ distances,
                                       unsigned *__restrict__ next, int n) {
  int edge = blockIdx.x * blockDim.x + threadIdx.x;
  if (edge >= n)
    return;
  unsigned distance = distances[from[edge]];
  if (distance != UINT32_MAX)
    atomicMin(&next[to[edge]], distance + lengths[edge]);
}

extern "C" __global__ void spread_labels(const int *__restrict__ offsets, const int *__restrict__ edges,
                                         const unsigned *__restrict__ labels, unsigned *__restrict__ out, int n) {
  int vertex = blockIdx.x * blockDim.x + threadIdx.x;
  if (vertex >= n)
    return;
  unsigned least = labels[vertex];
  for (int edge = offsets[vertex], end = offsets[vertex + 1]; edge < end; edge++)
    least = min(least, labels[edges[edge]]);
  out[vertex] = least;
}

extern "C" __global__ void min_hash(const unsigned *__restrict__ words, const unsigned *__restrict__ seeds, int length,
                                    unsigned *__restrict__ out, int n, int seed_count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  int document = i / seed_count;
  unsigned seed = seeds[i % seed_count], least = UINT32_MAX;
  for (int word = 0; word < length; word++)
    least = min(least, mix(words[document * length + word] ^ seed));
  out[i] = least;
}

extern "C" __global__ void cuckoo_find(const unsigned *__restrict__ keys, const unsigned *__restrict__ values,
                                       unsigned buckets, const unsigned *__restrict__ queries,
                                       unsigned *__restrict__ out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  unsigned query = queries[i];
  unsigned hashes[2] = {mix(query), mix(~query)};
#pragma unroll
  for (int choice = 0; choice < 2; choice++) {
    unsigned start = hashes[choice] % buckets * BUCKET;
#pragma unroll
    for (int slot = 0; slot < BUCKET; slot++) {
      if (keys[start + slot] == query) {
        out[i] = values[start + slot];
        return;
      }
    }
  }
  out[i] = MISSING;
}
