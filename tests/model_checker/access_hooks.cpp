// What instrumented code calls: the sanitizer's interface, and the functions that the linker wraps.

#include <linux/futex.h>
#include <sys/syscall.h>

#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <new>

#include "tests/model_checker/explorer.hpp"

namespace weft::proof {
namespace {

bool is_watched(const void* address) {
  return Explorer::watching != nullptr && Explorer::watching->heap().owns(address);
}

void on_access(const void* address, std::size_t bytes, Access how) {
  if (is_watched(address)) Unwatched()->access(address, bytes, how);
}

/// The sanitizer numbers the orders as the compiler does.
template <class T>
T on_atomic(Step::Kind kind, Site site, T* address, int order, T operand = 0, T expected = 0,
            int failure_order = 0) {
  if (Explorer::watching != nullptr) {
    return static_cast<T>(
        Unwatched()->perform({kind, site, address, sizeof(T), static_cast<std::memory_order>(order),
                              operand, expected, static_cast<std::memory_order>(failure_order)}));
  }
  const std::atomic_ref<T> real(*address);
  if (kind == Step::Kind::load) return real.load();
  if (kind == Step::Kind::add) return real.fetch_add(operand);
  if (kind == Step::Kind::bit_and) return real.fetch_and(operand);
  if (kind != Step::Kind::compare_exchange) return real.exchange(operand);
  real.compare_exchange_strong(expected, operand);
  return expected;
}

void* allocate_block(std::size_t bytes, std::size_t alignment) {
  if (Explorer::watching != nullptr) return Unwatched()->heap().allocate(bytes);
  void* block = nullptr;
  if (posix_memalign(&block, alignment, bytes) != 0) throw std::bad_alloc();
  return block;
}

void free_block(void* block) { is_watched(block) ? Unwatched()->release(block) : std::free(block); }

}  // namespace
}  // namespace weft::proof

using weft::proof::Access;
using weft::proof::allocate_block;
using weft::proof::free_block;
using weft::proof::on_access;
using weft::proof::on_atomic;
using StepKind = weft::proof::Step::Kind;

void* operator new(std::size_t bytes) { return allocate_block(bytes, alignof(std::max_align_t)); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate_block(bytes, static_cast<std::size_t>(alignment));
}
// NOLINTBEGIN(bugprone-exception-escape)
void operator delete(void* block) noexcept { free_block(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { free_block(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { free_block(block); }
void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  free_block(block);
}
// NOLINTEND(bugprone-exception-escape)

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses)
#define ACCESS_HOOKS(prefix, bytes)                                          \
  void prefix##read##bytes(void* at) { on_access(at, bytes, Access::read); } \
  void prefix##write##bytes(void* at) { on_access(at, bytes, Access::write); }

#define SITE __builtin_return_address(0)
#define ATOMIC_HOOKS(bits, T)                                                                     \
  T __tsan_atomic##bits##_load(T* at, int order) {                                                \
    return on_atomic(StepKind::load, SITE, at, order);                                            \
  }                                                                                               \
  void __tsan_atomic##bits##_store(T* at, T value, int order) {                                   \
    on_atomic(StepKind::store, SITE, at, order, value);                                           \
  }                                                                                               \
  T __tsan_atomic##bits##_exchange(T* at, T value, int order) {                                   \
    return on_atomic(StepKind::exchange, SITE, at, order, value);                                 \
  }                                                                                               \
  T __tsan_atomic##bits##_fetch_add(T* at, T value, int order) {                                  \
    return on_atomic(StepKind::add, SITE, at, order, value);                                      \
  }                                                                                               \
  T __tsan_atomic##bits##_fetch_sub(T* at, T value, int order) {                                  \
    return on_atomic(StepKind::add, SITE, at, order, static_cast<T>(-value));                     \
  }                                                                                               \
  T __tsan_atomic##bits##_fetch_and(T* at, T value, int order) {                                  \
    return on_atomic(StepKind::bit_and, SITE, at, order, value);                                  \
  }                                                                                               \
  T __tsan_atomic##bits##_compare_exchange_val(T* at, T old, T value, int order, int failure) {   \
    return on_atomic(StepKind::compare_exchange, SITE, at, order, value, old, failure);           \
  }                                                                                               \
  int __tsan_atomic##bits##_compare_exchange_strong(T* at, T* old, T value, int order,            \
                                                    int failure) {                                \
    const T found = on_atomic(StepKind::compare_exchange, SITE, at, order, value, *old, failure); \
    if (found == *old) return 1;                                                                  \
    on_access(old, sizeof(T), Access::write);                                                     \
    *old = found;                                                                                 \
    return 0;                                                                                     \
  }                                                                                               \
  [[gnu::alias("__tsan_atomic" #bits "_compare_exchange_strong")]] int                            \
      __tsan_atomic##bits##_compare_exchange_weak(T*, T*, T, int, int);

extern "C" {

ACCESS_HOOKS(__tsan_, 1)
ACCESS_HOOKS(__tsan_, 2)
ACCESS_HOOKS(__tsan_, 4)
ACCESS_HOOKS(__tsan_, 8)
ACCESS_HOOKS(__tsan_, 16)
ACCESS_HOOKS(__tsan_unaligned_, 2)
ACCESS_HOOKS(__tsan_unaligned_, 4)
ACCESS_HOOKS(__tsan_unaligned_, 8)
ACCESS_HOOKS(__tsan_unaligned_, 16)
ATOMIC_HOOKS(8, std::uint8_t)
ATOMIC_HOOKS(32, std::uint32_t)
ATOMIC_HOOKS(64, std::uint64_t)

void __tsan_init() {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}
void __tsan_vptr_read(void** at) { on_access(static_cast<void*>(at), sizeof(*at), Access::read); }
void __tsan_vptr_update(void** at, void* /*table*/) {
  on_access(static_cast<void*>(at), sizeof(*at), Access::write);
}
void __tsan_read_range(void* at, std::size_t bytes) { on_access(at, bytes, Access::read); }
void __tsan_write_range(void* at, std::size_t bytes) { on_access(at, bytes, Access::write); }

void* __real_memcpy(void* to, const void* from, std::size_t bytes);
void* __wrap_memcpy(void* to, const void* from, std::size_t bytes) {
  on_access(from, bytes, Access::read);
  on_access(to, bytes, Access::write);
  return __real_memcpy(to, from, bytes);
}
void* __tsan_memcpy(void* to, const void* from, std::size_t bytes) {
  return __wrap_memcpy(to, from, bytes);
}
void* __tsan_memmove(void* to, const void* from, std::size_t bytes) {
  on_access(from, bytes, Access::read);
  on_access(to, bytes, Access::write);
  return std::memmove(to, from, bytes);
}
void* __tsan_memset(void* to, int value, std::size_t bytes) {
  on_access(to, bytes, Access::write);
  return std::memset(to, value, bytes);
}

long __real_syscall(long number, ...);
long __wrap_syscall(long number, ...) {
  // As the C library does, this takes six words whatever was passed.
  std::va_list arguments;
  va_start(arguments, number);
  auto* word = va_arg(arguments, std::uint32_t*);
  std::array<long, 5> rest{};
  for (long& argument : rest) argument = va_arg(arguments, long);
  va_end(arguments);
  const auto [operation, value, timeout, other_word, other_value] = rest;
  if (number != SYS_futex || weft::proof::Explorer::watching == nullptr) {
    return __real_syscall(number, word, operation, value, timeout, other_word, other_value);
  }
  const weft::proof::Unwatched explorer;
  if ((static_cast<int>(operation) & FUTEX_CMD_MASK) == FUTEX_WAIT) {
    explorer->futex_wait(word, static_cast<std::uint32_t>(value), timeout != 0);
  } else {
    explorer->futex_wake(word);
  }
  return 0;
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
