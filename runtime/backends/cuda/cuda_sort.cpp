#include <cub/device/device_radix_sort.cuh>

#include <weft/detail/gpu_launch.hpp>

#include "runtime/backends/common/radix_sort.hpp"

namespace weft::detail {

const char* radix_sort(void* stream, const Sort& sort, std::size_t& workspace_bytes,
                       bool& in_spare) {
  cub::DoubleBuffer<std::uint64_t> keys(sort.keys, sort.spare_keys);
  cub::DoubleBuffer<std::int64_t> values(sort.values, sort.spare_values);
  const cudaError_t status =
      cub::DeviceRadixSort::SortPairs(sort.workspace, workspace_bytes, keys, values, sort.count, 0,
                                      sort.key_bits, static_cast<cudaStream_t>(stream));
  in_spare = values.Current() != sort.values;
  return failure_of(status);
}

}  // namespace weft::detail
