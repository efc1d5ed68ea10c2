// CUB's histograms with bins of one width, from 0 to a limit.
#include <cub/device/device_histogram.cuh>

#include "interface.h"

template <class T, class Level> static cudaError_t histogram(Call &call, Level limit) {
  return cub::DeviceHistogram::HistogramEven(SCRATCH, call.input<T>(), call.output<uint32_t>(), call.parts + 1,
                                             Level(0), limit, call.len);
}

CASE(histogram_u8, histogram<uint8_t>(call, 256))
CASE(histogram_f32, histogram<float>(call, 1.0f))
CASE(histogram_i32, histogram<int32_t>(call, 1000000))
