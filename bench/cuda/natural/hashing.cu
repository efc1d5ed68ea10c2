#include "natural.cuh"

constexpr unsigned EMPTY = 0xffffffff;

extern "C" __global__ void fnv_strings(const uint8_t *__restrict__ text, const int *__restrict__ offsets,
                                       unsigned *__restrict__ hashes, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  unsigned hash = 0x811c9dc5u;
  for (int at = offsets[i], end = offsets[i + 1]; at < end; at++)
    hash = (hash ^ text[at]) * 0x01000193u;
  hashes[i] = hash;
}

extern "C" __global__ void bloom_insert(const unsigned *__restrict__ keys, unsigned bits, int probes,
                                        unsigned *__restrict__ filter, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  unsigned key = keys[i];
  unsigned hash = mix(key), step = mix(~key) | 1;
  for (int probe = 0; probe < probes; probe++) {
    unsigned bit = hash % bits;
    atomicOr(&filter[bit / 32], 1u << (bit % 32));
    hash += step;
  }
}

extern "C" __global__ void join_sum(const unsigned *__restrict__ keys, const unsigned *__restrict__ amounts,
                                    const unsigned *__restrict__ table, unsigned *__restrict__ totals, int n,
                                    unsigned slots) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  unsigned key = keys[i];
  unsigned slot = mix(key) % slots;
  while (table[slot] != EMPTY) {
    if (table[slot] == key) {
      atomicAdd(&totals[slot], amounts[i]);
      return;
    }
    slot = (slot + 1) % slots;
  }
}
