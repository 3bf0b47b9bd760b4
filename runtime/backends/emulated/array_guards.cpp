#include "runtime/backends/emulated/array_guards.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "runtime/backends/emulated/emulated_device.hpp"

namespace weft::detail {

void ArrayGuards::add(void* data) {
  const std::lock_guard lock(mutex_);
  guards_[data] = {};
}

void ArrayGuards::remove(void* data) {
  const std::lock_guard lock(mutex_);
  guards_.erase(data);
}

bool ArrayGuards::begin_change(void* data) {
  const std::lock_guard lock(mutex_);
  return guards_.at(data).unfinished_changes++ == 0;
}

void ArrayGuards::finish_change(void* data) {
  const std::lock_guard lock(mutex_);
  --guards_.at(data).unfinished_changes;
}

void ArrayGuards::move(void* data, std::int64_t end_bytes) {
  const std::lock_guard lock(mutex_);
  Guard& guard = guards_.at(data);
  // Kernels that were queued before an array shrank may still use all of it.
  if (end_bytes != 0 && end_bytes <= guard.end_bytes) return;
  check(data, guard);
  guard.end_bytes = end_bytes;
  if (end_bytes == 0) return;
  guard.serial = ++last_serial_;
  std::memcpy(static_cast<char*>(data) + end_bytes, pattern_of(guard).data(), guard_bytes);
}

void ArrayGuards::check_all() {
  const std::lock_guard lock(mutex_);
  for (const auto& [data, guard] : guards_) check(data, guard);
}

// The first element is a signalling NaN, as a double and as a float, so that any arithmetic on it
// changes its bits. The serial number shows a copy from behind another array.
ArrayGuards::Pattern ArrayGuards::pattern_of(const Guard& guard) {
  Pattern pattern;
  pattern.fill(0x7ff4'dead'7fa0'0000U | guard.serial);
  return pattern;
}

void ArrayGuards::check(void* data, const Guard& guard) {
  if (guard.end_bytes == 0) return;
  const Pattern pattern = pattern_of(guard);
  const auto* const expected = reinterpret_cast<const char*>(pattern.data());
  char* const found = static_cast<char*>(data) + guard.end_bytes;
  if (std::memcmp(found, expected, guard_bytes) == 0) return;
  const auto offset = std::mismatch(found, found + guard_bytes, expected).first - found;
  device_.fault(fmt::format("there was a write past the end of an Array of {} bytes, at byte {}",
                            guard.end_bytes, guard.end_bytes + offset));
  std::memcpy(found, expected, guard_bytes);
}

}  // namespace weft::detail
