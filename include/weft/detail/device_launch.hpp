#pragma once

// Brings in `device_target` and the `submit_` functions for the compiler at hand, and sets
// WEFT_DEVICE_COMPILER if there is one.

#include <weft/detail/compiler.hpp>

#if defined(WEFT_COMPILER_CUDA) || defined(WEFT_COMPILER_HIP)
#include <weft/detail/gpu_launch.hpp>
#define WEFT_DEVICE_COMPILER 1
#elif defined(WEFT_COMPILER_SYCL)
#include <weft/detail/sycl_launch.hpp>
#define WEFT_DEVICE_COMPILER 1
#endif

#include <weft/detail/box.hpp>
#include <weft/detail/launch.hpp>

// NOLINTNEXTLINE(modernize-concat-nested-namespaces): as in the other launchers.
namespace weft::detail {
inline namespace WEFT_COMPILER {

template <class Body>
void run_range_on_device(Launch& launch, [[maybe_unused]] std::int64_t count, const Body& body) {
#if defined(WEFT_DEVICE_COMPILER)
  if (launch.target() == device_target) {
    if (count == 0) return;
    if (const char* reason = submit_range(launch.stream(), count, body)) launch.fail(reason);
    return;
  }
#endif
  static_cast<void>(body);
  launch.refuse();
}

template <int dimensions, class Body>
void run_box_on_device(Launch& launch, [[maybe_unused]] const BoxPoint& extents, const Body& body) {
#if defined(WEFT_DEVICE_COMPILER)
  if (launch.target() == device_target) {
    if (extents.plane == 0 || extents.row == 0 || extents.column == 0) return;
    const char* reason = for_each_grid(extents, [&](const BoxGrid& grid) {
      return submit_box<dimensions>(launch.stream(), grid, body);
    });
    if (reason != nullptr) launch.fail(reason);
    return;
  }
#endif
  static_cast<void>(body);
  launch.refuse();
}

/// Unless `may_be_large`, a group has at most `usual_group_size` items.
template <bool may_be_large, class Body>
void run_groups_on_device(Launch& launch, [[maybe_unused]] const Groups& groups, const Body& body) {
#if defined(WEFT_DEVICE_COMPILER)
  if (launch.target() == device_target) {
    if (groups.count == 0) return;
    const char* reason = submit_groups<may_be_large>(launch.stream(), groups, body);
    if (reason != nullptr) launch.fail(reason);
    return;
  }
#endif
  static_cast<void>(body);
  launch.refuse();
}

/// How many groups of `Body` to split `count` elements into. They all fit on the device at once, so
/// that none starts late and runs alone.
template <class Body>
int groups_for(const Launch& launch, std::int64_t count, int size,
               [[maybe_unused]] std::int64_t local_bytes) {
#if defined(WEFT_DEVICE_COMPILER)
  if (launch.target() == device_target) {
    return launch.parts(count, size, resident_groups<Body>(launch, size, local_bytes));
  }
#endif
  return launch.parts(count, size);
}

}  // namespace WEFT_COMPILER
}  // namespace weft::detail
