#include "lib/halo/pack_buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <utility>

#include "lib/util/bytes.hpp"

namespace weft::detail::halo {
namespace {

// MPI's single copy between processes pins each page, every time. Huge pages make a long neighbour
// message up to a third faster, for less than one page of waste.
constexpr std::size_t huge_page_bytes = 2 << 20;
constexpr std::size_t least_huge_bytes = 256 << 10;

/// Memory from the heap may have small pages already, so this maps its own.
std::shared_ptr<void> map_huge_pages(std::size_t bytes) {
  const auto used = round_up<std::size_t>(bytes, huge_page_bytes);
  const std::size_t mapped = used + huge_page_bytes;
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  const std::shared_ptr<void> mapping(start, [mapped](void* all) { munmap(all, mapped); });
  std::size_t room = mapped;
  std::align(huge_page_bytes, used, start, room);
  madvise(start, used, MADV_HUGEPAGE);  // A kernel that refuses gives small pages.
  return {mapping, start};
}

}  // namespace

void PackBuffer::grow(std::int64_t bytes) {
  const std::size_t room = static_cast<std::size_t>(bytes) + cache_line_bytes;
  std::shared_ptr<void> larger =
      room > least_huge_bytes
          ? map_huge_pages(room)
          : std::shared_ptr<void>(operator new(room), [](void* all) { operator delete(all); });
  const auto entries = reinterpret_cast<std::uintptr_t>(larger.get()) + prefix_bytes_;
  std::byte* start = static_cast<std::byte*>(larger.get()) + -entries % cache_line_bytes;
  std::copy_n(data_, size_, start);
  storage_ = std::move(larger);
  data_ = start;
  size_ = bytes;
}

}  // namespace weft::detail::halo
