#pragma once

// Brings in `device_target`, `submit_range` and `submit_groups` for the compiler at hand, and sets
// WEFT_DEVICE_COMPILER if there is one.

#include <weft/detail/compiler.hpp>

#if defined(WEFT_COMPILER_CUDA) || defined(WEFT_COMPILER_HIP)
#include <weft/detail/gpu_launch.hpp>
#define WEFT_DEVICE_COMPILER 1
#elif defined(WEFT_COMPILER_SYCL)
#include <weft/detail/sycl_launch.hpp>
#define WEFT_DEVICE_COMPILER 1
#endif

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

template <class Body>
void run_groups_on_device(Launch& launch, [[maybe_unused]] const Groups& groups, const Body& body) {
#if defined(WEFT_DEVICE_COMPILER)
  if (launch.target() == device_target) {
    if (groups.count == 0) return;
    if (const char* reason = submit_groups(launch.stream(), groups, body)) launch.fail(reason);
    return;
  }
#endif
  static_cast<void>(body);
  launch.refuse();
}

}  // namespace WEFT_COMPILER
}  // namespace weft::detail
