// The host back end, with each kernel shared among an OpenMP team. A team's threads inherit the
// binding of the thread that launches, so they stay on its rank's cores.

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>

#include "runtime/host/host_backend.hpp"

namespace weft::detail {
namespace {

/// One kernel, for one team. OpenMP orders the start and the end of the team's work already; the
/// counter repeats that in a form that ThreadSanitizer can see.
class TeamWork {
 public:
  TeamWork(const CpuKernel& kernel, const void* task, std::int64_t count)
      : kernel_(kernel), task_(task), count_(count) {
    handovers_.store(0, std::memory_order_release);
  }

  /// The shares are fixed, so that a thread meets the same elements in every kernel.
  void run_share(std::int64_t member, std::int64_t members) noexcept {
    static_cast<void>(handovers_.load(std::memory_order_acquire));
    const std::int64_t share = count_ / members;
    const std::int64_t extra = count_ % members;
    const std::int64_t begin = member * share + std::min(member, extra);
    const std::int64_t end = begin + share + (member < extra ? 1 : 0);
    try {
      if (begin < end) kernel_.run(task_, begin, end);
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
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
  std::atomic<int> handovers_;
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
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
    all[0].compute_units = cores_of_this_thread();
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
