#include "runtime/backends/emulated/emulated_backend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "runtime/backends/common/cpu_commands.hpp"
#include "runtime/interface/builtin_backends.hpp"

namespace weft::detail {
namespace {

struct EmulatedEvent {
  EmulatedDevice& device;
  Timing timing;
  StreamPoint point{};

  /// Guards the rest: a stream may still be due to stamp an earlier recording.
  std::mutex mutex{};
  std::int64_t recordings = 0;
  std::chrono::steady_clock::time_point time{};
};

EmulatedEvent& emulated_event(NativeEvent event) { return *static_cast<EmulatedEvent*>(event); }

struct StampTask {
  EmulatedEvent* event;
  std::int64_t recording;

  static std::int64_t pieces() { return 1; }
  void operator()(std::int64_t, std::int64_t) const {
    const std::lock_guard lock(event->mutex);
    if (event->recordings == recording) event->time = std::chrono::steady_clock::now();
  }
};

struct FaultTask {
  static std::int64_t pieces() { return 1; }
  void operator()(std::int64_t, std::int64_t) const { throw DeviceError("a test injected it"); }
};

/// A GPU would lose updates to a destination that appears twice.
void require_distinct(const std::int64_t* indices, std::int64_t count) {
  thread_local std::vector<std::int64_t> sorted;
  sorted.assign(indices, indices + count);
  if (!std::is_sorted(indices, indices + count)) std::ranges::sort(sorted);
  if (const auto twice = std::adjacent_find(sorted.begin(), sorted.end()); twice != sorted.end())
    throw DeviceError(fmt::format("a scatter names element {} twice", *twice));
}

}  // namespace

EmulatedBackend& emulated_backend() {
  static auto* const backend = new EmulatedBackend(read_runtime_settings());
  return *backend;
}

Backend* create_emulated_backend() { return &emulated_backend(); }

EmulatedBackend::EmulatedBackend(RuntimeSettings settings) : settings_(std::move(settings)) {
  for (int i = 0; i < settings_.emulated_devices; ++i) {
    devices_.push_back(std::make_unique<EmulatedDevice>(i));
  }
}

std::vector<DeviceInfo> EmulatedBackend::devices() {
  DeviceInfo info;
  info.name = "Emulated device";
  info.memory_bytes = ProtectedMemory::capacity_bytes;
  std::vector<DeviceInfo> all(devices_.size(), info);
  return all;
}

EmulatedDevice& EmulatedBackend::device(int index) {
  if (index < 0 || index >= std::ssize(devices_)) {
    throw UsageError(fmt::format("there is no emulated device {}", index));
  }
  return *devices_[index];
}

int& EmulatedBackend::current_device() {
  thread_local int device = 0;
  return device;
}

std::intptr_t EmulatedBackend::enter(int device) { return std::exchange(current_device(), device); }

void EmulatedBackend::leave(std::intptr_t previous) noexcept {
  current_device() = static_cast<int>(previous);
}

void EmulatedBackend::require_current(int device) {
  if (current_device() == device) return;
  throw DeviceError(fmt::format("emulated device {} was used while device {} was current", device,
                                current_device()));
}

EmulatedStream& EmulatedBackend::stream_of(const Stream& stream) {
  require_current(stream.device);
  return *static_cast<EmulatedStream*>(stream.native);
}

template <class Task>
void EmulatedBackend::submit_task(const Stream& stream, const Task& task) {
  EmulatedStream& target = stream_of(stream);
  target.device.submit(target, {.kernel = &cpu_kernel<Task>, .count = task.pieces()}, &task);
}

void* EmulatedBackend::create_stream(int index, Priority) {
  require_current(index);
  return &device(index).add_stream(settings_.emulated_seed, settings_.emulated_delay_us);
}

void EmulatedBackend::check_foreign_stream(const Stream& stream) {
  if (device(stream.device).has_stream(stream.native)) return;
  throw UsageError(
      fmt::format("wrap_queue: the handle is not a stream of emulated device {}", stream.device));
}

void EmulatedBackend::synchronize(const Stream& stream) {
  log_.add(emulated::DeviceCall::Kind::synchronization, stream);
  stream_of(stream).end().wait();
  device(stream.device).throw_if_faulted();
}

NativeEvent EmulatedBackend::create_event(int index, Timing timing) {
  require_current(index);
  return new EmulatedEvent{device(index), timing};
}

void EmulatedBackend::record(const Stream& stream, NativeEvent native) {
  EmulatedEvent& event = emulated_event(native);
  require_current(event.device.index);
  if (event.timing == Timing::on) {
    std::unique_lock lock(event.mutex);
    const StampTask stamp{&event, ++event.recordings};
    lock.unlock();
    submit_task(stream, stamp);
  }
  event.point = stream_of(stream).end();
}

void EmulatedBackend::wait_event(const Stream& stream, NativeEvent event) {
  log_.add(emulated::DeviceCall::Kind::stream_wait, stream);
  EmulatedStream& target = stream_of(stream);
  const StreamPoint point = emulated_event(event).point;
  if (point.stream == &target || point.has_passed()) return;
  target.device.submit(target, {.after = point}, nullptr);
}

bool EmulatedBackend::is_complete(NativeEvent native) {
  EmulatedEvent& event = emulated_event(native);
  require_current(event.device.index);
  if (!event.point.has_passed()) return false;
  event.device.throw_if_faulted();
  return true;
}

void EmulatedBackend::synchronize_event(NativeEvent native) {
  EmulatedEvent& event = emulated_event(native);
  require_current(event.device.index);
  log_.add(emulated::DeviceCall::Kind::synchronization, {event.point.stream, event.device.index});
  event.point.wait();
  event.device.throw_if_faulted();
}

double EmulatedBackend::elapsed_seconds(NativeEvent start, NativeEvent stop) {
  return std::chrono::duration<double>(emulated_event(stop).time - emulated_event(start).time)
      .count();
}

void EmulatedBackend::copy(const Stream& stream, void* to, const void* from, std::int64_t bytes) {
  log_.add(emulated::DeviceCall::Kind::copy, stream, index_of_owner(from), index_of_owner(to));
  submit_task(stream, CopyTask{unprotected(to), unprotected(from), bytes});
}

void EmulatedBackend::prefetch(const Stream& stream, const void*, std::int64_t bytes, Place) {
  require_current(stream.device);
  prefetched_bytes_ += bytes;
}

void EmulatedBackend::advise(const Stream& stream, const void*, std::int64_t, Advice advice) {
  require_current(stream.device);
  latest_advice_ = advice;
}

void EmulatedBackend::copy_strided(const Stream& stream, const StridedCopy& copy) {
  log_.add(emulated::DeviceCall::Kind::kernel, stream);
  StridedCopyTask task{copy};
  task.copy.to.first = for_kernel(stream, copy.to.first);
  task.copy.from.first = for_kernel(stream, copy.from.first);
  submit_task(stream, task);
}

void EmulatedBackend::fill(const Stream& stream, const Fill& fill) {
  log_.add(emulated::DeviceCall::Kind::kernel, stream);
  FillTask task{fill};
  task.fill.to = for_kernel(stream, fill.to);
  submit_task(stream, task);
}

void EmulatedBackend::fold(const Stream& stream, const Fold& fold) {
  log_.add(emulated::DeviceCall::Kind::kernel, stream);
  FoldTask task{fold};
  for (const void*& input : task.fold.inputs) input = for_kernel(stream, input);
  for (void*& output : task.fold.outputs) output = for_kernel(stream, output);
  submit_task(stream, task);
}

/// Reads its list when it runs, as a GPU's kernel does, and takes the moves from last to first.
struct EmulatedBackend::StrictMoveTask {
  EmulatedBackend* backend;
  Stream stream;
  MoveList list;

  static std::int64_t pieces() { return 1; }
  void operator()(std::int64_t, std::int64_t) const {
    const auto translate = [this](auto*&... pointers) {
      ((pointers = backend->for_kernel(stream, pointers)), ...);
    };
    const ListedMove* const moves = backend->for_kernel(stream, list.moves);
    for (std::int64_t i = list.count - 1; i >= 0; --i) {
      ElementMove move = moves[i].move;
      translate(move.to, move.to_indices, move.from, move.from_indices, move.term_starts);
      if (move.to_indices != nullptr) require_distinct(move.to_indices, move.count);
      move_on_host(move);
    }
  }
};

void EmulatedBackend::move(const Stream& stream, const MoveList& list) {
  log_.add(emulated::DeviceCall::Kind::kernel, stream);
  submit_task(stream, StrictMoveTask{this, stream, list});
}

void EmulatedBackend::sort(const Stream& stream, const Sort& sort) {
  log_.add(emulated::DeviceCall::Kind::kernel, stream);
  submit_task(stream,
              SortTask{{for_kernel(stream, sort.keys), for_kernel(stream, sort.spare_keys),
                        for_kernel(stream, sort.values), for_kernel(stream, sort.spare_values),
                        sort.count, sort.key_bits, nullptr, 0}});
}

void EmulatedBackend::run(const Stream& stream, const CpuKernel& kernel, const void* task,
                          std::int64_t count) {
  EmulatedStream& target = stream_of(stream);
  target.device.submit(target, {.kernel = &kernel, .count = count, .is_user_kernel = true}, task);
}

void EmulatedBackend::inject_fault(const Stream& stream) { submit_task(stream, FaultTask{}); }

std::int64_t EmulatedBackend::active_launch_states(const Stream& stream) {
  return static_cast<EmulatedStream*>(stream.native)->active_commands();
}

std::int64_t EmulatedBackend::pooled_launch_states(const Stream& stream) {
  return static_cast<EmulatedStream*>(stream.native)->spare_commands();
}

}  // namespace weft::detail
