// The memory of the emulated back end: who owns what, and how much of it.

#include <fmt/format.h>

#include <cstdlib>
#include <iterator>

#include <weft/detail/alignment.hpp>

#include "runtime/backends/common/cpu_commands.hpp"
#include "runtime/backends/emulated/emulated_backend.hpp"

namespace weft::detail {
namespace {

/// Fills memory with what is NaN as a double or a float, and far out of range as an index.
void poison(void* data, std::int64_t bytes) {
  const FillTask task{{data, bytes / 8, 8, 8, {0xad, 0xde, 0xff, 0x7f, 0xad, 0xde, 0xff, 0x7f}}};
  task(0, task.pieces());
}

/// Moves an allocation's guard to `end_bytes`, and poisons its first `poisoned_bytes`.
struct GuardTask {
  ArrayGuards* guards;
  void* data;
  std::int64_t end_bytes;
  std::int64_t poisoned_bytes;

  void operator()(std::int64_t, std::int64_t) const {
    guards->move(data, end_bytes);
    poison(data, poisoned_bytes);
    guards->finish_change(data);
  }

  /// It also runs after a fault, so that the guards are in order once the fault is cleared.
  void submit_to(const Stream& stream) const {
    auto& target = *static_cast<EmulatedStream*>(stream.native);
    target.device.submit(
        target, {.kernel = &cpu_kernel<GuardTask>, .count = 1, .ignores_fault = true}, this);
  }
};

}  // namespace

void* EmulatedBackend::allocate(int index, Memory memory, std::int64_t bytes) {
  require_current(index);
  if (bytes > ProtectedMemory::capacity_bytes) return nullptr;
  bytes = round_up(bytes, base_alignment);
  void* data = nullptr;
  {
    const std::lock_guard lock(mutex_);
    Budget& budget = budgets_[{index, memory}];
    if (budget.cap_bytes >= 0 && budget.used_bytes + bytes > budget.cap_bytes) return nullptr;
    const std::int64_t guarded = bytes + ArrayGuards::guard_bytes;
    data = memory == Memory::device ? device(index).memory().allocate(guarded)
                                    : std::aligned_alloc(64, static_cast<std::size_t>(guarded));
    if (data == nullptr) return nullptr;
    budget.used_bytes += bytes;
    regions_[reinterpret_cast<std::uintptr_t>(data)] = {index, memory, bytes};
  }
  poison(unprotected(data), bytes);
  device(index).guards.add(unprotected(data));
  return data;
}

void EmulatedBackend::deallocate(int index, Memory memory, void* data) noexcept {
  devices_[index]->guards.remove(unprotected(data));
  const std::lock_guard lock(mutex_);
  const auto region = regions_.find(reinterpret_cast<std::uintptr_t>(data));
  const std::int64_t bytes = region->second.bytes;
  regions_.erase(region);
  budgets_[{index, memory}].used_bytes -= bytes;
  if (memory == Memory::device) {
    devices_[index]->memory_if_mapped()->deallocate(data, bytes + ArrayGuards::guard_bytes);
  } else {
    std::free(data);
  }
}

void EmulatedBackend::mark_end(const Stream& stream, void* data, std::int64_t bytes) {
  const GuardTask task{&device(stream.device).guards, unprotected(data), bytes, 0};
  // A queue gets its own device memory back while kernels may still use the earlier array.
  if (task.guards->begin_change(task.data)) {
    task(0, 1);
  } else {
    task.submit_to(stream);
  }
}

void EmulatedBackend::discard(const Stream* stream, void* data, std::int64_t bytes) {
  const GuardTask task{&device(current_device()).guards, unprotected(data), 0, bytes};
  task.guards->begin_change(task.data);
  if (stream == nullptr) {
    task(0, 1);
  } else {
    require_current(stream->device);
    task.submit_to(*stream);
  }
}

void EmulatedBackend::cap_memory(int index, Memory memory, std::int64_t bytes) {
  const std::lock_guard lock(mutex_);
  budgets_[{device(index).index, memory}].cap_bytes = bytes;
}

EmulatedDevice* EmulatedBackend::owner_of(const void* pointer) const {
  for (const auto& candidate : devices_) {
    const ProtectedMemory* memory = candidate->memory_if_mapped();
    if (memory != nullptr && memory->contains(pointer)) return candidate.get();
  }
  return nullptr;
}

Location EmulatedBackend::locate(const void* pointer) {
  if (const EmulatedDevice* owner = owner_of(pointer)) return {Memory::device, owner->index};
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  const std::lock_guard lock(mutex_);
  if (const auto after = regions_.upper_bound(address); after != regions_.begin()) {
    const auto& [start, region] = *std::prev(after);
    if (address - start < static_cast<std::uintptr_t>(region.bytes)) {
      return {region.memory, region.memory == Memory::unified ? region.device : -1};
    }
  }
  return {Memory::host, -1};
}

bool EmulatedBackend::reaches_peer(int index, int owner, const void*) {
  require_current(index);
  const std::lock_guard lock(mutex_);
  if (allows_peer_access_) peers_.insert({index, owner});
  return allows_peer_access_;
}

void EmulatedBackend::allow_peer_access(bool allowed) {
  const std::lock_guard lock(mutex_);
  allows_peer_access_ = allowed;
  peers_.clear();
}

void EmulatedBackend::require_reachable(int index, const void* pointer) {
  const Location location = locate(pointer);
  if (location.memory == Memory::host) {
    throw DeviceError(
        fmt::format("a kernel of emulated device {} was given pageable host memory", index));
  }
  if (location.memory != Memory::device || location.device == index) return;
  const std::lock_guard lock(mutex_);
  if (peers_.contains({index, location.device})) return;
  throw DeviceError(fmt::format(
      "a kernel of emulated device {} was given memory of device {}, without peer access", index,
      location.device));
}

}  // namespace weft::detail
