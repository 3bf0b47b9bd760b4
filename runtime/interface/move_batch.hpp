#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <weft/array.hpp>
#include <weft/detail/export.hpp>
#include <weft/run_queue.hpp>

#include "runtime/interface/commands.hpp"

namespace weft::detail {

/// Runs any number of gathers, scatters and sums as one kernel.
///
/// Their list may be longer than a kernel's arguments, so it lies in device memory. The batch keeps
/// the lists that it used last, and a loop that repeats a few of them copies none.
class WEFT_API MoveBatch {
 public:
  /// The queue's kernels must reach all of its arrays. Within one kernel, no element may be written
  /// twice, or be both a source and a destination.
  void add(const ElementMove& move);
  /// Queues what has been added since the last call, if anything. The queue is always the same.
  void submit(RunQueue& queue, const char* name);
  /// Forgets what has been added, for a caller that has failed and whose arrays may not last.
  void clear() noexcept {
    added_.clear();
    items_ = 0;
  }

 private:
  struct KeptList {
    std::vector<ListedMove> on_host;
    Array<ListedMove> on_device;
  };

  [[nodiscard]] const ListedMove* list_on_device(RunQueue& queue);

  std::vector<ListedMove> added_;
  std::int64_t items_ = 0;
  std::array<KeptList, 16> kept_;  ///< The most recently used is first.
};

}  // namespace weft::detail
