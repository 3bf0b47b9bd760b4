#include "runtime/backends/host/host_backend.hpp"

#include <unistd.h>

#include <cstdlib>

#include <weft/detail/alignment.hpp>

#include "runtime/backends/common/cpu_commands.hpp"
#include "runtime/interface/builtin_backends.hpp"

namespace weft::detail {

std::vector<DeviceInfo> HostBackend::devices() {
  DeviceInfo info;
  info.name = "CPU, one core";
  info.memory_bytes = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  return {info};
}

void HostBackend::check_foreign_stream(const Stream& stream) {
  if (stream.native != nullptr) {
    throw UsageError("wrap_queue: this back end has no streams, so the handle must be null");
  }
}

void* HostBackend::allocate(int, Memory, std::int64_t bytes) {
  return std::aligned_alloc(base_alignment, round_up(bytes, base_alignment));
}

void HostBackend::deallocate(int, Memory, void* data) noexcept { std::free(data); }

void HostBackend::copy(const Stream& stream, void* to, const void* from, std::int64_t bytes) {
  run_task(stream, CopyTask{to, from, bytes});
}

void HostBackend::copy_strided(const Stream& stream, const StridedCopy& copy) {
  run_task(stream, StridedCopyTask{copy});
}

void HostBackend::fill(const Stream& stream, const Fill& fill) { run_task(stream, FillTask{fill}); }

void HostBackend::fold(const Stream& stream, const Fold& fold) { run_task(stream, FoldTask{fold}); }

void HostBackend::move(const Stream& stream, const MoveList& list) {
  run_task(stream, MoveTask{list});
}

void HostBackend::sort(const Stream& stream, const Sort& sort) { run_task(stream, SortTask{sort}); }

void HostBackend::run(const Stream&, const CpuKernel& kernel, const void* task,
                      std::int64_t count) {
  kernel.run(task, 0, count);
}

Backend* create_host_backend() { return new HostBackend; }

}  // namespace weft::detail
