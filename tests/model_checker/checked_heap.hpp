#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace weft::proof {

inline constexpr int max_threads = 3;
/// The program before and after its threads, which is ordered against them all.
inline constexpr int main_thread = -1;

/// A vector clock. A thread's own time starts at 1, and advances after each of its releases.
using Clock = std::array<std::uint16_t, max_threads>;

enum class Access : std::uint8_t { read, write };

/// The program's memory, with the latest accesses to each byte. No block is ever reused.
class Heap {
 public:
  [[nodiscard]] bool owns(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start()) <
           capacity;
  }
  void clear() { used_ = allocations_ = live_blocks_ = 0; }
  [[nodiscard]] int allocations() const { return allocations_; }
  [[nodiscard]] int live_blocks() const { return live_blocks_; }

  void* allocate(std::size_t bytes);
  /// These return a violation, or null.
  const char* release(void* block, int thread, const Clock& clock);
  const char* access(const void* address, std::size_t bytes, Access how, int thread,
                     const Clock& clock);

 private:
  static constexpr std::size_t capacity = std::size_t{2} << 20;
  static constexpr std::size_t alignment = 128;

  struct History {
    Clock read_at;
    std::uint16_t written_at;
    std::uint8_t writer;
    bool freed;
  };
  struct alignas(alignment) Memory {
    std::array<std::byte, capacity> bytes;
    std::array<History, capacity> histories;
    std::array<std::size_t, capacity / alignment> block_bytes;
  };

  [[nodiscard]] std::byte* start() const { return memory_->bytes.data(); }
  [[nodiscard]] std::size_t offset_of(const void* address) const {
    return static_cast<const std::byte*>(address) - start();
  }

  std::unique_ptr<Memory> memory_ = std::make_unique_for_overwrite<Memory>();
  std::size_t used_ = 0;
  int allocations_ = 0;
  int live_blocks_ = 0;
};

}  // namespace weft::proof
