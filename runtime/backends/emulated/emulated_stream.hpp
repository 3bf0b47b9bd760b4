#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include <weft/detail/launch.hpp>

#include "runtime/interface/floating_point_mode.hpp"

namespace weft::detail {

class EmulatedDevice;
class EmulatedStream;

/// The moment when a stream has finished so many commands. Without a stream, it has passed.
struct StreamPoint {
  EmulatedStream* stream = nullptr;
  std::int64_t commands = 0;

  [[nodiscard]] bool has_passed() const;
  void wait() const;
};

/// Waits for `after`, then runs `kernel`, if there is one.
struct Command {
  StreamPoint after{};
  const CpuKernel* kernel = nullptr;
  std::int64_t count = 0;
  /// A user's kernel needs the device's memory unprotected.
  bool is_user_kernel = false;
  /// A faulted device skips all other commands.
  bool ignores_fault = false;
  /// The submitter's. A stream serves many queues in its life, and would keep its first one's.
  FloatingPointMode mode{};
};

/// A thread that runs commands in order, after seeded random delays. It lives as long as the
/// process.
///
/// Commands and the copies of their kernels lie in a ring of fixed size, so submitting allocates
/// nothing, and holds the caller while the ring is full, as a GPU's driver does.
class EmulatedStream {
 public:
  /// CUDA's limit on the arguments of a kernel.
  static constexpr std::int64_t max_task_bytes = 4096;

  EmulatedStream(EmulatedDevice& device, std::uint64_t seed, int max_delay_us);

  EmulatedDevice& device;

  /// Returns the end of the command. Any thread may submit.
  StreamPoint submit(const Command& command, const void* task);
  [[nodiscard]] StreamPoint end() { return {this, submitted_.load(std::memory_order_acquire)}; }

  [[nodiscard]] std::int64_t active_commands();
  /// How many more commands with a small kernel would fit.
  [[nodiscard]] std::int64_t spare_commands();

 private:
  friend struct StreamPoint;

  /// A command takes one line, and its kernel the lines after it. They are never split by the wrap.
  struct alignas(64) Line {
    std::array<char, 64> bytes;
  };
  static constexpr std::int64_t ring_lines = 4096;
  static constexpr std::int64_t max_command_lines = 1 + max_task_bytes / 64;
  static_assert(sizeof(Command) <= sizeof(Line) && alignof(Line) == CpuKernel::alignment);

  static std::int64_t lines_of(const Command& command);
  [[noreturn]] void work();
  void execute(const Command& command, const void* task);
  void run_user_kernel(const Command& command, const void* task);
  std::uint64_t next_random();

  std::uint64_t random_state_;
  const int max_delay_us_;

  /// Guards the two positions, which only grow, and changes to the two counts. The lines between
  /// the positions belong to the stream's thread.
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_finished_;
  std::int64_t read_line_ = 0;
  std::int64_t write_line_ = 0;
  std::atomic<std::int64_t> submitted_{0};
  /// Publishes what the commands wrote.
  std::atomic<std::int64_t> finished_{0};

  /// A command that starts near the end runs on into the extra lines.
  std::array<Line, ring_lines + max_command_lines> ring_;
};

}  // namespace weft::detail
