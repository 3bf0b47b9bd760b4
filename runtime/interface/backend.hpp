#pragma once

// The interface between the runtime and a back end. Pools, ordering and staging live above it.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weft/backends.hpp>
#include <weft/detail/export.hpp>
#include <weft/detail/launch.hpp>
#include <weft/error.hpp>
#include <weft/memory.hpp>

#include "runtime/interface/commands.hpp"
#include "runtime/interface/messaging.hpp"

namespace weft::detail {

struct Stream {
  /// What `RunQueue::native_handle` returns. Null is a valid stream.
  void* native = nullptr;
  int device = 0;
  int cores = 1;
};

using NativeEvent = void*;

struct BackendTraits {
  Target target = Target::cpu;
  /// If false, commands finish before they return, and the stream and event methods are not called.
  bool asynchronous = true;
  /// Whether timing decides which threads run a kernel, so that a reduction needs many small parts.
  bool shares_work = false;
};

/// Any thread may call any method, with the device that it concerns current (see `DeviceScope`).
/// A failure throws `DeviceError`. A back end lives until the process ends, and so do its streams
/// and events, which the runtime pools: nothing has to be torn down after the vendor's runtime.
class WEFT_API Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual BackendTraits traits() const = 0;
  [[nodiscard]] virtual std::vector<DeviceInfo> devices() = 0;

  /// Makes a device current on this thread. `leave` takes the result, and undoes it.
  [[nodiscard]] virtual std::intptr_t enter(int /*device*/) { return 0; }
  virtual void leave(std::intptr_t /*previous*/) noexcept {}

  /// It is ordered with no other stream.
  [[nodiscard]] virtual void* create_stream(int device, Priority priority) = 0;
  /// For a program's queue: it and the vendor's default stream, if there is one, wait for each
  /// other.
  [[nodiscard]] virtual void* create_user_stream(int device, Priority priority) {
    return create_stream(device, priority);
  }
  /// An event recorded here follows all that the calling thread has put in a default stream.
  [[nodiscard]] virtual std::optional<Stream> default_stream(int /*device*/) {
    return std::nullopt;
  }
  /// Whether the program is capturing the stream's work in a graph, which may run at any later
  /// time.
  [[nodiscard]] virtual bool is_capturing(const Stream&) { return false; }
  /// Throws `UsageError` if the program's own stream cannot serve as a queue of that device.
  virtual void check_foreign_stream(const Stream& stream) = 0;
  virtual void synchronize(const Stream& stream) = 0;

  [[nodiscard]] virtual NativeEvent create_event(int device, Timing timing) = 0;
  virtual void record(const Stream& stream, NativeEvent event) = 0;
  /// Takes the event as it is now: it may be recorded again as soon as this returns.
  virtual void wait_event(const Stream& stream, NativeEvent event) = 0;
  [[nodiscard]] virtual bool is_complete(NativeEvent event) = 0;
  virtual void synchronize_event(NativeEvent event) = 0;
  /// Between two complete, timed events. It is negative if `stop` came first.
  [[nodiscard]] virtual double elapsed_seconds(NativeEvent start, NativeEvent stop) = 0;

  /// Aligned to 64 bytes at least. Null if there is not enough.
  [[nodiscard]] virtual void* allocate(int device, Memory memory, std::int64_t bytes) = 0;
  virtual void deallocate(int device, Memory memory, void* data) noexcept = 0;
  /// Until the allocation is discarded, the program may use its first `bytes`, and no more.
  virtual void mark_end(const Stream& /*stream*/, void* /*data*/, std::int64_t /*bytes*/) {}
  /// The contents are dead once `stream` gets here, or at once if it is null.
  virtual void discard(const Stream* /*stream*/, void* /*data*/, std::int64_t /*bytes*/) {}
  [[nodiscard]] virtual Location locate(const void* pointer) = 0;
  /// Whether kernels of `device` can use this device memory of `owner`, which is another device. It
  /// turns on peer access if that helps.
  [[nodiscard]] virtual bool reaches_peer(int /*device*/, int /*owner*/, const void* /*pointer*/) {
    return false;
  }

  /// Between any memory. No command is ever empty.
  virtual void copy(const Stream& stream, void* to, const void* from, std::int64_t bytes) = 0;
  /// These two get unified memory only.
  virtual void prefetch(const Stream&, const void* /*data*/, std::int64_t /*bytes*/, Place) {}
  virtual void advise(const Stream&, const void* /*data*/, std::int64_t /*bytes*/, Advice) {}

  /// The built-in kernels. They get only memory that the stream's device can use.
  virtual void copy_strided(const Stream& stream, const StridedCopy& copy) = 0;
  virtual void fill(const Stream& stream, const Fill& fill) = 0;
  virtual void fold(const Stream& stream, const Fold& fold) = 0;
  virtual void move(const Stream& stream, const MoveList& list) = 0;
  [[nodiscard]] virtual std::int64_t sort_workspace_bytes(const Sort& /*sort*/) { return 0; }
  virtual void sort(const Stream& stream, const Sort& sort) = 0;

  /// Runs a user's kernel. Only for `Target::cpu`: other kernels are launched by the user's file.
  virtual void run(const Stream&, const CpuKernel&, const void* /*task*/, std::int64_t /*count*/) {
    throw DeviceError("this back end runs no CPU kernels");
  }
  /// How many parts of a reduction keep the device busy.
  [[nodiscard]] virtual int max_parts(const Stream& stream, int group_size) = 0;

  /// Bracket a named launch, for profilers.
  virtual void begin_range(const char* /*name*/) noexcept {}
  virtual void end_range() noexcept {}

  [[nodiscard]] virtual std::int64_t active_launch_states(const Stream&) { return 0; }
  [[nodiscard]] virtual std::int64_t pooled_launch_states(const Stream&) { return 0; }
};

/// Makes a device current for a while, and then restores the caller's.
class DeviceScope {
 public:
  DeviceScope(Backend& backend, int device) : backend_(backend), previous_(backend.enter(device)) {}
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() { backend_.leave(previous_); }

 private:
  Backend& backend_;
  std::intptr_t previous_;
};

/// Raise it with any change to this header, or to a type that it passes.
inline constexpr int plugin_interface_version = 6;

}  // namespace weft::detail

// A plug-in defines these two.
extern "C" {
WEFT_API int weft_plugin_version();
/// Throws `DeviceError`, with the vendor's reason, if there is no device.
WEFT_API weft::detail::Backend* weft_plugin_create();
}
