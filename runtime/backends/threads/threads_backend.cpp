// The host back end, with each kernel shared among an OpenMP team. The team stays on the cores of
// the thread that launches.

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <optional>

#include "runtime/backends/host/host_backend.hpp"
#include "runtime/interface/cpu_mask.hpp"
#include "runtime/interface/floating_point_mode.hpp"

namespace weft::detail {
namespace {

/// Whether the runtime takes other CPUs than the calling thread's for the process's. It does if
/// another rank has loaded it, and then it sends this thread and its teams to that rank's cores.
bool is_misplaced() {
  thread_local const bool misplaced = [] {
    const CpuMask own = CpuMask::of_this_thread();
    // A runtime binds a thread when that first leads a team.
    CpuMask given;
#pragma omp parallel num_threads(1) default(none) shared(given)
    given = CpuMask::of_this_thread();
    own.bind_this_thread();
    return !own.contains(given);
  }();
  return misplaced;
}

void follow_leader(const CpuMask& cpus) {
  thread_local CpuMask current;
  if (current == cpus) return;
  current = cpus;
  cpus.bind_this_thread();
}

/// How many CPUs a team of the calling thread has.
int cpus_for_team() {
  const int own = std::max(1, CpuMask::of_this_thread().count());
  if (omp_get_proc_bind() == omp_proc_bind_false || omp_get_level() > 0 || is_misplaced())
    return own;
  // The runtime may have pinned this thread to the first of its team's places.
  return std::max(own, std::min(omp_get_max_threads(), omp_get_num_procs()));
}

/// One kernel, for one team. OpenMP orders the start and the end of the team's work already; the
/// counter repeats that in a form that ThreadSanitizer can see.
class TeamWork {
 public:
  TeamWork(const CpuKernel& kernel, const void* task, std::int64_t count)
      : kernel_(kernel), task_(task), count_(count) {
    if (is_misplaced()) leaders_cpus_ = CpuMask::of_this_thread();
    handovers_.store(0, std::memory_order_release);
  }

  /// The shares are fixed, so that a thread meets the same elements in every kernel.
  void run_share(std::int64_t member, std::int64_t members) noexcept {
    static_cast<void>(handovers_.load(std::memory_order_acquire));
    if (leaders_cpus_ && member > 0) follow_leader(*leaders_cpus_);
    const std::int64_t share = count_ / members;
    const std::int64_t extra = count_ % members;
    const std::int64_t begin = member * share + std::min(member, extra);
    const std::int64_t end = begin + share + (member < extra ? 1 : 0);
    // OpenMP's threads keep the modes that the launching thread had when they were made.
    const FloatingPointMode own_mode;
    if (own_mode != launchers_mode_) launchers_mode_.apply();
    try {
      if (begin < end) kernel_.run(task_, begin, end);
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
    if (own_mode != launchers_mode_) own_mode.apply();
    handovers_.fetch_add(1, std::memory_order_release);
  }

  void finish() {
    static_cast<void>(handovers_.load(std::memory_order_acquire));
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  const CpuKernel& kernel_;
  const void* task_;
  std::int64_t count_;
  FloatingPointMode launchers_mode_;
  std::atomic<int> handovers_;
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
  std::optional<CpuMask> leaders_cpus_;
};

[[gnu::no_sanitize_thread]] void run_team(TeamWork* work, int members) {
#pragma omp parallel num_threads(members) default(none) firstprivate(work)
  work->run_share(omp_get_thread_num(), omp_get_num_threads());
}

class ThreadsBackend final : public HostBackend {
 public:
  std::vector<DeviceInfo> devices() override {
    std::vector<DeviceInfo> all = HostBackend::devices();
    all[0].name = "CPU, OpenMP threads";
    all[0].compute_units = cpus_for_team();
    return all;
  }

  void run(const Stream& stream, const CpuKernel& kernel, const void* task,
           std::int64_t count) override {
    if (stream.cores == 1 || count == 1) {
      kernel.run(task, 0, count);
      return;
    }
    // The team always has its full size: libgomp ends the threads that a smaller one leaves out.
    TeamWork work(kernel, task, count);
    run_team(&work, stream.cores);
    work.finish();
  }

  int max_parts(const Stream& stream, int) override { return stream.cores; }
};

}  // namespace
}  // namespace weft::detail

int weft_plugin_version() { return weft::detail::plugin_interface_version; }

weft::detail::Backend* weft_plugin_create() { return new weft::detail::ThreadsBackend; }
