#include <hip/hip_runtime.h>

#include <rocprim/device/device_radix_sort.hpp>

#include <weft/detail/gpu_launch.hpp>

#include "runtime/backends/common/radix_sort.hpp"

namespace weft::detail {

const char* radix_sort(void* stream, const Sort& sort, std::size_t& workspace_bytes,
                       bool& in_spare) {
  // Older versions of rocPRIM count in 32 bits.
  if (sort.count > 0xffffffff) return "rocPRIM sorts fewer than 2^32 elements";
  // Asked for the size with null spare arrays, rocPRIM would add room for a pair of its own.
  const bool sizing = sort.workspace == nullptr;
  rocprim::double_buffer<std::uint64_t> keys(sort.keys, sizing ? sort.keys : sort.spare_keys);
  rocprim::double_buffer<std::int64_t> values(sort.values,
                                              sizing ? sort.values : sort.spare_values);
  const hipError_t status = rocprim::radix_sort_pairs(
      sort.workspace, workspace_bytes, keys, values, static_cast<unsigned>(sort.count), 0U,
      static_cast<unsigned>(sort.key_bits), static_cast<hipStream_t>(stream));
  in_spare = values.current() != sort.values;
  return failure_of(status);
}

}  // namespace weft::detail
