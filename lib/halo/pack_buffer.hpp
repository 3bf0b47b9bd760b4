#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace weft::detail::halo {

/// Host memory for packed entries, which only grows. They start on a cache line, after a prefix.
class PackBuffer {
 public:
  explicit PackBuffer(std::size_t prefix_bytes = 0) : prefix_bytes_(prefix_bytes) {}
  PackBuffer(const PackBuffer&) = delete;
  PackBuffer& operator=(const PackBuffer&) = delete;
  ~PackBuffer() = default;

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::byte& operator[](std::int64_t index) const { return data_[index]; }

  /// The size includes the prefix. It keeps the contents.
  void grow_to(std::int64_t bytes) {
    if (bytes > size_) grow(bytes);
  }

 private:
  [[gnu::noinline]] void grow(std::int64_t bytes);

  std::byte* data_ = nullptr;
  std::int64_t size_ = 0;
  std::size_t prefix_bytes_;
  std::shared_ptr<void> storage_;
};

}  // namespace weft::detail::halo
