#include <cstddef>

extern "C" void* __libc_malloc(std::size_t bytes);
extern "C" void* malloc(std::size_t bytes) noexcept { return __libc_malloc(bytes); }
