// CUB's reductions of segments.
#include <cub/device/device_segmented_reduce.cuh>

#include "interface.h"

#define SEGMENTS(T) SCRATCH, call.input<T>(), call.output<T>(), call.parts, call.input<int>(1), call.input<int>(1) + 1

CASE(segmented_sum_f32, cub::DeviceSegmentedReduce::Sum(SEGMENTS(float)))
CASE(segmented_min_i32, cub::DeviceSegmentedReduce::Min(SEGMENTS(int32_t)))
