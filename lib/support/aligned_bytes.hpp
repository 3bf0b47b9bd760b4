#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "lib/support/memory.hpp"

namespace weft::detail {

/// A buffer that only grows, in which a cache line starts just after a prefix.
template <std::int64_t prefix_bytes = 0>
class AlignedBytes {
 public:
  AlignedBytes() = default;
  AlignedBytes(const AlignedBytes&) = delete;
  AlignedBytes& operator=(const AlignedBytes&) = delete;
  ~AlignedBytes() = default;

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::byte& operator[](std::int64_t index) const { return data_[index]; }

  /// It keeps the contents.
  [[gnu::noinline]] void grow_to(std::int64_t bytes) {
    if (bytes <= size_) return;
    std::vector<std::byte> larger(static_cast<std::size_t>(bytes) + cache_line_bytes);
    const auto body = reinterpret_cast<std::uintptr_t>(larger.data()) + prefix_bytes;
    std::byte* start = larger.data() + -body % cache_line_bytes;
    std::copy_n(data_, size_, start);
    storage_ = std::move(larger);
    data_ = start;
    size_ = bytes;
  }

 private:
  std::vector<std::byte> storage_;
  std::byte* data_ = nullptr;
  std::int64_t size_ = 0;
};

}  // namespace weft::detail
