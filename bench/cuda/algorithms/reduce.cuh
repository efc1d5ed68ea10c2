// CUB's reductions of a whole array.
#include <cub/device/device_reduce.cuh>

#include "interface.h"

using cub::DeviceReduce;

#define ONE(T) SCRATCH, call.input<T>(), call.output<T>()

CASE(sum_u32, DeviceReduce::Sum(ONE(uint32_t), call.len))
CASE(sum_f32, DeviceReduce::Sum(ONE(float), call.len))
CASE(sum_f64, DeviceReduce::Sum(ONE(double), call.len))
CASE(min_f32, DeviceReduce::Min(ONE(float), call.len))
CASE(max_i32, DeviceReduce::Max(ONE(int32_t), call.len))
CASE(arg_min_f32, DeviceReduce::ArgMin(ONE(float), call.output<uint32_t>(1), call.len))
CASE(arg_max_u32, DeviceReduce::ArgMax(ONE(uint32_t), call.output<uint32_t>(1), call.len))
