#pragma once

#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include <weft/detail/export.hpp>
#include <weft/event.hpp>
#include <weft/memory.hpp>
#include <weft/view.hpp>

namespace weft {
namespace detail {
class Queue;
}

class Runner;

enum class Priority : std::uint8_t { normal, high, low };

/// How `parallel_reduce` joins the results of a GPU's work-groups.
enum class ReductionPolicy : std::uint8_t {
  deterministic,  ///< In a fixed order, so a repeat gives the same bits.
  atomic,         ///< As they finish. Types of more than 8 bytes stay deterministic.
};

struct QueueOptions {
  Priority priority = Priority::normal;
  /// Each command has finished when its call returns.
  bool blocking = false;
  /// Several threads may submit at once.
  bool concurrent = false;
  /// For an `Array` that names none. Unset, it is `WEFT_MEMORY`, or else `Memory::device`.
  std::optional<Memory> memory = std::nullopt;
  /// Each launch first prefetches the unified arrays that its kernel has captured.
  bool prefetch_unified = false;
  ReductionPolicy reduction = ReductionPolicy::deterministic;
};

struct QueueStats {
  std::int64_t launches = 0;              ///< Since the queue was made.
  std::int64_t active_launch_states = 0;  ///< Held for commands that have not finished.
  std::int64_t pooled_launch_states = 0;
  std::int64_t scratch_bytes = 0;  ///< Kept for reductions and algorithms.
};

/// An in-order stream of kernels and copies on one device. One thread uses it at a time, unless
/// it is `concurrent`. Releasing it waits for its work, and prints a device fault.
class WEFT_API RunQueue {
 public:
  /// An empty queue. `Runner::make_queue` makes usable ones.
  RunQueue() = default;
  RunQueue(RunQueue&& other) noexcept : queue_(std::exchange(other.queue_, nullptr)) {}
  RunQueue& operator=(RunQueue&& other) noexcept {
    RunQueue old(std::move(other));
    std::swap(queue_, old.queue_);
    return *this;
  }
  ~RunQueue() {
    if (queue_ != nullptr) release();
  }

  explicit operator bool() const { return queue_ != nullptr; }

  /// Waits for everything queued so far. Throws `DeviceError` after a device fault.
  void wait();
  /// Makes later work wait for the event, which may be from any device of this back end.
  /// The host does not wait.
  void wait(const Event& event);
  /// Binds `event` to the present end of the queue.
  void record(Event& event, Timing timing = Timing::off);

  /// Copies between buffers of equal size, in any memory. Both must live, and the host must leave
  /// them alone, until the queue has passed the copy.
  template <detail::Contiguous From, class To>
    requires detail::Contiguous<std::remove_reference_t<To>>
  void copy(const From& from, To&& to) {
    using T = detail::ElementOf<std::remove_reference_t<To>>;
    static_assert(std::is_same_v<std::remove_const_t<detail::ElementOf<const From>>, T>,
                  "copy needs a writable destination with the element type of the source");
    copy_elements(detail::data_of(from), detail::contiguous_size(from), detail::data_of(to),
                  detail::contiguous_size(to), sizeof(T));
  }

  template <class To>
    requires detail::Contiguous<std::remove_reference_t<To>>
  void fill(To&& to, const detail::ElementOf<std::remove_reference_t<To>>& value) {
    fill_elements(detail::data_of(to), detail::contiguous_size(to), &value, sizeof(value));
  }

  /// Starts moving unified memory. Other kinds are left where they are.
  template <detail::Contiguous Buffer>
  void prefetch(const Buffer& buffer, Place place = Place::device) {
    prefetch_bytes(detail::data_of(buffer), bytes_of(buffer), place);
  }

  /// Tells the driver how unified memory will be used. Other kinds ignore it.
  template <detail::Contiguous Buffer>
  void advise(const Buffer& buffer, Advice advice) {
    advise_bytes(detail::data_of(buffer), bytes_of(buffer), advice);
  }

  /// The `cudaStream_t`, `hipStream_t` or `sycl::queue*`. Null on `host`, `shared` and `threads`.
  [[nodiscard]] void* native_handle() const;
  [[nodiscard]] const Runner& runner() const;
  /// With `memory` filled in.
  [[nodiscard]] const QueueOptions& options() const;
  /// Unique in the process, and never reused.
  [[nodiscard]] std::int64_t id() const;
  [[nodiscard]] QueueStats stats() const;

 private:
  friend struct detail::Access;

  template <class Buffer>
  static std::int64_t bytes_of(const Buffer& buffer) {
    return detail::contiguous_size(buffer) * std::int64_t{sizeof(detail::ElementOf<const Buffer>)};
  }
  void copy_elements(const void* from, std::int64_t from_count, void* to, std::int64_t to_count,
                     std::int64_t element_bytes);
  void fill_elements(void* to, std::int64_t count, const void* value, std::int64_t element_bytes);
  void prefetch_bytes(const void* data, std::int64_t bytes, Place place);
  void advise_bytes(const void* data, std::int64_t bytes, Advice advice);
  void release() noexcept;

  detail::Queue* queue_ = nullptr;
};

}  // namespace weft
