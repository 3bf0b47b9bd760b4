#pragma once

// The three kernels that everything on SYCL is made of.

#include <cstdint>
#include <string>
#include <sycl/sycl.hpp>

#include <weft/detail/box_grid.hpp>
#include <weft/detail/compiler.hpp>
#include <weft/detail/launch.hpp>
#include <weft/group.hpp>

namespace weft::detail {
inline namespace WEFT_COMPILER {

inline constexpr Target device_target = Target::sycl;

/// The text lasts until the thread's next failure.
inline const char* failure_of(const sycl::exception& error) {
  thread_local std::string reason;
  reason = error.what();
  return reason.c_str();
}

/// Queues `body(i)` for a positive count. Returns null, or why it failed.
template <class Body>
[[nodiscard]] const char* submit_range(void* stream, std::int64_t count, const Body& body) try {
  for (std::int64_t first = 0; first < count; first += max_kernel_items) {
    const std::int64_t items = count - first < max_kernel_items ? count - first : max_kernel_items;
    static_cast<sycl::queue*>(stream)->parallel_for(
        sycl::range<1>(static_cast<std::size_t>(items)),
        [=](sycl::id<1> id) { body(first + static_cast<std::int64_t>(id[0])); });
  }
  return nullptr;
} catch (const sycl::exception& error) {
  return failure_of(error);
}

/// Queues `body(i, j)` or `body(i, j, k)` over one grid. Returns null, or why it failed.
template <int dimensions, class Body>
[[nodiscard]] const char* submit_box(void* stream, const BoxGrid& grid, const Body& body) try {
  const auto as_range = [](Axes<unsigned> size) {
    return sycl::range<3>(size.plane, size.row, size.column);
  };
  const sycl::range<3> group_size = as_range(grid.group_size);
  static_cast<sycl::queue*>(stream)->parallel_for(
      sycl::nd_range<3>(as_range(grid.groups) * group_size, group_size),
      [tile = grid.tile, body](sycl::nd_item<3> item) {
        const auto id = [&](int axis) { return static_cast<unsigned>(item.get_global_id(axis)); };
        run_item<dimensions>(tile, body, id(0), id(1), id(2));
      });
  return nullptr;
} catch (const sycl::exception& error) {
  return failure_of(error);
}

/// Queues `body(group)` for a positive count. Returns null, or why it failed.
template <bool may_be_large, class Body>
[[nodiscard]] const char* submit_groups(void* stream, Groups groups, const Body& body) try {
  struct alignas(64) Line {
    unsigned char bytes[64];
  };
  const auto size = static_cast<std::size_t>(groups.size);
  const auto lines = static_cast<std::size_t>(groups.local_bytes + 63) / 64;
  const std::int64_t most = max_kernel_items / groups.size;
  for (std::int64_t first = 0; first < groups.count; first += most) {
    const std::int64_t count = groups.count - first < most ? groups.count - first : most;
    static_cast<sycl::queue*>(stream)->submit([&](sycl::handler& handler) {
      const sycl::local_accessor<Line, 1> local(lines > 0 ? lines : 1, handler);
      handler.parallel_for(
          sycl::nd_range<1>(static_cast<std::size_t>(count) * size, size),
          [=](sycl::nd_item<1> item) {
            body(Group(first + static_cast<std::int64_t>(item.get_group(0)), groups,
                       {static_cast<int>(item.get_local_id(0)), 1}, &local[0]));
          });
    });
  }
  return nullptr;
} catch (const sycl::exception& error) {
  return failure_of(error);
}

/// SYCL has no portable query of a kernel's occupancy.
template <class Body>
[[nodiscard]] int resident_groups(const Launch&, int, std::int64_t) {
  return 0;
}

}  // namespace WEFT_COMPILER
}  // namespace weft::detail
