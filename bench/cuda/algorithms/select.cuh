// CUB's calls that keep some of the elements.
#include <cub/device/device_partition.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_select.cuh>

#include "interface.h"

#define VALUES SCRATCH, call.input<uint32_t>()
#define KEPT call.output<uint32_t>()

CASE(select_u32, cub::DeviceSelect::Flagged(VALUES, call.input<bool>(1), KEPT, call.count, call.len))
CASE(partition_u32, cub::DevicePartition::Flagged(VALUES, call.input<bool>(1), KEPT, call.count, call.len))
CASE(unique_u32, cub::DeviceSelect::Unique(VALUES, KEPT, call.count, call.len))
CASE(run_lengths_u32, cub::DeviceRunLengthEncode::Encode(VALUES, KEPT, call.output<int>(1), call.count, call.len))
