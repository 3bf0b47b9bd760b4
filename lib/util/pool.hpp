#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <new>
#include <utility>

#include "lib/util/bytes.hpp"

#if defined(__SANITIZE_ADDRESS__)
#define WEFT_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define WEFT_ADDRESS_SANITIZER
#endif
#endif

#ifdef WEFT_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace weft::detail {

/// One rank's allocator, so that a steady loop never reaches `malloc`. Blocks are whole cache
/// lines, in powers of two. It is not thread-safe.
class Pool final : public std::pmr::memory_resource {
 public:
  /// Longer blocks are not kept for reuse.
  static constexpr std::int64_t most_kept_bytes = std::int64_t{4} << 20;

  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() override;

  [[nodiscard]] void* allocate(std::size_t bytes) {
    void* block = allocate_recycled(bytes);
    return block != nullptr ? block : allocate_fresh(bytes);
  }
  /// A block from a free list, or null if that list is empty.
  [[nodiscard]] void* allocate_recycled(std::size_t bytes) {
    const unsigned size_class = class_of(bytes);
    if (size_class >= classes || free_lists_[size_class].first == nullptr) return nullptr;
    FreeList& free_list = free_lists_[size_class];
    FreeBlock* block = free_list.first;
    set_poisoned(block, bytes_in(size_class), false);
    free_list.first = block->next;
    free_list.bytes -= bytes_in(size_class);
    return block;
  }

  void free(void* block, std::size_t bytes) noexcept {
    const unsigned size_class = class_of(bytes);
    if (size_class >= classes || free_lists_[size_class].bytes >= free_list_limit_bytes)
        [[unlikely]] {
      ::operator delete(block, std::align_val_t{cache_line_bytes});
      return;
    }
    FreeList& free_list = free_lists_[size_class];
    free_list.first = new (block) FreeBlock{free_list.first};
    free_list.bytes += bytes_in(size_class);
    set_poisoned(block, bytes_in(size_class), true);
  }

  template <class T, class... Arguments>
  [[nodiscard]] T* make(Arguments&&... arguments) {
    static_assert(alignof(T) <= cache_line_bytes);
    void* block = allocate(sizeof(T));
    try {
      return new (block) T(std::forward<Arguments>(arguments)...);
    } catch (...) {
      free(block, sizeof(T));
      throw;
    }
  }
  template <class T>
  void destroy(T* object) noexcept {
    object->~T();
    free(object, sizeof(T));
  }

 private:
  struct FreeBlock {
    FreeBlock* next;
  };
  struct FreeList {
    FreeBlock* first = nullptr;
    std::size_t bytes = 0;
  };

  static constexpr unsigned classes =
      std::bit_width(std::size_t{most_kept_bytes} / cache_line_bytes);
  static constexpr std::size_t free_list_limit_bytes = std::size_t{8} << 20;

  static constexpr unsigned class_of(std::size_t bytes) {
    return std::bit_width((bytes - (bytes != 0 ? 1 : 0)) / cache_line_bytes);
  }
  static constexpr std::size_t bytes_in(unsigned size_class) {
    return cache_line_bytes << size_class;
  }
  static void set_poisoned([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes,
                           [[maybe_unused]] bool poisoned) {
#ifdef WEFT_ADDRESS_SANITIZER
    (poisoned ? __asan_poison_memory_region : __asan_unpoison_memory_region)(block, bytes);
#endif
  }
  [[gnu::noinline]] static void* allocate_fresh(std::size_t bytes);

  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    return allocate(bytes);
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t /*alignment*/) override {
    free(block, bytes);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  std::array<FreeList, classes> free_lists_{};
};

/// Owns uninitialised bytes from a pool.
class PooledBytes {
 public:
  PooledBytes() = default;
  PooledBytes(Pool& pool, std::int64_t bytes)
      : pool_(&pool), data_(static_cast<std::byte*>(pool.allocate(bytes))), bytes_(bytes) {}
  PooledBytes(PooledBytes&& other) noexcept
      : pool_(other.pool_), data_(std::exchange(other.data_, nullptr)), bytes_(other.bytes_) {}
  PooledBytes& operator=(PooledBytes&& other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~PooledBytes() {
    if (data_ != nullptr) pool_->free(data_, bytes_);
  }

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::int64_t size() const { return bytes_; }
  /// The caller must free them.
  [[nodiscard]] std::byte* release() { return std::exchange(data_, nullptr); }

 private:
  Pool* pool_ = nullptr;
  std::byte* data_ = nullptr;
  std::int64_t bytes_ = 0;
};

}  // namespace weft::detail
