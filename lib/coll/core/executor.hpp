#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <weft/array.hpp>
#include <weft/event.hpp>
#include <weft/operators.hpp>

#include "lib/coll/core/blocks.hpp"
#include "lib/p2p/scratch.hpp"

namespace weft::detail {

class Endpoint;

/// Does the copies and the arithmetic of one member of a collective. Each algorithm is written
/// once, against this, and so runs on host memory, on devices, and on a mix.
class Executor {
 public:
  /// The members of a local group agree on it.
  enum class Mode : std::uint8_t {
    /// No member has device memory. Work is done at once.
    host,
    /// All is on devices and in one local group. Work is queued, and nobody waits for it.
    ordered,
    /// A built-in reduction that is all on devices, and has other local groups. It is as `staged`,
    /// but long totals may stay on a device.
    resident,
    /// Anything else. Work may be queued, until `settle`.
    staged,
  };

  explicit Executor(Endpoint& endpoint) : endpoint_(endpoint) {}

  void set_mode(Mode mode);
  [[nodiscard]] bool on_host() const { return mode_ == Mode::host; }
  [[nodiscard]] bool ordered() const { return mode_ == Mode::ordered; }
  [[nodiscard]] bool resident() const { return mode_ == Mode::resident; }
  [[nodiscard]] RunQueue& queue() const { return *queue_; }

  void copy(std::byte* to, const std::byte* from, std::int64_t bytes) {
    if (to == from || bytes == 0) return;
    if (on_host() && bytes <= host_piece_bytes) {
      copy_host(to, from, bytes);
    } else {
      copy_anywhere(to, from, bytes);
    }
  }
  /// Combines `count` elements of the inputs from the left, and writes the result to each output.
  /// An output may be exactly an input.
  void fold(const Reduction& reduction, std::span<const void* const> inputs,
            std::span<void* const> outputs, std::int64_t count) {
    if (inputs.size() == 2 && outputs.size() == 1 && on_host()) {
      reduction.combine(reduction.state, outputs[0], inputs[0], inputs[1], count);
    } else {
      fold_many(reduction, inputs, outputs, count);
    }
  }
  void combine(const Reduction& reduction, void* out, const void* left, const void* right,
               std::int64_t count) {
    fold(reduction, std::array{left, right}, {&out, 1}, count);
  }
  void fill_identity(const Reduction& reduction, std::byte* to, std::int64_t count);
  /// Waits for what has been queued, unless ordered. Until then the host must not use the results.
  void settle() {
    if (has_queued_) wait_for_queue();
  }
  /// Instead of settling: the end of the work that has been queued since, or no event if there is
  /// none.
  [[nodiscard]] Event take_end_of_work();
  /// The next work that is queued comes after these events. If there is none, they cost nothing.
  void wait_before_working(std::vector<Event>& events) { before_work_ = &events; }

  /// On the device when ordered, and otherwise on the host.
  [[nodiscard]] Scratch scratch(std::int64_t bytes);
  /// Whether totals of this length go to other leaders straight from a device. A short one is
  /// better written to pinned memory, from where it is eager.
  [[nodiscard]] bool sends_from_device(std::int64_t total_bytes) const;
  /// For totals that travel between leaders, `total_bytes` at a time.
  [[nodiscard]] Scratch scratch_for_totals(std::int64_t bytes, std::int64_t total_bytes);
  /// On the device if `total` is, and otherwise on the host, where no queue may use it.
  [[nodiscard]] Scratch scratch_beside(const std::byte* total, std::int64_t bytes);
  /// One member's share of some work. Small work is not divided.
  [[nodiscard]] Slice share(std::int64_t count, std::int64_t element_bytes, int member,
                            int members) const;

 private:
  /// On AMD processors, glibc copies up to the second cache's size with `rep movsb`, and more with
  /// a loop that takes a third longer.
  static constexpr std::int64_t host_piece_bytes = 128 << 10;

  [[nodiscard]] bool on_device(const void* data) const;
  void copy_anywhere(std::byte* to, const std::byte* from, std::int64_t bytes);
  void fold_many(const Reduction& reduction, std::span<const void* const> inputs,
                 std::span<void* const> outputs, std::int64_t count);
  void fold_on_host(const Reduction& reduction, std::span<const void* const> inputs,
                    std::span<void* const> outputs, std::int64_t count);
  void fold_through_host(const Reduction& reduction, std::span<const void* const> inputs,
                         std::span<void* const> outputs, std::int64_t count);
  [[nodiscard]] RunQueue& queue_for_work();
  void wait_for_queue();

  Endpoint& endpoint_;
  RunQueue* queue_ = nullptr;
  std::vector<Event>* before_work_ = nullptr;
  Mode mode_ = Mode::host;
  bool has_queued_ = false;
};

}  // namespace weft::detail
