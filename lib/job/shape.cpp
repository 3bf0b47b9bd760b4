#include "lib/job/shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include <weft/error.hpp>

namespace weft::detail {

Shape::Shape(std::span<const int> threads, std::vector<int> nodes)
    : first_ranks_{0}, nodes_(std::move(nodes)) {
  first_ranks_.reserve(threads.size() + 1);
  for (const int count : threads) {
    first_ranks_.push_back(first_ranks_.back() + count);
    if (ranks() > 1 << world_rank_bits) {
      throw UsageError(fmt::format("a job may have at most {} ranks", 1 << world_rank_bits));
    }
    most_threads_ = std::max(most_threads_, count);
    homes_.resize(ranks(), ProcessId{static_cast<int>(first_ranks_.size()) - 2});
  }
}

}  // namespace weft::detail
