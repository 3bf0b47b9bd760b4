#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>

#include <weft/detail/launch.hpp>

#include "lib/shm/shared_range.hpp"
#include "lib/util/processor.hpp"
#include "runtime/interface/floating_point_mode.hpp"
#include "runtime/interface/work_sharer.hpp"

namespace weft::detail {

/// The kernel that one rank is running, as its siblings see it. `range` orders all the rest.
struct alignas(separation_bytes) OpenKernel {
  /// It counts granules, each of `1 << granule_shift` indices.
  SharedRange range;

  // The owner writes these before it opens the range. They share its cache line.
  const Stream* stream = nullptr;
  const CpuKernel* kernel = nullptr;
  const void* task = nullptr;
  std::int64_t count = 0;
  int granule_shift = 0;
  FloatingPointEnvironment environment;

  // The owner reads and clears these once the range is finished.
  std::exception_ptr failure;  ///< Written by whoever cancels the range first.
  std::atomic<int> raised_flags{0};
  std::atomic<std::int64_t> helped_ns{0};  ///< Counted only for the statistics.

  /// An exception cancels the range, and the first is kept.
  void run(SharedRange::Chunk chunk) noexcept {
    const auto index_of = [this](std::uint64_t granule) {
      return static_cast<std::int64_t>(std::min<std::uint64_t>(granule << granule_shift, count));
    };
    try {
      kernel->run(task, index_of(chunk.begin), index_of(chunk.end));
    } catch (...) {
      if (range.cancel()) failure = std::current_exception();
    }
  }
};

}  // namespace weft::detail
