#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "lib/wire/header.hpp"

namespace weft::detail {

inline std::int64_t nanoseconds_of(std::chrono::steady_clock::time_point time) {
  return std::chrono::nanoseconds(time.time_since_epoch()).count();
}
inline std::int64_t now_nanoseconds() { return nanoseconds_of(std::chrono::steady_clock::now()); }

/// Something for each name, in bounded memory: long names are cut, and late ones share an entry.
template <class Value>
class ByName {
 public:
  using Entry = std::pair<const std::string, Value>;
  static constexpr std::size_t most_names = 1024;
  static constexpr std::size_t longest_name_bytes = 256;

  /// The entry stays where it is.
  Entry& operator[](std::string_view name) {
    name = name.substr(0, longest_name_bytes);
    if (const auto found = entries_.find(name); found != entries_.end()) return *found;
    if (entries_.size() >= most_names) name = "(other names)";
    return *entries_.try_emplace(std::string(name)).first;
  }
  [[nodiscard]] const auto& entries() const { return entries_; }

 private:
  std::map<std::string, Value, std::less<>> entries_;
};

/// A slice of a track, or one end of an arrow.
struct TraceEvent {
  enum class What : std::uint8_t {
    nothing,
    call,
    region,
    launch,
    library_launch,
    send,
    receive,
    help
  };

  What what = What::nothing;
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  const std::string* name = nullptr;
  std::int64_t queue = 0;  ///< A launch's.
  Envelope envelope{};  ///< It names the rank at an arrow's other end, or the one that is helped.
};
static_assert(sizeof(TraceEvent) <= 56, "the manual gives the size");

/// Keeps the first events and counts the rest. So the n-th send with an envelope still belongs to
/// the n-th receive, and messages need carry nothing for the trace.
class Timeline {
 public:
  explicit Timeline(std::size_t capacity) : capacity_(capacity) {}

  /// Null if there is no room. The event stays where it is, and may be completed later.
  TraceEvent* add(const TraceEvent& event) {
    if (events_.size() < capacity_) return &events_.emplace_back(event);
    if (capacity_ > 0 && dropped_++ == 0) full_since_ns_ = event.start_ns;
    return nullptr;
  }

  [[nodiscard]] const std::deque<TraceEvent>& events() const { return events_; }
  [[nodiscard]] std::int64_t dropped() const { return dropped_; }
  [[nodiscard]] std::optional<std::int64_t> full_since_ns() const { return full_since_ns_; }

 private:
  std::size_t capacity_;
  std::deque<TraceEvent> events_;
  std::int64_t dropped_ = 0;
  std::optional<std::int64_t> full_since_ns_;
};

}  // namespace weft::detail
