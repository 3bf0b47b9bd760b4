#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/backends/emulated/array_guards.hpp"
#include "runtime/backends/emulated/emulated_stream.hpp"
#include "runtime/backends/emulated/protected_memory.hpp"

namespace weft::detail {

/// What the streams of one emulated device share.
class EmulatedDevice {
 public:
  explicit EmulatedDevice(int index) : index(index) {}

  const int index;
  ArrayGuards guards{*this};

  /// Mapped at first use.
  [[nodiscard]] ProtectedMemory& memory();
  [[nodiscard]] ProtectedMemory* memory_if_mapped() const {
    return memory_.load(std::memory_order_acquire);
  }

  [[nodiscard]] EmulatedStream& add_stream(std::uint64_t seed, int max_delay_us);
  [[nodiscard]] bool has_stream(const void* handle);

  /// Queues a command. With a single connection it also follows the device's previous one.
  void submit(EmulatedStream& stream, const Command& command, const void* task);
  void set_single_connection(bool single);

  /// The first fault sticks until it is cleared.
  void fault(const std::string& reason);
  [[nodiscard]] bool is_faulted() const { return faulted_.load(std::memory_order_acquire); }
  void throw_if_faulted();
  void clear_fault();

 private:
  void run_dry();

  std::atomic<ProtectedMemory*> memory_{nullptr};

  /// Guards the next two, and the mapping of the memory.
  std::mutex mutex_;
  std::vector<EmulatedStream*> streams_;
  std::string fault_reason_;
  std::atomic<bool> faulted_{false};

  /// Guards `last_submitted_`, and is held across a submission. Streams' threads never take it.
  std::mutex connection_;
  StreamPoint last_submitted_;
  std::atomic<bool> single_connection_{false};
};

}  // namespace weft::detail
