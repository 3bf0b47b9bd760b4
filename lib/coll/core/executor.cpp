#include "lib/coll/core/executor.hpp"

#include <algorithm>
#include <utility>

#include "lib/p2p/endpoint.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail {
namespace {

// A fold works through this much at a time, so that its running result stays in the first cache.
constexpr std::int64_t fold_block_bytes = 8 << 10;
// Less than this is not worth another core's cache misses.
constexpr std::int64_t least_host_share_bytes = 1 << 10;
// Nor is a launch worth it for less than this, in all the members' buffers together.
constexpr std::int64_t least_launch_bytes = 1 << 20;

const std::byte* advanced(const void* data, std::int64_t bytes) {
  return static_cast<const std::byte*>(data) + bytes;
}
std::byte* advanced(void* data, std::int64_t bytes) {
  return static_cast<std::byte*>(data) + bytes;
}

}  // namespace

void Executor::set_mode(Mode mode) {
  mode_ = mode;
  if (on_host()) return;
  Devices& devices = endpoint_.devices();
  queue_ = ordered() ? &devices.collective_queue() : &devices.prompt_queue();
}

RunQueue& Executor::queue_for_work() {
  if (before_work_ != nullptr) {
    for (const Event& event : *std::exchange(before_work_, nullptr)) queue_->wait(event);
  }
  has_queued_ = true;
  return *queue_;
}

Event Executor::take_end_of_work() {
  Event end;
  if (std::exchange(has_queued_, false)) queue_->record(end);
  return end;
}

bool Executor::on_device(const void* data) const {
  return ordered() || endpoint_.devices().in_device_memory(data);
}

void Executor::copy_anywhere(std::byte* to, const std::byte* from, std::int64_t bytes) {
  if (!on_host() && (on_device(to) || on_device(from))) {
    copy_bytes(queue_for_work(), to, from, bytes);
  } else {
    settle();
    for (std::int64_t done = 0; done < bytes; done += host_piece_bytes)
      copy_host(to + done, from + done, std::min(host_piece_bytes, bytes - done));
  }
}

void Executor::wait_for_queue() {
  if (ordered()) return;
  queue_->wait();
  has_queued_ = false;
}

void Executor::fold_many(const Reduction& reduction, std::span<const void* const> inputs,
                         std::span<void* const> outputs, std::int64_t count) {
  if (count == 0) return;
  const auto is_on_device = [&](const void* data) { return on_device(data); };
  if (inputs.size() == 1) {
    for (void* output : outputs) {
      copy(advanced(output, 0), advanced(inputs[0], 0), count * reduction.element_bytes);
    }
  } else if (on_host() || (std::none_of(inputs.begin(), inputs.end(), is_on_device) &&
                           std::none_of(outputs.begin(), outputs.end(), is_on_device))) {
    settle();
    fold_on_host(reduction, inputs, outputs, count);
  } else if (reduction.op != BuiltinOp::none) {
    reduce_buffers(queue_for_work(), reduction, inputs, outputs, count);
  } else {
    fold_through_host(reduction, inputs, outputs, count);
  }
}

void Executor::fold_on_host(const Reduction& reduction, std::span<const void* const> inputs,
                            std::span<void* const> outputs, std::int64_t count) {
  const std::int64_t size = reduction.element_bytes;
  const std::int64_t block =
      count * size <= fold_block_bytes ? count : std::max<std::int64_t>(1, fold_block_bytes / size);
  // The first output may be an input that has not been read yet, so only the last step writes it.
  const PooledBytes running =
      inputs.size() > 2 ? PooledBytes(endpoint_.pool(), block * size) : PooledBytes();
  for (std::int64_t first = 0; first < count; first += block) {
    const std::int64_t elements = std::min(block, count - first);
    const std::int64_t offset = first * size;
    std::byte* result = advanced(outputs[0], offset);
    const std::byte* left = advanced(inputs[0], offset);
    for (std::size_t i = 1; i < inputs.size(); ++i) {
      std::byte* out = i + 1 == inputs.size() ? result : running.data();
      reduction.combine(reduction.state, out, left, advanced(inputs[i], offset), elements);
      left = out;
    }
    for (void* output : outputs.subspan(1))
      copy_host(advanced(output, offset), result, elements * size);
  }
}

void Executor::fold_through_host(const Reduction& reduction, std::span<const void* const> inputs,
                                 std::span<void* const> outputs, std::int64_t count) {
  const std::int64_t size = reduction.element_bytes;
  const std::int64_t block =
      std::clamp<std::int64_t>(endpoint_.settings().collective_chunk_bytes / size, 1, count);
  Scratch running = scratch(block * size);
  Scratch operand = scratch(block * size);
  for (std::int64_t first = 0; first < count; first += block) {
    const std::int64_t elements = std::min(block, count - first);
    copy(running.data(), advanced(inputs[0], first * size), elements * size);
    for (const void* input : inputs.subspan(1)) {
      copy(operand.data(), advanced(input, first * size), elements * size);
      settle();
      reduction.combine(reduction.state, running.data(), running.data(), operand.data(), elements);
    }
    for (void* output : outputs)
      copy(advanced(output, first * size), running.data(), elements * size);
    settle();
  }
}

void Executor::fill_identity(const Reduction& reduction, std::byte* to, std::int64_t count) {
  if (count == 0) return;
  if (on_host() || !on_device(to)) {
    settle();
    reduction.identity(reduction.state, to, count);
  } else if (ordered() || resident()) {
    detail::fill_identity(queue_for_work(), reduction, to, count);
  } else {
    const std::int64_t size = reduction.element_bytes;
    const std::int64_t block =
        std::clamp<std::int64_t>(endpoint_.settings().collective_chunk_bytes / size, 1, count);
    Scratch identities = scratch(block * size);
    reduction.identity(reduction.state, identities.data(), block);
    for (std::int64_t first = 0; first < count; first += block) {
      copy(to + first * size, identities.data(), std::min(block, count - first) * size);
    }
    settle();
  }
}

Scratch Executor::scratch(std::int64_t bytes) {
  if (on_host()) return {PooledBytes(endpoint_.pool(), bytes), {}};
  return {{},
          ordered() ? Array<std::byte>(*queue_, bytes, Memory::device)
                    : endpoint_.devices().staging(bytes)};
}

bool Executor::sends_from_device(std::int64_t total_bytes) const {
  return resident() && total_bytes > remote_eager_limit_bytes &&
         endpoint_.process().transport().limits().accepts_device_memory;
}

// Pooled device memory is free only in queue order, so taking some counts as work to be settled.
Scratch Executor::scratch_for_totals(std::int64_t bytes, std::int64_t total_bytes) {
  if (!sends_from_device(total_bytes)) return scratch(bytes);
  return {{}, Array<std::byte>(queue_for_work(), bytes, Memory::device)};
}

Scratch Executor::scratch_beside(const std::byte* total, std::int64_t bytes) {
  if (!resident() || !on_device(total)) return {PooledBytes(endpoint_.pool(), bytes), {}};
  return {{}, Array<std::byte>(queue_for_work(), bytes, Memory::device)};
}

Slice Executor::share(std::int64_t count, std::int64_t element_bytes, int member,
                      int members) const {
  const std::int64_t least_bytes =
      on_host() ? least_host_share_bytes : least_launch_bytes / members;
  // Multiples of 64 elements keep two members' shares off each other's lines.
  const std::int64_t even = round_up(divide_up(count, members), 64);
  const std::int64_t each = std::max(even, least_bytes / element_bytes);
  const std::int64_t first = std::min(count, member * each);
  return {first, std::min(each, count - first)};
}

}  // namespace weft::detail
