#include "tests/cuda_stand_in/ptx/running_grid.hpp"

#include <algorithm>
#include <cfenv>
#include <utility>

#include "tests/cuda_stand_in/ptx/kernel_error.hpp"

namespace cuda_stand_in {
namespace {

using State = GpuThread::State;

/// What memory holds before it is written. As a floating-point number, it is NaN.
constexpr std::byte unwritten{0xff};

void set_triple(GpuThread& thread, unsigned first_slot, const Extents& values) {
  std::ranges::copy(values, thread.registers + first_slot);
}

Extents place_in(const Extents& extents, std::uint64_t index) {
  return {static_cast<unsigned>(index % extents[0]),
          static_cast<unsigned>(index / extents[0] % extents[1]),
          static_cast<unsigned>(index / extents[0] / extents[1])};
}

/// Ends the wait of those in `company` that `is_member` picks.
template <class Pick>
void release(std::span<GpuThread> company, Pick is_member) {
  for (GpuThread& thread : company) {
    if (!is_member(thread)) continue;
    thread.company = company;
    thread.meeting->inner(thread, *thread.meeting);
    thread.state = State::running;
  }
}

/// Releases one set of lanes that have all arrived or exited, if there is one.
bool release_lanes(std::span<GpuThread> warp) {
  std::uint32_t tried = 0;
  for (const GpuThread& first : warp) {
    if (first.state != State::at_warp || first.members == tried) continue;
    tried = first.members;
    const auto has_arrived = [&](const GpuThread& thread) {
      return thread.state == State::at_warp && thread.members == tried;
    };
    const auto is_missing = [&](const GpuThread& thread) {
      return (tried >> thread.lane() & 1) != 0 && thread.state != State::exited &&
             !has_arrived(thread);
    };
    if (std::ranges::any_of(warp, is_missing)) continue;
    release(warp, has_arrived);
    return true;
  }
  return false;
}

}  // namespace

RunningGrid::RunningGrid(const Kernel& kernel, const LaunchShape& shape, AddressSpace memory)
    : kernel_(kernel),
      shape_(shape),
      memory_(std::move(memory)),
      threads_(volume_of(shape.block)),
      registers_(new std::uint64_t[threads_.size() * kernel.slots]),
      local_(threads_.size() * kernel.local_bytes, unwritten) {
  constexpr std::uint64_t alignment = 64;
  const std::uint64_t dynamic_start = (kernel.shared_bytes + alignment - 1) / alignment * alignment;
  shared_.resize(dynamic_start + shape.dynamic_shared_bytes);
  memory_.window(Window::shared) = shared_;
  for (std::size_t index = 0; index < threads_.size(); ++index) {
    GpuThread& thread = threads_[index];
    thread.registers = &registers_[index * kernel.slots];
    thread.local = std::span(local_).subspan(index * kernel.local_bytes, kernel.local_bytes);
    thread.memory = &memory_;
    thread.set({slot::zero}, 0);
    thread.set({slot::lane}, index % warp_size);
    thread.set({slot::dynamic_shared}, dynamic_start);
    set_triple(thread, slot::tid, place_in(shape.block, index));
    set_triple(thread, slot::ntid, shape.block);
    set_triple(thread, slot::nctaid, shape.grid);
  }
}

bool RunningGrid::advance() {
  // A device knows nothing of the host thread's rounding mode or traps.
  std::fenv_t callers{};
  std::fegetenv(&callers);
  std::fesetenv(FE_DFL_ENV);
  memory_.forget_regions();
  const bool finished = run_blocks();
  std::fesetenv(&callers);
  return finished;
}

bool RunningGrid::run_blocks() {
  for (; finished_blocks_ < volume_of(shape_.grid); ++finished_blocks_) {
    if (!std::exchange(in_block_, true)) start_block();
    if (!run_block()) return false;
    in_block_ = false;
  }
  return true;
}

void RunningGrid::start_block() {
  const std::uint64_t last = volume_of(shape_.grid) - 1;
  const Extents block =
      place_in(shape_.grid, kernel_.polls ? finished_blocks_ : last - finished_blocks_);
  std::ranges::fill(shared_, unwritten);
  for (GpuThread& thread : threads_) {
    set_triple(thread, slot::ctaid, block);
    thread.next = 0;
    thread.polls = 0;
    thread.state = State::running;
  }
}

bool RunningGrid::run_block() {
  const std::size_t warps = (threads_.size() + warp_size - 1) / warp_size;
  const auto any_is = [&](State state) {
    return std::ranges::any_of(threads_,
                               [&](const GpuThread& thread) { return thread.state == state; });
  };
  while (true) {
    for (std::size_t k = 0; k < warps; ++k) {
      const std::size_t first = (finished_blocks_ % 2 == 0 ? warps - 1 - k : k) * warp_size;
      run_warp(std::span(threads_).subspan(
          first, std::min<std::size_t>(warp_size, threads_.size() - first)));
    }
    if (any_is(State::yielded)) {
      for (GpuThread& thread : threads_) {
        if (thread.state == State::yielded) thread.state = State::running;
      }
      return false;
    }
    if (any_is(State::at_warp)) throw KernelError("lanes wait for others that are at a barrier");
    if (!any_is(State::at_barrier)) return true;
    release(threads_, [](const GpuThread& thread) { return thread.state == State::at_barrier; });
  }
}

void RunningGrid::run_warp(std::span<GpuThread> warp) {
  do {
    for (std::size_t k = 0; k < warp.size(); ++k) {
      run_thread(warp[finished_blocks_ % 2 == 0 ? warp.size() - 1 - k : k]);
    }
  } while (release_lanes(warp));
}

void RunningGrid::run_thread(GpuThread& thread) {
  memory_.window(Window::local) = thread.local;
  const Instruction* const code = kernel_.code.data();
  while (thread.state == State::running) {
    const Instruction& instruction = code[thread.next++];
    if ((thread.registers[instruction.guard] != 0) != instruction.skip_if)
      instruction.run(thread, instruction);
  }
}

}  // namespace cuda_stand_in
