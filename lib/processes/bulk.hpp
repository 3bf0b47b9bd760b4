#pragma once

#include <optional>
#include <vector>

#include "lib/operation.hpp"
#include "lib/support/task.hpp"
#include "lib/transport.hpp"

// Long messages between processes. The sender announces one. Once it is matched, the receiver picks
// a free tag, posts receives straight into the user's buffer, and accepts. So waiting messages use
// up no tags or staging memory, and the transport is never asked to truncate.
//
// That round trip is most of what a message of a few hundred KiB costs beyond the transport's own.
// So each rank may have one message sent ahead: it follows its notice at once, on a tag that is the
// sender's, and needs no reply. The send is synchronous, so it still completes only once matched.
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

/// The top of the range has one tag for each thread to send ahead on. This is the last below them.
inline int max_receiving_tag(const TransportLimits& limits, const Shape& shape) {
  return limits.max_bulk_tag - shape.most_threads();
}

/// Only an `awaited` send can go ahead, since the transport cannot give a buffer back.
void announce_bulk(Rank& rank, const Envelope& envelope, Operation& send, bool awaited);
void receive_bulk(Rank& rank, const Notice& notice, Operation& receive);
Task send_bulk(Rank& rank, Accept accept);

}  // namespace weft::detail
