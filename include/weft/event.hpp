#pragma once

#include <cstdint>
#include <utility>

#include <weft/detail/export.hpp>

namespace weft {
namespace detail {
struct Access;
struct EventState;
}  // namespace detail

/// Whether a recorded event keeps its time. Events that do not are cheaper on a GPU.
enum class Timing : std::uint8_t { off, on };

/// A point in a queue, set by `RunQueue::record`. Copies share the point, and keep it when the
/// original is recorded again. Any thread may use an event. An empty one counts as complete.
class WEFT_API Event {
 public:
  Event() = default;
  Event(const Event& other) noexcept : state_(other.state_) {
    if (state_ != nullptr) retain();
  }
  Event(Event&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  Event& operator=(Event other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~Event() {
    if (state_ != nullptr) release();
  }

  explicit operator bool() const { return state_ != nullptr; }

  /// Whether the queue has passed the point. Throws `DeviceError` after a device fault.
  [[nodiscard]] bool test() const;
  void wait() const;

 private:
  friend struct detail::Access;
  void retain() const noexcept;
  void release() noexcept;

  detail::EventState* state_ = nullptr;
};

/// Waits for both events, which must have been recorded on one device with `Timing::on`.
[[nodiscard]] WEFT_API double elapsed_seconds(const Event& start, const Event& stop);

}  // namespace weft
