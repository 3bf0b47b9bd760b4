#pragma once

#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/detail/alignment.hpp>
#include <weft/detail/export.hpp>
#include <weft/md_view.hpp>
#include <weft/memory.hpp>
#include <weft/run_queue.hpp>
#include <weft/view.hpp>

namespace weft {
namespace detail {

struct Block;

/// An `Array` without its type.
class WEFT_API Allocation {
 public:
  static constexpr std::int64_t alignment = base_alignment;

  Allocation() = default;
  Allocation(RunQueue& queue, std::int64_t count, std::int64_t element_bytes,
             std::optional<Memory> memory);
  Allocation(Allocation&& other) noexcept { swap(other); }
  Allocation& operator=(Allocation&& other) noexcept {
    Allocation(std::move(other)).swap(*this);
    return *this;
  }
  ~Allocation() {
    if (queue_ != nullptr) release();
  }

  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] Memory memory() const { return memory_; }

  void resize(std::int64_t count, std::int64_t element_bytes);
  void copy_from(const void* from, std::int64_t count, std::int64_t element_bytes);
  void copy_to(void* to, std::int64_t count, std::int64_t element_bytes) const;

 private:
  void swap(Allocation& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(count_, other.count_);
    std::swap(memory_, other.memory_);
    std::swap(block_, other.block_);
    std::swap(queue_, other.queue_);
  }
  void release() noexcept;

  void* data_ = nullptr;
  std::int64_t count_ = 0;
  Memory memory_ = Memory::host;
  Block* block_ = nullptr;
  Queue* queue_ = nullptr;
};

}  // namespace detail

/// Owns pooled memory. It is allocated and freed in the order of its queue, so it may be destroyed
/// while that queue's kernels still use it; another queue that uses it must be ordered against
/// that one. It may outlive the `RunQueue` object.
template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>,
                "an Array holds a trivially copyable type");
  static_assert(alignof(T) <= detail::Allocation::alignment,
                "an Array holds a type that is aligned to at most 64 bytes");

 public:
  using value_type = T;

  /// Empty, and without a queue: assign to it before any other use.
  Array() = default;
  /// The elements are not initialised. The memory defaults to the queue's.
  Array(RunQueue& queue, std::int64_t size, std::optional<Memory> memory = std::nullopt)
      : allocation_(queue, size, sizeof(T), memory) {}
  /// A copy of a container; see `copy_from`.
  template <detail::Contiguous Container>
  Array(RunQueue& queue, const Container& values, std::optional<Memory> memory = std::nullopt)
      : Array(queue, 0, memory) {
    copy_from(values);
  }

  [[nodiscard]] T* data() { return static_cast<T*>(allocation_.data()); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(allocation_.data()); }
  [[nodiscard]] std::int64_t size() const { return allocation_.count(); }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] Memory memory() const { return allocation_.memory(); }

  [[nodiscard]] View<T> view() & { return {data(), size()}; }
  [[nodiscard]] View<const T> view() const& { return {data(), size()}; }
  void view() const&& = delete;

  /// The elements in several dimensions, such as `view(nz, ny, nx)`. The product of the extents
  /// must be the size.
  template <detail::Integer... Rest>
  [[nodiscard]] MdView<T, 1 + sizeof...(Rest)> view(std::int64_t first, Rest... rest) & {
    return {*this, first, rest...};
  }
  template <detail::Integer... Rest>
  [[nodiscard]] MdView<const T, 1 + sizeof...(Rest)> view(std::int64_t first, Rest... rest) const& {
    return {*this, first, rest...};
  }
  template <detail::Integer... Rest>
  void view(std::int64_t first, Rest... rest) const&& = delete;

  /// Keeps the leading elements, in queue order. Growing makes earlier views invalid, and may wait
  /// for the queue unless the memory is `Memory::device`.
  void resize(std::int64_t size) { allocation_.resize(size, sizeof(T)); }

  /// Takes the size and the values of a container, and waits for the queue.
  template <detail::Contiguous Container>
  void copy_from(const Container& values) {
    static_assert(std::is_same_v<const detail::ElementOf<const Container>, const T>,
                  "the container must hold the Array's element type");
    allocation_.copy_from(detail::data_of(values), detail::contiguous_size(values), sizeof(T));
  }

  /// Copies into a container of the same size, and waits for the queue.
  template <class Container>
    requires detail::Contiguous<std::remove_reference_t<Container>>
  void copy_to(Container&& values) const {
    static_assert(std::is_same_v<detail::ElementOf<std::remove_reference_t<Container>>, T>,
                  "the container must be writable and hold the Array's element type");
    allocation_.copy_to(detail::data_of(values), detail::contiguous_size(values), sizeof(T));
  }

  /// Waits for the queue.
  [[nodiscard]] std::vector<T> to_vector() const {
    std::vector<T> values(static_cast<std::size_t>(size()));
    copy_to(values);
    return values;
  }

 private:
  detail::Allocation allocation_;
};

template <detail::Contiguous Container, class... Kind>
Array(RunQueue&, const Container&, Kind...)
    -> Array<std::remove_const_t<detail::ElementOf<const Container>>>;

}  // namespace weft
