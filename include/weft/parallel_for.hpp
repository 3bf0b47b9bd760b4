#pragma once

#include <cstdint>

#include <weft/detail/box.hpp>
#include <weft/detail/compiler.hpp>
#include <weft/detail/device_launch.hpp>
#include <weft/extents.hpp>
#include <weft/group.hpp>
#include <weft/run_queue.hpp>

// Every launch takes an optional name after the queue, for profilers and error messages. The
// kernel is copied, and its calls may run in any order and at once.

namespace weft {

namespace detail {

template <class Body>
struct RangeTask {
  Body body;
  void operator()(std::int64_t begin, std::int64_t end) const {
    for (std::int64_t i = begin; i < end; ++i) body(i);
  }
};

/// A box of two or three dimensions, seen as one range.
template <int dimensions, class Body>
struct BoxTask {
  Body body;
  BoxPoint extents;
  void operator()(std::int64_t begin, std::int64_t end) const {
    for_each_point(extents, begin, end, [&](std::int64_t plane, std::int64_t row, std::int64_t i) {
      call_at<dimensions>(body, plane, row, i);
    });
  }
};

template <class Body>
struct GroupTask {
  Body body;
  Groups groups;
  void operator()(std::int64_t begin, std::int64_t end) const {
    const CpuLocalMemory memory;
    void* const local = memory.data();
    for (std::int64_t i = begin; i < end; ++i) body(Group(i, groups, {0, groups.size}, local));
  }
};

inline namespace WEFT_COMPILER {

template <class Body>
void run_range(Launch& launch, std::int64_t count, const Body& body) {
  if (launch.target() == Target::cpu) {
    launch.run_on_cpu(RangeTask<Body>{body}, count);
  } else {
    run_range_on_device(launch, count, body);
  }
}

template <class Body>
void run_groups(Launch& launch, const Groups& groups, const Body& body) {
  if (launch.target() == Target::cpu) {
    launch.run_on_cpu(GroupTask<Body>{body, groups}, groups.count);
  } else {
    run_groups_on_device<true>(launch, groups, body);
  }
}

template <int dimensions, class Body>
void launch_box(RunQueue& queue, const char* name, const BoxPoint& extents, const Body& body) {
  const std::int64_t count = volume("parallel_for", extents);
  Launch launch(queue, name, count);
  launch.uses(body);
  if (launch.target() == Target::cpu) {
    launch.run_on_cpu(BoxTask<dimensions, Body>{body, extents}, count);
  } else {
    run_box_on_device<dimensions>(launch, extents, body);
  }
  launch.finish();
}

}  // namespace WEFT_COMPILER
}  // namespace detail

inline namespace WEFT_COMPILER {

/// Calls `body(i)` for each `i` in [0, count).
template <class Body>
void parallel_for(RunQueue& queue, const char* name, std::int64_t count, const Body& body) {
  detail::Launch launch(queue, name, count);
  launch.uses(body);
  detail::run_range(launch, count, body);
  launch.finish();
}

/// Calls `body(i, j)`.
template <class Body>
void parallel_for(RunQueue& queue, const char* name, Extents2 extents, const Body& body) {
  detail::launch_box<2>(queue, name, {1, extents.first, extents.second}, body);
}

/// Calls `body(i, j, k)`.
template <class Body>
void parallel_for(RunQueue& queue, const char* name, Extents3 extents, const Body& body) {
  detail::launch_box<3>(queue, name, {extents.first, extents.second, extents.third}, body);
}

/// Calls `body(const Group&)` for each group.
template <class Body>
void parallel_for_groups(RunQueue& queue, const char* name, const Groups& groups,
                         const Body& body) {
  detail::Launch launch(queue, name, groups.count);
  launch.check(groups);
  launch.uses(body);
  detail::run_groups(launch, groups, body);
  launch.finish();
}

template <class Body>
void parallel_for(RunQueue& queue, std::int64_t count, const Body& body) {
  parallel_for(queue, nullptr, count, body);
}

template <class Body>
void parallel_for(RunQueue& queue, Extents2 extents, const Body& body) {
  parallel_for(queue, nullptr, extents, body);
}

template <class Body>
void parallel_for(RunQueue& queue, Extents3 extents, const Body& body) {
  parallel_for(queue, nullptr, extents, body);
}

template <class Body>
void parallel_for_groups(RunQueue& queue, const Groups& groups, const Body& body) {
  parallel_for_groups(queue, nullptr, groups, body);
}

}  // namespace WEFT_COMPILER
}  // namespace weft
