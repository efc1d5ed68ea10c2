// CUB's scans, in place.
#include <cub/device/device_scan.cuh>

#include "interface.h"

CASE(inclusive_sum_u32, cub::DeviceScan::InclusiveSum(SCRATCH, call.output<uint32_t>(), call.len))
CASE(exclusive_sum_f32, cub::DeviceScan::ExclusiveSum(SCRATCH, call.output<float>(), call.len))
CASE(inclusive_sum_u64, cub::DeviceScan::InclusiveSum(SCRATCH, call.output<uint64_t>(), call.len))
