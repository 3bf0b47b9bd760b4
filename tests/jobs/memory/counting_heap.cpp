#include "tests/jobs/memory/counting_heap.hpp"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "tests/support/network.hpp"

namespace weft::test {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;
thread_local std::int64_t allocations = 0;
std::atomic<std::int64_t> live{0};
std::atomic<std::int64_t> peak{0};

void* allocate(std::size_t bytes, std::align_val_t alignment) noexcept {
  void* block = nullptr;
  const std::size_t boundary = std::max(static_cast<std::size_t>(alignment), alignof(max_align_t));
  if (posix_memalign(&block, boundary, std::max<std::size_t>(bytes, 1)) != 0) return nullptr;
  if (!inside_transport()) ++allocations;
  const auto size = static_cast<std::int64_t>(malloc_usable_size(block));
  const std::int64_t now = live.fetch_add(size, relaxed) + size;
  for (std::int64_t seen = peak.load(relaxed);
       seen < now && !peak.compare_exchange_weak(seen, now, relaxed);) {
  }
  return block;
}

void* allocate_or_throw(std::size_t bytes, std::align_val_t alignment) {
  void* block = allocate(bytes, alignment);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void release(void* block) noexcept {
  live.fetch_sub(static_cast<std::int64_t>(malloc_usable_size(block)), relaxed);
  std::free(block);
}

}  // namespace

std::int64_t thread_allocations() { return allocations; }
std::int64_t live_bytes() { return live.load(relaxed); }
std::int64_t take_peak_bytes() { return peak.exchange(live_bytes(), relaxed); }

}  // namespace weft::test

// A sanitizer replaces each form separately, so each has to be replaced here.
using std::align_val_t;
using std::nothrow_t;
using std::size_t;
using weft::test::allocate;
using weft::test::allocate_or_throw;
using weft::test::release;

void* operator new(size_t n) { return allocate_or_throw(n, {}); }
void* operator new[](size_t n) { return allocate_or_throw(n, {}); }
void* operator new(size_t n, align_val_t a) { return allocate_or_throw(n, a); }
void* operator new[](size_t n, align_val_t a) { return allocate_or_throw(n, a); }
void* operator new(size_t n, const nothrow_t&) noexcept { return allocate(n, {}); }
void* operator new[](size_t n, const nothrow_t&) noexcept { return allocate(n, {}); }
void* operator new(size_t n, align_val_t a, const nothrow_t&) noexcept { return allocate(n, a); }
void* operator new[](size_t n, align_val_t a, const nothrow_t&) noexcept { return allocate(n, a); }
void operator delete(void* p) noexcept { release(p); }
void operator delete[](void* p) noexcept { release(p); }
void operator delete(void* p, size_t) noexcept { release(p); }
void operator delete[](void* p, size_t) noexcept { release(p); }
void operator delete(void* p, align_val_t) noexcept { release(p); }
void operator delete[](void* p, align_val_t) noexcept { release(p); }
void operator delete(void* p, size_t, align_val_t) noexcept { release(p); }
void operator delete[](void* p, size_t, align_val_t) noexcept { release(p); }
