// Lets the device rows run, and check their data, on a back end that has no vendor.

#include "bench/compare/device_kernels.hpp"

namespace bench::vendor {

bool is_real() { return false; }

void make_device_current() {}

void add_one(weft::RunQueue& queue, DeviceData from, DeviceData to) {
  bench::add_one(queue, from, to);
}

void triad(weft::RunQueue& queue, DeviceData a, DeviceData b, DeviceData c) {
  bench::triad(queue, a, b, c);
}

void stencil(weft::RunQueue& queue, DeviceData from, DeviceData to, std::int64_t side) {
  bench::stencil(queue, from, to, side);
}

void sum_into(weft::RunQueue& queue, DeviceData values, DeviceData result,
              weft::Array<char>& /*scratch*/) {
  bench::sum_into(queue, values, result);
}

void copy(weft::RunQueue& queue, DeviceData from, DeviceData to) { queue.copy(from, to); }

}  // namespace bench::vendor
