#include "lib/p2p/work_sharing.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <exception>
#include <utility>

#include "lib/p2p/endpoint.hpp"
#include "lib/util/back_off.hpp"

namespace weft::detail {
namespace {

/// A shorter kernel would be over before a helper had fetched it.
constexpr double shortest_open_kernel_ns = 6000;
/// Taking a chunk may move a cache line between cores, and should be a small part of running it.
constexpr double shortest_chunk_ns = 1000;
/// A helper is late for its own work by at most a chunk.
constexpr double longest_chunk_ns = 20'000;
/// A kernel that has never been timed may be long, so it gets small chunks.
constexpr double untimed_kernel_ns = 1000 * longest_chunk_ns;
/// Reading the clock would show in a shorter kernel, so only some of its launches are timed.
constexpr double always_timed_kernel_ns = 50'000;
constexpr int launches_per_timing = 16;

/// Chunks begin at multiples of up to 64 indices, so that they seldom split a cache line or a
/// vector. A range keeps at least 256 granules for that, and never has more than fit.
int granule_shift_for(std::int64_t count) {
  const auto width = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count)));
  return std::max(std::clamp(width - 9, 0, 6), width - 23);
}

/// Counts within a factor of two share a key. No address uses its top six bits.
std::uintptr_t pace_key(const CpuKernel& kernel, std::int64_t count) {
  return reinterpret_cast<std::uintptr_t>(&kernel) << 6U |
         static_cast<std::uintptr_t>(std::bit_width(static_cast<std::uint64_t>(count)));
}

}  // namespace

WorkSharing::WorkSharing(Endpoint& endpoint)
    : endpoint_(endpoint),
      process_(endpoint.process()),
      has_helpers_(process_.threads() > 1 && !process_.oversubscribed()) {}

void WorkSharing::run(const Stream& stream, const CpuKernel& kernel, const void* task,
                      std::int64_t count) {
  if (!has_helpers_ || count == 1) return kernel.run(task, 0, count);

  Pace& pace = paces_[pace_key(kernel, count)];
  const auto indices = static_cast<double>(count);
  const double expected_ns =
      pace.ns_per_index > 0 ? pace.ns_per_index * indices : untimed_kernel_ns;
  const bool is_timed = expected_ns >= always_timed_kernel_ns || --pace.untimed_launches_left <= 0;
  const auto start = is_timed ? Hooks::Clock::now() : Hooks::Clock::time_point();

  double own_share = 1;
  if (expected_ns < shortest_open_kernel_ns) {
    kernel.run(task, 0, count);
  } else {
    own_share = run_open(stream, kernel, task, count, expected_ns);
  }
  if (is_timed) {
    const std::chrono::duration<double, std::nano> taken = Hooks::Clock::now() - start;
    pace = {std::max(taken.count(), 1.0) / (own_share * indices), launches_per_timing};
  }
}

double WorkSharing::run_open(const Stream& stream, const CpuKernel& kernel, const void* task,
                             std::int64_t count, double expected_ns) {
  if (!has_opened_) {
    endpoint_.hooks().sharing_begins();
    process_.note_open_kernel();
    has_opened_ = true;
  }
  OpenKernel& open = process_.open_kernel(endpoint_.thread());
  open.stream = &stream;
  open.kernel = &kernel;
  open.task = task;
  open.count = count;
  open.granule_shift = granule_shift_for(count);
  open.environment = FloatingPointEnvironment();

  const auto granules = static_cast<std::int32_t>(((count - 1) >> open.granule_shift) + 1);
  const auto granules_in = [&](double ns) {
    return static_cast<std::int32_t>(granules * std::min(ns / expected_ns, 1.0));
  };
  const SharedRange::Limits limits{granules_in(shortest_chunk_ns),
                                   std::max(granules_in(longest_chunk_ns), 1)};
  SharedRange::Front front(open.range, granules, limits);
  do {
    open.run(front.chunk());
  } while (front.take_next());
  back_off_until([&] { return open.range.is_finished(); });

  if (open.raised_flags.load(std::memory_order_relaxed) != 0)
    FloatingPointEnvironment::set_flags(open.raised_flags.exchange(0, std::memory_order_relaxed));
  if (open.helped_ns.load(std::memory_order_relaxed) != 0) {
    endpoint_.hooks().count_help_got(
        std::chrono::nanoseconds(open.helped_ns.exchange(0, std::memory_order_relaxed)));
  }
  if (open.failure) std::rethrow_exception(std::exchange(open.failure, nullptr));
  return static_cast<double>(front.chunk().end) / granules;
}

bool WorkSharing::help(int siblings_to_try) noexcept {
  if (!has_helpers_ || Endpoint::current() != &endpoint_ || KernelScope::is_any_open())
    return false;
  for (int tried = 0; tried < siblings_to_try; ++tried) {
    const ThreadIndex owner = sibling_at(next_place_);
    const SharedRange::Chunk chunk = process_.open_kernel(owner).range.take_back();
    if (!chunk.empty()) {
      run_for(owner, chunk);
      has_just_helped_ = true;
      return true;
    }
    // It stays with one sibling for as long as that has work, and then starts from the nearest.
    if (std::exchange(has_just_helped_, false) || ++next_place_ == process_.threads() - 1)
      next_place_ = 0;
  }
  return false;
}

void WorkSharing::run_for(ThreadIndex owner, SharedRange::Chunk chunk) {
  OpenKernel& open = process_.open_kernel(owner);
  const WorldRank owners_rank = process_.shape().rank_at(process_.id(), owner);
  const bool is_timed = process_.settings().has_observers();
  const auto start = is_timed ? Hooks::Clock::now() : Hooks::Clock::time_point();
  {
    const BorrowedEnvironment borrowed(open.environment);
    const KernelScope scope(*open.stream);
    const std::uint32_t serial = present_help().serial;
    help_.store({owners_rank, serial + 1}, std::memory_order_relaxed);
    open.run(chunk);
    help_.store({owners_rank, serial + 2}, std::memory_order_relaxed);
    if (const int flags = borrowed.raised_flags())
      open.raised_flags.fetch_or(flags, std::memory_order_relaxed);
  }
  const auto end = is_timed ? Hooks::Clock::now() : start;
  if (is_timed) {
    open.helped_ns.fetch_add(std::chrono::nanoseconds(end - start).count(),
                             std::memory_order_relaxed);
  }
  open.range.leave();
  endpoint_.note_event();
  if (is_timed) endpoint_.hooks().mark_help_given(owners_rank, start, end);
}

// Threads are placed in the order of the cores, so the nearest numbers are likeliest to share a
// cache. The order is +1, -1, +2, -2 and so on, and its mirror image for an odd thread.
ThreadIndex WorkSharing::sibling_at(int place) const {
  const int me = number(endpoint_.thread());
  const int distance = place / 2 + 1;
  const int step = place % 2 == me % 2 ? distance : process_.threads() - distance;
  return ThreadIndex{(me + step) % process_.threads()};
}

}  // namespace weft::detail
