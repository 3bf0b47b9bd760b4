#include "bench/compare/device_kernels.hpp"

#include <weft/parallel_for.hpp>
#include <weft/parallel_reduce.hpp>

namespace bench {

void add_one(weft::RunQueue& queue, DeviceData from, DeviceData to) {
  weft::parallel_for(queue, to.size(), WEFT_LAMBDA(std::int64_t i) { to[i] = from[i] + 1; });
}

void triad(weft::RunQueue& queue, DeviceData a, DeviceData b, DeviceData c) {
  weft::parallel_for(queue, a.size(), WEFT_LAMBDA(std::int64_t i) { a[i] = b[i] + 3 * c[i]; });
}

void stencil(weft::RunQueue& queue, DeviceData from, DeviceData to, std::int64_t side) {
  const std::int64_t row = side + 2;
  const std::int64_t plane = row * row;
  weft::parallel_for(
      queue, {side, side, side}, WEFT_LAMBDA(std::int64_t k, std::int64_t j, std::int64_t i) {
        const double* const at = &from[(k + 1) * plane + (j + 1) * row + i + 1];
        to[(k * side + j) * side + i] =
            at[-plane] + at[-row] + at[-1] + at[0] + at[1] + at[row] + at[plane];
      });
}

void sum_into(weft::RunQueue& queue, DeviceData values, DeviceData result) {
  weft::parallel_reduce(
      queue, values.size(), weft::sum, WEFT_LAMBDA(std::int64_t i) { return values[i]; }, result);
}

}  // namespace bench
