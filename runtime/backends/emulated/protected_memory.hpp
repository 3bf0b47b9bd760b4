#pragma once

#include <cstdint>
#include <map>
#include <mutex>

namespace weft::detail {

/// The memory of one emulated device, mapped twice. Programs get addresses in the *front* mapping,
/// which is inaccessible except while one of the device's kernels runs. Copies and built-in kernels
/// use the *back* mapping, so they never lift the protection.
class ProtectedMemory {
 public:
  /// Only address space: pages cost nothing until they are allocated.
  static constexpr std::int64_t capacity_bytes = std::int64_t{16} << 30;

  ProtectedMemory();
  ProtectedMemory(const ProtectedMemory&) = delete;
  ProtectedMemory& operator=(const ProtectedMemory&) = delete;

  /// Null if it is full.
  [[nodiscard]] void* allocate(std::int64_t bytes);
  void deallocate(void* data, std::int64_t bytes);

  [[nodiscard]] bool contains(const void* pointer) const {
    return offset_of(pointer) < capacity_bytes;
  }
  [[nodiscard]] char* back_of(const void* pointer) const { return back_ + offset_of(pointer); }

  /// The front mapping is accessible while there have been more `open` calls than `close` calls.
  void open();
  void close();

 private:
  [[nodiscard]] std::uintptr_t offset_of(const void* pointer) const {
    return reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(front_);
  }

  char* front_;
  char* back_;

  /// Guards the rest, and the protection.
  std::mutex mutex_;
  int running_kernels_ = 0;
  /// Offset to length. No two touch.
  std::map<std::int64_t, std::int64_t> gaps_{{0, capacity_bytes}};
};

}  // namespace weft::detail
