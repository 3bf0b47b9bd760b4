#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <weft/array.hpp>
#include <weft/operators.hpp>

#include "lib/coll/core/blocks.hpp"
#include "lib/util/pool.hpp"

namespace weft::detail {

class Endpoint;

/// Uninitialised memory that suits a `Executor`.
struct Scratch {
  [[nodiscard]] std::byte* data() { return host.data() != nullptr ? host.data() : array.data(); }

  PooledBytes host;
  Array<std::byte> array;
};

/// Does the copies and the arithmetic of one member of a collective. Each algorithm is written
/// once, against this, and so runs on host memory, on devices, and on a mix.
class Executor {
 public:
  /// The members of a local group agree on it.
  enum class Mode : std::uint8_t {
    host,     ///< No member has device memory. Work is done at once.
    ordered,  ///< All is on devices and in one local group. Work is queued, and nobody waits for
              ///< it.
    staged,   ///< Anything else. Work may be queued, until `settle`.
  };

  explicit Executor(Endpoint& endpoint) : endpoint_(endpoint) {}

  void set_mode(Mode mode);
  [[nodiscard]] bool on_host() const { return mode_ == Mode::host; }
  [[nodiscard]] bool ordered() const { return mode_ == Mode::ordered; }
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
  void fill_identity(const Reduction& reduction, std::byte* to, std::int64_t count);
  /// When staged, waits for what has been queued. Until then the host must not use the results.
  void settle() {
    if (unsettled_) wait_for_queue();
  }

  /// On the device when ordered, and otherwise on the host.
  [[nodiscard]] Scratch scratch(std::int64_t bytes);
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
  void wait_for_queue();

  Endpoint& endpoint_;
  RunQueue* queue_ = nullptr;
  Mode mode_ = Mode::host;
  bool unsettled_ = false;
};

}  // namespace weft::detail
