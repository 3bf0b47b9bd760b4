#include "runtime/backends/emulated/emulated_device.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <weft/error.hpp>

namespace weft::detail {

ProtectedMemory& EmulatedDevice::memory() {
  if (ProtectedMemory* mapped = memory_if_mapped()) return *mapped;
  const std::lock_guard lock(mutex_);
  if (memory_if_mapped() == nullptr) memory_.store(new ProtectedMemory, std::memory_order_release);
  return *memory_if_mapped();
}

EmulatedStream& EmulatedDevice::add_stream(std::uint64_t seed, int max_delay_us) {
  const std::lock_guard lock(mutex_);
  const std::uint64_t number = streams_.size() * 64 + static_cast<std::uint64_t>(index);
  streams_.push_back(new EmulatedStream(*this, (seed << 24) ^ number, max_delay_us));
  return *streams_.back();
}

bool EmulatedDevice::has_stream(const void* handle) {
  const std::lock_guard lock(mutex_);
  return std::find(streams_.begin(), streams_.end(), handle) != streams_.end();
}

void EmulatedDevice::submit(EmulatedStream& stream, const Command& command, const void* task) {
  if (!single_connection_.load(std::memory_order_relaxed)) {
    stream.submit(command, task);
    return;
  }
  const std::lock_guard lock(connection_);
  if (last_submitted_.stream != &stream) stream.submit({.after = last_submitted_}, nullptr);
  last_submitted_ = stream.submit(command, task);
}

void EmulatedDevice::run_dry() {
  std::unique_lock lock(mutex_);
  const std::vector<EmulatedStream*> streams = streams_;
  lock.unlock();
  for (EmulatedStream* stream : streams) stream->end().wait();
}

void EmulatedDevice::set_single_connection(bool single) {
  run_dry();
  single_connection_.store(single);
}

void EmulatedDevice::fault(const std::string& reason) {
  const std::lock_guard lock(mutex_);
  if (!faulted_.exchange(true)) fault_reason_ = reason;
}

void EmulatedDevice::throw_if_faulted() {
  if (!is_faulted()) return;
  const std::lock_guard lock(mutex_);
  throw DeviceError(fmt::format("emulated device {} has faulted: {}", index, fault_reason_));
}

void EmulatedDevice::clear_fault() {
  run_dry();
  faulted_.store(false);
}

}  // namespace weft::detail
