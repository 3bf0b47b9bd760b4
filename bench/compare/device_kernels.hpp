#pragma once

#include <cstdint>

#include <weft/array.hpp>

// The parts of the device rows that a GPU's compiler must build. Nothing here waits.
namespace bench {

using DeviceData = weft::View<double>;

/// to[i] = from[i] + 1. They may be the same.
void add_one(weft::RunQueue& queue, DeviceData from, DeviceData to);
/// a[i] = b[i] + 3 * c[i].
void triad(weft::RunQueue& queue, DeviceData a, DeviceData b, DeviceData c);
/// Sums seven points around each inner one. `to` is a cube with that side, and `from` is two
/// longer.
void stencil(weft::RunQueue& queue, DeviceData from, DeviceData to, std::int64_t side);
void sum_into(weft::RunQueue& queue, DeviceData values, DeviceData result);

/// The same work in the vendor's own calls, on the queue's stream.
namespace vendor {

/// False where Weft's runtime stands in for the vendor's, so that a ratio says nothing.
bool is_real();
/// Gives the calling thread a context, which its launches and a GPU-aware MPI need.
void make_device_current();
void add_one(weft::RunQueue& queue, DeviceData from, DeviceData to);
void triad(weft::RunQueue& queue, DeviceData a, DeviceData b, DeviceData c);
void stencil(weft::RunQueue& queue, DeviceData from, DeviceData to, std::int64_t side);
/// Sizes `scratch` if it is empty. It then serves inputs of the same length.
void sum_into(weft::RunQueue& queue, DeviceData values, DeviceData result,
              weft::Array<char>& scratch);
void copy(weft::RunQueue& queue, DeviceData from, DeviceData to);

}  // namespace vendor
}  // namespace bench
