#include "natural.cuh"

constexpr unsigned UNREACHED = 0xffffffff;

extern "C" __global__ void page_rank(const int *__restrict__ offsets, const int *__restrict__ edges,
                                     const float *__restrict__ ranks, const int *__restrict__ degrees, float damping,
                                     float *__restrict__ out, int n) {
  int vertex = blockIdx.x * blockDim.x + threadIdx.x;
  if (vertex >= n)
    return;
  float sum = 0.0f;
  for (int edge = offsets[vertex], end = offsets[vertex + 1]; edge < end; edge++) {
    int from = edges[edge];
    sum += ranks[from] / degrees[from];
  }
  out[vertex] = (1.0f - damping) / n + damping * sum;
}

// Threads read and write the same levels, so these are volatile, where the Rust has relaxed atomics.
extern "C" __global__ void bfs_step(const int *__restrict__ offsets, const int *__restrict__ edges, unsigned level,
                                    volatile unsigned *levels, int n) {
  int vertex = blockIdx.x * blockDim.x + threadIdx.x;
  if (vertex >= n || levels[vertex] != level)
    return;
  for (int edge = offsets[vertex], end = offsets[vertex + 1]; edge < end; edge++) {
    int next = edges[edge];
    if (levels[next] == UNREACHED)
      levels[next] = level + 1;
  }
}

extern "C" __global__ void count_triangles(const int *__restrict__ offsets, const int *__restrict__ edges,
                                           unsigned *__restrict__ out, int n) {
  int vertex = blockIdx.x * blockDim.x + threadIdx.x;
  if (vertex >= n)
    return;
  int start = offsets[vertex], end = offsets[vertex + 1];
  unsigned count = 0;
  for (int edge = start; edge < end; edge++) {
    int other = edges[edge];
    int a = start, b = offsets[other], other_end = offsets[other + 1];
    while (a < end && b < other_end) {
      int mine = edges[a], theirs = edges[b];
      if (mine < theirs) {
        a++;
      } else if (mine > theirs) {
        b++;
      } else {
        count++;
        a++;
        b++;
      }
    }
  }
  out[vertex] = count;
}
