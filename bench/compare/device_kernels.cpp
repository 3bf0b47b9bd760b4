#include "bench/compare/device_kernels.hpp"

#include <weft/parallel_for.hpp>
#include <weft/parallel_reduce.hpp>

namespace bench {

void add_one(weft::RunQueue& queue, DeviceData from, DeviceData to) {
  weft::parallel_for(queue, to.size(), WEFT_LAMBDA(std::int64_t i) { to[i] = from[i] + 1; });
}

void sum_into(weft::RunQueue& queue, DeviceData values, DeviceData result) {
  weft::parallel_reduce(
      queue, values.size(), weft::sum, WEFT_LAMBDA(std::int64_t i) { return values[i]; }, result);
}

}  // namespace bench
