#pragma once

#include <optional>
#include <vector>

#include "lib/operation.hpp"
#include "lib/support/task.hpp"

// Long messages between processes. The sender announces one. Once it is matched, the receiver picks
// a free tag, posts receives straight into the user's buffer, and accepts. So only matched messages
// hold a tag or staging memory, and the transport is never asked to truncate.
namespace weft::detail {

/// The tags on which one rank receives. The threads of a process take turns in the range.
class BulkTags {
 public:
  BulkTags(ThreadIndex thread, int threads, int max_tag)
      : next_(number(thread)), stride_(threads), max_(max_tag) {}

  [[nodiscard]] std::optional<int> take() {
    if (free_.empty()) {
      if (next_ > max_) return std::nullopt;
      return static_cast<int>(std::exchange(next_, next_ + stride_));
    }
    const int tag = free_.back();
    free_.pop_back();
    return tag;
  }
  void give_back(int tag) { free_.push_back(tag); }

  /// A tag to keep for long. At most half are leased, so that messages can always get one.
  [[nodiscard]] std::optional<int> lease() {
    const std::optional<int> tag = leased_ < (max_ / stride_) / 2 ? take() : std::nullopt;
    if (tag) ++leased_;
    return tag;
  }
  void end_lease(int tag) {
    --leased_;
    give_back(tag);
  }

 private:
  std::int64_t next_;
  int stride_;
  int max_;
  int leased_ = 0;
  std::vector<int> free_;
};

void announce_bulk(Rank& rank, const Envelope& envelope, Operation& send);
Task receive_bulk(Rank& rank, Notice notice, Operation& receive);
Task send_bulk(Rank& rank, Accept accept);

}  // namespace weft::detail
