// Memory comes from the process's C library. MPI and UCX watch that one's calls, to learn when
// pages that they have registered with the network are given back.

#include <malloc.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include <cerrno>
#include <cstdlib>

#include "mpi/loader/own_libc.hpp"
#include "mpi/loader/replacements.hpp"

namespace weft::detail {
namespace {

/// Calls the process's `function`, and passes `errno` on if it returns `failure`.
template <auto function, auto failure>
AnyArgument in_process(AnyArgument a, AnyArgument b, AnyArgument c, AnyArgument d, AnyArgument e,
                       AnyArgument f) {
  const AnyArgument result =
      // NOLINTNEXTLINE(bugprone-casting-through-void): g++ warns of a direct cast.
      reinterpret_cast<AnyFunction*>(reinterpret_cast<void*>(function))(a, b, c, d, e, f);
  if (static_cast<decltype(failure)>(result) == failure) fail_with_errno(errno);
  return result;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
struct mallinfo old_heap_figures() { return mallinfo(); }
#pragma GCC diagnostic pop

}  // namespace

std::vector<Replacement> memory_replacements() {
  return {{"malloc", in_process<malloc, 0L>},
          {"calloc", in_process<calloc, 0L>},
          {"realloc", in_process<realloc, 0L>},
          {"aligned_alloc", in_process<aligned_alloc, 0L>},
          {"memalign", in_process<memalign, 0L>},
          {"valloc", in_process<valloc, 0L>},
          {"pvalloc", in_process<pvalloc, 0L>},
          {"posix_memalign", posix_memalign},
          {"free", free},
          {"cfree", free},
          {"__libc_malloc", in_process<malloc, 0L>},
          {"__libc_calloc", in_process<calloc, 0L>},
          {"__libc_realloc", in_process<realloc, 0L>},
          {"__libc_memalign", in_process<memalign, 0L>},
          {"__libc_free", free},
          {"malloc_usable_size", malloc_usable_size},
          {"malloc_trim", malloc_trim},
          {"mallopt", mallopt},
          {"mallinfo2", mallinfo2},
          {"mallinfo", old_heap_figures},
          {"malloc_stats", malloc_stats},
          {"mmap", in_process<mmap, -1L>},
          {"mmap64", in_process<mmap, -1L>},
          {"mremap", in_process<mremap, -1L>},
          {"munmap", in_process<munmap, -1>},
          {"madvise", in_process<madvise, -1>},
          {"shmat", in_process<shmat, -1L>},
          {"shmdt", in_process<shmdt, -1>}};
}

}  // namespace weft::detail
