#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>

namespace weft::detail {

class EmulatedDevice;

/// Keeps a pattern behind each `Array` of one emulated device, and faults the device if the pattern
/// changes. An allocation is named by the address at which the host can use it.
class ArrayGuards {
 public:
  /// Every allocation must have this much more than was asked for.
  static constexpr std::int64_t guard_bytes = 1024;

  explicit ArrayGuards(EmulatedDevice& device) : device_(device) {}

  /// An allocation starts without a guard.
  void add(void* data);
  void remove(void* data);

  /// An allocation's changes must happen in the order in which they begin. Tells whether all the
  /// earlier ones have finished.
  bool begin_change(void* data);
  /// Checks the guard, and puts it at `end_bytes` unless it is further out. Zero takes it away.
  void move(void* data, std::int64_t end_bytes);
  void finish_change(void* data);

  void check_all();

 private:
  struct Guard {
    /// Zero if there is no guard.
    std::int64_t end_bytes = 0;
    std::uint16_t serial = 0;
    int unfinished_changes = 0;
  };
  using Pattern = std::array<std::uint64_t, guard_bytes / 8>;

  static Pattern pattern_of(const Guard& guard);
  void check(void* data, const Guard& guard);

  EmulatedDevice& device_;

  /// Protects the rest, and the patterns. The device's own lock is taken under it.
  std::mutex mutex_;
  std::map<void*, Guard> guards_;
  std::uint16_t last_serial_ = 0;
};

}  // namespace weft::detail
