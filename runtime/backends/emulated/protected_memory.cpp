#include "runtime/backends/emulated/protected_memory.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <iterator>
#include <system_error>

#include <weft/detail/alignment.hpp>
#include <weft/error.hpp>

namespace weft::detail {
namespace {

void require_system_call(bool succeeded, const char* call) {
  if (succeeded) return;
  throw DeviceError(fmt::format("the memory of an emulated device: {} failed: {}", call,
                                std::generic_category().message(errno)));
}

std::int64_t span_for(std::int64_t bytes) { return round_up(bytes, 256); }

}  // namespace

ProtectedMemory::ProtectedMemory() {
  const int file = memfd_create("weft-emulated-device", MFD_CLOEXEC);
  require_system_call(file >= 0, "memfd_create");
  const auto map = [&](int protection) {
    void* start = mmap(nullptr, capacity_bytes, protection, MAP_SHARED | MAP_NORESERVE, file, 0);
    require_system_call(start != MAP_FAILED, "mmap");
    madvise(start, capacity_bytes, MADV_DONTDUMP);  // A core dump would write all of it.
    return static_cast<char*>(start);
  };
  require_system_call(ftruncate(file, capacity_bytes) == 0, "ftruncate");
  front_ = map(PROT_NONE);
  back_ = map(PROT_READ | PROT_WRITE);
  ::close(file);
}

void* ProtectedMemory::allocate(std::int64_t bytes) {
  bytes = span_for(bytes);
  const std::lock_guard lock(mutex_);
  for (const auto& gap : gaps_) {
    const auto [offset, length] = gap;
    if (length < bytes) continue;
    gaps_.erase(offset);
    if (length > bytes) gaps_.emplace(offset + bytes, length - bytes);
    return front_ + offset;
  }
  return nullptr;
}

void ProtectedMemory::deallocate(void* data, std::int64_t bytes) {
  const auto offset = static_cast<std::int64_t>(offset_of(data));
  bytes = span_for(bytes);
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  const std::int64_t first_page = round_up(offset, page);
  const std::int64_t end_page = (offset + bytes) / page * page;
  if (end_page > first_page) madvise(back_ + first_page, end_page - first_page, MADV_REMOVE);

  const std::lock_guard lock(mutex_);
  const auto gap = gaps_.emplace(offset, bytes).first;
  const auto join_with_next = [&](auto left) {
    const auto right = std::next(left);
    if (right == gaps_.end() || left->first + left->second != right->first) return;
    left->second += right->second;
    gaps_.erase(right);
  };
  join_with_next(gap);
  if (gap != gaps_.begin()) join_with_next(std::prev(gap));
}

void ProtectedMemory::open() {
  const std::lock_guard lock(mutex_);
  if (running_kernels_ == 0) {
    require_system_call(mprotect(front_, capacity_bytes, PROT_READ | PROT_WRITE) == 0, "mprotect");
  }
  ++running_kernels_;
}

void ProtectedMemory::close() {
  const std::lock_guard lock(mutex_);
  if (--running_kernels_ == 0) {
    require_system_call(mprotect(front_, capacity_bytes, PROT_NONE) == 0, "mprotect");
  }
}

}  // namespace weft::detail
