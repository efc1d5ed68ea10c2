// What a library of CUB's calls shares with bench/src/algorithms/cub, which declares the same structs.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define EXPORT extern "C" __attribute__((visibility("default")))

struct Launch {
  const char *entry;
  uint32_t blocks[3], threads[3];
  size_t shared_bytes;
  // A pointer to each argument.
  void **arguments;
  bool is_dependent;
};

// The device, as the replacement for the CUDA runtime reaches it. Each function returns whether it succeeded.
struct Host {
  void *context;
  int multiprocessors;
  bool (*launch)(void *context, const Launch *launch);
  bool (*zero)(void *context, void *address, size_t bytes);
  bool (*occupancy)(void *context, const char *entry, int threads, size_t shared_bytes, int *blocks);
};

// One call's arrays on the device. An algorithm that works in place has its data in `outputs`.
struct Call {
  // If it is null, the call only sets `scratch_bytes`.
  void *scratch;
  size_t scratch_bytes;
  // The values, and their flags or the offsets of their segments.
  void *inputs[2];
  void *outputs[2];
  // The other halves of a sort's double buffers.
  void *spares[2];
  // How many elements were selected.
  uint32_t *count;
  int len;
  // The number of segments or of bins.
  int parts;
  // Set by a sort whose result is in `spares`.
  bool is_swapped;

  template <class T> const T *input(int index = 0) const { return static_cast<const T *>(inputs[index]); }
  template <class T> T *output(int index = 0) const { return static_cast<T *>(outputs[index]); }
};

// Defines the function that the case of this name calls.
#define CASE(name, ...)                                                                                                \
  EXPORT int name(Call &call) { return __VA_ARGS__; }
#define SCRATCH call.scratch, call.scratch_bytes
