#pragma once

#include <cstdint>
#include <vector>

#include "runtime/interface/backend.hpp"

namespace weft::detail {

/// Runs each command at once, on the calling thread. All memory is ordinary memory.
class WEFT_API HostBackend : public Backend {
 public:
  [[nodiscard]] BackendTraits traits() const override { return {Target::cpu, false}; }
  [[nodiscard]] std::vector<DeviceInfo> devices() override;

  void* create_stream(int, Priority) override { return nullptr; }
  void check_foreign_stream(const Stream& stream) override;
  void synchronize(const Stream&) override {}

  NativeEvent create_event(int, Timing) override { return nullptr; }
  void record(const Stream&, NativeEvent) override {}
  void wait_event(const Stream&, NativeEvent) override {}
  bool is_complete(NativeEvent) override { return true; }
  void synchronize_event(NativeEvent) override {}
  double elapsed_seconds(NativeEvent, NativeEvent) override { return 0; }

  void* allocate(int device, Memory memory, std::int64_t bytes) override;
  void deallocate(int device, Memory memory, void* data) noexcept override;
  Location locate(const void*) override { return {Memory::host, -1}; }

  void copy(const Stream& stream, void* to, const void* from, std::int64_t bytes) override;
  void copy_strided(const Stream& stream, const StridedCopy& copy) override;
  void fill(const Stream& stream, const Fill& fill) override;
  void fold(const Stream& stream, const Fold& fold) override;
  void move(const Stream& stream, const MoveList& list) override;
  void sort(const Stream& stream, const Sort& sort) override;

  void run(const Stream& stream, const CpuKernel& kernel, const void* task,
           std::int64_t count) override;
  int max_parts(const Stream&, int) override { return 1; }

 private:
  template <class Task>
  void run_task(const Stream& stream, const Task& task) {
    run(stream, cpu_kernel<Task>, &task, task.pieces());
  }
};

}  // namespace weft::detail
