#include "runtime/backends/emulated/test_controls.hpp"
#include "runtime/backends/emulated/emulated_backend.hpp"
#include "runtime/core/queue.hpp"

namespace weft::detail {

bool is_protected_device_memory(const void* pointer) {
  return emulated_backend().owner_of(pointer) != nullptr;
}

namespace emulated {

void inject_fault(RunQueue& handle) {
  Queue& queue = Queue::of(handle, "inject_fault");
  if (&queue.device.backend != &emulated_backend()) {
    throw UsageError("inject_fault: the queue is not on the emulated back end");
  }
  const DeviceScope current = queue.device.scope();
  emulated_backend().inject_fault(queue.stream);
}

void clear_fault(int device) { emulated_backend().device(device).clear_fault(); }

void cap_memory(int device, Memory memory, std::int64_t bytes) {
  emulated_backend().cap_memory(device, memory, bytes);
}

std::int64_t prefetched_bytes() { return emulated_backend().prefetched_bytes(); }
Advice latest_advice() { return emulated_backend().latest_advice(); }

int current_device() { return EmulatedBackend::current_device(); }

void set_current_device(int device) {
  EmulatedBackend::current_device() = emulated_backend().device(device).index;
}

void* allocate_foreign(int device, Memory memory, std::int64_t bytes) {
  const DeviceScope current(emulated_backend(), emulated_backend().device(device).index);
  return emulated_backend().allocate(device, memory, bytes > 0 ? bytes : 1);
}

void free_foreign(int device, Memory memory, void* pointer) {
  if (pointer != nullptr) emulated_backend().deallocate(device, memory, pointer);
}

void set_single_connection(int device, bool single) {
  emulated_backend().device(device).set_single_connection(single);
}

void allow_peer_access(bool allowed) { emulated_backend().allow_peer_access(allowed); }

void start_logging() { emulated_backend().log().start(); }
std::vector<DeviceCall> stop_logging() { return emulated_backend().log().stop(); }

}  // namespace emulated
}  // namespace weft::detail
