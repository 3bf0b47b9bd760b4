#include <fmt/format.h>
#include <sys/mman.h>

#include <array>
#include <cstddef>
#include <limits>
#include <span>
#include <string>

#include <weft/array.hpp>
#include <weft/error.hpp>
#include <weft/shared_array.hpp>

#include "lib/halo/agreement.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail {
namespace {

/// Fresh pages cost nothing until they are written, land near whoever writes them first, and go
/// straight back to the system.
std::shared_ptr<void> map_zero_pages(std::int64_t bytes) {
  const auto length = static_cast<std::size_t>(bytes);
  void* pages = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  return {pages, [length](void* mapped) { munmap(mapped, length); }};
}

/// The queue is the library's, because any sharer's thread may be the one to release it.
std::shared_ptr<void> allocate_zeroed(const Runner& runner, std::int64_t bytes, Memory memory) {
  try {
    RunQueue queue = make_library_queue(runner);
    auto array = std::make_shared<Array<std::byte>>(queue, bytes, memory);
    queue.fill(*array, std::byte{});
    queue.wait();
    return {array, array->data()};
  } catch (const OutOfMemory&) {
    return nullptr;
  }
}

}  // namespace

struct SharedAllocation::State {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  /// This rank's kernels must be done with the copy before another sharer may free it.
  ~State() {
    if (queue) wait_for_all_queues(runner, queue);
  }

  std::shared_ptr<void> copy;
  std::int64_t count = 0;
  std::int64_t bytes = 0;
  Comm everyone;
  Comm sharers;
  Comm keepers;    ///< The first sharer of each copy.
  int keeper = 0;  ///< The rank in `keepers` of this copy's.
  Runner runner;
  mutable RunQueue queue;  ///< Only if kernels can use the memory. It waits when it is released.
};

SharedAllocation::SharedAllocation() = default;
SharedAllocation::SharedAllocation(SharedAllocation&&) noexcept = default;
SharedAllocation& SharedAllocation::operator=(SharedAllocation&&) noexcept = default;
SharedAllocation::~SharedAllocation() = default;

SharedAllocation::SharedAllocation(const Comm& comm, std::int64_t count, std::int64_t element_bytes,
                                   Memory memory, CallSite site)
    : state_(std::make_unique<State>()) {
  State& s = *state_;
  s.everyone = comm.dup(site);
  const std::array mine{count, element_bytes, static_cast<std::int64_t>(memory)};
  std::array first = mine;
  s.everyone.broadcast(first, 0, site);
  std::string fault;
  if (count < 0 || count > std::numeric_limits<std::int64_t>::max() / element_bytes) {
    fault = fmt::format("the size cannot be {}", count);
  } else if (count != first[0]) {
    fault = fmt::format("the size is {}, but rank 0 gave {}", count, first[0]);
  } else if (mine != first) {
    fault = "the element type or the kind of memory differs from rank 0's";
  }
  throw_together(s.everyone, "SharedArray", fault, site);
  s.count = count;
  s.bytes = count * element_bytes;

  s.runner = comm.runner();
  const bool for_kernels = memory != Memory::host && is_asynchronous(s.runner);
  const bool per_device = for_kernels && memory != Memory::pinned;
  s.sharers = s.everyone.process_local(site).split(per_device ? s.runner.device() : 0, 0, site);
  s.keepers = s.everyone.split(s.sharers.rank() == 0 ? 0 : no_color, 0, site);
  s.keeper = s.keepers.rank();
  s.sharers.broadcast(s.keeper, 0, site);
  if (s.bytes == 0) return;

  const auto allocate = [&] {
    return for_kernels ? allocate_zeroed(s.runner, s.bytes, memory) : map_zero_pages(s.bytes);
  };
  s.copy = make_once(s.sharers, allocate, site);
  const int failed = s.everyone.allreduce(s.copy ? comm.size() : comm.rank(), min, site);
  if (failed != comm.size()) {
    throw OutOfMemory(
        fmt::format("SharedArray on rank {}: cannot allocate {} bytes", failed, s.bytes));
  }
  if (for_kernels) s.queue = s.runner.make_queue();
}

const SharedAllocation::State& SharedAllocation::state(const char* call) const {
  if (!state_) throw UsageError(fmt::format("SharedArray::{}: the array is empty", call));
  return *state_;
}

void* SharedAllocation::data() const { return state_ ? state_->copy.get() : nullptr; }
std::int64_t SharedAllocation::count() const { return state_ ? state_->count : 0; }
const Comm& SharedAllocation::sharers() const { return state("sharers").sharers; }

void SharedAllocation::synchronize(CallSite site) const {
  const State& s = state("synchronize");
  if (s.queue) {
    wait_for_all_queues(s.runner, s.queue);
    s.queue.wait();
  }
  s.sharers.barrier(site);
}

void SharedAllocation::broadcast(int root, CallSite site) const {
  const State& s = state("broadcast");
  int root_keeper = s.keeper;
  s.everyone.broadcast(root_keeper, root, site);
  synchronize(site);
  if (s.keepers) {
    const std::span bytes(static_cast<std::byte*>(s.copy.get()), static_cast<std::size_t>(s.bytes));
    s.keepers.broadcast(bytes, root_keeper, site);
  }
  s.sharers.barrier(site);
}

}  // namespace weft::detail
