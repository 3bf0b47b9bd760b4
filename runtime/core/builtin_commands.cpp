// Copies, fills and folds on any memory, made from back-end commands that reach only some of it.

#include "runtime/core/builtin_commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include <weft/error.hpp>
#include <weft/exact_sum.hpp>

#include "runtime/core/queue.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail {
namespace {

/// Memory that a device cannot reach passes through scratch in chunks of this size.
constexpr std::int64_t staging_chunk_bytes = std::int64_t{4} << 20;

std::int64_t chunk_elements(std::int64_t count, std::int64_t element_bytes) {
  return std::clamp<std::int64_t>(staging_chunk_bytes / element_bytes, 1, count);
}

void fill_reachable(Queue& queue, char* to, std::int64_t count, const char* value,
                    std::int64_t element_bytes) {
  Backend& backend = queue.device.backend;
  if (std::all_of(value, value + element_bytes, [&](char byte) { return byte == *value; })) {
    backend.fill(queue.stream,
                 {to, count * element_bytes, 1, 1, {static_cast<unsigned char>(*value)}});
    return;
  }
  for (std::int64_t offset = 0; offset < element_bytes; offset += Fill::max_pattern_bytes) {
    const auto bytes = std::min<std::int64_t>(element_bytes - offset, Fill::max_pattern_bytes);
    Fill fill{to + offset, count, element_bytes, bytes, {}};
    std::memcpy(fill.pattern, value + offset, static_cast<std::size_t>(bytes));
    backend.fill(queue.stream, fill);
  }
}

void require_builtin(const Reduction& reduction, const char* call) {
  if (reduction.op == BuiltinOp::none) {
    throw UsageError(fmt::format("{}: only built-in operators run on a queue", call));
  }
}

template <class Pointer>
bool fits_one_kernel(const Queue& queue, std::span<Pointer const> buffers) {
  return buffers.size() <= Fold::max_buffers &&
         std::all_of(buffers.begin(), buffers.end(), [&](Pointer p) { return queue.reaches(p); });
}

/// A fold with more buffers than one kernel takes, or with some out of the device's reach. It works
/// through a chunk at a time. Scratch holds the running total, and a slot for each input of a
/// kernel that has to be copied in.
class StagedFold {
 public:
  StagedFold(Queue& queue, const Reduction& reduction, std::span<const void* const> inputs,
             std::span<void* const> outputs, std::int64_t count)
      : queue_(queue),
        backend_(queue.device.backend),
        reduction_(reduction),
        inputs_(inputs),
        outputs_(outputs),
        count_(count),
        slots_(1 + std::min<std::int64_t>(
                       Fold::max_buffers,
                       std::ranges::count_if(inputs, [&](auto p) { return !queue.reaches(p); }))),
        chunk_(std::clamp<std::int64_t>(scratch_bytes / slots_ / reduction.element_bytes / 64 * 64,
                                        1, count)),
        slot_bytes_((chunk_ * reduction.element_bytes + 255) / 256 * 256),
        scratch_(queue, slots_ * slot_bytes_) {}

  void run() {
    for (std::int64_t first = 0; first < count_; first += chunk_) {
      Fold fold{reduction_.type, reduction_.op, 0, 0, std::min(chunk_, count_ - first), {}, {}};
      const std::int64_t offset = first * reduction_.element_bytes;
      for (auto rest = take_inputs(fold, inputs_, offset); !rest.empty();) {
        fold.outputs[0] = scratch_.data();
        fold.output_count = 1;
        backend_.fold(queue_.stream, fold);
        fold.inputs[0] = scratch_.data();
        fold.input_count = 1;
        rest = take_inputs(fold, rest, offset);
      }
      write_outputs(fold, offset);
    }
  }

 private:
  static constexpr std::int64_t scratch_bytes = 4 * staging_chunk_bytes;

  /// Calls `visit(i)` for each buffer, from the first that the device reaches and round again. When
  /// every device folds its share of the same buffers, their copies then start at different peers.
  template <class Pointer, class Visit>
  void from_nearest(std::span<Pointer const> buffers, const Visit& visit) const {
    const auto nearest = std::ranges::find_if(buffers, [&](auto p) { return queue_.reaches(p); });
    for (std::int64_t i = 0; i < std::ssize(buffers); ++i)
      visit((nearest - buffers.begin() + i) % std::ssize(buffers));
  }

  /// Adds as many inputs as fit, and returns the rest.
  std::span<const void* const> take_inputs(Fold& fold, std::span<const void* const> inputs,
                                           std::int64_t offset) {
    const auto taken = std::min<std::size_t>(inputs.size(), Fold::max_buffers - fold.input_count);
    char* slot = scratch_.data();
    from_nearest(inputs.first(taken), [&](std::int64_t i) {
      const void*& input = fold.inputs[fold.input_count + i];
      input = static_cast<const char*>(inputs[i]) + offset;
      if (queue_.reaches(inputs[i])) return;
      slot += slot_bytes_;
      backend_.copy(queue_.stream, slot, input, fold.count * reduction_.element_bytes);
      input = slot;
    });
    fold.input_count += static_cast<int>(taken);
    return inputs.subspan(taken);
  }

  /// The last kernel writes the outputs that it can. The others get copies of the total.
  void write_outputs(Fold& fold, std::int64_t offset) {
    const void* total = fold.inputs[0];
    fold.output_count = 0;
    if (fold.input_count > 1) total = fold.outputs[fold.output_count++] = scratch_.data();
    std::int64_t offered = 0;
    for (; offered < std::ssize(outputs_) && fold.output_count < Fold::max_buffers; ++offered) {
      if (queue_.reaches(outputs_[offered]))
        fold.outputs[fold.output_count++] = static_cast<char*>(outputs_[offered]) + offset;
    }
    if (fold.output_count > 0) backend_.fold(queue_.stream, fold);
    from_nearest(outputs_, [&](std::int64_t i) {
      if (i < offered && queue_.reaches(outputs_[i])) return;
      char* const output = static_cast<char*>(outputs_[i]) + offset;
      if (output != total)
        backend_.copy(queue_.stream, output, total, fold.count * reduction_.element_bytes);
    });
  }

  Queue& queue_;
  Backend& backend_;
  const Reduction& reduction_;
  std::span<const void* const> inputs_;
  std::span<void* const> outputs_;
  std::int64_t count_;
  std::int64_t slots_;
  std::int64_t chunk_;
  std::int64_t slot_bytes_;
  TemporaryBlock scratch_;
};

}  // namespace

void copy_bytes(RunQueue& handle, void* to, const void* from, std::int64_t bytes) {
  Queue& queue = Queue::of(handle, "copy");
  if (bytes == 0 || to == from) return;
  Launch launch(handle, "copy", bytes);
  queue.device.backend.copy(queue.stream, to, from, bytes);
  launch.finish();
}

void fill_with(RunQueue& handle, void* to, std::int64_t count, const void* value,
               std::int64_t element_bytes) {
  Queue& queue = Queue::of(handle, "fill");
  if (count == 0) return;
  Launch launch(handle, "fill", count);
  auto* const bytes = static_cast<char*>(to);
  if (queue.reaches(to)) {
    fill_reachable(queue, bytes, count, static_cast<const char*>(value), element_bytes);
  } else {
    const std::int64_t chunk = chunk_elements(count, element_bytes);
    const TemporaryBlock scratch(queue, chunk * element_bytes);
    fill_reachable(queue, scratch.data(), chunk, static_cast<const char*>(value), element_bytes);
    for (std::int64_t first = 0; first < count; first += chunk) {
      queue.device.backend.copy(queue.stream, bytes + first * element_bytes, scratch.data(),
                                std::min(chunk, count - first) * element_bytes);
    }
  }
  launch.finish();
}

void fill_identity(RunQueue& queue, const Reduction& reduction, void* out, std::int64_t count) {
  require_builtin(reduction, "fill_identity");
  std::array<char, sizeof(ExactSum)> identity{};  // No built-in type is larger.
  reduction.identity(nullptr, identity.data(), 1);
  fill_with(queue, out, count, identity.data(), reduction.element_bytes);
}

void reduce_buffers(RunQueue& handle, const Reduction& reduction,
                    std::span<const void* const> inputs, std::span<void* const> outputs,
                    std::int64_t count) {
  Queue& queue = Queue::of(handle, "reduce");
  require_builtin(reduction, "reduce_buffers");
  if (count == 0 || outputs.empty()) return;
  if (inputs.empty()) throw UsageError("reduce_buffers: there is no input");
  Launch launch(handle, "reduce", count);
  if (fits_one_kernel(queue, inputs) && fits_one_kernel(queue, outputs)) {
    Fold fold{reduction.type,
              reduction.op,
              static_cast<int>(inputs.size()),
              static_cast<int>(outputs.size()),
              count,
              {},
              {}};
    std::copy(inputs.begin(), inputs.end(), fold.inputs);
    std::copy(outputs.begin(), outputs.end(), fold.outputs);
    queue.device.backend.fold(queue.stream, fold);
  } else {
    StagedFold(queue, reduction, inputs, outputs, count).run();
  }
  launch.finish();
}

bool kernels_reach(const RunQueue& queue, const void* pointer) {
  return Queue::of(queue, "kernels_reach").reaches(pointer);
}

}  // namespace weft::detail
