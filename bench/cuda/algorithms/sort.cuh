// CUB's radix sorts, with double buffers, which spare it a third array.
#include <cub/device/device_radix_sort.cuh>

#include "interface.h"

namespace {

template <class T> cub::DoubleBuffer<T> halves(const Call &call, int index) {
  return {call.output<T>(index), static_cast<T *>(call.spares[index])};
}

template <class Key, bool DESCENDING = false> cudaError_t sort(Call &call) {
  auto keys = halves<Key>(call, 0);
  cudaError_t error;
  if constexpr (DESCENDING)
    error = cub::DeviceRadixSort::SortKeysDescending(SCRATCH, keys, call.len);
  else
    error = cub::DeviceRadixSort::SortKeys(SCRATCH, keys, call.len);
  call.is_swapped = keys.selector;
  return error;
}

template <class T> cudaError_t sort_pairs(Call &call) {
  auto keys = halves<T>(call, 0), values = halves<T>(call, 1);
  const cudaError_t error = cub::DeviceRadixSort::SortPairs(SCRATCH, keys, values, call.len);
  call.is_swapped = keys.selector;
  return error;
}

} // namespace

CASE(sort_u32, sort<uint32_t>(call))
CASE(sort_descending_f32, sort<float, true>(call))
CASE(sort_u64, sort<uint64_t>(call))
CASE(sort_u16, sort<uint16_t>(call))
CASE(sort_pairs_u32, sort_pairs<uint32_t>(call))
CASE(sort_pairs_u64, sort_pairs<uint64_t>(call))
