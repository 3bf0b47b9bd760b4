#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include <weft/detail/box_grid.hpp>
#include <weft/detail/launch.hpp>
#include <weft/error.hpp>

#include "runtime/core/queue.hpp"
#include "runtime/interface/work_sharer.hpp"

namespace weft::detail {
namespace {

const char* or_launch(const char* name) { return name != nullptr ? name : "launch"; }

thread_local const KernelScope* innermost_kernel = nullptr;

}  // namespace

KernelScope::KernelScope(const Stream& stream) noexcept
    : stream_(stream), outer_(std::exchange(innermost_kernel, this)) {}

KernelScope::~KernelScope() { innermost_kernel = outer_; }

bool KernelScope::is_any_open() { return innermost_kernel != nullptr; }

bool KernelScope::is_open(const Stream& stream) {
  const KernelScope* scope = innermost_kernel;
  while (scope != nullptr && &scope->stream_ != &stream) scope = scope->outer_;
  return scope != nullptr;
}

Launch::Launch(RunQueue& queue, const char* name, std::int64_t count)
    : queue_(&Queue::of(queue, or_launch(name))),
      name_(name),
      stream_(queue_->stream.native),
      target_(queue_->device.traits.target),
      prefetches_(queue_->options.prefetch_unified) {
  if (count < 0) {
    throw UsageError(
        fmt::format("{}: the count is {}, but must not be negative", or_launch(name), count));
  }
  Device& device = queue_->device;
  // Its calls would share the queue's scratch memory, or wait for the lock that its owner holds.
  if (device.traits.shares_work && KernelScope::is_open(queue_->stream)) {
    throw UsageError(fmt::format(
        "{}: a kernel on the shared back end cannot use its own queue; make another in the kernel",
        or_launch(name)));
  }
  if (name != nullptr && queue_->runner_state.observer && !queue_->is_capturing()) {
    start_ = queue_->record(Timing::on);
  }
  if (device.traits.asynchronous) {
    previous_device_ = device.backend.enter(device.index);
    if (name != nullptr) device.backend.begin_range(name);
  }
  if (queue_->options.concurrent) queue_->submission.lock();
  entered_ = true;
  queue_->launches.store(queue_->launches.load(std::memory_order_relaxed) + 1,
                         std::memory_order_relaxed);
}

Launch::~Launch() { leave(); }

void Launch::leave() noexcept {
  if (!std::exchange(entered_, false)) return;
  if (queue_->options.concurrent) queue_->submission.unlock();
  Device& device = queue_->device;
  if (device.traits.asynchronous) {
    if (name_ != nullptr) device.backend.end_range();
    device.backend.leave(previous_device_);
  }
}

void Launch::finish() {
  if (start_) queue_->observe(name_, std::move(start_));
  leave();
  if (queue_->options.blocking) queue_->wait();
}

int Launch::device() const { return queue_->device.index; }

ReductionPolicy Launch::policy() const { return queue_->options.reduction; }

void Launch::run_on_cpu(const CpuKernel& kernel, const void* task, std::int64_t count) {
  if (count == 0) return;
  try {
    queue_->device.backend.run(queue_->stream, kernel, task, count);
  } catch (...) {
    queue_->drop_scratch();  // A reduction that stopped half way has not zeroed it.
    throw;
  }
}

int Launch::parts(std::int64_t count, int group_size, int resident) const {
  const Device& device = queue_->device;
  const int most = resident > 0 ? resident * device.info.compute_units
                                : device.backend.max_parts(queue_->stream, group_size);
  if (most == 1) return 1;
  // A group should have a few elements for each item before another is worth its partial result.
  const std::int64_t share = target_ == Target::cpu ? group_size : std::int64_t{4} * group_size;
  return static_cast<int>(std::clamp<std::int64_t>((count - 1) / share + 1, 1, most));
}

int Launch::cpu_reduction_parts(std::int64_t count) const {
  if (!queue_->device.traits.shares_work) return parts(count);
  // A term may take a nanosecond or a second. With about the root of their number, the parts cost
  // little beside quick terms, and slow ones can still be spread evenly.
  const auto width = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count)));
  return static_cast<int>(
      std::clamp<std::int64_t>(count, 1, 1 << std::clamp(width / 2 - 2, 5, 10)));
}

int Launch::group_size_for(std::int64_t item_bytes, std::int64_t alignment) const {
  const DeviceInfo& info = queue_->device.info;
  const std::int64_t room = info.max_local_bytes - 1024 - padding_for(alignment);
  if (item_bytes > room) {
    throw UsageError(fmt::format("{}: the type has {} bytes, but this device takes at most {}",
                                 or_launch(name_), item_bytes, room));
  }
  int size = usual_group_size;
  while (size > info.max_group_size || size * item_bytes > room) size /= 2;
  return size;
}

void Launch::check(const Groups& groups) const {
  const DeviceInfo& info = queue_->device.info;
  if (groups.size < 1 || groups.size > info.max_group_size) {
    throw UsageError(fmt::format("{}: the group size is {}, but must be 1 to {}", or_launch(name_),
                                 groups.size, info.max_group_size));
  }
  if (groups.local_bytes < 0 || groups.local_bytes > info.max_local_bytes) {
    throw UsageError(fmt::format("{}: the local memory is {} bytes, but must be 0 to {}",
                                 or_launch(name_), groups.local_bytes, info.max_local_bytes));
  }
}

ReductionScratch Launch::scratch(std::int64_t bytes, std::int64_t alignment) {
  const ReductionScratch padded = queue_->scratch(bytes + padding_for(alignment));
  return {padded.header, align_up(padded.partials, alignment)};
}

// A kernel's captures cannot be listed, so any word that points into a unified block counts as one.
// A number that only looks like such a pointer costs a needless prefetch, and nothing more.
void Launch::prefetch_captured(const void* body, std::int64_t bytes) {
  Device& device = queue_->device;
  if (!device.traits.asynchronous) return;
  constexpr std::int64_t word_bytes = sizeof(std::uintptr_t);
  for (std::int64_t offset = 0; offset + word_bytes <= bytes; offset += word_bytes) {
    std::uintptr_t word = 0;
    std::memcpy(&word, static_cast<const char*>(body) + offset, sizeof word);
    const View<const char> block = device.pool(Memory::unified).block_around(word);
    if (!block.empty()) {
      device.backend.prefetch(queue_->stream, block.data(), block.size(), Place::device);
    }
  }
}

void Launch::refuse() const {
  const char* compiler = "a SYCL compiler";
  if (target_ != Target::sycl) compiler = target_ == Target::cuda ? "nvcc" : "hipcc";
  throw UsageError(
      fmt::format("{}: this kernel was not compiled for the {} back end; compile its file with {}",
                  or_launch(name_), queue_->device.backend_name, compiler));
}

void Launch::fail(const char* reason) const {
  throw DeviceError(fmt::format("{} failed on {} device {}: {}", or_launch(name_),
                                queue_->device.backend_name, queue_->device.index, reason));
}

ResultSlot::ResultSlot(RunQueue& queue, void* result, std::int64_t bytes, std::int64_t alignment)
    : queue_(&Queue::of(queue, "parallel_reduce")), result_(result), bytes_(bytes), data_(result) {
  if (!queue_->device.traits.asynchronous) return;
  block_ = queue_->allocate(Memory::pinned, bytes + padding_for(alignment));
  data_ = align_up(block_->data, alignment);
}

ResultSlot::~ResultSlot() {
  if (block_ != nullptr) queue_->free(block_);
}

void ResultSlot::collect() {
  if (block_ == nullptr) return;
  queue_->wait();
  std::memcpy(result_, data_, static_cast<std::size_t>(bytes_));
  queue_->device.free(std::exchange(block_, nullptr), nullptr, queue_->id);
}

namespace {

struct alignas(base_alignment) LocalBlock {
  std::array<char, std::size_t{48} * 1024> bytes;
};

thread_local std::size_t local_blocks_in_use = 0;

void* take_local_block() {
  thread_local std::vector<std::unique_ptr<LocalBlock>> blocks;
  if (local_blocks_in_use == blocks.size()) blocks.push_back(std::make_unique<LocalBlock>());
  return blocks[local_blocks_in_use++].get();
}

}  // namespace

CpuLocalMemory::CpuLocalMemory() : data_(take_local_block()) {}

CpuLocalMemory::~CpuLocalMemory() { --local_blocks_in_use; }

void refuse_size(const char* call, const char* what, std::int64_t size, std::int64_t expected) {
  throw UsageError(
      fmt::format("{}: the {} has {} elements, but must have {}", call, what, size, expected));
}

void refuse_gaps(std::int64_t size) {
  throw UsageError(
      fmt::format("the buffer's {} elements are not contiguous in memory; copy them to a "
                  "contiguous buffer first",
                  size));
}

void refuse_subview(std::int64_t offset, std::int64_t count, std::int64_t size) {
  throw UsageError(fmt::format("subview: {} elements from offset {} do not fit in a view of {}",
                               count, offset, size));
}

std::int64_t volume(const char* call, const BoxPoint& extents) {
  const auto [first, second, third] = extents;
  const std::int64_t least = std::min({first, second, third});
  if (least < 0) {
    throw UsageError(fmt::format("{}: an extent is {}, but must not be negative", call, least));
  }
  std::int64_t product = 0;
  if (least > 0 && (__builtin_mul_overflow(first, second, &product) ||
                    __builtin_mul_overflow(product, third, &product))) {
    throw UsageError(fmt::format("{}: the product of the extents does not fit in 64 bits", call));
  }
  return product;
}

}  // namespace weft::detail
