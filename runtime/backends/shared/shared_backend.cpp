// The host back end, with each kernel handed to the calling thread's `WorkSharer`.

#include "runtime/backends/host/host_backend.hpp"
#include "runtime/interface/builtin_backends.hpp"
#include "runtime/interface/work_sharer.hpp"

namespace weft::detail {
namespace {

thread_local WorkSharer* work_sharer = nullptr;

class SharedBackend final : public HostBackend {
 public:
  [[nodiscard]] BackendTraits traits() const override {
    return {.target = Target::cpu, .asynchronous = false, .shares_work = true};
  }

  std::vector<DeviceInfo> devices() override {
    std::vector<DeviceInfo> all = HostBackend::devices();
    all[0].name = "CPU, one core and the ranks that wait";
    return all;
  }

  void run(const Stream& stream, const CpuKernel& kernel, const void* task,
           std::int64_t count) override {
    const KernelScope scope(stream);
    if (WorkSharer* const sharer = work_sharer; sharer != nullptr && !scope.is_nested()) {
      sharer->run(stream, kernel, task, count);
    } else {
      kernel.run(task, 0, count);
    }
  }
};

}  // namespace

void set_work_sharer(WorkSharer* sharer) noexcept { work_sharer = sharer; }

Backend* create_shared_backend() { return new SharedBackend; }

}  // namespace weft::detail
