#include "runtime/backends/emulated/emulated_stream.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <chrono>
#include <cstring>
#include <exception>
#include <thread>

#include <weft/error.hpp>

#include "runtime/backends/emulated/emulated_device.hpp"

namespace weft::detail {

bool StreamPoint::has_passed() const {
  return stream == nullptr || stream->finished_.load(std::memory_order_acquire) >= commands;
}

void StreamPoint::wait() const {
  if (has_passed()) return;
  std::unique_lock lock(stream->mutex_);
  stream->has_finished_.wait(lock, [&] { return has_passed(); });
}

EmulatedStream::EmulatedStream(EmulatedDevice& device, std::uint64_t seed, int max_delay_us)
    : device(device), random_state_(seed), max_delay_us_(max_delay_us) {
  std::thread([this] { work(); }).detach();
}

std::int64_t EmulatedStream::lines_of(const Command& command) {
  return 1 + (command.kernel != nullptr ? (command.kernel->bytes + 63) / 64 : 0);
}

StreamPoint EmulatedStream::submit(const Command& command, const void* task) {
  const std::int64_t lines = lines_of(command);
  if (lines > max_command_lines) {
    throw UsageError(fmt::format("launch: the kernel captures {} bytes, but a device takes {}",
                                 command.kernel->bytes, max_task_bytes));
  }
  std::unique_lock lock(mutex_);
  has_finished_.wait(lock, [&] { return write_line_ + lines - read_line_ <= ring_lines; });
  Line* const line = &ring_[write_line_ % ring_lines];
  std::memcpy(line, &command, sizeof command);
  if (command.kernel != nullptr && command.kernel->copy != nullptr) {
    command.kernel->copy(line + 1, task);
  } else if (command.kernel != nullptr) {
    std::memcpy(line + 1, task, static_cast<std::size_t>(command.kernel->bytes));
  }
  write_line_ += lines;
  const StreamPoint end{this, ++submitted_};
  lock.unlock();
  has_work_.notify_one();
  return end;
}

std::int64_t EmulatedStream::active_commands() {
  const std::lock_guard lock(mutex_);
  return submitted_ - finished_;
}

std::int64_t EmulatedStream::spare_commands() {
  const std::lock_guard lock(mutex_);
  return (ring_lines - (write_line_ - read_line_)) / 2;
}

void EmulatedStream::work() {
  pthread_setname_np(pthread_self(), "weft stream");  // It would inherit some rank's name.
  std::unique_lock lock(mutex_);
  while (true) {
    has_work_.wait(lock, [&] { return read_line_ < write_line_; });
    Line* const line = &ring_[read_line_ % ring_lines];
    lock.unlock();

    Command command;
    std::memcpy(static_cast<void*>(&command), line, sizeof command);
    command.after.wait();
    if (command.kernel != nullptr) {
      execute(command, line + 1);
      if (command.kernel->destroy != nullptr) command.kernel->destroy(line + 1);
    }

    lock.lock();
    read_line_ += lines_of(command);
    ++finished_;
    has_finished_.notify_all();
  }
}

void EmulatedStream::execute(const Command& command, const void* task) {
  // The delay comes first, while the memory is still protected.
  if (max_delay_us_ > 0 && next_random() % 4 == 0) {
    std::this_thread::sleep_for(std::chrono::microseconds(next_random() % max_delay_us_));
  }
  if (device.is_faulted() && !command.ignores_fault) return;
  command.mode.apply();
  try {
    if (command.is_user_kernel) {
      run_user_kernel(command, task);
    } else {
      command.kernel->run(task, 0, command.count);
    }
  } catch (const std::exception& error) {
    device.fault(error.what());
  } catch (...) {
    device.fault("a kernel threw an exception");
  }
}

void EmulatedStream::run_user_kernel(const Command& command, const void* task) {
  // The upper part runs first, so that a kernel that counts on the order of its calls fails here.
  const std::int64_t split =
      command.count > 1 ? 1 + static_cast<std::int64_t>(next_random() % (command.count - 1)) : 0;
  ProtectedMemory& memory = device.memory();
  memory.open();
  try {
    command.kernel->run(task, split, command.count);
    command.kernel->run(task, 0, split);
  } catch (...) {
    memory.close();
    throw;
  }
  memory.close();
  device.guards.check_all();
}

/// Knuth's 64-bit linear congruential generator. Its low bits are poor, so they are dropped.
std::uint64_t EmulatedStream::next_random() {
  random_state_ = random_state_ * 6364136223846793005U + 1442695040888963407U;
  return random_state_ >> 24;
}

}  // namespace weft::detail
