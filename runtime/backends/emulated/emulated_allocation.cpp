// The memory of the emulated back end: who owns what, and how much of it.

#include <fmt/format.h>

#include <cstdlib>
#include <iterator>

#include "runtime/backends/emulated/emulated_backend.hpp"

namespace weft::detail {

void* EmulatedBackend::allocate(int index, Memory memory, std::int64_t bytes) {
  require_current(index);
  if (bytes > ProtectedMemory::capacity_bytes) return nullptr;
  bytes = (bytes + 63) / 64 * 64;
  void* data = nullptr;
  {
    const std::lock_guard lock(mutex_);
    Budget& budget = budgets_[{index, memory}];
    if (budget.cap_bytes >= 0 && budget.used_bytes + bytes > budget.cap_bytes) return nullptr;
    data = memory == Memory::device ? device(index).memory().allocate(bytes)
                                    : std::aligned_alloc(64, static_cast<std::size_t>(bytes));
    if (data == nullptr) return nullptr;
    budget.used_bytes += bytes;
    regions_[reinterpret_cast<std::uintptr_t>(data)] = {index, memory, bytes};
  }
  discard(nullptr, data, bytes);
  return data;
}

void EmulatedBackend::deallocate(int index, Memory memory, void* data) noexcept {
  const std::lock_guard lock(mutex_);
  const auto region = regions_.find(reinterpret_cast<std::uintptr_t>(data));
  const std::int64_t bytes = region->second.bytes;
  regions_.erase(region);
  budgets_[{index, memory}].used_bytes -= bytes;
  if (memory == Memory::device) {
    devices_[index]->memory_if_mapped()->deallocate(data, bytes);
  } else {
    std::free(data);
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

void EmulatedBackend::require_reachable(int index, const void* pointer) {
  const Location location = locate(pointer);
  if (location.memory == Memory::host) {
    throw DeviceError(
        fmt::format("a kernel of emulated device {} was given pageable host memory", index));
  }
  if (location.memory == Memory::device && location.device != index) {
    throw DeviceError(fmt::format("a kernel of emulated device {} was given memory of device {}",
                                  index, location.device));
  }
}

}  // namespace weft::detail
