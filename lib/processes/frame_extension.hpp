#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "lib/header.hpp"
#include "lib/support/memory.hpp"

namespace weft::detail {

/// Leave to append so many short messages to the last frame of a batch, if they have its header.
/// Room and budget are checked once for them all, and they are counted when it ends.
class FrameExtension {
 public:
  void begin(WorldRank to, const Header& header, std::byte* next, int messages) {
    context_ = header.envelope.context;
    next_ = next;
    bytes_ = header.payload_bytes;
    to_ = to;
    tag_ = header.envelope.tag;
    type_ = header.type;
    allowed_ = left_ = messages;
  }
  [[nodiscard]] bool has_room() const { return left_ > 0; }
  /// There must be room. Returns false for a message unlike the others.
  bool append(WorldRank to, Context context, int tag, const Buffer& data) {
    if (to != to_ || tag != tag_ || context != context_ || data.bytes != bytes_ ||
        data.type != type_) [[unlikely]]
      return false;
    --left_;
    copy_short(std::exchange(next_, next_ + bytes_), data.data, bytes_);
    return true;
  }

  [[nodiscard]] bool has_begun() const { return allowed_ > 0; }
  [[nodiscard]] std::int64_t bytes_each() const { return bytes_; }
  /// Returns how many were appended.
  int end() { return std::exchange(allowed_, 0) - std::exchange(left_, 0); }

 private:
  Context context_{};
  std::byte* next_ = nullptr;
  std::int64_t bytes_ = 0;
  WorldRank to_{};
  int tag_ = 0;
  int left_ = 0;
  int allowed_ = 0;
  TypeCode type_{};
};

}  // namespace weft::detail
