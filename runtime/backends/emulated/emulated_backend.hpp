#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "runtime/backends/emulated/call_log.hpp"
#include "runtime/backends/emulated/emulated_device.hpp"
#include "runtime/interface/backend.hpp"
#include "runtime/interface/runtime_settings.hpp"

namespace weft::detail {

/// A strict stand-in for several GPUs, for tests. What a GPU would punish only sometimes, it
/// refuses or crashes on: see docs/runtime.md.
class EmulatedBackend final : public Backend {
 public:
  explicit EmulatedBackend(RuntimeSettings settings);

  [[nodiscard]] BackendTraits traits() const override { return {Target::cpu, true}; }
  std::vector<DeviceInfo> devices() override;
  std::intptr_t enter(int device) override;
  void leave(std::intptr_t previous) noexcept override;

  void* create_stream(int device, Priority priority) override;
  void check_foreign_stream(const Stream& stream) override;
  void synchronize(const Stream& stream) override;

  NativeEvent create_event(int device, Timing timing) override;
  void record(const Stream& stream, NativeEvent event) override;
  void wait_event(const Stream& stream, NativeEvent event) override;
  bool is_complete(NativeEvent event) override;
  void synchronize_event(NativeEvent event) override;
  double elapsed_seconds(NativeEvent start, NativeEvent stop) override;

  void* allocate(int device, Memory memory, std::int64_t bytes) override;
  void deallocate(int device, Memory memory, void* data) noexcept override;
  void mark_end(const Stream& stream, void* data, std::int64_t bytes) override;
  void discard(const Stream* stream, void* data, std::int64_t bytes) override;
  Location locate(const void* pointer) override;
  bool reaches_peer(int device, int owner, const void* pointer) override;

  void copy(const Stream& stream, void* to, const void* from, std::int64_t bytes) override;
  void prefetch(const Stream& stream, const void* data, std::int64_t bytes, Place place) override;
  void advise(const Stream& stream, const void* data, std::int64_t bytes, Advice advice) override;
  void copy_strided(const Stream& stream, const StridedCopy& copy) override;
  void fill(const Stream& stream, const Fill& fill) override;
  void fold(const Stream& stream, const Fold& fold) override;
  void move(const Stream& stream, const MoveList& list) override;
  void sort(const Stream& stream, const Sort& sort) override;

  void run(const Stream& stream, const CpuKernel& kernel, const void* task,
           std::int64_t count) override;
  int max_parts(const Stream&, int) override { return 7; }

  std::int64_t active_launch_states(const Stream& stream) override;
  std::int64_t pooled_launch_states(const Stream& stream) override;

  /// Throws `UsageError` for an index out of range.
  [[nodiscard]] EmulatedDevice& device(int index);
  /// The device whose memory holds the pointer, or null.
  [[nodiscard]] EmulatedDevice* owner_of(const void* pointer) const;
  void cap_memory(int device, Memory memory, std::int64_t bytes);
  [[nodiscard]] std::int64_t prefetched_bytes() const { return prefetched_bytes_; }
  [[nodiscard]] Advice latest_advice() const { return latest_advice_; }
  void inject_fault(const Stream& stream);
  void allow_peer_access(bool allowed);
  [[nodiscard]] CallLog& log() { return log_; }

  /// The calling thread's.
  static int& current_device();

 private:
  struct Region {
    int device;
    Memory memory;
    std::int64_t bytes;
  };
  struct Budget {
    std::int64_t used_bytes = 0;
    std::int64_t cap_bytes = -1;
  };

  struct StrictMoveTask;

  static void require_current(int device);
  static EmulatedStream& stream_of(const Stream& stream);
  template <class Task>
  static void submit_task(const Stream& stream, const Task& task);

  /// The address at which the host can use memory of any kind.
  template <class T>
  [[nodiscard]] T* unprotected(T* pointer) const {
    const EmulatedDevice* owner = owner_of(pointer);
    if (owner == nullptr) return pointer;
    return reinterpret_cast<T*>(owner->memory_if_mapped()->back_of(pointer));
  }
  /// The same, but it throws if the stream's kernels could not use the memory.
  template <class T>
  [[nodiscard]] T* for_kernel(const Stream& stream, T* pointer) {
    if (pointer != nullptr) require_reachable(stream.device, pointer);
    return unprotected(pointer);
  }
  void require_reachable(int device, const void* pointer);
  /// -1 for all but device memory.
  [[nodiscard]] int index_of_owner(const void* pointer) const {
    const EmulatedDevice* owner = owner_of(pointer);
    return owner != nullptr ? owner->index : -1;
  }

  const RuntimeSettings settings_;
  std::vector<std::unique_ptr<EmulatedDevice>> devices_;
  std::atomic<std::int64_t> prefetched_bytes_{0};
  std::atomic<Advice> latest_advice_{Advice::none};
  CallLog log_;

  /// Guards the rest.
  std::mutex mutex_;
  std::map<std::uintptr_t, Region> regions_;
  std::map<std::pair<int, Memory>, Budget> budgets_;
  bool allows_peer_access_ = true;
  /// A device, and a peer whose memory it has asked to use.
  std::set<std::pair<int, int>> peers_;
};

/// The process's one instance.
[[nodiscard]] EmulatedBackend& emulated_backend();

}  // namespace weft::detail
