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

/// A fold with more buffers than one kernel takes, or with some out of the device's reach. Scratch
/// holds the running total and a few inputs, one chunk of each.
class StagedFold {
 public:
  StagedFold(Queue& queue, const Reduction& reduction, std::int64_t chunk_count)
      : queue_(queue),
        backend_(queue.device.backend),
        reduction_(reduction),
        slot_bytes_((chunk_count * reduction.element_bytes + 255) / 256 * 256),
        scratch_(queue, (1 + input_slots) * slot_bytes_) {}

  void run(std::span<const void* const> inputs, std::span<void* const> outputs, std::int64_t first,
           std::int64_t count) {
    const std::int64_t offset = first * reduction_.element_bytes;
    const std::int64_t bytes = count * reduction_.element_bytes;
    char* const total = scratch_.data();
    Fold fold{reduction_.type, reduction_.op, 0, 1, count, {}, {total}};
    int staged = 0;
    for (const void* whole : inputs) {
      if (fold.input_count == Fold::max_buffers || staged == input_slots) {
        backend_.fold(queue_.stream, fold);
        fold.inputs[0] = total;
        fold.input_count = 1;
        staged = 0;
      }
      const void* input = static_cast<const char*>(whole) + offset;
      if (!queue_.reaches(whole)) {
        char* slot = total + ++staged * slot_bytes_;
        backend_.copy(queue_.stream, slot, input, bytes);
        input = slot;
      }
      fold.inputs[fold.input_count++] = input;
    }
    backend_.fold(queue_.stream, fold);
    for (void* output : outputs) {
      backend_.copy(queue_.stream, static_cast<char*>(output) + offset, total, bytes);
    }
  }

 private:
  static constexpr int input_slots = 3;

  Queue& queue_;
  Backend& backend_;
  const Reduction& reduction_;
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
    const std::int64_t chunk = chunk_elements(count, reduction.element_bytes);
    StagedFold staged(queue, reduction, chunk);
    for (std::int64_t first = 0; first < count; first += chunk) {
      staged.run(inputs, outputs, first, std::min(chunk, count - first));
    }
  }
  launch.finish();
}

void move_elements(RunQueue& handle, const ElementMove& move) {
  Queue& queue = Queue::of(handle, "move_elements");
  if (move.count == 0) return;
  const std::int64_t unit_bytes =
      move.accumulate == ScalarType::none
          ? 1
          : builtin_reduction(move.accumulate, BuiltinOp::sum).element_bytes;
  if (move.element_bytes <= 0 || move.element_bytes % unit_bytes != 0) {
    throw UsageError(fmt::format("move_elements: an element has {} bytes, not a multiple of {}",
                                 move.element_bytes, unit_bytes));
  }
  Launch launch(handle, move.to_indices != nullptr ? "scatter" : "gather", move.count);
  queue.device.backend.move(queue.stream, move);
  launch.finish();
}

}  // namespace weft::detail
