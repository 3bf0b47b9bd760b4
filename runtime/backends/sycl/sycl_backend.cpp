#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <sycl/sycl.hpp>
#include <utility>
#include <vector>

#include <weft/detail/alignment.hpp>
#include <weft/detail/sycl_launch.hpp>

#include "runtime/backends/common/kernel_backend.hpp"
#include "runtime/backends/sycl/merge_pass.hpp"

namespace weft::detail {
namespace {

using Clock = std::chrono::steady_clock;

struct SyclEvent {
  Timing timing;
  sycl::event event{};
  /// Written by a host task, since profiling would have to be on for every command of the queue.
  /// Each recording has its own, as the task of an earlier one may not have run yet.
  std::shared_ptr<Clock::time_point> time{};
};

SyclEvent& sycl_event(NativeEvent event) { return *static_cast<SyclEvent*>(event); }
sycl::queue& sycl_queue(const Stream& stream) { return *static_cast<sycl::queue*>(stream.native); }

/// Runs SYCL calls, and turns their exception into ours.
template <class Calls>
auto translated(const char* what, const Calls& calls) {
  try {
    return calls();
  } catch (const sycl::exception& error) {
    throw DeviceError(std::string("SYCL failed to ") + what + ": " + error.what());
  }
}

DeviceInfo describe(const sycl::device& device) {
  namespace info = sycl::info::device;
  const bool on_bus = device.has(sycl::aspect::ext_intel_pci_address);
  return {device.get_info<info::name>(),
          on_bus ? device.get_info<sycl::ext::intel::info::device::pci_address>() : "",
          static_cast<std::int64_t>(device.get_info<info::global_mem_size>()),
          static_cast<int>(device.get_info<info::max_compute_units>()),
          static_cast<int>(device.get_info<info::max_work_group_size>()),
          static_cast<std::int64_t>(device.get_info<info::local_mem_size>())};
}

/// The devices of the default device's platform, in that platform's default context, which is also
/// where a program's own queues are. Other platforms often show the same GPU again.
class SyclBackend final : public KernelBackend {
 public:
  SyclBackend() : context_(sycl::queue(sycl::default_selector_v).get_context()) {
    for (const sycl::device& device : context_.get_devices()) {
      if (!device.has(sycl::aspect::usm_device_allocations)) continue;
      devices_.push_back(device);
      infos_.push_back(describe(device));
    }
  }

  [[nodiscard]] BackendTraits traits() const override { return {Target::sycl, true}; }
  std::vector<DeviceInfo> devices() override { return infos_; }

  void* create_stream(int device, Priority priority) override {
    namespace level = sycl::ext::oneapi::property::queue;
    const auto create = [&](auto... properties) {
      return new sycl::queue(context_, devices_[device],
                             [this](const sycl::exception_list& errors) { note_fault(errors); },
                             {sycl::property::queue::in_order{}, properties...});
    };
    return translated("create a queue", [&] {
      if (priority == Priority::normal) return create();
      return priority == Priority::high ? create(level::priority_high{})
                                        : create(level::priority_low{});
    });
  }

  void check_foreign_stream(const Stream& stream) override {
    if (stream.native == nullptr) throw UsageError("wrap_queue: the sycl::queue* is null");
    const sycl::queue& queue = sycl_queue(stream);
    if (!queue.is_in_order()) throw UsageError("wrap_queue: the sycl::queue is not in order");
    if (queue.get_device() != devices_[stream.device] || queue.get_context() != context_) {
      throw UsageError("wrap_queue: the sycl::queue is not in the default context of device " +
                       std::to_string(stream.device));
    }
  }

  void synchronize(const Stream& stream) override {
    translated("wait for a queue", [&] { sycl_queue(stream).wait_and_throw(); });
    throw_if_faulted();
  }

  NativeEvent create_event(int, Timing timing) override { return new SyclEvent{timing}; }

  void record(const Stream& stream, NativeEvent native) override {
    SyclEvent& event = sycl_event(native);
    event.event = translated("record an event", [&] {
      if (event.timing == Timing::off) return sycl_queue(stream).ext_oneapi_submit_barrier();
      event.time = std::make_shared<Clock::time_point>();
      return sycl_queue(stream).submit([&](sycl::handler& handler) {
        handler.host_task([time = event.time] { *time = Clock::now(); });
      });
    });
  }

  void wait_event(const Stream& stream, NativeEvent event) override {
    translated("order two queues",
               [&] { sycl_queue(stream).ext_oneapi_submit_barrier({sycl_event(event).event}); });
  }

  bool is_complete(NativeEvent event) override {
    const auto status = translated("test an event", [&] {
      return sycl_event(event).event.get_info<sycl::info::event::command_execution_status>();
    });
    if (status != sycl::info::event_command_status::complete) return false;
    synchronize_event(event);
    return true;
  }

  void synchronize_event(NativeEvent event) override {
    translated("wait for an event", [&] { sycl_event(event).event.wait_and_throw(); });
    throw_if_faulted();
  }

  double elapsed_seconds(NativeEvent start, NativeEvent stop) override {
    return std::chrono::duration<double>(*sycl_event(stop).time - *sycl_event(start).time).count();
  }

  void* allocate(int device, Memory memory, std::int64_t bytes) override {
    const auto size = static_cast<std::size_t>(round_up(bytes, base_alignment));
    if (memory == Memory::host) return std::aligned_alloc(64, size);
    auto kind = sycl::usm::alloc::device;
    if (memory == Memory::pinned) kind = sycl::usm::alloc::host;
    if (memory == Memory::unified) kind = sycl::usm::alloc::shared;
    return translated("allocate memory", [&] {
      return sycl::aligned_alloc(64, size, devices_[device], context_, kind);
    });
  }

  void deallocate(int, Memory memory, void* data) noexcept override try {
    if (memory == Memory::host) {
      std::free(data);
    } else {
      sycl::free(data, context_);
    }
  } catch (const sycl::exception&) {
    return;  // It fails only after a fault, which waits report.
  }

  Location locate(const void* pointer) override {
    return translated("locate a pointer", [&]() -> Location {
      const sycl::usm::alloc kind = sycl::get_pointer_type(pointer, context_);
      if (kind == sycl::usm::alloc::unknown) return {Memory::host, -1};
      if (kind == sycl::usm::alloc::host) return {Memory::pinned, -1};
      const auto owner =
          std::find(devices_.begin(), devices_.end(), sycl::get_pointer_device(pointer, context_));
      return {kind == sycl::usm::alloc::device ? Memory::device : Memory::unified,
              static_cast<int>(owner - devices_.begin())};
    });
  }

  void copy(const Stream& stream, void* to, const void* from, std::int64_t bytes) override {
    translated("copy", [&] { sycl_queue(stream).memcpy(to, from, bytes); });
  }

  /// SYCL has no prefetch to the host, and its advice is each driver's own.
  void prefetch(const Stream& stream, const void* data, std::int64_t bytes, Place place) override {
    if (place == Place::host) return;
    translated("prefetch", [&] { sycl_queue(stream).prefetch(data, bytes); });
  }

  void sort(const Stream& stream, const Sort& sort) override {
    MergePass pass{sort, 1};
    for (; pass.width < sort.count; pass.width *= 2) {
      if (const char* reason = submit_range(stream.native, sort.count, pass)) {
        throw DeviceError(std::string("sort_by_key failed: ") + reason);
      }
      std::swap(pass.sort.keys, pass.sort.spare_keys);
      std::swap(pass.sort.values, pass.sort.spare_values);
    }
    if (pass.sort.values != sort.values) {
      copy(stream, sort.values, pass.sort.values, sort.count * std::int64_t{sizeof *sort.values});
    }
  }

  int max_parts(const Stream& stream, int) override {
    return 4 * infos_[stream.device].compute_units;
  }

 private:
  /// SYCL reports an error to one waiter only. It is kept, so that every later wait hears of it.
  void note_fault(const sycl::exception_list& errors) {
    for (const std::exception_ptr& error : errors) {
      try {
        std::rethrow_exception(error);
      } catch (const std::exception& cause) {
        const std::lock_guard lock(fault_mutex_);
        if (fault_.empty()) fault_ = std::string("a SYCL command failed: ") + cause.what();
      }
    }
  }

  void throw_if_faulted() {
    const std::lock_guard lock(fault_mutex_);
    if (!fault_.empty()) throw DeviceError(fault_);
  }

  sycl::context context_;
  std::vector<sycl::device> devices_;
  std::vector<DeviceInfo> infos_;
  std::mutex fault_mutex_;
  std::string fault_;
};

}  // namespace
}  // namespace weft::detail

int weft_plugin_version() { return weft::detail::plugin_interface_version; }

weft::detail::Backend* weft_plugin_create() try {
  return new weft::detail::SyclBackend;
} catch (const sycl::exception& error) {
  // SYCL skips, in silence, a driver that needs a newer C++ library than the program has loaded.
  throw weft::DeviceError(std::string(error.what()) +
                          " (if sycl-ls shows one, put the toolkit's lib on LD_LIBRARY_PATH)");
}
